/* Where a ruler's ticks fall, and how times are written. */
#pragma once

#include "app/document.h"

typedef struct {
    gint64 origin; /* the time that reads as 0 ms, or as a midnight in the zone shown */
    gboolean is_clock;
    gint64 step;
} TlRuler;

/* Ticks are at least `least_step` ns apart. A trace without a date has no clock. */
TlRuler tl_ruler_new(TlDocument *document, gboolean wants_clock, double least_step);

/* The last tick at or before `time`. */
gint64 tl_ruler_get_tick(const TlRuler *ruler, gint64 time);

/* "1,240.5 ms", "1 h 30 min" or "14:03:07.250", with digits enough for times `precision` ns apart. */
char *tl_ruler_dup_text(const TlRuler *ruler, gint64 time, gint64 precision);
