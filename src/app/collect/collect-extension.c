/* Collecting, as the main window has it: the commands, the header's buttons, and the question before closing. */
#include "app/shell/extension.h"

#include "app/collect/dialog.h"
#include "app/collect/stop-moment.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/menus.h"
#include "app/widgets/widgets.h"
#include "collect/dotnet/heap-snapshots.h"
#include "privacy/masker.h"

#define KEY "tl-collecting"
#define MAX_NAME_LENGTH 16

typedef struct {
    TlWindow *window;
    TlSessions *sessions;
    TlCollectDialog *dialog; /* made when first needed */
    GtkWidget *indicator;
    GtkLabel *indicator_text;
    GtkWidget *stop_button;
    gboolean closes_when_ended;
} Collecting;

static const TlShortcut shortcuts[] = {
    {N_("Collect"), "<Alt>c <Control><Shift>c", "win.collect"},
    {N_("Run a command and collect"), "<Control><Shift>r", "win.run"},
    {N_("Write a mark into the collection"), "<Control><Shift>k", "win.mark-collection"},
    {N_("Stop the collection"), "<Control><Shift>x", "win.stop-collection"},
    {0},
};

static TlCollectDialog *get_dialog(Collecting *self)
{
    if (!self->dialog)
        self->dialog = tl_collect_dialog_new(self->window, self->sessions);
    return self->dialog;
}

static void collect(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_collect_dialog_present(get_dialog(self), FALSE, NULL);
}

static void run(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_collect_dialog_present(get_dialog(self), TRUE, NULL);
}

static void mark(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_collect_dialog_mark(get_dialog(self));
}

static void heap_snapshot_confirmed(AdwMessageDialog *dialog, const char *response, TlWindow *window)
{
    const Collecting *self = g_object_get_data(G_OBJECT(window), KEY);
    if (self->sessions)
        tl_sessions_take_heap_snapshot(self->sessions, g_object_get_data(G_OBJECT(dialog), "session"));
}

/* Says what it will cost first. */
static void offer_heap_snapshot(Collecting *self, const TlSessionStatus *status)
{
    g_autofree char *cost = tl_heap_snapshot_dup_cost(status->heap_bytes);
    gboolean is_in_dialog = self->dialog && gtk_widget_get_visible(GTK_WIDGET(self->dialog));
    GtkWindow *parent = is_in_dialog ? GTK_WINDOW(self->dialog) : GTK_WINDOW(self->window);
    AdwMessageDialog *dialog = ADW_MESSAGE_DIALOG(adw_message_dialog_new(parent, _("Take a Heap Snapshot?"), cost));
    adw_message_dialog_add_responses(dialog, "cancel", _("_Cancel"), "take", _("_Take Snapshot"), NULL);
    adw_message_dialog_set_response_appearance(dialog, "take", ADW_RESPONSE_SUGGESTED);
    adw_message_dialog_set_default_response(dialog, "take");
    g_object_set_data_full(G_OBJECT(dialog), "session", g_strdup(status->name), g_free);
    g_signal_connect_object(dialog, "response::take", G_CALLBACK(heap_snapshot_confirmed), self->window, 0);
    gtk_window_present(GTK_WINDOW(dialog));
}

static void snapshot_heap(GSimpleAction *action, GVariant *unused, gpointer self)
{
    offer_heap_snapshot(self, tl_sessions_get_own(((Collecting *)self)->sessions));
}

static void snapshot_session_heap(GSimpleAction *action, GVariant *name, gpointer self)
{
    const GPtrArray *others = tl_sessions_get_others(((Collecting *)self)->sessions);
    for (guint i = 0; i < others->len; i++)
        if (g_str_equal(((TlSessionStatus *)others->pdata[i])->name, g_variant_get_string(name, NULL)))
            offer_heap_snapshot(self, others->pdata[i]);
}

static void stop(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_sessions_stop_own(((Collecting *)self)->sessions);
}

static void open_session(GSimpleAction *action, GVariant *name, gpointer data)
{
    Collecting *self = data;
    tl_sessions_open_other(self->sessions, g_variant_get_string(name, NULL));
    if (self->dialog)
        gtk_widget_hide(GTK_WIDGET(self->dialog));
}

static void stop_session(GSimpleAction *action, GVariant *name, gpointer self)
{
    tl_sessions_stop_other(((Collecting *)self)->sessions, g_variant_get_string(name, NULL));
}

/* NULL while nothing is being recorded. */
static char *dup_indication(TlSessions *sessions)
{
    const GPtrArray *others = tl_sessions_get_others(sessions);
    const TlSessionStatus *own = tl_sessions_get_own(sessions), *other = NULL;
    guint n_running = 0;
    for (guint i = 0; i < others->len; i++) {
        if (!tl_session_status_has_ended(others->pdata[i])) {
            other = others->pdata[i];
            n_running++;
        }
    }
    if (!own && n_running != 1)
        return other ? g_strdup_printf(ngettext("%u Session", "%u Sessions", n_running), n_running) : NULL;
    g_autofree char *elapsed = tl_session_status_dup_elapsed(own ? own : other);
    g_autofree char *name = g_utf8_make_valid(own ? _("Collecting") : other->name, -1);
    g_autofree char *head = g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MAX_NAME_LENGTH));
    return g_strdup_printf("%s%s %s", head, g_str_equal(head, name) ? "" : "…", elapsed);
}

static void update(Collecting *self)
{
    gboolean runs = tl_sessions_get_own_state(self->sessions) == TL_OWN_RUNNING;
    tl_action_enable(self->window, "mark-collection", runs);
    tl_action_enable(self->window, "snapshot-heap", runs);
    tl_action_enable(self->window, "stop-collection", runs);
    gtk_widget_set_visible(self->stop_button, tl_sessions_get_own(self->sessions) != NULL);
    g_autofree char *text = dup_indication(self->sessions);
    gtk_widget_set_visible(gtk_widget_get_parent(self->indicator), text != NULL);
    if (text) {
        gtk_label_set_text(self->indicator_text, text);
        tl_widget_set_label(self->indicator, text);
    }
}

static void ended(Collecting *self, const TlSessionStatus *status)
{
    gboolean closes = self->closes_when_ended;
    g_autofree char *masked = status ? tl_masking_dup_summary(status->masking, status->n_masked) : NULL;
    self->closes_when_ended = FALSE;
    if (status && status->state == TL_SESSION_FAILED)
        tl_show_error(GTK_WIDGET(self->window), _("The Collection Failed"), status->reason ? status->reason : "");
    else if (status && status->state == TL_SESSION_DEAD)
        tl_show_error(GTK_WIDGET(self->window), _("The Collector Was Killed"),
                      _("The trace holds all but about its last second."));
    else if (closes)
        gtk_window_close(GTK_WINDOW(self->window)); /* which frees `self` */
    else if (status && status->n_masked > 0)
        tl_show_toast(GTK_WIDGET(self->window), "%s", masked);
}

static void stop_and_close(TlWindow *window)
{
    Collecting *self = g_object_get_data(G_OBJECT(window), KEY);
    self->closes_when_ended = TRUE;
    if (tl_sessions_get_own_state(self->sessions) == TL_OWN_NONE)
        gtk_window_close(GTK_WINDOW(window));
    else
        tl_sessions_stop_own(self->sessions);
}

static gboolean close_requested(Collecting *self)
{
    if (tl_sessions_get_own_state(self->sessions) == TL_OWN_NONE)
        return GDK_EVENT_PROPAGATE;
    AdwMessageDialog *dialog = ADW_MESSAGE_DIALOG(
        adw_message_dialog_new(GTK_WINDOW(self->window), _("Stop the Collection?"),
                               _("Closing the window stops it. What has been recorded is kept in its file.")));
    adw_message_dialog_add_responses(dialog, "cancel", _("_Keep Collecting"), "stop", _("_Stop and Close"), NULL);
    adw_message_dialog_set_response_appearance(dialog, "stop", ADW_RESPONSE_DESTRUCTIVE);
    adw_message_dialog_set_default_response(dialog, "cancel");
    g_signal_connect_object(dialog, "response::stop", G_CALLBACK(stop_and_close), self->window, G_CONNECT_SWAPPED);
    gtk_window_present(GTK_WINDOW(dialog));
    return GDK_EVENT_STOP;
}

/* The dialog holds the window's actions, and so the window: it has to go first. */
static void window_removed(Collecting *self)
{
    if (!self->sessions)
        return;
    if (self->dialog)
        gtk_window_destroy(GTK_WINDOW(g_steal_pointer(&self->dialog)));
    g_object_run_dispose(G_OBJECT(self->sessions));
    g_clear_object(&self->sessions);
}

static void add_buttons(Collecting *self)
{
    g_autoptr(GtkBuilder) builder = gtk_builder_new_from_resource(TL_UI("collect-header.ui"));
    GtkWidget *button = GTK_WIDGET(gtk_builder_get_object(builder, "collect_button"));
    tl_widget_set_label(gtk_widget_get_last_child(button), _("More Ways to Collect"));
    self->indicator = GTK_WIDGET(gtk_builder_get_object(builder, "indicator"));
    self->indicator_text = GTK_LABEL(gtk_builder_get_object(builder, "indicator_text"));
    self->stop_button = GTK_WIDGET(gtk_builder_get_object(builder, "stop_button"));
    tl_window_add_header_widget(self->window, button);
    tl_window_add_header_widget(self->window, GTK_WIDGET(gtk_builder_get_object(builder, "indicators")));
    tl_window_add_welcome_button(self->window, _("_Collect…"), "win.collect");
}

static void add_to_window(TlWindow *window)
{
    static const GActionEntry entries[] = {
        {"collect", collect},
        {"run", run},
        {"mark-collection", mark},
        {"snapshot-heap", snapshot_heap},
        {"snapshot-session-heap", snapshot_session_heap, "s"},
        {"stop-collection", stop},
        {"open-session", open_session, "s"},
        {"stop-session", stop_session, "s"},
    };
    Collecting *self = g_new0(Collecting, 1);
    self->window = window;
    self->sessions = tl_sessions_new(window);
    g_object_set_data_full(G_OBJECT(window), KEY, self, g_free);
    g_action_map_add_action_entries(G_ACTION_MAP(window), entries, G_N_ELEMENTS(entries), self);
    add_buttons(self);
    update(self);
    g_signal_connect_swapped(self->sessions, "changed", G_CALLBACK(update), self);
    g_signal_connect_swapped(self->sessions, "ended", G_CALLBACK(ended), self);
    g_signal_connect_swapped(window, "close-request", G_CALLBACK(close_requested), self);
    g_signal_connect_swapped(window, "unrealize", G_CALLBACK(window_removed), self);
    g_signal_connect(window, "document-opened", G_CALLBACK(tl_stop_moment_watch), NULL);
}

static gboolean open_file(TlWindow *window, const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (!g_str_has_suffix(lower, ".tlprofile"))
        return FALSE;
    tl_collect_dialog_present(get_dialog(g_object_get_data(G_OBJECT(window), KEY)), FALSE, path);
    return TRUE;
}

TL_DEFINE_EXTENSION(collect) = {N_("Collecting"), shortcuts, add_to_window, open_file};
