#include "query/rows/sort-order.h"

#include "query/rows/sorter.h"

TlSortOrder *tl_sort_order_new(TlTrace *trace, const TlMatcher *matcher, const char *text, TlInputPlace *place,
                               const TlTask *task, GError **error)
{
    g_autoptr(TlSortOrder) order = g_new0(TlSortOrder, 1);
    order->descending = g_array_new(FALSE, FALSE, sizeof(gboolean));
    order->columns = tl_event_columns_parse_list(trace, tl_matcher_get_types(matcher),
                                                 &(TlInput){TL_INPUT_SORT, text, place}, order->descending, error);
    if (order->columns == NULL)
        return NULL;
    for (guint i = 0; i < order->columns->len; i++) {
        TlEventColumn *column = order->columns->pdata[i];
        if (!tl_event_column_prepare(column, task, error))
            return NULL;
        order->needs |= column->needs;
    }
    return g_steal_pointer(&order);
}

void tl_sort_order_free(TlSortOrder *order)
{
    if (order == NULL)
        return;
    g_clear_pointer(&order->columns, g_ptr_array_unref);
    g_array_unref(order->descending);
    g_free(order);
}

gboolean tl_sort_order_is_time(const TlSortOrder *order)
{
    const TlEventColumn *first = order->columns->len > 0 ? order->columns->pdata[0] : NULL;
    return first == NULL || (order->columns->len == 1 && first->kind == TL_EVENT_COLUMN_TIME &&
                             !g_array_index(order->descending, gboolean, 0));
}

void tl_sort_order_append_key(const TlSortOrder *order, TlEventReader *reader, GString *key)
{
    for (guint i = 0; i < order->columns->len; i++) {
        TlDatum datum = tl_event_column_get(order->columns->pdata[i], reader);
        tl_datum_append_key(key, &datum, g_array_index(order->descending, gboolean, i), TRUE);
    }
    tl_ordinal_append(key, tl_event_reader_get_position(reader));
}
