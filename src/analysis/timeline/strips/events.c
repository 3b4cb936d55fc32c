/* The strips that count events. Those whose summaries are too coarse for the columns share one reading of the blocks in
 * sight. */
#include "analysis/timeline/timeline-data.h"

#include "store/walk.h"

#define MOST_EVENTS_READ 3000000
#define COLUMNS_PER_MARK 10
#define LATEST_SAMPLE 20 /* intervals after the one before: the sampler is often held up */

enum {
    ROW_EVENTS,
    ROW_SAMPLES,
    N_ROWS
};

/* Where the events that are read go. Each array holds a strip or NULL. */
typedef struct {
    TlStrip *selected;
    TlStrip **of_name;
    TlStrip **of_process;
    TlStrip **of_thread;
    guint8 *types;
} Routes;

guint8 *tl_timeline_dup_types(const TlTimeline *timeline, const TlTimelineTrack *track)
{
    guint n_types = tl_trace_get_n_types(timeline->trace);
    guint8 *types = g_new0(guint8, n_types + 1);
    for (guint i = 0; i < n_types; i++) {
        const TlType *type = tl_trace_get_type(timeline->trace, i);
        if (type->name_index == TL_NO_NAME)
            continue;
        if (track->type_name != NULL)
            types[i] = g_str_equal(type->name, track->type_name);
        else
            types[i] =
                track->kind != TL_TRACK_EVENTS || timeline->selected == NULL || timeline->selected[type->name_index];
    }
    return types;
}

gboolean tl_timeline_can_read(const TlTimeline *timeline, const guint8 *types, const TlColumns *columns)
{
    TlTrace *trace = timeline->trace;
    guint64 count = 0;
    for (guint i = tl_trace_find_block_at(trace, columns->start);
         i < tl_trace_get_n_blocks(trace) && count <= MOST_EVENTS_READ; i++) {
        const TlBlockSummary *block = tl_trace_get_block(trace, i);
        gboolean is_wanted = FALSE;
        if (block->start >= columns->end)
            break;
        for (guint j = 0; j < block->n_counts && !is_wanted; j++)
            is_wanted = types[block->counts[j].type];
        count += is_wanted ? block->n_events : 0;
    }
    return count <= MOST_EVENTS_READ;
}

/* Returns whether the summary was fine enough. */
static gboolean add_summary(TlStrip *strip, guint row, const TlSummary *summary)
{
    const TlColumns *columns = &strip->columns;
    float *values = strip->values + (gsize)row * columns->count;
    gboolean is_fine = TRUE;
    for (guint i = tl_summary_seek(summary, columns->start);
         i < summary->n_cells && summary->cells[i].first < columns->end; i++) {
        const TlSummaryCell *cell = &summary->cells[i];
        double left = tl_columns_place(columns, cell->first), right = tl_columns_place(columns, cell->last);
        is_fine &= right - left <= 1;
        if (floor(left) == floor(right))
            values[tl_columns_find(columns, cell->first)] += (float)cell->count;
        else
            tl_columns_spread(columns, values, left, right, (double)cell->count / (right - left));
    }
    return is_fine;
}

static gboolean add_summaries(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track)
{
    if (track->kind == TL_TRACK_DENSITY) {
        const TlOwnDensity *own = track->data;
        gboolean is_fine = add_summary(strip, ROW_EVENTS, &own->events);
        return add_summary(strip, ROW_SAMPLES, &own->samples) && is_fine;
    }
    if (track->data != NULL || timeline->selected == NULL)
        return add_summary(strip, ROW_EVENTS, track->data != NULL ? track->data : &timeline->density->all);
    gboolean is_fine = TRUE;
    for (guint i = 0; i < timeline->density->n_names; i++) {
        if (timeline->selected[i])
            is_fine &= add_summary(strip, ROW_EVENTS, &timeline->density->names[i]);
    }
    return is_fine;
}

static void routes_clear(Routes *routes)
{
    g_free(routes->of_name);
    g_free(routes->types);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Routes, routes_clear)

static void add_route(Routes *routes, TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track)
{
    const TlDensity *density = timeline->density;
    g_autofree guint8 *types = tl_timeline_dup_types(timeline, track);
    if (!tl_timeline_can_read(timeline, types, &strip->columns))
        return;
    if (routes->types == NULL) {
        routes->of_name = g_new0(TlStrip *, (gsize)density->n_names + density->n_processes + density->n_threads);
        routes->of_process = routes->of_name + density->n_names;
        routes->of_thread = routes->of_process + density->n_processes;
        routes->types = g_new0(guint8, tl_trace_get_n_types(timeline->trace) + 1);
    }
    for (guint i = 0; i < tl_trace_get_n_types(timeline->trace); i++)
        routes->types[i] |= types[i];
    memset(strip->values, 0, sizeof(float) * N_ROWS * strip->columns.count);
    if (track->thread != 0)
        routes->of_thread[track->thread] = strip;
    else if (track->process != 0)
        routes->of_process[track->process] = strip;
    else if (track->data != NULL)
        routes->of_name[(const TlSummary *)track->data - density->names] = strip;
    else
        routes->selected = strip;
}

static void count_event(TlStrip *strip, guint row, int x)
{
    if (strip != NULL)
        strip->values[(gsize)row * strip->columns.count + x]++;
}

static void read_events(const Routes *routes, const TlTimeline *timeline, const TlColumns *columns, const TlTask *task)
{
    g_autoptr(TlWalk) walk = tl_walk_new(timeline->trace, routes->types, TL_BLOCK_THREAD, task);
    tl_walk_set_range(walk, columns->start, columns->end - 1);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        const TlType *type = tl_trace_get_type(timeline->trace, event->type);
        guint row = type->stored->flags & TL_TYPE_WALL_SAMPLE ? ROW_SAMPLES : ROW_EVENTS;
        int x = tl_columns_find(columns, event->time);
        if (timeline->selected == NULL || timeline->selected[type->name_index])
            count_event(routes->selected, ROW_EVENTS, x);
        count_event(routes->of_name[type->name_index], ROW_EVENTS, x);
        count_event(routes->of_thread[event->thread], row, x);
        count_event(routes->of_process[tl_catalog_get_thread(timeline->catalog, event->thread)->process], row, x);
    }
}

/* A sample stands for the time until the next, so those that follow each other closely make one band. */
static void add_thread_time(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track)
{
    const TlSource *source =
        tl_catalog_get_source(timeline->catalog, tl_catalog_get_process(timeline->catalog, track->process)->source);
    const float *samples = strip->values + strip->columns.count;
    double reach = LATEST_SAMPLE * (double)MAX(source->sample_interval, 0) / tl_columns_get_ns(&strip->columns);
    for (int x = 0, last = -1; x < strip->columns.count; x++) {
        if (samples[x] > 0) {
            tl_strip_add(strip,
                         (TlPiece){last >= 0 && x - last <= reach ? last + 1 : x, x + 1, 0, 1, TL_INK_THREAD_TIME});
            last = x;
        }
    }
}

static void add_pieces(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track)
{
    int count = strip->columns.count, n_used = 0;
    float highest = 0;
    for (int x = 0; x < count; x++) {
        highest = MAX(highest, strip->values[x]);
        n_used += strip->values[x] > 0;
    }
    if (track->kind == TL_TRACK_DENSITY)
        add_thread_time(strip, timeline, track);
    gboolean has_marks = track->kind == TL_TRACK_EVENTS && n_used <= count / COLUMNS_PER_MARK && highest < 4;
    /* By the root, so that a burst does not flatten the rest. */
    for (int x = 0; x < count; x++) {
        if (strip->values[x] > 0)
            tl_strip_add(strip, (TlPiece){x, x + 1, 0, has_marks ? 1 : sqrtf(strip->values[x] / highest),
                                          has_marks ? TL_INK_MARK : TL_INK_HUE, track->hue});
    }
}

gboolean tl_strips_fill_events(TlStrip **strips, const TlTimeline *timeline, const TlTimelineTrack *const *tracks,
                               guint n_tracks, const TlTask *task, GError **error)
{
    g_auto(Routes) routes = {0};
    for (guint i = 0; i < n_tracks; i++) {
        if (tracks[i]->kind != TL_TRACK_EVENTS && tracks[i]->kind != TL_TRACK_DENSITY)
            continue;
        strips[i]->n_rows = N_ROWS;
        strips[i]->values = g_new0(float, (gsize)N_ROWS *strips[i]->columns.count);
        if (!add_summaries(strips[i], timeline, tracks[i]))
            add_route(&routes, strips[i], timeline, tracks[i]);
    }
    if (routes.types != NULL)
        read_events(&routes, timeline, &strips[0]->columns, task);
    for (guint i = 0; i < n_tracks; i++) {
        if (tracks[i]->kind == TL_TRACK_EVENTS || tracks[i]->kind == TL_TRACK_DENSITY)
            add_pieces(strips[i], timeline, tracks[i]);
    }
    return tl_task_check(task, error);
}
