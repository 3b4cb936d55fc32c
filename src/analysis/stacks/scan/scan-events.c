/* Samples, events and the rows of tables, block by block on all cores. */
#include "analysis/stacks/sample-weight.h"
#include "analysis/stacks/scan/rounds.h"
#include "analysis/stacks/scan/scan.h"
#include "analysis/stacks/scan/start-stacks.h"
#include "base/text.h"
#include "query/engine/scan.h"
#include "query/events/event-column.h"
#include "query/rows/row-set.h"

#include <math.h>

#define LARGEST_WEIGHT 1e30 /* histograms are floats */
#define MAX_LABEL_CHARS 500
#define RECENT_SUMS 1024

/* The sum that an earlier event of the block went to. Later ones with the same four numbers go there too. */
typedef struct {
    guint32 type;
    guint32 stack;
    guint32 thread;
    guint32 source;
    guint32 bucket; /* plus 1, or 0 if the entry is unused */
    guint32 sum;
} RecentSum;

typedef struct {
    TlTally tally;
    TlIdMap leaves; /* from a hash of the values that name one */
} Worker;

typedef struct {
    TlStackScan *scan;
    const TlCatalog *catalog;
    const guint8 *types; /* NULL for a table */
    gboolean are_samples;
    const TlRounds *rounds;  /* for wall-clock samples */
    const TlField **periods; /* if periods are summed: of each type, or NULL where it has none */
    gboolean reads_periods;
    TlEventColumn *weight;
    const guint8 *borrowers; /* or NULL, like the next */
    const TlStartStacks *start_stacks;

    /* TlColumn: any that make a table's leaf, then one for each field that is a frame, then any weight of a table. */
    GPtrArray *columns;
    guint n_leaf_columns;
    guint n_label_columns;

    TlBlockColumns block_columns;
    Worker workers[TL_MAX_WORKERS];
    GArray *leaf_types; /* guint32: the types for which leaves were made, in that order; NULL if no memo is wanted */
    gint weighs_time;   /* atomic, like the next three */
    gint has_flushed;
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

static gboolean weigh_cell(Pass *pass, const TlCell *cell, double *metric)
{
    long double number;
    if (!tl_cell_get_number(cell, &number) || !(fabsl(number) < LARGEST_WEIGHT))
        return FALSE;
    if (cell->kind == TL_CELL_MS && !g_atomic_int_get(&pass->weighs_time))
        g_atomic_int_set(&pass->weighs_time, TRUE);
    *metric = (double)number;
    return TRUE;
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
        return weigh_cell(pass, &cell, metric);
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

static const TlTableColumn *get_declared(const Pass *pass, guint column)
{
    return &((const TlColumn *)pass->columns->pdata[column])->declared;
}

/* The values of some columns, separated by spaces. A number would say nothing alone, so it gets its column's name. */
static guint32 extend_by_values(Pass *pass, guint32 leaf, const TlVector *vectors, guint index, guint first, guint end)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = first; i < end; i++) {
        const TlCell *cell = &vectors[i].cells[index];
        if (cell->kind == TL_CELL_NULL)
            continue;
        g_string_append(text, text->len > 0 ? " " : "");
        if (!tl_cell_holds_text(cell))
            g_string_append_printf(text, "%s ", get_declared(pass, i)->key);
        tl_cell_append_plain(text, cell);
    }
    if (text->len == 0)
        g_string_printf(text, "(no %s)", get_declared(pass, end - 1)->key);
    g_autofree char *label = tl_text_dup_line(text->str, MAX_LABEL_CHARS);
    return tl_stack_scan_extend_leaf(pass->scan, leaf, TL_STACK_FRAME_LABEL, label);
}

static guint32 add_leaf(Pass *pass, guint32 type, const TlVector *vectors, guint index)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&pass->scan->mutex);
    guint32 leaf = 0;
    if (pass->leaf_types != NULL)
        g_array_append_val(pass->leaf_types, type);
    if (pass->n_leaf_columns > 0) {
        leaf = extend_by_values(pass, leaf, vectors, index, 0, pass->n_leaf_columns);
    } else if (!pass->are_samples) {
        g_autofree char *text = g_strconcat("Event ", tl_trace_get_type(pass->scan->trace, type)->name, NULL);
        leaf = tl_stack_scan_extend_leaf(pass->scan, leaf, TL_STACK_FRAME_LABEL, text);
    }
    for (guint i = pass->n_leaf_columns; i < pass->n_label_columns; i++)
        leaf = extend_by_values(pass, leaf, vectors, index, i, i + 1);
    return leaf;
}

static guint64 hash_cell(const TlCell *cell)
{
    if (tl_cell_holds_text(cell))
        return tl_hash_bytes(cell->text, strlen(cell->text));
    if (cell->kind != TL_CELL_LIST)
        return tl_hash_mix(tl_hash_mix(0, cell->kind), cell->kind != TL_CELL_NULL ? cell->count : 0);
    guint64 hash = 0;
    for (const char *const *text = cell->list; *text != NULL; text++)
        hash = tl_hash_mix(hash, tl_hash_bytes(*text, strlen(*text)));
    return hash;
}

static guint32 get_leaf(Pass *pass, Worker *worker, guint32 type, const TlVector *vectors, guint index)
{
    if (pass->are_samples && pass->n_label_columns == 0)
        return 0;
    guint64 hash = type;
    for (guint i = 0; i < pass->n_label_columns; i++)
        hash = tl_hash_mix(tl_hash_mix(0, hash), hash_cell(&vectors[i].cells[index]));
    guint32 leaf = tl_id_map_get(&worker->leaves, hash);
    if (leaf == 0)
        tl_id_map_set(&worker->leaves, hash, leaf = add_leaf(pass, type, vectors, index));
    return leaf;
}

static void set_stack(const Pass *pass, TlEventReader *reader, TlTally *tally, TlTallyKey *key)
{
    const TlBlock *block = reader->block;
    gint64 time = block->time[reader->row];
    key->stack =
        pass->are_samples ? tl_stack_scan_get_sample_stack(pass->scan, reader, tally) : block->stack[reader->row];
    if (key->stack == 0 && pass->borrowers != NULL && pass->borrowers[block->type[reader->row]]) {
        TlPairEvent start = tl_start_stacks_find(pass->start_stacks, tl_event_reader_get_position(reader));
        /* Addresses mean nothing in another process. */
        if (start.stack != 0 && tl_catalog_get_thread(pass->catalog, start.thread)->process ==
                                    tl_catalog_get_thread(pass->catalog, key->thread)->process) {
            key->stack = start.stack;
            time = start.time;
        }
    }
    if (key->stack != 0)
        key->context = tl_symbolizer_get_context(pass->scan->symbolizer, block->source[reader->row], key->thread, time);
}

/* Whether the rest of the block's events of this type, stack, thread and source have the same key, but for its bucket.
 */
static gboolean is_key_lasting(const Pass *pass, const TlBlock *block, guint row, const TlTallyKey *key)
{
    if (key->stack == 0)
        return !pass->are_samples && pass->borrowers == NULL;
    return key->stack == block->stack[row] &&
           key->context == tl_symbolizer_get_context(pass->scan->symbolizer, block->source[row], key->thread,
                                                     block->time[block->n_events - 1]);
}

static gboolean tally_rows(const TlBatch *batch, const TlVector *vectors, guint worker_index, gpointer data,
                           GError **error)
{
    Pass *pass = data;
    TlStackScan *scan = pass->scan;
    Worker *worker = &pass->workers[worker_index];
    TlEventReader *reader = batch->cursor;
    if (!tl_event_reader_load(reader, batch->part, pass->block_columns))
        return TRUE;
    const TlBlock block = *reader->block; /* a copy, whose pointers can stay in registers */
    const TlVector *weights = pass->columns->len > pass->n_label_columns ? &vectors[pass->n_label_columns] : NULL;
    gboolean remembers = vectors == NULL && scan->activities == NULL;
    gboolean counts_only = scan->facts.basis == TL_STACK_BASIS_EVENTS && pass->weight == NULL && pass->periods == NULL;
    g_autofree RecentSum *recent_sums = remembers ? g_new0(RecentSum, RECENT_SUMS) : NULL;
    for (guint i = 0; i < batch->count; i++) {
        guint row = batch->rows[i];
        guint32 type = block.type[row], stack = block.stack[row], thread = block.thread[row];
        if (pass->types != NULL && !pass->types[type])
            continue;
        gint64 time = block.time[row];
        guint bucket = tl_stack_scan_get_bucket(scan, time);
        double metric = 1;
        tl_event_reader_set_row(reader, row);
        if (!counts_only && !weigh(pass, reader, &metric))
            continue;
        RecentSum *recent = remembers ? &recent_sums[(stack + 61 * type + 251 * thread) % RECENT_SUMS] : NULL;
        if (recent != NULL && recent->stack == stack && recent->type == type && recent->thread == thread &&
            recent->source == block.source[row] && recent->bucket == bucket + 1) {
            tl_tally_sum_add(&worker->tally.sums[recent->sum], 1, metric, time, time);
            continue;
        }
        TlTallyKey key = {.thread = thread, .bucket = bucket};
        if (scan->activities != NULL && !tl_stack_scan_takes_activity(scan, find_activity(scan, reader), &key))
            continue;
        /* A row whose weight is not known still counts, as it does in its table. */
        if (weights != NULL && !weigh_cell(pass, &weights->cells[i], &metric))
            metric = 0;
        key.leaf = get_leaf(pass, worker, type, vectors, i);
        set_stack(pass, reader, &worker->tally, &key);
        guint32 sum = tl_tally_add(&worker->tally, &key, 1, metric, time, time);
        if (recent != NULL && is_key_lasting(pass, &block, row, &key))
            *recent = (RecentSum){type, stack, thread, block.source[row], bucket + 1, sum};
    }
    if (!tl_tally_is_full(&worker->tally))
        return TRUE;
    g_atomic_int_set(&pass->has_flushed, TRUE);
    return tl_stack_scan_flush(scan, &worker->tally, error);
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

static gboolean add_columns(Pass *pass, TlRowSet *rows, TlInputBox box, const char *names, GError **error)
{
    GPtrArray *columns = tl_row_source_parse_columns(tl_row_set_get_source(rows),
                                                     &(TlInput){box, names, pass->scan->place}, NULL, error);
    if (columns == NULL)
        return FALSE;
    g_ptr_array_extend_and_steal(pass->columns, columns);
    return TRUE;
}

static gboolean add_table_weight(Pass *pass, TlRowSet *rows, GError **error)
{
    TlStackScan *scan = pass->scan;
    const char *name =
        tl_input_is_blank(scan->request->weight) ? scan->request->table->stacks.weight : scan->request->weight;
    if (name == NULL)
        return TRUE;
    if (!add_columns(pass, rows, TL_INPUT_MEASURE, name, error))
        return FALSE;
    const TlColumn *weight =
        pass->columns->len == pass->n_label_columns + 1 ? pass->columns->pdata[pass->n_label_columns] : NULL;
    if (weight == NULL || !(tl_cell_kind_is_numeric(weight->declared.kind) || weight->has_some_numbers))
        return tl_input_fail(&(TlInput){TL_INPUT_MEASURE, name, scan->place}, 0, strlen(name), error,
                             _("one numeric column is expected"));
    pass->weighs_time = weight->declared.kind == TL_CELL_MS;
    scan->facts.metric = TL_METRIC_WEIGHT;
    scan->facts.weighs_bytes = weight->declared.unit == TL_UNIT_BYTES;
    return TRUE;
}

static gboolean choose_columns(Pass *pass, TlRowSet *rows, GError **error)
{
    const TlStackRequest *request = pass->scan->request;
    if (request->table != NULL && !add_columns(pass, rows, TL_INPUT_NONE, request->table->stacks.leaf, error))
        return FALSE;
    pass->n_leaf_columns = pass->columns->len;
    if (!add_columns(pass, rows, TL_INPUT_COLUMNS, request->frame_fields, error))
        return FALSE;
    pass->n_label_columns = pass->columns->len;
    return request->table == NULL || add_table_weight(pass, rows, error);
}

static gboolean tally_row_set(Pass *pass, TlRowSet *rows, GError **error)
{
    TlStackScan *scan = pass->scan;
    g_autoptr(GPtrArray) columns = pass->columns = tl_columns_new();
    if (!choose_columns(pass, rows, error))
        return FALSE;
    guint64 first = 0, count = tl_row_set_get_count(rows);
    if (scan->request->has_event && !scan->is_baseline) {
        gboolean is_there = FALSE;
        if (!tl_row_set_find_position(rows, scan->request->position, &first, &is_there, scan->task, error))
            return FALSE;
        count = is_there ? 1 : 0;
    }

    Worker *workers = pass->workers;
    pass->catalog = tl_trace_get_catalog(scan->trace);
    pass->block_columns = TL_BLOCK_TIME | TL_BLOCK_THREAD | TL_BLOCK_SOURCE | TL_BLOCK_STACK |
                          (pass->weight != NULL ? pass->weight->needs : 0) |
                          (pass->reads_periods ? TL_BLOCK_PAYLOAD : 0);
    TlScan reading = {(TlColumn **)columns->pdata, columns->len, .whole_parts = columns->len == 0, .func = tally_rows,
                      .data = pass};
    gboolean ok = tl_scan_run(&reading, rows, first, count, scan->task, error);
    /* Workers have seen much the same stacks, which are cheaper to merge than to name twice. */
    for (guint i = 1; ok && i < tl_task_get_n_workers(); i++) {
        TlTally *tally = &workers[i].tally;
        if (tally->addresses != NULL || tl_tally_is_full(&workers[0].tally))
            continue;
        for (const TlTallySum *sum = tally->sums; tally->count > 0; sum++, tally->count--)
            tl_tally_add(&workers[0].tally, &sum->key, sum->count, sum->metric, sum->first, sum->last);
        tl_tally_clear(tally);
    }
    return ok;
}

/* Names what the workers hold if `ok`, and clears them in any case. */
static gboolean finish_workers(Pass *pass, gboolean ok, GError **error)
{
    for (Worker *worker = pass->workers; worker < pass->workers + TL_MAX_WORKERS; worker++) {
        ok = ok && (worker->tally.count == 0 || tl_stack_scan_flush(pass->scan, &worker->tally, error));
        tl_tally_clear(&worker->tally);
        tl_id_map_clear(&worker->leaves);
    }
    return ok;
}

/* The tallies that a view opens with are kept in the cache. They hold no names, so symbols may change. NULL if the
 * request asks for more than a process. */
static char *dup_memo_name(const Pass *pass)
{
    const TlStackScan *scan = pass->scan;
    TlFilter plain = tl_filter_of_process_and_times(scan->filter->process, TL_NO_TIME, TL_NO_TIME);
    if (!tl_filter_equal(scan->filter, &plain) || scan->activities != NULL || scan->request->has_event ||
        pass->weight != NULL || !tl_input_is_blank(scan->request->frame_fields))
        return NULL;
    return g_strdup_printf("stacks %d %s", scan->facts.basis, plain.process != NULL ? plain.process : "");
}

/* Closes the file. */
static gboolean transfer_tallies(Pass *pass, GArray *leaf_types, TlMemoFile *file)
{
    tl_memo_file_value(file, pass->lacks_interval);
    tl_memo_file_value(file, pass->has_long_periods);
    tl_memo_file_array(file, leaf_types, NULL);
    for (guint i = 0; i < TL_MAX_WORKERS; i++)
        tl_tally_transfer(&pass->workers[i].tally, file);
    return tl_memo_file_close(file);
}

static gboolean read_tallies(Pass *pass, const char *name)
{
    TlMemoFile *file = tl_memo_file_open(pass->scan->trace, name, pass->scan->task);
    if (file == NULL)
        return FALSE;
    g_autoptr(GArray) leaf_types = g_array_new(FALSE, FALSE, sizeof(guint32));
    if (!transfer_tallies(pass, leaf_types, file)) {
        pass->lacks_interval = pass->has_long_periods = FALSE;
        return finish_workers(pass, FALSE, NULL);
    }
    /* Made in the same order, the leaves get the same numbers. */
    for (guint i = 0; i < leaf_types->len; i++)
        add_leaf(pass, g_array_index(leaf_types, guint32, i), NULL, 0);
    return TRUE;
}

static gboolean run(Pass *pass, GError **error)
{
    TlStackScan *scan = pass->scan;
    g_autofree char *name = dup_memo_name(pass);
    if (name != NULL && read_tallies(pass, name))
        return finish_workers(pass, TRUE, error);
    g_autoptr(TlFilter) filter = dup_filter_of_types(scan, pass->types);
    g_autoptr(TlRowSet) rows = tl_row_set_new(scan->trace, filter, scan->place, scan->task, error);
    g_autoptr(GArray) leaf_types = pass->leaf_types = name != NULL ? g_array_new(FALSE, FALSE, sizeof(guint32)) : NULL;
    gboolean ok = rows != NULL && tally_row_set(pass, rows, error);
    TlMemoFile *file =
        ok && name != NULL && !pass->has_flushed ? tl_memo_file_create(scan->trace, name, scan->task) : NULL;
    if (file != NULL)
        transfer_tallies(pass, leaf_types, file);
    return finish_workers(pass, ok, error);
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

    /* Among all events the Starts show those stacks already, and each would count twice. */
    gboolean shows_all = !are_chosen && weight == NULL && tl_input_is_blank(scan->filter->where) &&
                         tl_input_is_blank(scan->filter->text);
    g_autofree guint8 *borrowers = shows_all ? NULL : tl_start_stacks_dup_borrowers(scan->trace, types);
    Pass pass = {scan, .types = types, .weight = weight, .borrowers = borrowers};
    if (borrowers != NULL && (pass.start_stacks = tl_start_stacks_get(scan->trace, scan->task, error)) == NULL)
        return FALSE;
    scan->facts.basis = TL_STACK_BASIS_EVENTS;
    gboolean ok = run(&pass, error);
    scan->facts.metric = weight == NULL ? TL_METRIC_COUNT : pass.weighs_time ? TL_METRIC_TIME : TL_METRIC_WEIGHT;
    return ok;
}

static void explain_table(const TlStackScan *scan)
{
    const TlTableDefinition *table = scan->request->table;
    if (scan->is_baseline)
        return;
    /* Notes are about columns that stacks do not show, unless they say why there are no rows. */
    GPtrArray *warnings = scan->builder->samples->warnings;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    tl_table_explain(table, scan->trace, warnings, scan->builder->samples->entries->len == 0 ? warnings : notes);
}

gboolean tl_stack_scan_table(TlStackScan *scan, GError **error)
{
    g_autoptr(TlRowSet) rows =
        tl_table_select(scan->request->table, scan->trace, scan->filter, scan->place, scan->task, error);
    Pass pass = {scan};
    scan->facts.basis = TL_STACK_BASIS_EVENTS;
    if (rows == NULL || !finish_workers(&pass, tally_row_set(&pass, rows, error), error))
        return FALSE;
    if (pass.weighs_time)
        scan->facts.metric = TL_METRIC_TIME;
    explain_table(scan);
    if (scan->deepest == 0 && tl_row_set_get_count(rows) > 0 && !scan->is_baseline)
        tl_stack_samples_warn(scan->builder->samples, _("These events were recorded without stacks."));
    return TRUE;
}
