/* Recordings of a whole machine that a tool has cut down to some processes.
 *
 * Such a file keeps the switches between a chosen process and any other, so the others seem to run or wait for seconds.
 * It gives itself away by switches that do not follow on from each other. The chosen processes are those with a CPU
 * sample or a switch to or from the idle thread; nothing is known of the rest, nor of when a processor was idle.
 */
#include "analysis/schedule/data.h"

/* Lost buffers break far fewer than one switch in this many. */
#define SWITCHES_PER_BREAK 20

/* A saved slice or selection is too small to judge by, and lists what it lacks as gaps. */
static gboolean is_cut_down(const TlScheduleHost *host)
{
    return host->sees_all && !host->is_slice && !host->is_selection && host->n_breaks > 0 &&
           host->n_breaks >= host->n_switches / SWITCHES_PER_BREAK;
}

static gboolean lacks_owner_throughout(const TlGap *gap)
{
    return gap->reason == TL_GAP_NOT_SELECTED && gap->events & TL_EVENTS_SCHEDULING && gap->start == TL_NO_TIME &&
           gap->end == TL_NO_TIME && (gap->process != 0 || gap->thread != 0);
}

gboolean tl_schedule_has_left_out_gaps(const TlCatalog *catalog)
{
    for (guint i = 0; i < catalog->gaps->len; i++) {
        if (lacks_owner_throughout(catalog->gaps->pdata[i]))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_own_records(const TlSchedule *schedule, guint32 process)
{
    guint n_threads;
    const guint32 *threads = tl_schedule_get_threads(schedule, process, &n_threads);
    for (guint i = 0; i < n_threads; i++) {
        if (schedule->threads[threads[i]].has_own_records)
            return TRUE;
    }
    return FALSE;
}

static void mark_threads(TlSchedule *schedule, const TlCatalog *catalog)
{
    g_autofree guint8 *is_listed = g_new0(guint8, schedule->n_processes);
    g_autofree guint8 *is_chosen = g_new0(guint8, schedule->n_processes);
    for (guint i = 0; i < catalog->gaps->len; i++) {
        const TlGap *gap = catalog->gaps->pdata[i];
        if (lacks_owner_throughout(gap) && gap->thread != 0)
            schedule->threads[gap->thread].is_left_out = TRUE;
        else if (lacks_owner_throughout(gap))
            is_listed[gap->process] = TRUE;
    }
    for (guint32 i = 1; i < schedule->n_processes; i++)
        is_chosen[i] = has_own_records(schedule, i);
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        const TlThread *entry = tl_catalog_get_thread(catalog, i);
        TlScheduleThread *thread = &schedule->threads[i];
        TlScheduleHost *host = &schedule->hosts[thread->host];
        thread->is_left_out |= is_listed[entry->process] || (is_cut_down(host) && entry->tid > 0 &&
                                                             !thread->has_own_records && !is_chosen[entry->process]);
        host->lacks_processes |= thread->is_left_out;
    }
}

static void make_unknown(TlSchedule *schedule, guint32 index)
{
    const TlThread *entry = tl_catalog_get_thread(tl_trace_get_catalog(schedule->trace), index);
    TlScheduleThread *thread = &schedule->threads[index];
    gint64 end = entry->end != TL_NO_TIME ? entry->end : G_MAXINT64;
    tl_span_list_free(thread->track);
    thread->track = tl_span_list_new(TL_BASIS_SWITCHES, index, TL_NO_CPU, schedule->waits, schedule->store);
    for (TlStretch part = {.end = entry->start};
         tl_coverage_find(&schedule->hosts[thread->host].switches, part.end, end, &part);)
        tl_span_list_add_joined(thread->track, part.start, part.end, TL_MARK_UNKNOWN, 0, 0);
}

static void keep_chosen_runs(TlSchedule *schedule, TlProcessor *processor)
{
    TlSpanList *track = tl_span_list_new(TL_BASIS_SWITCHES, 0, processor->number, schedule->waits, schedule->store);
    TlSpanIter iter = tl_span_list_seek(processor->track, G_MININT64);
    for (TlSpan span; tl_span_iter_next(&iter, &span);) {
        if (span.state == TL_SPAN_RUNNING && span.thread != 0 && !schedule->threads[span.thread].is_left_out)
            tl_span_list_add(track, span.start, span.end, TL_MARK_RUNNING, span.thread);
    }
    tl_span_list_free((TlSpanList *)processor->track);
    processor->track = track;
}

void tl_schedule_forget_left_out(TlSchedule *schedule)
{
    mark_threads(schedule, tl_trace_get_catalog(schedule->trace));
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        if (schedule->threads[i].is_left_out)
            schedule->caveats |= TL_CAVEAT_CUT_DOWN;
        if (schedule->threads[i].is_left_out && schedule->threads[i].track != NULL)
            make_unknown(schedule, i);
    }
    for (guint i = 0; i < schedule->processors->len; i++) {
        TlProcessor *processor = &g_array_index(schedule->processors, TlProcessor, i);
        if (schedule->hosts[processor->host].lacks_processes)
            keep_chosen_runs(schedule, processor);
    }
}

void tl_schedule_list_left_out(const TlSchedule *schedule, GArray *gaps)
{
    const TlCatalog *catalog = tl_trace_get_catalog(schedule->trace);
    g_autofree guint8 *is_listed = g_new0(guint8, schedule->n_processes);
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        guint32 process = tl_catalog_get_thread(catalog, i)->process;
        if (!schedule->threads[i].is_left_out || is_listed[process])
            continue;
        TlGap gap = {.source = schedule->threads[i].host,
                     .cpu = -1,
                     .process = process,
                     .thread = process != 0 ? 0 : i,
                     .start = TL_NO_TIME,
                     .end = TL_NO_TIME,
                     .events = TL_EVENTS_SCHEDULING | TL_EVENTS_SAMPLES,
                     .reason = TL_GAP_NOT_SELECTED};
        g_array_append_val(gaps, gap);
        is_listed[process] = process != 0;
    }
}
