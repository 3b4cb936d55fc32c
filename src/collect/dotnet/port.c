#include "collect/dotnet/port.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define VARIABLE "DOTNET_DiagnosticPorts"
#define LONGEST_SOCKET_NAME "/dotnet-diagnostic-4194304-999999999999-socket"
#define MAX_UNGREETED 64

/* What a runtime sends first: a mark, its own GUID, a pid and two spare bytes. */
#define GREETING_MARK "ADVR_V1"
#define GREETING_SIZE 34

struct TlPort {
    struct sockaddr_un address;
    int listener;
    GArray *ungreeted; /* int: connections whose greeting has not come yet */
};

gboolean tl_port_is_needed(void)
{
    const char *folder = g_get_tmp_dir();
    return strlen(folder) + sizeof LONGEST_SOCKET_NAME > sizeof((struct sockaddr_un){0}).sun_path ||
           access(folder, W_OK) != 0;
}

static gboolean listen_at(TlPort *port, const char *path)
{
    errno = ENAMETOOLONG;
    if (g_strlcpy(port->address.sun_path, path, sizeof port->address.sun_path) >= sizeof port->address.sun_path)
        return FALSE;
    port->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* A descendant may change to another user, who must be able to connect too. */
    return port->listener >= 0 && bind(port->listener, (struct sockaddr *)&port->address, sizeof port->address) == 0 &&
           listen(port->listener, SOMAXCONN) == 0 && chmod(path, 0666) == 0;
}

TlPort *tl_port_new(TlCollectTarget *target, const char *path, GError **error)
{
    TlPort *port = g_new(TlPort, 1);
    *port = (TlPort){.address = {AF_UNIX}, .listener = -1, .ungreeted = g_array_new(FALSE, FALSE, sizeof(int))};
    if (!listen_at(port, path)) {
        tl_fail_errno(error, "%s", path);
        tl_port_free(port);
        return NULL;
    }
    const char *others = g_getenv(VARIABLE);
    g_autofree char *value = g_strconcat(path, ",connect,nosuspend", others != NULL ? ";" : NULL, others, NULL);
    tl_target_setenv(target, VARIABLE, value);
    return port;
}

void tl_port_free(TlPort *port)
{
    for (guint i = 0; i < port->ungreeted->len; i++)
        close(g_array_index(port->ungreeted, int, i));
    g_array_unref(port->ungreeted);
    if (port->listener >= 0) {
        unlink(port->address.sun_path);
        close(port->listener);
    }
    g_free(port);
}

void tl_port_add_fds(const TlPort *port, GArray *fds)
{
    g_array_append_vals(fds, &(struct pollfd){port->listener, POLLIN}, 1);
    for (guint i = 0; i < port->ungreeted->len; i++)
        g_array_append_vals(fds, &(struct pollfd){g_array_index(port->ungreeted, int, i), POLLIN}, 1);
}

int tl_port_accept(TlPort *port, pid_t *pid)
{
    int arrived = accept4(port->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (arrived >= 0)
        g_array_prepend_val(port->ungreeted, arrived);
    for (guint i = port->ungreeted->len; i-- > 0;) {
        int fd = g_array_index(port->ungreeted, int, i);
        char greeting[GREETING_SIZE];
        ssize_t size = recv(fd, greeting, sizeof greeting, 0);
        if (size < 0 && errno == EAGAIN && i < MAX_UNGREETED)
            continue;
        g_array_remove_index(port->ungreeted, i);
        struct ucred peer;
        if (size == sizeof greeting && memcmp(greeting, GREETING_MARK, sizeof GREETING_MARK) == 0 &&
            getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 && peer.pid > 0) {
            *pid = peer.pid;
            return fd;
        }
        close(fd);
    }
    return -1;
}
