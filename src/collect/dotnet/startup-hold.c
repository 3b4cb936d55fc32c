#include "collect/dotnet/startup-hold.h"

#include "collect/dotnet/auto-continue.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ENABLE_VARIABLE "CORECLR_ENABLE_NOTIFICATION_PROFILERS"
#define LIST_VARIABLE "CORECLR_NOTIFICATION_PROFILERS"
#define FOLDER_PREFIX "tracelark-startup-"
#define SOCKET_SUFFIX ".socket"
#define ABANDONED_SECONDS 60
#define CLASS_ID "{7c1a5f0e-3b6d-4e92-a8d4-52f09e6b17c3}" /* the list needs one; it is never used */

struct TlStartupHold {
    char *folder;
    char *path;
    int lock;   /* on the folder, which shows that its collector lives; or -1 */
    int leased; /* the file that is at `path` now, or -1 */
    int opened; /* the one before it while processes wait on it, or -1 */
};

/* A lease works once. So each is on a new file, which takes the place of the old one in one step. Returns the
 * descriptor, or -1 with errno set. */
static int lease_new_file(const TlStartupHold *hold)
{
    g_autofree char *draft = g_strconcat(hold->path, ".new", NULL);
    int fd = open(draft, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && fchmod(fd, 0644) == 0 && fcntl(fd, F_SETSIG, TL_AUTO_CONTINUE_SIGNAL) == 0 &&
        fcntl(fd, F_SETLEASE, F_WRLCK) == 0 && rename(draft, hold->path) == 0)
        return fd;
    int cause = errno;
    if (fd >= 0)
        close(fd);
    unlink(draft);
    errno = cause;
    return -1;
}

/* Opens and locks a folder. Returns the descriptor, or -1. */
static int lock_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    close(fd);
    return -1;
}

static void remove_if_abandoned(const char *path)
{
    struct stat info;
    /* A young one may be about to be locked. */
    if (lstat(path, &info) != 0 || info.st_uid != geteuid() || time(NULL) - info.st_mtime < ABANDONED_SECONDS)
        return;
    int fd = lock_folder(path);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (folder == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
        unlinkat(fd, entry->d_name, 0);
    rmdir(path);
    closedir(folder);
}

/* A collector that was killed has left its folder behind. */
static void remove_abandoned_folders(const char *parent)
{
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;) {
        g_autofree char *path = g_str_has_prefix(name, FOLDER_PREFIX) ? g_build_filename(parent, name, NULL) : NULL;
        if (path != NULL)
            remove_if_abandoned(path);
    }
}

/* The variables outlive the file, and a runtime would load a library that someone else put in its place. So the file's
 * name cannot be guessed or listed. Root's is in /run, since its command may show the name to another user. */
static gboolean make_file(TlStartupHold *hold, GError **error)
{
    const char *parent = geteuid() == 0 && access("/run", W_OK) == 0 ? "/run"
                         : access("/tmp", W_OK) == 0                 ? "/tmp"
                                                                     : g_get_tmp_dir();
    remove_abandoned_folders(parent);
    g_autofree char *folder = g_build_filename(parent, FOLDER_PREFIX "XXXXXX", NULL);
    if (g_mkdtemp(folder) == NULL)
        return tl_fail_errno(error, "%s", parent);
    g_autofree char *name = g_uuid_string_random();
    hold->folder = g_canonicalize_filename(folder, NULL);
    hold->path = g_build_filename(hold->folder, name, NULL);
    hold->lock = lock_folder(folder);
    hold->leased = lease_new_file(hold);
    return (hold->leased >= 0 && chmod(folder, 0711) == 0) || tl_fail_errno(error, "%s", parent);
}

TlStartupHold *tl_startup_hold_new(TlCollectTarget *target, GError **error)
{
    TlStartupHold *hold = g_new(TlStartupHold, 1);
    *hold = (TlStartupHold){.lock = -1, .leased = -1, .opened = -1};
    if (!make_file(hold, error)) {
        tl_startup_hold_free(hold);
        return NULL;
    }
    const char *others = g_strcmp0(g_getenv(ENABLE_VARIABLE), "1") == 0 ? g_getenv(LIST_VARIABLE) : NULL;
    g_autofree char *list = g_strconcat(hold->path, "=" CLASS_ID ";", others, NULL);
    tl_target_setenv(target, ENABLE_VARIABLE, "1");
    tl_target_setenv(target, LIST_VARIABLE, list);
    return hold;
}

void tl_startup_hold_free(TlStartupHold *hold)
{
    if (hold->folder != NULL) {
        unlink(hold->path);
        rmdir(hold->folder);
    }
    tl_startup_hold_release(hold);
    if (hold->leased >= 0)
        close(hold->leased);
    if (hold->lock >= 0)
        close(hold->lock);
    g_free(hold->folder);
    g_free(hold->path);
    g_free(hold);
}

char *tl_startup_hold_dup_socket_path(const TlStartupHold *hold)
{
    return g_strconcat(hold->path, SOCKET_SUFFIX, NULL);
}

static gboolean has_inherited_path(const TlStartupHold *hold, pid_t pid)
{
    g_autofree char *file = g_strdup_printf("/proc/%d/environ", pid), *variables = NULL;
    gsize size;
    /* That of another user's process cannot be read, but the file's name is known only through it. */
    return !g_file_get_contents(file, &variables, &size, NULL) ||
           memmem(variables, size, hold->path, strlen(hold->path)) != NULL;
}

/* /proc/locks lists each lease, and below it the processes that wait for it:
 *
 *     1: LEASE  BREAKING  READ 1200 00:19:4711 0 EOF
 *     1: -> LEASE  BREAKER   READ 1240 <none>:0 0 EOF
 */
static GArray *list_waiting(const TlStartupHold *hold)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *text = NULL;
    struct stat file;
    if (fstat(hold->opened, &file) != 0 || !g_file_get_contents("/proc/locks", &text, NULL, NULL))
        return pids;
    g_autofree char *ours =
        g_strdup_printf(" LEASE +BREAKING +\\w+ %d \\w+:\\w+:%llu ", (int)getpid(), (unsigned long long)file.st_ino);
    g_autoptr(GRegex) lease = g_regex_new(ours, 0, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    gboolean is_below_ours = FALSE;
    for (char **line = lines; *line != NULL; line++) {
        const char *waiter = strstr(*line, "->");
        if (waiter == NULL) {
            is_below_ours = g_regex_match(lease, *line, 0, NULL);
        } else if (is_below_ours) {
            pid_t pid = (pid_t)strtol(waiter + strcspn(waiter, "0123456789"), NULL, 10);
            if (pid > 0 && has_inherited_path(hold, pid))
                g_array_append_val(pids, pid);
        }
    }
    return pids;
}

GArray *tl_startup_hold_take_waiting(TlStartupHold *hold)
{
    g_assert(hold->opened < 0);
    if (hold->leased < 0 || fcntl(hold->leased, F_GETLEASE) == F_WRLCK)
        return NULL;
    hold->opened = hold->leased;
    hold->leased = lease_new_file(hold);
    return list_waiting(hold);
}

void tl_startup_hold_release(TlStartupHold *hold)
{
    if (hold->opened >= 0)
        close(hold->opened);
    hold->opened = -1;
}
