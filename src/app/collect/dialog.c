#include "app/collect/dialog.h"

#include "app/collect/form.h"
#include "app/collect/progress.h"
#include "app/collect/session-list.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/stock-widgets.h"
#include "app/widgets/widgets.h"
#include "collect/session/host.h"

#define FORM_WIDTH 900
#define PROGRESS_WIDTH 480
#define BARS_HEIGHT 120
#define LEAST_BODY_HEIGHT 420

struct _TlCollectDialog {
    AdwWindow parent;
    TlSessions *sessions;
    AdwWindowTitle *heading;
    GtkScrolledWindow *scroller;
    TlCollectForm *form;
    TlCollectProgress *progress;
    GtkListBox *others;
    GtkLabel *message;
    GtkSpinner *spinner;
    GtkButton *button;
    TlOwnState shown;
    guint n_rows; /* of other sessions and of warnings, when it was last fitted */
    char *output; /* of the last start */
};

G_DEFINE_FINAL_TYPE(TlCollectDialog, tl_collect_dialog, ADW_TYPE_WINDOW)

static void say(TlCollectDialog *self, const char *text, gboolean is_error)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    gtk_label_set_text(self->message, valid);
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->message), is_error ? valid : NULL);
    gtk_widget_set_css_classes(GTK_WIDGET(self->message), (const char *[]){is_error ? "error" : "dim-label", NULL});
}

/* As high as its content, but no higher than the main window. */
static void fit(TlCollectDialog *self)
{
    int room = gtk_widget_get_height(GTK_WIDGET(gtk_window_get_transient_for(GTK_WINDOW(self)))) - BARS_HEIGHT;
    gtk_scrolled_window_set_max_content_height(self->scroller, MAX(room, LEAST_BODY_HEIGHT));
    gtk_window_set_default_size(GTK_WINDOW(self),
                                gtk_widget_get_visible(GTK_WIDGET(self->form)) ? FORM_WIDTH : PROGRESS_WIDTH, -1);
}

static void show_state(TlCollectDialog *self, TlOwnState state)
{
    const char *const labels[] = {_("_Start Collection"), _("_Cancel"), _("_Stop Collection"), _("_Stop Collection")};
    const char *const messages[] = {"", _("Starting. You may be asked for an administrator’s password."),
                                    _("Closing this dialog does not stop it."), _("Finishing the file…")};
    const TlSessionStatus *own = tl_sessions_get_own(self->sessions);
    gboolean runs = state >= TL_OWN_RUNNING, is_busy = state == TL_OWN_STARTING || state == TL_OWN_STOPPING;
    g_autofree char *name = own ? g_filename_display_basename(own->output) : NULL;
    adw_window_title_set_subtitle(self->heading, name ? name : "");
    gtk_button_set_label(self->button, labels[state]);
    const char *look = runs ? "destructive-action" : state == TL_OWN_NONE ? "suggested-action" : NULL;
    gtk_widget_set_css_classes(GTK_WIDGET(self->button), (const char *[]){"pill", "text-button", look, NULL});
    gtk_widget_action_set_enabled(GTK_WIDGET(self), "collect.toggle", state != TL_OWN_STOPPING);
    if (state != TL_OWN_NONE)
        gtk_widget_grab_focus(GTK_WIDGET(self->button));
    gtk_widget_set_sensitive(GTK_WIDGET(self->form), state == TL_OWN_NONE);
    gtk_widget_set_visible(GTK_WIDGET(self->spinner), is_busy);
    gtk_spinner_set_spinning(self->spinner, is_busy);
    say(self, messages[state], FALSE);
    if (runs != gtk_widget_get_visible(GTK_WIDGET(self->progress))) {
        gtk_widget_set_visible(GTK_WIDGET(self->form), !runs);
        gtk_widget_set_visible(GTK_WIDGET(self->progress), runs);
        fit(self);
    }
    if (!runs)
        tl_collect_progress_set_status(self->progress, NULL);
    self->shown = state;
}

static void update(TlCollectDialog *self)
{
    TlOwnState state = tl_sessions_get_own_state(self->sessions);
    if (state == TL_OWN_NONE && self->shown >= TL_OWN_RUNNING)
        gtk_widget_hide(GTK_WIDGET(self));
    if (state != self->shown)
        show_state(self, state);
    const TlSessionStatus *own = tl_sessions_get_own(self->sessions);
    if (own)
        tl_collect_progress_set_status(self->progress, own);
    const GPtrArray *others = tl_sessions_get_others(self->sessions);
    tl_session_list_update(self->others, others);
    gtk_widget_set_visible(GTK_WIDGET(self->others), others->len > 0);
    guint n_rows = others->len + (own ? g_strv_length(own->warnings) : 0);
    if (n_rows != self->n_rows)
        fit(self);
    self->n_rows = n_rows;
}

static void start(TlCollectDialog *self, gboolean overwrite)
{
    g_autoptr(GError) error = NULL;
    TlCollectOptions *options = tl_collect_form_read(self->form, &error);
    if (!options) {
        say(self, error->message, TRUE);
        return;
    }
    options->overwrite |= overwrite;
    g_free(self->output);
    self->output = g_strdup(options->output);
    tl_sessions_start_own(self->sessions, options);
}

static void replace_chosen(TlCollectDialog *self)
{
    start(self, TRUE);
}

static void ask_to_replace(TlCollectDialog *self)
{
    g_autofree char *name = g_filename_display_name(self->output);
    AdwMessageDialog *dialog =
        ADW_MESSAGE_DIALOG(adw_message_dialog_new(GTK_WINDOW(self), _("Replace the File?"), NULL));
    adw_message_dialog_format_body(dialog, _("%s exists already. What it holds would be lost."), name);
    adw_message_dialog_add_responses(dialog, "cancel", _("_Cancel"), "replace", _("_Replace"), NULL);
    adw_message_dialog_set_response_appearance(dialog, "replace", ADW_RESPONSE_DESTRUCTIVE);
    adw_message_dialog_set_default_response(dialog, "cancel");
    g_signal_connect_object(dialog, "response::replace", G_CALLBACK(replace_chosen), self, G_CONNECT_SWAPPED);
    gtk_window_present(GTK_WINDOW(dialog));
}

static void copy_override(GtkWidget *widget)
{
    tl_widget_copy_text(widget, TL_HOST_OVERRIDE);
}

static void explain_sandbox(TlCollectDialog *self, const char *advice)
{
    AdwMessageDialog *dialog =
        ADW_MESSAGE_DIALOG(adw_message_dialog_new(GTK_WINDOW(self), _("Cannot Record Yet"), advice));
    adw_message_dialog_add_response(dialog, "close", _("_Close"));
    if (g_str_has_suffix(advice, TL_HOST_OVERRIDE))
        adw_message_dialog_add_response(dialog, "copy", _("C_opy Command"));
    adw_message_dialog_set_default_response(dialog, "close");
    g_signal_connect_object(dialog, "response::copy", G_CALLBACK(copy_override), self, G_CONNECT_SWAPPED);
    gtk_window_present(GTK_WINDOW(dialog));
}

static void start_failed(TlCollectDialog *self, const GError *error)
{
    gtk_window_present(GTK_WINDOW(self));
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_EXISTS))
        ask_to_replace(self);
    else if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED))
        explain_sandbox(self, error->message);
    else
        say(self, error->message, TRUE);
}

static void toggle(GtkWidget *widget, const char *action, GVariant *unused)
{
    TlCollectDialog *self = TL_COLLECT_DIALOG(widget);
    if (tl_sessions_get_own_state(self->sessions) == TL_OWN_NONE)
        start(self, FALSE);
    else
        tl_sessions_stop_own(self->sessions);
}

void tl_collect_dialog_mark(TlCollectDialog *self)
{
    tl_collect_progress_mark(self->progress);
}

void tl_collect_dialog_present(TlCollectDialog *self, gboolean for_command, const char *profile)
{
    if (profile)
        tl_collect_form_load_profile(self->form, profile);
    gtk_window_present(GTK_WINDOW(self));
    if (self->shown == TL_OWN_NONE) {
        say(self, "", FALSE);
        tl_collect_form_prepare(self->form, for_command);
    }
}

TlCollectDialog *tl_collect_dialog_new(TlWindow *window, TlSessions *sessions)
{
    TlCollectDialog *self = g_object_new(TL_TYPE_COLLECT_DIALOG, "transient-for", window, NULL);
    self->sessions = g_object_ref(sessions);
    gtk_widget_insert_action_group(GTK_WIDGET(self), "win", G_ACTION_GROUP(window));
    fit(self);
    g_signal_connect_object(sessions, "changed", G_CALLBACK(update), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(sessions, "start-failed", G_CALLBACK(start_failed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->progress, "mark", G_CALLBACK(tl_sessions_mark_own), sessions, G_CONNECT_SWAPPED);
    show_state(self, tl_sessions_get_own_state(sessions));
    update(self);
    return self;
}

static void tl_collect_dialog_finalize(GObject *object)
{
    TlCollectDialog *self = TL_COLLECT_DIALOG(object);
    g_object_unref(self->sessions);
    g_free(self->output);
    G_OBJECT_CLASS(tl_collect_dialog_parent_class)->finalize(object);
}

static void tl_collect_dialog_class_init(TlCollectDialogClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_collect_dialog_finalize;
    g_type_ensure(TL_TYPE_COLLECT_FORM);
    g_type_ensure(TL_TYPE_COLLECT_PROGRESS);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("collect-dialog.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlCollectDialog, heading);
    gtk_widget_class_bind_template_child(widget_class, TlCollectDialog, scroller);
    gtk_widget_class_bind_template_child(widget_class, TlCollectDialog, form);
    gtk_widget_class_bind_template_child(widget_class, TlCollectDialog, progress);
    gtk_widget_class_bind_template_child(widget_class, TlCollectDialog, others);
    gtk_widget_class_bind_template_child(widget_class, TlCollectDialog, message);
    gtk_widget_class_bind_template_child(widget_class, TlCollectDialog, spinner);
    gtk_widget_class_bind_template_child(widget_class, TlCollectDialog, button);
    gtk_widget_class_install_action(widget_class, "collect.toggle", NULL, toggle);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_Return, GDK_CONTROL_MASK, "collect.toggle", NULL);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_Escape, 0, "window.close", NULL);
}

static void tl_collect_dialog_init(TlCollectDialog *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_stock_widgets_adapt(GTK_WIDGET(self));
    /* Shown again on its old X window with content of another size, GTK 4.8 would draw it before laying it out. */
    g_signal_connect_after(self, "hide", G_CALLBACK(gtk_widget_unrealize), NULL);
}
