#include "collect/dotnet/port.h"

#include "collect/dotnet/usher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define VARIABLE "DOTNET_DiagnosticPorts"
#define MAX_NEWCOMERS 64

struct TlPort {
    int listener;
    int usher;
    GArray *newcomers; /* int: connections that have yet to greet */
};

/* A descendant may change to another user, who must be able to connect too. Peers are told apart by their pids. */
static int listen_in(const char *parent, char **folder, struct sockaddr_un *address)
{
    g_autofree char *made = g_build_filename(parent, "tracelark-port-XXXXXX", NULL);
    errno = EINVAL;
    if (strpbrk(made, ",;") != NULL || strlen(made) + sizeof "/socket" > sizeof address->sun_path ||
        g_mkdtemp(made) == NULL)
        return -1;
    g_snprintf(address->sun_path, sizeof address->sun_path, "%s/socket", made);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *)address, sizeof *address) == 0 && listen(fd, SOMAXCONN) == 0 &&
        chmod(address->sun_path, 0666) == 0 && chmod(made, 0711) == 0) {
        *folder = g_steal_pointer(&made);
        return fd;
    }
    int cause = errno;
    if (fd >= 0)
        close(fd);
    unlink(address->sun_path);
    rmdir(made);
    errno = cause;
    return -1;
}

/* Linux does not enforce this limit. Unlike a descriptor or a parent, it stays with a daemon, and unlike the variable
 * itself, anyone may read it. */
static guint mark_command(pid_t pid)
{
    struct rlimit limit;
    guint mark = (guint)g_random_int_range(1 << 30, G_MAXINT32);
    if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0)
        prlimit(pid, RLIMIT_LOCKS, &(struct rlimit){mark, limit.rlim_max}, NULL);
    return mark;
}

TlPort *tl_port_new(TlTarget *target, GError **error)
{
    g_autofree char *folder = NULL;
    struct sockaddr_un address = {AF_UNIX};
    int listener = listen_in("/tmp", &folder, &address);
    if (listener < 0)
        listener = listen_in(g_get_tmp_dir(), &folder, &address);
    guint mark = mark_command(tl_target_get_command_pid(target));
    int usher = listener >= 0 ? tl_usher_start(listener, address.sun_path, folder, mark) : -1;
    if (usher < 0) {
        tl_fail_errno(error, "%s", g_get_tmp_dir());
        if (listener >= 0) {
            close(listener);
            unlink(address.sun_path);
            rmdir(folder);
        }
        return NULL;
    }
    const char *others = g_getenv(VARIABLE);
    g_autofree char *value =
        g_strconcat(address.sun_path, ",connect,suspend", others != NULL ? ";" : NULL, others, NULL);
    tl_target_setenv(target, VARIABLE, value);

    TlPort *port = g_new(TlPort, 1);
    *port = (TlPort){listener, usher, g_array_new(FALSE, FALSE, sizeof(int))};
    tl_port_add_heir(port, tl_target_get_command_pid(target));
    return port;
}

void tl_port_free(TlPort *port)
{
    for (guint i = 0; i < port->newcomers->len; i++)
        close(g_array_index(port->newcomers, int, i));
    g_array_unref(port->newcomers);
    close(port->listener);
    close(port->usher);
    g_free(port);
}

void tl_port_add_heir(TlPort *port, pid_t pid)
{
    send(port->usher, &pid, sizeof pid, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void tl_port_add_fds(const TlPort *port, GArray *fds)
{
    g_array_append_vals(fds, &(struct pollfd){port->listener, POLLIN}, 1);
    for (guint i = 0; i < port->newcomers->len; i++)
        g_array_append_vals(fds, &(struct pollfd){g_array_index(port->newcomers, int, i), POLLIN}, 1);
}

int tl_port_accept(TlPort *port, struct ucred *peer, TlIpcGreeting *greeting)
{
    int arrived = accept4(port->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (arrived >= 0)
        g_array_prepend_val(port->newcomers, arrived);
    for (guint i = port->newcomers->len; i-- > 0;) {
        int fd = g_array_index(port->newcomers, int, i);
        ssize_t size = recv(fd, greeting, sizeof *greeting, 0);
        if (size < 0 && errno == EAGAIN && i < MAX_NEWCOMERS)
            continue;
        g_array_remove_index(port->newcomers, i);
        if (size == sizeof *greeting && memcmp(greeting->mark, TL_IPC_GREETING_MARK, sizeof greeting->mark) == 0 &&
            getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer}) == 0 && peer->pid > 0)
            return fd;
        close(fd);
    }
    return -1;
}
