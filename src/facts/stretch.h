/* Stretches of time. */
#pragma once

#include <glib.h>

/* From `start` up to `end`. */
typedef struct {
    gint64 start;
    gint64 end;
} TlStretch;

/* Makes the stretch include another. */
static inline void tl_stretch_widen(TlStretch *stretch, gint64 start, gint64 end)
{
    *stretch = (TlStretch){MIN(stretch->start, start), MAX(stretch->end, end)};
}

/* Sorts an array of them, and joins those that overlap or touch. */
void tl_stretches_join(GArray *stretches);

/* An empty array of them. */
GArray *tl_stretches_new(void);

/* The index of the first that ends after `time`, or their number. They must be joined. */
guint tl_stretches_find(const GArray *stretches, gint64 time);

/* A new array with the parts of `stretches` that lie outside `holes`. Both must be joined. */
GArray *tl_stretches_subtract(const GArray *stretches, const GArray *holes);
