#include "analysis/schedule/blocking-stack.h"

#include "analysis/schedule/schedule.h"
#include "facts/binder.h"

static const char *const kinds[] = {"switch", "switch.traced", "switch.out"};
static const TlFactSet facts = {kinds, G_N_ELEMENTS(kinds)};

typedef struct {
    const TlBinder *binder;
    const TlSchedule *schedule;
} State;

static gboolean is_switch(TlTrace *trace, guint32 type)
{
    return tl_binder_get_kinds(tl_binder_get(trace, &facts), type) != 0;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    State state = {tl_binder_get(trace, &facts), tl_schedule_get(trace, task, error)};
    return state.schedule != NULL ? g_memdup2(&state, sizeof state) : NULL;
}

static gconstpointer prepare(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, g_free};
    return tl_trace_get_memo(trace, &memo, task, error);
}

/* Formats differ in which thread owns a switch, but the old one is whoever had the processor just before. */
static guint32 find_old_thread(const TlSchedule *schedule, guint32 host, guint32 cpu, gint64 time)
{
    guint count;
    TlSpan span;
    const TlProcessor *processors = tl_schedule_get_processors(schedule, &count);
    for (guint i = 0; i < count; i++)
        if (processors[i].host == host && processors[i].number == cpu)
            return tl_span_list_find(processors[i].track, time - 1, &span) ? span.thread : 0;
    return 0;
}

static TlCell get(gconstpointer data, TlEventReader *reader)
{
    const State *state = data;
    if (tl_binder_get_kinds(state->binder, tl_event_reader_get_type(reader)) == 0)
        return tl_cell_null();
    const TlBlock *block = reader->block;
    gint64 time = block->time[reader->row];
    guint32 host = tl_catalog_get_source(tl_trace_get_catalog(reader->trace), block->source[reader->row])->host;
    guint32 thread = find_old_thread(state->schedule, host, block->cpu[reader->row], time);
    TlSpan span;
    gboolean found = tl_span_list_find(tl_schedule_get_thread_track(state->schedule, thread), time, &span);
    return tl_cell_boolean(found && span.state != TL_SPAN_RUNNING && span.stack != 0);
}

const TlComputedColumn tl_column_blocking_stack = {
    "HasBlockingStack", .needs = TL_BLOCK_TIME | TL_BLOCK_CPU | TL_BLOCK_SOURCE, is_switch, prepare, get};
