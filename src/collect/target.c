#include "collect/target.h"

#include "collect/proc/procfs.h"
#include "collect/target-command.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* A listing's cost follows the number of processes on the machine. Once the sources have started, and until a fork is
 * told of, it lasts so many times as long as it took. */
#define LISTING_LIFE_US 50000
#define LONGEST_LISTING_LIFE_US 500000
#define LIFE_PER_COST 500
#define FIRST_LISTINGS 20
#define MAX_DEPTH 256 /* of processes or cgroups below one another */

struct TlCollectTarget {
    TlTargetKind kind;
    char *description;
    TlHeldCommand *command;
    int cgroup_fd;

    /* Of a tree of processes. Whether a process belongs is decided once, when it is first listed. */
    GHashTable *members;     /* pid -> its start time (guint64 *), which tells it from a later one with that pid */
    GHashTable *non_members; /* a set of pids */

    GArray *listing; /* pid_t, or NULL */
    gint64 listed_at;
    gint64 listing_life;
    guint64 n_listings;
};

static TlCollectTarget *target_new(TlTargetKind kind, char *description)
{
    TlCollectTarget *target = g_new0(TlCollectTarget, 1);
    target->kind = kind;
    target->description = g_utf8_make_valid(description, -1);
    target->cgroup_fd = -1;
    target->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    target->non_members = g_hash_table_new(NULL, NULL);
    g_free(description);
    return target;
}

static void add_member(TlCollectTarget *target, pid_t pid, const TlProcStat *stat)
{
    g_hash_table_insert(target->members, GINT_TO_POINTER(pid), g_memdup2(&stat->start_ns, sizeof stat->start_ns));
}

TlCollectTarget *tl_target_new_pids(const pid_t *pids, guint n_pids, GError **error)
{
    GString *description = g_string_new("pid");
    for (guint i = 0; i < n_pids; i++)
        g_string_append_printf(description, "%s %d", i > 0 ? "," : "", pids[i]);
    g_autoptr(TlCollectTarget) target = target_new(TL_TARGET_PIDS, g_string_free(description, FALSE));
    for (guint i = 0; i < n_pids; i++) {
        TlProcStat stat;
        pid_t process = tl_procfs_read_process_of(pids[i]);
        if (process < 0 || !tl_procfs_read_stat(pids[i], -1, &stat) || stat.has_ended) {
            tl_fail(error, TL_ERROR_IO, _("There is no process %d"), pids[i]);
            return NULL;
        }
        if (process != pids[i]) {
            tl_fail(error, TL_ERROR_USAGE, _("%d is a thread of process %d, not a process"), pids[i], process);
            return NULL;
        }
        add_member(target, pids[i], &stat);
    }
    return g_steal_pointer(&target);
}

TlCollectTarget *tl_target_new_command(const char *const *argv, gboolean detaches, GError **error)
{
    TlHeldCommand *command = tl_held_command_new(argv, detaches, error);
    if (command == NULL)
        return NULL;
    TlCollectTarget *target = target_new(TL_TARGET_COMMAND, tl_procfs_join_arguments(argv));
    target->command = command;
    tl_target_add_descendant(target, tl_held_command_get_pid(command));
    return target;
}

static int open_cgroup(const char *path)
{
    struct statfs info;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 ||
        (fstatfs(fd, &info) == 0 && (info.f_type == CGROUP2_SUPER_MAGIC || info.f_type == CGROUP_SUPER_MAGIC)))
        return fd;
    close(fd);
    return -1;
}

/* Seeks the path in each cgroup v1 hierarchy that has this mount option or, if that is NULL, in cgroup v2. */
static int find_cgroup_in(const char *path, const char *option)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct mntent mount;
    char buffer[4096];
    int fd = -1;
    while (fd < 0 && mounts != NULL && getmntent_r(mounts, &mount, buffer, sizeof buffer) != NULL) {
        g_autofree char *whole = g_build_filename(mount.mnt_dir, path, NULL);
        if (option == NULL ? g_str_equal(mount.mnt_type, "cgroup2")
                           : g_str_equal(mount.mnt_type, "cgroup") && hasmntopt(&mount, option) != NULL)
            fd = open_cgroup(whole);
    }
    if (mounts != NULL)
        endmntent(mounts);
    return fd;
}

/* First where perf events can follow it. On cgroup v1, systemd keeps its services in a hierarchy of its own. */
static int find_cgroup(const char *path)
{
    static const char *const options[] = {"perf_event", NULL, "name=systemd"};
    int fd = -1;
    for (guint i = 0; fd < 0 && i < G_N_ELEMENTS(options); i++)
        fd = find_cgroup_in(path, options[i]);
    return fd;
}

TlCollectTarget *tl_target_new_cgroup(const char *path, GError **error)
{
    int fd = open_cgroup(path);
    if (fd < 0 && path[0] != '\0')
        fd = find_cgroup(path);
    if (fd < 0) {
        tl_fail(error, TL_ERROR_IO, _("There is no cgroup %s"), path);
        return NULL;
    }
    TlCollectTarget *target = target_new(TL_TARGET_CGROUP, g_strdup(path));
    target->cgroup_fd = fd;
    return target;
}

TlCollectTarget *tl_target_new_machine(gboolean providers_only)
{
    return target_new(TL_TARGET_MACHINE, g_strdup(providers_only ? "the providers in every process" : "whole machine"));
}

void tl_target_free(TlCollectTarget *target)
{
    g_clear_pointer(&target->command, tl_held_command_free);
    g_clear_pointer(&target->listing, g_array_unref);
    if (target->cgroup_fd >= 0)
        close(target->cgroup_fd);
    g_hash_table_unref(target->members);
    g_hash_table_unref(target->non_members);
    g_free(target->description);
    g_free(target);
}

TlTargetKind tl_target_get_kind(const TlCollectTarget *target)
{
    return target->kind;
}

const char *tl_target_get_description(const TlCollectTarget *target)
{
    return target->description;
}

int tl_target_get_cgroup_fd(const TlCollectTarget *target)
{
    return target->cgroup_fd;
}

pid_t tl_target_get_command_pid(const TlCollectTarget *target)
{
    return target->command != NULL ? tl_held_command_get_pid(target->command) : -1;
}

gboolean tl_target_is_held(const TlCollectTarget *target)
{
    return target->command != NULL && tl_held_command_is_held(target->command);
}

void tl_target_setenv(TlCollectTarget *target, const char *name, const char *value)
{
    g_assert(tl_target_is_held(target));
    tl_held_command_setenv(target->command, name, value);
}

gboolean tl_target_release(TlCollectTarget *target, GError **error)
{
    return !tl_target_is_held(target) || tl_held_command_release(target->command, error);
}

static gboolean is_tree(const TlCollectTarget *target)
{
    return target->kind == TL_TARGET_PIDS || target->kind == TL_TARGET_COMMAND;
}

/* Follows parents up to a known member, but not past the collector, which a recorded shell may have started. */
static gboolean descends(TlCollectTarget *target, pid_t pid, guint depth)
{
    TlProcStat stat;
    if (pid <= 0 || pid == getpid() || depth > MAX_DEPTH || !tl_procfs_read_stat(pid, -1, &stat))
        return FALSE;
    const guint64 *start = g_hash_table_lookup(target->members, GINT_TO_POINTER(pid));
    if (start != NULL && *start == stat.start_ns)
        return !stat.has_ended;
    if (stat.has_ended || !descends(target, stat.parent, depth + 1))
        return FALSE;
    add_member(target, pid, &stat);
    return TRUE;
}

static gboolean has_left(gpointer pid, gpointer start, gpointer listing)
{
    return !g_array_binary_search(listing, &(pid_t){GPOINTER_TO_INT(pid)}, tl_pid_compare, NULL);
}

static GArray *list_tree(TlCollectTarget *target)
{
    g_autoptr(GArray) all = tl_procfs_list_processes();
    GArray *listing = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < all->len; i++) {
        pid_t pid = g_array_index(all, pid_t, i);
        if (g_hash_table_contains(target->non_members, GINT_TO_POINTER(pid)) &&
            !g_hash_table_contains(target->members, GINT_TO_POINTER(pid)))
            continue;
        if (descends(target, pid, 0))
            g_array_append_val(listing, pid);
        else
            g_hash_table_add(target->non_members, GINT_TO_POINTER(pid));
    }
    g_hash_table_foreach_remove(target->members, has_left, listing);
    g_hash_table_foreach_remove(target->non_members, has_left, all);
    return listing;
}

static void list_cgroup(int parent, const char *name, guint depth, GArray *listing)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (folder == NULL)
        return;
    char path[64];
    g_snprintf(path, sizeof path, "/proc/self/fd/%d/cgroup.procs", fd);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    for (char *at = text; at != NULL && g_ascii_isdigit(*at); at += *at != '\0') {
        /* A process outside our pid namespace is listed as 0. */
        pid_t pid = (pid_t)strtol(at, &at, 10);
        if (pid > 0)
            g_array_append_val(listing, pid);
    }
    for (const struct dirent *entry; depth < MAX_DEPTH && (entry = readdir(folder)) != NULL;) {
        if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            list_cgroup(fd, entry->d_name, depth + 1, listing);
    }
    closedir(folder);
}

static void refresh(TlCollectTarget *target)
{
    gint64 began = g_get_monotonic_time();
    g_clear_pointer(&target->listing, g_array_unref);
    if (is_tree(target)) {
        target->listing = list_tree(target);
    } else if (target->kind == TL_TARGET_MACHINE) {
        target->listing = tl_procfs_list_processes();
    } else {
        GArray *listing = target->listing = g_array_new(FALSE, FALSE, sizeof(pid_t));
        list_cgroup(target->cgroup_fd, ".", 0, listing);
        g_array_sort(listing, tl_pid_compare);
        /* A process that moves while it is being listed shows twice. */
        for (guint i = listing->len; i-- > 1;) {
            if (g_array_index(listing, pid_t, i) == g_array_index(listing, pid_t, i - 1))
                g_array_remove_index(listing, i);
        }
    }
    target->listed_at = g_get_monotonic_time();
    gint64 earned = ++target->n_listings > FIRST_LISTINGS ? (target->listed_at - began) * LIFE_PER_COST : 0;
    target->listing_life = CLAMP(earned, LISTING_LIFE_US, LONGEST_LISTING_LIFE_US);
}

GArray *tl_target_list_members(TlCollectTarget *target)
{
    if (target->listing == NULL || g_get_monotonic_time() - target->listed_at >= target->listing_life)
        refresh(target);
    return g_array_copy(target->listing);
}

void tl_target_add_descendant(TlCollectTarget *target, pid_t pid)
{
    TlProcStat stat;
    target->listing_life = LISTING_LIFE_US;
    if (is_tree(target) && pid != getpid() && tl_procfs_read_stat(pid, -1, &stat))
        add_member(target, pid, &stat);
}

gboolean tl_target_has_ended(TlCollectTarget *target)
{
    if (target->command != NULL)
        return tl_held_command_poll(target->command) != -1;
    if (!is_tree(target))
        return FALSE;
    g_autoptr(GArray) members = tl_target_list_members(target);
    if (members->len == 0)
        refresh(target); /* a descendant may have been told of since */
    return target->listing->len == 0;
}

int tl_target_get_wait_status(const TlCollectTarget *target)
{
    return target->command != NULL ? tl_held_command_poll(target->command) : -1;
}
