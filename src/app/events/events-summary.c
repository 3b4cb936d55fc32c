/* What follows the rows of an Events view: the histogram, the sums, the figures of a selection, and the status line. */
#include "app/events/events-private.h"

#include "app/widgets/menus.h"
#include "base/text.h"

#define SEPARATOR "   ·   "

typedef struct {
    TlEventsResult *result;
    guint n_buckets;
    GArray *bands; /* may be NULL */
} Summary;

static Summary *new_summary(TlEventsView *self, GArray *bands)
{
    Summary summary = {tl_events_result_ref(self->result), tl_histogram_view_count_buckets(self->histogram), bands};

    return g_memdup2(&summary, sizeof summary);
}

static void free_summary(gpointer data)
{
    Summary *summary = data;

    tl_events_result_unref(summary->result);
    g_clear_pointer(&summary->bands, g_array_unref);
    g_free(summary);
}

/* These jobs only add to rows that are there, so a failure is a line in the view, and Esc is no failure. */
static void show_failure(gpointer owner, const GError *error, gpointer input)
{
    if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        tl_view_show_fault(owner, error->message, NULL);
}

static void start_histogram(TlEventsView *self);
static void start_sums(TlEventsView *self);

static gpointer run_histogram(gpointer input, const TlTask *task, GError **error)
{
    const Summary *summary = input;

    return tl_histogram_new(summary->result->matched, TL_NO_TIME, TL_NO_TIME, summary->n_buckets, TL_N_HUES, task,
                            error);
}

static void finish_histogram(gpointer owner, gpointer result, gpointer input)
{
    TlEventsView *self = owner;
    TlTrace *trace = ((const Summary *)input)->result->trace;
    g_autoptr(TlHistogram) histogram = result;
    TlHistogramSeries series[TL_N_HUES];

    tl_type_colors_assign(&self->colors, trace, histogram);
    for (guint i = 0; i < histogram->n_series; i++) {
        const char *name =
            histogram->names[i] != TL_NO_NAME ? tl_trace_get_name(trace, histogram->names[i])->name : NULL;

        series[i] = (TlHistogramSeries){name ? name : _("Other types"), tl_type_colors_find(&self->colors, name)};
    }
    tl_histogram_view_set(self->histogram, histogram, series);
    tl_type_list_set_colors(self->types, &self->colors);
    tl_grid_refresh(self->grid);
    if (((const Summary *)input)->result != self->result)
        start_histogram(self);
}

static gpointer run_sums(gpointer input, const TlTask *task, GError **error)
{
    const TlEventsResult *result = ((const Summary *)input)->result;

    return tl_statistics_dup_sums(result->matched, result->columns, task, error);
}

static void finish_sums(gpointer owner, gpointer sums, gpointer input)
{
    TlEventsView *self = owner;
    tl_events_replace_text(&self->sums, sums);
    tl_events_show_status(self);
    if (((const Summary *)input)->result != self->result)
        start_sums(self);
}

static gboolean add_band(const TlEventsResult *result, const TlCellBand *band, TlStatistics *total, const TlTask *task,
                         GError **error)
{
    g_autofree TlColumn **columns = g_new(TlColumn *, band->columns->len);
    g_autofree TlStatistics *figures = g_new0(TlStatistics, band->columns->len);
    guint count = 0;

    for (guint i = 0; i < band->columns->len; i++) {
        TlEventColumn *column = result->columns->columns[g_array_index(band->columns, guint, i)];

        if (column->numeric)
            columns[count++] = &column->base;
    }
    if (count > 0 && !tl_statistics_compute_columns(result->rows, band->first_row, band->n_rows, columns, count,
                                                    figures, task, error))
        return FALSE;
    for (guint i = 0; i < count; i++)
        tl_statistics_merge(total, &figures[i]);
    return TRUE;
}

static gpointer run_statistics(gpointer input, const TlTask *task, GError **error)
{
    const Summary *summary = input;
    TlStatistics total = {0};

    for (guint i = 0; i < summary->bands->len; i++) {
        if (!add_band(summary->result, &g_array_index(summary->bands, TlCellBand, i), &total, task, error))
            return NULL;
    }
    return tl_statistics_dup_summary(&total);
}

static void finish_statistics(gpointer owner, gpointer statistics, gpointer input)
{
    tl_events_replace_text(&TL_EVENTS_VIEW(owner)->statistics, statistics);
    tl_events_show_status(owner);
}

static const TlJobKind histogram_job = {run_histogram, finish_histogram, show_failure, free_summary,
                                        (GDestroyNotify)tl_histogram_free};
static const TlJobKind sums_job = {run_sums, finish_sums, show_failure, free_summary, g_free};
static const TlJobKind statistics_job = {run_statistics, finish_statistics, show_failure, free_summary, g_free};

static void start_histogram(TlEventsView *self)
{
    if (!tl_job_is_running(self, &histogram_job))
        tl_job_start(self, &histogram_job, _("Drawing the histogram…"), new_summary(self, NULL));
}

static void start_sums(TlEventsView *self)
{
    if (!tl_job_is_running(self, &sums_job) && !self->result->groups)
        tl_job_start(self, &sums_job, _("Adding up the columns…"), new_summary(self, NULL));
}

/* A live trace grows faster than a long job ends, so without `restarts` one that is running is left to finish, and
 * then starts again. */
void tl_events_summarize(TlEventsView *self, gboolean restarts)
{
    if (restarts) {
        tl_job_drop(self, &histogram_job);
        tl_job_drop(self, &sums_job);
        g_clear_pointer(&self->sums, g_free);
        tl_events_measure_selection(self);
    }
    start_histogram(self);
    start_sums(self);
    tl_events_show_status(self);
}

void tl_events_measure_selection(TlEventsView *self)
{
    tl_job_drop(self, &statistics_job);
    g_clear_pointer(&self->statistics, g_free);
    if (self->result && !self->result->groups && tl_grid_count_selected_cells(self->grid) > 1)
        tl_job_start(self, &statistics_job, _("Adding up the selection…"),
                     new_summary(self, tl_grid_dup_selection(self->grid)));
    tl_events_show_status(self);
}

static void append_counts(TlEventsView *self, GString *status)
{
    const TlEventsResult *result = self->result;
    guint64 total = tl_trace_get_n_listed(result ? result->trace : tl_view_get_trace(TL_VIEW(self)));
    g_autofree char *all = tl_text_dup_count(total);

    if (!result) {
        g_string_append_printf(status, ngettext("%s event in the trace", "%s events in the trace", total), all);
        return;
    }

    g_autofree char *matching = tl_text_dup_count(tl_row_set_get_count(result->rows));
    g_string_append_printf(status, ngettext("%s of %s event", "%s of %s events", total), matching, all);
    if (result->groups) {
        guint64 n_groups = tl_result_get_count(result->groups);
        g_autofree char *groups = tl_text_dup_count(n_groups);

        g_string_append(status, SEPARATOR);
        g_string_append_printf(status, ngettext("%s group", "%s groups", n_groups), groups);
    }
    if (tl_trace_get_n_damaged(result->trace) > 0)
        g_string_append_printf(status, SEPARATOR "%s",
                               _("Some events are missing: parts of the archive cannot be read"));
}

void tl_events_show_status(TlEventsView *self)
{
    g_autoptr(GString) status = g_string_new(NULL);
    gboolean has_tail = tl_events_has_tail(self);
    gboolean is_paused = has_tail && !tl_grid_is_at_end(self->grid);

    append_counts(self, status);
    if (has_tail)
        g_string_append_printf(status, SEPARATOR "%s",
                               is_paused ? _("Not following new events") : _("Following new events"));
    gtk_widget_set_visible(self->follow_button, is_paused);
    tl_action_enable(self->actions, "follow", is_paused);
    if (self->statistics) {
        g_string_append_printf(status, SEPARATOR "%s", self->statistics);
    } else if (self->sums && self->sums[0]) {
        g_string_append(status, SEPARATOR);
        g_string_append_printf(status, _("Sums: %s"), self->sums);
    }
    tl_view_set_status(TL_VIEW(self), "%s", status->str);
}
