#include "targets.h"

#include "analysis/health.h"
#include "analysis/info.h"
#include "analysis/registry.h"
#include "query/event-detail.h"
#include "query/export.h"
#include "query/histogram.h"

#include <fcntl.h>
#include <unistd.h>

#define EVENTS_TO_PRINT 200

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
    g_autoptr(TlEventDetail) detail = tl_trace_get_n_events(trace) > 0
                                          ? tl_event_detail_read(trace, tl_trace_get_n_events(trace) / 2, NULL, NULL)
                                          : NULL;
    if (detail != NULL)
        g_free(tl_event_detail_dup_dump(detail));

    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->text = g_strdup("ada");
    filter->process = g_strdup("!idle");
    g_autoptr(TlRowSet) found = tl_row_set_new(trace, filter, NULL, NULL, NULL);
}

void tl_fuzz_examine(TlTrace *trace)
{
    int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    print_events(fd, trace);
    for (const TlSqlTable *table = tl_analysis_tables; table->name != NULL; table++)
        print_table(fd, table->list(trace, NULL, NULL, NULL));
    print_table(fd, tl_info_list_facts(trace));
    print_table(fd, tl_info_summarize(trace));
    g_free(tl_health_dup_banner(trace, FALSE));
    close(fd);
}
