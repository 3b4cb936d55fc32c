#include "analysis/timeline/timeline-data.h"

#include "base/text.h"
#include "base/units.h"
#include "model/value-text.h"
#include "query/events/event-reader.h"
#include "store/walk.h"

#define REACH 4 /* columns */
#define MOST_FIELDS 8
#define MOST_SPANS_ASKED 8

static void clear_fact(gpointer data)
{
    g_free(((TlPickFact *)data)->name);
    g_free(((TlPickFact *)data)->value);
}

static GArray *facts_new(void)
{
    GArray *facts = g_array_new(FALSE, FALSE, sizeof(TlPickFact));
    g_array_set_clear_func(facts, clear_fact);
    return facts;
}

static TlPick *pick_new(const TlTimelineTrack *track, gint64 start, gint64 end)
{
    TlPick *pick = g_new(TlPick, 1);
    *pick = (TlPick){track->key,
                     .start = start,
                     .end = end,
                     .facts = facts_new(),
                     .process = track->process,
                     .thread = track->thread};
    return pick;
}

TlPick *tl_pick_copy(const TlPick *pick)
{
    TlPick *copy = g_memdup2(pick, sizeof *pick);
    copy->title = g_strdup(pick->title);
    copy->facts = facts_new();
    for (guint i = 0; i < pick->facts->len; i++) {
        const TlPickFact *fact = &g_array_index(pick->facts, TlPickFact, i);
        tl_pick_add(copy, fact->name, g_strdup(fact->value));
    }
    return copy;
}

void tl_pick_free(TlPick *pick)
{
    g_free(pick->title);
    g_array_unref(pick->facts);
    g_free(pick);
}

void tl_pick_add(TlPick *pick, const char *name, char *value)
{
    if (value != NULL)
        g_array_append_vals(pick->facts, &(TlPickFact){g_strdup(name), value}, 1);
}

void tl_pick_set_thread(TlPick *pick, const TlTimeline *timeline, guint32 thread)
{
    pick->thread = timeline->of_thread[thread] != NULL ? thread : 0;
    pick->process = tl_catalog_get_thread(timeline->catalog, thread)->process;
    if (pick->thread != 0 && tl_catalog_get_thread(timeline->catalog, thread)->tid != -1)
        tl_pick_add(pick, _("Thread"), g_strdup(tl_timeline_get_thread_name(timeline, thread)));
    if (pick->process != 0)
        tl_pick_add(pick, _("Process"), g_strdup(tl_timeline_get_process_name(timeline, pick->process)));
}

/* A wait and the run that follows it share their wake-up. */
static void find_waker(TlPick *pick, const TlTimeline *timeline, const TlSpan *span)
{
    const TlSpanList *own = tl_schedule_get_thread_track(timeline->schedule, span->thread);
    TlSpan wait = *span, next;
    if (span->state == TL_SPAN_RUNNING && !tl_span_list_find(own, span->start - 1, &wait))
        return;
    pick->waker = wait.waker;
    pick->woken = wait.state == TL_SPAN_BLOCKED ? wait.end : wait.start;
    pick->resumed = wait.end;
    if (wait.state == TL_SPAN_BLOCKED && tl_span_list_find(own, wait.end, &next) && next.state == TL_SPAN_READY)
        pick->resumed = next.end;
    if (pick->waker != 0) {
        guint32 process = tl_catalog_get_thread(timeline->catalog, pick->waker)->process;
        const char *name = tl_timeline_get_thread_name(timeline, pick->waker);
        tl_pick_add(pick, _("Woken by"),
                    process == tl_catalog_get_thread(timeline->catalog, span->thread)->process
                        ? g_strdup(name)
                        : g_strdup_printf(_("%s of %s"), name, tl_timeline_get_process_name(timeline, process)));
    }
    if (span->state == TL_SPAN_RUNNING && wait.state == TL_SPAN_READY)
        tl_pick_add(pick, _("Waited for a CPU"), tl_duration_dup_text(wait.end - wait.start));
}

static TlPick *pick_span(const TlTimeline *timeline, const TlTimelineTrack *track, const TlSpan *span)
{
    static const char *const titles[] = {N_("Unknown"), N_("Running"), N_("Ready"), N_("Blocked"), N_("Idle")};
    gboolean is_sampled = tl_span_list_get_basis(track->data) == TL_BASIS_SAMPLES;
    TlPick *pick = pick_new(track, span->start, span->end);
    pick->is_item = TRUE;
    pick->title = g_strdup(span->preempted                                ? _("Preempted")
                           : is_sampled && span->state == TL_SPAN_RUNNING ? _("Running (sampled)")
                           : is_sampled && span->state == TL_SPAN_UNKNOWN ? _("No Samples")
                                                                          : _(titles[span->state]));
    tl_pick_add(pick, _("Reason"), g_strdup(span->reason));
    if (span->state == TL_SPAN_UNKNOWN && !is_sampled)
        tl_pick_add(pick, _("Reason"), g_strdup(_("Context switches were lost or not recorded")));
    if (span->thread != 0 && span->state != TL_SPAN_UNKNOWN)
        find_waker(pick, timeline, span);
    tl_pick_set_thread(pick, timeline, span->thread);
    if (span->cpu != TL_NO_CPU)
        tl_pick_add(pick, _("CPU"), g_strdup_printf("%u", span->cpu));
    return pick;
}

/* A short run is hard to hit, so one that is near wins over the long wait around it. */
static TlPick *pick_spans(const TlTimeline *timeline, const TlTimelineTrack *track, gint64 time, gint64 column)
{
    TlSpan span, other;
    gboolean found = tl_span_list_find(track->data, time, &span);
    TlSpanIter iter = tl_span_list_seek(track->data, time - column);
    for (guint i = 0; (!found || span.state != TL_SPAN_RUNNING) && i < MOST_SPANS_ASKED; i++) {
        if (!tl_span_iter_next(&iter, &other) || other.start > time + column)
            break;
        if (other.state == TL_SPAN_RUNNING && other.end - other.start < 2 * column) {
            span = other;
            found = TRUE;
        }
    }
    return found ? pick_span(timeline, track, &span) : NULL;
}

static TlPick *pick_bar(const TlTimeline *timeline, const TlTimelineTrack *track, guint lane, guint index)
{
    const TlBarSet *set = track->data;
    const TlBar *bar = tl_lanes_get(&set->lanes, lane, index);
    if (bar == NULL)
        return NULL;
    TlPick *pick = pick_new(track, bar->start, bar->end);
    pick->is_item = TRUE;
    pick->lane = lane;
    if (bar->count > 1) {
        g_autofree char *count = tl_text_dup_count(bar->count);
        pick->title = g_strdup_printf(ngettext("%s overlapping bar", "%s overlapping bars", bar->count), count);
    } else {
        set->kind->describe(timeline, set->source, bar->id, pick);
    }
    return pick;
}

static TlPick *pick_bars(const TlTimeline *timeline, const TlTimelineTrack *track, guint lane, gint64 time,
                         gint64 reach)
{
    const TlLanes *lanes = &((const TlBarSet *)track->data)->lanes;
    guint index = tl_lanes_seek(lanes, lane, time);
    gint64 ahead = index < lanes->bars[lane].len ? tl_lanes_get(lanes, lane, index)->start - time : G_MAXINT64;
    gint64 behind = index > 0 ? time - tl_lanes_get(lanes, lane, index - 1)->end : G_MAXINT64;
    return MIN(ahead, behind) <= reach ? pick_bar(timeline, track, lane, index - (behind < ahead)) : NULL;
}

static TlPick *pick_reading(const TlTimeline *timeline, const TlTimelineTrack *track, const TlStrip *strip, gint64 time)
{
    const TlLinePoint *best = NULL;
    for (guint i = 0; strip->line != NULL && i < strip->line->len; i++) {
        const TlLinePoint *point = &g_array_index(strip->line, TlLinePoint, i);
        if (best == NULL || ABS(point->time - time) < ABS(best->time - time))
            best = point;
    }
    TlCoverage coverage = tl_timeline_get_line_coverage(timeline, track);
    if (best == NULL || (tl_coverage_get_time(&coverage, time, time + 1) == 0 &&
                         (double)ABS(best->time - time) > REACH * tl_columns_get_ns(&strip->columns)))
        return NULL;
    const char *unit = track->kind == TL_TRACK_COUNTER ? ((const TlCounterSeries *)track->data)->unit : "";
    g_autofree char *low = tl_number_dup_text(best->low);
    g_autofree char *high = tl_number_dup_text(best->high);
    TlPick *pick = pick_new(track, best->time, best->time);
    pick->title = g_strdup(track->name);
    tl_pick_add(pick, _("Value"),
                g_strchomp(best->low != best->high ? g_strdup_printf(_("%s to %s %s"), low, high, unit)
                                                   : g_strdup_printf("%s %s", high, unit)));
    return pick;
}

static char *dup_load(double processors)
{
    return g_strdup_printf(_("%.1f%% of a CPU"), processors * 100);
}

static void add_loads(TlPick *pick, const TlTimeline *timeline, const TlStrip *strip, int x)
{
    double sum = 0;
    for (guint row = 0; row < strip->n_rows; row++)
        sum += strip->values[(gsize)row * strip->columns.count + x];
    gboolean is_known = pick->end > timeline->loads->known.start && pick->start < timeline->loads->known.end &&
                        tl_coverage_get_time(&timeline->coverage, pick->start, pick->end) > 0;
    tl_pick_add(pick, _("In use"), is_known ? dup_load(sum) : g_strdup(_("Not recorded")));
    for (guint row = 0; strip->n_rows > 1 && row < strip->n_rows; row++) {
        float value = strip->values[(gsize)row * strip->columns.count + x];
        if (value > 0 && tl_timeline_get_legend(timeline, row) != NULL)
            tl_pick_add(pick, tl_timeline_get_legend(timeline, row), dup_load(value));
    }
}

static TlPick *pick_column(const TlTimeline *timeline, const TlTimelineTrack *track, const TlStrip *strip, gint64 time)
{
    const TlColumns *columns = &strip->columns;
    gboolean counts = tl_timeline_track_has_events(track);
    int at = tl_columns_find(columns, time), x = at;
    for (int step = 1; counts && strip->values[x] == 0 && step <= 2 * REACH; step++)
        x = CLAMP(at + (step % 2 ? (step + 1) / 2 : -step / 2), 0, columns->count - 1);
    if (counts && strip->values[x] == 0)
        x = at;
    if (counts && strip->values[x] == 0 && strip->values[columns->count + x] == 0)
        return NULL;
    TlPick *pick = pick_new(track, tl_columns_get_time(columns, x), tl_columns_get_time(columns, x + 1));
    pick->title = g_strdup(track->name);
    if (!counts)
        add_loads(pick, timeline, strip, x);
    for (guint row = 0; counts && row < strip->n_rows; row++) {
        float value = strip->values[(gsize)row * columns->count + x];
        if (value > 0)
            tl_pick_add(pick, row == 0 ? _("Events") : _("Thread time samples"),
                        tl_number_dup_text(MAX(roundf(value), 1)));
    }
    return pick;
}

static TlPick *pick_gap(const TlTimeline *timeline, const TlTimelineTrack *track, gint64 time, gint64 reach)
{
    for (guint i = 0; i < timeline->gaps->len; i++) {
        const TlStretch *gap = &g_array_index(timeline->gaps, TlStretch, i);
        if (time >= gap->start - reach && time < gap->end + reach) {
            TlPick *pick = pick_new(track, gap->start, gap->end);
            pick->title = g_strdup(_("Missing Data"));
            tl_pick_add(pick, _("Reason"),
                        g_strdup(tl_coverage_get_time(&timeline->coverage, time, time + 1) > 0
                                     ? _("Events were lost here. Trace Info has more.")
                                     : _("The trace does not cover this time.")));
            return pick;
        }
    }
    return NULL;
}

TlPick *tl_timeline_pick(const TlTimeline *timeline, const TlTimelineTrack *track, const TlStrip *strip, guint lane,
                         gint64 time)
{
    gint64 column = (gint64)MIN(tl_columns_get_ns(&strip->columns), 1e17);
    TlPick *pick = NULL;
    if (track->kind == TL_TRACK_PROCESSOR || track->kind == TL_TRACK_STATES)
        pick = pick_spans(timeline, track, time, 2 * column);
    else if (track->n_lanes > 0)
        pick = pick_bars(timeline, track, MIN(lane, track->n_lanes - 1), time, REACH * column);
    else if (track->kind == TL_TRACK_COUNTER || track->kind == TL_TRACK_PLOT)
        pick = pick_reading(timeline, track, strip, time);
    else if (strip->values != NULL)
        pick = pick_column(timeline, track, strip, time);
    return pick != NULL ? pick : pick_gap(timeline, track, time, column);
}

static TlPick *step_spans(const TlTimeline *timeline, const TlTimelineTrack *track, gint64 time, gboolean backwards)
{
    gint64 first, last;
    TlSpan span;
    if (!tl_span_list_get_range(track->data, &first, &last))
        return NULL;
    if (backwards)
        return tl_span_list_find(track->data, MIN(time, last) - 1, &span) ? pick_span(timeline, track, &span) : NULL;
    for (TlSpanIter iter = tl_span_list_seek(track->data, time); tl_span_iter_next(&iter, &span);) {
        if (span.start > time)
            return pick_span(timeline, track, &span);
    }
    return NULL;
}

TlPick *tl_timeline_step(const TlTimeline *timeline, const TlTimelineTrack *track, guint lane, gint64 time,
                         gboolean backwards)
{
    if (track->kind == TL_TRACK_PROCESSOR || track->kind == TL_TRACK_STATES)
        return step_spans(timeline, track, time, backwards);
    if (lane >= track->n_lanes)
        return NULL;
    const TlLanes *lanes = &((const TlBarSet *)track->data)->lanes;
    guint index = tl_lanes_seek(lanes, lane, time);
    while (index < lanes->bars[lane].len && tl_lanes_get(lanes, lane, index)->start < time + !backwards)
        index++;
    return pick_bar(timeline, track, lane, index - backwards);
}

gboolean tl_timeline_track_has_events(const TlTimelineTrack *track)
{
    return track->kind == TL_TRACK_EVENTS || track->kind == TL_TRACK_DENSITY || track->kind == TL_TRACK_PLOT;
}

static TlPick *describe_event(const TlTimeline *timeline, const TlTimelineTrack *track, guint64 position)
{
    g_autoptr(TlEventReader) reader = tl_event_reader_new(timeline->trace);
    if (!tl_event_reader_seek(reader, position, TL_BLOCK_TIME | TL_BLOCK_THREAD | TL_BLOCK_PAYLOAD))
        return NULL;
    TlPick *pick = pick_new(track, reader->block->time[reader->row], reader->block->time[reader->row]);
    pick->is_item = pick->has_event = TRUE;
    pick->position = position;
    pick->title = g_strdup(tl_trace_get_type(timeline->trace, tl_event_reader_get_type(reader))->name);
    tl_pick_set_thread(pick, timeline, reader->block->thread[reader->row]);
    const TlRecord *record = tl_event_reader_decode(reader);
    const TlValue *value = record->values;
    for (guint i = 0; i < MOST_FIELDS && record->n_values > 0 && value != tl_record_end(record); i++) {
        GString *text = g_string_new(NULL);
        tl_value_append_text(text, value);
        tl_event_reader_use_drive(reader, text, 0);
        tl_pick_add(pick, value->field->name, g_string_free(text, FALSE));
        value = tl_value_next(value);
    }
    return pick;
}

TlPick *tl_timeline_pick_event(const TlTimeline *timeline, const TlTimelineTrack *track, TlStretch range, gint64 time,
                               const TlTask *task, GError **error)
{
    g_autofree guint8 *types = tl_timeline_dup_types(timeline, track);
    guint64 position = 0;
    gint64 nearest = G_MAXINT64;
    /* Backwards block by block, and then forwards, so that a wide range costs no more than its nearest events. */
    guint n_blocks = tl_trace_get_n_blocks(timeline->trace);
    guint middle = MIN(tl_trace_find_block_at(timeline->trace, time) + 1, n_blocks);
    for (guint step = 0; step < n_blocks && tl_task_check(task, NULL); step++) {
        const TlBlockSummary *block = tl_trace_get_block(timeline->trace, step < middle ? middle - 1 - step : step);
        if (block->end < range.start || block->start >= range.end ||
            MAX(block->start - time, time - block->end) >= nearest)
            continue;
        g_autoptr(TlWalk) walk = tl_walk_new(timeline->trace, types, TL_BLOCK_THREAD, NULL);
        tl_walk_set_range(walk, MAX(block->start, range.start), MIN(block->end, range.end - 1));
        for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
            guint32 process = tl_catalog_get_thread(timeline->catalog, event->thread)->process;
            if (ABS(event->time - time) < nearest && (track->thread == 0 || track->thread == event->thread) &&
                (track->process == 0 || track->process == process)) {
                nearest = ABS(event->time - time);
                position = tl_walk_get_position(walk);
            }
        }
    }
    return tl_task_check(task, error) && nearest != G_MAXINT64 ? describe_event(timeline, track, position) : NULL;
}

const char **tl_timeline_dup_type_names(const TlTimeline *timeline, const TlTimelineTrack *track)
{
    if (track->type_name == NULL && (track->kind != TL_TRACK_EVENTS || timeline->selected == NULL))
        return NULL;
    guint count = track->type_name != NULL ? 1 : track->n_below;
    const char **names = g_new0(const char *, count + 1);
    for (guint i = 0; i < count; i++)
        names[i] = tl_timeline_get_track(timeline, track->index + (track->type_name != NULL ? 0 : i + 1))->type_name;
    return names;
}
