/* The record decoder and queue, used as a collection uses them. */
#include "import/perf/decoder.h"
#include "import/perf/order.h"
#include "store/walk.h"
#include "support/archive.h"

#define ZERO 1000
#define PAIR(low, high) ((guint64)(high) << 32 | (guint32)(low))

/* `words` are the body. A text and the sample_id follow them, unless it is a sample. */
static void add(TlPerfDecoder *decoder, guint32 type, guint16 misc, guint64 time, gint32 pid, const char *text,
                const guint64 *words, gsize size)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    for (gsize i = 0; i < size / 8; i++)
        tl_bytes_put_uint(body, words[i], 8);
    if (text != NULL)
        tl_bytes_put_astr(body, text);
    if (type != PERF_RECORD_SAMPLE) {
        tl_bytes_put_uint(body, PAIR(pid, pid), 8);
        tl_bytes_put_uint(body, time, 8);
    }
    tl_perf_decoder_add(decoder, (TlPerfRecord){type, misc, tl_cursor(body->data, body->len)});
}

#define ADD(decoder, type, misc, time, pid, text, ...)                                                                 \
    add(decoder, PERF_RECORD_##type, misc, time, pid, text, (guint64[]){__VA_ARGS__}, sizeof((guint64[]){__VA_ARGS__}))

typedef struct {
    const TlCatalog *catalog;
    GString *text;
} Listing;

static void list_module(const TlModule *module, gpointer data)
{
    Listing *listing = data;
    g_string_append_printf(listing->text, "%d %d %x %s %s\n",
                           (int)tl_catalog_get_process(listing->catalog, module->process)->pid,
                           module->start != TL_NO_TIME ? (int)module->start : -1, (guint)module->address, module->path,
                           module->build_id != NULL ? module->build_id : "-");
}

static void write_family(TlTestArchive *archive)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .sample_freq = 4000,
        .freq = 1,
        .sample_id_all = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
    };
    g_autoptr(TlPerfSetup) setup = tl_perf_setup_new();
    g_assert_nonnull(tl_perf_setup_add_attr(setup, &attr, sizeof attr));
    tl_perf_setup_add_build_id(setup, "[kernel.kallsyms]", tl_cursor("\x12\x34", 2));
    g_autoptr(TlTracker) tracker = tl_tracker_new(archive->catalog, 0);
    g_autoptr(TlPerfDecoder) decoder = tl_perf_decoder_new(setup, archive->sink, 0, tracker, ZERO);

    ADD(decoder, MMAP, PERF_RECORD_MISC_KERNEL, 0, 0, "[kernel.kallsyms]_text", PAIR(-1, 0), 0x10, 0xf000, 0x9000);
    ADD(decoder, MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID, ZERO + 1, 7, "/bin/sh", PAIR(7, 7),
        0x400, 0x100, 0, PAIR(3, 0xefcdab), 0, 0, PAIR(5, 2));
    ADD(decoder, MMAP, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA, ZERO + 2, 7, "[heap]", PAIR(7, 7), 0x800, 16,
        0);
    ADD(decoder, FORK, 0, ZERO + 3, 7, NULL, PAIR(8, 7), PAIR(8, 7), ZERO + 3);
    ADD(decoder, FORK, 0, ZERO + 4, 8, NULL, PAIR(9, 8), PAIR(9, 8), ZERO + 4);
    ADD(decoder, MMAP, PERF_RECORD_MISC_USER, ZERO + 5, 7, "/lib/late.so", PAIR(7, 7), 0x600, 0x100, 0);
    ADD(decoder, SAMPLE, PERF_RECORD_MISC_KERNEL, 0, 0, NULL, 0x9001, PAIR(9, 9), ZERO + 6, 5, PERF_CONTEXT_KERNEL,
        0x9001, PERF_CONTEXT_USER, 0x410, 0x420);
    ADD(decoder, COMM, PERF_RECORD_MISC_COMM_EXEC, ZERO + 7, 8, "ls", PAIR(8, 8));
    ADD(decoder, MMAP, PERF_RECORD_MISC_USER, ZERO + 8, 8, "/bin/ls", PAIR(8, 8), 0x400, 0x100, 0);
    tl_perf_decoder_finish(decoder);
}

static void test_modules(void)
{
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    write_family(archive);
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_autoptr(GString) text = g_string_new(NULL);
    tl_trace_read_modules(trace, list_module, &(Listing){tl_trace_get_catalog(trace), text});
    g_assert_cmpstr(text->str, ==,
                    "-1 -1 9000 [kernel.kallsyms] 1234\n"
                    "7 1 400 /bin/sh abcdef\n"
                    "7 5 600 /lib/late.so -\n"
                    "9 4 400 /bin/sh abcdef\n"
                    "8 8 400 /bin/ls -\n");
}

static void test_call_chain(void)
{
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    write_family(archive);
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_ALL, NULL);
    tl_walk_set_range(walk, 6, 6);
    const TlEvent *event = tl_walk_next(walk);
    g_assert_nonnull(event);
    const TlType *type = tl_trace_get_type(trace, event->type);
    g_assert_cmpstr(type->name, ==, "perf/cpu-clock");
    g_assert_cmpint(type->stored->flags, ==, TL_TYPE_SAMPLE | TL_TYPE_CPU_SAMPLE);
    g_assert_cmpint(tl_catalog_get_source(tl_trace_get_catalog(trace), 0)->sample_interval, ==, 250000);

    const guint64 expected[] = {0x9001, 0x410, 0x420};
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint64));
    tl_trace_read_stack(trace, event->stack, frames);
    g_assert_cmpmem(frames->data, frames->len * sizeof(guint64), expected, sizeof expected);
}

static void expect_next(TlPerfRecord record, gpointer data)
{
    guint64 *last = data;
    g_assert_cmpuint(tl_cursor_u64(&record.body), ==, ++*last);
}

static void push(TlPerfOrder *order, guint64 time)
{
    guint64 stored = GUINT64_TO_LE(time);
    tl_perf_order_push(order, &(TlPerfRecord){PERF_RECORD_SAMPLE, 0, tl_cursor(&stored, 8)}, time);
}

/* Three rings, of which the last is always read a round late. */
static void test_order(gconstpointer with_rounds)
{
    enum {
        ROUNDS = 600,
        PER_ROUND = 999
    };
    guint64 last = 0;
    g_autoptr(TlPerfOrder) order = tl_perf_order_new(expect_next, &last);
    for (guint64 round = 0; round <= ROUNDS; round++) {
        for (guint64 ring = 0; ring < 3; ring++) {
            guint64 stretch = ring == 2 ? round - 1 : round;
            for (guint64 i = 1 + ring; stretch < ROUNDS && i <= PER_ROUND; i += 3)
                push(order, stretch * PER_ROUND + i);
        }
        if (with_rounds != NULL)
            tl_perf_order_end_round(order);
    }
    g_assert_cmpuint(last, >, with_rounds != NULL ? (ROUNDS - 1) * PER_ROUND : 0);
    tl_perf_order_flush(order, G_MAXUINT64);
    g_assert_cmpuint(last, ==, ROUNDS * PER_ROUND);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf/modules", test_modules);
    g_test_add_func("/perf/call-chain", test_call_chain);
    g_test_add_data_func("/perf/order/rounds", "", test_order);
    g_test_add_data_func("/perf/order/no-rounds", NULL, test_order);
    return g_test_run();
}
