#include "collect/session/server.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_CLIENTS 64
#define REQUEST_TIMEOUT_US (5 * G_TIME_SPAN_SECOND) /* from a client's connecting to its request */

typedef struct {
    int fd;
    gint64 since;
    TlRequestKind kind; /* 0 until it has asked */
} Client;

struct TlServer {
    int fd;
    GArray *clients;
};

static void close_client(gpointer client)
{
    close(((Client *)client)->fd);
}

TlServer *tl_server_new(const TlRegistry *registry, const char *name, GError **error)
{
    struct sockaddr_un address = tl_registry_get_address(registry, name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, MAX_CLIENTS) != 0) {
        tl_fail_errno(error, _("Cannot register the session “%s”"), name);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    TlServer *server = g_memdup2(&(TlServer){fd, g_array_new(FALSE, FALSE, sizeof(Client))}, sizeof(TlServer));
    g_array_set_clear_func(server->clients, close_client);
    return server;
}

void tl_server_free(TlServer *server)
{
    close(server->fd);
    g_array_unref(server->clients);
    g_free(server);
}

void tl_server_add_fds(const TlServer *server, GArray *fds)
{
    if (server->clients->len < MAX_CLIENTS)
        g_array_append_vals(fds, &(struct pollfd){server->fd, POLLIN}, 1);
    for (guint i = 0; i < server->clients->len; i++)
        if (g_array_index(server->clients, Client, i).kind == 0)
            g_array_append_vals(fds, &(struct pollfd){g_array_index(server->clients, Client, i).fd, POLLIN}, 1);
}

static void accept_client(TlServer *server)
{
    int fd = accept4(server->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return;
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 && peer.uid == geteuid())
        g_array_append_vals(server->clients, &(Client){fd, g_get_monotonic_time()}, 1);
    else
        close(fd);
}

/* FALSE if the client is to be closed. */
static gboolean read_request(Client *client, TlRequestFunc func, gpointer data)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) request = tl_message_receive(client->fd, 0, NULL, &error);
    if (request == NULL)
        return error->code == G_IO_ERROR_TIMED_OUT && g_get_monotonic_time() - client->since < REQUEST_TIMEOUT_US;
    g_autofree char *text =
        tl_request_parse(g_bytes_get_data(request, NULL), g_bytes_get_size(request), &client->kind, &error);
    if (text != NULL && func(client->kind, text, data, &error))
        return TRUE;
    g_autoptr(GBytes) reply = tl_reply_pack(NULL, error);
    tl_message_send(client->fd, reply);
    return FALSE;
}

void tl_server_dispatch(TlServer *server, TlRequestFunc func, gpointer data)
{
    if (server->clients->len < MAX_CLIENTS)
        accept_client(server);
    for (guint i = server->clients->len; i-- > 0;) {
        Client *client = &g_array_index(server->clients, Client, i);
        if (client->kind == 0 && !read_request(client, func, data))
            g_array_remove_index(server->clients, i);
    }
}

void tl_server_answer(TlServer *server, TlRequestKind kind, const TlSessionStatus *status)
{
    g_autoptr(GBytes) reply = NULL;
    for (guint i = server->clients->len; i-- > 0;) {
        if (g_array_index(server->clients, Client, i).kind != kind)
            continue;
        if (reply == NULL)
            reply = tl_reply_pack(status, NULL);
        tl_message_send(g_array_index(server->clients, Client, i).fd, reply);
        g_array_remove_index(server->clients, i);
    }
}
