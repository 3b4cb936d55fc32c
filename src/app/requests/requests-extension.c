/* Writing files: a report, of a whole trace from the main menu or of what a Requests view shows, and the view's rows.
 */
#include "app/requests/requests-private.h"

#include "analysis/report/report.h"
#include "app/job.h"
#include "app/shell/extension.h"
#include "app/widgets/dialogs.h"

typedef struct {
    TlTrace *trace;
    char *path;
    GArray *numbers; /* for CSV; NULL for a report */
    TlRequestQuery query;
    TlMasker *masker; /* for a report */
} Export;

static void free_export(gpointer data)
{
    Export *export = data;

    tl_trace_unref(export->trace);
    g_free(export->path);
    g_clear_pointer(&export->masker, tl_masker_free);
    g_clear_pointer(&export->numbers, g_array_unref);
    if (export->query.filter)
        tl_filter_free((TlFilter *)export->query.filter);
    g_free(export);
}

static gpointer run_export(gpointer input, const TlTask *task, GError **error)
{
    const Export *export = input;

    if (export->numbers)
        tl_requests_save_csv(export->trace, export->numbers, export->path, task, error);
    else
        tl_report_save(export->trace, &(TlReportOptions){export->query, TL_REPORT_DEFAULT_TOP, TRUE, export->masker},
                       export->path, task, error);
    return NULL;
}

static void finish_export(gpointer owner, gpointer result, gpointer input)
{
    const Export *export = input;
    g_autofree char *name = g_filename_display_basename(export->path);
    g_autofree char *masked = export->masker ? tl_masker_dup_summary(export->masker) : NULL;

    if (masked)
        tl_show_toast(owner, _("Saved %s. %s"), name, masked);
    else
        tl_show_toast(owner, _("Saved %s"), name);
}

static const TlJobKind export_job = {.run = run_export, .done = finish_export, .free_input = free_export};

static void start(GtkWidget *owner, TlTrace *trace, const char *path, Export export)
{
    export.trace = tl_trace_ref(trace);
    export.path = g_strdup(path);
    tl_job_add(owner, &export_job, _("Saving…"), g_memdup2(&export, sizeof export));
}

static void choose_report(GtkWidget *widget, TlDocument *document, TlMaskedChosenFunc chosen)
{
    g_autofree char *name = tl_document_dup_file_name(document, ".html");

    tl_choose_masked_save_path(widget, _("Export Report"), name, chosen);
}

static void on_rows_chosen(GtkWidget *widget, const char *const *paths)
{
    const TlRequestOverview *overview = TL_REQUESTS_VIEW(widget)->overview;

    start(widget, overview->trace, paths[0], (Export){.numbers = g_array_ref(overview->numbers)});
}

void tl_requests_view_export_rows(TlRequestsView *self)
{
    g_autofree char *name = tl_document_dup_file_name(tl_view_get_document(TL_VIEW(self)), ".requests.csv");

    if (self->overview)
        tl_choose_save_path(GTK_WIDGET(self), _("Save View as CSV"), name, on_rows_chosen);
}

static void on_view_report_chosen(GtkWidget *widget, const char *path, TlMasking masking)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(widget);

    start(widget, self->overview ? self->overview->trace : tl_view_get_trace(TL_VIEW(self)), path,
          (Export){.query = tl_requests_view_dup_query(self), .masker = tl_masker_new(masking)});
}

void tl_requests_view_export_report(TlRequestsView *self)
{
    choose_report(GTK_WIDGET(self), tl_view_get_document(TL_VIEW(self)), on_view_report_chosen);
}

static void on_report_chosen(GtkWidget *window, const char *path, TlMasking masking)
{
    TlDocument *document = tl_window_get_document(TL_WINDOW(window));

    if (document)
        start(window, tl_document_get_trace(document), path, (Export){.masker = tl_masker_new(masking)});
}

static void export_report(GSimpleAction *action, GVariant *parameter, gpointer window)
{
    TlDocument *document = tl_window_get_document(window);

    if (document)
        choose_report(window, document, on_report_chosen);
    else
        tl_show_toast(window, _("Open a trace first"));
}

static void add_to_window(TlWindow *window)
{
    g_action_map_add_action_entries(G_ACTION_MAP(window), &(GActionEntry){"export-report", export_report}, 1, window);
    tl_window_add_menu_item(window, _("_Export Report…"), "win.export-report");
}

static const TlShortcut shortcuts[] = {
    {N_("Export a report of the trace"), "<Control><Shift>e", "win.export-report"},
    {0},
};

TL_DEFINE_EXTENSION(requests) = {N_("Reports"), shortcuts, add_to_window};
