#include "analysis/timeline/readings.h"

#include "model/value-text.h"
#include "query/events/event-column.h"
#include "store/walk.h"

#include <math.h>

#define COUNTER_CELLS 16384
#define PLOT_CELLS 65536
#define MAX_COUNTERS 100000
#define MAX_MARKS 100000
#define BYTES_PER_MIB 1048576.0

typedef enum {
    ROLE_NONE,
    ROLE_EVENT_COUNTER,
    ROLE_PROCESS,
    ROLE_MARK,
    ROLE_STOP,
} Role;

typedef struct {
    TlReadingSet *set;
    GHashTable *series; /* by process and id; lent */
    GString *key;
    const TlType *type; /* of the event at hand, like the rest */
    const TlRecord *record;
    guint32 process;
    gint64 time;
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

static void clear_moment(gpointer data)
{
    g_free(((TlMoment *)data)->label);
}

GArray *tl_moments_new(void)
{
    GArray *moments = g_array_new(FALSE, FALSE, sizeof(TlMoment));
    g_array_set_clear_func(moments, clear_moment);
    return moments;
}

static void set_free(TlReadingSet *set)
{
    g_ptr_array_unref(set->counters);
    g_array_unref(set->marks);
    g_free(set);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlReadingSet, set_free)

static void add_reading(Reader *reader, const char *id, const char *name, const char *unit, double value)
{
    g_string_printf(reader->key, "%u %s %s", reader->process, reader->type->provider, id);
    TlCounterSeries *series = g_hash_table_lookup(reader->series, reader->key->str);
    if (!isfinite(value) || (series == NULL && reader->set->counters->len == MAX_COUNTERS))
        return;
    if (series == NULL) {
        series = g_new(TlCounterSeries, 1);
        *series = (TlCounterSeries){reader->process, g_strdup(reader->key->str),   g_strdup(name),
                                    g_strdup(unit),  g_strdup(reader->type->name), {.limit = COUNTER_CELLS}};
        g_ptr_array_add(reader->set->counters, series);
        g_hash_table_insert(reader->series, series->id, series);
    }
    tl_summary_add_value(&series->summary, reader->time, value);
}

/* Runtimes differ in how many structs they wrap a counter's fields in. */
static const TlValue *find_anywhere(const TlRecord *record, const char *name)
{
    for (guint i = 0; i < record->n_values; i++) {
        if (g_str_equal(record->values[i].field->name, name))
            return &record->values[i];
    }
    return NULL;
}

static void read_event_counter(Reader *reader)
{
    const TlRecord *record = reader->record;
    g_autofree char *id = tl_value_dup_text(find_anywhere(record, "Name"));
    g_autofree char *title = tl_value_dup_text(find_anywhere(record, "DisplayName"));
    g_autofree char *unit = tl_value_dup_text(find_anywhere(record, "DisplayUnits"));
    double value, seconds;
    if (id == NULL)
        return;
    const char *name = title != NULL && *title != '\0' ? title : id;
    if (tl_value_get_real(find_anywhere(record, "Mean"), &value)) {
        add_reading(reader, id, name, unit != NULL ? unit : "", value);
    } else if (tl_value_get_real(find_anywhere(record, "Increment"), &value) &&
               tl_value_get_real(find_anywhere(record, "IntervalSec"), &seconds) && seconds > 0) {
        /* Translators: a rate. %s is a unit such as B, or empty. */
        g_autofree char *rate = g_strdup_printf(_("%s/s"), unit != NULL ? unit : "");
        add_reading(reader, id, name, rate, value / seconds);
    }
}

static void read_process(Reader *reader)
{
    double value;
    if (tl_value_get_real(tl_record_find(reader->record, "rss_bytes"), &value))
        add_reading(reader, "rss", _("Resident Memory"), _("MiB"), value / BYTES_PER_MIB);
    if (tl_value_get_real(tl_record_find(reader->record, "threads"), &value))
        add_reading(reader, "threads", _("Thread Count"), "", value);
}

static void read_mark(Reader *reader, Role role, guint64 position)
{
    g_autofree char *text = tl_value_dup_text(tl_record_find(reader->record, role == ROLE_MARK ? "text" : "reason"));
    const char *said = text != NULL ? text : "";
    if (reader->set->marks->len < MAX_MARKS) {
        TlMoment mark = {reader->time, position,
                         role == ROLE_MARK ? g_strdup(said) : g_strdup_printf(_("Stop: %s"), said)};
        g_array_append_val(reader->set->marks, mark);
    }
}

static Role get_role(const TlType *type)
{
    return g_str_equal(type->event_name, "EventCounters") ? ROLE_EVENT_COUNTER
           : g_str_equal(type->name, "proc/Process")      ? ROLE_PROCESS
           : g_str_equal(type->name, "Tracelark/Mark")    ? ROLE_MARK
           : g_str_equal(type->name, "Tracelark/Stop")    ? ROLE_STOP
                                                          : ROLE_NONE;
}

static int compare_series(gconstpointer a, gconstpointer b)
{
    const TlCounterSeries *x = *(TlCounterSeries *const *)a, *y = *(TlCounterSeries *const *)b;
    return x->process != y->process ? (x->process > y->process ? 1 : -1) : g_ascii_strcasecmp(x->name, y->name);
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autofree guint8 *roles = g_new(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++)
        roles[i] = get_role(tl_trace_get_type(trace, i));

    g_autoptr(TlReadingSet) set = g_new(TlReadingSet, 1);
    *set = (TlReadingSet){g_ptr_array_new_with_free_func(series_free), tl_moments_new()};
    g_autoptr(GHashTable) series = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, roles, TL_BLOCK_THREAD | TL_BLOCK_PAYLOAD, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        Reader reader = {set,
                         series,
                         key,
                         tl_trace_get_type(trace, event->type),
                         tl_walk_decode(walk),
                         tl_catalog_get_thread(tl_trace_get_catalog(trace), event->thread)->process,
                         event->time};
        if (roles[event->type] == ROLE_EVENT_COUNTER)
            read_event_counter(&reader);
        else if (roles[event->type] == ROLE_PROCESS)
            read_process(&reader);
        else
            read_mark(&reader, roles[event->type], tl_walk_get_position(walk));
    }
    g_ptr_array_sort(set->counters, compare_series);
    return tl_task_check(task, error) ? g_steal_pointer(&set) : NULL;
}

const TlReadingSet *tl_reading_set_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, (GDestroyNotify)set_free};
    return tl_trace_get_memo(trace, &memo, task, error);
}

static gboolean has_types(const TlBlockSummary *block, const guint8 *types)
{
    for (guint i = 0; i < block->n_counts; i++) {
        if (types[block->counts[i].type])
            return TRUE;
    }
    return FALSE;
}

static void plot_block(TlPlotSeries *plot, TlEventReader *reader, const TlEventColumn *column, const guint8 *types,
                       TlStretch range)
{
    const TlBlock *block = reader->block;
    for (guint row = tl_block_find_time(block, range.start); row < block->n_events && block->time[row] < range.end;
         row++) {
        if (!types[block->type[row]])
            continue;
        tl_event_reader_set_row(reader, row);
        TlDatum datum = tl_event_column_get(column, reader);
        long double number;
        if (tl_datum_get_number(&datum, &number) && isfinite((double)number))
            tl_summary_add_value(&plot->summary, block->time[row],
                                 (double)(datum.kind == TL_DATUM_SPAN ? number / TL_NS_PER_MS : number));
    }
}

TlPlotSeries *tl_plot_series_new(TlTrace *trace, const char *type_name, const char *field, TlStretch range,
                                 const TlTask *task, GError **error)
{
    g_autoptr(TlPlotSeries) plot = g_atomic_rc_box_new0(TlPlotSeries);
    *plot = (TlPlotSeries){g_strdup(type_name), g_strdup(field), {.limit = PLOT_CELLS}};
    const TlTypeName *name = tl_trace_find_name(trace, type_name);
    g_autofree guint8 *types = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint i = 0; name != NULL && i < name->n_types; i++)
        types[name->types[i]] = TRUE;
    g_autoptr(TlEventColumn) column = tl_event_column_find(trace, field, types, NULL);
    if (column == NULL)
        return g_steal_pointer(&plot);
    if (!tl_event_column_prepare(column, task, error))
        return NULL;

    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    guint n_blocks = tl_trace_get_n_blocks(trace);
    for (guint i = tl_trace_find_block_at(trace, range.start);
         i < n_blocks && tl_trace_get_block(trace, i)->start < range.end; i++) {
        if (!tl_task_step(task, i, n_blocks, error))
            return NULL;
        if (has_types(tl_trace_get_block(trace, i), types) &&
            tl_event_reader_load(reader, i, column->needs | TL_BLOCK_TIME))
            plot_block(plot, reader, column, types, range);
    }
    return g_steal_pointer(&plot);
}

TlPlotSeries *tl_plot_series_ref(TlPlotSeries *plot)
{
    return g_atomic_rc_box_acquire(plot);
}

static void clear_plot(gpointer data)
{
    TlPlotSeries *plot = data;
    g_free(plot->type_name);
    g_free(plot->field);
    tl_summary_clear(&plot->summary);
}

void tl_plot_series_unref(TlPlotSeries *plot)
{
    g_atomic_rc_box_release_full(plot, clear_plot);
}
