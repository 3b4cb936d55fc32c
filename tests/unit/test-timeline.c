#include "analysis/chart.h"
#include "analysis/timeline/pick.h"
#include "analysis/timeline/summaries/lanes.h"
#include "analysis/timeline/summaries/summary.h"
#include "analysis/timeline/top.h"
#include "import/cache.h"
#include "import/open.h"
#include "support/scene.h"

#include <glib/gstdio.h>

#define MS TL_NS_PER_MS

typedef struct {
    TlScene scene;
    TlTimelineOptions *options;
    TlTimeline *timeline;
} Fixture;

/* Thread 3 is of a second process. */
static void set_up(Fixture *f, gconstpointer data)
{
    tl_scene_init(&f->scene, 2, 1, MS);
    f->options = tl_timeline_options_new(NULL);
    tl_timeline_options_add_providers(f->options, TL_ALL_PROVIDERS);
}

static void tear_down(Fixture *f, gconstpointer data)
{
    g_clear_pointer(&f->timeline, tl_timeline_unref);
    tl_timeline_options_free(f->options);
    tl_scene_clear(&f->scene);
    tl_cache_clear();
}

#define ADD(f, type, time, tid, ...) tl_scene_add(&(f)->scene, type, time, 0, tid, 0, (const guint64[3]){__VA_ARGS__})

static void run(Fixture *f, guint tid, gint64 start, gint64 end)
{
    ADD(f, SWITCH, start, 0, 0, 0, tid);
    ADD(f, SWITCH, end, tid, tid, SLEEPING, 0);
}

static TlTimeline *open_timeline(Fixture *f)
{
    g_autoptr(TlTrace) trace =
        tl_open_trace(&(TlOpenRequest){(const char *[]){f->scene.archive->path, NULL}}, NULL, NULL);
    TlTimeline *timeline = tl_timeline_new(trace, f->options, NULL, NULL, NULL);
    g_assert_nonnull(timeline);
    return timeline;
}

/* The tests see the second timeline of the archive, which is read from the memo files of the first. */
static void finish(Fixture *f)
{
    tl_trace_unref(tl_test_archive_finish(f->scene.archive));
    tl_timeline_unref(open_timeline(f));
    g_assert_cmpuint(tl_cache_measure().count, ==, 1);
    f->timeline = open_timeline(f);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < tl_timeline_get_n_tracks(f->timeline); i++)
        g_assert_true(g_hash_table_add(keys, (gpointer)&tl_timeline_get_track(f->timeline, i)->key));
}

static const TlTimelineTrack *find(Fixture *f, const char *name)
{
    for (guint i = 0; i < tl_timeline_get_n_tracks(f->timeline); i++) {
        if (g_str_equal(tl_timeline_get_track(f->timeline, i)->name, name))
            return tl_timeline_get_track(f->timeline, i);
    }
    return NULL;
}

static TlStrip *reduce(Fixture *f, const char *name, gint64 start, gint64 end, int count)
{
    const TlTimelineTrack *track = find(f, name);
    g_assert_nonnull(track);
    g_autoptr(GPtrArray) strips =
        tl_timeline_reduce(f->timeline, &track, 1, &(TlColumns){start, end, count}, NULL, NULL);
    return g_ptr_array_steal_index(strips, 0);
}

/* A character for each column: that of its foremost piece. */
static char *sketch(Fixture *f, const char *name, gint64 start, gint64 end, int count)
{
    static const char inks[] = "#^Rrbt/*";
    g_autoptr(TlStrip) strip = reduce(f, name, start, end, count);
    char *text = g_strnfill(count, '.');
    for (guint i = 0; i < strip->pieces->len; i++) {
        const TlPiece *piece = &g_array_index(strip->pieces, TlPiece, i);
        g_assert_true(piece->left >= 0 && piece->left < piece->right && piece->right <= count);
        g_assert_true(piece->bottom >= 0 && piece->top >= piece->bottom && piece->top > 0 && piece->top <= 1);
        memset(text + piece->left, inks[piece->ink], piece->ink == TL_INK_MARK ? 1 : piece->right - piece->left);
    }
    return text;
}

static void assert_sketch(Fixture *f, const char *name, gint64 start, gint64 end, const char *expected)
{
    g_autofree char *text = sketch(f, name, start, end, (int)strlen(expected));
    g_assert_cmpstr(text, ==, expected);
}

static void test_states(Fixture *f, gconstpointer data)
{
    run(f, 1, 0, 4 * MS);
    ADD(f, SWITCH, 6 * MS, 0, 0, 0, 2);
    ADD(f, WAKING, 9 * MS, 2, 1, 0);
    ADD(f, SWITCH, 12 * MS, 2, 2, SLEEPING, 1);
    ADD(f, SWITCH, 16 * MS, 1, 1, SLEEPING, 0);
    ADD(f, TICK, 20 * MS, 1, 0);
    finish(f);
    assert_sketch(f, "Thread 1", 0, 20 * MS, "RRRRbbbbbrrrRRRR.///");
    assert_sketch(f, "CPU 0", 0, 20 * MS, "####..##########.///");
    assert_sketch(f, "CPU", 0, 20 * MS, "####..##########.///");

    g_autoptr(TlStrip) strip = reduce(f, "Thread 1", 0, 20 * MS, 2000);
    for (gint64 time = 5 * MS; time < 16 * MS; time += 5 * MS) {
        g_autoptr(TlPick) pick = tl_timeline_pick(f->timeline, find(f, "Thread 1"), strip, 0, time);
        g_assert_cmpstr(pick->title, ==, time == 5 * MS ? "Blocked" : time == 10 * MS ? "Ready" : "Running");
        g_assert_cmpuint(pick->waker, ==, f->scene.threads[2]);
        g_assert_cmpint(pick->woken, ==, 9 * MS);
        g_assert_cmpint(pick->resumed, ==, 12 * MS);
    }
    g_autoptr(TlPick) next = tl_timeline_step(f->timeline, find(f, "Thread 1"), 0, 4 * MS, FALSE);
    g_autoptr(TlPick) previous = tl_timeline_step(f->timeline, find(f, "Thread 1"), 0, 4 * MS, TRUE);
    g_assert_cmpint(next->start, ==, 9 * MS);
    g_assert_cmpint(previous->end, ==, 4 * MS);

    g_autoptr(TlTable) top = tl_timeline_list_top(f->timeline, (TlStretch){3 * MS, 13 * MS}, TRUE, NULL, NULL);
    guint cpu = tl_table_find_column(top, "cpu_ms");
    g_assert_cmpuint(tl_table_get_id(top, 0), ==, f->scene.threads[2]);
    g_assert_cmpint(tl_table_get_cell(top, 0, cpu).integer, ==, 6 * MS);
    g_assert_cmpint(tl_table_get_cell(top, 1, cpu).integer, ==, 2 * MS);
}

/* The first half of the selection was overwritten. */
static void test_share_of_covered_time(Fixture *f, gconstpointer data)
{
    tl_catalog_add_fault(f->scene.archive->catalog, &(TlFault){TL_FAULT_WRAPPED, .start = TL_NO_TIME, .end = 4 * MS});
    run(f, 1, 2 * MS, 6 * MS);
    run(f, 2, 7 * MS, 8 * MS);
    finish(f);
    g_autoptr(TlTable) top = tl_timeline_list_top(f->timeline, (TlStretch){0, 8 * MS}, TRUE, NULL, NULL);
    g_assert_cmpint(tl_table_get_cell(top, 0, tl_table_find_column(top, "cpu_ms")).integer, ==, 2 * MS);
    g_assert_cmpfloat(tl_table_get_cell(top, 0, tl_table_find_column(top, "cpu_percent")).real, ==, 50);
}

/* One microsecond of work, and one outlying value, amid enough else that summaries are used. */
static void test_spike(Fixture *f, gconstpointer data)
{
    const gint64 spike = 70000 * MS + MS / 2, length = 140000 * MS;
    run(f, 3, -2, -1);
    for (gint64 time = 0; time < length; time += MS) {
        if (time % (4 * MS) == 0)
            run(f, 1, time, time + MS / 4);
        if (time == 70000 * MS) {
            run(f, 3, spike, spike + 1000);
            ADD(f, TICK, spike, 3, 0);
            ADD(f, READING, spike, 3, 9000);
        }
        ADD(f, READING, time + 3 * MS / 4, 1, time / MS % 7);
    }
    tl_timeline_options_add_plot(f->options, "Demo/Reading", "level");
    finish(f);

    for (gint64 reach = length / 2; reach > 500; reach /= 7) {
        TlColumns columns = {spike - reach, spike + reach, 333};
        int x = tl_columns_find(&columns, spike + 500);
        g_autofree char *thread = sketch(f, "Thread 3", columns.start, columns.end, columns.count);
        g_autofree char *process = sketch(f, "Process(3) (3)", columns.start, columns.end, columns.count);
        g_autofree char *marks = sketch(f, "Demo/Tick", columns.start, columns.end, columns.count);
        g_assert_cmpint(thread[x], ==, 'R');
        g_assert_cmpint(process[x], ==, '#');
        g_assert_cmpint(marks[tl_columns_find(&columns, spike)], ==, '*');

        g_autoptr(TlStrip) plot = reduce(f, "level of Reading", columns.start, columns.end, columns.count);
        g_assert_cmpstr(plot->scale, ==, "9,000");
        g_assert_cmpuint(plot->line->len, <=, 4 * (columns.count + 4));

        /* Whether from summaries or from events, the sums are those of the range. */
        g_autoptr(TlStrip) load = reduce(f, "Process(1) (1)", columns.start, columns.end, columns.count);
        g_autoptr(TlStrip) events = reduce(f, "Demo/Reading", columns.start, columns.end, columns.count);
        double busy = 0, count = 0;
        for (int i = 0; i < columns.count; i++) {
            busy += load->values[i] * tl_columns_get_ns(&columns);
            count += events->values[i];
        }
        g_assert_cmpfloat_with_epsilon(busy, (double)reach / 8, MS / 2.0);
        g_assert_cmpfloat_with_epsilon(count, 2.0 * (double)reach / MS + 1, 2);
        g_assert_cmpuint(load->pieces->len, <=, 2 * columns.count + 2);
    }
    assert_sketch(f, "Demo/Reading", 10 * MS, 13 * MS, "...#...#...#");
    g_autoptr(TlPick) pick =
        tl_timeline_pick_event(f->timeline, find(f, "Demo/Tick"), (TlStretch){0, length}, 0, NULL, NULL);
    g_assert_cmpint(pick->start, ==, spike);
}

static void test_samples(Fixture *f, gconstpointer data)
{
    for (gint64 i = 1; i <= 10; i++)
        ADD(f, SAMPLE, i * MS, i > 3 && i < 8 ? 0 : 1, 0);
    finish(f);
    g_assert_cmpint(tl_timeline_get_basis(f->timeline), ==, TL_BASIS_SAMPLES);
    g_assert_cmpstr(find(f, "CPU (sampled)")->note, ==, "≈ 6 ms");
    assert_sketch(f, "Thread 1", 0, 10 * MS, "RRR....RRR");
    assert_sketch(f, "CPU 0", 0, 10 * MS, "###....###");
}

static void test_thread_time_and_losses(Fixture *f, gconstpointer data)
{
    for (gint64 i = 0; i < 6; i++)
        ADD(f, WALL_SAMPLE, i * MS, 1, 0);
    ADD(f, TICK, 2 * MS, 1, 0);
    ADD(f, TICK, 12 * MS, 2, 0);
    tl_catalog_add_fault(f->scene.archive->catalog, &(TlFault){TL_FAULT_LOST_EVENTS, 0, 5, 8 * MS, 11 * MS});
    finish(f);
    g_assert_cmpint(tl_timeline_get_basis(f->timeline), ==, TL_BASIS_NONE);
    g_assert_null(find(f, "CPU"));
    assert_sketch(f, "Thread 1", 0, 13 * MS, "tt#ttt..///..");
    assert_sketch(f, "Thread 2", 0, 13 * MS, "........///.#");
    g_autoptr(TlTable) top = tl_timeline_list_top(f->timeline, (TlStretch){0, 13 * MS}, TRUE, NULL, NULL);
    g_assert_cmpint(tl_table_find_column(top, "cpu_ms"), ==, -1);
    g_assert_cmpuint(tl_table_get_cell(top, 0, tl_table_find_column(top, "samples")).count, ==, 6);
}

static void test_counters_and_marks(Fixture *f, gconstpointer data)
{
    const guint64 hi = 'h' | 'i' << 8;
    for (guint64 i = 0; i < 3; i++) {
        ADD(f, PROCESS_COUNTERS, (gint64)i * 1000 * MS, 1, i * i * 250 * MS, (i + 1) << 20, 4);
        ADD(f, COUNTER, (gint64)i * 1000 * MS, 1, 10 * i, 2, hi);
    }
    ADD(f, MARK, 2000 * MS, 1, hi);
    ADD(f, WAKING, 2000 * MS, 3, 1, 0);
    tl_timeline_options_add_mark(f->options, 500 * MS, G_MAXUINT64, NULL);
    tl_timeline_options_add_plot(f->options, "Demo/Gone", "nothing");
    finish(f);
    g_autoptr(TlStrip) load = reduce(f, "Process(1) (1)", 0, 2000 * MS, 2);
    g_assert_cmpfloat_with_epsilon(load->values[0], 0.25, 1e-4);
    g_assert_cmpfloat_with_epsilon(load->values[1], 0.75, 1e-4);
    g_autoptr(TlStrip) memory = reduce(f, "Resident Memory", 0, 2001 * MS, 100);
    g_assert_cmpstr(memory->scale, ==, "3.15 MB");
    g_autoptr(TlStrip) rate = reduce(f, "hi", 0, 2001 * MS, 100);
    g_assert_cmpstr(rate->scale, ==, "10 /s");
    assert_sketch(f, "nothing of Gone", 0, 2500 * MS, ".....");
    assert_sketch(f, "Marks", 0, 2500 * MS, ".*..*");
    g_autoptr(TlPick) mark = tl_timeline_step(f->timeline, find(f, "Marks"), 0, 500 * MS, FALSE);
    g_assert_cmpstr(mark->title, ==, "hi");
    g_assert_true(mark->has_event);
}

/* Enough of them that the lane moves into a scratch file. */
static void test_many_activities(Fixture *f, gconstpointer data)
{
    const gint64 count = 200000;
    for (gint64 i = 0; i < count; i++) {
        ADD(f, WORK_START, 10 * i, 1, i);
        ADD(f, WORK_STOP, 10 * i + 4, 1, i);
    }
    finish(f);
    const TlTimelineTrack *track = find(f, "Activities");
    g_assert_cmpstr(track->note, ==, "200,000");
    assert_sketch(f, "Activities", 10 * count - 20, 10 * count, "##...##...");
    g_autoptr(TlPick) last = tl_timeline_step(f->timeline, track, 0, 10 * count, TRUE);
    g_assert_cmpint(last->end, ==, 10 * count - 6);
}

/* Twenty of them, each taking 0.5% of its column, and one that stands alone. */
static void test_brief_bars_side_by_side(Fixture *f, gconstpointer data)
{
    for (gint64 i = 0; i <= 20; i++) {
        gint64 start = (i < 20 ? i : 50) * MS + 1000;
        ADD(f, WORK_START, start, 1, i);
        ADD(f, WORK_STOP, start + 5000, 1, i);
    }
    finish(f);
    g_autoptr(TlStrip) strip = reduce(f, "Activities", 0, 100 * MS, 100);
    int n_low = 0, n_full = 0;
    for (guint i = 0; i < strip->pieces->len; i++) {
        const TlPiece *piece = &g_array_index(strip->pieces, TlPiece, i);
        int width = piece->ink == TL_INK_HUE ? piece->right - piece->left : 0;
        n_low += piece->top < 0.05 ? width : 0;
        n_full += piece->top == 1 ? width : 0;
    }
    g_assert_cmpint(n_low, ==, 20);
    g_assert_cmpint(n_full, ==, 1);
}

static void test_tracks_are_read_when_asked(Fixture *f, gconstpointer data)
{
    ADD(f, WORK_START, 0, 1, 1);
    ADD(f, PROCESS_COUNTERS, MS, 1, 0, 1 << 20, 4);
    ADD(f, WORK_STOP, 2 * MS, 1, 1);
    g_autoptr(TlTrace) trace = tl_test_archive_finish(f->scene.archive);
    g_autoptr(TlTimelineOptions) options = tl_timeline_options_new(NULL);
    g_autoptr(TlTimeline) first = f->timeline = tl_timeline_new(trace, options, NULL, NULL, NULL);
    g_assert_null(find(f, "Activities"));
    g_assert_null(find(f, "Resident Memory"));

    tl_timeline_options_add_providers(options, find(f, "Process(1) (1)")->unread);
    f->timeline = tl_timeline_new(trace, options, NULL, NULL, NULL);
    g_assert_cmpstr(find(f, "Activities")->note, ==, "1");
    g_assert_nonnull(find(f, "Resident Memory"));
    g_assert_cmpuint(find(f, "Process(1) (1)")->unread, ==, 0);
}

/* Each of 200 columns has ten bars, which take 0.5% of its time in the first half and 50% in the second. */
static void test_short_bars_show_their_share(Fixture *f, gconstpointer data)
{
    for (gint64 i = 0; i < 2000; i++) {
        ADD(f, WORK_START, i * MS, 1, i);
        ADD(f, WORK_STOP, i * MS + (i < 1000 ? MS / 200 : MS / 2), 1, i);
    }
    finish(f);
    g_autoptr(TlStrip) far = reduce(f, "Activities", 0, 2000 * MS, 200);
    g_assert_cmpuint(far->pieces->len, ==, 2);
    g_assert_cmpfloat(g_array_index(far->pieces, TlPiece, 0).top, <, 0.05);
    g_assert_cmpint(g_array_index(far->pieces, TlPiece, 1).left, ==, 100);
    g_assert_cmpfloat(g_array_index(far->pieces, TlPiece, 1).top, ==, 0.5);

    g_autoptr(TlStrip) near = reduce(f, "Activities", 0, 5 * MS, 200);
    g_assert_cmpuint(near->pieces->len, ==, 5);
    g_assert_cmpfloat(g_array_index(near->pieces, TlPiece, 0).top, ==, 1);
}

static void test_lines_stop_at_gaps(Fixture *f, gconstpointer data)
{
    static const gint64 times[] = {0, 10 * MS, 90 * MS, 100 * MS};
    tl_catalog_add_gap(
        f->scene.archive->catalog,
        &(TlGap){.cpu = -1, .start = 20 * MS, .end = 80 * MS, .events = TL_EVENTS_ALL, .reason = TL_GAP_STOPPED});
    for (guint i = 0; i < G_N_ELEMENTS(times); i++)
        ADD(f, PROCESS_COUNTERS, times[i], 1, 0, 1 << 20, 4);
    finish(f);
    g_autoptr(TlStrip) whole = reduce(f, "Thread Count", 0, 101 * MS, 101);
    g_assert_cmpuint(whole->line->len, ==, G_N_ELEMENTS(times));
    for (guint i = 0; i < whole->line->len; i++)
        g_assert_cmpint(g_array_index(whole->line, TlLinePoint, i).follows_gap, ==, i == 2);
    g_autoptr(TlPick) pick = tl_timeline_pick(f->timeline, find(f, "Thread Count"), whole, 0, 50 * MS);
    g_assert_cmpstr(pick->title, ==, "Missing Data");

    g_autoptr(TlStrip) inside = reduce(f, "Thread Count", 40 * MS, 60 * MS, 100);
    g_assert_cmpuint(inside->line->len, ==, 0);
}

static void test_summary(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    TlSummary summary = {.limit = 64};
    gint64 time = -1000000;
    for (int i = 0; i < 10000; i++) {
        time += g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 1, 20));
        tl_summary_add_value(&summary, time, i == 4321 ? -5 : i);
        g_assert_cmpuint(summary.n_cells, <=, 64);
    }
    guint64 count = 0;
    double low = 0;
    for (guint i = 0; i < summary.n_cells; i++) {
        g_assert_true(i == 0 || summary.cells[i - 1].last < summary.cells[i].first);
        count += summary.cells[i].count;
        low = MIN(low, summary.values[i].low);
    }
    g_assert_cmpuint(count, ==, 10000);
    g_assert_cmpfloat(low, ==, -5);
    tl_summary_clear(&summary);
}

static void test_lanes(void)
{
    TlLanes lanes = {0};
    g_assert_cmpuint(tl_lanes_add(&lanes, (TlBar){0, 100}, 2), ==, 0);
    g_assert_cmpuint(tl_lanes_add(&lanes, (TlBar){5, 50}, 1), ==, 2);
    g_assert_cmpuint(tl_lanes_add_below(&lanes, (TlBar){10, 20}, 0), ==, 1);
    g_assert_cmpuint(tl_lanes_add(&lanes, (TlBar){100, 110}, 1), ==, 0);

    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (gint64 start = 200; start < 2200; start++)
        tl_lanes_add(&lanes, (TlBar){start, start + g_rand_int_range(random, 0, 100)}, g_rand_int_range(random, 1, 4));
    guint count = 0;
    for (guint lane = 0; lane < lanes.n_lanes; lane++) {
        for (guint i = 0; i < lanes.bars[lane].len; i++) {
            const TlBar *bar = tl_lanes_get(&lanes, lane, i);
            g_assert_true(i == 0 || bar[-1].end <= bar->start);
            count += bar->count;
        }
    }
    g_assert_cmpuint(lanes.n_lanes, ==, TL_MAX_LANES);
    g_assert_cmpuint(count, ==, 2004);
    tl_lanes_clear(&lanes);
}

static void test_empty(Fixture *f, gconstpointer data)
{
    finish(f);
    TlStretch range = tl_timeline_get_range(f->timeline);
    assert_sketch(f, "All Events", range.start, range.end, "....");
}

static void check_time_ticks(gint64 start, gint64 end, const char *expected)
{
    g_autoptr(GArray) ticks = tl_chart_list_time_ticks(start * 1000 * MS, end * 1000 * MS, 4);
    g_autoptr(GString) labels = g_string_new(NULL);
    for (guint i = 0; i < ticks->len; i++)
        g_string_append_printf(labels, "%s%s", i > 0 ? "|" : "", g_array_index(ticks, TlChartTick, i).label);
    g_assert_cmpstr(labels->str, ==, expected);
}

static void test_time_ticks(void)
{
    check_time_ticks(0, 3, "0 ms|1,000 ms|2,000 ms|3,000 ms");
    check_time_ticks(0, 100, "0|30 s|1 min|1 min 30 s");
    check_time_ticks(-700, 780, "−10 min|0|10 min");
    check_time_ticks(7190, 7225, "1 h 59 min 50 s|2 h|2 h 10 s|2 h 20 s");
    check_time_ticks(0, 130000, "0|12 h|1 d|1 d 12 h");
}

int main(int argc, char **argv)
{
    g_autofree char *cache = g_dir_make_tmp(NULL, NULL);
    g_autofree char *own_folder = g_build_filename(cache, "tracelark", NULL);
    g_setenv("XDG_CACHE_HOME", cache, TRUE);
    g_setenv("TRACELARK_MEMO_EVENTS", "0", TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/timeline/summary", test_summary);
    g_test_add_func("/timeline/lanes", test_lanes);
    g_test_add("/timeline/states", Fixture, NULL, set_up, test_states, tear_down);
    g_test_add("/timeline/spike", Fixture, NULL, set_up, test_spike, tear_down);
    g_test_add("/timeline/samples", Fixture, NULL, set_up, test_samples, tear_down);
    g_test_add("/timeline/thread-time-and-losses", Fixture, NULL, set_up, test_thread_time_and_losses, tear_down);
    g_test_add("/timeline/counters-and-marks", Fixture, NULL, set_up, test_counters_and_marks, tear_down);
    g_test_add("/timeline/brief-bars-side-by-side", Fixture, NULL, set_up, test_brief_bars_side_by_side, tear_down);
    g_test_add("/timeline/many-activities", Fixture, NULL, set_up, test_many_activities, tear_down);
    g_test_add_func("/timeline/time-ticks", test_time_ticks);
    g_test_add("/timeline/empty", Fixture, NULL, set_up, test_empty, tear_down);
    g_test_add("/timeline/share-of-covered-time", Fixture, NULL, set_up, test_share_of_covered_time, tear_down);
    g_test_add("/timeline/read-when-asked", Fixture, NULL, set_up, test_tracks_are_read_when_asked, tear_down);
    g_test_add("/timeline/short-bars", Fixture, NULL, set_up, test_short_bars_show_their_share, tear_down);
    g_test_add("/timeline/lines-stop-at-gaps", Fixture, NULL, set_up, test_lines_stop_at_gaps, tear_down);
    int status = g_test_run();
    g_rmdir(own_folder);
    g_rmdir(cache);
    return status;
}
