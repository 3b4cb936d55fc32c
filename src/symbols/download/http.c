#include "symbols/download/http.h"

#include "base/files.h"

#include <libsoup/soup.h>

/* A request is given up after a third of the time limit without a byte, so that time is left for the others. */
#define MIN_SILENCE_SECONDS 2
#define MAX_SILENCE_SECONDS 30
#define MAX_BYTES (G_GUINT64_CONSTANT(4) << 30)
#define BUFFER_SIZE (64 << 10)

struct TlHttp {
    SoupSession *session;
    GCancellable *outer; /* the caller's, or NULL */
    GCancellable *stop;
    GThread *watchdog;
    gint64 deadline;
};

/* A server that sends a byte now and then never trips a timeout of the socket's. */
static gpointer watch(gpointer data)
{
    TlHttp *http = data;
    GPollFD fds[2];
    gboolean has_stop = g_cancellable_make_pollfd(http->stop, &fds[0]);
    gboolean has_outer = has_stop && g_cancellable_make_pollfd(http->outer, &fds[1]);
    while (!g_cancellable_is_cancelled(http->stop) && !g_cancellable_is_cancelled(http->outer) &&
           !tl_http_is_out_of_time(http))
        g_poll(fds, (guint)(has_stop + has_outer), 100);
    g_cancellable_cancel(http->stop);
    if (has_stop)
        g_cancellable_release_fd(http->stop);
    if (has_outer)
        g_cancellable_release_fd(http->outer);
    return NULL;
}

TlHttp *tl_http_new(GCancellable *cancellable, guint seconds)
{
    TlHttp *http = g_new(TlHttp, 1);
    *http = (TlHttp){
        .session =
            soup_session_new_with_options("timeout", CLAMP(seconds / 3, MIN_SILENCE_SECONDS, MAX_SILENCE_SECONDS),
                                          "user-agent", "Tracelark/" TL_VERSION, NULL),
        .outer = cancellable,
        .stop = g_cancellable_new(),
        .deadline = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND,
    };
    http->watchdog = g_thread_new("download-limit", watch, http);
    return http;
}

void tl_http_free(TlHttp *http)
{
    g_cancellable_cancel(http->stop);
    g_thread_join(http->watchdog);
    g_object_unref(http->stop);
    g_object_unref(http->session);
    g_free(http);
}

gboolean tl_http_is_out_of_time(const TlHttp *http)
{
    return g_get_monotonic_time() >= http->deadline;
}

static gboolean copy_body(TlHttp *http, GInputStream *body, guint64 expected, int fd, const TlTask *task,
                          GError **error)
{
    g_autofree guint8 *buffer = g_malloc(BUFFER_SIZE);
    g_autoptr(GError) fault = NULL;
    guint64 done = 0;
    for (gssize count; (count = g_input_stream_read(body, buffer, BUFFER_SIZE, http->stop, &fault)) > 0;) {
        if ((done += (guint64)count) > MAX_BYTES)
            return tl_fail(error, TL_ERROR_DAMAGED, _("the file is larger than 4 GiB"));
        if (!tl_file_write_all(fd, buffer, (gsize)count))
            return tl_fail_errno(error, _("it cannot be stored"));
        if (!tl_task_step(task, done < expected ? done : 0, MAX(expected, 1), error))
            return FALSE;
    }
    return fault == NULL || tl_fail(error, TL_ERROR_DAMAGED, "%s", fault->message);
}

gboolean tl_http_get(TlHttp *http, const char *url, int fd, const TlTask *task, GError **error)
{
    g_autoptr(SoupMessage) message = soup_message_new(SOUP_METHOD_GET, url);
    if (message == NULL)
        return tl_fail(error, TL_ERROR_IO, _("that is not a URL"));
    g_autoptr(GInputStream) body = soup_session_send(http->session, message, http->stop, error);
    if (body == NULL)
        return FALSE;
    SoupStatus status = soup_message_get_status(message);
    goffset expected = soup_message_headers_get_content_length(soup_message_get_response_headers(message));
    gboolean ok = FALSE;
    if (status == SOUP_STATUS_OK)
        ok = copy_body(http, body, (guint64)MAX(expected, 0), fd, task, error);
    else if (status == SOUP_STATUS_NOT_FOUND)
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND, _("it has no such file"));
    else
        tl_fail(error, status == SOUP_STATUS_UNAUTHORIZED ? TL_ERROR_IO : TL_ERROR_DAMAGED, _("it answered %u %s"),
                status, soup_status_get_phrase(status));
    /* Closing reads what is left of the body, unless it is cancelled. */
    g_autoptr(GCancellable) at_once = g_cancellable_new();
    g_cancellable_cancel(at_once);
    g_input_stream_close(body, ok ? http->stop : at_once, NULL);
    return ok;
}
