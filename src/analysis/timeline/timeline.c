#include "analysis/timeline/timeline-data.h"

#include "analysis/schedule/caveats.h"
#include "base/text.h"

struct TlTimelineOptions {
    GStrv type_names;
    GPtrArray *plots;        /* a type's name and a field, in turn */
    GArray *marks;           /* TlMoment */
    GArray *charted_threads; /* guint32 */
    TlProviders providers;
};

TlTimelineOptions *tl_timeline_options_new(const char *const *type_names)
{
    TlTimelineOptions *options = g_new(TlTimelineOptions, 1);
    *options = (TlTimelineOptions){g_strdupv((GStrv)type_names), g_ptr_array_new_with_free_func(g_free),
                                   tl_moments_new(), g_array_new(FALSE, FALSE, sizeof(guint32))};
    return options;
}

void tl_timeline_options_add_plot(TlTimelineOptions *options, const char *type_name, const char *field)
{
    g_ptr_array_add(options->plots, g_strdup(type_name));
    g_ptr_array_add(options->plots, g_strdup(field));
}

void tl_timeline_options_add_flame_chart(TlTimelineOptions *options, guint32 thread)
{
    g_array_append_val(options->charted_threads, thread);
}

void tl_timeline_options_add_providers(TlTimelineOptions *options, TlProviders providers)
{
    options->providers |= providers;
}

void tl_timeline_options_add_mark(TlTimelineOptions *options, gint64 time, guint64 position, const char *label)
{
    const char *fallback = position != G_MAXUINT64 ? _("Bookmark") : _("Mark");
    TlMoment mark = {time, position, g_strdup(label != NULL ? label : fallback)};
    g_array_append_val(options->marks, mark);
}

void tl_timeline_options_free(TlTimelineOptions *options)
{
    g_strfreev(options->type_names);
    g_ptr_array_unref(options->plots);
    g_array_unref(options->marks);
    g_array_unref(options->charted_threads);
    g_free(options);
}

/* A saved slice shows its own range. Any other trace shows all its events, also those that it has only some of. */
static TlStretch find_range(const TlTimeline *timeline)
{
    TlStretch range = {tl_trace_get_start(timeline->trace), tl_trace_get_end(timeline->trace)};
    for (guint32 i = 0; i < timeline->catalog->sources->len; i++) {
        if (tl_catalog_get_source(timeline->catalog, i)->selected_by & TL_SELECTED_BY_TIME)
            tl_coverage_clip(&timeline->coverage, &range);
    }
    return (TlStretch){range.start, MAX(range.end, range.start) + 1};
}

/* Coverage leaves out a loss of which only one moment is known, but that is worth a mark. A fault that names no time
 * cannot be drawn: the banner above the view tells of it. */
static GArray *find_gaps(const TlTimeline *timeline)
{
    g_autoptr(GArray) whole = tl_stretches_new();
    g_autoptr(GArray) covered = tl_stretches_new();
    g_autoptr(GArray) damaged = tl_coverage_dup_damaged_blocks(timeline->trace);
    TlCoverage lossless = tl_coverage_without_losses(&timeline->coverage);
    g_array_append_vals(whole, &(TlStretch){timeline->range.start, timeline->range.end - 1}, 1);
    for (TlStretch part = {.end = G_MININT64}; tl_coverage_find(&lossless, part.end, G_MAXINT64, &part);)
        g_array_append_val(covered, part);
    GArray *gaps = g_array_append_vals(tl_stretches_subtract(whole, covered), damaged->data, damaged->len);
    for (guint i = 0; i < timeline->catalog->faults->len; i++) {
        const TlFault *fault = g_ptr_array_index(timeline->catalog->faults, i);
        if (fault->kind < TL_FAULT_WRAPPED && fault->start != TL_NO_TIME && fault->end <= fault->start)
            g_array_append_vals(gaps, &(TlStretch){fault->start, fault->start + 1}, 1);
    }
    tl_stretches_join(gaps);
    return gaps;
}

static void select_types(TlTimeline *timeline, char **names)
{
    TlTrace *trace = timeline->trace;
    g_autofree guint8 *selected = g_new0(guint8, tl_trace_get_n_names(trace) + 1);
    guint count = 0;
    for (; names != NULL && *names != NULL; names++) {
        const TlTypeName *name = tl_trace_find_name(trace, *names);
        if (name != NULL && !selected[tl_trace_get_type(trace, name->types[0])->name_index]) {
            selected[tl_trace_get_type(trace, name->types[0])->name_index] = TRUE;
            count++;
        }
    }
    if (count > 0 && count < tl_trace_get_n_names(trace))
        timeline->selected = g_steal_pointer(&selected);
}

static gboolean read_providers(TlTimeline *timeline, TlProviders wanted, const TlTask *task, GError **error)
{
    guint count;
    const TlTrackProvider *providers = tl_track_providers_get(&count);
    for (guint i = 0; i < count; i++) {
        if (providers[i].table != NULL ? !tl_table_is_available(providers[i].table, timeline->trace)
                                       : providers[i].has_data != NULL && !providers[i].has_data(timeline->trace))
            continue;
        if (wanted >> i & 1 && tl_track_data_get(timeline->trace, i, task, error) == NULL)
            return FALSE;
        timeline->provided[i] = tl_track_data_peek(timeline->trace, i);
        timeline->unread |= (TlProviders)(timeline->provided[i] == NULL) << i;
    }
    return TRUE;
}

static gboolean add_plot(TlTimeline *timeline, const char *type_name, const char *field, const TlTimeline *previous,
                         const TlTask *task, GError **error)
{
    for (guint i = 0; previous != NULL && previous->trace == timeline->trace && i < previous->plots->len; i++) {
        TlPlotSeries *old = g_ptr_array_index(previous->plots, i);
        if (g_str_equal(old->type_name, type_name) && g_str_equal(old->field, field)) {
            g_ptr_array_add(timeline->plots, tl_plot_series_ref(old));
            return TRUE;
        }
    }
    TlPlotSeries *plot = tl_plot_series_new(timeline->trace, type_name, field, timeline->range, task, error);
    if (plot != NULL)
        g_ptr_array_add(timeline->plots, plot);
    return plot != NULL;
}

static gboolean add_flame_chart(TlTimeline *timeline, guint32 thread, const TlTimeline *previous, const TlTask *task,
                                GError **error)
{
    g_autoptr(TlSymbolizer) symbolizer = tl_symbolizer_obtain(timeline->trace, task, error);
    if (symbolizer == NULL)
        return FALSE;
    TlFlameChart *old =
        previous != NULL && previous->trace == timeline->trace ? tl_timeline_find_flame_chart(previous, thread) : NULL;
    TlFlameChart *chart = old != NULL && old->symbolizer == symbolizer
                              ? tl_flame_chart_ref(old)
                              : tl_flame_chart_new(timeline->trace, thread, task, error);
    if (chart != NULL)
        g_ptr_array_add(timeline->flame_charts, chart);
    return chart != NULL;
}

TlFlameChart *tl_timeline_find_flame_chart(const TlTimeline *timeline, guint32 thread)
{
    for (guint i = 0; i < timeline->flame_charts->len; i++)
        if (((TlFlameChart *)timeline->flame_charts->pdata[i])->thread == thread)
            return timeline->flame_charts->pdata[i];
    return NULL;
}

TlTimeline *tl_timeline_new(TlTrace *trace, const TlTimelineOptions *options, const TlTimeline *previous,
                            const TlTask *task, GError **error)
{
    g_autoptr(TlTimeline) timeline = g_atomic_rc_box_new0(TlTimeline);
    timeline->trace = tl_trace_ref(trace);
    timeline->catalog = tl_trace_get_catalog(trace);
    timeline->coverage = tl_coverage_of_trace(trace);
    timeline->range = find_range(timeline);
    timeline->plots = g_ptr_array_new_with_free_func((GDestroyNotify)tl_plot_series_unref);
    timeline->flame_charts = g_ptr_array_new_with_free_func((GDestroyNotify)tl_flame_chart_unref);
    timeline->moments = tl_moments_new();
    timeline->tracks = g_ptr_array_new_with_free_func(g_free);
    timeline->of_process = g_new0(const TlTimelineTrack *, timeline->catalog->processes->len);
    timeline->of_thread = g_new0(const TlTimelineTrack *, timeline->catalog->threads->len);
    timeline->strings = g_string_chunk_new(4096);
    if ((timeline->schedule = tl_schedule_get(trace, task, error)) == NULL ||
        (timeline->density = tl_density_get(trace, previous != NULL ? previous->trace : NULL, task, error)) == NULL ||
        (timeline->loads = tl_loads_get(trace, task, error)) == NULL ||
        !tl_timeline_read_marks(timeline, options->marks, task, error) ||
        !read_providers(timeline, options->providers, task, error))
        return NULL;

    for (guint i = 0; i < options->plots->len; i += 2) {
        if (!add_plot(timeline, options->plots->pdata[i], options->plots->pdata[i + 1], previous, task, error))
            return NULL;
    }
    for (guint i = 0; i < options->charted_threads->len; i++) {
        if (!add_flame_chart(timeline, g_array_index(options->charted_threads, guint32, i), previous, task, error))
            return NULL;
    }
    select_types(timeline, options->type_names);
    timeline->gaps = find_gaps(timeline);
    tl_timeline_add_tracks(timeline);
    return g_steal_pointer(&timeline);
}

TlTimeline *tl_timeline_ref(TlTimeline *timeline)
{
    return g_atomic_rc_box_acquire(timeline);
}

static void clear_timeline(gpointer data)
{
    TlTimeline *timeline = data;
    g_clear_pointer(&timeline->gaps, g_array_unref);
    g_free(timeline->selected);
    g_ptr_array_unref(timeline->plots);
    g_ptr_array_unref(timeline->flame_charts);
    g_array_unref(timeline->moments);
    tl_lanes_clear(&timeline->marks.lanes);
    g_ptr_array_unref(timeline->tracks);
    g_free(timeline->of_process);
    g_free(timeline->of_thread);
    g_string_chunk_free(timeline->strings);
    tl_trace_unref(timeline->trace);
}

void tl_timeline_unref(TlTimeline *timeline)
{
    g_atomic_rc_box_release_full(timeline, clear_timeline);
}

TlStretch tl_timeline_get_range(const TlTimeline *timeline)
{
    return timeline->range;
}

guint tl_timeline_get_n_tracks(const TlTimeline *timeline)
{
    return timeline->tracks->len;
}

const TlTimelineTrack *tl_timeline_get_track(const TlTimeline *timeline, guint index)
{
    return g_ptr_array_index(timeline->tracks, index);
}

const TlTimelineTrack *tl_timeline_find_owner(const TlTimeline *timeline, guint32 process, guint32 thread)
{
    if (thread != 0 && thread < timeline->catalog->threads->len) {
        if (timeline->of_thread[thread] != NULL)
            return timeline->of_thread[thread];
        process = tl_catalog_get_thread(timeline->catalog, thread)->process;
    }
    return process < timeline->catalog->processes->len ? timeline->of_process[process] : NULL;
}

const TlTimelineTrack *tl_timeline_get_overview(const TlTimeline *timeline)
{
    return timeline->overview;
}

const char *tl_timeline_get_thread_name(const TlTimeline *timeline, guint32 thread)
{
    return timeline->of_thread[thread] != NULL ? timeline->of_thread[thread]->name : _("Unknown thread");
}

const char *tl_timeline_get_process_name(const TlTimeline *timeline, guint32 process)
{
    return timeline->of_process[process] != NULL ? timeline->of_process[process]->name : _("Unknown process");
}

const char *tl_timeline_get_legend(const TlTimeline *timeline, guint hue)
{
    if (hue > TL_OTHER_HUE || timeline->loads->stack[hue] == NULL)
        return NULL;
    return hue == TL_OTHER_HUE ? _("Other processes")
                               : tl_timeline_get_process_name(timeline, timeline->loads->ranking[hue]->process);
}

TlCpuBasis tl_timeline_get_basis(const TlTimeline *timeline)
{
    return timeline->loads->total > 0 ? tl_schedule_get_basis(timeline->schedule) : TL_BASIS_NONE;
}

gboolean tl_timeline_has_thread_time(const TlTimeline *timeline)
{
    return timeline->density->has_samples;
}

const char *tl_timeline_describe(const TlTimeline *timeline)
{
    g_autofree const char **warnings = tl_schedule_list_warnings(timeline->schedule);
    if (warnings[0] != NULL)
        return warnings[0];
    TlCpuBasis basis = tl_timeline_get_basis(timeline);
    if (basis == TL_BASIS_SWITCHES)
        return _("CPU use is measured from context switches.");
    if (basis == TL_BASIS_SAMPLES)
        return _("CPU use is estimated from CPU samples. Thread states need context switches.");
    if (basis == TL_BASIS_COUNTERS)
        return _("CPU use is read from counters about once a second. Thread states need context switches.");
    if (timeline->density->has_samples)
        return _(
            "Tracks show events and thread time. The samples count sleeping threads too, so they are not CPU use.");
    return _("Tracks show event density. CPU use needs context switches or CPU samples.");
}
