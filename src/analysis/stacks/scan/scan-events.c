/* Samples and events, block by block on all cores. */
#include "analysis/stacks/sample-weight.h"
#include "analysis/stacks/scan/rounds.h"
#include "analysis/stacks/scan/scan.h"
#include "query/events/event-column.h"
#include "query/rows/row-set.h"

#include <math.h>

#define LARGEST_WEIGHT 1e30 /* histograms are floats */

typedef struct {
    TlStackScan *scan;
    const TlCatalog *catalog;
    const guint8 *types;
    gboolean are_samples;
    const TlRounds *rounds;  /* for wall-clock samples */
    const TlField **periods; /* if periods are summed: of each type, or NULL where it has none */
    gboolean reads_periods;
    TlEventColumn *weight;
    guint32 *labels; /* of each type, once made */
    TlTally *tallies;
    gint weighs_time; /* atomic, like the next two */
    gint lacks_interval;
    gint has_long_periods;
} Pass;

guint32 tl_stack_scan_get_sample_stack(const TlStackScan *scan, TlEventReader *reader, TlTally *tally)
{
    guint32 stack = reader->block->stack[reader->row];
    if (stack != 0 || !tl_block_load(reader->block, reader->trace, reader->index, TL_BLOCK_PAYLOAD))
        return stack;
    guint64 address =
        tl_sample_get_address(scan->sample_binder, tl_event_reader_get_type(reader), tl_event_reader_decode(reader));
    return address != 0 ? tl_tally_add_address(tally, address) : 0;
}

static gboolean weigh(Pass *pass, TlEventReader *reader, double *metric)
{
    const TlBlock *block = reader->block;
    guint row = reader->row;
    if (pass->rounds != NULL) {
        guint32 process = tl_catalog_get_thread(pass->catalog, block->thread[row])->process;
        *metric = (double)tl_rounds_get_length(pass->rounds, process, block->time[row]);
    } else if (pass->scan->facts.basis == TL_STACK_BASIS_CPU_SAMPLES && pass->periods == NULL) {
        const TlSource *source = tl_catalog_get_source(pass->catalog, block->source[row]);
        *metric = (double)tl_sample_get_time(pass->scan->sample_binder, source, block->type[row],
                                             pass->reads_periods ? tl_event_reader_decode(reader) : NULL);
        if (source->sample_interval == 0)
            g_atomic_int_set(&pass->lacks_interval, TRUE);
    } else if (pass->periods != NULL && pass->periods[block->type[row]] != NULL) {
        const TlValue *period = tl_record_get(tl_event_reader_decode(reader), pass->periods[block->type[row]]);
        *metric = (double)tl_value_get_uint(period, 1);
        if (*metric != 1 && !g_atomic_int_get(&pass->has_long_periods))
            g_atomic_int_set(&pass->has_long_periods, TRUE);
    } else if (pass->weight != NULL) {
        TlCell cell = tl_event_column_get(pass->weight, reader);
        long double number;
        if (!tl_cell_get_number(&cell, &number) || !(fabsl(number) < LARGEST_WEIGHT))
            return FALSE;
        if (cell.kind == TL_CELL_MS && !g_atomic_int_get(&pass->weighs_time))
            g_atomic_int_set(&pass->weighs_time, TRUE);
        *metric = (double)number;
    }
    return TRUE;
}

static guint32 find_activity(const TlStackScan *scan, const TlEventReader *reader)
{
    const TlActivities *all = tl_thread_activities_get_all(scan->activities);
    guint32 own = tl_activities_find(all, tl_event_reader_get_position(reader));
    gint64 until;
    if (tl_thread_activities_get_chain(scan->activities, own) != 0)
        return own;
    return tl_thread_activities_find(scan->activities, reader->block->thread[reader->row],
                                     reader->block->time[reader->row], &until);
}

static gboolean tally_rows(TlEventReader *reader, const guint16 *rows, guint count, guint worker, gpointer data,
                           GError **error)
{
    Pass *pass = data;
    TlStackScan *scan = pass->scan;
    TlTally *tally = &pass->tallies[worker];
    const TlBlock *block = reader->block;
    for (guint i = 0; i < count; i++) {
        guint row = rows[i];
        if (!pass->types[block->type[row]])
            continue;
        tl_event_reader_set_row(reader, row);
        gint64 time = block->time[row];
        double metric = 1;
        TlTallyKey key = {
            .thread = block->thread[row],
            .leaf = pass->are_samples ? 0 : block->type[row] + 1,
            .bucket = tl_stack_scan_get_bucket(scan, time),
        };
        if ((scan->activities != NULL && !tl_stack_scan_takes_activity(scan, find_activity(scan, reader), &key)) ||
            !weigh(pass, reader, &metric))
            continue;
        key.stack = pass->are_samples ? tl_stack_scan_get_sample_stack(pass->scan, reader, tally) : block->stack[row];
        if (key.stack != 0)
            key.context = tl_symbolizer_get_context(scan->symbolizer, block->source[row], key.thread, time);
        tl_tally_add(tally, &key, 1, metric, time, time);
    }
    return !tl_tally_is_full(tally) || tl_stack_scan_flush(scan, tally, error);
}

static guint32 add_event_label(TlStackScan *scan, guint32 path, guint32 leaf)
{
    Pass *pass = scan->data;
    if (pass->labels[leaf - 1] == 0) {
        g_autofree char *text = g_strconcat("Event ", tl_trace_get_type(scan->trace, leaf - 1)->name, NULL);
        pass->labels[leaf - 1] = tl_stack_scan_add_label(scan, TL_STACK_FRAME_LABEL, text);
    }
    return tl_stack_scan_extend(scan, path, pass->labels[leaf - 1]);
}

/* So that blocks without a wanted type are never read. */
static TlFilter *dup_filter_of_types(const TlStackScan *scan, const guint8 *types)
{
    TlFilter *filter = tl_filter_copy(scan->filter);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < tl_trace_get_n_names(scan->trace); i++) {
        const TlTypeName *name = tl_trace_get_name(scan->trace, i);
        gboolean is_wanted = FALSE;
        for (guint j = 0; j < name->n_types; j++)
            is_wanted |= types[name->types[j]];
        if (is_wanted)
            g_strv_builder_add(names, name->name);
    }
    g_clear_pointer(&filter->type_patterns, g_strfreev);
    g_strfreev(filter->type_names);
    filter->type_names = g_strv_builder_end(names);
    if (scan->chosen != NULL)
        g_clear_pointer(&filter->activity, g_free);
    return filter;
}

static gboolean run(Pass *pass, GError **error)
{
    TlStackScan *scan = pass->scan;
    g_autoptr(TlFilter) filter = dup_filter_of_types(scan, pass->types);
    g_autoptr(TlRowSet) rows = tl_row_set_new(scan->trace, filter, scan->place, scan->task, error);
    if (rows == NULL)
        return FALSE;
    guint64 first = 0, count = tl_row_set_get_count(rows);
    if (scan->request->has_event && !scan->is_baseline) {
        gboolean is_there = FALSE;
        if (!tl_row_set_find_position(rows, scan->request->position, &first, &is_there, scan->task, error))
            return FALSE;
        count = is_there ? 1 : 0;
    }

    g_autofree guint32 *labels = pass->labels = g_new0(guint32, tl_trace_get_n_types(scan->trace));
    g_autofree TlTally *tallies = pass->tallies = g_new0(TlTally, tl_task_get_n_workers());
    pass->catalog = tl_trace_get_catalog(scan->trace);
    scan->add_leaf = add_event_label;
    scan->data = pass;
    TlBlockColumns columns = TL_BLOCK_TIME | TL_BLOCK_THREAD | TL_BLOCK_SOURCE | TL_BLOCK_STACK |
                             (pass->weight != NULL ? pass->weight->needs : 0) |
                             (pass->reads_periods ? TL_BLOCK_PAYLOAD : 0);
    gboolean ok = tl_row_set_scan_range(rows, first, count, columns, tally_rows, pass, scan->task, error);
    /* Workers have seen much the same stacks, which are cheaper to merge than to name twice. */
    for (guint i = 1; ok && i < tl_task_get_n_workers(); i++) {
        if (tallies[i].addresses != NULL || tl_tally_is_full(&tallies[0]))
            continue;
        for (const TlTallySum *sum = tallies[i].sums; tallies[i].count > 0; sum++, tallies[i].count--)
            tl_tally_add(&tallies[0], &sum->key, sum->count, sum->metric, sum->first, sum->last);
        tl_tally_clear(&tallies[i]);
    }
    for (guint i = 0; i < tl_task_get_n_workers(); i++) {
        ok = ok && tl_stack_scan_flush(scan, &tallies[i], error);
        tl_tally_clear(&tallies[i]);
    }
    scan->data = NULL;
    return ok;
}

/* Whether a source's CPU samples have uneven periods and a known interval, or uneven periods and none. */
static gboolean has_uneven_source(const TlCatalog *catalog, gboolean with_interval)
{
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        if (source->sample_period != 0 && (source->sample_interval != 0) == with_interval)
            return TRUE;
    }
    return FALSE;
}

static const TlField **dup_periods(Pass *pass)
{
    TlTrace *trace = pass->scan->trace;
    const TlField **periods = g_new0(const TlField *, tl_trace_get_n_types(trace));
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++) {
        if (pass->types[i])
            periods[i] = tl_sample_find_period(pass->scan->sample_binder, i);
        pass->reads_periods |= periods[i] != NULL;
    }
    return periods;
}

static void warn_of_mixed_types(const TlStackScan *scan, const guint8 *types)
{
    g_autoptr(TlFilter) filter = dup_filter_of_types(scan, types);
    if (g_strv_length(filter->type_names) > 1 && !scan->is_baseline)
        tl_stack_samples_warn(
            scan->builder->samples,
            _("Samples of different events, such as %s and %s, are added up. Choose one by its type."),
            filter->type_names[0], filter->type_names[1]);
}

gboolean tl_stack_scan_samples(TlStackScan *scan, TlTypeFlags flag, GError **error)
{
    g_autofree guint8 *types = tl_filter_dup_types(scan->filter, scan->trace, scan->place, error);
    if (types == NULL)
        return FALSE;
    for (guint i = 0; i < tl_trace_get_n_types(scan->trace); i++)
        types[i] = types[i] && tl_trace_get_type(scan->trace, i)->stored->flags & flag;
    Pass pass = {scan, .types = types, .are_samples = TRUE};
    if (flag == TL_TYPE_WALL_SAMPLE && (pass.rounds = tl_rounds_get(scan->trace, scan->task, error)) == NULL)
        return FALSE;
    scan->facts.basis = flag == TL_TYPE_CPU_SAMPLE    ? TL_STACK_BASIS_CPU_SAMPLES
                        : flag == TL_TYPE_WALL_SAMPLE ? TL_STACK_BASIS_WALL_SAMPLES
                                                      : TL_STACK_BASIS_OTHER_SAMPLES;
    const TlCatalog *catalog = tl_trace_get_catalog(scan->trace);
    gboolean sums_periods = flag == TL_TYPE_SAMPLE || (flag == TL_TYPE_CPU_SAMPLE && has_uneven_source(catalog, FALSE));
    pass.reads_periods = flag == TL_TYPE_CPU_SAMPLE && has_uneven_source(catalog, TRUE);
    g_autofree const TlField **periods = pass.periods = sums_periods ? dup_periods(&pass) : NULL;
    if (flag == TL_TYPE_SAMPLE)
        warn_of_mixed_types(scan, types);
    gboolean ok = run(&pass, error);
    if (sums_periods)
        scan->facts.metric = pass.has_long_periods ? TL_METRIC_WEIGHT : TL_METRIC_COUNT;
    else
        scan->facts.metric = pass.lacks_interval ? TL_METRIC_COUNT : TL_METRIC_TIME;
    scan->facts.is_uneven = pass.reads_periods && scan->facts.metric != TL_METRIC_COUNT;
    return ok;
}

static TlEventColumn *find_weight(TlStackScan *scan, const guint8 *types, GError **error)
{
    TlInput input = {TL_INPUT_MEASURE, scan->request->weight, scan->place};
    if (!tl_input_check_encoding(&input, error))
        return NULL;
    g_autofree char *name = g_strstrip(g_strdup(input.text));
    g_autoptr(TlEventColumn) column =
        tl_event_column_resolve(scan->trace, name, types, &input, 0, strlen(input.text), error);
    if (column == NULL)
        return NULL;
    if (!column->numeric) {
        tl_input_fail(&input, 0, strlen(input.text), error, _("%s is not a number in the chosen events"), name);
        return NULL;
    }
    return tl_event_column_prepare(column, scan->task, error) ? g_steal_pointer(&column) : NULL;
}

gboolean tl_stack_scan_events(TlStackScan *scan, GError **error)
{
    g_autofree guint8 *types = tl_filter_dup_types(scan->filter, scan->trace, scan->place, error);
    if (types == NULL)
        return FALSE;
    g_autoptr(TlEventColumn) weight = NULL;
    if (!tl_input_is_blank(scan->request->weight) && (weight = find_weight(scan, types, error)) == NULL)
        return FALSE;
    gboolean are_chosen =
        scan->filter->type_names != NULL || scan->filter->type_patterns != NULL || scan->request->has_event;
    for (guint i = 0; i < tl_trace_get_n_types(scan->trace); i++)
        if ((!are_chosen && tl_trace_get_type(scan->trace, i)->stored->flags & TL_TYPE_STACK_RECORD) ||
            (weight != NULL && !tl_event_column_applies(weight, i)))
            types[i] = FALSE;

    Pass pass = {scan, .types = types, .weight = weight};
    scan->facts.basis = TL_STACK_BASIS_EVENTS;
    gboolean ok = run(&pass, error);
    scan->facts.metric = weight == NULL ? TL_METRIC_COUNT : pass.weighs_time ? TL_METRIC_TIME : TL_METRIC_WEIGHT;
    return ok;
}
