#include "import/etl/xpress.h"

#include <string.h>

/* The two examples of MS-XCA, section 3.1. */
static const guint8 alphabet[] = "\x3f\0\0\0"
                                 "abcdefghijklmnopqrstuvwxyz";
static const guint8 abc_100_times[] = {0xff, 0xff, 0xff, 0x1f, 'a', 'b', 'c', 0x17, 0x00, 0x0f, 0xff, 0x26, 0x01};

/* With exact allocations, so that a sanitizer sees any step outside. */
static GBytes *expand(const guint8 *in, gsize in_size, gsize out_size)
{
    g_autofree guint8 *copy = g_memdup2(in, in_size);
    guint8 *out = g_malloc(out_size);
    gsize size = tl_xpress_expand(copy, in_size, out, out_size);
    g_assert_cmpuint(size, <=, out_size);
    return g_bytes_new_take(out, size);
}

static void assert_expands(const guint8 *in, gsize in_size, const char *expected)
{
    g_autoptr(GBytes) out = expand(in, in_size, strlen(expected) + 100);
    g_assert_cmpmem(g_bytes_get_data(out, NULL), g_bytes_get_size(out), expected, strlen(expected));
}

static void test_published_examples(void)
{
    g_autoptr(GString) repeated = g_string_new(NULL);
    for (int i = 0; i < 100; i++)
        g_string_append(repeated, "abc");
    assert_expands(alphabet, sizeof alphabet - 1, "abcdefghijklmnopqrstuvwxyz");
    assert_expands(abc_100_times, sizeof abc_100_times, repeated->str);
}

static void test_two_matches_share_a_byte_of_nibbles(void)
{
    const guint8 in[] = {0xff, 0xff, 0xff, 0x5f, 'a', 0x07, 0x00, 0x20, 'b', 0x07, 0x00};
    assert_expands(in, sizeof in, "aaaaaaaaaaabbbbbbbbbbbbb");
}

static void test_length_of_32_bits(void)
{
    const guint8 in[] = {0xff, 0xff, 0xff, 0x7f, 'x', 0x07, 0x00, 0x0f, 0xff, 0, 0, 0x70, 0x11, 0x01, 0x00};
    g_autofree char *expected = g_strnfill(1 + 70003, 'x');
    assert_expands(in, sizeof in, expected);
}

static void test_match_before_the_start(void)
{
    const guint8 in[] = {0xff, 0xff, 0xff, 0x3f, 'a', 'b', 0x10, 0x00};
    assert_expands(in, sizeof in, "ab");
}

static void assert_prefix(GBytes *part, GBytes *whole)
{
    gsize size = g_bytes_get_size(part);
    g_assert_cmpuint(size, <=, g_bytes_get_size(whole));
    g_assert_cmpmem(g_bytes_get_data(part, NULL), size, g_bytes_get_data(whole, NULL), size);
}

/* Less input or less room takes the careful paths, which must agree with the fast ones. */
static void test_random_streams_give_prefixes(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    gsize longest = 0;
    for (int round = 0; round < 3000; round++) {
        guint8 in[300];
        for (gsize i = 0; i < sizeof in; i++)
            in[i] = i < 4 || g_rand_int_range(rand, 0, 4) > 0 ? 0 : (guint8)g_rand_int(rand);
        g_autoptr(GBytes) whole = expand(in, sizeof in, 4096);
        g_autoptr(GBytes) cut = expand(in, g_rand_int_range(rand, 0, sizeof in), 4096);
        gsize room = g_rand_int_range(rand, 0, 500);
        g_autoptr(GBytes) cramped = expand(in, sizeof in, room);
        assert_prefix(cut, whole);
        assert_prefix(cramped, whole);
        g_assert_cmpuint(g_bytes_get_size(cramped), ==, MIN(room, g_bytes_get_size(whole)));
        longest = MAX(longest, g_bytes_get_size(whole));
    }
    g_assert_cmpuint(longest, >, 300);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/xpress/published-examples", test_published_examples);
    g_test_add_func("/xpress/shared-nibbles", test_two_matches_share_a_byte_of_nibbles);
    g_test_add_func("/xpress/length-of-32-bits", test_length_of_32_bits);
    g_test_add_func("/xpress/match-before-the-start", test_match_before_the_start);
    g_test_add_func("/xpress/prefixes", test_random_streams_give_prefixes);
    return g_test_run();
}
