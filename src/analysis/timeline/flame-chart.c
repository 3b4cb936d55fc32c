#include "analysis/timeline/flame-chart.h"

#include "analysis/stacks/code/own-code.h"
#include "analysis/stacks/sample-weight.h"
#include "analysis/stacks/scan/rounds.h"
#include "analysis/stacks/tree.h"
#include "analysis/timeline/timeline-data.h"
#include "store/walk.h"

#define LABEL_CHARS 40

/* Like the colours of the flame graph. */
#define OWN_HUE 1
#define FRAMEWORK_HUE 2
#define KERNEL_HUE 3

typedef struct {
    TlFlameChart *chart;
    const TlSchedule *schedule;
    TlBar open[TL_MAX_LANES]; /* the frames of the last sample, outermost first */
    guint n_open;
    gint64 end; /* of the last sample */
} Builder;

static gboolean is_own(const TlFlameChart *chart, guint32 frame)
{
    return g_array_index(chart->is_own, bool, frame);
}

static void style(gconstpointer source, guint32 id, TlPiece *piece)
{
    const TlFlameChart *chart = source;
    const TlFrame *frame = tl_symbolizer_get_frame(chart->symbolizer, id);
    piece->label = chart->labels->pdata[id];
    piece->shade = (guint8)(g_str_hash(frame->text) % 3);
    piece->hue = frame->flags & TL_FRAME_KERNEL       ? KERNEL_HUE
                 : frame->flags & TL_FRAME_UNRESOLVED ? TL_OTHER_HUE
                 : is_own(chart, id)                  ? OWN_HUE
                                                      : FRAMEWORK_HUE;
}

static void describe(const TlTimeline *timeline, gconstpointer source, guint32 id, TlPick *pick)
{
    const TlFlameChart *chart = source;
    const TlFrame *frame = tl_symbolizer_get_frame(chart->symbolizer, id);
    pick->title = g_strdup(frame->flags & TL_FRAME_UNRESOLVED ? frame->text : frame->function);
    tl_pick_add(pick, _("Module"), g_strdup(frame->module));
    tl_pick_set_thread(pick, timeline, chart->thread);
}

static void learn_frame(TlFlameChart *chart, guint32 id)
{
    if (id >= chart->is_own->len) {
        g_array_set_size(chart->is_own, id + 1);
        g_ptr_array_set_size(chart->labels, (int)id + 1);
    }
    if (chart->labels->pdata[id] != NULL)
        return;
    const TlFrame *frame = tl_symbolizer_get_frame(chart->symbolizer, id);
    TlStackName name = {frame->text, frame->text, frame->module,
                        frame->flags & TL_FRAME_UNRESOLVED ? TL_STACK_FRAME_UNRESOLVED
                        : frame->flags & TL_FRAME_MANAGED  ? TL_STACK_FRAME_MANAGED
                                                           : TL_STACK_FRAME_NATIVE};
    chart->labels->pdata[id] = tl_stack_name_dup_short(&name, MIN(LABEL_CHARS, g_utf8_strlen(frame->text, -1) - 1));
    g_array_index(chart->is_own, bool, id) = !tl_frame_is_framework(chart->symbolizer, frame);
}

/* Chooses the frames that get a lane, outermost first. Of a run of framework frames that leads to the app's own code,
 * only the first does, so that the lanes are not used up before that code. The innermost frame always gets one. */
static guint choose_frames(TlFlameChart *chart, const GArray *innermost_first, guint32 chosen[TL_MAX_LANES])
{
    const guint32 *frames = (const guint32 *)(gpointer)innermost_first->data;
    guint count = 0, innermost_own = innermost_first->len;
    for (guint i = innermost_first->len; i-- > 0;) {
        learn_frame(chart, frames[i]);
        innermost_own = is_own(chart, frames[i]) ? i : innermost_own;
    }
    for (guint i = innermost_first->len; i-- > 0;) {
        gboolean continues_framework =
            count > 0 && i > innermost_own && !is_own(chart, frames[i]) && !is_own(chart, frames[i + 1]);
        gboolean repeats_unnamed = count > 0 && frames[i] == frames[i + 1] &&
                                   tl_symbolizer_get_frame(chart->symbolizer, frames[i])->flags & TL_FRAME_UNRESOLVED;
        if (!continues_framework && !repeats_unnamed) {
            count = MIN(count + 1, TL_MAX_LANES);
            chosen[count - 1] = frames[i];
        }
    }
    return count;
}

static void close_bars(Builder *builder, guint n_kept)
{
    for (; builder->n_open > n_kept; builder->n_open--) {
        TlBar *bar = &builder->open[builder->n_open - 1];
        bar->end = builder->end;
        tl_lanes_put(&builder->chart->bars.lanes, builder->n_open - 1, *bar);
    }
}

/* Whether the bars go on from the last sample to one that starts at `time.start`. They do while the thread only waits
 * for a processor. Samples do not come at exact intervals, so they also do across less than half a sample. */
static gboolean follows_last_sample(const Builder *builder, TlStretch time)
{
    if (builder->n_open == 0)
        return builder->end >= time.start;
    if (builder->end >= time.start - (time.end - time.start) / 2)
        return TRUE;
    TlUsage usage = tl_schedule_get_thread_usage(builder->schedule, builder->chart->thread, builder->end, time.start);
    return usage.basis == TL_BASIS_SWITCHES && usage.blocked == 0 &&
           usage.cpu + usage.ready == time.start - builder->end && usage.cpu <= time.end - time.start;
}

static void add_sample(Builder *builder, TlStretch time, const guint32 *frames, guint count)
{
    gboolean follows = follows_last_sample(builder, time);
    guint n_shared = 0;
    while (follows && n_shared < MIN(count, builder->n_open) && builder->open[n_shared].id == frames[n_shared])
        n_shared++;
    close_bars(builder, n_shared);
    for (; builder->n_open < count; builder->n_open++)
        builder->open[builder->n_open] = (TlBar){follows ? builder->end : time.start, .id = frames[builder->n_open]};
    builder->end = MAX(builder->end, time.end);
}

/* CPU samples or, failing those, samples of every thread; 0 if the trace has neither with stacks. */
static TlTypeFlags choose_samples(TlTrace *trace)
{
    TlTypeFlags flags = 0;
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++)
        if (tl_trace_get_type(trace, i)->stored->n_with_stack > 0)
            flags |= tl_trace_get_type(trace, i)->stored->flags;
    return flags & TL_TYPE_CPU_SAMPLE ? TL_TYPE_CPU_SAMPLE : flags & TL_TYPE_WALL_SAMPLE;
}

gboolean tl_timeline_offers_flame_charts(TlTrace *trace)
{
    return choose_samples(trace) != 0;
}

static gboolean read_samples(Builder *builder, TlTrace *trace, const TlTask *task, GError **error)
{
    TlFlameChart *chart = builder->chart;
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlTypeFlags flag = choose_samples(trace);
    const TlRounds *rounds = flag == TL_TYPE_WALL_SAMPLE ? tl_rounds_get(trace, task, error) : NULL;
    if (flag == TL_TYPE_WALL_SAMPLE && rounds == NULL)
        return FALSE;
    g_autofree guint8 *types = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++)
        types[i] = (tl_trace_get_type(trace, i)->stored->flags & flag) != 0;
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(guint32));
    g_autoptr(TlWalk) walk = tl_walk_new(trace, types, TL_BLOCK_THREAD | TL_BLOCK_SOURCE | TL_BLOCK_STACK, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        if (event->thread != chart->thread || event->stack == 0)
            continue;
        /* A CPU sample stands for the time before it, and a sample of every thread lasts until the next round. */
        gint64 interval = tl_catalog_get_source(catalog, event->source)->sample_interval;
        TlStretch time = {event->time - (interval > 0 ? interval : TL_USUAL_SAMPLE_INTERVAL), event->time};
        if (rounds != NULL)
            time = (TlStretch){
                event->time,
                event->time +
                    tl_rounds_get_length(rounds, tl_catalog_get_thread(catalog, event->thread)->process, event->time)};
        guint32 frames[TL_MAX_LANES];
        guint32 context = tl_symbolizer_get_context(chart->symbolizer, event->source, event->thread, event->time);
        tl_symbolizer_resolve_stack(chart->symbolizer, context, event->stack, stack);
        guint count = choose_frames(chart, stack, frames);
        add_sample(builder, time, frames, count);
    }
    close_bars(builder, 0);
    return tl_task_check(task, error);
}

TlFlameChart *tl_flame_chart_new(TlTrace *trace, guint32 thread, const TlTask *task, GError **error)
{
    static const TlBarKind bar_kind = {style, describe};
    g_autoptr(TlFlameChart) chart = g_atomic_rc_box_new0(TlFlameChart);
    chart->thread = thread;
    chart->bars = (TlBarSet){&bar_kind, chart};
    chart->is_own = g_array_new(FALSE, TRUE, sizeof(bool));
    chart->labels = g_ptr_array_new_with_free_func(g_free);
    chart->symbolizer = tl_symbolizer_obtain(trace, task, error);
    const TlSchedule *schedule = chart->symbolizer != NULL ? tl_schedule_get(trace, task, error) : NULL;
    if (schedule == NULL || !read_samples(&(Builder){chart, schedule, .end = G_MININT64}, trace, task, error))
        return NULL;
    return g_steal_pointer(&chart);
}

TlFlameChart *tl_flame_chart_ref(TlFlameChart *chart)
{
    return g_atomic_rc_box_acquire(chart);
}

static void clear_chart(gpointer data)
{
    TlFlameChart *chart = data;
    tl_lanes_clear(&chart->bars.lanes);
    g_clear_pointer(&chart->symbolizer, tl_symbolizer_unref);
    g_array_unref(chart->is_own);
    g_ptr_array_unref(chart->labels);
}

void tl_flame_chart_unref(TlFlameChart *chart)
{
    g_atomic_rc_box_release_full(chart, clear_chart);
}
