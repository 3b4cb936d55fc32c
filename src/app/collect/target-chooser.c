#include "app/collect/target-chooser.h"

#include "app/grid/table-view.h"
#include "app/job.h"
#include "app/paths.h"
#include "app/view.h"
#include "app/widgets/widgets.h"
#include "collect/process-list.h"

#define NAMES_SHOWN 3

struct _TlTargetChooser {
    AdwBin parent;
    GtkStack *stack;
    TlTableView *processes;
    GtkLabel *chosen;
    GtkEditable *command;
    GtkEditable *folder;
};

G_DEFINE_FINAL_TYPE(TlTargetChooser, tl_target_chooser, ADW_TYPE_BIN)

static gboolean shows(TlTargetChooser *self, const char *page)
{
    return g_strcmp0(gtk_stack_get_visible_child_name(self->stack), page) == 0;
}

static gpointer read_processes(gpointer unused, const TlTask *task, GError **error)
{
    return tl_process_list_read(error);
}

static void processes_read(gpointer owner, gpointer result, gpointer input)
{
    TlTableView *view = TL_TARGET_CHOOSER(owner)->processes;
    g_autoptr(TlTable) table = result;
    tl_table_view_set_unmatched_text(view, _("No Such Process"), _("Change the filter, or press F5 to look again."));
    tl_table_view_set_table(view, table);
}

static void reading_failed(gpointer owner, const GError *error, gpointer input)
{
    TlTableView *view = TL_TARGET_CHOOSER(owner)->processes;
    tl_table_view_set_empty_text(view, _("Cannot List the Processes"), error->message);
}

static const TlJobKind read_job = {read_processes, processes_read, reading_failed,
                                   .free_result = (GDestroyNotify)tl_table_unref};

static void refresh(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_job_start(widget, &read_job, NULL, NULL);
}

static void selection_changed(TlTargetChooser *self)
{
    g_autoptr(GArray) rows = tl_table_view_dup_selected_rows(self->processes);
    const TlTable *table = tl_table_view_get_table(self->processes);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < MIN(rows->len, NAMES_SHOWN); i++) {
        guint row = g_array_index(rows, guint, i);
        g_string_append_printf(names, "%s%s (%d)", i > 0 ? ", " : "", tl_table_get_cell(table, row, 0).text,
                               (int)tl_table_get_id(table, row));
    }
    if (rows->len > NAMES_SHOWN)
        g_string_printf(names, ngettext("%u process", "%u processes", rows->len), rows->len);
    g_autofree char *text = g_strdup_printf(
        ngettext("Records %s and its child processes.", "Records %s and their child processes.", rows->len),
        names->str);
    gtk_label_set_text(self->chosen, rows->len > 0 ? text : _("Choose a process. Ctrl+click adds others."));
}

static void focus_page(TlTargetChooser *self)
{
    if (shows(self, "command"))
        gtk_widget_grab_focus(GTK_WIDGET(self->command));
    else if (shows(self, "processes"))
        gtk_widget_activate_action(GTK_WIDGET(self->processes), "table.find", NULL);
}

void tl_target_chooser_prepare(TlTargetChooser *self, gboolean for_command)
{
    if (for_command != shows(self, "command"))
        gtk_stack_set_visible_child_name(self->stack, for_command ? "command" : "processes");
    refresh(GTK_WIDGET(self), NULL, NULL);
    focus_page(self);
}

GArray *tl_target_chooser_dup_pids(TlTargetChooser *self)
{
    g_autoptr(GArray) rows = tl_table_view_dup_selected_rows(self->processes);
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; shows(self, "processes") && i < rows->len; i++) {
        pid_t pid = (pid_t)tl_table_get_id(tl_table_view_get_table(self->processes), g_array_index(rows, guint, i));
        g_array_append_val(pids, pid);
    }
    return pids;
}

static gboolean apply_command(TlTargetChooser *self, TlCollectOptions *options, GError **error)
{
    g_autoptr(GError) slip = NULL;
    if (!g_shell_parse_argv(gtk_editable_get_text(self->command), NULL, &options->command, &slip))
        return tl_fail(error, TL_ERROR_USAGE, "%s",
                       slip->code == G_SHELL_ERROR_EMPTY_STRING ? _("Type the command to run.") : slip->message);
    options->folder = tl_path_dup_typed(gtk_editable_get_text(self->folder), g_get_home_dir());
    return TRUE;
}

gboolean tl_target_chooser_apply(TlTargetChooser *self, TlCollectOptions *options, GError **error)
{
    g_array_unref(options->pids);
    options->pids = tl_target_chooser_dup_pids(self);
    options->all = shows(self, "machine");
    gboolean applied = options->all || options->pids->len > 0;
    if (shows(self, "command"))
        applied = apply_command(self, options, error);
    else if (!applied)
        tl_fail(error, TL_ERROR_USAGE, _("Choose a process to record, or Whole Machine."));
    if (!applied)
        focus_page(self);
    return applied;
}

static void tl_target_chooser_class_init(TlTargetChooserClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    g_type_ensure(TL_TYPE_TABLE_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("collect-target.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlTargetChooser, stack);
    gtk_widget_class_bind_template_child(widget_class, TlTargetChooser, processes);
    gtk_widget_class_bind_template_child(widget_class, TlTargetChooser, chosen);
    gtk_widget_class_bind_template_child(widget_class, TlTargetChooser, command);
    gtk_widget_class_bind_template_child(widget_class, TlTargetChooser, folder);
    gtk_widget_class_install_action(widget_class, "target.refresh", NULL, refresh);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_F5, 0, "target.refresh", NULL);
}

static void tl_target_chooser_init(TlTargetChooser *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_stack_hide_unseen_pages(self->stack);
    GtkWidget *button = tl_icon_button_new("view-refresh-symbolic", _("Look Again (F5)"));
    gtk_actionable_set_action_name(GTK_ACTIONABLE(button), "target.refresh");
    tl_table_view_add_control(self->processes, button);
    tl_table_view_set_title(self->processes, _("Running Processes"));
    tl_table_view_set_empty_text(self->processes, _("Looking for Processes…"), NULL);
    g_signal_connect_object(self->processes, "selection-changed", G_CALLBACK(selection_changed), self,
                            G_CONNECT_SWAPPED);
    selection_changed(self);
    g_autofree char *current = g_get_current_dir(), *shown = tl_path_dup_display(current);
    gtk_editable_set_text(self->folder, shown);
}
