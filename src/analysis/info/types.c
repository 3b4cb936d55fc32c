#include "analysis/info/types.h"

#include "query/rows/row-set.h"

typedef struct {
    guint64 count;
    guint64 n_with_stack;
    guint64 payload_bytes;
} Tally;

static const TlTableColumn columns[] = {
    {"name", N_("Name"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"provider", N_("Provider"), TL_CELL_TEXT, .hidden = TRUE},
    {"count", N_("Count"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"mean_payload_bytes", N_("Mean Payload Bytes"), TL_CELL_REAL, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"with_stack", N_("With Stack"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"decoded", N_("Decoded"), TL_CELL_BOOLEAN},
};

static gboolean tests_only_types(const TlFilter *filter)
{
    if (filter == NULL)
        return TRUE;
    TlFilter rest = *filter;
    rest.type_names = rest.type_patterns = NULL;
    return tl_filter_is_empty(&rest);
}

static void tally_catalog(TlTrace *trace, const guint8 *wanted, Tally *tallies)
{
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        if (wanted[i])
            tallies[i] = (Tally){type->count, type->stored->n_with_stack, type->stored->payload_bytes};
    }
}

/* Each worker has a tally of its own for every type. */
static gboolean tally_block(TlEventReader *reader, const guint16 *rows, guint count, guint worker, gpointer data,
                            GError **error)
{
    const TlBlock *block = reader->block;
    Tally *tallies = (Tally *)data + (gsize)worker * tl_trace_get_n_types(reader->trace);
    for (guint i = 0; i < count; i++) {
        Tally *tally = &tallies[block->type[rows[i]]];
        tally->count++;
        tally->n_with_stack += block->stack[rows[i]] != 0;
        tally->payload_bytes += block->size[rows[i]];
    }
    return TRUE;
}

static void add_name(TlTable *table, TlTrace *trace, guint index, const Tally *tallies, guint n_workers)
{
    const TlTypeName *name = tl_trace_get_name(trace, index);
    Tally sum = {0};
    gboolean decoded = TRUE;
    for (guint i = 0; i < name->n_types; i++) {
        for (guint worker = 0; worker < n_workers; worker++) {
            const Tally *tally = &tallies[(gsize)worker * tl_trace_get_n_types(trace) + name->types[i]];
            sum.count += tally->count;
            sum.n_with_stack += tally->n_with_stack;
            sum.payload_bytes += tally->payload_bytes;
            decoded &= tally->count == 0 || tl_trace_get_type(trace, name->types[i])->layout != NULL;
        }
    }
    if (sum.count == 0)
        return;
    tl_table_add_row(table, index,
                     (TlCell[]){
                         tl_cell_text(name->name),
                         tl_cell_text(name->provider),
                         tl_cell_count(sum.count),
                         tl_cell_real((double)sum.payload_bytes / (double)sum.count),
                         tl_cell_count(sum.n_with_stack),
                         tl_cell_boolean(decoded),
                     });
}

TlTable *tl_types_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(TlRowSet) rows = tl_row_set_new(trace, filter, NULL, task, error);
    if (rows == NULL)
        return NULL;
    /* The catalog's totals include the events that cannot be read. */
    gboolean scans = !tests_only_types(filter) || tl_trace_get_readability(trace).n_unreadable > 0;
    guint n_workers = scans ? tl_task_get_n_workers() : 1;
    g_autofree Tally *tallies = g_new0(Tally, (gsize)n_workers * tl_trace_get_n_types(trace) + 1);
    if (!scans)
        tally_catalog(trace, tl_matcher_get_types(tl_row_set_get_matcher(rows)), tallies);
    else if (!tl_row_set_scan(rows, TL_BLOCK_STACK | TL_BLOCK_SIZE, tally_block, tallies, task, error))
        return NULL;
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < tl_trace_get_n_names(trace); i++)
        add_name(table, trace, i, tallies, n_workers);
    return table;
}

const TlTableDefinition tl_types_table = {
    .name = "types",
    .title = N_("Event Types"),
    .summary = N_("List the event types, with their counts"),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .list = tl_types_list,
    .filters_events = TRUE,
    .has_no_view = TRUE,
};
