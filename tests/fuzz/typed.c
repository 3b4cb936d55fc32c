#include "targets.h"

#include "analysis/registry.h"
#include "analysis/stacks/patterns.h"
#include "query/engine/query.h"
#include "query/events/export.h"
#include "query/filter/find.h"
#include "support/archive.h"

#include <fcntl.h>
#include <unistd.h>

#define LAYOUT_HEAD "provider Shop\nmap Tier 0=Basic 1=Gold\n"
#define LAYOUT_FIELDS " id:i32 who:astr tier:u8@Tier sizes:i32[2] order:{ total:f64 }"

enum {
    WHERE,
    TEXT,
    PROCESS,
    TYPE,
    START,
    END,
    COLUMNS,
    SORT,
    GROUP_BY,
    MEASURE,
    ACTIVITY,
    FIND,
    N_BOXES
};

static TlTrace *make_trace(void)
{
    static const guint8 payload[] = "\x2a\0\0\0Zo\xc3\xab\0\x01\x07\0\0\0\x08\0\0\0\0\0\0\0\0\0\xf8\x3f";
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    guint32 process = tl_catalog_add_process(archive->catalog, 0, 1240);
    guint32 thread = tl_catalog_add_thread(archive->catalog, process, 7);
    tl_catalog_get_process(archive->catalog, process)->name = "shop";
    guint32 types[] = {
        tl_test_archive_add_type(archive, LAYOUT_HEAD "event 1 v0 Order/Start opcode=1" LAYOUT_FIELDS, 0),
        tl_test_archive_add_type(archive, LAYOUT_HEAD "event 2 v0 Order/Stop opcode=2" LAYOUT_FIELDS, 0),
    };
    for (guint i = 0; i < 12; i++) {
        TlGuid activity = {{1 + i / 2}};
        TlEvent event = {i * TL_NS_PER_MS,      types[i % 2],       thread,
                         .activity = &activity, .payload = payload, .size = sizeof payload - 1 - i / 4};
        tl_sink_add_event(archive->sink, &event);
    }
    TlTrace *trace = tl_test_archive_finish(archive);
    tl_trace_set_extensions(trace, &tl_analysis_extensions);
    return trace;
}

static TlTrace *get_trace(void)
{
    static TlTrace *trace;
    return trace != NULL ? trace : (trace = make_trace());
}

/* Always N_BOXES lines, of which the missing ones are empty. */
static GStrv split_boxes(const guint8 *data, gsize size)
{
    g_autofree char *text = g_strndup(size > 0 ? (const char *)data : "", size);
    g_autofree char *padding = g_strnfill(N_BOXES, '\n');
    g_autofree char *padded = g_strconcat(text, padding, NULL);
    return g_strsplit(padded, "\n", N_BOXES + 1);
}

void tl_fuzz_query(const guint8 *data, gsize size)
{
    g_auto(GStrv) boxes = split_boxes(data, size);
    TlTrace *trace = get_trace();
    TlInputPlace place = {0};
    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->where = g_strdup(boxes[WHERE]);
    filter->text = g_strdup(boxes[TEXT]);
    filter->process = g_strdup(boxes[PROCESS]);
    filter->activity = g_strdup(boxes[ACTIVITY]);
    filter->type_patterns = g_strdupv((char *[]){boxes[TYPE], NULL});
    gint64 start, end;
    if (tl_time_input_parse_range(trace, boxes[START], boxes[END], TL_ZONE_UTC, &start, &end, &place, NULL)) {
        filter->start = start;
        filter->end = end;
    }
    g_autoptr(TlRowSet) rows = tl_row_set_new(trace, filter, &place, NULL, NULL);
    if (rows == NULL)
        return;
    guint64 found;
    tl_find_row(rows, boxes[FIND], TL_NO_ROW, FALSE, &found, &place, NULL, NULL);
    TlQuery query = {.group_by = boxes[GROUP_BY], .measure = boxes[MEASURE]};
    g_autoptr(TlResult) groups = *query.group_by != '\0' ? tl_query_run(rows, &query, &place, NULL, NULL) : NULL;
    g_autoptr(TlEventColumns) columns = tl_event_columns_new(trace, filter, boxes[COLUMNS], NULL, &place, NULL);
    int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (groups != NULL)
        tl_result_write(groups, TL_FORMAT_CSV, fd, "output", NULL, NULL);
    if (columns != NULL)
        tl_export_write(&(TlExport){rows, columns, TL_FORMAT_CSV, TL_NO_LIMIT, boxes[SORT]}, fd, "output", NULL, NULL);
    close(fd);
}

/* The line after the boxes is a frame's name. */
void tl_fuzz_patterns(const guint8 *data, gsize size)
{
    g_auto(GStrv) boxes = split_boxes(data, size);
    g_autoptr(TlStackPatterns) patterns = tl_stack_patterns_new((const char *const *)boxes, NULL, NULL);
    g_autofree char *frame = g_utf8_make_valid(boxes[TL_N_PATTERN_BOXES], -1);
    g_auto(TlFrameTreatment) treatment = {0};
    if (patterns == NULL)
        return;
    tl_stack_patterns_match(patterns, frame, frame, FALSE, &treatment, NULL);
    g_autofree char *exact = tl_stack_pattern_dup_for_names((const char *[]){frame, NULL});
    g_autofree char *added = tl_stack_pattern_dup_added(boxes[TL_PATTERNS_GROUP], exact, TRUE);
    g_free(tl_stack_pattern_dup_removed(added, exact));
}
