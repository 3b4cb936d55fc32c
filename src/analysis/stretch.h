/* Stretches of time. */
#pragma once

#include <glib.h>

/* From `start` up to `end`. */
typedef struct {
    gint64 start;
    gint64 end;
} TlStretch;

/* Sorts an array of them, and joins those that overlap or touch. */
void tl_stretches_join(GArray *stretches);
