#include "query/engine/definition.h"

#include "query/engine/row-set-private.h"
#include "query/engine/table-source.h"
#include "query/events/event-table.h"

typedef enum {
    NAMES_KEYS = 1 << 0,
    NAMES_FIELDS = 1 << 1,
} Names;

typedef struct {
    const TlTableColumn *columns;
    guint n_columns;
    const TlInput *input;
    TlFilter *on_rows; /* only their queries are used */
    TlFilter *on_events;
} Splitting;

static Names find_names(const Splitting *splitting, const TlQueryNode *node)
{
    if (node->operands == NULL)
        return node->event.text == NULL &&
                       tl_row_source_find_key(splitting->columns, splitting->n_columns, node->field.text) >= 0
                   ? NAMES_KEYS
                   : NAMES_FIELDS;
    Names names = 0;
    for (guint i = 0; i < node->operands->len; i++)
        names |= find_names(splitting, node->operands->pdata[i]);
    return names;
}

static gboolean split(const Splitting *splitting, const TlQueryNode *node, GError **error)
{
    Names names = find_names(splitting, node);
    if (names == NAMES_KEYS || names == NAMES_FIELDS) {
        g_autofree char *text = g_strndup(splitting->input->text + node->at, node->size);
        tl_filter_add_query(names == NAMES_KEYS ? splitting->on_rows : splitting->on_events, text);
        return TRUE;
    }
    if (node->op != TL_QUERY_AND)
        return tl_input_fail(splitting->input, node->at, node->size, error,
                             _("columns of the table and fields of events can only be joined by &&"));
    for (guint i = 0; i < node->operands->len; i++)
        if (!split(splitting, node->operands->pdata[i], error))
            return FALSE;
    return TRUE;
}

gboolean tl_query_split(const TlTableColumn *columns, guint n_columns, const TlInput *input, char **on_rows,
                        char **on_events, GError **error)
{
    g_autoptr(TlFilter) rows = tl_filter_new(), events = tl_filter_new();
    g_autoptr(TlQueryNode) syntax = NULL;
    if (!tl_input_is_blank(input->text) &&
        ((syntax = tl_query_parse(input, error)) == NULL ||
         !split(&(Splitting){columns, n_columns, input, rows, events}, syntax, error)))
        return FALSE;
    *on_rows = g_steal_pointer(&rows->where);
    *on_events = g_steal_pointer(&events->where);
    return TRUE;
}

gboolean tl_table_is_available(const TlTableDefinition *table, const TlTrace *trace)
{
    if (table->facts != NULL)
        return tl_binder_has_events(tl_binder_get(trace, table->facts), tl_table_get_row_kinds(table));
    return table->is_available == NULL || table->is_available((TlTrace *)trace);
}

void tl_table_explain(const TlTableDefinition *table, TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    TlFactKinds kinds = tl_table_get_row_kinds(table);
    if (table->facts != NULL && tl_binder_lacks_events(tl_binder_get(trace, table->facts), kinds))
        g_ptr_array_add(
            warnings,
            g_strdup_printf(
                _("This saved selection lacks events that the table “%s” is made from. The original trace has them"),
                table->name));
    else if (table->facts != NULL && !tl_table_is_available(table, trace))
        g_ptr_array_add(notes, tl_fact_set_dup_advice(table->facts, kinds, _(table->no_rows)));
    else if (table->explain != NULL)
        table->explain(trace, warnings, notes);
}

static TlRowSource *open_source(const TlTableDefinition *table, TlTrace *trace, const TlFilter *filter,
                                TlInputPlace *place, const TlTask *task, GError **error)
{
    if (table->events != NULL)
        return tl_event_table_open(table, trace, filter, place, task, error);
    if (table->open != NULL)
        return table->open(trace, filter, place, task, error);
    g_autoptr(TlTable) listed = table->list(trace, filter, task, error);
    return listed != NULL ? tl_table_source_new(trace, listed) : NULL;
}

TlRowSet *tl_table_select(const TlTableDefinition *table, TlTrace *trace, const TlFilter *filter, TlInputPlace *place,
                          const TlTask *task, GError **error)
{
    g_autoptr(TlFilter) events = filter != NULL ? tl_filter_copy(filter) : tl_filter_new();
    g_autofree char *where = g_steal_pointer(&events->where);
    g_autofree char *text = table->searched != NULL ? g_steal_pointer(&events->text) : NULL;
    g_autofree char *on_rows = table->filters_events ? NULL : g_strdup(where);
    if (table->filters_events &&
        !tl_query_split(table->columns, table->n_columns, &(TlInput){TL_INPUT_WHERE, where, place}, &on_rows,
                        &events->where, error))
        return NULL;
    g_autoptr(TlRowSource) source = open_source(table, trace, events, place, task, error);
    if (source == NULL)
        return NULL;

    g_autoptr(TlCondition) condition = NULL;
    if (!tl_input_is_blank(text) && (condition = tl_condition_new_search(source, &(TlInput){TL_INPUT_TEXT, text, place},
                                                                         table->searched, error)) == NULL)
        return NULL;
    if (!tl_input_is_blank(on_rows)) {
        TlCondition *query = tl_condition_new(source, &(TlInput){TL_INPUT_WHERE, on_rows, place}, NULL, error);
        if (query == NULL)
            return NULL;
        condition = tl_condition_new_both(condition, query);
    }
    return tl_row_set_new_matching(source, condition, task, error);
}
