#include "analysis/schedule/track.h"
#include "model/tracker.h"
#include "support/scene.h"

#define N_THREADS 5

typedef struct {
    TlScene scene;
    TlTrace *trace;
    const TlSchedule *schedule;
} Fixture;

static void set_up(Fixture *f, gconstpointer data)
{
    tl_scene_init(&f->scene, N_THREADS, 0, 100);
}

static void tear_down(Fixture *f, gconstpointer data)
{
    g_clear_pointer(&f->trace, tl_trace_unref);
    tl_scene_clear(&f->scene);
}

#define ADD(f, type, time, cpu, tid, ...)                                                                              \
    tl_scene_add(&(f)->scene, type, time, cpu, tid, 0, (const guint64[3]){__VA_ARGS__})

static void finish(Fixture *f)
{
    f->trace = tl_test_archive_finish(f->scene.archive);
    f->schedule = tl_schedule_get(f->trace, NULL, NULL);
    g_assert_nonnull(f->schedule);
}

static const TlSpanList *thread_track(Fixture *f, guint tid)
{
    return tl_schedule_get_thread_track(f->schedule, f->scene.threads[tid]);
}

static const TlSpanList *cpu_track(Fixture *f, guint16 number)
{
    guint count;
    const TlProcessor *processors = tl_schedule_get_processors(f->schedule, &count);
    g_assert_cmpuint(number, <, count);
    g_assert_cmpuint(processors[number].number, ==, number);
    return processors[number].track;
}

static void assert_spans(Fixture *f, const TlSpanList *track, const char *expected)
{
    static const char *const words[] = {"unknown", "run", "ready", "blocked", "idle"};
    const TlCatalog *catalog = tl_trace_get_catalog(f->trace);
    g_autoptr(GString) text = g_string_new(NULL);
    TlSpanIter iter = tl_span_list_seek(track, G_MININT64);
    for (TlSpan span; tl_span_iter_next(&iter, &span);) {
        g_string_append_printf(text, "%s%d-%d %s", text->len > 0 ? ", " : "", (int)span.start, (int)span.end,
                               span.preempted ? "preempted" : words[span.state]);
        if (span.state == TL_SPAN_RUNNING)
            g_string_append_printf(text, " %d@%u", (int)tl_catalog_get_thread(catalog, span.thread)->tid, span.cpu);
        if (span.reason != NULL)
            g_string_append_printf(text, " %s", span.reason);
        if (span.stack != 0)
            g_string_append_printf(text, " in %u", span.stack);
        if (span.waker != 0)
            g_string_append_printf(text, " by %d", (int)tl_catalog_get_thread(catalog, span.waker)->tid);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

/* As the kernel tells of it: the tracepoint, and with `with_records` a record for each side. */
static void add_switch(Fixture *f, gint64 time, guint16 cpu, guint from, guint64 state, guint to, guint32 stack,
                       gboolean with_records)
{
    tl_scene_add(&f->scene, SWITCH, time, cpu, from, stack, (const guint64[]){from, state, to});
    if (with_records) {
        ADD(f, OUT, time + 1, cpu, from, state == RUNNABLE);
        ADD(f, IN, time + 2, cpu, to, 0);
    }
}

static void test_whole_machine(Fixture *f, gconstpointer with_records)
{
    gboolean both = with_records != NULL;
    guint32 stack = tl_sink_add_stack(f->scene.archive->sink, (guint64[]){7, 8}, 2);
    g_assert_cmpuint(stack, ==, 1);
    add_switch(f, 10, 0, 0, RUNNABLE, 1, 0, both);
    add_switch(f, 20, 1, 0, RUNNABLE, 2, 0, both);
    add_switch(f, 30, 0, 1, UNINTERRUPTIBLE, 0, stack, both);
    ADD(f, WAKING, 40, 1, 2, 1, 0);
    add_switch(f, 50, 1, 2, RUNNABLE, 1, stack, both);
    add_switch(f, 60, 1, 1, SLEEPING, 2, 0, both);
    ADD(f, WAKING, 70, 1, 2, 1, HARD_IRQ);
    add_switch(f, 80, 0, 0, RUNNABLE, 1, 0, both);
    add_switch(f, 90, 0, 1, SLEEPING, 0, 0, both);
    finish(f);

    assert_spans(f, thread_track(f, 1),
                 "10-30 run 1@0, 30-40 blocked Uninterruptible in 1 by 2, 40-50 ready by 2, 50-60 run 1@1, "
                 "60-70 blocked Sleeping, 70-80 ready, 80-90 run 1@0");
    assert_spans(f, thread_track(f, 2), "20-50 run 2@1, 50-60 preempted in 1, 60-90 run 2@1");
    assert_spans(f, cpu_track(f, 0), "10-30 run 1@0, 30-80 idle, 80-90 run 1@0");
    assert_spans(f, cpu_track(f, 1), "20-50 run 2@1, 50-60 run 1@1, 60-90 run 2@1");
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[3], 0, 100).cpu, ==, 0);
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[0], 0, 100).cpu, ==, TL_NO_TIME);
}

/* The recorder is in a container, so the kernel knows its threads 1 and 2 as 501 and 502. */
static void test_one_process(Fixture *f, gconstpointer data)
{
    tl_catalog_get_source(f->scene.archive->catalog, 0)->end = 100;
    ADD(f, SWITCH, 10, 0, 1, 501, SLEEPING, 0);
    ADD(f, OUT, 11, 0, 1, FALSE);
    ADD(f, IN, 20, 1, 2, 0);
    ADD(f, WAKING, 30, 1, 2, 501, 0);
    ADD(f, IN, 40, 0, 1, 0);
    ADD(f, SWITCH, 50, 1, 2, 502, RUNNABLE, 3);
    ADD(f, OUT, 51, 1, 2, TRUE);
    ADD(f, IN, 60, 1, 2, 0);
    finish(f);

    assert_spans(f, thread_track(f, 1), "0-10 run 1@0, 10-30 blocked Sleeping by 2, 30-40 ready by 2, 40-100 run 1@0");
    assert_spans(f, cpu_track(f, 0), "0-10 run 1@0, 10-40 unknown, 40-100 run 1@0");
    assert_spans(f, cpu_track(f, 1), "20-50 run 2@1, 50-60 unknown, 60-100 run 2@1");
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[3], 0, 100).basis, ==, TL_BASIS_NONE);
}

static void test_early_wake(Fixture *f, gconstpointer data)
{
    add_switch(f, 10, 0, 0, RUNNABLE, 1, 0, FALSE);
    ADD(f, WAKING, 19, 1, 2, 1, 0);
    add_switch(f, 20, 0, 1, SLEEPING, 0, 0, FALSE);
    add_switch(f, 30, 0, 0, RUNNABLE, 1, 0, FALSE);
    finish(f);
    assert_spans(f, thread_track(f, 1), "10-20 run 1@0, 20-30 ready by 2");
}

/* Whatever is missing, the threads' and the processors' tracks agree on who ran where. */
static void test_missing_records(Fixture *f, gconstpointer data)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint running[2] = {0};
    for (gint64 time = 10; time < 50000; time += 10) {
        guint16 cpu = (guint16)g_rand_int_range(random, 0, 2);
        guint next = (guint)g_rand_int_range(random, 0, N_THREADS + 1);
        if (next == running[cpu] || (next != 0 && next == running[1 - cpu]))
            continue;
        if (g_rand_int_range(random, 0, 8) != 0)
            ADD(f, SWITCH, time, cpu, running[cpu], running[cpu], g_rand_boolean(random) ? SLEEPING : RUNNABLE, next);
        if (g_rand_int_range(random, 0, 8) != 0)
            ADD(f, OUT, time + 1, cpu, running[cpu], 0);
        if (g_rand_int_range(random, 0, 8) != 0)
            ADD(f, IN, time + 2, cpu, next, 0);
        ADD(f, WAKING, time + 5, cpu, next, (guint64)g_rand_int_range(random, 1, N_THREADS + 1), 0);
        running[cpu] = next;
    }
    finish(f);

    guint n_unknown = 0, n_running = 0;
    for (guint tid = 1; tid <= N_THREADS; tid++) {
        gint64 end = TL_NO_TIME;
        TlSpanIter iter = tl_span_list_seek(thread_track(f, tid), G_MININT64);
        for (TlSpan span, same; tl_span_iter_next(&iter, &span); end = span.end) {
            g_assert_true(span.start < span.end && (end == TL_NO_TIME || span.start == end));
            n_unknown += span.state == TL_SPAN_UNKNOWN;
            if (span.state != TL_SPAN_RUNNING)
                continue;
            n_running++;
            g_assert_true(tl_span_list_find(cpu_track(f, span.cpu), span.start, &same));
            g_assert_true(same.thread == span.thread && same.start == span.start && same.end == span.end);
        }
    }
    g_assert_cmpuint(n_unknown, >, 0);
    g_assert_cmpuint(n_running, >, 10 * n_unknown);
}

static void test_samples(Fixture *f, gconstpointer data)
{
    static const guint tids[] = {1, 1, 0, 2};
    for (guint i = 0; i < G_N_ELEMENTS(tids); i++)
        ADD(f, SAMPLE, 100 + 101 * i, 0, tids[i], 0);
    ADD(f, SAMPLE, 1000, 0, 1, 0);
    finish(f);

    assert_spans(f, cpu_track(f, 0), "0-201 run 1@0, 201-302 idle, 302-403 run 2@0, 403-900 unknown, 900-1000 run 1@0");
    g_assert_cmpint(tl_span_list_get_basis(cpu_track(f, 0)), ==, TL_BASIS_SAMPLES);
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[1], 100, 1000).cpu, ==, 200);
    guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(f->trace), f->scene.threads[1])->process;
    TlUsage usage = tl_schedule_get_process_usage(f->schedule, process, G_MININT64, G_MAXINT64);
    g_assert_true(usage.basis == TL_BASIS_SAMPLES && usage.cpu == 400 && usage.blocked == TL_NO_TIME);
}

static void test_wall_samples(Fixture *f, gconstpointer data)
{
    ADD(f, WALL_SAMPLE, 100, 0, 1, 0);
    finish(f);
    g_assert_cmpint(tl_schedule_get_basis(f->schedule), ==, TL_BASIS_NONE);
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[1], 0, 200).cpu, ==, TL_NO_TIME);
}

static void test_counters(Fixture *f, gconstpointer data)
{
    tl_catalog_get_thread(f->scene.archive->catalog, f->scene.threads[2])->start = 1500;
    ADD(f, THREAD_COUNTERS, 1000, 0, 1, 9000, 50);
    ADD(f, PROCESS_COUNTERS, 1000, 0, 1, 20000);
    ADD(f, THREAD_COUNTERS, 2000, 0, 1, 9400, 70);
    ADD(f, THREAD_COUNTERS, 2000, 0, 2, 100, 0);
    ADD(f, PROCESS_COUNTERS, 2000, 0, 1, 20600);
    finish(f);

    TlUsage usage = tl_schedule_get_thread_usage(f->schedule, f->scene.threads[1], 1500, G_MAXINT64);
    g_assert_true(usage.basis == TL_BASIS_COUNTERS && usage.cpu == 200 && usage.ready == 10);
    g_assert_cmpint(usage.blocked, ==, TL_NO_TIME);
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[2], G_MININT64, G_MAXINT64).cpu, ==,
                    100);
    guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(f->trace), f->scene.threads[1])->process;
    g_assert_cmpint(tl_schedule_get_process_usage(f->schedule, process, G_MININT64, G_MAXINT64).cpu, ==, 600);
}

/* The counters of a launched program include the time before its exec. */
static void test_counters_of_a_short_life(Fixture *f, gconstpointer data)
{
    TlCatalog *catalog = f->scene.archive->catalog;
    guint32 process = tl_catalog_add_process(catalog, 0, 77);
    f->scene.threads[2] = tl_catalog_add_thread(catalog, process, 77);
    tl_catalog_get_process(catalog, process)->start = tl_catalog_get_thread(catalog, f->scene.threads[2])->start = 1000;
    tl_catalog_get_process(catalog, process)->end = tl_catalog_get_thread(catalog, f->scene.threads[2])->end = 2000;
    ADD(f, TICK, 0, 0, 1, 0);
    ADD(f, THREAD_COUNTERS, 3000, 0, 2, 1500, 50);
    f->scene.threads[3] = tl_catalog_add_thread(catalog, process, -1); /* a process's reading names no thread */
    ADD(f, PROCESS_COUNTERS, 3000, 0, 3, 1500);
    finish(f);
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[2], G_MININT64, G_MAXINT64).ready, ==,
                    0);
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[2], G_MININT64, G_MAXINT64).cpu, ==,
                    1000);
    g_assert_cmpint(tl_schedule_get_process_usage(f->schedule, process, G_MININT64, G_MAXINT64).cpu, ==, 1000);
}

/* The kernel's counters go on from the first program's, to which the collector still gave the reading at 2000. */
static void test_counters_across_exec(Fixture *f, gconstpointer data)
{
    TlCatalog *catalog = f->scene.archive->catalog;
    guint32 first = tl_catalog_get_thread(catalog, f->scene.threads[1])->process;
    guint32 second = tl_catalog_add_process(catalog, 0, 1);
    f->scene.threads[2] = tl_catalog_add_thread(catalog, second, 1);
    tl_catalog_get_process(catalog, first)->end = tl_catalog_get_process(catalog, second)->start = 1500;
    ADD(f, PROCESS_COUNTERS, 0, 0, 1, 20000);
    ADD(f, PROCESS_COUNTERS, 1000, 0, 1, 20100);
    ADD(f, PROCESS_COUNTERS, 2000, 0, 1, 20300);
    ADD(f, PROCESS_COUNTERS, 3000, 0, 2, 20500);
    finish(f);
    g_assert_cmpint(tl_schedule_get_process_usage(f->schedule, first, G_MININT64, G_MAXINT64).cpu, ==, 200);
    g_assert_cmpint(tl_schedule_get_process_usage(f->schedule, second, G_MININT64, G_MAXINT64).cpu, ==, 300);
}

/* Only thread 1 is recorded. Thread 2 is known because it woke that, and is then woken by it. */
static void test_unrecorded_thread(Fixture *f, gconstpointer data)
{
    ADD(f, WAKING, 10, 1, 2, 1, 0);
    ADD(f, IN, 20, 0, 1, 0);
    ADD(f, WAKING, 30, 0, 1, 2, 0);
    ADD(f, OUT, 90, 0, 1, FALSE);
    finish(f);
    assert_spans(f, thread_track(f, 1), "10-20 ready by 2, 20-90 run 1@0");
    assert_spans(f, thread_track(f, 2), "");
}

/* Processor 1 lost events. The thread that ran on the other is not in doubt, but one that waited is. */
static void test_loss_on_one_processor(Fixture *f, gconstpointer data)
{
    tl_catalog_add_gap(f->scene.archive->catalog,
                       &(TlGap){.cpu = 1, .start = 40, .end = 60, .events = TL_EVENTS_ALL, .reason = TL_GAP_LOST});
    add_switch(f, 0, 0, 0, RUNNABLE, 2, 0, FALSE);
    add_switch(f, 20, 0, 2, SLEEPING, 1, 0, FALSE);
    add_switch(f, 80, 0, 1, SLEEPING, 2, 0, FALSE);
    add_switch(f, 100, 0, 2, SLEEPING, 0, 0, FALSE);
    finish(f);
    assert_spans(f, thread_track(f, 1), "20-80 run 1@0, 80-100 blocked Sleeping");
    assert_spans(f, thread_track(f, 2),
                 "0-20 run 2@0, 20-40 blocked Sleeping, 40-60 unknown, 60-80 blocked Sleeping, 80-100 run 2@0");
    double cpus;
    guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(f->trace), f->scene.threads[2])->process;
    g_assert_true(
        tl_schedule_get_average_cpus(f->schedule, process, f->scene.threads[2], (TlStretch){0, 100}, FALSE, &cpus));
    g_assert_cmpfloat(cpus, ==, 0.5);
}

/* Spans from a nanosecond to a minute long, against a plain list of them. */
static void test_totals(void)
{
    enum {
        COUNT = 500
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    TlSpanStore *store = tl_span_store_new();
    TlSpanList *track = tl_span_list_new(TL_BASIS_SWITCHES, 0, 0, NULL, store);
    TlSpanState states[COUNT];
    gint64 times[COUNT + 1] = {-1000};
    for (guint i = 0; i < COUNT; i++) {
        times[i + 1] = times[i] + ((gint64)1 << g_rand_int_range(random, 0, i < COUNT / 2 ? 37 : 12));
        states[i] = i % 5 == 2 ? TL_SPAN_UNKNOWN : g_rand_boolean(random) ? TL_SPAN_IDLE : TL_SPAN_RUNNING;
        if (states[i] != TL_SPAN_UNKNOWN)
            tl_span_list_add(track, times[i], times[i + 1], states[i] == TL_SPAN_IDLE ? TL_MARK_IDLE : TL_MARK_RUNNING,
                             0);
    }
    for (guint round = 0; round < 2000; round++) {
        gint64 start = times[g_rand_int_range(random, 0, COUNT + 1)] + g_rand_int_range(random, -2, 3);
        gint64 end = times[g_rand_int_range(random, 0, COUNT + 1)] + g_rand_int_range(random, -2, 3);
        gint64 expected[TL_N_SPAN_STATES] = {0}, totals[TL_N_SPAN_STATES];
        TlSpan span;
        gboolean found = tl_span_list_find(track, start, &span);
        g_assert_cmpint(found, ==, start >= times[0] && start < times[COUNT]);
        for (guint i = 0; i < COUNT; i++) {
            expected[states[i]] += MAX(0, MIN(end, times[i + 1]) - MAX(start, times[i]));
            if (start >= times[i] && start < times[i + 1])
                g_assert_true(span.start == times[i] && span.end == times[i + 1] && span.state == states[i]);
        }
        tl_span_list_get_totals(track, start, end, totals);
        g_assert_cmpmem(totals, sizeof totals, expected, sizeof expected);
    }
    tl_span_list_free(track);
    tl_span_store_free(store);
}

static void test_outsider(Fixture *f, gconstpointer data)
{
    g_autoptr(TlTracker) tracker = tl_tracker_new(f->scene.archive->catalog, 0);
    f->scene.threads[N_THREADS] = tl_tracker_get_thread(tracker, 77, 77);
    ADD(f, PROCESS_COUNTERS, 100, 0, 1, 0);
    ADD(f, SAMPLE, 200, 0, 1, 0);
    ADD(f, WAKING, 300, 0, N_THREADS, 1, 0);
    finish(f);
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[2], 0, 1000).cpu, ==, 0);
    g_assert_cmpint(tl_schedule_get_thread_usage(f->schedule, f->scene.threads[N_THREADS], 0, 1000).cpu, ==,
                    TL_NO_TIME);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/schedule/whole-machine/tracepoints", Fixture, NULL, set_up, test_whole_machine, tear_down);
    g_test_add("/schedule/whole-machine/with-records", Fixture, "", set_up, test_whole_machine, tear_down);
    g_test_add("/schedule/one-process", Fixture, NULL, set_up, test_one_process, tear_down);
    g_test_add("/schedule/early-wake", Fixture, NULL, set_up, test_early_wake, tear_down);
    g_test_add("/schedule/missing-records", Fixture, NULL, set_up, test_missing_records, tear_down);
    g_test_add("/schedule/samples", Fixture, NULL, set_up, test_samples, tear_down);
    g_test_add("/schedule/wall-samples", Fixture, NULL, set_up, test_wall_samples, tear_down);
    g_test_add("/schedule/counters", Fixture, NULL, set_up, test_counters, tear_down);
    g_test_add("/schedule/counters-across-exec", Fixture, NULL, set_up, test_counters_across_exec, tear_down);
    g_test_add("/schedule/counters-of-a-short-life", Fixture, NULL, set_up, test_counters_of_a_short_life, tear_down);
    g_test_add("/schedule/unrecorded-thread", Fixture, NULL, set_up, test_unrecorded_thread, tear_down);
    g_test_add("/schedule/loss-on-one-processor", Fixture, NULL, set_up, test_loss_on_one_processor, tear_down);
    g_test_add_func("/schedule/totals", test_totals);
    g_test_add("/schedule/outsider", Fixture, NULL, set_up, test_outsider, tear_down);
    return g_test_run();
}
