#include "app/grid/table-view.h"

#include "app/chart/figures.h"
#include "app/grid/table-rows.h"
#include "app/job.h"
#include "app/view.h"
#include "app/widgets/saving.h"
#include "app/widgets/widgets.h"
#include "base/text.h"

struct _TlTableView {
    AdwBin parent_instance;

    GtkEditable *filter;
    GtkBox *controls;
    GtkLabel *count;
    TlGrid *grid;

    char *title;
    GStrv empty_text; /* each is a title and a hint */
    GStrv unmatched_text;
    TlTable *table;
    TlTable *for_programs;
    TlTableRows *rows; /* those on show, which may still be of the table before */
    int sort;          /* a column of `table`, or -1 */
    gboolean descending;
    gboolean has_wanted_id;
    guint64 wanted_id;
};

G_DEFINE_FINAL_TYPE(TlTableView, tl_table_view, ADW_TYPE_BIN)

static guint get_table_row(TlTableView *self, guint64 row)
{
    return g_array_index(self->rows->rows, guint32, row);
}

static gboolean append_cell(gpointer data, guint64 row, guint column, GString *out)
{
    tl_table_rows_append_cell(TL_TABLE_VIEW(data)->rows, row, column, FALSE, out);
    return TRUE;
}

static gpointer open_reader(gpointer data)
{
    return tl_table_rows_ref(TL_TABLE_VIEW(data)->rows);
}

static gboolean read_cell(gpointer reader, guint64 row, guint column, GString *out, GError **error)
{
    tl_table_rows_append_cell(reader, row, column, TRUE, out);
    return TRUE;
}

static const TlGridModel model = {
    .append_cell = append_cell,
    .open_reader = open_reader,
    .read_cell = read_cell,
    .close_reader = (GDestroyNotify)tl_table_rows_unref,
};

typedef struct {
    TlTable *table;
    TlTable *for_programs;
    char *filter;
    int sort;
    gboolean descending;
    gboolean keeps_place;
} Arrangement;

static void free_arrangement(gpointer data)
{
    Arrangement *arrangement = data;

    tl_table_unref(arrangement->table);
    tl_table_unref(arrangement->for_programs);
    g_free(arrangement->filter);
    g_free(arrangement);
}

static gpointer run_arrangement(gpointer input, const TlTask *task, GError **error)
{
    const Arrangement *arrangement = input;

    return tl_table_rows_new(arrangement->table, arrangement->for_programs, arrangement->filter, arrangement->sort,
                             arrangement->descending, task, error);
}

static guint64 find_id(TlTableView *self, guint64 id)
{
    for (guint row = 0; row < self->rows->rows->len; row++) {
        if (tl_table_get_id(self->rows->table, get_table_row(self, row)) == id)
            return row;
    }
    return TL_GRID_NO_ROW;
}

static void explain_emptiness(TlTableView *self)
{
    GStrv text = self->rows && tl_table_get_n_rows(self->rows->table) > 0 ? self->unmatched_text : self->empty_text;

    tl_grid_set_empty_text(self->grid, text[0], text[1]);
}

static void show_count(TlTableView *self)
{
    guint total = tl_table_get_n_rows(self->table);
    g_autofree char *shown = tl_text_dup_count(self->rows->rows->len);
    g_autofree char *all = tl_text_dup_count(total);
    g_autofree char *text = g_strdup_printf(ngettext("%s of %s row", "%s of %s rows", total), shown, all);

    gtk_label_set_text(self->count, self->rows->rows->len < total ? text : "");
}

static void finish_arrangement(gpointer owner, gpointer result, gpointer input)
{
    TlTableView *self = owner;
    int current = tl_table_view_get_current_row(self);
    g_autoptr(TlTableRows) old = self->rows;
    guint64 top = tl_grid_get_top_row(self->grid);

    self->rows = result;
    if (((const Arrangement *)input)->keeps_place && old) {
        guint64 row = current >= 0 ? find_id(self, tl_table_get_id(old->table, current)) : TL_GRID_NO_ROW;

        if (row != tl_grid_get_cursor_row(self->grid)) {
            tl_grid_reset(self->grid, self->rows->rows->len);
            if (row != TL_GRID_NO_ROW)
                tl_grid_set_cursor(self->grid, row, TL_GRID_NO_COLUMN);
        }
        tl_grid_set_n_rows(self->grid, self->rows->rows->len);
        tl_grid_set_top_row(self->grid, top);
    } else {
        tl_grid_reset(self->grid, self->rows->rows->len);
    }

    guint64 wanted = self->has_wanted_id ? find_id(self, self->wanted_id) : TL_GRID_NO_ROW;
    self->has_wanted_id = FALSE;
    if (wanted != TL_GRID_NO_ROW)
        tl_grid_set_cursor(self->grid, wanted, TL_GRID_NO_COLUMN);
    gtk_widget_action_set_enabled(GTK_WIDGET(self), "table.export", TRUE);
    show_count(self);
    explain_emptiness(self);
}

static const TlJobKind arrange_job = {
    .run = run_arrangement,
    .done = finish_arrangement,
    .free_input = free_arrangement,
    .free_result = (GDestroyNotify)tl_table_rows_unref,
};

static void arrange(TlTableView *self, gboolean keeps_place)
{
    if (!self->table)
        return;

    Arrangement *arrangement = g_new(Arrangement, 1);
    *arrangement = (Arrangement){tl_table_ref(self->table),
                                 tl_table_ref(self->for_programs),
                                 g_strdup(gtk_editable_get_text(self->filter)),
                                 self->sort,
                                 self->descending,
                                 keeps_place};
    tl_job_start(self, &arrange_job, _("Sorting…"), arrangement);
}

static void on_filter_changed(TlTableView *self)
{
    arrange(self, FALSE);
}

static void on_sort_changed(TlTableView *self)
{
    guint column = tl_grid_get_sort(self->grid, &self->descending);
    g_autoptr(GArray) columns = tl_table_rows_list_columns(self->table);

    self->sort = column < columns->len ? (int)g_array_index(columns, guint, column) : -1;
    arrange(self, FALSE);
}

static void on_row_activated(TlTableView *self, guint64 row, guint column)
{
    g_signal_emit_by_name(self, "row-activated", get_table_row(self, row));
}

static void on_selection_changed(TlTableView *self)
{
    g_signal_emit_by_name(self, "selection-changed");
}

static gboolean write_rows(gpointer data, TlSaving *saving, const TlTask *task, GError **error)
{
    const TlTableRows *rows = data;
    g_autofree char *count = tl_text_dup_count(rows->rows->len);
    int fd = tl_saving_open(saving, error);

    saving->notice = g_strdup_printf(ngettext("Saved %s row", "Saved %s rows", rows->rows->len), count);
    return fd >= 0 && tl_table_rows_write(rows, fd, saving->name, task, error);
}

static void on_export(GtkWidget *widget, const char *action, GVariant *parameter)
{
    g_autofree char *name = g_strconcat(TL_TABLE_VIEW(widget)->title, ".csv", NULL);

    tl_save_file(widget, &(TlSaveDialog){_("Save View as CSV"), name}, write_rows,
                 tl_table_rows_ref(TL_TABLE_VIEW(widget)->rows), (GDestroyNotify)tl_table_rows_unref);
}

static void on_find(GtkWidget *widget, const char *action, GVariant *parameter)
{
    gtk_widget_grab_focus(GTK_WIDGET(TL_TABLE_VIEW(widget)->filter));
}

static gboolean grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(GTK_WIDGET(TL_TABLE_VIEW(widget)->grid));
}

static void dispose(GObject *object)
{
    TlTableView *self = TL_TABLE_VIEW(object);

    if (self->grid)
        tl_grid_set_model(self->grid, NULL, NULL);
    gtk_widget_dispose_template(GTK_WIDGET(self), TL_TYPE_TABLE_VIEW);
    g_clear_pointer(&self->title, g_free);
    g_clear_pointer(&self->empty_text, g_strfreev);
    g_clear_pointer(&self->unmatched_text, g_strfreev);
    g_clear_pointer(&self->table, tl_table_unref);
    g_clear_pointer(&self->for_programs, tl_table_unref);
    g_clear_pointer(&self->rows, tl_table_rows_unref);
    G_OBJECT_CLASS(tl_table_view_parent_class)->dispose(object);
}

static void tl_table_view_class_init(TlTableViewClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->dispose = dispose;
    widget_class->grab_focus = grab_focus;
    g_type_ensure(TL_TYPE_GRID);
    g_signal_new("row-activated", TL_TYPE_TABLE_VIEW, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                 G_TYPE_UINT);
    g_signal_new("selection-changed", TL_TYPE_TABLE_VIEW, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("grid-table-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlTableView, filter);
    gtk_widget_class_bind_template_child(widget_class, TlTableView, controls);
    gtk_widget_class_bind_template_child(widget_class, TlTableView, count);
    gtk_widget_class_bind_template_child(widget_class, TlTableView, grid);
    gtk_widget_class_install_action(widget_class, "table.export", NULL, on_export);
    gtk_widget_class_install_action(widget_class, "table.find", NULL, on_find);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_s, GDK_CONTROL_MASK, "table.export", NULL);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_f, GDK_CONTROL_MASK, "table.find", NULL);
}

static void tl_table_view_init(TlTableView *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    self->sort = -1;
    tl_table_view_set_title(self, _("Table"));
    tl_grid_set_model(self->grid, &model, self);
    tl_table_view_set_empty_text(self, _("No Rows"), NULL);
    tl_table_view_set_unmatched_text(self, _("No Row Matches"), _("Change the filter, or empty it."));
    gtk_widget_action_set_enabled(GTK_WIDGET(self), "table.export", FALSE);
    g_signal_connect_swapped(self->filter, "changed", G_CALLBACK(on_filter_changed), self);
    g_signal_connect_swapped(self->filter, "activate", G_CALLBACK(gtk_widget_grab_focus), self);
    g_signal_connect_swapped(self->grid, "sort-changed", G_CALLBACK(on_sort_changed), self);
    g_signal_connect_swapped(self->grid, "row-activated", G_CALLBACK(on_row_activated), self);
    g_signal_connect_swapped(self->grid, "selection-changed", G_CALLBACK(on_selection_changed), self);
}

GtkWidget *tl_table_view_new(void)
{
    return g_object_new(TL_TYPE_TABLE_VIEW, NULL);
}

void tl_table_view_set_title(TlTableView *self, const char *title)
{
    g_free(self->title);
    self->title = g_strdup(title);
    tl_widget_set_label(self->grid, title);
}

static void replace_text(TlTableView *self, GStrv *text, const char *title, const char *hint)
{
    g_strfreev(*text);
    *text = g_strdupv((char *[]){(char *)title, (char *)hint, NULL});
    explain_emptiness(self);
}

void tl_table_view_set_empty_text(TlTableView *self, const char *title, const char *hint)
{
    replace_text(self, &self->empty_text, title, hint);
}

void tl_table_view_set_unmatched_text(TlTableView *self, const char *title, const char *hint)
{
    replace_text(self, &self->unmatched_text, title, hint);
}

static gboolean have_same_columns(const TlTable *a, const TlTable *b)
{
    if (!a || !b || tl_table_get_n_columns(a) != tl_table_get_n_columns(b))
        return FALSE;
    for (guint i = 0; i < tl_table_get_n_columns(a); i++) {
        const TlTableColumn *left = &tl_table_get_columns(a)[i], *right = &tl_table_get_columns(b)[i];

        if (!g_str_equal(left->key, right->key) || left->kind != right->kind || left->hidden != right->hidden)
            return FALSE;
    }
    return TRUE;
}

/* A column of any kind, as SQL gives, goes by its first value. */
static TlCellKind guess_kind(const TlTable *table, guint column)
{
    TlCellKind kind = tl_table_get_columns(table)[column].kind;

    for (guint row = 0; kind == TL_CELL_NULL && row < MIN(tl_table_get_n_rows(table), 1000); row++)
        kind = tl_table_get_cell(table, row, column).kind;
    return kind;
}

static void show_columns(TlTableView *self)
{
    g_autoptr(GArray) numbers = tl_table_rows_list_columns(self->table);
    g_autofree TlGridColumn *columns = g_new0(TlGridColumn, numbers->len);
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    TlGridColumn *last_text = NULL;
    guint sorted = TL_GRID_NO_COLUMN;

    for (guint i = 0; i < numbers->len; i++) {
        guint number = g_array_index(numbers, guint, i);
        TlCellKind kind = guess_kind(self->table, number);

        g_ptr_array_add(titles, tl_column_dup_short_title(&tl_table_get_columns(self->table)[number]));
        columns[i].title = titles->pdata[i];
        columns[i].flags = TL_GRID_SORTABLE;
        if ((int)number == self->sort)
            sorted = i;
        if (tl_cell_kind_is_numeric(kind))
            columns[i].flags |= TL_GRID_NUMBER | (kind != TL_CELL_INTEGER ? TL_GRID_DESCENDING_FIRST : 0);
        else if (kind != TL_CELL_BOOLEAN)
            last_text = &columns[i];
    }
    if (last_text)
        last_text->flags |= TL_GRID_EXPAND;
    tl_grid_set_columns(self->grid, columns, numbers->len);
    tl_grid_set_sort(self->grid, sorted, self->descending);
}

void tl_table_view_set_table(TlTableView *self, TlTable *table)
{
    tl_table_view_set_tables(self, table, table);
}

void tl_table_view_set_tables(TlTableView *self, TlTable *table, TlTable *for_programs)
{
    g_autoptr(TlTable) old = self->table;
    g_autoptr(TlTable) old_for_programs = self->for_programs;
    gboolean alike = have_same_columns(old, table);

    self->table = table ? tl_table_ref(table) : NULL;
    self->for_programs = table ? tl_table_ref(for_programs) : NULL;
    if (!alike) {
        tl_job_drop(self, &arrange_job);
        tl_grid_reset(self->grid, 0);
        g_clear_pointer(&self->rows, tl_table_rows_unref);
        gtk_widget_action_set_enabled(GTK_WIDGET(self), "table.export", FALSE);
        gtk_label_set_text(self->count, "");
        explain_emptiness(self);
        self->sort = -1;
        tl_grid_set_columns(self->grid, NULL, 0);
    }
    if (table && (!alike || tl_table_get_n_rows(old) == 0)) {
        show_columns(self);
        arrange(self, FALSE);
    } else {
        arrange(self, TRUE);
    }
}

TlTable *tl_table_view_get_table(TlTableView *self)
{
    return self->rows ? self->rows->table : self->table;
}

int tl_table_view_get_current_row(TlTableView *self)
{
    guint64 row = tl_grid_get_cursor_row(self->grid);

    return self->rows && row < self->rows->rows->len ? (int)get_table_row(self, row) : -1;
}

void tl_table_view_select_id(TlTableView *self, guint64 id)
{
    self->has_wanted_id = TRUE;
    self->wanted_id = id;
    if (self->rows && find_id(self, id) == TL_GRID_NO_ROW)
        gtk_editable_set_text(self->filter, "");
    arrange(self, TRUE);
}

GArray *tl_table_view_dup_selected_rows(TlTableView *self)
{
    g_autoptr(GArray) bands = tl_grid_dup_selection(self->grid);
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(guint));

    for (guint i = 0; i < bands->len; i++) {
        const TlCellBand *band = &g_array_index(bands, TlCellBand, i);

        g_array_append_vals(rows, &g_array_index(self->rows->rows, guint32, band->first_row), band->n_rows);
    }
    return rows;
}

TlGrid *tl_table_view_get_grid(TlTableView *self)
{
    return self->grid;
}

void tl_table_view_add_control(TlTableView *self, GtkWidget *control)
{
    gtk_box_append(self->controls, control);
}

void tl_table_view_add_switcher(TlTableView *self, GtkWidget *switcher)
{
    gtk_box_prepend(GTK_BOX(gtk_widget_get_parent(GTK_WIDGET(self->filter))), switcher);
}
