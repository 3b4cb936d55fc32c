#include "collect/dotnet/free-memory.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

typedef struct {
    const char *line_pattern; /* finds the cgroup's path in /proc/PID/cgroup */
    const char *mount;
    const char *limit_file;
    const char *used_pattern; /* finds in memory.stat the bytes that cannot be reclaimed */
} CgroupVersion;

static const CgroupVersion versions[] = {
    {"^\\d+:(?:\\w+,)*memory(?:,\\w+)*:(/.*)", CGROUP_MOUNT "/memory", "memory.limit_in_bytes", "^total_rss (\\d+)"},
    {"^0::(/.*)", CGROUP_MOUNT, "memory.max", "^anon (\\d+)"},
};

/* What the pattern's group matches in a line of the file, or NULL. */
static char *dup_match(const char *folder, const char *name, const char *pattern)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    gboolean found = g_file_get_contents(path, &text, NULL, NULL) && g_regex_match(regex, text, 0, &match);
    return found ? g_match_info_fetch(match, 1) : NULL;
}

static guint64 read_number(const char *folder, const char *name, const char *pattern, guint64 otherwise)
{
    g_autofree char *digits = dup_match(folder, name, pattern);
    return digits != NULL ? g_ascii_strtoull(digits, NULL, 10) : otherwise;
}

static guint64 read_free_in_cgroups(const char *process_folder, const CgroupVersion *version)
{
    guint64 least = G_MAXUINT64;
    g_autofree char *path = dup_match(process_folder, "cgroup", version->line_pattern);
    for (char *end = path != NULL ? strchr(path, '\0') : NULL; end != NULL; end = strrchr(path, '/')) {
        *end = '\0';
        g_autofree char *folder = g_strconcat(version->mount, path, NULL);
        guint64 limit = read_number(folder, version->limit_file, "^(\\d+)", G_MAXUINT64);
        guint64 used = limit != G_MAXUINT64 ? read_number(folder, "memory.stat", version->used_pattern, 0) : 0;
        least = MIN(least, limit - MIN(used, limit));
    }
    return least;
}

guint64 tl_free_memory_read(pid_t pid)
{
    guint64 least = read_number("/proc", "meminfo", "^MemAvailable: +(\\d+) kB", G_MAXUINT64 / 1024) * 1024;
    g_autofree char *process_folder = g_strdup_printf("/proc/%d", pid);
    for (guint i = 0; i < G_N_ELEMENTS(versions); i++) {
        guint64 in_cgroups = read_free_in_cgroups(process_folder, &versions[i]);
        least = MIN(least, in_cgroups);
    }
    return least;
}
