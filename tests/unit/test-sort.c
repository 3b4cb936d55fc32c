#include "analysis/sort.h"
#include "facts/stretch.h"

#define COUNT 200000

typedef struct {
    gint64 key;
    guint place;
} Item;

typedef struct {
    GCancellable *cancellable;
    guint n_compared;
} Watch;

static Item *dup_items(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Item *items = g_new(Item, COUNT);
    for (guint i = 0; i < COUNT; i++)
        items[i] = (Item){g_rand_int_range(random, -500, 500), i};
    return items;
}

static void test_order(void)
{
    g_autofree Item *items = dup_items();
    g_assert_true(tl_sort_plain(items, COUNT, sizeof *items, tl_compare_times, NULL, NULL));
    for (guint i = 1; i < COUNT; i++)
        g_assert_true(items[i - 1].key < items[i].key ||
                      (items[i - 1].key == items[i].key && items[i - 1].place < items[i].place));
}

static int compare_and_cancel(gconstpointer a, gconstpointer b, gpointer data)
{
    Watch *watch = data;
    if (++watch->n_compared == COUNT)
        g_cancellable_cancel(watch->cancellable);
    return tl_compare_times(a, b);
}

static void test_cancelling(void)
{
    g_autofree Item *items = dup_items();
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    g_autoptr(GError) error = NULL;
    Watch watch = {cancellable};
    g_assert_false(tl_sort(items, COUNT, sizeof *items, compare_and_cancel, &watch, &(TlTask){cancellable}, &error));
    g_assert_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
    g_assert_cmpuint(watch.n_compared, <, COUNT + COUNT / 10);

    g_autofree guint8 *seen = g_new0(guint8, COUNT);
    for (guint i = 0; i < COUNT; i++)
        seen[items[i].place] = TRUE;
    g_assert_null(memchr(seen, FALSE, COUNT));
}

static void test_joining(void)
{
    static const TlStretch given[] = {{20, 30}, {0, 10}, {2, 4}, {10, 12}, {25, 40}}, joined[] = {{0, 12}, {20, 40}};
    g_autoptr(GArray) stretches = g_array_new(FALSE, FALSE, sizeof(TlStretch));
    tl_stretches_join(g_array_append_vals(stretches, given, G_N_ELEMENTS(given)));
    g_assert_cmpmem(stretches->data, stretches->len * sizeof(TlStretch), joined, sizeof joined);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sort/order", test_order);
    g_test_add_func("/sort/cancelling", test_cancelling);
    g_test_add_func("/sort/stretches", test_joining);
    return g_test_run();
}
