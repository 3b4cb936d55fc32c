#include "collect/session/control.h"

#include "base/files.h"
#include "collect/session/message.h"
#include "collect/session/output.h"
#include "collect/session/registry.h"
#include "query/save/save.h"
#include "store/duplicate.h"
#include "store/live/live-reader.h"

#include <sys/socket.h>
#include <unistd.h>

#define ANSWER_TIMEOUT_MS 30000
#define HEAP_TIMEOUT_MS (30 * 60 * 1000)
#define END_POLL_US (20 * G_TIME_SPAN_MILLISECOND)

TlSessionStatus *tl_control_query(const char *name, GError **error)
{
    g_autoptr(TlRegistry) registry = tl_registry_open(error);
    return registry != NULL ? tl_registry_read(registry, name, error) : NULL;
}

GPtrArray *tl_control_list(GError **error)
{
    g_autoptr(TlRegistry) registry = tl_registry_open(error);
    return registry != NULL ? tl_registry_list(registry) : NULL;
}

/* A stop may take a heap snapshot too, and that lasts as long as the heap is large. */
static int get_timeout_ms(TlRequestKind kind, const TlSessionStatus *status)
{
    if (kind == TL_REQUEST_HEAP || (kind == TL_REQUEST_STOP && status->n_heap_snapshots > 0))
        return HEAP_TIMEOUT_MS;
    return ANSWER_TIMEOUT_MS;
}

/* A session that has ended is G_IO_ERROR_CLOSED. */
static TlSessionStatus *ask(const char *name, TlRequestKind kind, const char *text, const TlTask *task, GError **error)
{
    g_autoptr(TlRegistry) registry = tl_registry_open(error);
    g_autoptr(TlSessionStatus) status = registry != NULL ? tl_registry_read(registry, name, error) : NULL;
    if (status == NULL)
        return NULL;
    g_autofree char *words = g_strdup_printf("%c%s", kind, text);
    g_autoptr(GBytes) request = g_bytes_new(words, MIN(strlen(words), TL_MAX_REQUEST_BYTES + 1));
    g_autoptr(GBytes) reply = NULL;
    struct sockaddr_un address = tl_registry_get_address(registry, name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 && tl_message_send(fd, request))
        reply = tl_message_receive(fd, get_timeout_ms(kind, status), task, error);
    else if (status->reason != NULL)
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_CLOSED, _("The session “%s” has ended: %s"), name, status->reason);
    else
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_CLOSED, _("Cannot reach the session “%s”"), name);
    if (fd >= 0)
        close(fd);
    return reply != NULL ? tl_reply_parse(reply, error) : NULL;
}

gboolean tl_control_mark(const char *name, const char *text, GError **error)
{
    g_autoptr(TlSessionStatus) status = ask(name, TL_REQUEST_MARK, text, NULL, error);
    return status != NULL;
}

gboolean tl_control_update(const char *name, const char *providers, GError **error)
{
    g_autoptr(TlSessionStatus) status = ask(name, TL_REQUEST_UPDATE, providers, NULL, error);
    return status != NULL;
}

gboolean tl_control_take_heap_snapshot(const char *name, const TlTask *task, GError **error)
{
    g_autoptr(TlSessionStatus) before = tl_control_query(name, error);
    g_autoptr(TlSessionStatus) after = before != NULL ? ask(name, TL_REQUEST_HEAP, "", task, error) : NULL;
    if (after == NULL)
        return FALSE;
    if (after->heap_failure != NULL)
        return tl_fail(error, TL_ERROR_IO, "%s", after->heap_failure);
    return after->n_heap_snapshots != before->n_heap_snapshots ||
           tl_fail(error, TL_ERROR_IO, _("No .NET process of the session “%s” has sent a heap snapshot"), name);
}

/* Begins again if the copying paused for so long that the collector changed the file meanwhile. */
static gboolean copy_live_file(const char *from, const TlNewFile *to, GError **error)
{
    for (;;) {
        g_autoptr(GError) failure = NULL;
        gboolean is_copied = tl_archive_duplicate(from, to->temporary, to->path, &failure);
        if (!tl_live_reader_was_overtaken()) {
            if (!is_copied)
                g_propagate_error(error, g_steal_pointer(&failure));
            return is_copied;
        }
        g_debug("The live file changed while it was copied, so the copy begins again");
        if (ftruncate(to->fd, 0) != 0)
            return tl_fail_errno(error, _("Cannot write %s"), to->path);
    }
}

/* For a snapshot that is to be masked more than the session's own file. */
static gboolean save_masked(const char *live_path, const TlNewFile *to, TlMasker *masker, const TlTask *task,
                            GError **error)
{
    g_autoptr(TlNewFile) copy = tl_new_file_create_scratch("snapshot", error);
    g_autoptr(TlTrace) trace =
        copy != NULL && copy_live_file(live_path, copy, error) ? tl_trace_open(copy->temporary, NULL, error) : NULL;
    g_autoptr(TlFilter) everything = tl_filter_new();
    g_autoptr(TlRowSet) rows = trace != NULL ? tl_row_set_new(trace, everything, NULL, task, error) : NULL;
    return rows != NULL && tl_save_rows(rows, NULL, to->path, to->overwrite, masker, task, error);
}

/* Has the session write all that it holds. One that ends instead of answering has left all that in its file too. */
static TlSessionStatus *flush(const char *name, const TlTask *task, GError **error)
{
    g_autoptr(TlSessionStatus) before = tl_control_query(name, error);
    if (before == NULL)
        return NULL;
    g_autoptr(GError) fault = NULL;
    TlSessionStatus *status = ask(name, TL_REQUEST_FLUSH, "", task, &fault);
    if (status != NULL)
        return status;
    gboolean is_gone = g_error_matches(fault, G_IO_ERROR, G_IO_ERROR_CLOSED) ||
                       g_error_matches(fault, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
    if (is_gone && !tl_session_status_has_ended(before))
        return g_steal_pointer(&before);
    g_propagate_error(error, g_steal_pointer(&fault));
    return NULL;
}

TlSessionStatus *tl_control_snapshot(const char *name, const char *path, gboolean overwrite, TlMasking masking,
                                     const TlTask *task, GError **error)
{
    g_autoptr(TlNewFile) file = tl_new_file_create(path, 0600, overwrite, error);
    g_autoptr(TlSessionStatus) status = file != NULL ? flush(name, task, error) : NULL;
    if (status == NULL)
        return NULL;
    if (masking > status->masking) {
        g_autoptr(TlMasker) masker = tl_masker_new(masking);
        if (!save_masked(status->output, file, masker, task, error))
            return NULL;
        status->masking = masking;
        status->n_masked += tl_masker_get_count(masker);
    } else if (!copy_live_file(status->output, file, error) || !tl_new_file_commit(file, TRUE, error)) {
        return NULL;
    }
    tl_output_remove_journal(path);
    return g_steal_pointer(&status);
}

TlSessionStatus *tl_control_stop(const char *name, const TlTask *task, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(TlSessionStatus) status = ask(name, TL_REQUEST_STOP, "", task, &fault);
    if (status != NULL)
        return g_steal_pointer(&status);
    if (!g_error_matches(fault, G_IO_ERROR, G_IO_ERROR_CLOSED)) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return NULL;
    }

    /* It has ended by itself, or is just doing so. */
    g_autoptr(TlRegistry) registry = tl_registry_open(error);
    if (registry == NULL)
        return NULL;
    gint64 deadline = g_get_monotonic_time() + ANSWER_TIMEOUT_MS * G_TIME_SPAN_MILLISECOND;
    while (tl_registry_is_alive(registry, name) && g_get_monotonic_time() < deadline && tl_task_check(task, NULL))
        g_usleep(END_POLL_US);
    status = tl_task_check(task, error) ? tl_registry_read(registry, name, error) : NULL;
    if (status == NULL)
        return NULL;
    if (!tl_registry_claim(registry, name, NULL)) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return NULL;
    }
    tl_registry_remove(registry);
    return g_steal_pointer(&status);
}
