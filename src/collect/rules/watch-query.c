#include "collect/rules/watch-query.h"

#include "query/filter/field-query.h"

static gboolean match_term(const TlQueryNode *syntax, const char *text, TlEventReader *reader, guint8 *flags,
                           guint8 *types)
{
    guint n_rows = tl_trace_get_block(reader->trace, 0)->n_events;
    memset(flags, 0, n_rows);
    g_autoptr(TlCondition) query =
        tl_field_query_new(reader->trace, NULL, &(TlInput){TL_INPUT_WHERE, text}, syntax, NULL);
    if (query == NULL || !tl_condition_prepare(query, NULL, NULL))
        return FALSE;
    gboolean applies = FALSE;
    for (guint32 type = 0; type < tl_trace_get_n_types(reader->trace); type++)
        if (tl_field_query_may_match(query, type))
            applies = types[type] = TRUE;

    g_autofree guint16 *rows = g_new(guint16, n_rows);
    for (guint row = 0; row < n_rows; row++)
        rows[row] = (guint16)row;
    for (guint i = tl_field_query_keep(query, NULL, reader, rows, n_rows); i-- > 0;)
        flags[rows[i]] = TRUE;
    return applies;
}

gboolean tl_watch_query_match(const TlQueryNode *syntax, const char *text, TlEventReader *reader, guint8 *flags,
                              guint8 *types)
{
    if (syntax->operands == NULL)
        return match_term(syntax, text, reader, flags, types);
    guint n_rows = tl_trace_get_block(reader->trace, 0)->n_events;
    g_autofree guint8 *others = g_malloc(n_rows);
    gboolean applies = tl_watch_query_match(syntax->operands->pdata[0], text, reader, flags, types);
    for (guint i = 1; i < syntax->operands->len; i++) {
        applies |= tl_watch_query_match(syntax->operands->pdata[i], text, reader, others, types);
        for (guint row = 0; row < n_rows; row++)
            flags[row] = syntax->op == TL_QUERY_AND ? flags[row] & others[row] : flags[row] | others[row];
    }
    if (syntax->op != TL_QUERY_NOT)
        return applies;
    for (guint row = 0; row < n_rows; row++)
        flags[row] = !flags[row];
    memset(types, TRUE, tl_trace_get_n_types(reader->trace));
    return TRUE;
}
