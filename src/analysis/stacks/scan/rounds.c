#include "analysis/stacks/scan/rounds.h"

#include "store/walk.h"

#define USUAL_INTERVAL TL_NS_PER_MS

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

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlRounds *rounds = g_new(TlRounds, 1);
    *rounds = (TlRounds){g_new0(Process, catalog->processes->len), catalog->processes->len};
    g_autofree guint8 *wanted = g_new(guint8, tl_trace_get_n_types(trace));
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++)
        wanted[i] = (tl_trace_get_type(trace, i)->stored->flags & TL_TYPE_WALL_SAMPLE) != 0;

    g_autofree guint *last_round = g_new0(guint, catalog->threads->len);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, TL_BLOCK_THREAD | TL_BLOCK_SOURCE, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        Process *process = &rounds->processes[tl_catalog_get_thread(catalog, event->thread)->process];
        if (process->starts == NULL) {
            gint64 interval = tl_catalog_get_source(catalog, event->source)->sample_interval;
            *process = (Process){g_array_new(FALSE, FALSE, sizeof(gint64)), interval > 0 ? interval : USUAL_INTERVAL};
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
    static const TlMemo memo = {build, free_rounds};
    return tl_trace_get_memo(trace, &memo, task, error);
}

gint64 tl_rounds_get_length(const TlRounds *rounds, guint32 index, gint64 time)
{
    const Process *process = &rounds->processes[index];
    if (process->starts == NULL)
        return USUAL_INTERVAL;
    const gint64 *starts = (const gint64 *)process->starts->data;
    guint low = 0, high = process->starts->len;
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        *(starts[middle] <= time ? &low : &high) = middle;
    }
    gint64 length = high < process->starts->len ? starts[high] - starts[low] : G_MAXINT64;
    return length <= process->interval + LONGEST_DELAY ? length : process->interval;
}
