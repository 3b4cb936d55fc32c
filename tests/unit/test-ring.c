/* Live and circular archives. */
#include "collect/session/upkeep.h"
#include "store/duplicate.h"
#include "store/walk.h"
#include "support/archive.h"

#include <glib/gstdio.h>
#include <sqlite3.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MB 1000000
#define DEPTH 12

static gint64 peak;

/* Stands in for the C library's. A live file is given its length after each log, which is when it is largest. */
int ftruncate64(int fd, off64_t length)
{
    peak = MAX(peak, length);
    return (int)syscall(SYS_ftruncate, fd, length);
}

static TlTestArchive *new_archive(gint64 limit)
{
    TlTestArchive *archive = tl_test_archive_new(TL_WRITER_LIVE);
    g_assert_true(limit == 0 || tl_writer_set_circular(archive->writer, limit, NULL));
    tl_test_archive_add_type(archive, "provider Test\nevent 1 v0 Tick n:u32 noise:bin", 0);
    tl_catalog_add_thread(archive->catalog, tl_catalog_add_process(archive->catalog, 0, 10), 11);
    peak = 0;
    return archive;
}

static guint64 scramble(guint64 n)
{
    n = (n ^ n >> 31) * 0x9e3779b97f4a7c15;
    return (n ^ n >> 29) * 0xbf58476d1ce4e5b9;
}

/* Half of the stacks are a few that recur, and the others are all different. Neither they nor the noise compress. */
static void fill_frames(guint32 n, guint64 *frames)
{
    for (guint i = 0; i < DEPTH; i++)
        frames[i] = scramble((guint64)(n % 2 == 0 ? n % 16 : n) * DEPTH + i);
}

static void add_tick(TlTestArchive *archive, guint32 n)
{
    guint64 payload[6] = {n}, frames[DEPTH];
    for (guint i = 1; i < G_N_ELEMENTS(payload); i++)
        payload[i] = scramble(~(guint64)n * 8 + i);
    fill_frames(n, frames);
    guint32 stack = tl_sink_add_stack(archive->sink, frames, DEPTH);
    tl_sink_add_event(archive->sink, &(TlEvent){n, 0, 1, stack, .payload = (guint8 *)payload, .size = sizeof payload});
}

static void commit(TlTestArchive *archive)
{
    g_autoptr(GError) error = NULL;
    tl_writer_commit(archive->writer, G_MAXINT64, &error);
    g_assert_no_error(error);
}

/* The trace holds every tick from its first to its last, each with its stack. */
static void check_ticks(TlTrace *trace, gint64 *first, gint64 *last)
{
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_ALL, NULL);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint64));
    *first = tl_trace_get_block(trace, 0)->start;
    *last = *first - 1;
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        guint64 expected[DEPTH];
        g_assert_cmpint(event->time, ==, ++*last);
        fill_frames((guint32)event->time, expected);
        tl_trace_read_stack(trace, event->stack, frames);
        g_assert_cmpmem(frames->data, frames->len * sizeof(guint64), expected, sizeof expected);
    }
    g_assert_cmpuint(tl_trace_get_n_damaged(trace), ==, 0);
    const TlType *type = tl_trace_get_type(trace, 0);
    g_assert_cmpuint(type->stored->n_with_stack, ==, type->count);
    g_assert_cmpuint(type->stored->payload_bytes, ==, type->count * 6 * sizeof(guint64));
}

typedef struct {
    gint64 limit;
    guint per_commit;
    guint lateness; /* every seventh event comes so many late */
} Load;

static void check_cut_in_transfer(const char *path, gint64 limit, guint64 n_events)
{
    g_autoptr(GError) error = NULL;
    tl_archive_put_catalog_first(path, limit, &error);
    g_assert_no_error(error);
    GStatBuf status;
    g_assert_true(g_stat(path, &status) == 0 && truncate(path, status.st_size * 9 / 10) == 0);
    g_autoptr(TlTrace) trace = tl_trace_open(path, NULL, &error);
    g_assert_no_error(error);
    g_assert_true(tl_trace_check(trace, NULL, NULL));
    TlReadability readability = tl_trace_get_readability(trace);
    g_assert_cmpuint(readability.n_readable, >, n_events / 2);
    g_assert_cmpuint(readability.n_unreadable, >, 0);
    g_assert_cmpuint(readability.n_readable + readability.n_unreadable, ==, n_events);
}

static void test_bound(gconstpointer data)
{
    const Load *load = data;
    guint32 count = (guint32)(MAX(load->limit, MB) / 14);
    g_autoptr(TlTestArchive) archive = new_archive(load->limit);
    for (guint32 n = 0; n < count + load->lateness; n++) {
        if (n < count && n % 7 != 0)
            add_tick(archive, n);
        if (n >= load->lateness && (n - load->lateness) % 7 == 0)
            add_tick(archive, n - load->lateness);
        if (n % load->per_commit == 0)
            commit(archive);
    }
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    gint64 first, last;
    check_ticks(trace, &first, &last);
    g_assert_cmpint(last, ==, count - 1);
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_assert_cmpuint(catalog->faults->len, ==, load->limit != 0);
    if (load->limit == 0) {
        g_assert_cmpint(first, ==, 0);
        return;
    }
    const TlFault *fault = catalog->faults->pdata[0];
    g_test_message("peak %" G_GINT64_FORMAT ", %" G_GINT64_FORMAT " events", peak, last - first);
    g_assert_true(fault->kind == TL_FAULT_WRAPPED && fault->end == first - 1);
    g_assert_cmpint(peak, <=, load->limit);
    g_assert_cmpint(peak, >, load->limit / 2);
    g_assert_cmpint((last - first) * 100, >, load->limit / 4);
    check_cut_in_transfer(archive->path, load->limit, (guint64)(last - first + 1));
}

static void test_kept_stretch(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(MB);
    for (guint32 n = 0; n < 50000; n++) {
        add_tick(archive, n);
        if (n == 30000)
            tl_writer_keep(archive->writer, 29000, 29900);
        if (n % 500 == 0)
            commit(archive);
        if (tl_writer_get_cut(archive->writer) != G_MAXINT64 && n % 500 == 400)
            break;
    }
    gint64 cut = tl_writer_get_cut(archive->writer), first, last;
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    check_ticks(trace, &first, &last);
    g_assert_true(first > 20000 && first <= 29000 && last > 30000 && last < cut && cut < 50000);
    g_assert_cmpint(peak, <=, MB);
}

static void test_restored_event(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(MB);
    for (guint32 n = 0; n < 20000; n++)
        add_tick(archive, n);
    commit(archive);
    g_assert_false(tl_writer_restore(archive->writer, &(TlEvent){19000, 0, 1}));
    g_assert_true(tl_writer_restore(archive->writer, &(TlEvent){7, 0, 1}));
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_assert_true(tl_trace_get_block(trace, 0)->end == 7 && tl_trace_get_block(trace, 1)->start > 10000);
    g_assert_cmpint(peak, <=, MB);
}

static void count_symbol(const TlSymbol *symbol, gpointer counts)
{
    ((guint *)counts)[symbol->process == 1]++;
}

static void test_names_of_the_living_survive(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(MB);
    tl_sink_add_symbol(archive->sink, &(TlSymbol){0, 1, TL_NO_TIME, 0x1000, 16, "app", "Main()"});
    for (guint32 n = 0; n < 100000; n++) {
        add_tick(archive, n);
        if (n % 500 != 0)
            continue;
        guint32 process = tl_catalog_add_process(archive->catalog, 0, 100 + n);
        tl_catalog_get_process(archive->catalog, process)->end = n;
        for (guint i = 0; i < 500; i++)
            tl_sink_add_symbol(archive->sink, &(TlSymbol){0, process, n, scramble(n + i), 16, "job", "Run()"});
        commit(archive);
    }
    g_assert_false(tl_writer_is_crowded(archive->writer));
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    guint counts[2] = {0};
    tl_trace_read_symbols(trace, count_symbol, counts);
    g_assert_cmpuint(counts[1], ==, 1);
    g_assert_cmpuint(counts[0], >=, 500 * (tl_trace_get_n_events(trace) / 500));
    g_assert_cmpuint(counts[0], <, 20000);
    g_assert_cmpint(peak, <=, MB);
}

static void test_crowded(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(MB);
    for (guint32 n = 0; !tl_writer_is_crowded(archive->writer); n++) {
        g_assert_cmpuint(n, <, 100000);
        tl_catalog_add_thread(archive->catalog, 1, (gint64)(scramble(n) >> 1));
        if (n % 200 == 0) {
            add_tick(archive, n);
            commit(archive);
        }
    }
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_assert_cmpuint(tl_trace_get_catalog(trace)->threads->len, >, 10000);
    g_assert_cmpint(peak, <=, MB);
}

static void check_owner(const TlSymbol *symbol, gpointer trace)
{
    g_assert_cmpint(tl_catalog_get_process(tl_trace_get_catalog(trace), symbol->process)->pid, ==, symbol->address);
}

/* Far more processes come and go than would fit. */
static void test_rows_of_the_dead_are_reused(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(MB);
    g_autoptr(TlTracker) tracker = tl_tracker_new(archive->catalog, 0);
    for (gint64 n = 100; n < 30000; n++) {
        guint32 process = tl_tracker_start_process(tracker, n, n);
        guint32 threads[] = {tl_tracker_start_thread(tracker, n, n, n), tl_tracker_get_thread(tracker, n, -1)};
        tl_catalog_get_process(archive->catalog, process)->end =
            tl_catalog_get_thread(archive->catalog, threads[0])->end = n;
        tl_sink_add_symbol(archive->sink, &(TlSymbol){0, process, n, (guint64)n, 16, "job", "Run()"});
        for (guint i = 0; i < 2; i++) {
            guint64 noise[8];
            for (guint k = 0; k < G_N_ELEMENTS(noise); k++)
                noise[k] = scramble((guint64)n * 16 + i * 8 + k);
            tl_sink_add_event(archive->sink,
                              &(TlEvent){n, 0, threads[i], .payload = (guint8 *)noise, .size = sizeof noise});
        }
        if (n % 200 == 0) {
            commit(archive);
            tl_tracker_retire(tracker, tl_writer_get_forgotten_time(archive->writer));
        }
    }
    g_assert_false(tl_writer_is_crowded(archive->writer));
    g_assert_cmpuint(archive->catalog->processes->len, <, 8000);
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_assert_cmpuint(tl_trace_get_n_events(trace), >, 400);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_THREAD, NULL);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;)
        g_assert_cmpint(tl_catalog_get_process_of(tl_trace_get_catalog(trace), event->thread)->pid, ==, event->time);
    tl_trace_read_symbols(trace, check_owner, trace);
    g_assert_cmpint(peak, <=, MB);
}

#define NO_SUCH_PID (1 << 23)

/* A process each 10 ms, with a command line of its own. The end of every other one is never told. */
static void test_the_dead_leave_memory(gconstpointer limit)
{
    const gint64 count = 20000, period = 10 * TL_NS_PER_MS;
    g_autoptr(TlTestArchive) archive = new_archive(GPOINTER_TO_INT(limit));
    TlCatalog *catalog = archive->catalog;
    g_autoptr(TlTracker) tracker = tl_tracker_new(catalog, 0);
    TlUpkeep upkeep = {archive->writer, tracker, GPOINTER_TO_INT(limit), .max_ended = 1500};
    guint32 own = tl_tracker_get_process(tracker, getpid());
    tl_catalog_get_process(catalog, own)->command_line = tl_catalog_intern_label(catalog, "lives on");
    for (gint64 n = 0; n < count; n++) {
        gint64 pid = NO_SUCH_PID + n, time = n * period;
        TlProcess *process = tl_catalog_get_process(catalog, tl_tracker_start_process(tracker, pid, time));
        guint32 thread = tl_tracker_start_thread(tracker, pid, pid, time);
        g_autofree char *line = g_strdup_printf("job %d", (int)n);
        process->command_line = tl_catalog_get_thread(catalog, thread)->name = tl_catalog_intern_label(catalog, line);
        if (n % 2 == 0)
            process->end = tl_catalog_get_thread(catalog, thread)->end = time;
        guint64 noise[32] = {0};
        tl_sink_add_event(archive->sink, &(TlEvent){time, 0, thread, .payload = (guint8 *)noise, .size = sizeof noise});
        if (n % 200 == 0) {
            commit(archive);
            tl_upkeep_run(&upkeep, time);
        }
    }
    guint n_entries = 0, n_lines = 0;
    for (guint32 i = 0; i < catalog->processes->len; i++) {
        n_entries += !tl_catalog_is_dropped(tl_catalog_get_process(catalog, i));
        n_lines += tl_catalog_get_process(catalog, i)->command_line != NULL;
    }
    g_assert_cmpuint(n_entries, <, count / 2);
    g_assert_cmpuint(n_lines, <, count / 10);
    g_assert_cmpstr(tl_catalog_get_process(catalog, own)->command_line, ==, "lives on");

    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_assert_cmpuint(tl_trace_get_n_events(trace), >=, limit != NULL ? 1000 : count);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_THREAD, NULL);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        g_autofree char *line = g_strdup_printf("job %d", (int)(event->time / period));
        g_assert_cmpstr(tl_catalog_get_thread(tl_trace_get_catalog(trace), event->thread)->name, ==, line);
        g_assert_cmpstr(tl_catalog_get_process_of(tl_trace_get_catalog(trace), event->thread)->command_line, ==, line);
    }
}

static void test_long_command_lines_do_not_crowd(void)
{
    g_autoptr(TlTestArchive) archive = new_archive((gint64)2 * MB);
    g_autoptr(TlTracker) tracker = tl_tracker_new(archive->catalog, 0);
    TlUpkeep upkeep = {archive->writer, tracker, (gint64)2 * MB, TL_UPKEEP_MAX_ENDED};
    g_autofree char *line = g_strnfill(8000, 'x');
    for (gint64 n = 1; n < 600; n++) {
        gint64 time = n * 200 * TL_NS_PER_MS;
        TlProcess *process = tl_catalog_get_process(archive->catalog, tl_tracker_start_process(tracker, n, time));
        guint32 thread = tl_tracker_start_thread(tracker, n, n, time);
        process->command_line = tl_catalog_intern_label(archive->catalog, line);
        process->end = tl_catalog_get_thread(archive->catalog, thread)->end = time;
        tl_sink_add_event(archive->sink, &(TlEvent){time, 0, thread});
        if (n % 5 == 0) {
            commit(archive);
            tl_upkeep_run(&upkeep, time);
        }
    }
    g_assert_false(tl_writer_is_crowded(archive->writer));
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_assert_cmpuint(tl_trace_get_n_events(trace), >, 20);
}

static void test_stack_ids_start_again(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(MB);
    guint32 highest = 0, stack = 0;
    guint64 n = 0;
    for (; stack >= highest || stack < 100; n++) {
        g_assert_cmpuint(n, <, 3000000);
        highest = MAX(highest, stack);
        stack = tl_sink_add_stack(archive->sink, &n, 1);
        if (n % 16 == 0)
            tl_sink_add_event(archive->sink, &(TlEvent){(gint64)n, 0, 1, stack});
        if (n % 50000 == 0)
            commit(archive);
    }
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_ALL, NULL);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL; stack = event->stack) {
        tl_trace_read_stack(trace, event->stack, frames);
        g_assert_true(frames->len == 1 && g_array_index(frames, gint64, 0) == event->time);
    }
    g_assert_cmpuint(stack, <=, 100);
}

/* Another program's reader holds up nothing. */
static void test_stuck_reader(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(4 * MB);
    commit(archive);
    sqlite3 *reader;
    sqlite3_open(archive->path, &reader);
    g_assert_cmpint(sqlite3_exec(reader, "BEGIN; SELECT * FROM state", NULL, NULL, NULL), ==, SQLITE_OK);
    for (guint32 n = 0; n < 8000; n++)
        add_tick(archive, n);
    commit(archive);

    g_autofree char *copy = g_strconcat(archive->path, ".copy", NULL);
    g_assert_true(g_file_set_contents(copy, "", 0, NULL) && tl_archive_duplicate(archive->path, copy, copy, NULL));
    g_autoptr(TlTrace) trace = tl_trace_open(copy, NULL, NULL);
    g_unlink(copy);
    gint64 first, last;
    check_ticks(trace, &first, &last);
    g_assert_true(first == 0 && last == 7999 && tl_trace_is_finished(trace));
    sqlite3_close(reader);
}

static void test_view_follows_moved_file(void)
{
    g_autoptr(TlTestArchive) archive = new_archive(0);
    add_tick(archive, 0);
    commit(archive);
    g_autoptr(TlTrace) view = tl_trace_open(archive->path, NULL, NULL);
    g_autofree char *moved = g_strconcat(archive->path, ".moved", NULL);
    g_assert_cmpint(g_rename(archive->path, moved), ==, 0);
    add_tick(archive, 1);
    commit(archive);
    g_autoptr(TlTrace) fresh = tl_trace_refresh(view, NULL);
    g_assert_cmpint(g_rename(moved, archive->path), ==, 0);
    g_assert_nonnull(fresh);
    g_assert_cmpuint(tl_trace_get_n_events(fresh), ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/ring/trickle", &(Load){MB, 100}, test_bound);
    g_test_add_data_func("/ring/bursts-larger-than-the-file", &(Load){MB, 1000000}, test_bound);
    g_test_add_data_func("/ring/late-events", &(Load){MB, 700, 2000}, test_bound);
    g_test_add_data_func("/ring/larger", &(Load){3 * MB, 5000, 8000}, test_bound);
    g_test_add_data_func("/ring/no-limit", &(Load){0, 3000, 10000}, test_bound);
    g_test_add_func("/ring/kept-stretch", test_kept_stretch);
    g_test_add_func("/ring/restored-event", test_restored_event);
    g_test_add_func("/ring/names-of-the-living-survive", test_names_of_the_living_survive);
    g_test_add_func("/ring/crowded", test_crowded);
    g_test_add_func("/ring/rows-of-the-dead-are-reused", test_rows_of_the_dead_are_reused);
    g_test_add_data_func("/ring/the-dead-leave-memory/growing", NULL, test_the_dead_leave_memory);
    g_test_add_data_func("/ring/the-dead-leave-memory/circular", GINT_TO_POINTER(8 * MB), test_the_dead_leave_memory);
    g_test_add_func("/ring/long-command-lines-do-not-crowd", test_long_command_lines_do_not_crowd);
    g_test_add_func("/ring/stack-ids-start-again", test_stack_ids_start_again);
    g_test_add_func("/ring/stuck-reader", test_stuck_reader);
    g_test_add_func("/ring/view-follows-moved-file", test_view_follows_moved_file);
    return g_test_run();
}
