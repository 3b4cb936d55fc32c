/* Which tracks a timeline has, in what order and under what names. */
#include "analysis/findings/findings.h"
#include "analysis/timeline/timeline-data.h"

#include "base/hash.h"
#include "base/search.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_NAME_BYTES 400
#define FEW_TYPES 6
#define FEW_PROCESSORS 8
#define FEW_LANES 4
#define FEW_COUNTERS 12

typedef struct {
    guint32 index;
    gint64 cpu;
    guint64 count;
} Rank;

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    const Rank *x = a, *y = b;
    if (x->cpu != y->cpu)
        return x->cpu < y->cpu ? 1 : -1;
    if (x->count != y->count)
        return x->count < y->count ? 1 : -1;
    return (x->index > y->index) - (x->index < y->index);
}

/* On one line, and of a length that can be laid out. */
G_GNUC_PRINTF(2, 3) static const char *keep(TlTimeline *timeline, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (strlen(text) > MAX_NAME_BYTES)
        *g_utf8_find_prev_char(text, text + MAX_NAME_BYTES) = '\0';
    g_autoptr(GString) visible = g_string_new(NULL);
    tl_text_append_visible(visible, text, -1);
    return g_string_chunk_insert(timeline->strings, visible->str);
}

static guint64 hash_text(const char *text)
{
    return tl_hash_bytes(text, strlen(text));
}

/* A track's `key` comes in as any number that tells it from the others of its kind. */
static TlTimelineTrack *add(TlTimeline *timeline, TlTimelineTrack *parent, TlTimelineTrack model)
{
    TlTimelineTrack *track = g_memdup2(&model, sizeof model);
    /* A process or thread stays itself when a growing trace comes to tell its CPU use. */
    gboolean is_owner = (model.thread != 0 && model.kind != TL_TRACK_BARS) || (parent == NULL && model.process != 0);
    track->key = tl_hash_mix(tl_hash_mix(tl_hash_mix(0, is_owner ? 0 : model.kind + 1), model.key),
                             (guint64)model.process << 32 | model.thread);
    track->note = model.note != NULL ? model.note : "";
    track->parent = parent;
    track->index = timeline->tracks->len;
    track->depth = parent != NULL ? parent->depth + 1 : 0;
    for (; parent != NULL; parent = (TlTimelineTrack *)parent->parent)
        parent->n_below++;
    g_ptr_array_add(timeline->tracks, track);
    return track;
}

static const char *note_count(TlTimeline *timeline, guint64 count)
{
    g_autofree char *text = tl_text_dup_count(count);
    return keep(timeline, "%s", text);
}

static const char *note_cpu(TlTimeline *timeline, gint64 cpu, TlCpuBasis basis)
{
    if (cpu == TL_NO_TIME)
        return _("unknown");
    g_autofree char *text = tl_duration_dup_text(cpu);
    return keep(timeline, "%s%s", basis == TL_BASIS_SAMPLES ? "≈ " : "", text);
}

static const char *note_density(TlTimeline *timeline, const TlOwnDensity *own)
{
    guint64 count = own->events.count > 0 ? own->events.count : own->samples.count;
    g_autofree char *text = tl_text_dup_count(count);
    return keep(timeline,
                own->events.count > 0 ? ngettext("%s event", "%s events", count)
                                      : ngettext("%s sample", "%s samples", count),
                text);
}

static void add_bars(TlTimeline *timeline, TlTimelineTrack *parent, TlTimelineTrack track, const TlBarSet *set)
{
    if (set == NULL || set->lanes.count == 0)
        return;
    track.note = note_count(timeline, set->lanes.count);
    track.starts_unfolded = set->lanes.n_lanes <= FEW_LANES;
    track.n_lanes = set->lanes.n_lanes;
    track.data = set;
    add(timeline, parent, track);
}

static void add_cpu(TlTimeline *timeline)
{
    guint count;
    const TlProcessor *processors = tl_schedule_get_processors(timeline->schedule, &count);
    TlCpuBasis basis = tl_schedule_get_basis(timeline->schedule);
    if (timeline->loads->total == 0 && count == 0)
        return;
    TlTimelineTrack *total =
        add(timeline, NULL,
            (TlTimelineTrack){TL_TRACK_TOTAL, .name = basis == TL_BASIS_SAMPLES ? _("CPU (sampled)") : _("CPU"),
                              .note = note_cpu(timeline, timeline->loads->total, basis),
                              .starts_unfolded = count <= FEW_PROCESSORS});
    timeline->overview = total;
    for (guint i = 0; i < count; i++) {
        const TlSource *source = tl_catalog_get_source(timeline->catalog, processors[i].host);
        const char *machine = source->machine != NULL ? source->machine : source->name;
        gint64 totals[TL_N_SPAN_STATES];
        tl_span_list_get_totals(processors[i].track, G_MININT64, G_MAXINT64, totals);
        const char *name = processors[0].host != processors[count - 1].host && machine != NULL
                               ? keep(timeline, _("CPU %u of %s"), processors[i].number, machine)
                               : keep(timeline, _("CPU %u"), processors[i].number);
        add(timeline, total,
            (TlTimelineTrack){TL_TRACK_PROCESSOR, (guint64)processors[i].host << 16 | processors[i].number, name,
                              note_cpu(timeline, totals[TL_SPAN_RUNNING], tl_span_list_get_basis(processors[i].track)),
                              .data = processors[i].track});
    }
}

static void add_plots(TlTimeline *timeline)
{
    for (guint i = 0; i < timeline->plots->len; i++) {
        const TlPlotSeries *plot = g_ptr_array_index(timeline->plots, i);
        const char *slash = strchr(plot->type_name, '/');
        add(timeline, NULL,
            (TlTimelineTrack){TL_TRACK_PLOT, tl_hash_mix(hash_text(plot->type_name), hash_text(plot->field)),
                              keep(timeline, _("%s of %s"), plot->field, slash != NULL ? slash + 1 : plot->type_name),
                              plot->summary.count > 0 ? NULL : _("no values"), .hue = (i + 3) % TL_OTHER_HUE,
                              .type_name = plot->type_name, .field = plot->field, .data = plot});
    }
}

static void add_events(TlTimeline *timeline)
{
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(Rank));
    guint64 count = 0;
    for (guint i = 0; i < tl_trace_get_n_names(timeline->trace); i++) {
        Rank rank = {i, 0, tl_trace_get_name(timeline->trace, i)->count};
        if (timeline->selected == NULL || timeline->selected[i]) {
            g_array_append_val(ranks, rank);
            count += rank.count;
        }
    }
    g_array_sort(ranks, compare_ranks);
    TlTimelineTrack *all =
        add(timeline, NULL,
            (TlTimelineTrack){TL_TRACK_EVENTS, timeline->selected != NULL,
                              timeline->selected != NULL ? _("Selected Events") : _("All Events"),
                              note_count(timeline, count), .hue = TL_OTHER_HUE,
                              .starts_unfolded = timeline->selected != NULL && ranks->len <= FEW_TYPES});
    timeline->overview = timeline->overview != NULL ? timeline->overview : all;
    for (guint i = 0; i < ranks->len; i++) {
        guint32 index = g_array_index(ranks, Rank, i).index;
        const TlTypeName *name = tl_trace_get_name(timeline->trace, index);
        add(timeline, all,
            (TlTimelineTrack){TL_TRACK_EVENTS, hash_text(name->name), keep(timeline, "%s", name->name),
                              note_count(timeline, name->count), .hue = i % TL_OTHER_HUE, .type_name = name->name,
                              .data = &timeline->density->names[index]});
    }
}

static void add_counter(TlTimeline *timeline, TlTimelineTrack *parent, const TlCounterSeries *series, guint place)
{
    const TlCounter *counter = series->counter;
    const char *parts[] = {counter->machine, counter->category, counter->name, counter->instance};
    guint64 key = 0;
    for (guint i = 0; i < G_N_ELEMENTS(parts); i++)
        key = tl_hash_mix(key, parts[i] != NULL ? hash_text(parts[i]) : 0);
    add(timeline, parent,
        (TlTimelineTrack){TL_TRACK_COUNTER, key, keep(timeline, "%s", series->name), .hue = (place + 5) % TL_OTHER_HUE,
                          .process = counter->process, .type_name = series->type_name, .data = series});
}

static void add_process_counters(TlTimeline *timeline, TlTimelineTrack *parent, const GPtrArray *counters,
                                 guint32 process)
{
    TlCounterSeries *const *all = (TlCounterSeries *const *)counters->pdata;
    guint first = TL_PARTITION_POINT(counters->len, i, all[i]->counter->process < process);
    guint end = TL_PARTITION_POINT(counters->len, i, all[i]->counter->process <= process);
    if (end - first > 2)
        parent = add(timeline, parent,
                     (TlTimelineTrack){TL_TRACK_HEADING, 0, _("Counters"), note_count(timeline, end - first),
                                       .process = process});
    for (guint i = first; i < end; i++)
        add_counter(timeline, parent, all[i], i - first);
}

/* Of many counters, only the main ones are in sight. The others are folded away by category. */
static void add_machine_counters(TlTimeline *timeline, const GPtrArray *counters)
{
    TlCounterSeries *const *all = (TlCounterSeries *const *)counters->pdata;
    if (counters->len == 0)
        return;
    TlTimelineTrack *heading = add(timeline, NULL,
                                   (TlTimelineTrack){TL_TRACK_HEADING, 1, _("Machine Counters"),
                                                     note_count(timeline, counters->len), .starts_unfolded = TRUE});
    gboolean are_few = counters->len <= FEW_COUNTERS;
    for (guint i = 0; i < counters->len; i++)
        if (are_few || all[i]->counter->is_main)
            add_counter(timeline, heading, all[i], i);
    TlTimelineTrack *group = NULL;
    const char *category = NULL;
    for (guint i = 0; !are_few && i < counters->len; i++) {
        if (all[i]->counter->is_main)
            continue;
        if (all[i]->counter->category != category) {
            category = all[i]->counter->category;
            group = add(timeline, heading,
                        (TlTimelineTrack){TL_TRACK_HEADING, hash_text(category), keep(timeline, "%s", category)});
        }
        add_counter(timeline, group, all[i], i);
    }
}

static TlTimelineTrack new_provider_track(const TlTrackProvider *provider, guint32 process)
{
    return (TlTimelineTrack){TL_TRACK_BARS, hash_text(provider->title), _(provider->title), .process = process,
                             .view = provider->view};
}

/* Adds the tracks that providers have for the process of `parent` or, if that is NULL, for the top level.
 *
 * An unread provider gets an empty track at the top level. It is not known which processes have data for it, so within
 * a process it gets none, and the process's own track stands for it. */
static void add_provided(TlTimeline *timeline, TlTimelineTrack *parent, gboolean by_process, gboolean shows_unread)
{
    guint count;
    const TlTrackProvider *providers = tl_track_providers_get(&count);
    guint32 process = parent != NULL ? parent->process : 0;
    for (guint i = 0; i < count; i++) {
        const TlTrackData *data = timeline->provided[i];
        TlTimelineTrack track = new_provider_track(&providers[i], process);
        if (providers[i].by_process != by_process)
            continue;
        track.unread = timeline->unread & (TlProviders)1 << i;
        if (data != NULL)
            add_bars(timeline, parent, track, g_hash_table_lookup(data->bars, GUINT_TO_POINTER(process)));
        if (data != NULL && data->counters != NULL && by_process)
            add_process_counters(timeline, parent, data->counters, process);
        else if (data != NULL && data->counters != NULL)
            add_machine_counters(timeline, data->counters);
        if (parent != NULL) {
            parent->unread |= track.unread;
        } else if (track.unread != 0 && shows_unread) {
            track.note = _("reading…");
            add(timeline, NULL, track);
        }
    }
}

static GArray *rank_threads(TlTimeline *timeline, guint32 process)
{
    guint count;
    const guint32 *threads = tl_schedule_get_threads(timeline->schedule, process, &count);
    GArray *ranks = g_array_new(FALSE, FALSE, sizeof(Rank));
    for (guint i = 0; i < count; i++) {
        const TlOwnDensity *own = &timeline->density->threads[threads[i]];
        Rank rank = {threads[i],
                     MAX(tl_schedule_get_thread_usage(timeline->schedule, threads[i], G_MININT64, G_MAXINT64).cpu, 0),
                     own->events.count + own->samples.count};
        gboolean is_nobody = tl_catalog_get_thread(timeline->catalog, threads[i])->tid == -1 &&
                             timeline->loads->processes[process].load != NULL;
        if (own->events.limit == 0 || (rank.count > 0 && !is_nobody))
            g_array_append_val(ranks, rank);
    }
    g_array_sort(ranks, compare_ranks);
    return ranks;
}

static void add_flame_chart(TlTimeline *timeline, TlTimelineTrack *thread)
{
    const TlFlameChart *chart = tl_timeline_find_flame_chart(timeline, thread->thread);
    if (chart == NULL)
        return;
    thread->starts_unfolded = TRUE;
    add(timeline, thread,
        (TlTimelineTrack){TL_TRACK_BARS, .name = _("Flame Chart"),
                          .note = chart->bars.lanes.count == 0 ? _("no samples") : NULL, .starts_unfolded = TRUE,
                          .n_lanes = chart->bars.lanes.n_lanes, .process = thread->process, .thread = thread->thread,
                          .data = &chart->bars});
}

static void add_thread(TlTimeline *timeline, TlTimelineTrack *parent, const Rank *rank)
{
    const TlThread *thread = tl_catalog_get_thread(timeline->catalog, rank->index);
    const TlSpanList *spans = tl_schedule_get_thread_track(timeline->schedule, rank->index);
    const TlLoad *load = g_hash_table_lookup(timeline->loads->threads, GUINT_TO_POINTER(rank->index));
    TlTimelineTrack track = {TL_TRACK_DENSITY, .hue = parent->hue, .process = parent->process, .thread = rank->index,
                             .data = &timeline->density->threads[rank->index]};
    if (thread->tid == -1)
        track.name = _("Unknown thread");
    else if (thread->name != NULL && *thread->name != '\0')
        track.name = keep(timeline, "%s (%lld)", thread->name, (long long)thread->tid);
    else
        track.name = keep(timeline, _("Thread %lld"), (long long)thread->tid);

    if (tl_span_list_get_basis(spans) != TL_BASIS_NONE) {
        track.kind = TL_TRACK_STATES;
        track.data = spans;
    } else if (load != NULL && rank->cpu > 0) {
        track.kind = TL_TRACK_LOAD;
        track.data = load;
    }
    gint64 cpu = tl_schedule_get_thread_usage(timeline->schedule, rank->index, G_MININT64, G_MAXINT64).cpu;
    track.note = track.kind == TL_TRACK_DENSITY ? note_density(timeline, track.data)
                                                : note_cpu(timeline, cpu, tl_span_list_get_basis(spans));
    TlTimelineTrack *added = add(timeline, parent, track);
    timeline->of_thread[rank->index] = added;
    add_flame_chart(timeline, added);
}

static gboolean has_bars(const TlTimeline *timeline, guint32 process)
{
    for (guint i = 0; i < TL_MAX_PROVIDERS; i++) {
        if (timeline->provided[i] != NULL &&
            g_hash_table_contains(timeline->provided[i]->bars, GUINT_TO_POINTER(process)))
            return TRUE;
    }
    return FALSE;
}

static void add_process(TlTimeline *timeline, guint32 process, guint place)
{
    const TlProcessLoad *own = &timeline->loads->processes[process];
    const TlOwnDensity *density = &timeline->density->processes[process];
    g_autoptr(GArray) threads = rank_threads(timeline, process);
    if (own->load == NULL && threads->len == 0 && !has_bars(timeline, process))
        return;
    g_autoptr(GString) label = g_string_new(NULL);
    tl_process_append_label(label, tl_catalog_get_process(timeline->catalog, process));
    TlTimelineTrack model = {TL_TRACK_LOAD,
                             .name = keep(timeline, "%s", label->str),
                             .starts_unfolded = place == 0,
                             .hue = timeline->loads->total > 0 ? own->hue : MIN(place, TL_OTHER_HUE),
                             .process = process,
                             .data = own->load};
    if (own->load != NULL) {
        model.note = note_cpu(timeline, own->usage.cpu, own->usage.basis);
    } else {
        model.kind = TL_TRACK_DENSITY;
        model.data = density;
        model.note = note_density(timeline, density);
    }
    TlTimelineTrack *track = add(timeline, NULL, model);
    timeline->of_process[process] = track;
    add_provided(timeline, track, TRUE, FALSE);
    for (guint i = 0; i < threads->len; i++)
        add_thread(timeline, track, &g_array_index(threads, Rank, i));
}

void tl_timeline_add_tracks(TlTimeline *timeline)
{
    add_bars(timeline, NULL, (TlTimelineTrack){TL_TRACK_MARKS, .name = _("Marks")}, &timeline->marks);
    add_plots(timeline);
    add_cpu(timeline);
    add_provided(timeline, NULL, FALSE, TRUE);
    add_events(timeline);
    /* What belongs to no process. */
    add_provided(timeline, NULL, TRUE, timeline->catalog->processes->len <= 1);

    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(Rank));
    for (guint32 i = 1; i < timeline->catalog->processes->len; i++) {
        const TlOwnDensity *own = &timeline->density->processes[i];
        Rank rank = {i, MAX(timeline->loads->processes[i].usage.cpu, 0),
                     own->events.count + own->samples.count - own->n_bookkeeping};
        if (tl_process_is_overhead(tl_catalog_get_process(timeline->catalog, i)))
            rank = (Rank){i};
        g_array_append_val(ranks, rank);
    }
    g_array_sort(ranks, compare_ranks);
    for (guint i = 0; i < ranks->len; i++)
        add_process(timeline, g_array_index(ranks, Rank, i).index, i);
}
