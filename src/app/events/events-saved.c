/* Views that the user saved under a name, and the columns remembered for each set of types. */
#include "app/events/events-private.h"

#include "app/widgets/dialogs.h"
#include "app/widgets/menus.h"
#include "app/widgets/widgets.h"

typedef struct {
    char *name;
    TlSavedView *view; /* NULL to load or delete */
} ViewFileJob;

static ViewFileJob *new_job(const char *name, const TlSavedView *view)
{
    return g_memdup2(&(ViewFileJob){g_strdup(name), view ? tl_saved_view_copy(view) : NULL}, sizeof(ViewFileJob));
}

static void free_job(gpointer data)
{
    ViewFileJob *job = data;

    g_clear_pointer(&job->view, tl_saved_view_free);
    g_free(job->name);
    g_free(job);
}

static gpointer list_views(gpointer input, const TlTask *task, GError **error)
{
    return tl_saved_view_list();
}

static void show_views(gpointer owner, gpointer result, gpointer input)
{
    TlEventsView *self = owner;
    g_auto(GStrv) old = self->saved_names;
    g_autoptr(GMenu) removals = g_menu_new();

    self->saved_names = result;
    if (old && g_strv_equal((const char *const *)old, result))
        return;
    g_menu_remove_all(self->saved_views);
    for (guint i = 0; self->saved_names[i]; i++) {
        tl_menu_add_text(self->saved_views, self->saved_names[i], "events.apply-view",
                         g_variant_new_string(self->saved_names[i]));
        tl_menu_add_text(removals, self->saved_names[i], "events.delete-view",
                         g_variant_new_string(self->saved_names[i]));
    }
    if (self->saved_names[0])
        g_menu_append_submenu(self->saved_views, _("_Delete"), G_MENU_MODEL(removals));
}

static const TlJobKind list_job = {.run = list_views, .done = show_views, .free_result = (GDestroyNotify)g_strfreev};

void tl_events_list_saved(TlEventsView *self)
{
    tl_job_start(self, &list_job, NULL, NULL);
}

static gpointer write_view(gpointer input, const TlTask *task, GError **error)
{
    const ViewFileJob *job = input;

    if (job->view)
        tl_saved_view_save(job->view, job->name, TRUE, error);
    else
        tl_saved_view_delete(job->name, error);
    return NULL;
}

static void report_written(gpointer owner, gpointer result, gpointer input)
{
    const ViewFileJob *job = input;

    tl_show_toast(owner, job->view ? _("Saved the view “%s”") : _("Deleted the view “%s”"), job->name);
    tl_events_list_saved(owner);
}

static const TlJobKind write_job = {.run = write_view, .done = report_written, .free_input = free_job};

static gpointer load_view(gpointer input, const TlTask *task, GError **error)
{
    return tl_saved_view_load(((const ViewFileJob *)input)->name, error);
}

static void use_view(gpointer owner, gpointer result, gpointer input)
{
    TlSavedView *view = result;

    tl_document_set_zone(tl_events_get_document(owner), view->zone);
    tl_events_run(owner, view, (TlEventsRun){.place = TL_PLACE_TOP});
}

static const TlJobKind load_job = {load_view, use_view, NULL, free_job, (GDestroyNotify)tl_saved_view_free};

static void apply_view(GSimpleAction *action, GVariant *name, gpointer self)
{
    tl_job_start(self, &load_job, NULL, new_job(g_variant_get_string(name, NULL), NULL));
}

static char *dup_typed_name(AdwMessageDialog *dialog)
{
    return g_strstrip(g_strdup(gtk_editable_get_text(GTK_EDITABLE(adw_message_dialog_get_extra_child(dialog)))));
}

static void on_name_changed(GtkWidget *entry, TlEventsView *self)
{
    AdwMessageDialog *dialog = ADW_MESSAGE_DIALOG(gtk_widget_get_root(entry));
    g_autofree char *name = dup_typed_name(dialog);
    gboolean taken = self->saved_names && g_strv_contains((const char *const *)self->saved_names, name);

    adw_message_dialog_set_response_enabled(dialog, "save", name[0] != '\0');
    adw_message_dialog_set_response_label(dialog, "save", taken ? _("_Replace") : _("_Save"));
    adw_message_dialog_set_response_appearance(dialog, "save",
                                               taken ? ADW_RESPONSE_DESTRUCTIVE : ADW_RESPONSE_SUGGESTED);
}

static void on_save_confirmed(AdwMessageDialog *dialog, const char *response, TlEventsView *self)
{
    g_autofree char *name = dup_typed_name(dialog);
    ViewFileJob *job = new_job(name, self->query);

    job->view->zone = tl_document_get_zone(tl_events_get_document(self));
    tl_job_add(self, &write_job, NULL, job);
}

static AdwMessageDialog *new_dialog(TlEventsView *self, const char *heading, const char *body)
{
    GtkWidget *dialog = adw_message_dialog_new(GTK_WINDOW(gtk_widget_get_root(GTK_WIDGET(self))), heading, body);

    adw_message_dialog_add_response(ADW_MESSAGE_DIALOG(dialog), "close", _("_Cancel"));
    return ADW_MESSAGE_DIALOG(dialog);
}

static void save_view(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    AdwMessageDialog *dialog = new_dialog(
        self, _("Name This View"), _("Its types, filters, columns, sort and groups can then be applied to any trace."));
    GtkWidget *entry = g_object_new(GTK_TYPE_ENTRY, "activates-default", TRUE, NULL);

    tl_widget_set_label(entry, _("View Name"));
    adw_message_dialog_set_extra_child(dialog, entry);
    adw_message_dialog_add_response(dialog, "save", _("_Save"));
    adw_message_dialog_set_default_response(dialog, "save");
    on_name_changed(entry, self);
    g_signal_connect_object(entry, "changed", G_CALLBACK(on_name_changed), self, 0);
    g_signal_connect_object(dialog, "response::save", G_CALLBACK(on_save_confirmed), self, 0);
    gtk_window_present(GTK_WINDOW(dialog));
    gtk_widget_grab_focus(entry);
}

static void on_delete_confirmed(AdwMessageDialog *dialog, const char *response, TlEventsView *self)
{
    tl_job_add(self, &write_job, NULL, new_job(adw_message_dialog_get_body(dialog), NULL));
}

static void delete_view(GSimpleAction *action, GVariant *name, gpointer self)
{
    AdwMessageDialog *dialog = new_dialog(self, _("Delete This Saved View?"), g_variant_get_string(name, NULL));

    adw_message_dialog_add_response(dialog, "delete", _("_Delete"));
    adw_message_dialog_set_response_appearance(dialog, "delete", ADW_RESPONSE_DESTRUCTIVE);
    g_signal_connect_object(dialog, "response::delete", G_CALLBACK(on_delete_confirmed), self, 0);
    gtk_window_present(GTK_WINDOW(dialog));
}

/* Columns that cannot be kept are not worth an interruption. */
static gpointer write_columns(gpointer input, const TlTask *task, GError **error)
{
    const TlSavedView *view = input;

    tl_remembered_columns_set((const char *const *)view->filter->type_names, view->columns ? view->columns : "", NULL);
    return NULL;
}

static const TlJobKind columns_job = {.run = write_columns, .free_input = (GDestroyNotify)tl_saved_view_free};

/* A box that holds a [query] is a filter too, which must not come back unasked. */
void tl_events_remember_columns(TlEventsView *self)
{
    g_autofree char *query = tl_event_columns_dup_query(self->query->columns ? self->query->columns : "");

    if (self->query->filter->type_names && !query)
        tl_job_start(self, &columns_job, NULL, tl_saved_view_copy(self->query));
}

void tl_events_init_saved(TlEventsView *self)
{
    static const GActionEntry entries[] = {
        {"save-view", save_view},
        {"apply-view", apply_view, "s"},
        {"delete-view", delete_view, "s"},
    };

    tl_events_add_actions(self, entries, G_N_ELEMENTS(entries));
}
