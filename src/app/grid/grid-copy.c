/* Copies the selected cells of a grid to the clipboard. */
#include "app/grid/grid-private.h"

#include "app/grid/tsv.h"
#include "app/job.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/widgets.h"
#include "base/text.h"

#define MAX_MEGABYTES 256

typedef struct {
    const TlGridModel *model;
    gpointer source; /* the model's reader, or else its data */
    GArray *bands;
    GArray *columns; /* those with a selected cell, from left to right */
    GString *titles;
    guint64 n_rows;
} Copy;

static void free_copy(gpointer data)
{
    Copy *copy = data;

    if (copy->model->open_reader)
        copy->model->close_reader(copy->source);
    g_array_unref(copy->bands);
    g_array_unref(copy->columns);
    g_string_free(copy->titles, TRUE);
    g_free(copy);
}

static gboolean append_row(const Copy *copy, guint64 row, const GArray *selected, GString *cell, GString *out,
                           GError **error)
{
    for (guint i = 0, next = 0; i < copy->columns->len; i++) {
        guint column = g_array_index(copy->columns, guint, i);

        if (i > 0)
            g_string_append_c(out, '\t');
        if (next == selected->len || g_array_index(selected, guint, next) != column)
            continue;
        next++;
        g_string_truncate(cell, 0);
        if (!copy->model->read_cell)
            copy->model->append_cell(copy->source, row, column, cell);
        else if (!copy->model->read_cell(copy->source, row, column, cell, error))
            return FALSE;
        tl_tsv_append_cell(out, cell->str);
    }
    if (copy->n_rows > 1)
        g_string_append_c(out, '\n');
    return out->len <= (gsize)MAX_MEGABYTES << 20 ||
           tl_fail(error, TL_ERROR_LIMIT,
                   _("The selection is over %d MB, too much for the clipboard. Export it instead."), MAX_MEGABYTES);
}

static gpointer run_copy(gpointer input, const TlTask *task, GError **error)
{
    const Copy *copy = input;
    g_autoptr(GString) out = g_string_new(copy->titles->str);
    g_autoptr(GString) cell = g_string_new(NULL);
    guint64 done = 0;

    for (guint i = 0; i < copy->bands->len; i++) {
        const TlCellBand *band = &g_array_index(copy->bands, TlCellBand, i);

        for (guint64 row = band->first_row; row < band->first_row + band->n_rows; row++) {
            if (!tl_task_step(task, done++, copy->n_rows, error) ||
                !append_row(copy, row, band->columns, cell, out, error))
                return NULL;
        }
    }
    return g_string_free(g_steal_pointer(&out), FALSE);
}

static void finish_copy(gpointer owner, gpointer result, gpointer input)
{
    g_autofree char *text = result;
    guint64 n_rows = ((const Copy *)input)->n_rows;
    g_autofree char *count = tl_text_dup_count(n_rows);

    tl_widget_copy_text(owner, text);
    /* Many rows take a while, and the user must know when to paste. */
    if (n_rows > 1000)
        tl_show_toast(owner, ngettext("Copied %s row", "Copied %s rows", n_rows), count);
}

static const TlJobKind copy_job = {
    .run = run_copy, .done = finish_copy, .free_input = free_copy, .free_result = g_free};

static void list_columns(TlGrid *self, Copy *copy)
{
    g_autofree gboolean *used = g_new0(gboolean, self->tracks->len);

    for (guint i = 0; i < copy->bands->len; i++) {
        const TlCellBand *band = &g_array_index(copy->bands, TlCellBand, i);

        copy->n_rows += band->n_rows;
        for (guint j = 0; j < band->columns->len; j++)
            used[g_array_index(band->columns, guint, j)] = TRUE;
    }
    for (guint i = 0; i < self->shown->len; i++) {
        const TlGridTrack *track = tl_grid_get_track(self, i);

        if (!used[track->number])
            continue;
        g_array_append_val(copy->columns, track->number);
        tl_tsv_append_cell(copy->titles, track->title);
        g_string_append_c(copy->titles, '\t');
    }
    copy->titles->str[copy->titles->len - 1] = '\n';
    if (copy->n_rows == 1 || copy->columns->len == 1)
        g_string_truncate(copy->titles, 0);
}

void tl_grid_copy(TlGrid *self)
{
    if (!self->model || self->selection->len == 0)
        return;

    Copy *copy = g_new0(Copy, 1);
    copy->model = self->model;
    copy->source = self->model->open_reader ? self->model->open_reader(self->data) : self->data;
    copy->bands = tl_grid_dup_selection(self);
    copy->columns = g_array_new(FALSE, FALSE, sizeof(guint));
    copy->titles = g_string_new(NULL);
    list_columns(self, copy);
    if (self->model->open_reader) {
        tl_job_start(self, &copy_job, _("Copying…"), copy);
        return;
    }

    g_autoptr(GError) error = NULL;
    char *text = run_copy(copy, NULL, &error);
    if (text)
        finish_copy(self, text, copy);
    else
        tl_show_error(GTK_WIDGET(self), NULL, error->message);
    free_copy(copy);
}
