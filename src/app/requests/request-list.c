#include "app/requests/request-list.h"

#include "analysis/requests/outline.h"
#include "app/chart/draw.h"
#include "app/chart/figures.h"
#include "app/job.h"
#include "app/requests/tones.h"
#include "app/widgets/palette.h"
#include "app/widgets/widgets.h"

#define SPARE_ROWS 40 /* above and below those in sight */
#define NUMBER (TL_GRID_NUMBER | TL_GRID_DESCENDING_FIRST)

static const struct {
    TlRequestColumn column;
    TlGridColumnFlags flags;
    int width;
} layout[] = {
    {TL_REQUEST_COLUMN_CAUSE},
    {TL_REQUEST_COLUMN_DURATION, NUMBER},
    {TL_REQUEST_COLUMN_START, TL_GRID_NUMBER},
    {TL_REQUEST_COLUMN_STATUS},
    {TL_REQUEST_COLUMN_METHOD},
    {TL_REQUEST_COLUMN_URL, 0, 130},
    {TL_REQUEST_COLUMN_MACHINE, TL_GRID_HIDDEN},
    {TL_REQUEST_COLUMN_VERDICT, TL_GRID_EXPAND, 120},
    {TL_REQUEST_COLUMN_ID, TL_GRID_NUMBER | TL_GRID_HIDDEN},
    {TL_REQUEST_COLUMN_OUTCOME, TL_GRID_HIDDEN},
    {TL_REQUEST_COLUMN_MEDIAN, NUMBER | TL_GRID_HIDDEN},
    {TL_REQUEST_COLUMN_SEEN, NUMBER | TL_GRID_HIDDEN},
    {TL_REQUEST_COLUMN_PROCESS, TL_GRID_HIDDEN},
    {TL_REQUEST_COLUMN_PID, TL_GRID_NUMBER | TL_GRID_HIDDEN},
    {TL_REQUEST_COLUMN_BYTES_SENT, NUMBER | TL_GRID_HIDDEN},
    {TL_REQUEST_COLUMN_BYTES_RECEIVED, NUMBER | TL_GRID_HIDDEN},
};

#define DURATION_PLACE 1

/* A list with what it takes to read it: the widget's own, and a copy for each worker. */
typedef struct {
    TlTrace *trace;
    GArray *numbers;
    guint first; /* the rows whose verdicts are wanted */
    guint count;
    TlVerdictWriter *writer; /* made on first use */
} Rows;

struct _TlRequestList {
    AdwBin parent_instance;

    TlGrid *grid;
    Rows *rows;
    GPtrArray *verdicts; /* of the rows from `first_verdict` on */
    guint first_verdict;
    gboolean is_setting;
    guint first_sort; /* the place of the column that sorts until the grid has columns */
    gboolean first_sort_descends;
};

G_DEFINE_FINAL_TYPE(TlRequestList, tl_request_list, ADW_TYPE_BIN)

static Rows *new_rows(TlTrace *trace, GArray *numbers, guint first, guint count)
{
    return g_memdup2(&(Rows){tl_trace_ref(trace), g_array_ref(numbers), first, count}, sizeof(Rows));
}

static void free_rows(gpointer data)
{
    Rows *rows = data;

    g_clear_pointer(&rows->writer, tl_verdict_writer_free);
    g_array_unref(rows->numbers);
    tl_trace_unref(rows->trace);
    g_free(rows);
}

static const TlRequest *get_request(const Rows *rows, guint64 row)
{
    return tl_requests_get_one(tl_requests_peek(rows->trace), g_array_index(rows->numbers, guint32, row));
}

static void append_plain_cell(const Rows *rows, guint64 row, TlRequestColumn column, gboolean is_copy, GString *out)
{
    const TlRequest *request = get_request(rows, row);
    g_autofree char *status = column == TL_REQUEST_COLUMN_STATUS ? tl_request_dup_status(request) : NULL;
    guint32 number = g_array_index(rows->numbers, guint32, row);
    TlCell cell = tl_requests_get_cell(tl_requests_peek(rows->trace), number, column);

    if (column == TL_REQUEST_COLUMN_CAUSE)
        cell = tl_cell_text(tl_cause_get_label(request->cause));
    else if (status)
        cell = tl_cell_text(status);
    else if (column == TL_REQUEST_COLUMN_DURATION && cell.kind == TL_CELL_NULL) {
        g_string_append(out, "≥ ");
        cell = tl_cell_ms(request->end - request->start);
    }
    if (is_copy) {
        tl_cell_append_text(out, &cell);
    } else {
        TlTableColumn all[TL_N_REQUEST_COLUMNS];

        tl_requests_get_columns(tl_requests_peek(rows->trace), all);

        g_autofree char *text = tl_figure_dup_text(cell, &all[column]);
        g_string_append(out, text);
    }
}

static const char *read_verdict(Rows *rows, guint64 row, GError **error)
{
    if (!rows->writer && !(rows->writer = tl_verdict_writer_new(rows->trace, NULL, error)))
        return NULL;

    const TlVerdict *verdict = tl_verdict_writer_write(rows->writer, g_array_index(rows->numbers, guint32, row), error);
    return verdict ? verdict->sentence : NULL;
}

static gpointer read_verdicts(gpointer input, const TlTask *task, GError **error)
{
    Rows *rows = input;
    g_autoptr(GPtrArray) verdicts = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < rows->count; i++) {
        const char *sentence = tl_task_check(task, error) ? read_verdict(rows, rows->first + i, error) : NULL;

        if (!sentence)
            return NULL;
        g_ptr_array_add(verdicts, g_strdup(sentence));
    }
    return g_steal_pointer(&verdicts);
}

static void show_verdicts(gpointer owner, gpointer result, gpointer input)
{
    TlRequestList *self = owner;

    g_ptr_array_unref(self->verdicts);
    self->verdicts = result;
    self->first_verdict = ((const Rows *)input)->first;
    tl_grid_refresh(self->grid);
}

static const TlJobKind verdict_job = {read_verdicts, show_verdicts, NULL, free_rows, (GDestroyNotify)g_ptr_array_unref};

static void prepare(gpointer data, guint64 first_row, guint n_rows)
{
    TlRequestList *self = data;
    Rows *rows = self->rows;

    if (!rows || n_rows == 0 ||
        (first_row >= rows->first && MIN(first_row + n_rows, rows->numbers->len) <= rows->first + rows->count))
        return;
    rows->first = (guint)MIN(MAX(first_row, SPARE_ROWS) - SPARE_ROWS, rows->numbers->len);
    rows->count = MIN(n_rows + 2 * SPARE_ROWS, rows->numbers->len - rows->first);
    tl_job_start(self, &verdict_job, NULL, new_rows(rows->trace, rows->numbers, rows->first, rows->count));
}

static gboolean append_cell(gpointer data, guint64 row, guint column, GString *out)
{
    TlRequestList *self = data;

    if (layout[column].column != TL_REQUEST_COLUMN_VERDICT)
        append_plain_cell(self->rows, row, layout[column].column, FALSE, out);
    else if (row >= self->first_verdict && row - self->first_verdict < self->verdicts->len)
        g_string_append(out, g_ptr_array_index(self->verdicts, row - self->first_verdict));
    return TRUE;
}

static void style_row(gpointer data, guint64 row, TlGridRowStyle *style)
{
    TlRequestList *self = data;

    style->swatch = tl_tone_get_color(GTK_WIDGET(self), get_request(self->rows, row)->cause);
}

static gboolean draw_cell(gpointer data, guint64 row, guint column, const TlGridCanvas *canvas)
{
    TlRequestList *self = data;

    if (layout[column].column == TL_REQUEST_COLUMN_STATUS &&
        get_request(self->rows, row)->outcome == TL_OUTCOME_FAILURE) {
        GdkRGBA color = tl_palette_get(TL_HUE_RED);
        graphene_rect_t box = canvas->bounds;

        color.alpha = 0.25F;
        tl_draw_rounded_box(canvas->snapshot, color, graphene_rect_inset(&box, -4, 2), 4);
    }
    return FALSE;
}

static gpointer open_reader(gpointer data)
{
    const Rows *rows = TL_REQUEST_LIST(data)->rows;

    return new_rows(rows->trace, rows->numbers, 0, 0);
}

static gboolean read_cell(gpointer rows, guint64 row, guint column, GString *out, GError **error)
{
    if (layout[column].column != TL_REQUEST_COLUMN_VERDICT) {
        append_plain_cell(rows, row, layout[column].column, TRUE, out);
        return TRUE;
    }

    const char *sentence = read_verdict(rows, row, error);
    g_string_append(out, sentence ? sentence : "");
    return sentence != NULL;
}

static const TlGridModel model = {append_cell, prepare, style_row, draw_cell, open_reader, read_cell, free_rows};

static void on_selection_changed(TlRequestList *self)
{
    if (!self->is_setting)
        g_signal_emit_by_name(self, "chosen");
}

static void on_row_activated(TlRequestList *self)
{
    g_signal_emit_by_name(self, "activated");
}

static void on_sort_changed(TlRequestList *self)
{
    g_signal_emit_by_name(self, "sort-changed");
}

static void restyle(GtkWidget *widget)
{
    tl_grid_refresh(TL_REQUEST_LIST(widget)->grid);
}

static gboolean grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(GTK_WIDGET(TL_REQUEST_LIST(widget)->grid));
}

static void dispose(GObject *object)
{
    TlRequestList *self = TL_REQUEST_LIST(object);

    self->is_setting = TRUE;
    if (self->grid)
        tl_grid_set_model(g_steal_pointer(&self->grid), NULL, NULL);
    g_clear_pointer(&self->rows, free_rows);
    g_clear_pointer(&self->verdicts, g_ptr_array_unref);
    G_OBJECT_CLASS(tl_request_list_parent_class)->dispose(object);
}

static void tl_request_list_class_init(TlRequestListClass *klass)
{
    static const char *const signals[] = {"chosen", "activated", "sort-changed"};

    G_OBJECT_CLASS(klass)->dispose = dispose;
    GTK_WIDGET_CLASS(klass)->grab_focus = grab_focus;
    for (guint i = 0; i < G_N_ELEMENTS(signals); i++)
        g_signal_new(signals[i], TL_TYPE_REQUEST_LIST, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void tl_request_list_init(TlRequestList *self)
{
    self->grid = TL_GRID(tl_grid_new());
    self->verdicts = g_ptr_array_new();
    tl_widget_set_label(self->grid, _("Matching Requests"));
    tl_grid_set_model(self->grid, &model, self);
    tl_grid_set_selects_rows(self->grid, TRUE);
    tl_palette_watch(GTK_WIDGET(self), restyle);
    g_signal_connect_swapped(self->grid, "selection-changed", G_CALLBACK(on_selection_changed), self);
    g_signal_connect_swapped(self->grid, "row-activated", G_CALLBACK(on_row_activated), self);
    self->first_sort = DURATION_PLACE;
    self->first_sort_descends = TRUE;
    g_signal_connect_swapped(self->grid, "sort-changed", G_CALLBACK(on_sort_changed), self);
    adw_bin_set_child(ADW_BIN(self),
                      g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->grid, "vexpand", TRUE, NULL));
}

static void set_columns(TlRequestList *self, const TlRequests *requests)
{
    TlTableColumn all[TL_N_REQUEST_COLUMNS];
    TlGridColumn columns[G_N_ELEMENTS(layout)];
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);

    tl_requests_get_columns(requests, all);
    for (guint i = 0; i < G_N_ELEMENTS(layout); i++) {
        g_ptr_array_add(titles, tl_column_dup_short_title(&all[layout[i].column]));
        columns[i] = (TlGridColumn){titles->pdata[i], layout[i].flags | TL_GRID_SORTABLE, layout[i].width};
        if (layout[i].column == TL_REQUEST_COLUMN_MACHINE && tl_requests_get_n_machines(requests) > 1)
            columns[i].flags = TL_GRID_SORTABLE;
    }
    tl_grid_set_columns(self->grid, columns, G_N_ELEMENTS(columns));
    tl_grid_set_sort(self->grid, self->first_sort, self->first_sort_descends);
}

void tl_request_list_set(TlRequestList *self, TlTrace *trace, GArray *numbers)
{
    self->is_setting = TRUE;
    tl_job_drop(self, &verdict_job);
    tl_grid_reset(self->grid, 0);
    if (!self->rows)
        set_columns(self, tl_requests_peek(trace));
    g_clear_pointer(&self->rows, free_rows);
    self->rows = new_rows(trace, numbers, 0, 0);
    g_ptr_array_set_size(self->verdicts, 0);
    tl_grid_reset(self->grid, numbers->len);
    self->is_setting = FALSE;
}

gboolean tl_request_list_choose(TlRequestList *self, guint32 number)
{
    for (guint row = 0; self->rows && row < self->rows->numbers->len; row++) {
        if (g_array_index(self->rows->numbers, guint32, row) == number) {
            tl_grid_set_cursor(self->grid, row, TL_GRID_NO_COLUMN);
            return TRUE;
        }
    }
    return FALSE;
}

guint32 tl_request_list_get_chosen(TlRequestList *self)
{
    guint64 row = tl_grid_get_cursor_row(self->grid);

    return self->rows && row < self->rows->numbers->len ? g_array_index(self->rows->numbers, guint32, row) : 0;
}

TlRequestColumn tl_request_list_get_sort(TlRequestList *self, gboolean *descending)
{
    guint place = self->rows ? tl_grid_get_sort(self->grid, descending) : self->first_sort;

    *descending = place != TL_GRID_NO_COLUMN && (self->rows ? *descending : self->first_sort_descends);
    return place != TL_GRID_NO_COLUMN ? layout[place].column : TL_REQUEST_COLUMN_START;
}

void tl_request_list_set_first_sort(TlRequestList *self, TlRequestColumn column, gboolean descending)
{
    for (guint place = 0; place < G_N_ELEMENTS(layout); place++) {
        if (layout[place].column == column) {
            self->first_sort = place;
            self->first_sort_descends = descending;
        }
    }
}

TlGrid *tl_request_list_get_grid(TlRequestList *self)
{
    return self->grid;
}
