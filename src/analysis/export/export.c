#include "analysis/export/export.h"

#include "analysis/export/exporter.h"
#include "analysis/requests/list.h"
#include "base/files.h"
#include "query/save/save.h"

/* The rules for masking go by the fields of events, so the export is made from a masked copy of the trace unless the
 * trace is masked already. */
static TlTrace *ref_masked_trace(TlTrace *trace, TlMasker *masker, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    for (guint32 i = 0; i < catalog->sources->len; i++)
        if (tl_catalog_get_source(catalog, i)->masking < tl_masker_get_masking(masker))
            return tl_save_masked_copy(trace, NULL, masker, task, error);
    return tl_trace_ref(trace);
}

gboolean tl_trace_export_save(TlTrace *trace, const TlTraceExportOptions *options, const char *path, const TlTask *task,
                              GError **error)
{
    g_autoptr(TlNewFile) file = tl_new_file_create(path, 0600, options->overwrite, error);
    if (file == NULL)
        return FALSE;

    /* The user's text and query are about the real values, so they choose the requests before any masking. */
    g_autoptr(TlFilter) filter = options->filter != NULL ? tl_filter_copy(options->filter) : tl_filter_new();
    g_autoptr(GArray) numbers = NULL;
    if (!tl_filter_is_empty(filter) &&
        (numbers = tl_requests_select(trace, &(TlRequestQuery){filter}, NULL, task, error)) == NULL)
        return FALSE;
    gboolean has_query = !tl_input_is_blank(filter->text) || !tl_input_is_blank(filter->where);
    g_clear_pointer(&filter->text, g_free);
    g_clear_pointer(&filter->where, g_free);

    g_autoptr(TlTrace) masked = ref_masked_trace(trace, options->masker, task, error);
    const TlRequests *requests = masked != NULL ? tl_requests_get(masked, task, error) : NULL;
    g_autoptr(GArray) chosen =
        requests != NULL ? tl_requests_select(masked, &(TlRequestQuery){.among = numbers}, NULL, task, error) : NULL;
    if (chosen == NULL)
        return FALSE;
    g_autoptr(GString) out = g_string_new(NULL);
    TlExporter exporter = {masked, filter, requests, chosen, !has_query, task, out, file->fd, path};
    return (options->format == TL_EXPORT_CHROME ? tl_export_write_chrome : tl_export_write_otlp)(&exporter, error) &&
           tl_output_write(file->fd, path, out->str, out->len, error) && tl_task_check(task, error) &&
           tl_new_file_commit(file, TRUE, error);
}
