/* Writing files: a report, of a whole trace from the main menu or of what a Requests view shows, and the view's rows.
 */
#include "app/requests/requests-private.h"

#include "analysis/report/report.h"
#include "app/investigation/autosave.h"
#include "app/shell/extension.h"
#include "app/widgets/saving.h"

typedef struct {
    TlTrace *trace;
    GArray *numbers; /* for CSV; NULL for a report */
    TlRequestQuery query;
    GVariant *investigation;
    TlBaseline baseline;
} Export;

static void free_export(gpointer data)
{
    Export *export = data;

    tl_trace_unref(export->trace);
    g_clear_pointer(&export->numbers, g_array_unref);
    tl_requests_view_clear_query(&export->query);
    g_variant_unref(export->investigation);
    tl_baseline_clear(&export->baseline);
    g_free(export);
}

static gboolean write_file(gpointer data, TlSaving *saving, const TlTask *task, GError **error)
{
    const Export *export = data;

    if (export->numbers)
        return tl_requests_save_csv(export->trace, export->numbers, saving->path, task, error);
    TlReportOptions options = {.query = export->query,
                               .top = TL_REPORT_DEFAULT_TOP,
                               .overwrite = TRUE,
                               .masker = saving->masker,
                               .investigation = export->investigation,
                               .baseline = export->baseline};
    return tl_report_save(export->trace, &options, saving->path, task, error);
}

/* Takes what `export` holds. */
static void save(gpointer widget, TlDocument *document, Export export)
{
    g_autofree char *name = tl_document_dup_file_name(document, export.numbers ? ".requests.csv" : ".html");
    TlSaveDialog dialog = {export.numbers ? _("Save View as CSV") : _("Export Report"), name,
                           .asks_masking = !export.numbers};

    export.investigation = tl_autosave_dup_investigation(document);
    export.baseline = tl_baseline_copy(tl_document_get_baseline(document));
    tl_save_file(widget, &dialog, write_file, g_memdup2(&export, sizeof export), free_export);
}

void tl_requests_view_export_rows(TlRequestsView *self)
{
    const TlRequestOverview *overview = tl_requests_view_get_overview(self);

    if (overview)
        save(self, tl_view_get_document(TL_VIEW(self)),
             (Export){tl_trace_ref(overview->trace), g_array_ref(overview->numbers)});
}

void tl_requests_view_export_report(TlRequestsView *self)
{
    const TlRequestOverview *overview = tl_requests_view_get_overview(self);
    TlTrace *trace = overview ? overview->trace : tl_view_get_trace(TL_VIEW(self));

    save(self, tl_view_get_document(TL_VIEW(self)),
         (Export){tl_trace_ref(trace), .query = tl_requests_view_dup_query(self)});
}

static void export_report(GSimpleAction *action, GVariant *parameter, gpointer window)
{
    TlView *view = tl_window_require_view(window);

    if (view)
        save(window, tl_view_get_document(view), (Export){tl_trace_ref(tl_view_get_trace(view))});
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
