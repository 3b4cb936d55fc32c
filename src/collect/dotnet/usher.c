/* It is forked from a process with threads and never calls exec, so it neither allocates nor uses GLib. */
#include "collect/dotnet/usher.h"

#include "collect/dotnet/ipc.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_HEIRS 4096
#define MAX_GUESTS 256
#define CHECK_MS 500
#define LISTINGS 3

enum {
    LISTENER,
    COLLECTOR,
    FIRST_FREE_FD
};

/* A runtime connects again whenever a connection closes, so its next one after the resume is held. */
typedef struct {
    TlIpcGreeting greeting;
    int held;
} Guest;

static pid_t heirs[MAX_HEIRS];
static guint n_heirs;
static Guest guests[MAX_GUESTS];
static guint n_guests;

static gboolean is_alive(pid_t pid)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY);
    if (fd < 0)
        return kill(pid, 0) == 0 || errno == EPERM;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[MAX(size, 0)] = '\0';
    const char *name_end = strrchr(text, ')');
    return size > 0 && (name_end == NULL || strncmp(name_end, ") Z", 3) != 0);
}

static void forget_the_dead(void)
{
    for (guint i = n_heirs; i-- > 0;)
        if (!is_alive(heirs[i]))
            heirs[i] = heirs[--n_heirs];
}

static void add_heir(pid_t pid)
{
    if (n_heirs == MAX_HEIRS)
        forget_the_dead();
    if (n_heirs < MAX_HEIRS)
        heirs[n_heirs++] = pid;
}

static gboolean bears(pid_t pid, guint mark)
{
    static const char key[] = "Max file locks";
    char text[4096];
    snprintf(text, sizeof text, "/proc/%d/limits", pid);
    int fd = open(text, O_RDONLY);
    if (fd < 0)
        return FALSE;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[MAX(size, 0)] = '\0';
    const char *line = strstr(text, key);
    return line != NULL && strtoull(line + strlen(key), NULL, 10) == mark;
}

static void seek_heirs(guint mark)
{
    _Alignas(struct dirent64) char entries[8192];
    int proc = open("/proc", O_RDONLY | O_DIRECTORY);
    if (proc < 0)
        return;
    for (ssize_t size; (size = getdents64(proc, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
            if (pid > 0 && bears(pid, mark) && is_alive(pid))
                add_heir(pid);
            at += entry->d_reclen;
        }
    }
    close(proc);
}

/* A daemon may fork and end while the processes are being listed, so one empty listing proves nothing. */
static gboolean has_heirs(guint mark)
{
    forget_the_dead();
    for (guint i = 0; i < LISTINGS && n_heirs == 0; i++)
        seek_heirs(mark);
    return n_heirs > 0;
}

static void greet(int fd)
{
    TlIpcGreeting greeting;
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 2}, sizeof(struct timeval));
    if (recv(fd, &greeting, sizeof greeting, MSG_WAITALL) != sizeof greeting) {
        close(fd);
        return;
    }
    for (Guest *guest = guests; guest < guests + MIN(n_guests, MAX_GUESTS); guest++) {
        if (memcmp(&guest->greeting, &greeting, sizeof greeting) == 0) {
            close(guest->held);
            guest->held = fd;
            return;
        }
    }
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 && peer.pid > 0)
        add_heir(peer.pid);
    char reply[2 * TL_IPC_HEADER_SIZE];
    send(fd, TL_IPC_RESUME, sizeof TL_IPC_RESUME, MSG_NOSIGNAL);
    gboolean resumed = recv(fd, reply, sizeof reply, MSG_WAITALL) > 0;
    close(fd);
    if (!resumed)
        return;
    Guest *guest = &guests[n_guests % MAX_GUESTS];
    if (n_guests++ >= MAX_GUESTS)
        close(guest->held);
    *guest = (Guest){greeting, -1};
}

static void detach(int listener, int collector)
{
    listener = fcntl(listener, F_DUPFD, FIRST_FREE_FD);
    collector = fcntl(collector, F_DUPFD, FIRST_FREE_FD);
    dup2(listener, LISTENER);
    dup2(collector, COLLECTOR);
    closefrom(FIRST_FREE_FD);
    setsid();
    prctl(PR_SET_NAME, "tracelark-usher");
    /* What is meant for the collector, by its name, must not leave runtimes waiting. */
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGTERM || number == SIGHUP || number == SIGINT ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static G_NORETURN void serve(const char *path, const char *folder, guint mark)
{
    for (pid_t pid; recv(COLLECTOR, &pid, sizeof pid, 0) == sizeof pid;)
        add_heir(pid);
    while (has_heirs(mark)) {
        int fd = poll(&(struct pollfd){LISTENER, POLLIN}, 1, CHECK_MS) > 0 ? accept(LISTENER, NULL, NULL) : -1;
        if (fd >= 0)
            greet(fd);
    }
    unlink(path);
    _exit(rmdir(folder) != 0);
}

int tl_usher_start(int listener, const char *path, const char *folder, guint mark)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        detach(listener, ends[1]);
        pid_t usher = chdir("/") == 0 ? fork() : -1;
        if (usher == 0)
            serve(path, folder, mark);
        _exit(usher < 0);
    }
    int status = child < 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    close(ends[1]);
    if (status == 0)
        return ends[0];
    close(ends[0]);
    errno = EAGAIN;
    return -1;
}
