#include "collect/session/upkeep.h"

#include "base/sort/compare.h"

#include <errno.h>
#include <sched.h>

#define SWEEP_INTERVAL (2 * TL_NS_PER_SECOND)
#define SWEEPS_PER_EXIT_CHECK 5
#define ROW_BYTES 100    /* of a process and its thread in the file, less the command line */
#define ROWS_SHARE 4     /* the rows of ended threads get a quarter of a circular file */
#define FEW_THREADS 1000 /* so many are not worth retiring */
/* How long after a thread's end its events may still arrive: usually, and from a source that has fallen behind. */
#define LATE_EVENT_TIME (3 * TL_NS_PER_SECOND)
#define MAX_LATE_EVENT_TIME (10 * TL_NS_PER_SECOND)

static void end_if_gone(gint64 id, gint64 *end, gint64 now)
{
    if (*end == TL_NO_TIME && id > 0 && id <= G_MAXINT32 && sched_getscheduler((pid_t)id) < 0 && errno == ESRCH)
        *end = now;
}

/* No source reports the exit of a waker outside the target, and an exit record may be lost. */
static void find_missed_exits(const TlCatalog *catalog, gint64 now)
{
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        TlThread *thread = tl_catalog_get_thread(catalog, i);
        end_if_gone(thread->tid, &thread->end, now);
    }
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        TlProcess *process = tl_catalog_get_process(catalog, i);
        end_if_gone(process->pid, &process->end, now);
    }
}

/* What a thread that ends takes of the file, judging by those whose command lines are still in memory. */
static gint64 estimate_row_bytes(const TlCatalog *catalog, gint64 since)
{
    gint64 bytes = 0, count = 0;
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        const TlProcess *process = tl_catalog_get_process(catalog, thread->process);
        if (thread->tid <= 0 || thread->end < since)
            continue;
        count++;
        if (thread->tid == process->pid && process->command_line != NULL)
            bytes += (gint64)strlen(process->command_line);
    }
    return ROW_BYTES + bytes / MAX(count, 1);
}

static gboolean expire(TlUpkeep *upkeep, const TlCatalog *catalog, gint64 now)
{
    gint64 fitting = upkeep->circular_size / ROWS_SHARE / estimate_row_bytes(catalog, now - LATE_EVENT_TIME);
    guint most = (guint)MIN(upkeep->max_ended, fitting);
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        if (thread->tid > 0 && thread->end > MAX(upkeep->expired, upkeep->forgotten))
            g_array_append_val(ends, thread->end);
    }
    if (ends->len <= most)
        return FALSE;
    g_array_sort(ends, tl_compare_times);
    upkeep->expired = g_array_index(ends, gint64, ends->len - most - 1);
    tl_writer_expire(upkeep->writer, upkeep->expired);
    return TRUE;
}

gboolean tl_upkeep_run(TlUpkeep *upkeep, gint64 now)
{
    const TlCatalog *catalog = tl_writer_get_sink(upkeep->writer)->catalog;
    gboolean has_many = catalog->threads->len > FEW_THREADS || upkeep->expired > 0;
    gint64 forgotten = tl_writer_get_forgotten_time(upkeep->writer);
    if (has_many && forgotten > upkeep->forgotten)
        tl_tracker_retire(upkeep->tracker, forgotten - LATE_EVENT_TIME);
    upkeep->forgotten = MAX(forgotten, 0);
    if (now < upkeep->next_sweep)
        return FALSE;
    upkeep->next_sweep = now + SWEEP_INTERVAL;

    if (has_many && upkeep->circular_size == 0)
        tl_tracker_drop(upkeep->tracker, now - MAX_LATE_EVENT_TIME - upkeep->look_back);
    gboolean has_expired = upkeep->circular_size != 0 && expire(upkeep, catalog, now);
    tl_writer_free_unused_labels(upkeep->writer, now - LATE_EVENT_TIME);
    if (has_many && ++upkeep->n_sweeps % SWEEPS_PER_EXIT_CHECK == 0)
        find_missed_exits(catalog, now);
    return has_expired;
}
