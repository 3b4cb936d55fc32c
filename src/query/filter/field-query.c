#include "query/filter/field-query.h"

#include "query/events/event-source.h"

TlCondition *tl_field_query_new(TlTrace *trace, const guint8 *types, const TlInput *input, const TlQueryNode *syntax,
                                GError **error)
{
    g_autoptr(TlRowSource) source = tl_event_source_new_for_names(trace, types);
    return tl_condition_new(source, input, syntax, error);
}

static gboolean applies(const TlColumn *column, gpointer type)
{
    return tl_event_column_applies((const TlEventColumn *)column, GPOINTER_TO_UINT(type));
}

gboolean tl_field_query_may_match(const TlCondition *query, guint32 type)
{
    return tl_condition_may_hold(query, applies, GUINT_TO_POINTER(type));
}

gboolean tl_field_query_reads_payloads(const TlCondition *query)
{
    const GPtrArray *columns = tl_condition_get_columns(query);
    for (guint i = 0; i < columns->len; i++)
        if (((const TlEventColumn *)columns->pdata[i])->needs & TL_BLOCK_PAYLOAD)
            return TRUE;
    return FALSE;
}

guint tl_field_query_keep(const TlCondition *query, const guint8 *types, TlEventReader *reader, guint16 *rows,
                          guint count)
{
    const GPtrArray *columns = tl_condition_get_columns(query);
    if (count == 0 || !tl_event_columns_load((TlColumn **)columns->pdata, columns->len, types, reader, reader->index))
        return 0;
    /* Columns of events never fail to fill. */
    tl_condition_keep(query, &(TlBatch){reader, reader->index, reader->first_event, rows, count}, rows, &count, NULL);
    return count;
}
