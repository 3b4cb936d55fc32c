#include "facts/pairer.h"

/* Writes each pair that ends as "START-STOP ", with ? for a missing time. */
static void describe_pair(TlPair *pair, gpointer text)
{
    const gint64 times[] = {pair->start.time, pair->stop.time};
    for (guint i = 0; i < 2; i++) {
        if (times[i] == TL_NO_TIME)
            g_string_append_c(text, '?');
        else
            g_string_append_printf(text, "%d", (int)times[i]);
        g_string_append_c(text, "- "[i]);
    }
}

static TlPairEvent at(gint64 time)
{
    return (TlPairEvent){.time = time, .position = (guint64)time};
}

static guint32 start(TlPairer *pairer, gint64 time, TlPairKey key, guint32 parent)
{
    return tl_pairer_start(pairer, &key, at(time), parent)->number;
}

static const TlPair *stop(TlPairer *pairer, gint64 time, TlPairKey key)
{
    return tl_pairer_stop(pairer, &key, at(time));
}

static void test_missing_events(void)
{
    g_autoptr(GString) ended = g_string_new(NULL);
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.on_end = describe_pair, .user_data = ended});
    TlPairKey thread = {.key = 7, .is_exclusive = TRUE};
    stop(pairer, 1, thread);
    start(pairer, 2, thread, 0);
    start(pairer, 3, thread, 0);
    const TlPair *pair = stop(pairer, 9, thread);
    g_assert_cmpint(tl_pair_get_certain_start(pair, &thread, 2), ==, 3);
    g_assert_cmpint(tl_pair_get_certain_start(pair, &thread, 5), ==, 5);
    TlPairKey unique = {.key = 8, .tag = 1};
    start(pairer, 10, unique, 0);
    g_assert_cmpint(tl_pair_get_certain_start(stop(pairer, 12, unique), &unique, 11), ==, 10);
    start(pairer, 13, thread, 0);
    tl_pairer_finish(pairer);
    g_assert_cmpstr(ended->str, ==, "?-1 2-? 3-9 10-12 13-? ");
}

static void test_reused_key(void)
{
    g_autoptr(GString) ended = g_string_new(NULL);
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.on_end = describe_pair, .user_data = ended});
    TlPairKey plain = {.key = 7, .id = 9}, tagged = {.key = 7, .tag = 1, .id = 9};
    start(pairer, 1, tagged, 0);
    guint32 seen_last = start(pairer, 2, plain, 0), parent = start(pairer, 3, plain, 0);
    start(pairer, 4, plain, 0);
    guint32 child = start(pairer, 5, (TlPairKey){.key = 8}, parent);
    tl_pairer_note_event(pairer, seen_last, 6);
    tl_pairer_note_event(pairer, child, 7);
    g_assert_cmpuint(tl_pairer_find_by_id(pairer, 9)->number, ==, parent);
    stop(pairer, 10, tagged);
    for (gint64 time = 11; time <= 13; time++)
        stop(pairer, time, plain);
    g_assert_cmpstr(ended->str, ==, "1-10 2-11 4-12 3-13 ");
    g_assert_null(tl_pairer_find_by_id(pairer, 9));
    g_assert_cmpuint(tl_pairer_get(pairer, child)->parent, ==, 0);
}

static void test_limit_and_oldest(void)
{
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.max_open = 3, .prefer_oldest = TRUE});
    for (guint i = 1; i <= 3; i++)
        start(pairer, i, (TlPairKey){.key = 7, .tag = i}, 0);
    g_assert_null(tl_pairer_start(pairer, &(TlPairKey){.key = 8}, at(4), 0));
    g_assert_cmpint(stop(pairer, 5, (TlPairKey){.key = 7, .tag = 2})->start.time, ==, 2);
    g_assert_cmpint(stop(pairer, 6, (TlPairKey){.key = 7, .tag = 9})->start.time, ==, 1);
}

static void test_fallback_key(void)
{
    g_autoptr(GString) ended = g_string_new(NULL);
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.on_end = describe_pair, .user_data = ended});
    start(pairer, 1, (TlPairKey){.key = 7}, 0);
    start(pairer, 2, (TlPairKey){.key = 8, .fallback = 7}, 0);
    for (gint64 time = 3; time <= 5; time++)
        stop(pairer, time, (TlPairKey){.key = 7, .fallback = 7});
    g_assert_cmpstr(ended->str, ==, "1-3 2-4 ?-5 ");
}

/* Pairs with unique tags start and stop in random order, under random parents. Enough are open at once for the
 * scratch file to be used. */
static void test_random_order(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(16);
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(guint64)});
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(guint32));
    guint most_open = 0;
    for (gint64 time = 1; time < 60000 || open->len > 0; time++) {
        guint index = open->len > 0 ? (guint)g_rand_int_range(random, 0, (gint32)open->len) : 0;
        guint32 other = open->len > 0 ? g_array_index(open, guint32, index) : 0;
        if (open->len == 0 || (time < 60000 && g_rand_int_range(random, 0, 4) != 0)) {
            guint32 number = start(pairer, time, (TlPairKey){.key = 1 + time % 5000, .tag = time}, other);
            g_assert_cmpuint(tl_pairer_get(pairer, number)->data[0], ==, 0);
            tl_pairer_get(pairer, number)->data[0] = time;
            g_array_append_val(open, number);
            most_open = MAX(most_open, open->len);
        } else {
            gint64 began = tl_pairer_get(pairer, other)->start.time;
            const TlPair *pair = stop(pairer, time, (TlPairKey){.key = 1 + began % 5000, .tag = began});
            g_assert_cmpint(pair->data[0], ==, began);
            g_assert_true(pair->parent == 0 || tl_pairer_get(pairer, pair->parent)->number == pair->parent);
            g_array_remove_index_fast(open, index);
        }
        g_assert_cmpuint(tl_pairer_count_open(pairer), ==, open->len);
    }
    g_assert_null(tl_pairer_get_next(pairer, NULL));
    g_assert_true(pairer->pairs.mapped);
    g_assert_cmpuint(pairer->pairs.len, ==, most_open + 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pairer/missing-events", test_missing_events);
    g_test_add_func("/pairer/reused-key", test_reused_key);
    g_test_add_func("/pairer/limit-and-oldest", test_limit_and_oldest);
    g_test_add_func("/pairer/fallback-key", test_fallback_key);
    g_test_add_func("/pairer/random-order", test_random_order);
    return g_test_run();
}
