/* Sorting that can be cancelled, for lists that grow with the trace. */
#pragma once

#include "base/sort/compare.h"
#include "base/task.h"

/* Ties keep their order. After a failure the items are all there, in no particular order. */
gboolean tl_sort(gpointer items, guint count, gsize item_size, GCompareDataFunc compare, gpointer data,
                 const TlTask *task, GError **error);

/* The same with a comparison that needs no data. */
gboolean tl_sort_plain(gpointer items, guint count, gsize item_size, GCompareFunc compare, const TlTask *task,
                       GError **error);

static inline gboolean tl_sort_array(GArray *array, GCompareFunc compare, const TlTask *task, GError **error)
{
    return tl_sort_plain(array->data, array->len, g_array_get_element_size(array), compare, task, error);
}
