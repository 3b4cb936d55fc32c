#include "analysis/schedule/blocking-stack.h"

#include "analysis/schedule/schedule.h"

static gboolean is_switch(TlTrace *trace, guint32 type)
{
    const char *name = tl_trace_get_type(trace, type)->name;
    return g_str_has_suffix(name, "/Thread/CSwitch") || g_str_equal(name, "sched/sched_switch") ||
           g_str_has_suffix(name, "/Switch/Out");
}

static gconstpointer prepare(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_schedule_get(trace, task, error);
}

/* Formats differ in which thread owns a switch, but the old one is whoever had the processor just before. */
static guint32 find_old_thread(const TlSchedule *schedule, guint32 host, guint32 cpu, gint64 time)
{
    guint count;
    TlSpan span;
    const TlProcessor *processors = tl_schedule_get_processors(schedule, &count);
    for (guint i = 0; i < count; i++)
        if (processors[i].host == host && processors[i].number == cpu)
            return tl_track_find(processors[i].track, time - 1, &span) ? span.thread : 0;
    return 0;
}

static TlDatum get(gconstpointer schedule, TlEventReader *reader)
{
    if (!is_switch(reader->trace, tl_event_reader_get_type(reader)))
        return (TlDatum){TL_DATUM_NONE};
    const TlBlock *block = reader->block;
    gint64 time = block->time[reader->row];
    guint32 host = tl_catalog_get_source(tl_trace_get_catalog(reader->trace), block->source[reader->row])->host;
    guint32 thread = find_old_thread(schedule, host, block->cpu[reader->row], time);
    TlSpan span;
    gboolean found = tl_track_find(tl_schedule_get_thread_track(schedule, thread), time, &span);
    return (TlDatum){TL_DATUM_BOOL, .number = found && span.state != TL_SPAN_RUNNING && span.stack != 0};
}

const TlComputedColumn tl_column_blocking_stack = {
    "HasBlockingStack", .needs = TL_BLOCK_TIME | TL_BLOCK_CPU | TL_BLOCK_SOURCE, is_switch, prepare, get};
