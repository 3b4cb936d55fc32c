/* Finds the diagnostics socket of a .NET process: $TMPDIR/dotnet-diagnostic-PID-KEY-socket, where all is as the process
 * itself sees it and KEY is its start time.
 *
 * The process chooses its TMPDIR and what lies there, and root may be the one who looks. So the path cannot leave the
 * process's root, nothing is connected to but a socket that the process's user owns, and the connection is only handed
 * on if that very process listens at the other end.
 */
#include "collect/helper/operations.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#define PREFIX "dotnet-diagnostic-"
#define START_TIME_FIELD 22
#define MAX_SOCKET_PATH 107 /* a runtime cuts a longer one */
#define MAX_ENTRIES 100000  /* looked at in one folder */

/* Copies what follows `key` in the first piece of a file that begins with it. Returns 0 or a negative errno. */
static int read_value(int process, const char *file, int separator, const char *key, char *value, size_t size)
{
    int fd = openat(process, file, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    FILE *stream = fdopen(fd, "r");
    if (stream == NULL) {
        close(fd);
        return -ENOMEM;
    }
    char *piece = NULL;
    size_t room = 0;
    int result = -ENOENT;
    while (result != 0 && getdelim(&piece, &room, separator, stream) > 0) {
        if (strncmp(piece, key, strlen(key)) == 0) {
            snprintf(value, size, "%s", piece + strlen(key));
            result = 0;
        }
    }
    free(piece);
    fclose(stream);
    return result;
}

/* The last number of a line of the status file, or -1. */
static long long read_status(int process, const char *key)
{
    char line[512];
    const char *last = read_value(process, "status", '\n', key, line, sizeof line) == 0 ? strrchr(line, '\t') : NULL;
    return last != NULL ? strtoll(last, NULL, 10) : -1;
}

static int open_process(int32_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 ? fd : -errno;
}

static bool make_name(int process, int32_t pid, char *name, size_t size)
{
    char text[2048];
    const char *at = read_value(process, "stat", '\0', "", text, sizeof text) == 0 ? strrchr(text, ')') : NULL;
    for (int field = 2; field < START_TIME_FIELD && at != NULL; field++)
        at = strchr(at + 1, ' ');
    if (at == NULL)
        return false;
    long long inner = read_status(process, "NSpid:");
    snprintf(name, size, PREFIX "%lld-%llu-", inner > 0 ? inner : pid, strtoull(at, NULL, 10));
    return true;
}

bool tl_helper_name_diagnostics(int32_t pid, char *name, size_t size)
{
    TL_SCOPED_FD process = open_process(pid);
    return process >= 0 && make_name(process, pid, name, size);
}

/* For kernels before 5.6: follows no link at all, and never goes up. */
static int walk(int start, char *path)
{
    int fd = openat(start, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char *rest;
    for (const char *step = strtok_r(path, "/", &rest); step != NULL && fd >= 0; step = strtok_r(NULL, "/", &rest)) {
        TL_SCOPED_FD parent = fd;
        if (strcmp(step, "..") == 0)
            return -ENOENT;
        fd = openat(parent, step, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
        if (fd < 0)
            return -errno;
    }
    return fd >= 0 ? fd : -errno;
}

/* `length` gets that of its path, with a slash at the end. */
static int open_temporary_folder(int process, size_t *length)
{
    char path[PATH_MAX] = "";
    int result = read_value(process, "environ", '\0', "TMPDIR=", path, sizeof path);
    if (result != 0 && result != -ENOENT)
        return result;
    if (path[0] == '\0')
        snprintf(path, sizeof path, "/tmp");
    *length = strlen(path) + (path[strlen(path) - 1] != '/');
    bool is_absolute = path[0] == '/';
    TL_SCOPED_FD start = openat(process, is_absolute ? "root" : "cwd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (start < 0)
        return -errno;
    struct open_how how = {
        .flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
        .resolve = RESOLVE_NO_MAGICLINKS | (is_absolute ? RESOLVE_IN_ROOT : RESOLVE_BENEATH),
    };
    long fd = syscall(SYS_openat2, start, path, &how, sizeof how);
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        return walk(start, path);
    return fd >= 0 ? (int)fd : -errno;
}

static int connect_to(int folder, const char *name, int32_t pid, long long owner)
{
    struct stat info;
    TL_SCOPED_FD file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0)
        return -errno;
    if (fstat(file, &info) != 0 || !S_ISSOCK(info.st_mode) || info.st_uid != owner)
        return -ENOENT;

    /* Through the descriptor, so that it is the file which was checked, however long its path. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    struct ucred peer;
    int result = fd;
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        result = errno == ECONNREFUSED || errno == EPROTOTYPE ? -ENOENT : -errno;
    else if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 || peer.pid != pid)
        result = -ENOENT;
    if (result < 0)
        close(fd);
    return result;
}

/* In a time namespace a process reads another start time than we do, so there any key will do. */
static int connect_by_pid(int folder, const char *prefix, int32_t pid, long long owner)
{
    int fd = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    DIR *entries = fd >= 0 ? fdopendir(fd) : NULL;
    if (entries == NULL) {
        tl_helper_close(&fd);
        return -EMFILE;
    }
    int result = -ENOENT;
    const struct dirent *entry;
    for (int i = 0; i < MAX_ENTRIES && result == -ENOENT && (entry = readdir(entries)) != NULL; i++) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            result = connect_to(folder, entry->d_name, pid, owner);
    }
    closedir(entries);
    return result;
}

static bool shares_our_time(int process)
{
    struct stat ours, theirs;
    return stat("/proc/self/ns/time", &ours) != 0 || fstatat(process, "ns/time", &theirs, 0) != 0 ||
           ours.st_ino == theirs.st_ino;
}

int tl_helper_connect_diagnostics(int32_t pid)
{
    char prefix[96], name[128];
    TL_SCOPED_FD process = open_process(pid);
    if (process < 0 || !make_name(process, pid, prefix, sizeof prefix))
        return process < 0 ? process : -ESRCH;
    size_t folder_length = 0;
    TL_SCOPED_FD folder = open_temporary_folder(process, &folder_length);
    if (folder < 0)
        return folder == -EACCES || folder == -EMFILE ? folder : -ENOENT;

    long long owner = read_status(process, "Uid:"); /* the last is the one that files get */
    snprintf(name, sizeof name, "%ssocket", prefix);
    int fd = connect_to(folder, name, pid, owner);
    if (fd == -ENOENT && folder_length < MAX_SOCKET_PATH && folder_length + strlen(name) > MAX_SOCKET_PATH) {
        name[MAX_SOCKET_PATH - folder_length] = '\0';
        fd = connect_to(folder, name, pid, owner);
    }
    if (fd != -ENOENT || shares_our_time(process))
        return fd;
    strchr(prefix + strlen(PREFIX), '-')[1] = '\0';
    return connect_by_pid(folder, prefix, pid, owner);
}
