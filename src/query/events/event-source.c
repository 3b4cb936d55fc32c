#include "query/events/event-source.h"

#include "query/events/event-table.h"

#define BLOCKS_BETWEEN_RELEASES 16 /* of the memory that holds TlEventRows */

/* The state of a column whose cells come from TlEventRows. */
typedef struct {
    const TlEventTable *table;
    const TlLongArray *rows;
    guint index;
} RowColumn;

typedef struct {
    TlRowSource base;
    guint8 *types; /* the selected ones, or NULL for all */
    TlFilter *filter;
    TlMatcher *matcher;
    const TlEventTable *table;
    const TlBinder *binder; /* of the table's facts, or NULL */
    GPtrArray *fields;      /* for each declared column: the TlField of each type, or NULL if none has one */

    /* Only for a table that has get_rows(). The matcher then tests no times. */
    const TlLongArray *rows;
    RowColumn *row_columns;
    TlStretch range;
} Source;

/* Flags the types whose names hold `part`. FALSE if there is none. */
static gboolean flag_scope(TlTrace *trace, const char *part, guint8 *flags)
{
    g_autofree char *wanted = g_utf8_casefold(part, -1);
    gboolean any = FALSE;
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++) {
        g_autofree char *name = g_utf8_casefold(tl_trace_get_type(trace, type)->name, -1);
        flags[type] = strstr(name, wanted) != NULL;
        any |= flags[type];
    }
    return any;
}

static TlColumn *find_column(TlRowSource *base, const TlInput *input, const TlQueryWord *name, const TlQueryNode *term,
                             GError **error)
{
    const Source *source = (const Source *)base;
    guint n_types = tl_trace_get_n_types(base->trace);
    g_autofree guint8 *scope = term != NULL && term->event.text != NULL ? g_malloc0(n_types + 1) : NULL;
    /* A term about events that this trace lacks is simply false, so that one query serves many traces. */
    gboolean has_scope = scope == NULL || flag_scope(base->trace, term->event.text, scope);
    TlEventColumn *column = tl_event_column_resolve(
        base->trace, has_scope ? name->text : tl_event_column_get_built_in_name(TL_EVENT_COLUMN_NAME),
        scope != NULL ? scope : source->types, input, name->at, name->size, error);
    if (column == NULL)
        return NULL;
    tl_event_column_restrict(column, g_steal_pointer(&scope));
    column->base.is_absent = source->types != NULL && memchr(source->types, TRUE, n_types) != NULL &&
                             !tl_event_column_applies_to_any(column, source->types);

    /* An activity that is shown as a path is also found by its GUID. */
    TlGuid guid;
    if (term != NULL && (term->op == TL_QUERY_EQUAL || term->op == TL_QUERY_IDENTICAL) &&
        tl_guid_parse(term->value.text, &guid))
        tl_event_column_show_guid_as(column, &guid, term->value.text);
    return &column->base;
}

static gboolean is_row_at(const TlLongArray *rows, gsize index, guint64 position)
{
    return index < rows->len && ((const TlEventRow *)tl_event_rows_get(rows, index))->position == position;
}

static TlCell get_row_cell(gconstpointer state, TlEventReader *reader)
{
    const RowColumn *column = state;
    guint64 position = tl_event_reader_get_position(reader);
    /* Most scans go from each row to the next. */
    if (!is_row_at(column->rows, ++reader->last_table_row, position))
        reader->last_table_row = tl_event_rows_find(column->rows, position);
    return is_row_at(column->rows, reader->last_table_row, position)
               ? column->table->get_cell(tl_event_rows_get(column->rows, reader->last_table_row), column->index,
                                         reader->text)
               : tl_cell_null();
}

static TlColumn *new_column(TlRowSource *base, guint index)
{
    static const TlComputedColumn from_row = {.name = "", .needs = TL_BLOCK_TYPE, .get = get_row_cell};
    const Source *source = (const Source *)base;
    const TlTableColumn *declared = &tl_table_get_columns(base->declared)[index];
    const TlComputedColumn *const *listed = source->table->computed;
    while (listed != NULL && *listed != NULL && strcmp((*listed)->name, declared->key) != 0)
        listed++;
    const TlComputedColumn *computed = listed != NULL ? *listed : NULL;
    if (computed == NULL && index < source->table->n_row_columns)
        computed = &from_row;
    if (computed == NULL)
        return &tl_event_table_new_column(base->trace, declared, source->fields->pdata[index])->base;
    TlEventColumn *column =
        tl_event_column_new_declared(base->trace, declared, TL_EVENT_COLUMN_COMPUTED, NULL, computed);
    if (computed->prepare == NULL)
        tl_event_column_set_state(column,
                                  computed == &from_row ? (gconstpointer)&source->row_columns[index] : source->binder);
    return &column->base;
}

static gpointer new_cursor(TlRowSource *source)
{
    return tl_event_reader_new(source->trace);
}

static void clear(TlRowSource *base)
{
    Source *source = (Source *)base;
    g_clear_pointer(&source->fields, g_ptr_array_unref);
    tl_matcher_free(source->matcher);
    tl_filter_free(source->filter);
    g_free(source->types);
    g_free(source->row_columns);
}

gboolean tl_event_columns_load(TlColumn *const *columns, guint n_columns, const guint8 *types, TlEventReader *reader,
                               guint block)
{
    const TlBlockSummary *summary = tl_trace_get_block(reader->trace, block);
    g_autofree guint8 *payloads = g_malloc0(tl_trace_get_n_types(reader->trace) + 1);
    TlBlockColumns needs = 0;
    for (guint i = 0; i < n_columns; i++) {
        const TlEventColumn *column = (const TlEventColumn *)columns[i];
        needs |= column->needs;
        for (const TlTypeCount *each = summary->counts; each != summary->counts + summary->n_counts; each++)
            payloads[each->type] |=
                (types == NULL || types[each->type]) && tl_event_column_reads_payload(column, each->type);
    }
    return tl_event_reader_load_types(reader, block, needs, payloads);
}

static gboolean load_part(TlRowSource *source, gpointer reader, guint part, TlColumn *const *columns, guint n_columns)
{
    return tl_event_columns_load(columns, n_columns, ((const Source *)source)->types, reader, part);
}

static gboolean count_part(const TlRowSource *base, guint part, guint *count)
{
    const Source *source = (const Source *)base;
    return tl_matcher_count_block(source->matcher, part, count) && (source->rows == NULL || *count == 0);
}

/* Keeps those of a block's events that have a row within the filter's times. */
static guint keep_events_with_rows(const Source *source, guint64 first_event, guint16 *events, guint count)
{
    guint n_kept = 0, next = 0;
    for (gsize i = tl_event_rows_find(source->rows, first_event); i < source->rows->len && next < count; i++) {
        const TlEventRow *row = tl_event_rows_get(source->rows, i);
        while (next < count && first_event + events[next] < row->position)
            next++;
        if (next < count && first_event + events[next] == row->position && !row->is_hidden &&
            row->span.end >= source->range.start && row->span.start <= source->range.end)
            events[n_kept++] = events[next++];
    }
    return n_kept;
}

static guint list_part(const TlRowSource *base, gpointer reader, guint part, guint16 *rows)
{
    const Source *source = (const Source *)base;
    guint count = tl_matcher_match_block(source->matcher, reader, part, 0, rows);
    if (source->rows != NULL && part % BLOCKS_BETWEEN_RELEASES == BLOCKS_BETWEEN_RELEASES - 1)
        tl_long_array_shed(source->rows);
    return source->rows != NULL ? keep_events_with_rows(source, base->part_starts[part], rows, count) : count;
}

static gboolean check(const TlRowSource *source, GError **error)
{
    return tl_matcher_check(((const Source *)source)->matcher, error);
}

static const TlRowSourceClass source_class = {
    .new_column = new_column,
    .new_cursor = new_cursor,
    .free_cursor = (GDestroyNotify)tl_event_reader_free,
    .clear = clear,
    .find_column = find_column,
    .load_part = load_part,
    .count_part = count_part,
    .list_part = list_part,
    .check = check,
};

TlRowSource *tl_event_source_new_for_names(TlTrace *trace, const guint8 *types)
{
    Source *source = tl_row_source_new(&source_class, sizeof *source, trace, NULL, 0, 0);
    source->types = g_memdup2(types, tl_trace_get_n_types(trace));
    return &source->base;
}

/* For each type, the field that gives the member with this name. NULL if no type has one. */
static const TlField **dup_fields(const TlFactSet *facts, const TlBinder *binder, const char *name, guint n_types)
{
    const TlField **fields = NULL;
    TlFact fact;
    for (guint member = 0; facts != NULL && member < facts->n_members; member++) {
        for (guint32 type = 0; type < n_types && g_str_equal(facts->members[member].name, name); type++) {
            if (!tl_binder_match_type(binder, type, &fact) || tl_fact_get_field(&fact, member) == NULL)
                continue;
            if (fields == NULL)
                fields = g_new0(const TlField *, n_types);
            fields[type] = tl_fact_get_field(&fact, member);
        }
    }
    return fields;
}

/* Moves the times of `filter` to the source, because a row may overlap them although its event lies outside. */
static gboolean open_rows(Source *source, TlFilter *filter, const TlTask *task, GError **error)
{
    const TlEventTable *table = source->table;
    if ((source->rows = table->get_rows(source->base.trace, task, error)) == NULL)
        return FALSE;
    source->row_columns = g_new(RowColumn, table->n_row_columns);
    for (guint i = 0; i < table->n_row_columns; i++)
        source->row_columns[i] = (RowColumn){table, source->rows, i};
    source->range = (TlStretch){filter->start != TL_NO_TIME ? filter->start : G_MININT64,
                                filter->end != TL_NO_TIME ? filter->end : G_MAXINT64};
    filter->start = filter->end = TL_NO_TIME;
    return TRUE;
}

TlRowSource *tl_event_table_open(const TlTableDefinition *table, TlTrace *trace, const TlFilter *filter,
                                 TlInputPlace *place, const TlTask *task, GError **error)
{
    guint n_blocks = tl_trace_get_n_blocks(trace), n_types = tl_trace_get_n_types(trace);
    Source *source =
        tl_row_source_new(&source_class, sizeof *source, trace, table->columns, table->n_columns, n_blocks);
    g_autoptr(TlRowSource) owned = &source->base;
    for (guint block = 0; block < n_blocks; block++)
        owned->part_starts[block + 1] = owned->part_starts[block] + tl_trace_get_block(trace, block)->n_events;
    source->table = table->events;
    source->binder = table->facts != NULL ? tl_binder_get(trace, table->facts) : NULL;
    source->fields = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < table->n_columns; i++)
        g_ptr_array_add(source->fields, dup_fields(table->facts, source->binder, table->columns[i].key, n_types));

    source->filter = filter != NULL ? tl_filter_copy(filter) : tl_filter_new();
    g_autoptr(TlFilter) of_events = tl_filter_copy(source->filter);
    if (table->events->get_rows != NULL && !open_rows(source, of_events, task, error))
        return NULL;
    source->matcher = tl_matcher_new(trace, of_events, place, error);
    if (source->matcher == NULL || !tl_matcher_prepare(source->matcher, task, error))
        return NULL;
    g_autofree guint8 *row_types = table->events->dup_types != NULL ? table->events->dup_types(trace)
                                   : source->binder != NULL
                                       ? tl_binder_dup_types(source->binder, tl_table_get_row_kinds(table))
                                       : NULL;
    for (guint32 type = 0; row_types != NULL && type < n_types; type++)
        if (!row_types[type])
            tl_matcher_leave_out_type(source->matcher, type);
    source->types = g_memdup2(tl_matcher_get_types(source->matcher), n_types);
    return g_steal_pointer(&owned);
}

const TlFilter *tl_event_source_get_filter(const TlRowSource *source)
{
    g_assert(source->class == &source_class);
    return ((const Source *)source)->filter;
}

const TlMatcher *tl_event_source_get_matcher(const TlRowSource *source)
{
    g_assert(source->class == &source_class);
    return ((const Source *)source)->matcher;
}
