/* The strip of a processor or a thread. A span that fills columns is one piece; a column that several share shows the
 * share of each state. */
#include "analysis/timeline/timeline-data.h"

#define MOST_SPANS_ASKED 6

typedef struct {
    TlStrip *strip;
    const TlTimeline *timeline;
    const TlSpanList *spans;
    gboolean is_processor;
    gboolean is_sampled;
} Filler;

static void style_running(const Filler *filler, guint32 thread, TlPiece *piece)
{
    const TlTimeline *timeline = filler->timeline;
    piece->ink = filler->is_processor ? TL_INK_HUE : TL_INK_RUNNING;
    if (filler->is_processor) {
        piece->hue = timeline->loads->processes[tl_catalog_get_thread(timeline->catalog, thread)->process].hue;
        piece->shade = piece->is_whole ? thread % 3 : 0;
    }
}

/* Between the samples of a thread it is only known that it was not found running. */
static gboolean hatches(const Filler *filler)
{
    return filler->is_processor || !filler->is_sampled;
}

static void add_span(const Filler *filler, const TlSpan *span, int left, int right)
{
    TlPiece piece = {left, right, 0, 1, TL_INK_UNKNOWN, .is_whole = TRUE};
    if (span->state == TL_SPAN_RUNNING) {
        style_running(filler, span->thread, &piece);
        piece.label = filler->is_processor ? tl_timeline_get_thread_name(filler->timeline, span->thread)
                      : filler->is_sampled ? _("Sampled")
                                           : _("Running");
    } else if (span->state == TL_SPAN_READY) {
        piece.ink = TL_INK_READY;
        piece.label = span->preempted ? _("Preempted") : _("Ready");
    } else if (span->state == TL_SPAN_BLOCKED) {
        piece.ink = TL_INK_BLOCKED;
        piece.label = span->reason != NULL ? span->reason : _("Blocked");
    } else if (span->state == TL_SPAN_IDLE || !hatches(filler)) {
        return;
    }
    tl_strip_add(filler->strip, piece);
}

/* Of the first few spans, the thread that ran for longest. */
static guint32 find_runner(const Filler *filler, gint64 start, gint64 end)
{
    TlSpanIter iter = tl_span_list_seek(filler->spans, start);
    guint32 thread = 0;
    gint64 longest = 0;
    TlSpan span;
    for (guint i = 0; i < MOST_SPANS_ASKED && tl_span_iter_next(&iter, &span) && span.start < end; i++) {
        gint64 length = MIN(span.end, end) - MAX(span.start, start);
        if (span.state == TL_SPAN_RUNNING && length > longest) {
            longest = length;
            thread = span.thread;
        }
    }
    return thread;
}

static void add_column(const Filler *filler, int x, gint64 start, gint64 end)
{
    gint64 totals[TL_N_SPAN_STATES];
    tl_span_list_get_totals(filler->spans, start, end, totals);
    float running = (float)totals[TL_SPAN_RUNNING] / (float)(end - start);
    float ready = (float)totals[TL_SPAN_READY] / (float)(end - start);
    if (totals[TL_SPAN_UNKNOWN] > 0 && hatches(filler))
        tl_strip_add(filler->strip, (TlPiece){x, x + 1, 0, 1, TL_INK_UNKNOWN});
    else if (totals[TL_SPAN_BLOCKED] > 0)
        tl_strip_add(filler->strip, (TlPiece){x, x + 1, 0, 1, TL_INK_BLOCKED});
    if (totals[TL_SPAN_READY] > 0)
        tl_strip_add(filler->strip, (TlPiece){x, x + 1, 0, MIN(running + ready, 1), TL_INK_READY});
    if (totals[TL_SPAN_RUNNING] > 0) {
        TlPiece piece = {x, x + 1, 0, running};
        style_running(filler, filler->is_processor ? find_runner(filler, start, end) : 0, &piece);
        tl_strip_add(filler->strip, piece);
    }
}

static void hatch_ends(const Filler *filler, const TlTimelineTrack *track, TlStretch known)
{
    const TlThread *thread = tl_catalog_get_thread(filler->timeline->catalog, track->thread);
    TlStretch life = filler->timeline->range;
    if (!filler->is_processor && thread->start != TL_NO_TIME)
        life.start = thread->start;
    if (!filler->is_processor && thread->end != TL_NO_TIME)
        life.end = thread->end;
    tl_strip_add_unknown_ends(filler->strip, life, known);
}

void tl_strip_fill_spans(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track)
{
    const TlColumns *columns = &strip->columns;
    Filler filler = {strip, timeline, track->data, track->kind == TL_TRACK_PROCESSOR,
                     tl_span_list_get_basis(track->data) == TL_BASIS_SAMPLES};
    gint64 first, last;
    if (!tl_span_list_get_range(filler.spans, &first, &last))
        return;
    hatch_ends(&filler, track, hatches(&filler) ? (TlStretch){first, last} : timeline->loads->known);

    for (int x = tl_columns_find(columns, first); x < columns->count;) {
        gint64 start = tl_columns_get_time(columns, x), end = MAX(tl_columns_get_time(columns, x + 1), start + 1);
        TlSpanIter iter = tl_span_list_seek(filler.spans, start);
        TlSpan span;
        if (!tl_span_iter_next(&iter, &span))
            break;
        int right = (int)CLAMP(tl_columns_place(columns, span.end), x, columns->count);
        if (span.start <= start && right > x + 1) {
            add_span(&filler, &span, x, right);
            x = right;
        } else {
            add_column(&filler, x, start, end);
            x++;
        }
    }
}
