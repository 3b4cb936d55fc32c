#include "app/collect/stop-moment.h"

#include "app/job.h"
#include "app/widgets/dialogs.h"
#include "collect/rules/stop-reason.h"

static gpointer find(gpointer trace, const TlTask *task, GError **error)
{
    return tl_stop_reason_find(trace, task, error);
}

static void found(gpointer owner, gpointer result, gpointer trace)
{
    TlDocument *document = owner;
    g_autoptr(TlStopReason) stop = result;
    if (!stop || tl_document_get_restored_tabs(document)->len > 0)
        return;
    /* The reason may quote the trace, and a mark's name stays in a redacted file. */
    if (!tl_document_has_mark(document, stop->time, stop->position))
        tl_document_add_mark(document, stop->time, stop->position, _("Stop rule fired"), NULL);
    tl_document_set_cursor(document, stop->time);
    tl_document_show_view(document, "events", &(TlTarget){.has_event = TRUE, .position = stop->position});
    tl_show_toast(NULL, _("A rule stopped this collection: %s"), stop->reason);
}

static const TlJobKind find_job = {find, found, NULL, (GDestroyNotify)tl_trace_unref,
                                   (GDestroyNotify)tl_stop_reason_free};

/* Positions change until the trace has stopped growing. */
static void look(TlDocument *document)
{
    TlTrace *trace = tl_document_get_trace(document);
    if ((tl_document_is_live(document) && !tl_trace_is_finished(trace)) || !tl_stop_reason_may_exist(trace))
        return;
    tl_job_start(document, &find_job, NULL, tl_trace_ref(trace));
}

static void trace_changed(TlDocument *document, TlTraceChange change)
{
    if (change == TL_TRACE_GROWN && tl_trace_is_finished(tl_document_get_trace(document)))
        look(document);
}

void tl_stop_moment_watch(TlWindow *window, TlDocument *document)
{
    g_signal_connect(document, "trace-changed", G_CALLBACK(trace_changed), NULL);
    look(document);
}
