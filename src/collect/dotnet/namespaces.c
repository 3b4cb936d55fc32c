#include "collect/dotnet/namespaces.h"

#include "base/hash.h"
#include "collect/proc/procfs.h"

#include <unistd.h>

struct TlInnerIds {
    pid_t pid;
    TlIdMap outer; /* inner id -> ours */
    TlIdMap alive; /* our ids, as of the last look */
    gboolean has_missed;
};

TlInnerIds *tl_inner_ids_new(pid_t pid)
{
    pid_t inner = tl_procfs_read_inner_id(pid, pid);
    if (inner <= 0 || inner == pid)
        return NULL;
    TlInnerIds *ids = g_new0(TlInnerIds, 1);
    ids->pid = pid;
    tl_inner_ids_refresh(ids);
    return ids;
}

void tl_inner_ids_free(TlInnerIds *ids)
{
    tl_id_map_clear(&ids->outer);
    tl_id_map_clear(&ids->alive);
    g_free(ids);
}

void tl_inner_ids_refresh(TlInnerIds *ids)
{
    g_autoptr(GArray) tids = tl_procfs_list_threads(ids->pid);
    g_auto(TlIdMap) before = ids->alive;
    ids->alive = (TlIdMap){0};
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        tl_id_map_set(&ids->alive, (guint64)tid, 1);
        pid_t inner = tl_id_map_get(&before, (guint64)tid) == 0 ? tl_procfs_read_inner_id(ids->pid, tid) : -1;
        if (inner > 0)
            tl_id_map_set(&ids->outer, (guint64)inner, (guint32)tid);
    }
}

gint64 tl_inner_ids_map(gint64 inner, gpointer data)
{
    TlInnerIds *ids = data;
    if (tl_id_map_get(&ids->outer, (guint64)inner) == 0) {
        tl_inner_ids_refresh(ids);
        if (tl_id_map_get(&ids->outer, (guint64)inner) == 0) {
            tl_id_map_set(&ids->outer, (guint64)inner, (guint32)-1);
            ids->has_missed = TRUE;
        }
    }
    return (gint32)tl_id_map_get(&ids->outer, (guint64)inner);
}

gboolean tl_inner_ids_has_missed(const TlInnerIds *ids)
{
    return ids->has_missed;
}

gint64 tl_namespaces_read_clock_offset(pid_t pid)
{
    return tl_procfs_read_clock_offset(pid) - tl_procfs_read_clock_offset(getpid());
}
