#include "analysis/schedule/threads.h"

#include "analysis/schedule/processes.h"
#include "analysis/schedule/schedule.h"
#include "base/hash.h"
#include "query/rows/row-set.h"

#define SPANS_PER_CHECK 65536

static const TlTableColumn columns[] = {
    {"process", N_("Process"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS},
    {"pid", N_("Process ID"), TL_CELL_INTEGER},
    {"tid", N_("Thread ID"), TL_CELL_INTEGER},
    {"name", N_("Name"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"cpu_ms", N_("CPU MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"ready_ms", N_("Ready MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"blocked_ms", N_("Blocked MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"unknown_ms", N_("Unknown MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"waker_tid", N_("Woken By"), TL_CELL_INTEGER},
    {"waker_name", N_("Waker's Name"), TL_CELL_TEXT},
    {"cpu_basis", N_("CPU From"), TL_CELL_TEXT},
    {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"end_ms", N_("End MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
};

/* The thread that most often woke it, or 0. A wake-up before `start` counts if the thread is still waiting to run then,
 * as it must in a saved slice, where that span is cut. It gives up once the task is cancelled. */
static guint32 find_waker(const TlSpanList *track, gint64 start, gint64 end, const TlTask *task)
{
    g_auto(TlIdMap) counts = {0};
    guint32 best = 0, best_count = 0, n_spans = 0;
    gboolean is_counted = FALSE; /* a blocked span and the ready one after it name the same wake-up */
    TlSpanIter iter = tl_span_list_seek(track, start);
    for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < end;) {
        if (++n_spans % SPANS_PER_CHECK == 0 && !tl_task_check(task, NULL))
            break;
        gint64 woken = span.state == TL_SPAN_BLOCKED ? span.end : span.start;
        if (span.waker != 0 && !(is_counted && span.state == TL_SPAN_READY) && woken < end) {
            guint32 count = tl_id_map_get(&counts, span.waker) + 1;
            tl_id_map_set(&counts, span.waker, count);
            best = count > best_count ? span.waker : best;
            best_count = MAX(best_count, count);
        }
        is_counted = span.state == TL_SPAN_BLOCKED;
    }
    return best;
}

static void add_row(TlTable *table, const TlCatalog *catalog, const TlSchedule *schedule, guint32 index, gint64 start,
                    gint64 end, const TlTask *task)
{
    const TlThread *thread = tl_catalog_get_thread(catalog, index);
    const TlProcess *process = tl_catalog_get_process(catalog, thread->process);
    const TlSpanList *track = tl_schedule_get_thread_track(schedule, index);
    TlUsage usage = tl_schedule_get_thread_usage(schedule, index, start, end);
    if (thread->tid == -1 && usage.cpu <= 0)
        return;

    gboolean is_measured = tl_span_list_get_basis(track) == TL_BASIS_SWITCHES;
    const TlThread *waker = tl_catalog_get_thread(catalog, is_measured ? find_waker(track, start, end, task) : 0);
    tl_table_add_row(table, index,
                     (TlCell[]){
                         tl_cell_text(process->name),
                         tl_cell_id(process->pid),
                         tl_cell_id(thread->tid),
                         tl_cell_text(thread->name),
                         tl_cell_ms(usage.cpu),
                         tl_cell_ms(usage.ready),
                         tl_cell_ms(usage.blocked),
                         tl_cell_ms(usage.unknown),
                         tl_cell_id(waker->tid),
                         tl_cell_text(waker->name),
                         tl_cell_text(tl_cpu_basis_get_word(usage.basis)),
                         tl_cell_ms(thread->start),
                         tl_cell_ms(thread->end),
                     });
}

static gboolean mark_threads(TlEventReader *reader, const guint16 *rows, guint count, guint worker, gpointer data,
                             GError **error)
{
    guint8 *marks = data;
    for (guint i = 0; i < count; i++)
        __atomic_store_n(&marks[reader->block->thread[rows[i]]], TRUE, __ATOMIC_RELAXED);
    return TRUE;
}

static TlTable *list_threads(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, filter, NULL, error);
    const TlSchedule *schedule = matcher != NULL ? tl_schedule_get(trace, task, error) : NULL;
    if (schedule == NULL)
        return NULL;

    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const guint8 *passes = tl_matcher_get_threads(matcher);
    g_autofree guint8 *has_event = NULL;
    if (tl_processes_filter_asks_for_events(filter)) {
        passes = has_event = g_new0(guint8, catalog->threads->len);
        g_autoptr(TlRowSet) rows = tl_row_set_new(trace, filter, NULL, task, error);
        if (rows == NULL || !tl_row_set_scan(rows, TL_BLOCK_THREAD, mark_threads, has_event, task, error))
            return NULL;
    }
    gint64 start = tl_matcher_get_start(matcher), end = tl_matcher_get_end(matcher);
    TlStretch covered = tl_processes_get_listed_range(trace, matcher);
    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        if (passes[i] && thread->start <= covered.end && (thread->end == TL_NO_TIME || thread->end >= covered.start))
            add_row(table, catalog, schedule, i, start, end, task);
        if (!tl_task_check(task, error))
            return NULL;
    }
    tl_table_sort_by_key(table, "cpu_ms", TRUE);
    return g_steal_pointer(&table);
}

const TlTableDefinition tl_threads_table = {
    .name = "threads",
    .title = N_("Threads"),
    .summary = N_("List threads with their time running, ready and blocked"),
    .description = N_("Times are measured from context switches. Without those, CPU time is estimated from CPU samples "
                      "or counters, as cpu_basis says. --process, --start and --end narrow the list and the times."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .sort = "-cpu_ms",
    .list = list_threads,
    .filters_events = TRUE,
    .explain = tl_processes_explain,
    .subject = TL_ROW_THREAD,
};
