#include "app/collect/session-list.h"

#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"

static const char *const state_names[] = {
    [TL_SESSION_RUNNING] = N_("Running"),   [TL_SESSION_TRIGGERED] = N_("A rule has fired"),
    [TL_SESSION_STOPPING] = N_("Stopping"), [TL_SESSION_FINISHED] = N_("Finished"),
    [TL_SESSION_FAILED] = N_("Failed"),     [TL_SESSION_DEAD] = N_("Its collector was killed"),
};

static void add_button(GtkWidget *row, const char *label, const char *spoken, const char *action, const char *name)
{
    /* A button with a label of its own would be named by that alone. */
    GtkWidget *text = g_object_new(GTK_TYPE_LABEL, "label", label, NULL);
    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "child", text, "valign", GTK_ALIGN_CENTER, NULL);
    gtk_widget_add_css_class(button, "text-button");
    tl_widget_set_label(button, spoken);
    gtk_actionable_set_action_target(GTK_ACTIONABLE(button), "s", name);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(button), action);
    adw_action_row_add_suffix(ADW_ACTION_ROW(row), button);
}

static GtkWidget *new_row(const TlSessionStatus *status)
{
    gboolean ended = tl_session_status_has_ended(status);
    g_autofree char *name = g_utf8_make_valid(status->name, -1);
    g_autofree char *open = g_strdup_printf(_("Open %s"), name);
    g_autofree char *stop = g_strdup_printf(ended ? _("Forget %s") : _("Stop %s"), name);
    GtkWidget *row = tl_text_row_new(name, NULL);
    gtk_list_box_row_set_activatable(GTK_LIST_BOX_ROW(row), FALSE);
    g_autofree char *snapshot = g_strdup_printf(_("Take a Heap Snapshot in %s"), name);
    if (!ended)
        add_button(row, _("Heap Snapshot…"), snapshot, "win.snapshot-session-heap", name);
    add_button(row, _("Open"), open, "win.open-session", name);
    add_button(row, ended ? _("Forget") : _("Stop"), stop, "win.stop-session", name);
    return row;
}

static void describe(AdwActionRow *row, const TlSessionStatus *status)
{
    g_autofree char *elapsed = tl_session_status_dup_elapsed(status), *size = tl_size_dup_text(status->size);
    g_autofree char *count = tl_text_dup_count(status->n_events), *lost = tl_text_dup_count(status->n_lost);
    g_autofree char *events =
        g_strdup_printf(ngettext("%s event, %s lost", "%s events, %s lost", status->n_events), count, lost);
    const char *last = status->reason ? _(status->reason) : status->target;
    g_autofree char *text = g_strjoin(" · ", _(state_names[status->state]), elapsed, events, size, last, NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1), *markup = g_markup_escape_text(valid, -1);
    adw_action_row_set_subtitle(row, markup);
}

void tl_session_list_update(GtkListBox *list, const GPtrArray *statuses)
{
    /* Rows are made anew only when their buttons change, so that the focus stays. */
    GString *shape = g_string_new(NULL);
    for (guint i = 0; i < statuses->len; i++) {
        const TlSessionStatus *status = statuses->pdata[i];
        g_string_append_printf(shape, "%d%s/", tl_session_status_has_ended(status), status->name);
    }
    if (g_strcmp0(shape->str, g_object_get_data(G_OBJECT(list), "shape")) != 0) {
        tl_widget_remove_children(list);
        for (guint i = 0; i < statuses->len; i++)
            gtk_list_box_append(list, new_row(statuses->pdata[i]));
    }
    g_object_set_data_full(G_OBJECT(list), "shape", g_string_free(shape, FALSE), g_free);
    for (guint i = 0; i < statuses->len; i++)
        describe(ADW_ACTION_ROW(gtk_list_box_get_row_at_index(list, (int)i)), statuses->pdata[i]);
}
