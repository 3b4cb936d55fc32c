/* Processes: a table of them, from which each other view can be opened on one. */
#include "analysis/excerpt.h"
#include "analysis/schedule/caveats.h"
#include "analysis/schedule/processes.h"
#include "app/destinations.h"
#include "app/grid/table-view.h"
#include "app/job.h"
#include "app/view.h"
#include "base/text.h"

G_DECLARE_FINAL_TYPE(TlProcessesView, tl_processes_view, TL, PROCESSES_VIEW, TlView)

struct _TlProcessesView {
    TlView parent;
    TlTableView *table;
    GMenu *menu;
};

G_DEFINE_FINAL_TYPE(TlProcessesView, tl_processes_view, TL_TYPE_VIEW)

static gpointer list(gpointer trace, const TlTask *task, GError **error)
{
    return tl_processes_list(trace, NULL, task, error);
}

static gboolean has_nameless(const TlTable *table)
{
    for (guint row = 0; row < tl_table_get_n_rows(table); row++) {
        if (tl_table_look_up(table, (int)row, "process").kind == TL_CELL_NULL)
            return TRUE;
    }
    return FALSE;
}

/* Says why times are blank. Listing the processes has worked the schedule out. */
static void append_caveats(GString *status, TlTrace *trace)
{
    const TlSchedule *schedule = tl_schedule_peek(trace);
    g_autofree const char **warnings = tl_schedule_list_warnings(schedule);
    for (guint i = 0; warnings[i] != NULL; i++)
        g_string_append_printf(status, " · %s", warnings[i]);
    if (tl_schedule_get_note(schedule) != NULL)
        g_string_append_printf(status, " · %s", tl_schedule_get_note(schedule));
}

static void listed(gpointer owner, gpointer result, gpointer input)
{
    TlProcessesView *self = owner;
    g_autoptr(TlTable) table = result;
    guint n_rows = tl_table_get_n_rows(table);
    g_autofree char *count = tl_text_dup_count(n_rows);
    g_autoptr(GString) status = g_string_new(NULL);
    g_string_printf(status, ngettext("%s process", "%s processes", n_rows), count);
    if (has_nameless(table))
        g_string_append_printf(status, " · %s", _("A name is blank where the trace has no event that gives it."));
    append_caveats(status, input);
    tl_table_view_set_table(self->table, table);
    tl_view_set_status(TL_VIEW(self), status->str);
}

static void failed(gpointer self, const GError *error, gpointer input)
{
    gboolean cancelled = g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
    tl_view_set_status(self, cancelled ? _("Cancelled. Press F5 to list the processes.") : error->message);
}

static const TlJobKind list_job = {list, listed, failed, (GDestroyNotify)tl_trace_unref,
                                   (GDestroyNotify)tl_table_unref};

static void update(TlView *view)
{
    tl_job_start(view, &list_job, _("Listing the processes…"), tl_trace_ref(tl_view_get_trace(view)));
}

static void update_action(GtkWidget *widget, const char *action, GVariant *unused)
{
    update(TL_VIEW(widget));
}

static void trace_changed(TlView *view, TlTraceChange change)
{
    if (!tl_view_spares_job(view, change, &list_job))
        update(view);
}

static void go_to(TlView *view, const TlTarget *target)
{
    if (target->process)
        tl_table_view_select_id(TL_PROCESSES_VIEW(view)->table, target->process);
}

static void show_process(TlProcessesView *self, int row, const char *id)
{
    if (row >= 0) {
        TlTarget target = {.process = tl_table_get_id(tl_table_view_get_table(self->table), row)};
        tl_document_show_view(tl_view_get_document(TL_VIEW(self)), id, &target);
    }
}

static void show_action(GtkWidget *widget, const char *action, GVariant *id)
{
    TlProcessesView *self = TL_PROCESSES_VIEW(widget);
    show_process(self, tl_table_view_get_current_row(self->table), g_variant_get_string(id, NULL));
}

static void row_activated(TlProcessesView *self, guint row)
{
    show_process(self, row, "events");
}

static void fill_menu(TlProcessesView *self)
{
    TlTrace *trace = tl_view_get_trace(TL_VIEW(self));
    tl_destinations_fill_menu(self->menu, trace, "processes.show");
    tl_destinations_add(self->menu, trace, "processes.show", "requests");
    tl_destinations_add(self->menu, trace, "processes.show", "gc");
}

static gboolean tl_processes_view_grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(GTK_WIDGET(tl_table_view_get_grid(TL_PROCESSES_VIEW(widget)->table)));
}

static void tl_processes_view_finalize(GObject *object)
{
    g_object_unref(TL_PROCESSES_VIEW(object)->menu);
    G_OBJECT_CLASS(tl_processes_view_parent_class)->finalize(object);
}

static void tl_processes_view_class_init(TlProcessesViewClass *class)
{
    G_OBJECT_CLASS(class)->finalize = tl_processes_view_finalize;
    GTK_WIDGET_CLASS(class)->grab_focus = tl_processes_view_grab_focus;
    TL_VIEW_CLASS(class)->start = update;
    TL_VIEW_CLASS(class)->trace_changed = trace_changed;
    TL_VIEW_CLASS(class)->go_to = go_to;
    gtk_widget_class_install_action(GTK_WIDGET_CLASS(class), "processes.update", NULL, update_action);
    gtk_widget_class_install_action(GTK_WIDGET_CLASS(class), "processes.show", "s", show_action);
}

static void tl_processes_view_init(TlProcessesView *self)
{
    self->menu = g_menu_new();
    self->table = TL_TABLE_VIEW(tl_table_view_new());
    TlGrid *grid = tl_table_view_get_grid(self->table);
    tl_table_view_set_title(self->table, _("Processes"));
    tl_grid_set_menu(grid, G_MENU_MODEL(self->menu));
    g_signal_connect_swapped(grid, "menu-opening", G_CALLBACK(fill_menu), self);
    g_signal_connect_swapped(self->table, "row-activated", G_CALLBACK(row_activated), self);
    adw_bin_set_child(ADW_BIN(self), GTK_WIDGET(self->table));
}

static gboolean has_processes(TlTrace *trace)
{
    return tl_trace_get_catalog(trace)->processes->len > 1;
}

static const TlShortcut shortcuts[] = {
    {N_("Open the events of the process"), "Return", NULL},
    {N_("Filter the rows"), "<Control>f", NULL},
    {N_("Save as CSV"), "<Control>s", NULL},
    {N_("Update"), "F5", "processes.update"},
    {0},
};

TL_DEFINE_VIEWS(processes) = {
    {"processes", N_("Processes"), "tl-processes-symbolic", 20, has_processes, tl_processes_view_get_type, shortcuts},
    {0},
};
