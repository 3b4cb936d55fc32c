#include "collect/proc/throttling.h"

#include "collect/proc/cgroups.h"

#define LAYOUT                                                                                                         \
    "provider proc\n"                                                                                                  \
    "event 3 v0 CpuQuota quota_ns:u64 period_ns:u64 interval_ns:u64 throttled_periods:u64 throttled_ns:u64\n"

typedef struct {
    TlCpuQuota last;
    gint64 read_at;
    GHashTable *pids; /* a set of the processes under the quota */
} Cgroup;

struct TlThrottling {
    const TlSourceContext *context;
    GHashTable *cgroups; /* folder -> Cgroup */
    guint32 type;        /* index + 1, or 0 */
};

static void free_cgroup(gpointer cgroup)
{
    g_hash_table_unref(((Cgroup *)cgroup)->pids);
    g_free(cgroup);
}

TlThrottling *tl_throttling_new(const TlSourceContext *context)
{
    TlThrottling *throttling = g_new(TlThrottling, 1);
    *throttling = (TlThrottling){context, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_cgroup)};
    return throttling;
}

void tl_throttling_free(TlThrottling *throttling)
{
    g_hash_table_unref(throttling->cgroups);
    g_free(throttling);
}

static void add_event(TlThrottling *throttling, pid_t pid, const Cgroup *cgroup, const TlCpuQuota *quota, gint64 now)
{
    const TlSourceContext *context = throttling->context;
    if (throttling->type == 0)
        throttling->type = 1 + tl_source_context_add_type(context, "proc", 3, 0, LAYOUT);
    guint64 payload[] = {
        GUINT64_TO_LE(quota->quota_ns),
        GUINT64_TO_LE(quota->period_ns),
        GUINT64_TO_LE((guint64)(now - cgroup->read_at)),
        GUINT64_TO_LE(quota->n_throttled - cgroup->last.n_throttled),
        GUINT64_TO_LE(quota->throttled_ns - cgroup->last.throttled_ns),
    };
    guint32 thread = tl_tracker_get_thread(context->tracker, pid, -1);
    tl_source_context_add_event(context, (TlEvent){.time = now, .type = throttling->type - 1, .thread = thread},
                                payload, sizeof payload);
}

/* `folders` may be NULL. */
static void leave_other_cgroups(TlThrottling *throttling, pid_t pid, char **folders)
{
    GHashTableIter iter;
    gpointer folder, cgroup;
    g_hash_table_iter_init(&iter, throttling->cgroups);
    while (g_hash_table_iter_next(&iter, &folder, &cgroup))
        if (folders == NULL || !g_strv_contains((const char *const *)folders, folder))
            g_hash_table_remove(((Cgroup *)cgroup)->pids, GINT_TO_POINTER(pid));
}

void tl_throttling_forget(TlThrottling *throttling, pid_t pid)
{
    leave_other_cgroups(throttling, pid, NULL);
}

void tl_throttling_follow(TlThrottling *throttling, pid_t pid)
{
    gint64 now = tl_source_context_get_now(throttling->context);
    g_auto(GStrv) folders = tl_cgroups_list_cpu_quotas(pid);
    leave_other_cgroups(throttling, pid, folders);
    for (char **folder = folders; *folder != NULL; folder++) {
        Cgroup *cgroup = g_hash_table_lookup(throttling->cgroups, *folder);
        TlCpuQuota quota;
        if (cgroup == NULL && tl_cgroups_read_cpu_quota(*folder, &quota)) {
            g_debug("Following the CPU quota of %s", *folder);
            cgroup = g_new(Cgroup, 1);
            *cgroup = (Cgroup){quota, now, g_hash_table_new(NULL, NULL)};
            g_hash_table_insert(throttling->cgroups, g_strdup(*folder), cgroup);
        }
        if (cgroup != NULL && g_hash_table_add(cgroup->pids, GINT_TO_POINTER(pid)))
            add_event(throttling, pid, cgroup, &cgroup->last, now);
    }
}

/* Returns TRUE if the cgroup is of no more interest. */
static gboolean read_cgroup(gpointer folder, gpointer value, gpointer data)
{
    TlThrottling *throttling = data;
    Cgroup *cgroup = value;
    TlCpuQuota quota;
    /* Counters that have fallen are those of a new cgroup with the same name. */
    if (g_hash_table_size(cgroup->pids) == 0 || !tl_cgroups_read_cpu_quota(folder, &quota) ||
        quota.n_throttled < cgroup->last.n_throttled || quota.throttled_ns < cgroup->last.throttled_ns)
        return TRUE;
    gint64 now = tl_source_context_get_now(throttling->context);
    GHashTableIter iter;
    gpointer pid;
    g_hash_table_iter_init(&iter, cgroup->pids);
    while (memcmp(&quota, &cgroup->last, sizeof quota) != 0 && g_hash_table_iter_next(&iter, &pid, NULL))
        add_event(throttling, GPOINTER_TO_INT(pid), cgroup, &quota, now);
    cgroup->last = quota;
    cgroup->read_at = now;
    return FALSE;
}

void tl_throttling_read(TlThrottling *throttling)
{
    g_hash_table_foreach_remove(throttling->cgroups, read_cgroup, throttling);
}
