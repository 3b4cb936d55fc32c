#include "collect/session/message.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define CODE_EXISTS 0xff /* the others are TlErrorCodes */
#define CANCEL_POLL_MS 50

char *tl_request_parse(const guint8 *data, gsize size, TlRequestKind *kind, GError **error)
{
    gboolean has_text = size > 0 && (data[0] == TL_REQUEST_MARK || data[0] == TL_REQUEST_UPDATE);
    if (!has_text &&
        (size != 1 || (data[0] != TL_REQUEST_STOP && data[0] != TL_REQUEST_FLUSH && data[0] != TL_REQUEST_HEAP))) {
        tl_fail(error, TL_ERROR_UNSUPPORTED, _("The session does not know this request"));
        return NULL;
    }
    if (size > TL_MAX_REQUEST_BYTES || !g_utf8_validate_len((const char *)data + 1, size - 1, NULL)) {
        tl_fail(error, TL_ERROR_USAGE, _("The text must be UTF-8, and shorter than %d bytes"), TL_MAX_REQUEST_BYTES);
        return NULL;
    }
    *kind = data[0];
    return g_strndup((const char *)data + 1, size - 1);
}

GBytes *tl_reply_pack(const TlSessionStatus *status, const GError *failure)
{
    GString *reply = g_string_append_c(g_string_new(NULL), failure != NULL);
    if (failure == NULL) {
        g_autoptr(GBytes) packed = tl_session_status_pack(status);
        g_string_append_len(reply, g_bytes_get_data(packed, NULL), (gssize)g_bytes_get_size(packed));
    } else {
        int code = g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_EXISTS) ? CODE_EXISTS
                   : failure->domain == TL_ERROR                           ? failure->code
                                                                           : TL_ERROR_IO;
        g_string_append(g_string_append_c(reply, (char)code), failure->message);
    }
    return g_string_free_to_bytes(reply);
}

TlSessionStatus *tl_reply_parse(GBytes *reply, GError **error)
{
    gsize size;
    const guint8 *data = g_bytes_get_data(reply, &size);
    if (size < 2) {
        tl_fail(error, TL_ERROR_IO, _("The session's reply is cut short"));
        return NULL;
    }
    if (data[0] == 0) {
        g_autoptr(GBytes) packed = g_bytes_new(data + 1, size - 1);
        return tl_session_status_unpack(packed);
    }
    g_autofree char *message = g_utf8_make_valid((const char *)data + 2, (gssize)size - 2);
    if (data[1] == CODE_EXISTS)
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_EXISTS, message);
    else
        g_set_error_literal(error, TL_ERROR, MIN(data[1], TL_ERROR_USAGE), message);
    return NULL;
}

gboolean tl_message_send(int fd, GBytes *message)
{
    return send(fd, g_bytes_get_data(message, NULL), g_bytes_get_size(message), MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

GBytes *tl_message_receive(int fd, int timeout_ms, const TlTask *task, GError **error)
{
    gint64 deadline = timeout_ms >= 0 ? g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND : G_MAXINT64;
    gssize size;
    while ((size = recv(fd, NULL, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT)) < 0 && errno == EAGAIN) {
        if (!tl_task_check(task, error))
            return NULL;
        if (g_get_monotonic_time() >= deadline) {
            g_set_error(error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, _("The collector does not answer"));
            return NULL;
        }
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, CANCEL_POLL_MS);
    }
    g_autofree void *data = g_malloc((gsize)MAX(size, 1));
    if (size > 0 && recv(fd, data, (gsize)size, MSG_DONTWAIT) == size)
        return g_bytes_new_take(g_steal_pointer(&data), (gsize)size);
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_CLOSED, _("The collector ended without answering"));
    return NULL;
}
