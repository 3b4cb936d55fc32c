/* Counters of a process as lines: those that it reports itself, and those that a collection reads from the kernel. */
#include "analysis/timeline/providers/providers.h"

#include "facts/walk.h"

#include <math.h>

#define COUNTER_CELLS 16384
#define MAX_COUNTERS 100000
#define BYTES_PER_MIB 1048576.0

enum {
    MEAN,
    INCREMENT,
    PROCESS_READING,
    N_KINDS
};
enum {
    NAME,
    TITLE,
    UNIT,
    VALUE,
    SECONDS,
    RESIDENT_BYTES,
    THREADS,
    N_MEMBERS
};

static const char *const kinds[N_KINDS] = {
    [MEAN] = "counter.mean", [INCREMENT] = "counter.increment", [PROCESS_READING] = "process.reading"};
static const TlFactMember members[N_MEMBERS] = {
    [NAME] = {"name"},       [TITLE] = {"title"},     [UNIT] = {"unit"},
    [VALUE] = {"value"},     [SECONDS] = {"seconds"}, [RESIDENT_BYTES] = {"resident_bytes"},
    [THREADS] = {"threads"},
};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

typedef struct {
    TlTrace *trace;
    GPtrArray *counters;
    GHashTable *by_id; /* the same TlCounterSeries */
    GString *id;
} Reader;

static void series_free(gpointer data)
{
    TlCounterSeries *series = data;
    g_free(series->id);
    g_free(series->name);
    g_free(series->unit);
    g_free(series->type_name);
    tl_summary_clear(&series->summary);
    g_free(series);
}

static void add_value(Reader *reader, const TlEvent *event, const char *id, const char *name, const char *unit,
                      double value)
{
    const TlType *type = tl_trace_get_type(reader->trace, event->type);
    guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(reader->trace), event->thread)->process;
    g_string_printf(reader->id, "%u %s %s", process, type->provider, id);
    TlCounterSeries *series = g_hash_table_lookup(reader->by_id, reader->id->str);
    if (!isfinite(value) || (series == NULL && reader->counters->len == MAX_COUNTERS))
        return;
    if (series == NULL) {
        series = g_new(TlCounterSeries, 1);
        *series = (TlCounterSeries){process,        g_strdup(reader->id->str), g_strdup(name),
                                    g_strdup(unit), g_strdup(type->name),      {.limit = COUNTER_CELLS}};
        g_ptr_array_add(reader->counters, series);
        g_hash_table_insert(reader->by_id, series->id, series);
    }
    tl_summary_add_value(&series->summary, event->time, value);
}

static void read_counter(Reader *reader, const TlFact *fact)
{
    g_autofree char *id = tl_fact_dup_text(fact, NAME);
    g_autofree char *title = tl_fact_dup_text(fact, TITLE);
    g_autofree char *unit = tl_fact_dup_text(fact, UNIT);
    double value, seconds;
    if (id == NULL || !tl_value_get_real(tl_fact_get(fact, VALUE), &value))
        return;
    const char *name = title != NULL && *title != '\0' ? title : id;
    if (fact->kind == MEAN) {
        add_value(reader, fact->event, id, name, unit != NULL ? unit : "", value);
    } else if (tl_value_get_real(tl_fact_get(fact, SECONDS), &seconds) && seconds > 0) {
        /* Translators: a rate. %s is a unit such as B, or empty. */
        g_autofree char *rate = g_strdup_printf(_("%s/s"), unit != NULL ? unit : "");
        add_value(reader, fact->event, id, name, rate, value / seconds);
    }
}

static void read_process(Reader *reader, const TlFact *fact)
{
    double value;
    if (tl_value_get_real(tl_fact_get(fact, RESIDENT_BYTES), &value))
        add_value(reader, fact->event, "rss", _("Resident Memory"), _("MiB"), value / BYTES_PER_MIB);
    if (tl_value_get_real(tl_fact_get(fact, THREADS), &value))
        add_value(reader, fact->event, "threads", _("Thread Count"), "", value);
}

static int compare_series(gconstpointer a, gconstpointer b)
{
    const TlCounterSeries *x = *(TlCounterSeries *const *)a, *y = *(TlCounterSeries *const *)b;
    return x->process != y->process ? (x->process > y->process ? 1 : -1) : g_ascii_strcasecmp(x->name, y->name);
}

static gboolean read_tracks(TlTrackData *data, TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) id = g_string_new(NULL);
    data->counters = g_ptr_array_new_with_free_func(series_free);
    Reader reader = {trace, data->counters, by_id, id};
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        if (fact->kind == PROCESS_READING)
            read_process(&reader, fact);
        else
            read_counter(&reader, fact);
    }
    g_ptr_array_sort(data->counters, compare_series);
    return tl_task_check(task, error);
}

static gboolean has_data(TlTrace *trace)
{
    return tl_binder_has_events(tl_binder_get(trace, &facts), TL_ALL_KINDS);
}

const TlTrackProvider tl_counter_tracks = {
    .title = N_("Counters"), .by_process = TRUE, .has_data = has_data, .read = read_tracks};

gboolean tl_timeline_is_counter_type(TlTrace *trace, const char *type_name)
{
    const TlTypeName *name = tl_trace_find_name(trace, type_name);
    for (guint i = 0; name != NULL && i < name->n_types; i++) {
        if (tl_binder_get_kinds(tl_binder_get(trace, &facts), name->types[i]) & (TL_KIND(MEAN) | TL_KIND(INCREMENT)))
            return TRUE;
    }
    return FALSE;
}
