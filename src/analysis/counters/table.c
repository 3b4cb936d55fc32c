/* The table `counters`: a row for each value. */
#include "analysis/counters/counters.h"

#include "analysis/schedule/processes.h"
#include "base/search.h"
#include "query/engine/table-source.h"
#include "query/filter/matcher.h"

enum {
    TIME,
    NAME,
    INSTANCE,
    VALUE,
    UNIT,
    CATEGORY,
    PROCESS,
    PID,
    MACHINE,
    DATE,
    N_COLUMNS
};

static const TlTableColumn columns[N_COLUMNS] = {
    [TIME] = {"time_ms", N_("Time MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    [NAME] = {"name", N_("Name"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [INSTANCE] = {"instance", N_("Instance"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [VALUE] = {"value", N_("Value"), TL_CELL_REAL, .role = TL_COLUMN_LEVEL},
    [UNIT] = {"unit", N_("Unit"), TL_CELL_TEXT},
    [CATEGORY] = {"category", N_("Category"), TL_CELL_TEXT, .hidden = TRUE, .role = TL_COLUMN_KEY},
    [PROCESS] = {"process", N_("Process"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS},
    [PID] = {"pid", N_("Process ID"), TL_CELL_INTEGER, .hidden = TRUE},
    [MACHINE] = {"machine", N_("Machine"), TL_CELL_TEXT},
    [DATE] = {"time_utc", N_("Time (UTC)"), TL_CELL_DATE, .hidden = TRUE, .role = TL_COLUMN_TIME},
};

typedef struct {
    const TlCounters *counters;
    const TlCatalog *catalog;
    gint64 start_utc; /* the date at time 0 */

    /* The rows are the values from `first` on or, if only some processes are wanted, the values with these indexes. */
    gsize first;
    TlLongArray indexes;
} Rows;

static guint64 get_id(gconstpointer data, guint64 row)
{
    const Rows *rows = data;
    return rows->indexes.len > 0 ? tl_long_array_index(&rows->indexes, gsize, row) : rows->first + row;
}

static TlCell get_cell(gconstpointer data, guint64 row, guint column)
{
    const Rows *rows = data;
    const TlCounterValue *value = tl_counters_get_value(rows->counters, get_id(rows, row));
    const TlCounter *counter = g_ptr_array_index(rows->counters->counters, value->counter);
    switch (column) {
    case TIME:
        return tl_cell_ms(value->time);
    case NAME:
        return tl_cell_text(counter->name);
    case INSTANCE:
        return tl_cell_text(counter->instance);
    case VALUE:
        return tl_cell_real(value->value);
    case UNIT:
        return tl_cell_text(counter->unit);
    case CATEGORY:
        return tl_cell_text(counter->category);
    case PROCESS:
        return tl_cell_text(tl_catalog_get_process(rows->catalog, counter->process)->name);
    case PID:
        return tl_cell_id(tl_catalog_get_process(rows->catalog, counter->process)->pid);
    case MACHINE:
        return tl_cell_text(counter->machine);
    default:
        return rows->start_utc != TL_NO_TIME ? (TlCell){TL_CELL_DATE, .integer = rows->start_utc + value->time}
                                             : tl_cell_null();
    }
}

static void rows_free(gpointer rows)
{
    tl_long_array_clear(&((Rows *)rows)->indexes);
    g_free(rows);
}

static TlRowSource *open_counters(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                                  GError **error)
{
    static const TlRowFuncs funcs = {get_cell, get_id, rows_free};
    if (tl_processes_filter_asks_for_events(filter)) {
        tl_fail(error, TL_ERROR_USAGE,
                _("Counters are filtered by process, time, text and query, and not by event type, thread or activity"));
        return NULL;
    }
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, filter, place, error);
    const TlCounters *counters = matcher != NULL ? tl_counters_get(trace, task, error) : NULL;
    if (counters == NULL)
        return NULL;

    const TlCounterValue *values = (const TlCounterValue *)(void *)counters->values.data;
    gsize first = TL_PARTITION_POINT(counters->values.len, i, values[i].time < tl_matcher_get_start(matcher));
    gsize end = TL_PARTITION_POINT(counters->values.len, i, values[i].time <= tl_matcher_get_end(matcher));
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){counters, tl_trace_get_catalog(trace), tl_trace_get_start_utc(trace), first, {sizeof(gsize)}};
    gboolean picks_processes = filter->process != NULL && *filter->process != '\0';
    for (gsize i = first; picks_processes && i < end; i++) {
        const TlCounter *counter = g_ptr_array_index(counters->counters, tl_counters_get_value(counters, i)->counter);
        if (tl_matcher_get_processes(matcher)[counter->process])
            tl_long_array_append(&rows->indexes, &i);
    }
    return tl_table_source_new_lazy(trace, columns, N_COLUMNS,
                                    picks_processes ? rows->indexes.len : MAX(end, first) - first, &funcs, rows);
}

static void explain_counters(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    const TlCounters *counters = tl_counters_get(trace, NULL, NULL);
    if (counters != NULL && counters->n_left_out > 0)
        g_ptr_array_add(warnings,
                        g_strdup_printf(_("Only the first %d counters are listed, so %llu values are missing"),
                                        TL_MAX_COUNTERS, (unsigned long long)counters->n_left_out));
}

const TlTableDefinition tl_counters_table = {
    .name = "counters",
    .title = N_("Counters"),
    .rows_title = N_("Values"),
    .summary = N_("List the values of PerfMon's counters, EventCounters, Meters and /proc"),
    .description = N_("--group-by name,instance --measure value summarises each counter. A counter that only grows is "
                      "given per second."),
    .columns = columns,
    .n_columns = N_COLUMNS,
    .facts = &tl_counter_facts,
    .no_rows = N_("This trace has no counters"),
    .open = open_counters,
    .searched = (const char *const[]){"name", "instance", "process", "machine", NULL},
    .explain = explain_counters,
    .group_by = "name,instance,unit,process,machine",
    .measure = "value",
};
