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
    GArray *spare_processes; /* guint32: retired entries */
    GArray *spare_threads;
};

TlTracker *tl_tracker_new(TlCatalog *catalog, guint32 source)
{
    TlTracker *tracker = g_new0(TlTracker, 1);
    tracker->catalog = catalog;
    tracker->source = source;
    tracker->spare_processes = g_array_new(FALSE, FALSE, sizeof(guint32));
    tracker->spare_threads = g_array_new(FALSE, FALSE, sizeof(guint32));
    return tracker;
}

void tl_tracker_free(TlTracker *tracker)
{
    tl_id_map_clear(&tracker->processes);
    tl_id_map_clear(&tracker->threads);
    tl_id_map_clear(&tracker->stand_ins);
    tl_id_map_clear(&tracker->zero_tids);
    g_array_unref(tracker->spare_processes);
    g_array_unref(tracker->spare_threads);
    g_free(tracker);
}

/* Moves the entry just added, `index`, into the place of a spare one if there is any. */
static guint32 settle(GPtrArray *entries, GArray *spares, guint32 index)
{
    if (spares->len == 0 || index == 0)
        return index;
    guint32 spare = g_array_index(spares, guint32, spares->len - 1);
    g_array_set_size(spares, spares->len - 1);
    g_ptr_array_remove_index_fast(entries, spare);
    return spare;
}

static guint32 new_thread(TlTracker *tracker, guint32 process, gint64 tid)
{
    return settle(tracker->catalog->threads, tracker->spare_threads,
                  tl_catalog_add_thread(tracker->catalog, process, tid));
}

static guint32 new_process(TlTracker *tracker, gint64 pid)
{
    return settle(tracker->catalog->processes, tracker->spare_processes,
                  tl_catalog_add_process(tracker->catalog, tracker->source, pid));
}

static guint32 add_process(TlTracker *tracker, gint64 pid)
{
    guint32 process = new_process(tracker, pid);
    tl_id_map_set(&tracker->processes, (guint64)pid, process);
    return process;
}

static guint32 add_thread(TlTracker *tracker, guint32 process, gint64 tid)
{
    guint32 thread = new_thread(tracker, process, tid);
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
        thread = new_thread(tracker, process, tid);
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

guint32 tl_tracker_split_process(TlTracker *tracker, guint32 index, gint64 time)
{
    TlProcess *later = tl_catalog_get_process(tracker->catalog, index);
    guint32 earlier = new_process(tracker, later->pid);
    if (earlier == 0)
        return 0;
    TlProcess *entry = tl_catalog_get_process(tracker->catalog, earlier);
    *entry = *later;
    entry->has_exit_code = FALSE;
    entry->end = later->start = time;
    guint32 stand_in = tl_id_map_get(&tracker->stand_ins, index);
    if (stand_in != 0) {
        tl_catalog_get_thread(tracker->catalog, stand_in)->process = earlier;
        tl_id_map_set(&tracker->stand_ins, index, 0);
    }
    return earlier;
}

static void forget(TlIdMap *map, guint64 key, guint32 index)
{
    if (tl_id_map_get(map, key) == index)
        tl_id_map_set(map, key, 0);
}

static gboolean ended_before(gint64 end, gint64 time)
{
    return end != TL_NO_TIME && end < time;
}

/* Forgets the ids of what had ended, and makes spares of the entries or drops them. A retired entry keeps its end until
 * it is reused, so each call finds all the spare ones anew. */
static void release(TlTracker *tracker, gint64 time, gboolean drops)
{
    TlCatalog *catalog = tracker->catalog;
    g_autofree guint8 *stays = tl_catalog_find_living(catalog, time);

    g_array_set_size(tracker->spare_threads, 0);
    for (guint32 i = catalog->threads->len; i-- > 1;) {
        TlThread *thread = tl_catalog_get_thread(catalog, i);
        if (tl_catalog_is_dropped(thread) ||
            (stays[thread->process] && (thread->tid == 0 || !ended_before(thread->end, time))))
            continue;
        forget(&tracker->threads, (guint64)thread->tid, i);
        forget(&tracker->stand_ins, thread->process, i);
        forget(&tracker->zero_tids, thread->process, i);
        if (drops) {
            tl_catalog_drop_thread(catalog, i);
            continue;
        }
        if (!stays[thread->process])
            *thread = (TlThread){-1, 0, NULL, TL_NO_TIME, tl_catalog_get_process(catalog, thread->process)->end};
        g_array_append_val(tracker->spare_threads, i);
    }
    g_array_set_size(tracker->spare_processes, 0);
    for (guint32 i = catalog->processes->len; i-- > 1;) {
        const TlProcess *process = tl_catalog_get_process(catalog, i);
        if (stays[i] || tl_catalog_is_dropped(process))
            continue;
        forget(&tracker->processes, (guint64)process->pid, i);
        if (drops)
            tl_catalog_drop_process(catalog, i);
        else
            g_array_append_val(tracker->spare_processes, i);
    }
}

void tl_tracker_retire(TlTracker *tracker, gint64 time)
{
    release(tracker, time, FALSE);
}

void tl_tracker_drop(TlTracker *tracker, gint64 time)
{
    release(tracker, time, TRUE);
}
