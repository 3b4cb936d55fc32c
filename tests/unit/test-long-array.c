#include "base/long-array.h"

#include <signal.h>
#include <sys/resource.h>

#define COUNT 3000000

/* With `room`, files may not grow past it, as on a full disk. */
static void test_keeps_items(gconstpointer room)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    if (room != NULL)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){GPOINTER_TO_SIZE(room), before.rlim_max});
    g_auto(TlLongArray) array = {sizeof(guint64)};
    for (guint64 i = 0; i < COUNT; i++) {
        tl_long_array_append(&array, &i);
        if (i == COUNT / 2)
            tl_long_array_index(&array, guint64, 0) = 7;
    }
    setrlimit(RLIMIT_FSIZE, &before);
    tl_long_array_shed(&array);
    guint64 sum = 0;
    for (gsize i = 0; i < array.len; i++)
        sum += tl_long_array_index(&array, guint64, i);
    g_assert_cmpuint(sum, ==, 7 + (guint64)COUNT * (COUNT - 1) / 2);
    g_assert_cmpint(array.mapped, ==, room == NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/long-array/on-disk", NULL, test_keeps_items);
    g_test_add_data_func("/long-array/no-room", GSIZE_TO_POINTER(1000000), test_keeps_items);
    g_test_add_data_func("/long-array/room-runs-out", GSIZE_TO_POINTER(15000000), test_keeps_items);
    return g_test_run();
}
