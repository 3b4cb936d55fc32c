/* Any number of moments, with or without values, in bounded memory.
 *
 * Moments that fall in the same bucket of 2^shift ns share a cell. The shift starts at 0 and grows whenever the cells
 * run out, so a sparse summary is exact, and a dense one still has each cell's extremes.
 */
#pragma once

#include "store/trace.h"

typedef struct {
    gint64 first; /* the times of its first and last moments */
    gint64 last;
    guint64 count;
} TlSummaryCell;

typedef struct {
    double first;
    double last;
    double low;
    double high;
} TlSummaryValues;

/* Starts out zeroed but for `limit`, which is 8 or more. */
typedef struct {
    guint limit;
    guint shift;
    guint n_cells;
    guint room;
    guint64 count;
    TlSummaryCell *cells;
    TlSummaryValues *values; /* beside the cells, if there are any */
} TlSummary;

/* In time order. One summary takes only one of the two. */
void tl_summary_add(TlSummary *summary, gint64 time);
void tl_summary_add_value(TlSummary *summary, gint64 time, double value);
TlSummary tl_summary_copy(const TlSummary *summary);
void tl_summary_transfer(TlMemoFile *file, TlSummary *summary); /* reads into an empty one */
void tl_summary_clear(TlSummary *summary);

/* The first cell that ends at or after `time`, or n_cells. */
guint tl_summary_seek(const TlSummary *summary, gint64 time);

/* Whether no cell from `start` up to `end` lasts longer than `ns`. */
gboolean tl_summary_resolves(const TlSummary *summary, gint64 start, gint64 end, double ns);
