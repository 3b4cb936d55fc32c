/* SQL: a statement, and its rows. */
#include "analysis/registry.h"
#include "app/grid/table-view.h"
#include "app/job.h"
#include "app/view.h"
#include "base/text.h"
#include "query/sql/sql.h"

#define FIRST_STATEMENT                                                                                                \
    "SELECT name, count(*) AS count, min(time_ms) AS first_ms\n"                                                       \
    "FROM events\nGROUP BY name\nORDER BY count DESC"

G_DECLARE_FINAL_TYPE(TlSqlView, tl_sql_view, TL, SQL_VIEW, TlView)

struct _TlSqlView {
    TlView parent;
    GtkTextView *editor;
    GtkLabel *tables;
    GtkLabel *fault;
    TlTableView *result;
};

G_DEFINE_FINAL_TYPE(TlSqlView, tl_sql_view, TL_TYPE_VIEW)

typedef struct {
    TlTrace *trace;
    char *text;
    int fault_at;
} Request;

static void free_request(gpointer data)
{
    Request *request = data;
    tl_trace_unref(request->trace);
    g_free(request->text);
    g_free(request);
}

static gpointer run_statement(gpointer data, const TlTask *task, GError **error)
{
    Request *request = data;
    g_autoptr(TlSql) sql = tl_sql_new(request->trace, tl_tables, NULL, request->text, &request->fault_at, task, error);
    return sql != NULL ? tl_sql_collect(sql, error) : NULL;
}

static void trace_changed(TlView *view, TlTraceChange change)
{
    if (tl_table_view_get_table(TL_SQL_VIEW(view)->result))
        tl_view_set_status(view, _("The trace has changed since these rows were found. Run the statement again."));
}

static void show_rows(gpointer owner, gpointer result, gpointer input)
{
    TlSqlView *self = owner;
    g_autoptr(TlTable) table = result;
    guint n_rows = tl_table_get_n_rows(table);
    g_autofree char *count = tl_text_dup_count(n_rows);
    g_autofree char *status = g_strdup_printf(ngettext("%s row", "%s rows", n_rows), count);
    tl_table_view_set_empty_text(self->result, _("No Rows"), _("The statement found nothing."));
    tl_table_view_set_table(self->result, table);
    tl_view_set_status(TL_VIEW(self), status);
    if (((const Request *)input)->trace != tl_view_get_trace(TL_VIEW(self)))
        trace_changed(TL_VIEW(self), TL_TRACE_GROWN);
}

static void show_fault(gpointer owner, const GError *error, gpointer input)
{
    TlSqlView *self = owner;
    const Request *request = input;
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED)) {
        tl_view_set_status(owner, _("Cancelled"));
        return;
    }
    gtk_label_set_text(self->fault, error->message);
    gtk_widget_set_visible(GTK_WIDGET(self->fault), TRUE);
    if (request->fault_at < 0)
        return;
    GtkTextBuffer *buffer = gtk_text_view_get_buffer(self->editor);
    GtkTextIter start, end;
    gtk_text_buffer_get_iter_at_offset(buffer, &start, (int)g_utf8_strlen(request->text, request->fault_at));
    end = start;
    gtk_text_iter_forward_word_end(&end);
    gtk_text_buffer_select_range(buffer, &start, &end);
    gtk_widget_grab_focus(GTK_WIDGET(self->editor));
}

static void run_action(GtkWidget *widget, const char *action, GVariant *unused)
{
    static const TlJobKind job = {run_statement, show_rows, show_fault, free_request, (GDestroyNotify)tl_table_unref};
    TlSqlView *self = TL_SQL_VIEW(widget);
    Request *request = g_new0(Request, 1);
    request->trace = tl_trace_ref(tl_view_get_trace(TL_VIEW(self)));
    g_object_get(gtk_text_view_get_buffer(self->editor), "text", &request->text, NULL);
    gtk_widget_set_visible(GTK_WIDGET(self->fault), FALSE);
    tl_job_start(self, &job, _("Running the statement…"), request);
}

static gboolean tl_sql_view_grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(GTK_WIDGET(TL_SQL_VIEW(widget)->editor));
}

static void tl_sql_view_class_init(TlSqlViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    TL_VIEW_CLASS(class)->trace_changed = trace_changed;
    widget_class->grab_focus = tl_sql_view_grab_focus;
    g_type_ensure(TL_TYPE_TABLE_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("sql-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlSqlView, editor);
    gtk_widget_class_bind_template_child(widget_class, TlSqlView, tables);
    gtk_widget_class_bind_template_child(widget_class, TlSqlView, fault);
    gtk_widget_class_bind_template_child(widget_class, TlSqlView, result);
    gtk_widget_class_install_action(widget_class, "sql.run", NULL, run_action);
}

static void tl_sql_view_init(TlSqlView *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    gtk_text_buffer_set_text(gtk_text_view_get_buffer(self->editor), FIRST_STATEMENT, -1);
    tl_table_view_set_title(self->result, _("Result"));
    tl_table_view_set_empty_text(self->result, _("Ask in SQL"), _("Edit the statement and press Run."));

    g_autoptr(GString) names = g_string_new("events");
    for (const TlTableDefinition *const *table = tl_tables; *table != NULL; table++)
        g_string_append_printf(names, ", %s", (*table)->name);
    g_autofree char *hint = g_strdup_printf(_("Tables: %s. Any payload field is a column of events."), names->str);
    gtk_label_set_text(self->tables, hint);

    /* The editor would take Enter for a new line before the view saw it. */
    tl_shortcuts_add(GTK_WIDGET(self), "<Control>Return", GTK_PHASE_CAPTURE, gtk_named_action_new("sql.run"));
}

static const TlShortcut shortcuts[] = {
    {N_("Run the statement"), "<Control>Return F5", "sql.run"},
    {0},
};

TL_DEFINE_VIEWS(sql) = {
    {"sql", N_("SQL"), "tl-sql-symbolic", 100, NULL, tl_sql_view_get_type, shortcuts},
    {0},
};
