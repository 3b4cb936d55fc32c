/* More different stacks than one tally holds. With -m perf there are two million, of twenty frames. */
#include "analysis/stacks/rows.h"
#include "support/archive.h"

#define FUNCTIONS 128 /* in each of the three layers that tell the stacks apart */
#define SPACING 16

static TlTrace *write_trace(TlTestArchive *archive, guint n_stacks, guint n_events, guint depth)
{
    guint32 type = tl_test_archive_add_type(archive, "provider P\nevent 1 v0 E", 0);
    guint32 process = tl_catalog_add_process(archive->catalog, 0, 100);
    guint32 thread = tl_catalog_add_thread(archive->catalog, process, 101);
    for (guint i = 0; i < depth * FUNCTIONS; i++) {
        g_autofree char *name = g_strdup_printf("f%u", i);
        tl_sink_add_symbol(archive->sink,
                           &(TlSymbol){0, process, TL_NO_TIME, (i + 1ULL) * SPACING, SPACING, "m", name});
    }
    g_autofree guint64 *frames = g_new(guint64, depth);
    g_autofree guint32 *stacks = g_new(guint32, n_stacks);
    for (guint i = 0; i < n_stacks; i++) {
        for (guint layer = 0, rest = i; layer < depth; layer++, rest /= FUNCTIONS)
            frames[layer] = (layer * FUNCTIONS + rest % FUNCTIONS + 1ULL) * SPACING + 8;
        stacks[i] = tl_sink_add_stack(archive->sink, frames, depth);
    }
    for (guint i = 0; i < n_events; i++)
        tl_sink_add_event(archive->sink, &(TlEvent){i, type, thread, stacks[i % n_stacks]});
    return tl_test_archive_finish(archive);
}

static void test_totals(void)
{
    guint n_stacks = FUNCTIONS * (g_test_perf() ? 15625 : 7500), depth = g_test_perf() ? 20 : 3;
    guint n_events = g_test_perf() ? 2 * n_stacks : n_stacks + FUNCTIONS * 500;
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    g_autoptr(TlTrace) trace = write_trace(archive, n_stacks, n_events, depth);

    clock_t start = clock();
    g_autoptr(TlStackSamples) samples =
        tl_stack_samples_new(&(TlStackRequest){TL_STACKS_EVENTS, trace}, NULL, NULL, NULL);
    clock_t read = clock();
    g_autoptr(TlStackPatterns) patterns =
        tl_stack_patterns_new((const char *[TL_N_PATTERN_BOXES]){[TL_PATTERNS_FOLD] = "^Event"}, NULL, NULL);
    g_autoptr(TlStackTree) tree = tl_stack_tree_new(samples, patterns, NULL, NULL);
    g_autoptr(GArray) rows = tl_stack_rows_by_name(tree, NULL, NULL);
    g_test_message("%.2f s of CPU to read, %.2f s to apply patterns", (double)(read - start) / CLOCKS_PER_SEC,
                   (double)(clock() - read) / CLOCKS_PER_SEC);

    g_assert_cmpint(tl_stack_tree_get_summary(tree)->total.count, ==, n_events);
    for (guint i = 0; i < rows->len; i++)
        g_assert_cmpint(g_array_index(rows, TlStackRow, i).exclusive.count, ==,
                        i < FUNCTIONS ? n_events / FUNCTIONS : 0);
    g_assert_cmpstr(tl_stack_tree_get_name(tree, g_array_index(rows, TlStackRow, 0).name)->text, ==, "m!f0");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    /* One worker, so that its tally fills. */
    if (!g_test_perf())
        g_setenv("TRACELARK_THREADS", "1", TRUE);
    g_test_add_func("/stacks/many", test_totals);
    return g_test_run();
}
