#include "model/tracker.h"

#include "base/hash.h"

struct TlTracker {
    TlCatalog *catalog; /* lent */
    guint32 source;
    TlIdMap processes; /* pid -> the current process */
    TlIdMap threads;   /* tid -> the current thread */
    TlIdMap stand_ins; /* process -> its thread with no tid */
    TlIdMap zero_tids; /* process -> its thread with a tid of 0 */
    gboolean allows_late_starts;
};

TlTracker *tl_tracker_new(TlCatalog *catalog, guint32 source)
{
    TlTracker *tracker = g_new0(TlTracker, 1);
    tracker->catalog = catalog;
    tracker->source = source;
    return tracker;
}

void tl_tracker_free(TlTracker *tracker)
{
    tl_id_map_clear(&tracker->processes);
    tl_id_map_clear(&tracker->threads);
    tl_id_map_clear(&tracker->stand_ins);
    tl_id_map_clear(&tracker->zero_tids);
    g_free(tracker);
}

static guint32 add_process(TlTracker *tracker, gint64 pid)
{
    guint32 process = tl_catalog_add_process(tracker->catalog, tracker->source, pid);
    tl_id_map_set(&tracker->processes, (guint64)pid, process);
    return process;
}

static guint32 add_thread(TlTracker *tracker, guint32 process, gint64 tid)
{
    guint32 thread = tl_catalog_add_thread(tracker->catalog, process, tid);
    tl_id_map_set(&tracker->threads, (guint64)tid, thread);
    return thread;
}

guint32 tl_tracker_get_process(TlTracker *tracker, gint64 pid)
{
    if (pid < 0)
        return 0;
    guint32 process = tl_id_map_get(&tracker->processes, (guint64)pid);
    return process != 0 ? process : add_process(tracker, pid);
}

/* Neither -1 nor 0 tells one thread of a machine: each process has its own, made once. */
static guint32 get_own_thread(TlTracker *tracker, TlIdMap *map, guint32 process, gint64 tid)
{
    guint32 thread = tl_id_map_get(map, process);
    if (thread == 0) {
        thread = tl_catalog_add_thread(tracker->catalog, process, tid);
        tl_id_map_set(map, process, thread);
    }
    return thread;
}

guint32 tl_tracker_get_thread(TlTracker *tracker, gint64 pid, gint64 tid)
{
    guint32 process = tl_tracker_get_process(tracker, tid == 0 && pid < 0 ? 0 : pid);
    if (tid == 0)
        return get_own_thread(tracker, &tracker->zero_tids, process, 0);
    if (tid < 0)
        return process != 0 ? get_own_thread(tracker, &tracker->stand_ins, process, -1) : 0;

    guint32 thread = tl_id_map_get(&tracker->threads, (guint64)tid);
    if (thread == 0)
        return add_thread(tracker, process, tid);
    TlThread *entry = tl_catalog_get_thread(tracker->catalog, thread);
    if (entry->process == 0)
        entry->process = process;
    return process == 0 || entry->process == process ? thread : add_thread(tracker, process, tid);
}

void tl_tracker_allow_late_starts(TlTracker *tracker)
{
    tracker->allows_late_starts = TRUE;
}

static gboolean is_earlier_life(const TlTracker *tracker, const char *name, gint64 start, gint64 end, gint64 time)
{
    if (tracker->allows_late_starts)
        return end != TL_NO_TIME && end < time;
    return name != NULL || start != TL_NO_TIME || end != TL_NO_TIME;
}

guint32 tl_tracker_start_process(TlTracker *tracker, gint64 pid, gint64 time)
{
    guint32 process = tl_tracker_get_process(tracker, pid);
    const TlProcess *entry = tl_catalog_get_process(tracker->catalog, process);
    if (is_earlier_life(tracker, entry->name, entry->start, entry->end, time))
        process = add_process(tracker, pid);
    if (process != 0)
        tl_catalog_get_process(tracker->catalog, process)->start = time;
    return process;
}

guint32 tl_tracker_start_thread(TlTracker *tracker, gint64 pid, gint64 tid, gint64 time)
{
    guint32 thread = tl_tracker_get_thread(tracker, pid, tid);
    if (tid <= 0)
        return thread;
    const TlThread *entry = tl_catalog_get_thread(tracker->catalog, thread);
    if (is_earlier_life(tracker, entry->name, entry->start, entry->end, time))
        thread = add_thread(tracker, tl_tracker_get_process(tracker, pid), tid);
    if (thread != 0)
        tl_catalog_get_thread(tracker->catalog, thread)->start = time;
    return thread;
}
