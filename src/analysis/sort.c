/* GLib's merge sort cannot be left midway. But once all items compare equal, what remains of it is a quick copy. */
#include "analysis/sort.h"

#define COMPARISONS_PER_CHECK 16384

typedef struct {
    GCompareDataFunc compare; /* or else the next */
    GCompareFunc compare_plainly;
    gpointer data;
    const TlTask *task;
    guint n_compared;
    gboolean is_cancelled;
} Sorting;

static int compare_until_cancelled(gconstpointer a, gconstpointer b, gpointer data)
{
    Sorting *sorting = data;
    if (sorting->is_cancelled)
        return 0;
    if (++sorting->n_compared % COMPARISONS_PER_CHECK == 0)
        sorting->is_cancelled = !tl_task_check(sorting->task, NULL);
    return sorting->compare != NULL ? sorting->compare(a, b, sorting->data) : sorting->compare_plainly(a, b);
}

static gboolean sort(gpointer items, guint count, gsize item_size, Sorting *sorting, GError **error)
{
    if (count > 1 && tl_task_check(sorting->task, NULL))
        g_qsort_with_data(items, (int)count, item_size, compare_until_cancelled, sorting);
    return tl_task_check(sorting->task, error);
}

gboolean tl_sort(gpointer items, guint count, gsize item_size, GCompareDataFunc compare, gpointer data,
                 const TlTask *task, GError **error)
{
    return sort(items, count, item_size, &(Sorting){.compare = compare, .data = data, .task = task}, error);
}

gboolean tl_sort_plain(gpointer items, guint count, gsize item_size, GCompareFunc compare, const TlTask *task,
                       GError **error)
{
    return sort(items, count, item_size, &(Sorting){.compare_plainly = compare, .task = task}, error);
}
