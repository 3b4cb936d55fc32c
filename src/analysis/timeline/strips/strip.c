#include "analysis/timeline/timeline-data.h"

/* Below this many processors, a load is rounding noise. */
#define NO_LOAD 1e-12f

void tl_strip_free(TlStrip *strip)
{
    g_array_unref(strip->pieces);
    g_array_unref(strip->line);
    g_free(strip->scale);
    g_free(strip->values);
    g_free(strip);
}

void tl_strip_add(TlStrip *strip, TlPiece piece)
{
    TlPiece *last = strip->pieces->len > 0 ? &g_array_index(strip->pieces, TlPiece, strip->pieces->len - 1) : NULL;
    if (last != NULL && !last->is_whole && !piece.is_whole && last->right == piece.left && last->ink == piece.ink &&
        piece.ink != TL_INK_MARK && last->bottom == piece.bottom && last->top == piece.top && last->hue == piece.hue &&
        last->shade == piece.shade && last->lane == piece.lane && last->is_flagged == piece.is_flagged)
        last->right = piece.right;
    else
        g_array_append_val(strip->pieces, piece);
}

static void add_unknown(TlStrip *strip, gint64 start, gint64 end)
{
    const TlColumns *columns = &strip->columns;
    if (MAX(start, columns->start) < MIN(end, columns->end))
        tl_strip_add(strip, (TlPiece){tl_columns_find(columns, start), tl_columns_find(columns, end - 1) + 1, 0, 1,
                                      TL_INK_UNKNOWN});
}

/* Less than a column at either end is where recording was still starting, and not worth a mark. */
void tl_strip_add_unknown_ends(TlStrip *strip, TlStretch whole, TlStretch known)
{
    gint64 column = (gint64)tl_columns_get_ns(&strip->columns);
    add_unknown(strip, whole.start, known.start - column);
    add_unknown(strip, known.end + column + 1, whole.end);
}

static void fill_load(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track)
{
    const TlLoad *own = track->data;
    gboolean is_total = track->kind == TL_TRACK_TOTAL;
    int count = strip->columns.count;
    strip->n_rows = is_total ? TL_OTHER_HUE + 1 : 1;
    strip->values = g_new0(float, (gsize)strip->n_rows *count);
    g_autofree float *peaks = g_new0(float, count);
    g_autofree float *floors = g_new0(float, count);
    tl_loads_reduce(is_total ? (const TlLoad *const *)timeline->loads->stack : &own, strip->n_rows, &strip->columns,
                    strip->values, peaks);

    tl_strip_add_unknown_ends(strip, timeline->range, timeline->loads->known);

    float highest = 1;
    for (int x = 0; x < count; x++) {
        float sum = 0;
        for (guint row = 0; row < strip->n_rows; row++)
            sum += strip->values[(gsize)row * count + x];
        highest = MAX(highest, ceilf(MIN(sum, 1e6f) - 0.1f));
    }
    strip->scale = g_strdup_printf(ngettext("%u CPU", "%u CPUs", (guint)highest), (guint)highest);
    for (int x = 0; x < count; x++) {
        if (peaks[x] > NO_LOAD)
            tl_strip_add(strip, (TlPiece){x, x + 1, 0, MIN(peaks[x] / highest, 1), TL_INK_PEAK,
                                          is_total ? TL_OTHER_HUE : track->hue});
    }
    for (guint row = 0; row < strip->n_rows; row++) {
        for (int x = 0; x < count; x++) {
            float value = strip->values[(gsize)row * count + x], top = MIN(floors[x] + value / highest, 1);
            if (value > NO_LOAD)
                tl_strip_add(strip, (TlPiece){x, x + 1, floors[x], top, TL_INK_HUE, is_total ? row : track->hue});
            floors[x] = top;
        }
    }
}

static TlStrip *strip_new(const TlTimeline *timeline, const TlTimelineTrack *track, const TlColumns *columns)
{
    TlStrip *strip = g_new(TlStrip, 1);
    *strip = (TlStrip){*columns, g_array_new(FALSE, FALSE, sizeof(TlPiece)),
                       g_array_new(FALSE, FALSE, sizeof(TlLinePoint)), track->hue};
    gboolean is_of_events = track->kind != TL_TRACK_HEADING && track->kind != TL_TRACK_MARKS;
    for (guint i = 0; is_of_events && i < timeline->gaps->len; i++) {
        const TlStretch *gap = &g_array_index(timeline->gaps, TlStretch, i);
        add_unknown(strip, gap->start, gap->end);
    }
    return strip;
}

GPtrArray *tl_timeline_reduce(const TlTimeline *timeline, const TlTimelineTrack *const *tracks, guint n_tracks,
                              const TlColumns *columns, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) strips = g_ptr_array_new_with_free_func((GDestroyNotify)tl_strip_free);
    for (guint i = 0; i < n_tracks; i++) {
        const TlTimelineTrack *track = tracks[i];
        TlStrip *strip = strip_new(timeline, track, columns);
        g_ptr_array_add(strips, strip);
        if (!tl_task_check(task, error))
            return NULL;
        if (track->kind == TL_TRACK_TOTAL || track->kind == TL_TRACK_LOAD)
            fill_load(strip, timeline, track);
        else if (track->kind == TL_TRACK_PROCESSOR || track->kind == TL_TRACK_STATES)
            tl_strip_fill_spans(strip, timeline, track);
        else if ((track->kind == TL_TRACK_COUNTER || track->kind == TL_TRACK_PLOT) &&
                 !tl_strip_fill_line(strip, timeline, track, task, error))
            return NULL;
        if (track->n_lanes > 0)
            tl_strip_fill_bars(strip, track->data);
    }
    if (!tl_strips_fill_events((TlStrip **)strips->pdata, timeline, tracks, n_tracks, task, error))
        return NULL;
    return g_steal_pointer(&strips);
}
