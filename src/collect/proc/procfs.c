#include "collect/proc/procfs.h"

#include "base/timestamp.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_COMMAND_LINE 8192
#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%"

/* Fields of stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_RSS = 24,
};

/* Returns the number of bytes, which a NUL follows. */
static gsize read_file(pid_t pid, pid_t tid, const char *name, char *text, gsize size)
{
    char path[64];
    if (tid < 0)
        g_snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    else
        g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    gssize length = fd >= 0 ? read(fd, text, size - 1) : 0;
    if (fd >= 0)
        close(fd);
    text[MAX(length, 0)] = '\0';
    return (gsize)MAX(length, 0);
}

guint64 tl_procfs_read_private_bytes(pid_t pid)
{
    static const char *const keys[] = {"\nRssAnon:", "\nVmSwap:"};
    char text[8192];
    guint64 kib = 0;
    read_file(pid, -1, "status", text, sizeof text);
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *line = strstr(text, keys[i]);
        kib += line != NULL ? g_ascii_strtoull(line + strlen(keys[i]), NULL, 10) : 0;
    }
    return kib * 1024;
}

gboolean tl_procfs_read_stat(pid_t pid, pid_t tid, TlProcStat *stat)
{
    char text[2048];
    read_file(pid, tid, "stat", text, sizeof text);

    /* The name may hold anything, brackets too. */
    char *name = strchr(text, '('), *end = strrchr(text, ')');
    if (name == NULL || end == NULL || end < name || strlen(end) < 4)
        return FALSE;
    char state = end[2];
    *end = '\0';
    end += 3;
    guint64 fields[STAT_RSS + 1];
    for (guint i = STAT_PARENT; i <= STAT_RSS; i++)
        fields[i] = strtoull(end, &end, 10);

    guint64 tick = 1000000000 / (guint64)sysconf(_SC_CLK_TCK);
    *stat = (TlProcStat){
        .parent = (pid_t)fields[STAT_PARENT],
        .has_ended = (state == 'Z' || state == 'X') && (tid >= 0 || fields[STAT_THREADS] <= 1),
        .n_threads = (guint32)fields[STAT_THREADS],
        .cpu_ns = (fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME]) * tick,
        .start_ns = fields[STAT_START_TIME] * tick,
        .rss_bytes = fields[STAT_RSS] * (guint64)sysconf(_SC_PAGESIZE),
    };
    g_strlcpy(stat->name, name + 1, sizeof stat->name);
    return TRUE;
}

gboolean tl_procfs_read_schedstat(pid_t pid, pid_t tid, guint64 *cpu_ns, guint64 *ready_ns)
{
    char text[128], *end;
    if (read_file(pid, tid, "schedstat", text, sizeof text) == 0)
        return FALSE;
    *cpu_ns = strtoull(text, &end, 10);
    *ready_ns = strtoull(end, NULL, 10);
    return TRUE;
}

gint64 tl_procfs_read_clock_offset(pid_t pid)
{
    char text[256], *rest;
    read_file(pid, -1, "timens_offsets", text, sizeof text);
    if (!g_str_has_prefix(text, "monotonic"))
        return 0;
    gint64 seconds = g_ascii_strtoll(text + strlen("monotonic"), &rest, 10);
    return seconds * TL_NS_PER_SECOND + g_ascii_strtoll(rest, NULL, 10);
}

int tl_pid_compare(gconstpointer a, gconstpointer b)
{
    pid_t first = *(const pid_t *)a, second = *(const pid_t *)b;
    return (first > second) - (first < second);
}

static GArray *list_ids(const char *path)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    DIR *folder = opendir(path);
    if (folder == NULL)
        return ids;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    closedir(folder);
    g_array_sort(ids, tl_pid_compare);
    return ids;
}

GArray *tl_procfs_list_processes(void)
{
    return list_ids("/proc");
}

GArray *tl_procfs_list_threads(pid_t pid)
{
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%d/task", pid);
    return list_ids(path);
}

static gboolean takes_variables(const char *word)
{
    static const char *const programs[] = {"env", "sudo", NULL};
    const char *slash = strrchr(word, '/');
    return g_strv_contains(programs, slash != NULL ? slash + 1 : word);
}

/* The length of "NAME=" at the start of a word, or 0. */
static gsize measure_assignment(const char *word)
{
    gsize length = word[0] != '-' ? strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.:-") : 0;
    return length > 0 && word[length] == '=' ? length + 1 : 0;
}

char *tl_procfs_join_arguments(const char *const *argv)
{
    GString *line = g_string_new(NULL);
    gboolean hides = FALSE;
    for (guint i = 0; argv[i] != NULL; i++) {
        gsize name_length = hides ? measure_assignment(argv[i]) : 0;
        hides |= takes_variables(argv[i]);
        if (name_length > 0) {
            g_string_append_printf(line, " %.*s...", (int)name_length, argv[i]);
            continue;
        }
        gboolean is_plain = argv[i][0] != '\0' && argv[i][strspn(argv[i], PLAIN_CHARACTERS)] == '\0';
        g_autofree char *quoted = is_plain ? NULL : g_shell_quote(argv[i]);
        g_string_append_printf(line, "%s%s", i > 0 ? " " : "", is_plain ? argv[i] : quoted);
    }
    return g_string_free(line, FALSE);
}

char *tl_procfs_dup_command_line(pid_t pid)
{
    char text[MAX_COMMAND_LINE];
    gsize length = read_file(pid, -1, "cmdline", text, sizeof text);

    /* A server that rewrites its arguments as a title pads them with NULs. */
    while (length > 0 && text[length - 1] == '\0')
        length--;
    if (length == 0)
        return NULL;
    if (strlen(text) == length)
        return g_strdup(text);
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    for (char *at = text; at < text + length; at += strlen(at) + 1)
        g_ptr_array_add(argv, at);
    g_ptr_array_add(argv, NULL);
    return tl_procfs_join_arguments((const char *const *)argv->pdata);
}

/* The last number on a line of the status file, or -1. */
static pid_t read_status_id(pid_t pid, pid_t tid, const char *key)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/status", pid, tid);
    g_autofree char *text = NULL;
    char *line = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
    if (line == NULL)
        return -1;
    *strchrnul(line + 1, '\n') = '\0';
    return (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
}

pid_t tl_procfs_read_process_of(pid_t tid)
{
    return read_status_id(tid, tid, "\nTgid:\t");
}

pid_t tl_procfs_read_inner_id(pid_t pid, pid_t tid)
{
    return read_status_id(pid, tid, "\nNSpid:\t");
}
