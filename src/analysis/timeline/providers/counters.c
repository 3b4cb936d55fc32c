/* Counters as lines: those of machines at the top level, and the others under their processes. */
#include "analysis/timeline/providers/providers.h"

/* Counters share a number of cells, so that a log of thousands of them over days takes bounded memory. */
#define CELLS_IN_ALL (1 << 21)
#define MOST_CELLS 16384
#define LEAST_CELLS 64
#define BYTES_PER_MB 1e6

static void series_free(gpointer data)
{
    TlCounterSeries *series = data;
    g_free(series->name);
    tl_summary_clear(&series->summary);
    g_free(series);
}

static TlCounterSeries *series_new(TlTrace *trace, const TlCounter *counter, gboolean names_machine, guint n_cells)
{
    GString *name = g_string_new(counter->title);
    if (counter->instance != NULL)
        g_string_append_printf(name, " (%s)", counter->instance);
    if (names_machine && counter->machine != NULL)
        g_string_append_printf(name, ", %s", counter->machine);
    TlCounterSeries *series = g_new(TlCounterSeries, 1);
    *series = (TlCounterSeries){counter,
                                g_string_free(name, FALSE),
                                counter->is_memory      ? "MB"
                                : counter->unit != NULL ? counter->unit
                                                        : "",
                                tl_trace_get_type(trace, counter->type)->name,
                                {.limit = n_cells}};
    return series;
}

static int compare_series(gconstpointer a, gconstpointer b)
{
    const TlCounterSeries *x = *(TlCounterSeries *const *)a, *y = *(TlCounterSeries *const *)b;
    if (x->counter->process != y->counter->process)
        return x->counter->process > y->counter->process ? 1 : -1;
    int order = x->counter->is_of_machine ? strcmp(x->counter->category, y->counter->category) : 0;
    return order != 0 ? order : g_ascii_strcasecmp(x->name, y->name);
}

static gboolean has_several_machines(const GPtrArray *counters)
{
    const TlCounter *first = NULL;
    for (guint i = 0; i < counters->len; i++) {
        const TlCounter *counter = g_ptr_array_index(counters, i);
        first = first == NULL && counter->is_of_machine ? counter : first;
        if (counter->is_of_machine && g_strcmp0(counter->machine, first->machine) != 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean read_tracks(TlTrackData *data, TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCounters *counters = tl_counters_get(trace, task, error);
    if (counters == NULL)
        return FALSE;
    gboolean of_machines = !data->provider->by_process;
    gboolean names_machines = of_machines && has_several_machines(counters->counters);
    guint count = counters->counters->len, n_cells = CLAMP(CELLS_IN_ALL / MAX(count, 1), LEAST_CELLS, MOST_CELLS);
    g_autofree TlCounterSeries **by_counter = g_new0(TlCounterSeries *, count + 1);
    data->counters = g_ptr_array_new_with_free_func(series_free);
    for (guint i = 0; i < count; i++) {
        const TlCounter *counter = g_ptr_array_index(counters->counters, i);
        if (counter->is_of_machine == of_machines && !counter->is_cpu_use)
            g_ptr_array_add(data->counters, by_counter[i] = series_new(trace, counter, names_machines, n_cells));
    }
    for (gsize i = 0; i < counters->values.len; i++) {
        const TlCounterValue *value = tl_counters_get_value(counters, i);
        TlCounterSeries *series = by_counter[value->counter];
        if (series != NULL)
            tl_summary_add_value(&series->summary, value->time,
                                 series->counter->is_memory ? value->value / BYTES_PER_MB : value->value);
    }
    g_ptr_array_sort(data->counters, compare_series);
    return tl_task_check(task, error);
}

static gboolean has_machine_counters(TlTrace *trace)
{
    return tl_counters_exist(trace, TRUE);
}

static gboolean has_process_counters(TlTrace *trace)
{
    return tl_counters_exist(trace, FALSE);
}

const TlTrackProvider tl_machine_counter_tracks = {
    .title = N_("Machine Counters"), .has_data = has_machine_counters, .read = read_tracks};
const TlTrackProvider tl_counter_tracks = {
    .title = N_("Counters"), .by_process = TRUE, .has_data = has_process_counters, .read = read_tracks};

gboolean tl_timeline_is_counter_type(TlTrace *trace, const char *type_name)
{
    const TlTypeName *name = tl_trace_find_name(trace, type_name);
    for (guint i = 0; name != NULL && i < name->n_types; i++) {
        if (tl_counters_are_reported_by(trace, name->types[i]))
            return TRUE;
    }
    return FALSE;
}

TlProviders tl_timeline_get_counter_providers(void)
{
    guint count;
    const TlTrackProvider *providers = tl_track_providers_get(&count);
    TlProviders found = 0;
    for (guint i = 0; i < count; i++)
        found |= (TlProviders)(providers[i].read == read_tracks) << i;
    return found;
}
