#include "app/widgets/dialogs.h"

#include "app/widgets/masking-choice.h"
#include "base/errors.h"

#include <adwaita.h>

#define TOAST_SECONDS 3

static GtkWindow *window_of(GtkWidget *widget)
{
    GtkRoot *root = widget ? gtk_widget_get_root(widget) : NULL;
    if (GTK_IS_WINDOW(root))
        return GTK_WINDOW(root);
    return gtk_application_get_active_window(GTK_APPLICATION(g_application_get_default()));
}

/* The overlay around the widget, or else the content of its window or of one that this is a dialog of. */
static AdwToastOverlay *find_overlay(GtkWidget *widget)
{
    GtkWidget *overlay = widget ? gtk_widget_get_ancestor(widget, ADW_TYPE_TOAST_OVERLAY) : NULL;
    for (GtkWindow *window = window_of(widget); window && !ADW_IS_TOAST_OVERLAY(overlay);
         window = gtk_window_get_transient_for(window)) {
        if (ADW_IS_APPLICATION_WINDOW(window))
            overlay = adw_application_window_get_content(ADW_APPLICATION_WINDOW(window));
    }
    return ADW_IS_TOAST_OVERLAY(overlay) ? ADW_TOAST_OVERLAY(overlay) : NULL;
}

static gboolean dismiss_toast(gpointer toast)
{
    if (!g_object_get_data(toast, "dismissed"))
        adw_toast_dismiss(toast);
    return G_SOURCE_REMOVE;
}

static gboolean start_toast_timeout(GtkEventController *input, GdkEvent *event, AdwToast *toast)
{
    GdkEventType type = gdk_event_get_event_type(event);
    if (type == GDK_KEY_PRESS || type == GDK_BUTTON_PRESS || type == GDK_TOUCH_BEGIN || type == GDK_SCROLL) {
        g_timeout_add_seconds_full(G_PRIORITY_DEFAULT, TOAST_SECONDS, dismiss_toast, g_object_ref(toast),
                                   g_object_unref);
        g_signal_handlers_disconnect_by_data(input, toast);
    }
    return GDK_EVENT_PROPAGATE;
}

static void toast_dismissed(AdwToast *toast, GtkEventController *input)
{
    g_object_set_data(G_OBJECT(toast), "dismissed", GINT_TO_POINTER(TRUE));
    gtk_widget_remove_controller(gtk_event_controller_get_widget(input), input);
}

/* A toast's time starts with the user's next key or click. Someone who looked away during a long task still sees it. */
static void dismiss_after_input(AdwToast *toast, AdwToastOverlay *overlay)
{
    GtkEventController *input = gtk_event_controller_legacy_new();
    adw_toast_set_timeout(toast, 0);
    gtk_event_controller_set_propagation_phase(input, GTK_PHASE_CAPTURE);
    g_signal_connect_object(input, "event", G_CALLBACK(start_toast_timeout), toast, G_CONNECT_DEFAULT);
    g_signal_connect_object(toast, "dismissed", G_CALLBACK(toast_dismissed), input, G_CONNECT_DEFAULT);
    gtk_widget_add_controller(GTK_WIDGET(overlay), input);
}

void tl_show_saved_toast(GtkWidget *widget, const char *path, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *markup = g_markup_escape_text(valid, -1);
    AdwToastOverlay *overlay = find_overlay(widget);
    if (!overlay)
        return;
    AdwToast *toast = adw_toast_new(markup);
    adw_toast_set_priority(toast, ADW_TOAST_PRIORITY_HIGH);
    if (path) {
        adw_toast_set_button_label(toast, _("Open File"));
        adw_toast_set_action_name(toast, "win.open-saved");
        adw_toast_set_action_target_value(toast, g_variant_new_bytestring(path));
    }
    dismiss_after_input(toast, overlay);
    adw_toast_overlay_add_toast(overlay, toast);
}

void tl_show_toast(GtkWidget *widget, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    tl_show_saved_toast(widget, NULL, text);
}

void tl_show_failure_toast(gpointer widget, const GError *error, gpointer input)
{
    if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        tl_show_toast(widget, "%s", error->message);
}

void tl_show_error(GtkWidget *widget, const char *heading, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    GtkWidget *dialog = adw_message_dialog_new(window_of(widget), heading ? heading : _("That Did Not Work"), valid);
    adw_message_dialog_add_response(ADW_MESSAGE_DIALOG(dialog), "close", _("_Close"));
    adw_message_dialog_set_default_response(ADW_MESSAGE_DIALOG(dialog), "close");
    gtk_window_present(GTK_WINDOW(dialog));
}

typedef struct {
    GtkWidget *widget; /* weak */
    TlChosenFunc chosen;
    TlSavePathFunc path_chosen; /* instead */
    gboolean asks_masking;
    gpointer data;
    GDestroyNotify free_data;
} Choice;

static void answered(GtkNativeDialog *dialog, int response, Choice *choice)
{
    if (response == GTK_RESPONSE_ACCEPT && choice->widget && gtk_widget_get_root(choice->widget)) {
        g_autoptr(GListModel) files = gtk_file_chooser_get_files(GTK_FILE_CHOOSER(dialog));
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        for (guint i = 0; i < g_list_model_get_n_items(files); i++) {
            g_autoptr(GFile) file = g_list_model_get_item(files, i);
            if (g_file_peek_path(file))
                g_strv_builder_add(builder, g_file_peek_path(file));
        }
        g_auto(GStrv) paths = g_strv_builder_end(builder);
        if (paths[0] && choice->path_chosen)
            choice->path_chosen(choice->widget, paths[0],
                                choice->asks_masking ? tl_masking_choice_get_from_chooser(GTK_FILE_CHOOSER(dialog)) : 0,
                                choice->data);
        else if (paths[0])
            choice->chosen(choice->widget, (const char *const *)paths);
        else
            tl_show_error(choice->widget, NULL, _("Only files on this computer or on a mounted share can be used."));
    }
    if (choice->free_data)
        choice->free_data(choice->data);
    g_clear_weak_pointer(&choice->widget);
    g_free(choice);
    g_object_unref(dialog);
}

static char *chooser_folder;

void tl_set_chooser_folder(const char *folder)
{
    g_free(chooser_folder);
    chooser_folder = g_strdup(folder);
}

static void start_in(GtkFileChooser *chooser, const char *folder)
{
    g_autoptr(GFile) file = folder ? g_file_new_for_path(folder) : NULL;
    if (file)
        gtk_file_chooser_set_current_folder(chooser, file, NULL);
}

/* The chooser frees itself on being answered. */
static GtkFileChooser *new_chooser(GtkWidget *widget, const char *title, GtkFileChooserAction action, Choice callback)
{
    GtkFileChooserNative *dialog = gtk_file_chooser_native_new(title, window_of(widget), action, NULL, NULL);
    Choice *choice = g_memdup2(&callback, sizeof callback);
    g_set_weak_pointer(&choice->widget, widget);
    gtk_native_dialog_set_modal(GTK_NATIVE_DIALOG(dialog), TRUE);
    g_signal_connect(dialog, "response", G_CALLBACK(answered), choice);
    return GTK_FILE_CHOOSER(dialog);
}

static void choose_save_path(GtkWidget *widget, const char *title, const char *name, Choice callback)
{
    GtkFileChooser *chooser = new_chooser(widget, title, GTK_FILE_CHOOSER_ACTION_SAVE, callback);
    g_autofree char *base = g_strdelimit(g_strdup(name), "/", '-');
    start_in(chooser, chooser_folder);
    gtk_file_chooser_set_current_name(chooser, base);
    if (callback.asks_masking)
        tl_masking_choice_add_to_chooser(chooser);
    gtk_native_dialog_show(GTK_NATIVE_DIALOG(chooser));
}

void tl_choose_save_path(GtkWidget *widget, const char *title, const char *name, TlChosenFunc chosen)
{
    choose_save_path(widget, title, name, (Choice){.chosen = chosen});
}

void tl_choose_save_path_full(GtkWidget *widget, const TlSaveDialog *dialog, TlSavePathFunc chosen, gpointer data,
                              GDestroyNotify free_data)
{
    choose_save_path(
        widget, dialog->title, dialog->name,
        (Choice){.path_chosen = chosen, .asks_masking = dialog->asks_masking, .data = data, .free_data = free_data});
}

static void add_filter(GtkFileChooser *chooser, const char *name, const char *const *patterns)
{
    g_autoptr(GtkFileFilter) filter = gtk_file_filter_new();
    gtk_file_filter_set_name(filter, name);
    for (; *patterns; patterns++) {
        if (g_str_has_prefix(*patterns, "*."))
            gtk_file_filter_add_suffix(filter, *patterns + 2);
        else
            gtk_file_filter_add_pattern(filter, *patterns);
    }
    gtk_file_chooser_add_filter(chooser, filter);
}

void tl_choose_files(GtkWidget *widget, const char *title, const char *folder, const char *kind,
                     const char *const *patterns, TlChosenFunc chosen)
{
    GtkFileChooser *chooser = new_chooser(widget, title, GTK_FILE_CHOOSER_ACTION_OPEN, (Choice){.chosen = chosen});
    gtk_file_chooser_set_select_multiple(chooser, TRUE);
    start_in(chooser, folder ? folder : chooser_folder);
    if (patterns) {
        add_filter(chooser, kind, patterns);
        add_filter(chooser, _("All Files"), (const char *const[]){"*", NULL});
    }
    gtk_native_dialog_show(GTK_NATIVE_DIALOG(chooser));
}

void tl_choose_folder(GtkWidget *widget, const char *title, TlChosenFunc chosen)
{
    GtkFileChooser *chooser =
        new_chooser(widget, title, GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, (Choice){.chosen = chosen});
    start_in(chooser, chooser_folder);
    gtk_native_dialog_show(GTK_NATIVE_DIALOG(chooser));
}
