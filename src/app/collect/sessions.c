#include "app/collect/sessions.h"

#include "app/job.h"
#include "app/widgets/dialogs.h"
#include "base/units.h"

#include <unistd.h>

#define POLL_MS 500
#define IDLE_POLLS 4 /* with no session, it looks only this seldom */

struct _TlSessions {
    GObject parent;
    TlWindow *window; /* lent */
    TlOwnState state;
    TlSessionStatus *own;
    int owner_fd;
    GPtrArray *others;
    char *own_name;
    guint n_started;
    guint timer;
    guint n_polls;
};

G_DEFINE_FINAL_TYPE(TlSessions, tl_sessions, G_TYPE_OBJECT)

enum {
    CHANGED,
    START_FAILED,
    ENDED,
    N_SIGNALS,
};

static guint signals[N_SIGNALS];

static void set_state(TlSessions *self, TlOwnState state)
{
    self->state = state;
    g_signal_emit(self, signals[CHANGED], 0);
}

static void close_owner_fd(TlSessions *self)
{
    if (self->owner_fd >= 0)
        close(g_steal_fd(&self->owner_fd));
}

static void show_finished_trace(TlSessions *self, const TlSessionStatus *status)
{
    TlDocument *document = tl_window_find_document(self->window, status->output);
    if (document)
        tl_document_set_live(document, FALSE);
    tl_window_list_trace(self->window, status->output);
    g_autofree char *name = g_filename_display_basename(status->output);
    g_autofree char *size = tl_size_dup_text(status->size);
    g_autofree char *notice = g_strdup_printf(_("Saved %s, %s"), name, size);
    if (status->state == TL_SESSION_FINISHED)
        tl_show_saved_toast(GTK_WIDGET(self->window), status->output, notice);
}

static gpointer stop(gpointer name, const TlTask *task, GError **error)
{
    return tl_control_stop(name, task, error);
}

static gpointer list(gpointer unused, const TlTask *task, GError **error)
{
    return tl_control_list(error);
}

static void listed(gpointer owner, gpointer result, gpointer input)
{
    TlSessions *self = owner;
    g_ptr_array_unref(self->others);
    self->others = result;
    gboolean was_found = FALSE;
    for (guint i = self->others->len; i-- > 0;) {
        if (g_strcmp0(((TlSessionStatus *)self->others->pdata[i])->name, self->own_name) != 0)
            continue;
        g_autoptr(TlSessionStatus) status = g_ptr_array_steal_index(self->others, i);
        was_found = TRUE;
        if (self->own) {
            tl_session_status_free(self->own);
            self->own = g_steal_pointer(&status);
        }
    }
    if (self->state == TL_OWN_RUNNING && (!was_found || tl_session_status_has_ended(self->own)))
        tl_sessions_stop_own(self);
    g_signal_emit(self, signals[CHANGED], 0);
}

/* Starting a session says what is wrong with their folder. Until then there are simply none. */
static void listing_failed(gpointer owner, const GError *error, gpointer input)
{
    g_debug("%s", error->message);
}

static const TlJobKind list_job = {list, listed, listing_failed, NULL, (GDestroyNotify)g_ptr_array_unref};

static gboolean poll_sessions(gpointer data)
{
    TlSessions *self = data;
    gboolean is_idle = self->state == TL_OWN_NONE && self->others->len == 0;
    if ((!is_idle || ++self->n_polls % IDLE_POLLS == 0) && !tl_job_is_running(self, &list_job))
        tl_job_start(self, &list_job, NULL, NULL);
    return G_SOURCE_CONTINUE;
}

typedef struct {
    TlCollectOptions *options;
    int owner_fd;
} Start;

static void free_start(gpointer data)
{
    Start *start = data;
    if (start->owner_fd >= 0)
        close(start->owner_fd);
    tl_collect_options_free(start->options);
    g_free(start);
}

static gpointer run_start(gpointer input, const TlTask *task, GError **error)
{
    Start *start = input;
    return tl_control_start(start->options, &start->owner_fd, task, error);
}

static void started(gpointer owner, gpointer result, gpointer input)
{
    TlSessions *self = owner;
    self->own = result;
    self->owner_fd = g_steal_fd(&((Start *)input)->owner_fd);
    tl_job_start(self, &list_job, NULL, NULL);
    tl_window_close_trace(self->window, self->own->output);
    tl_window_open_trace(self->window, self->own->output, "events", TRUE);
    set_state(self, TL_OWN_RUNNING);
}

static void start_failed(gpointer owner, const GError *error, gpointer input)
{
    set_state(owner, TL_OWN_NONE);
    g_signal_emit(owner, signals[START_FAILED], 0, error);
}

static const TlJobKind start_job = {run_start, started, start_failed, free_start,
                                    (GDestroyNotify)tl_session_status_free};

void tl_sessions_start_own(TlSessions *self, TlCollectOptions *options)
{
    g_free(self->own_name);
    self->own_name = g_strdup_printf("window-%d-%u", getpid(), ++self->n_started);
    g_free(options->name);
    options->name = g_strdup(self->own_name);
    Start *start = g_new(Start, 1);
    *start = (Start){options, -1};
    tl_job_start(self, &start_job, NULL, start);
    set_state(self, TL_OWN_STARTING);
}

static void own_stopped(gpointer owner, gpointer result, gpointer input)
{
    TlSessions *self = owner;
    g_autoptr(TlSessionStatus) status = result;
    g_autoptr(TlSessionStatus) before = g_steal_pointer(&self->own);
    close_owner_fd(self);
    show_finished_trace(self, status ? status : before);
    set_state(self, TL_OWN_NONE);
    g_signal_emit(self, signals[ENDED], 0, status);
}

static void own_stop_failed(gpointer owner, const GError *error, gpointer input)
{
    /* It is not found if the command line has stopped it. */
    if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND))
        tl_show_error(NULL, _("Cannot Stop the Collection"), error->message);
    own_stopped(owner, NULL, input);
}

static const TlJobKind own_stop_job = {stop, own_stopped, own_stop_failed, g_free,
                                       (GDestroyNotify)tl_session_status_free};

void tl_sessions_stop_own(TlSessions *self)
{
    if (self->state == TL_OWN_STARTING) {
        tl_job_drop(self, &start_job);
        set_state(self, TL_OWN_NONE);
        g_signal_emit(self, signals[ENDED], 0, NULL);
    } else if (self->state == TL_OWN_RUNNING) {
        tl_job_start(self, &own_stop_job, NULL, g_strdup(self->own_name));
        set_state(self, TL_OWN_STOPPING);
    }
}

static gpointer mark(gpointer input, const TlTask *task, GError **error)
{
    GStrv name_and_text = input;
    tl_control_mark(name_and_text[0], name_and_text[1], error);
    return NULL;
}

static void marked(gpointer owner, gpointer result, gpointer input)
{
    tl_show_toast(GTK_WIDGET(TL_SESSIONS(owner)->window), _("Marked “%s”"), ((GStrv)input)[1]);
}

static const TlJobKind mark_job = {mark, marked, NULL, (GDestroyNotify)g_strfreev};

void tl_sessions_mark_own(TlSessions *self, const char *text)
{
    if (self->state == TL_OWN_RUNNING)
        tl_job_add(self, &mark_job, NULL, g_strdupv((char *[]){self->own_name, (char *)text, NULL}));
}

static gpointer take_heap_snapshot(gpointer name, const TlTask *task, GError **error)
{
    tl_control_take_heap_snapshot(name, task, error);
    return NULL;
}

static void took_heap_snapshot(gpointer owner, gpointer result, gpointer name)
{
    tl_show_toast(GTK_WIDGET(TL_SESSIONS(owner)->window), _("Took a heap snapshot"));
}

static const TlJobKind heap_job = {take_heap_snapshot, took_heap_snapshot, NULL, g_free};

void tl_sessions_take_heap_snapshot(TlSessions *self, const char *name)
{
    tl_job_add(self, &heap_job, NULL, g_strdup(name));
}

void tl_sessions_open_other(TlSessions *self, const char *name)
{
    for (guint i = 0; i < self->others->len; i++) {
        const TlSessionStatus *status = self->others->pdata[i];
        gboolean live = !tl_session_status_has_ended(status);
        if (g_str_equal(status->name, name))
            tl_window_open_trace(self->window, status->output, live ? "events" : NULL, live);
    }
}

static void other_stopped(gpointer owner, gpointer result, gpointer input)
{
    g_autoptr(TlSessionStatus) status = result;
    show_finished_trace(owner, status);
    tl_job_start(owner, &list_job, NULL, NULL);
}

static const TlJobKind other_stop_job = {stop, other_stopped, NULL, g_free, (GDestroyNotify)tl_session_status_free};

void tl_sessions_stop_other(TlSessions *self, const char *name)
{
    tl_job_add(self, &other_stop_job, NULL, g_strdup(name));
}

TlOwnState tl_sessions_get_own_state(TlSessions *self)
{
    return self->state;
}

const TlSessionStatus *tl_sessions_get_own(TlSessions *self)
{
    return self->own;
}

const GPtrArray *tl_sessions_get_others(TlSessions *self)
{
    return self->others;
}

char *tl_session_status_dup_elapsed(const TlSessionStatus *status)
{
    int seconds = (int)CLAMP(status->elapsed / TL_NS_PER_SECOND, 0, G_MAXINT);
    if (seconds < 3600)
        return g_strdup_printf("%d:%02d", seconds / 60, seconds % 60);
    return g_strdup_printf("%d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

TlSessions *tl_sessions_new(TlWindow *window)
{
    TlSessions *self = g_object_new(TL_TYPE_SESSIONS, NULL);
    self->window = window;
    self->timer = g_timeout_add(POLL_MS, poll_sessions, self);
    tl_job_start(self, &list_job, NULL, NULL);
    return self;
}

static void tl_sessions_dispose(GObject *object)
{
    TlSessions *self = TL_SESSIONS(object);
    g_clear_handle_id(&self->timer, g_source_remove);
    close_owner_fd(self);
    G_OBJECT_CLASS(tl_sessions_parent_class)->dispose(object);
}

static void tl_sessions_finalize(GObject *object)
{
    TlSessions *self = TL_SESSIONS(object);
    g_clear_pointer(&self->own, tl_session_status_free);
    g_ptr_array_unref(self->others);
    g_free(self->own_name);
    G_OBJECT_CLASS(tl_sessions_parent_class)->finalize(object);
}

static void tl_sessions_class_init(TlSessionsClass *class)
{
    static const char *const names[] = {[CHANGED] = "changed", [START_FAILED] = "start-failed", [ENDED] = "ended"};
    G_OBJECT_CLASS(class)->dispose = tl_sessions_dispose;
    G_OBJECT_CLASS(class)->finalize = tl_sessions_finalize;
    for (guint i = 0; i < N_SIGNALS; i++)
        signals[i] = g_signal_new(names[i], TL_TYPE_SESSIONS, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE,
                                  i != CHANGED, G_TYPE_POINTER);
}

static void tl_sessions_init(TlSessions *self)
{
    self->owner_fd = -1;
    self->others = g_ptr_array_new();
}
