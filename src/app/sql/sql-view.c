/* SQL: a statement, and its rows. */
#include "analysis/registry.h"
#include "app/grid/table-view.h"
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
    TlUpdate base;
    char *text;
    int fault_at;
    TlTable *rows;
} Update;

static void clear_update(gpointer data)
{
    Update *update = data;
    g_clear_pointer(&update->rows, tl_table_unref);
    g_free(update->text);
}

static gboolean prepare(TlView *view, TlUpdate *update)
{
    g_object_get(gtk_text_view_get_buffer(TL_SQL_VIEW(view)->editor), "text", &((Update *)update)->text, NULL);
    tl_view_show_fault(view, NULL, NULL);
    return TRUE;
}

static gboolean run(TlUpdate *base, const TlTask *task, GError **error)
{
    Update *update = (Update *)base;
    g_autoptr(TlSql) sql = tl_sql_new(base->trace, tl_tables, NULL, update->text, &update->fault_at, task, error);
    return sql != NULL && (update->rows = tl_sql_collect(sql, error)) != NULL;
}

static void trace_changed(TlView *view, TlTraceChange change)
{
    if (tl_view_get_result(view))
        tl_view_set_status(view, _("The trace has changed since these rows were found. Run the statement again."));
}

static void show(TlView *view, TlUpdate *update, const TlUpdate *previous)
{
    TlSqlView *self = TL_SQL_VIEW(view);
    TlTable *table = ((Update *)update)->rows;
    guint n_rows = tl_table_get_n_rows(table);
    g_autofree char *count = tl_text_dup_count(n_rows);
    tl_table_view_set_empty_text(self->result, _("No Rows"), _("The statement found nothing."));
    tl_table_view_set_table(self->result, table);
    tl_view_set_status(view, ngettext("%s row", "%s rows", n_rows), count);
    if (update->trace != tl_view_get_trace(view))
        trace_changed(view, TL_TRACE_GROWN);
}

static void select_fault(TlView *view, const TlUpdate *base, const GError *error)
{
    TlSqlView *self = TL_SQL_VIEW(view);
    const Update *update = (const Update *)base;
    if (update->fault_at < 0 || g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        return;
    GtkTextBuffer *buffer = gtk_text_view_get_buffer(self->editor);
    GtkTextIter start, end;
    gtk_text_buffer_get_iter_at_offset(buffer, &start, (int)g_utf8_strlen(update->text, update->fault_at));
    end = start;
    gtk_text_iter_forward_word_end(&end);
    gtk_text_buffer_select_range(buffer, &start, &end);
    gtk_widget_grab_focus(GTK_WIDGET(self->editor));
}

static gboolean tl_sql_view_grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(GTK_WIDGET(TL_SQL_VIEW(widget)->editor));
}

static void tl_sql_view_class_init(TlSqlViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    TlViewClass *view_class = TL_VIEW_CLASS(class);
    view_class->trace_changed = trace_changed;
    view_class->update_size = sizeof(Update);
    view_class->clear_update = clear_update;
    view_class->update_label = N_("Running the statement…");
    view_class->updates_on_request = TRUE;
    view_class->prepare = prepare;
    view_class->run = run;
    view_class->show = show;
    view_class->failed = select_fault;
    widget_class->grab_focus = tl_sql_view_grab_focus;
    g_type_ensure(TL_TYPE_TABLE_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("sql-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlSqlView, editor);
    gtk_widget_class_bind_template_child(widget_class, TlSqlView, tables);
    gtk_widget_class_bind_template_child(widget_class, TlSqlView, fault);
    gtk_widget_class_bind_template_child(widget_class, TlSqlView, result);
}

static void tl_sql_view_init(TlSqlView *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    gtk_text_buffer_set_text(gtk_text_view_get_buffer(self->editor), FIRST_STATEMENT, -1);
    tl_view_keep_property(TL_VIEW(self), "statement", gtk_text_view_get_buffer(self->editor), "text");
    tl_view_set_fault_label(TL_VIEW(self), self->fault);
    tl_table_view_set_title(self->result, _("Result"));
    tl_table_view_set_empty_text(self->result, _("Ask in SQL"), _("Edit the statement and press Run."));

    g_autoptr(GString) names = g_string_new("events");
    for (const TlTableDefinition *const *table = tl_tables; *table != NULL; table++)
        g_string_append_printf(names, ", %s", (*table)->name);
    g_autofree char *hint = g_strdup_printf(_("Tables: %s. Any payload field is a column of events."), names->str);
    gtk_label_set_text(self->tables, hint);

    /* The editor would take Enter for a new line before the view saw it. */
    tl_shortcuts_add(GTK_WIDGET(self), "<Control>Return", GTK_PHASE_CAPTURE, gtk_named_action_new("view.update"));
}

static const TlShortcut shortcuts[] = {
    {N_("Run the statement"), "<Control>Return F5", "view.update"},
    {N_("Open another tab"), "<Control>n", "view.duplicate"},
    {0},
};

TL_DEFINE_VIEWS(sql) = {
    {"sql", N_("SQL"), "tl-sql-symbolic", 100, NULL, tl_sql_view_get_type, shortcuts},
    {0},
};
