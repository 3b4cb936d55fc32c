#include "support/archive.h"
#include "symbols/code-map.h"
#include "symbols/elf/demangle.h"
#include "symbols/live/live-names.h"
#include "symbols/live/name-recorder.h"
#include "symbols/names.h"
#include "symbols/ranges.h"
#include "symbols/symbolizer.h"

#include <glib/gstdio.h>
#include <malloc.h>
#include <unistd.h>

#define N_RANGES 40

static const TlRange *find_slowly(const TlRange *all, guint64 address, gint64 time)
{
    const TlRange *begun = NULL, *first = NULL;
    for (const TlRange *range = all; range != all + N_RANGES; range++) {
        if (address < range->address || address >= range->end)
            continue;
        if (range->start <= time && (begun == NULL || range->start >= begun->start))
            begun = range;
        if (first == NULL || range->start <= first->start)
            first = range;
    }
    return begun != NULL ? begun : first;
}

static void test_ranges(void)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(7);
    for (guint round = 0; round < 30; round++) {
        TlRange all[N_RANGES];
        TlRanges ranges = {0};
        for (guint i = 0; i < N_RANGES; i++) {
            guint64 address = g_rand_int(chance) % 300, size = 1 + g_rand_int(chance) % (i == 0 ? 200 : 12);
            all[i] = (TlRange){address, address + size, g_rand_int(chance) % 20, .item = i % 7};
            tl_ranges_add(&ranges, address, size, all[i].start, all[i].item, 0);
        }
        g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(gint64));
        tl_ranges_sort(&ranges, changes);
        gboolean is_change[21] = {0};
        for (guint i = 0; i < changes->len; i++)
            is_change[g_array_index(changes, gint64, i)] = TRUE;
        for (guint64 address = 0; address < 320; address++) {
            for (gint64 time = 0; time <= 20; time++) {
                gboolean timed = FALSE;
                const TlRange *found = tl_ranges_find(&ranges, address, time, &timed);
                const TlRange *expected = find_slowly(all, address, time);
                g_assert_true(expected != NULL ? found != NULL && found->item == expected->item : found == NULL);
                if (expected != NULL && find_slowly(all, address, time - 1)->item != expected->item)
                    g_assert_true(timed && is_change[time]);
            }
        }
        tl_ranges_clear(&ranges);
    }
}

static void test_long_names_are_shared(void)
{
    g_autofree char *text = g_strnfill(5000, 'x');
    g_autoptr(TlNames) names = tl_names_new();
    tl_names_add(names, &(TlName){0, 8, text});
    tl_names_add(names, &(TlName){8, 16, text + 1});
    g_assert_cmpuint(strlen(tl_names_get(names, 0)->name), ==, 4096);
    g_assert_true(tl_names_get(names, 0)->name == tl_names_get(names, 1)->name);
}

static void test_demangling(void)
{
    static const char *const cases[][2] = {
        {"_ZN4shop4Cart5totalEi", "shop::Cart::total"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi@plt", "std::vector<int, std::allocator<int> >::push_back@plt"},
        {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop_in_place<u8>"},
        {"_RNvNtCs1234_4shop4cart5total", "shop::cart::total"},
        {"?total@Cart@shop@@QEAAHH@Z", "shop::Cart::total"},
        {"??1Cart@shop@@QEAA@XZ", "shop::Cart::~Cart"},
        {"?shop@Cart@0@@QEAAHH@Z", "shop::Cart::shop"},
        {"??$max@H@std@@YAHH@Z", "??$max@H@std@@YAHH@Z"},
        {"?cut", "?cut"},
        {"_start", "_start"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = tl_demangle(cases[i][0], FALSE);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }

    /* Each argument is the one before it twice over. */
    g_autoptr(GString) vast = g_string_new("_Z1fI1aIiiE");
    for (int step = '1'; step <= 'Z'; step = step == '9' ? 'A' : step + 1)
        g_string_append_printf(vast, "S0_IS%c_S%c_E", step, step);
    g_string_append(vast, "Evv");
    g_autofree char *name = tl_demangle(vast->str, FALSE);
    g_assert_cmpstr(name, ==, vast->str);
}

static void add_own_mapping(TlSink *sink, guint32 process, guint64 address)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents("/proc/self/maps", &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0; lines[i][0] != '\0'; i++) {
        char *at;
        guint64 start = g_ascii_strtoull(lines[i], &at, 16), end = g_ascii_strtoull(at + 1, &at, 16);
        if (address >= start && address < end)
            tl_sink_add_module(sink, &(TlModule){0, process, TL_NO_TIME, start, end - start,
                                                 g_ascii_strtoull(at + strlen(" r-xp "), NULL, 16), strchr(at, '/')});
    }
}

static void list_symbol(const TlSymbol *symbol, gpointer text)
{
    g_string_append_printf(text, "%s!%s ", symbol->file != NULL ? "file" : symbol->module, symbol->name);
}

/* The addresses come before their mappings, as when /proc is read late. */
static void test_name_recorder(void)
{
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    guint32 process = tl_catalog_add_process(archive->catalog, 0, getpid());
    g_autoptr(TlNameRecorder) recorder = tl_name_recorder_new(archive->sink, 0);
    TlSink *sink = tl_name_recorder_get_sink(recorder);
    g_autofree char *kallsyms = NULL, *map = g_strdup_printf("/tmp/perf-%d.map", getpid());
    tl_name_recorder_set_kallsyms(recorder, g_file_open_tmp(NULL, &kallsyms, NULL));
    g_assert_true(g_file_set_contents_full(kallsyms, "ffffffff81000000 T idle\nffffffff81000100 t fat_read\t[fat]\n",
                                           -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_assert_true(g_file_set_contents(map, "1000 20 compiled\n", -1, NULL));

    const guint64 frames[] = {0xffffffff81000110, GPOINTER_TO_SIZE(test_ranges) + 2, 0x1010};
    tl_sink_add_stack(sink, frames, G_N_ELEMENTS(frames));
    tl_name_recorder_flush(recorder, FALSE);
    add_own_mapping(sink, process, frames[1]);
    tl_sink_add_module(sink, &(TlModule){0, process, TL_NO_TIME, 0x1000, 0x1000, 0, "//anon"});
    tl_name_recorder_flush(recorder, TRUE);
    tl_sink_add_stack(sink, frames, G_N_ELEMENTS(frames));
    tl_name_recorder_flush(recorder, TRUE);
    g_unlink(map);
    g_unlink(kallsyms);

    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_autoptr(GString) stored = g_string_new(NULL);
    tl_trace_read_symbols(trace, list_symbol, stored);
    g_assert_cmpstr(stored->str, ==, "fat!fat_read file!test_ranges jit!compiled ");
}

static gsize measure_heap(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void test_repeated_mappings_take_no_room(void)
{
    TlLiveNames *live = tl_live_names_new(0);
    TlLiveMapping page = {{0, 1, TL_NO_TIME, 0x1000, 0x1000, 0, "//anon"}, TL_IMAGE_NONE, getpid()};
    gsize before = measure_heap();
    for (guint round = 0; round < 100; round++) {
        TlLiveBatch *batch = tl_live_batch_new();
        for (guint i = 0; i < 500; i++)
            g_array_append_val(batch->mappings, page);
        tl_live_names_look_up(live, batch);
        tl_live_batch_free(batch);
    }
    g_assert_cmpuint(measure_heap(), <, before + 5000 * sizeof page);
    tl_live_names_free(live);
}

static void test_a_restless_kernel_is_not_multiplied_by_its_processes(void)
{
    const guint count = 4000;
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    guint32 thread = 0;
    for (guint i = 1; i <= count; i++) {
        thread = tl_catalog_add_thread(archive->catalog, tl_catalog_add_process(archive->catalog, 0, i), i);
        tl_sink_add_module(archive->sink, &(TlModule){0, 0, i, 0xffffffffc0000000, 0x1000, 0, i % 2 ? "a.ko" : "b.ko"});
    }
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    const TlCodeMap *map = tl_code_map_get(trace, NULL, NULL);
    guint32 last = tl_code_map_get_context(map, 0, thread, count);
    g_assert_cmpuint(last, >, tl_code_map_get_context(map, 0, thread, 1));
    g_assert_cmpuint(last, <, count * count / 3);
}

/* One process as two recorders saw it, and another with its id in a second trace of the same kind. */
static void test_merged_processes(void)
{
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    static const char *const formats[] = {"nettrace", "perf", "nettrace"};
    guint32 threads[3];
    for (guint i = 0; i < 3; i++) {
        guint32 source = tl_catalog_add_source(archive->catalog, formats[i], formats[i], TL_NO_TIME);
        tl_catalog_get_source(archive->catalog, source)->stack_walkers = i == 1 ? TL_WALKER_PERF : TL_WALKER_EVENTPIPE;
        guint32 process = tl_catalog_add_process(archive->catalog, source, 40);
        threads[i] = tl_catalog_add_thread(archive->catalog, process, 41);
        if (i == 0)
            tl_sink_add_symbol(archive->sink,
                               &(TlSymbol){source, process, TL_NO_TIME, 0x1000, 16, "App", "A.B()", TRUE});
    }
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_autoptr(TlSymbolizer) symbolizer = tl_symbolizer_obtain(trace, NULL, NULL);
    for (guint i = 0; i < 3; i++) {
        guint32 frame =
            tl_symbolizer_resolve(symbolizer, tl_symbolizer_get_context(symbolizer, i + 1, threads[i], 0), 0x1004);
        g_assert_cmpstr(tl_symbolizer_get_frame(symbolizer, frame)->text, ==, i < 2 ? "App!A.B()" : "?!?");
    }
}

#define N_METHODS 3000

static gboolean resolve_one(guint item, guint worker, gpointer trace, GError **error)
{
    g_autoptr(TlSymbolizer) symbolizer = tl_symbolizer_obtain(trace, NULL, NULL);
    guint method = item / 2;
    guint32 context = tl_symbolizer_get_context(symbolizer, 0, 1, 0);
    guint32 frame = tl_symbolizer_resolve(symbolizer, context, 0x1000 + 16 * (guint64)method);
    g_autofree char *expected = g_strdup_printf("App!M%u", method);
    g_assert_cmpstr(tl_symbolizer_get_frame(symbolizer, frame)->text, ==, expected);
    if (item % 1000 == 999)
        tl_symbolizer_forget(trace);
    return TRUE;
}

static void test_threads_share_a_symbolizer(void)
{
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    guint32 process = tl_catalog_add_process(archive->catalog, 0, 40);
    tl_catalog_add_thread(archive->catalog, process, 41);
    for (guint i = 0; i < N_METHODS; i++) {
        g_autofree char *name = g_strdup_printf("M%u", i);
        tl_sink_add_symbol(archive->sink,
                           &(TlSymbol){0, process, TL_NO_TIME, 0x1000 + 16 * (guint64)i, 16, "App", name, TRUE});
    }
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_assert_true(tl_task_parallel(NULL, 2 * N_METHODS, resolve_one, trace, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/symbols/ranges", test_ranges);
    g_test_add_func("/symbols/long-names-are-shared", test_long_names_are_shared);
    g_test_add_func("/symbols/demangling", test_demangling);
    g_test_add_func("/symbols/name-recorder", test_name_recorder);
    g_test_add_func("/symbols/repeated-mappings", test_repeated_mappings_take_no_room);
    g_test_add_func("/symbols/restless-kernel", test_a_restless_kernel_is_not_multiplied_by_its_processes);
    g_test_add_func("/symbols/merged-processes", test_merged_processes);
    g_test_add_func("/symbols/threads", test_threads_share_a_symbolizer);
    return g_test_run();
}
