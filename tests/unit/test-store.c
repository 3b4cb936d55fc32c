#include "store/walk.h"
#include "support/archive.h"

#include <glib/gstdio.h>
#include <sqlite3.h>

#define LAYOUT "provider Test\nevent 1 v0 Tick n:u32"

/* Everything about an event follows from its number, which is its payload. */
static void add_numbered(TlTestArchive *archive, guint32 n, gint64 time)
{
    TlGuid activity = {{n / 3 % 251, n / 1000 % 256}}, related = {{n % 7 == 0}};
    guint8 payload[12] = {0};
    memcpy(payload, &n, 4);
    TlEvent event = {time, n % 3, n % 2, 0, n % 5 == 0 ? TL_NO_CPU : n % 4, 0, &activity, &related, payload, 4 + n % 9};
    tl_sink_add_event(archive->sink, &event);
}

static guint32 check_numbered(const TlEvent *event)
{
    guint32 n;
    memcpy(&n, event->payload, 4);
    TlGuid activity = {{n / 3 % 251, n / 1000 % 256}};
    g_assert_true(event->type == n % 3 && event->thread == n % 2 && event->size == 4 + n % 9);
    g_assert_true(event->cpu == (n % 5 == 0 ? TL_NO_CPU : n % 4) && (event->related != NULL) == (n % 7 == 0));
    g_assert_true(event->activity != NULL ? tl_guid_equal(event->activity, &activity) : tl_guid_is_none(&activity));
    return n;
}

static TlTestArchive *new_archive(TlWriterMode mode)
{
    TlTestArchive *archive = tl_test_archive_new(mode);
    tl_test_archive_add_type(archive, LAYOUT, 0);
    tl_test_archive_add_type(archive, LAYOUT, TL_TYPE_SAMPLE);
    tl_test_archive_add_type(archive, "provider Test\nevent 2 v0 Stack", TL_TYPE_STACK_RECORD);
    tl_catalog_add_thread(archive->catalog, tl_catalog_add_process(archive->catalog, 0, 10), 11);
    return archive;
}

static guint64 count_events(TlTrace *trace)
{
    guint64 count = 0;
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_ALL, NULL);
    while (tl_walk_next(walk) != NULL)
        count++;
    return count;
}

/* `data` is how far an event's time may stray from its turn. */
static void test_any_order(gconstpointer data)
{
    guint stray = GPOINTER_TO_UINT(data), count = stray > 100000 ? 700000 : 150000;
    g_autoptr(TlTestArchive) archive = new_archive(TL_WRITER_BATCH);
    g_autoptr(GRand) random = g_rand_new_with_seed(stray);
    g_autofree gint64 *times = g_new(gint64, count);
    for (guint32 n = 0; n < count; n++) {
        times[n] =
            (gint64)(n / 2 + (guint32)g_rand_int_range(random, 0, (gint32)stray + 1)) * (stray == 0 ? 100 : 7) - 50;
        add_numbered(archive, n, times[n]);
    }
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_assert_cmpuint(tl_trace_get_n_events(trace), ==, count);
    g_assert_cmpuint(tl_trace_find_name(trace, "Test/Stack")->count, ==, count / 3);

    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_ALL, NULL);
    guint32 seen = 0, last = 0;
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL; seen++) {
        guint32 n = check_numbered(event);
        g_assert_true(event->time == times[n] && tl_walk_get_position(walk) == seen);
        g_assert_true(seen == 0 || times[last] < times[n] || (times[last] == times[n] && last < n));
        last = n;
    }
    g_assert_cmpuint(seen, ==, count);
}

#define N_RARE_TYPES 3000

/* Types 0 and 1 are frequent, with equal and with unequal sizes. The others are rare, and some have empty payloads. */
static guint32 make_payload(guint32 n, guint stride, guint8 *payload, guint32 *size)
{
    guint32 type = n % 4 < 2 ? 0 : n % 4 == 2 ? 1 : 2 + n / 4 % N_RARE_TYPES;
    *size = type == 0 ? stride : type == 1 ? n % 101 : type % 50;
    for (guint i = 0; i < *size; i++)
        payload[i] = (guint8)((n >> 8 * (i % 4)) + i);
    return type;
}

static void check_run(const TlBlock *block, const TlTypeRun *run, guint stride)
{
    guint32 offset = run->offset;
    for (guint i = 0; i < run->count; offset += block->size[run->rows[i++]]) {
        guint8 expected[128];
        guint32 row = run->rows[i], size;
        g_assert_cmpuint(make_payload((guint32)block->time[row], stride, expected, &size), ==, run->type);
        g_assert_true(block->offset[row] == offset && (i == 0 || run->rows[i - 1] < row));
        g_assert_cmpmem(block->payload + offset, block->size[row], expected, size);
    }
    g_assert_cmpuint(offset - run->offset, ==, run->n_bytes);
    g_assert_cmpuint(run->stride, ==, run->type == 0 ? stride : run->type == 1 ? 0 : run->type % 50);
}

static void test_payloads_by_type(gconstpointer data)
{
    guint stride = GPOINTER_TO_UINT(data);
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    for (guint i = 0; i < 2 + N_RARE_TYPES; i++)
        tl_test_archive_add_type(archive, LAYOUT, 0);
    for (guint32 n = 0; n < 50002; n++) {
        guint8 payload[128];
        TlEvent event = {n, .payload = payload};
        event.type = make_payload(n, stride, payload, &event.size);
        tl_sink_add_event(archive->sink, &event);
    }
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_autoptr(TlBlock) block = tl_block_new();
    g_assert_true(tl_block_load(block, trace, 0, TL_BLOCK_TIME | TL_BLOCK_SIZE));
    g_assert_cmpuint(block->n_runs, ==, 2 + N_RARE_TYPES);

    memset(block->payload, 0xee, block->n_payload_bytes);
    g_assert_true(tl_block_load_payloads(block, trace, 0, (guint8[2 + N_RARE_TYPES]){TRUE}));
    check_run(block, &block->runs[0], stride);
    for (guint i = 1; i < block->n_runs; i++)
        g_assert_true(block->runs[i].n_bytes == 0 || block->payload[block->runs[i].offset] == 0xee);

    g_assert_true(tl_block_load(block, trace, 0, TL_BLOCK_PAYLOAD));
    for (guint i = 0; i < block->n_runs; i++) {
        check_run(block, &block->runs[i], stride);
        g_assert_cmpuint(block->runs[i].group, <, 8);
    }
}

/* A fault keeps what is needed to translate it, and the errors within it. */
static void test_phrases(void)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *name = tl_phrase_new("%s in %s", "100%s.etl", "logs.zip");
    tl_fail(&error, TL_ERROR_DAMAGED, "%s is %.1f%% empty", name, 2.5);
    g_prefix_error(&error, "given: ");
    g_assert_cmpstr(error->message, ==, "given: 100%s.etl in logs.zip is 2.5% empty");
    g_autofree char *cause = tl_error_dup_phrase(error);
    g_autoptr(TlTestArchive) archive = new_archive(TL_WRITER_BATCH);
    tl_catalog_note_fault(archive->catalog, TL_FAULT_WARNING, 0, 0, "%d: %s.", 7, cause);
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    const TlFault *fault = tl_trace_get_catalog(trace)->faults->pdata[0];
    g_assert_cmpstr(fault->detail, ==, "7: given: 100%s.etl in logs.zip is 2.5% empty.");
    g_assert_true(strstr(fault->phrase, "%s in %s") != NULL && strstr(fault->phrase, "%s is %.1f%% empty") != NULL);
    for (gsize length = 0; length <= strlen(fault->phrase); length++) {
        g_autofree char *cut = g_strndup(fault->phrase, length), *text = tl_phrase_translate(cut);
        g_assert_true(length < strlen(fault->phrase) || g_str_equal(text, fault->detail));
    }
}

static void test_late_stacks(void)
{
    const guint32 count = 100000;
    g_autoptr(TlTestArchive) archive = new_archive(TL_WRITER_BATCH);
    TlSink *sink = archive->sink;
    guint32 key = tl_sink_reserve_stack(sink);
    for (guint32 n = 0; n < count; n++) {
        /* A sample, another event and a stack record all share the time and thread. */
        for (guint32 type = 1; type <= 3 && n % 2 == 0; type++)
            tl_sink_add_event(sink, &(TlEvent){n, type % 3, 1});
        tl_sink_attach_stack(sink,
                             &(TlEvent){n, .thread = 1, .stack = tl_sink_add_stack(sink, &(guint64){n % 5000}, 1)});
    }
    for (guint32 n = count; n-- > 0;)
        tl_sink_attach_stack(sink, &(TlEvent){n, .thread = 1, .stack = key});
    tl_sink_define_stack(sink, key, tl_sink_add_stack(sink, (guint64[]){0xa, 0xb}, 2));
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);

    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint64));
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_STACK, NULL);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        guint64 expected[] = {event->time % 5000, 0xa, 0xb};
        tl_trace_read_stack(trace, event->stack, frames);
        g_assert_cmpmem(frames->data, frames->len * 8, expected, event->type == 1 ? sizeof expected : 0);
    }
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlFault *fault = g_ptr_array_index(catalog->faults, 0);
    g_assert_true(fault->kind == TL_FAULT_STACK_ORPHANED && fault->count == count);
    g_assert_cmpuint(tl_catalog_get_type(catalog, 1)->n_with_stack, ==, count / 2);
}

static void test_live(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(TL_WRITER_LIVE);
    for (guint32 n = 0; n < 100; n++)
        add_numbered(archive, n, n);
    g_assert_true(tl_writer_commit(archive->writer, 59, NULL));
    g_autoptr(TlTrace) early = tl_trace_open(archive->path, NULL, NULL);
    g_assert_cmpuint(count_events(early), ==, 60);
    g_assert_false(tl_trace_is_finished(early));

    add_numbered(archive, 100, 5);
    tl_catalog_get_process(archive->catalog, 1)->name = tl_catalog_intern(archive->catalog, "named later");
    g_assert_true(tl_writer_commit(archive->writer, 79, NULL));
    g_autoptr(TlTrace) later = tl_trace_refresh(early, NULL);
    g_assert_cmpuint(count_events(later), ==, 81);
    g_assert_cmpstr(tl_catalog_get_process(tl_trace_get_catalog(later), 1)->name, ==, "named later");

    g_autoptr(TlTrace) whole = tl_test_archive_finish(archive);
    g_assert_cmpuint(count_events(whole), ==, 101);
    g_assert_true(tl_trace_is_finished(whole));
}

static void check_symbol(const TlSymbol *symbol, gpointer data)
{
    g_assert_true(symbol->start == 1007 && symbol->address == 0x1000 && symbol->module == NULL);
    g_assert_cmpstr(symbol->name, ==, "Main()");
    ++*(guint *)data;
}

static void test_earliest_source_is_zero(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(TL_WRITER_BATCH);
    gint64 earlier = tl_catalog_get_source(archive->catalog, 0)->start_utc - 1000;
    tl_catalog_add_source(archive->catalog, "earlier", "etl", earlier);
    add_numbered(archive, 0, 5);
    tl_sink_add_symbol(archive->sink, &(TlSymbol){0, 1, 7, 0x1000, 16, NULL, "Main()"});
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_assert_cmpint(tl_trace_get_start_utc(trace), ==, earlier);
    g_assert_cmpint(tl_trace_get_block(trace, 0)->start, ==, 1005);
    guint n_symbols = 0;
    tl_trace_read_symbols(trace, check_symbol, &n_symbols);
    g_assert_cmpuint(n_symbols, ==, 1);
}

static TlTrace *open_altered(const char *sql, GError **error)
{
    g_autoptr(TlTestArchive) archive = new_archive(TL_WRITER_BATCH);
    for (guint32 n = 0; n < TL_BLOCK_EVENTS + 10; n++)
        add_numbered(archive, n, n);
    tl_trace_unref(tl_test_archive_finish(archive));
    sqlite3 *database;
    sqlite3_open(archive->path, &database);
    g_assert_cmpint(sqlite3_exec(database, sql, NULL, NULL, NULL), ==, SQLITE_OK);
    sqlite3_close(database);
    return tl_trace_open(archive->path, NULL, error);
}

static void test_damaged_block(void)
{
    static const char *const changes[] = {
        "UPDATE columns SET data = substr(data, 1, 40) WHERE id = 256 + 17",
        "UPDATE columns SET data = (SELECT data FROM columns WHERE id = 256 + 3) WHERE id = 256 + 2",
        "DELETE FROM columns WHERE id = 256",
        "DELETE FROM columns WHERE id = 256 + 10",
        "UPDATE columns SET data = (SELECT data FROM columns WHERE id = 256 + 17) WHERE id = 256 + 18",
        "UPDATE blocks SET counts = x'00808004' WHERE id = 1",
        "UPDATE blocks SET counts = x'7f01' WHERE id = 1",
        "UPDATE blocks SET start_ns = 3 WHERE id = 1",
    };
    for (guint i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autoptr(TlTrace) trace = open_altered(changes[i], NULL);
        g_assert_cmpuint(count_events(trace), ==, 10);
        g_assert_cmpuint(tl_trace_get_n_damaged(trace), ==, 1);
    }
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"PRAGMA user_version = 99", "archive format 99"},
        {"PRAGMA application_id = 1", "not a Tracelark archive"},
        {"CREATE VIEW v AS SELECT 1", "views or triggers"},
        {"CREATE TRIGGER t AFTER DELETE ON state BEGIN SELECT 1; END", "views or triggers"},
        {"DROP TABLE facts", "a table is missing"},
        {"UPDATE threads SET process = 7", "“threads”"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(open_altered(cases[i][0], &error));
        g_assert_nonnull(strstr(error->message, cases[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/store/in-order", GUINT_TO_POINTER(0), test_any_order);
    g_test_add_data_func("/store/nearly-in-order", GUINT_TO_POINTER(500), test_any_order);
    g_test_add_data_func("/store/far-from-order", GUINT_TO_POINTER(40000), test_any_order);
    g_test_add_data_func("/store/shuffled", GUINT_TO_POINTER(5000000), test_any_order);
    g_test_add_data_func("/store/payloads-by-type/4-bytes", GUINT_TO_POINTER(4), test_payloads_by_type);
    g_test_add_data_func("/store/payloads-by-type/21-bytes", GUINT_TO_POINTER(21), test_payloads_by_type);
    g_test_add_func("/store/phrases", test_phrases);
    g_test_add_func("/store/late-stacks", test_late_stacks);
    g_test_add_func("/store/live", test_live);
    g_test_add_func("/store/earliest-source-is-zero", test_earliest_source_is_zero);
    g_test_add_func("/store/damaged-block", test_damaged_block);
    g_test_add_func("/store/refusals", test_refusals);
    return g_test_run();
}
