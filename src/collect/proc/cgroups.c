#include "collect/proc/cgroups.h"

#include <string.h>

#define MOUNT "/sys/fs/cgroup"
#define NS_PER_US 1000
#define NO_LIMIT G_MAXUINT64

static char *dup_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

/* The number that follows `key` at the start of a line. `text` may be NULL. */
static guint64 find_number(const char *text, const char *key, guint64 otherwise)
{
    for (const char *line = text; line != NULL; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!g_str_has_prefix(line, key))
            continue;
        const char *digits = line + strlen(key) + strspn(line + strlen(key), " ");
        return g_ascii_isdigit(*digits) ? g_ascii_strtoull(digits, NULL, 10) : otherwise;
    }
    return otherwise;
}

static guint64 read_number(const char *folder, const char *name, const char *key, guint64 otherwise)
{
    g_autofree char *text = dup_file(folder, name);
    return find_number(text, key, otherwise);
}

/* The folders of the process's cgroup and its ancestors, in the hierarchy of version 1 that has the controller and in
 * that of version 2. In a container only the last one may exist. */
static GPtrArray *list_folders(pid_t pid, const char *controller)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *process_folder = g_strdup_printf("/proc/%d", pid), *text = dup_file(process_folder, "cgroup");
    g_auto(GStrv) lines = g_strsplit(text != NULL ? text : "", "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        if (g_strv_length(parts) != 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(parts[1], ",", -1);
        gboolean is_version_2 = controllers[0] == NULL;
        if (!is_version_2 && !g_strv_contains((const char *const *)controllers, controller))
            continue;
        char *path = parts[2] + g_str_equal(parts[2], "/");
        for (char *end = strchr(path, '\0'); end != NULL; end = strrchr(path, '/')) {
            *end = '\0';
            g_ptr_array_add(folders, g_build_filename(MOUNT, is_version_2 ? "" : controller, path, NULL));
        }
    }
    return folders;
}

/* `used_key` finds in memory.stat the bytes that cannot be reclaimed. */
static guint64 read_free_in_cgroup(const char *folder, const char *limit_file, const char *used_key)
{
    guint64 limit = read_number(folder, limit_file, "", NO_LIMIT);
    guint64 used = limit != NO_LIMIT ? read_number(folder, "memory.stat", used_key, 0) : 0;
    return limit - MIN(used, limit);
}

guint64 tl_cgroups_read_free_memory(pid_t pid)
{
    guint64 least = read_number("/proc", "meminfo", "MemAvailable:", NO_LIMIT / 1024) * 1024;
    g_autoptr(GPtrArray) folders = list_folders(pid, "memory");
    for (guint i = 0; i < folders->len; i++) {
        guint64 version_1 = read_free_in_cgroup(folders->pdata[i], "memory.limit_in_bytes", "total_rss ");
        guint64 version_2 = read_free_in_cgroup(folders->pdata[i], "memory.max", "anon ");
        least = MIN(least, MIN(version_1, version_2));
    }
    return least;
}

gboolean tl_cgroups_read_cpu_quota(const char *folder, TlCpuQuota *quota)
{
    g_autofree char *max = dup_file(folder, "cpu.max"); /* "QUOTA PERIOD", in version 2 */
    guint64 quota_us = max != NULL ? find_number(max, "", 0) : read_number(folder, "cpu.cfs_quota_us", "", 0);
    g_autofree char *stat = quota_us != 0 ? dup_file(folder, "cpu.stat") : NULL;
    if (stat == NULL)
        return FALSE;
    *quota = (TlCpuQuota){
        .quota_ns = quota_us * NS_PER_US,
        .period_ns = NS_PER_US * (max != NULL ? find_number(strchr(max, ' '), "", 0)
                                              : read_number(folder, "cpu.cfs_period_us", "", 0)),
        .n_throttled = find_number(stat, "nr_throttled ", 0),
        .throttled_ns =
            max != NULL ? find_number(stat, "throttled_usec ", 0) * NS_PER_US : find_number(stat, "throttled_time ", 0),
    };
    return TRUE;
}

GStrv tl_cgroups_list_cpu_quotas(pid_t pid)
{
    g_autoptr(GStrvBuilder) limited = g_strv_builder_new();
    g_autoptr(GPtrArray) folders = list_folders(pid, "cpu");
    for (guint i = 0; i < folders->len; i++)
        if (tl_cgroups_read_cpu_quota(folders->pdata[i], &(TlCpuQuota){0}))
            g_strv_builder_add(limited, folders->pdata[i]);
    return g_strv_builder_end(limited);
}
