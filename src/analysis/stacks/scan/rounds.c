#include "analysis/stacks/scan/rounds.h"

#include "analysis/stacks/sample-weight.h"
#include "base/search.h"
#include "store/memo-file.h"
#include "store/walk.h"

/* After a longer silence events were lost or sampling was off, and the round counts as one interval. */
#define LONGEST_DELAY (500 * TL_NS_PER_MS)

typedef struct {
    GArray *starts; /* gint64; NULL without samples */
    gint64 interval;
} Process;

struct TlRounds {
    Process *processes;
    guint n_processes;
};

static void free_rounds(gpointer data)
{
    TlRounds *rounds = data;
    for (guint i = 0; i < rounds->n_processes; i++)
        g_clear_pointer(&rounds->processes[i].starts, g_array_unref);
    g_free(rounds->processes);
    g_free(rounds);
}

static guint8 *dup_sample_types(const TlTrace *trace)
{
    guint8 *wanted = g_new(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++)
        wanted[i] = (tl_trace_get_type(trace, i)->stored->flags & TL_TYPE_WALL_SAMPLE) != 0;
    return wanted;
}

static TlRounds *rounds_new(const TlTrace *trace)
{
    guint n_processes = tl_trace_get_catalog(trace)->processes->len;
    return g_memdup2(&(TlRounds){g_new0(Process, n_processes), n_processes}, sizeof(TlRounds));
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    TlRounds *rounds = result != NULL ? result : rounds_new(trace);
    for (guint i = 0; i < rounds->n_processes; i++) {
        tl_memo_file_optional_array(file, &rounds->processes[i].starts, sizeof(gint64), NULL);
        tl_memo_file_value(file, rounds->processes[i].interval);
    }
    return rounds;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlRounds *rounds = rounds_new(trace);
    g_autofree guint8 *wanted = dup_sample_types(trace);

    g_autofree guint *last_round = g_new0(guint, catalog->threads->len);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, TL_BLOCK_THREAD | TL_BLOCK_SOURCE, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        Process *process = &rounds->processes[tl_catalog_get_thread(catalog, event->thread)->process];
        if (process->starts == NULL) {
            gint64 interval = tl_catalog_get_source(catalog, event->source)->sample_interval;
            *process = (Process){g_array_new(FALSE, FALSE, sizeof(gint64)),
                                 interval > 0 ? interval : TL_USUAL_SAMPLE_INTERVAL};
        }
        if (last_round[event->thread] == process->starts->len)
            g_array_append_val(process->starts, event->time);
        last_round[event->thread] = process->starts->len;
    }
    if (!tl_task_check(task, error))
        g_clear_pointer(&rounds, free_rounds);
    return rounds;
}

const TlRounds *tl_rounds_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, free_rounds, "rounds of samples", transfer};
    return tl_trace_get_memo(trace, &memo, task, error);
}

/* The index of the last round that starts at or before `time`, or else 0. */
static guint find_round(const Process *process, gint64 time)
{
    gsize n_started = TL_PARTITION_POINT(process->starts->len, i, g_array_index(process->starts, gint64, i) <= time);
    return (guint)MAX(n_started, 1) - 1;
}

gint64 tl_rounds_get_length(const TlRounds *rounds, guint32 index, gint64 time)
{
    const Process *process = &rounds->processes[index];
    if (process->starts == NULL)
        return TL_USUAL_SAMPLE_INTERVAL;
    const gint64 *starts = (const gint64 *)process->starts->data;
    guint round = find_round(process, time);
    gint64 length = round + 1 < process->starts->len ? starts[round + 1] - starts[round] : G_MAXINT64;
    return length <= process->interval + LONGEST_DELAY ? length : process->interval;
}

/* Whether a sample outside the range is in the round at one of its edges, or starts the round after it. */
static gboolean is_at_edge(const Process *process, gint64 time, gint64 start, gint64 end)
{
    if (time <= end)
        return time < start && find_round(process, time) == find_round(process, start);
    guint round = find_round(process, time), last = find_round(process, end);
    return round == last || (round == last + 1 && time == g_array_index(process->starts, gint64, round));
}

gboolean tl_rounds_find_context(TlTrace *trace, gint64 start, gint64 end, GArray *positions, const TlTask *task,
                                GError **error)
{
    const TlRounds *rounds = tl_rounds_get(trace, task, error);
    if (rounds == NULL)
        return FALSE;
    g_autofree guint8 *wanted = dup_sample_types(trace);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, TL_BLOCK_THREAD, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        const Process *process =
            &rounds->processes[tl_catalog_get_thread(tl_trace_get_catalog(trace), event->thread)->process];
        if (process->starts != NULL && is_at_edge(process, event->time, start, end))
            g_array_append_vals(positions, &(guint64){tl_walk_get_position(walk)}, 1);
    }
    return tl_task_check(task, error);
}
