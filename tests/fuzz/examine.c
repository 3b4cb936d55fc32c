#include "targets.h"

#include "analysis/info/health.h"
#include "analysis/info/info.h"
#include "analysis/registry.h"
#include "analysis/stacks/export.h"
#include "analysis/stacks/rows.h"
#include "analysis/table-query.h"
#include "analysis/timeline/pick.h"
#include "analysis/timeline/top.h"
#include "query/events/event-detail.h"
#include "query/events/export.h"
#include "query/rows/histogram.h"

#include <fcntl.h>
#include <unistd.h>

#define EVENTS_TO_PRINT 200
#define TRACKS_TO_DRAW 24

/* Takes the table, which may be NULL. */
static void print_table(int fd, TlTable *made)
{
    g_autoptr(TlTable) table = made;
    for (TlFormat format = TL_FORMAT_TABLE; table != NULL && format <= TL_FORMAT_JSONL; format++)
        g_assert(tl_table_write(table, fd, "output", format, NULL, NULL));
}

static void print_events(int fd, TlTrace *trace)
{
    g_autoptr(TlRowSet) rows = tl_row_set_new(trace, NULL, NULL, NULL, NULL);
    g_autoptr(TlEventColumns) columns = tl_event_columns_new(trace, NULL, NULL, NULL, NULL, NULL);
    g_assert(rows != NULL && columns != NULL);
    tl_export_write(&(TlExport){rows, columns, TL_FORMAT_JSONL, EVENTS_TO_PRINT}, fd, "output", NULL, NULL);
    tl_export_write(&(TlExport){rows, columns, TL_FORMAT_TABLE, EVENTS_TO_PRINT, "DURATION_MSEC"}, fd, "output", NULL,
                    NULL);
    g_autoptr(TlHistogram) histogram = tl_histogram_new(rows, TL_NO_TIME, TL_NO_TIME, 7, 3, NULL, NULL);
    g_autoptr(TlEventDetail) detail =
        tl_trace_get_n_events(trace) > 0
            ? tl_event_detail_read(trace, tl_trace_get_n_events(trace) / 2, NULL, NULL, NULL)
            : NULL;
    if (detail != NULL)
        g_free(tl_event_detail_dup_dump(detail));

    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->text = g_strdup("ada");
    filter->process = g_strdup("!idle");
    g_autoptr(TlRowSet) found = tl_row_set_new(trace, filter, NULL, NULL, NULL);
}

static void print_stacks(int fd, TlTrace *trace, TlStacksKind kind)
{
    g_autoptr(TlStackSamples) samples = tl_stack_samples_new(
        &(TlStackRequest){kind, trace, NULL, NULL, kind == TL_STACKS_THREAD_TIME}, NULL, NULL, NULL);
    g_autoptr(TlStackPatterns) patterns =
        tl_stack_patterns_new((const char *[TL_N_PATTERN_BOXES]){NULL, "1"}, NULL, NULL);
    g_autoptr(TlStackTree) tree = samples != NULL ? tl_stack_tree_new(samples, patterns, NULL, NULL) : NULL;
    g_autoptr(GArray) rows = tree != NULL ? tl_stack_rows_by_name(tree, NULL, NULL) : NULL;
    if (rows == NULL)
        return;
    print_table(fd, tl_stack_rows_to_table(tree, rows, EVENTS_TO_PRINT, FALSE, TRUE));
    tl_stack_export_write(
        &(TlStackExport){tree, .format = (TlStackFormat)MIN(kind, TL_STACKS_EVENTS), .title = "input"}, fd, "output",
        NULL, NULL);
}

static void draw_timeline(int fd, TlTrace *trace)
{
    g_autoptr(TlTimelineOptions) options = tl_timeline_options_new(NULL);
    tl_timeline_options_add_providers(options, TL_ALL_PROVIDERS);
    g_autoptr(TlTimeline) timeline = tl_timeline_new(trace, options, NULL, NULL, NULL);
    if (timeline == NULL)
        return;
    const TlTimelineTrack *tracks[TRACKS_TO_DRAW];
    guint count = MIN(tl_timeline_get_n_tracks(timeline), TRACKS_TO_DRAW);
    for (guint i = 0; i < count; i++)
        tracks[i] = tl_timeline_get_track(timeline, i);
    TlStretch range = tl_timeline_get_range(timeline);
    g_autoptr(GPtrArray) strips =
        tl_timeline_reduce(timeline, tracks, count, &(TlColumns){range.start, range.end, 16}, NULL, NULL);
    for (guint i = 0; strips != NULL && i < count; i++) {
        g_autoptr(TlPick) pick =
            tl_timeline_pick(timeline, tracks[i], strips->pdata[i], 0, range.start / 2 + range.end / 2);
    }
    print_table(fd, tl_timeline_list_top(timeline, range, TRUE, NULL, NULL));
}

void tl_fuzz_examine(TlTrace *trace)
{
    tl_trace_set_extensions(trace, &tl_analysis_extensions);
    int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    print_events(fd, trace);
    for (const TlTableDefinition *const *table = tl_tables; *table != NULL; table++) {
        g_autoptr(TlResult) result = tl_table_query_run(&(TlTableQuery){*table, trace}, NULL, NULL, NULL);
        if (result != NULL)
            tl_result_write(result, TL_FORMAT_JSONL, fd, "output", NULL, NULL);
    }
    for (TlStacksKind kind = TL_STACKS_SAMPLES; kind < TL_STACKS_TABLE; kind++)
        print_stacks(fd, trace, kind);
    draw_timeline(fd, trace);
    print_table(fd, tl_info_list_facts(trace));
    print_table(fd, tl_info_summarize(trace));
    g_free(tl_health_dup_banner(trace, FALSE));
    close(fd);
}
