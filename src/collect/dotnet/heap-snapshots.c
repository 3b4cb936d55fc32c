#include "collect/dotnet/heap-snapshots.h"

#include "base/units.h"
#include "collect/proc/cgroups.h"
#include "collect/proc/procfs.h"

#define PROVIDER "Tracelark"
#define BEGIN_ID 20
#define END_ID 21

#define COST N_("A heap snapshot pauses %s for about %s, and needs about %s of memory in it.")

/* Translators: a process, and then a reason such as "was refused". */
#define FAILURE N_("A heap snapshot of %s %s.")

/* An object takes 32 bytes of events and a reference 12. So the events are about as large as a typical heap, and twice
 * as large as one that holds nothing but the smallest objects. The runtime allocates only what it fills of a buffer. */
#define WORST_FACTOR 2
#define SPARE_MB 16

/* The rest is for the collection itself, and for the buffers of the other sessions. */
#define USABLE_SHARE 0.7

#define PAUSE_NS_PER_BYTE 2

/* Type, GCHeapDump, GCHeapCollect and GCHeapAndTypeNames. With GC too, another session's events would come twice. */
const TlProviderSpec tl_heap_snapshot_provider = {
    .name = "Microsoft-Windows-DotNETRuntime",
    .keywords = 0x1980000,
    .level = 4,
};

guint64 tl_heap_snapshot_estimate_bytes(pid_t pid)
{
    return tl_procfs_read_private_bytes(pid);
}

static char *dup_pause(guint64 bytes)
{
    return tl_duration_dup_text((gint64)MIN(bytes, (guint64)G_MAXINT64 / PAUSE_NS_PER_BYTE) * PAUSE_NS_PER_BYTE);
}

char *tl_heap_snapshot_dup_cost(guint64 bytes)
{
    if (bytes == 0)
        return g_strdup(_("A heap snapshot pauses a .NET process for about 2 s a GB, and needs about as much memory "
                          "again as the process has."));
    g_autofree char *needed = tl_size_dup_text(bytes), *pause = dup_pause(bytes);
    return g_strdup_printf(_(COST), _("the target"), pause, needed);
}

void tl_heap_snapshots_fail(TlHeapSnapshots *snapshots, const TlSourceContext *context, const char *label,
                            const char *reason)
{
    g_autofree char *phrase = tl_phrase_new(FAILURE, label, reason);
    g_free(snapshots->failure);
    snapshots->failure = tl_phrase_translate(phrase);
    tl_source_context_warn(context, TL_FAULT_WARNING, FAILURE, label, reason);
}

guint tl_heap_snapshots_plan(TlHeapSnapshots *snapshots, const TlSourceContext *context, pid_t pid, const char *label)
{
    guint64 bytes = tl_heap_snapshot_estimate_bytes(pid);
    guint64 room = (guint64)((double)tl_cgroups_read_free_memory(pid) * USABLE_SHARE);
    g_autofree char *needed = tl_size_dup_text(bytes), *left = tl_size_dup_text(room);
    g_autofree char *pause = dup_pause(bytes);
    if (bytes > room || room >> 20 == 0) {
        g_autofree char *reason = tl_phrase_new(
            N_("was refused: it would need about %s in the process, whose memory limit leaves room for %s"), needed,
            left);
        tl_heap_snapshots_fail(snapshots, context, label, reason);
        return 0;
    }
    tl_source_context_warn(context, TL_FAULT_NOTE, COST, label, pause, needed);
    /* Without an estimate, only the room bounds it. */
    guint64 wanted_mb = bytes > 0 ? (bytes >> 20) * WORST_FACTOR + SPARE_MB : G_MAXINT32;
    return (guint)MIN(MIN(wanted_mb, room >> 20), G_MAXINT32);
}

void tl_heap_snapshots_add_begin(TlHeapSnapshots *snapshots, const TlSourceContext *context, pid_t pid, gint64 time)
{
    if (snapshots->end_type == 0) {
        snapshots->begin_type =
            tl_source_context_add_type(context, PROVIDER, BEGIN_ID, 0,
                                       "provider " PROVIDER "\nevent " G_STRINGIFY(BEGIN_ID) " v0 HeapSnapshot/Begin");
        snapshots->end_type = tl_source_context_add_type(
            context, PROVIDER, END_ID, 0,
            "provider " PROVIDER "\nevent " G_STRINGIFY(END_ID) " v0 HeapSnapshot/End lost:u64");
    }
    TlEvent event = {time, snapshots->begin_type, tl_tracker_get_thread(context->tracker, pid, -1)};
    tl_source_context_add_event(context, event, "", 0);
}

void tl_heap_snapshots_add_end(TlHeapSnapshots *snapshots, const TlSourceContext *context, pid_t pid, gint64 time,
                               guint64 n_lost)
{
    TlEvent event = {time, snapshots->end_type, tl_tracker_get_thread(context->tracker, pid, -1)};
    tl_source_context_add_event(context, event, &(guint64){GUINT64_TO_LE(n_lost)}, sizeof n_lost);
}
