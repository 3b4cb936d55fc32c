/* The items of the main menu that write the whole trace in the formats of other viewers. */
#include "analysis/export/export.h"
#include "app/shell/extension.h"
#include "app/widgets/saving.h"

static gboolean write_chrome(gpointer trace, TlSaving *saving, const TlTask *task, GError **error)
{
    return tl_trace_export_save(trace, &(TlTraceExportOptions){TL_EXPORT_CHROME, NULL, TRUE, saving->masker},
                                saving->path, task, error);
}

static gboolean write_otlp(gpointer trace, TlSaving *saving, const TlTask *task, GError **error)
{
    return tl_trace_export_save(trace, &(TlTraceExportOptions){TL_EXPORT_OTLP, NULL, TRUE, saving->masker},
                                saving->path, task, error);
}

static void ask_for_file(TlWindow *window, const char *title, const char *suffix, TlWriteFunc write)
{
    TlView *view = tl_window_require_view(window);
    if (!view)
        return;
    TlDocument *document = tl_view_get_document(view);
    g_autofree char *name = tl_document_dup_file_name(document, suffix);
    tl_save_file(window, &(TlSaveDialog){title, name, .asks_masking = TRUE}, write,
                 tl_trace_ref(tl_document_get_trace(document)), (GDestroyNotify)tl_trace_unref);
}

static void export_chrome(GSimpleAction *action, GVariant *parameter, gpointer window)
{
    ask_for_file(window, _("Export for Perfetto"), ".json", write_chrome);
}

static void export_otlp(GSimpleAction *action, GVariant *parameter, gpointer window)
{
    ask_for_file(window, _("Export for OpenTelemetry"), ".otlp.jsonl", write_otlp);
}

static void add_to_window(TlWindow *window)
{
    static const GActionEntry actions[] = {{"export-chrome", export_chrome}, {"export-otlp", export_otlp}};

    g_action_map_add_action_entries(G_ACTION_MAP(window), actions, G_N_ELEMENTS(actions), window);
    tl_window_add_menu_item(window, _("Export for Perfetto…"), "win.export-chrome");
    tl_window_add_menu_item(window, _("Export for OpenTelemetry…"), "win.export-otlp");
}

TL_DEFINE_EXTENSION(export) = {.add_to_window = add_to_window};
