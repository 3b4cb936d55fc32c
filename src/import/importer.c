#include "import/importer.h"

#include "base/bounds.h"

/* Deflate reaches 1,032 to 1, as it does on a preallocated log, and a tar's bytes count again in its members. */
#define FREE_BYTES ((guint64)512 << 20)
#define MAX_RATIO 2100

guint64 tl_trace_file_get_expansion_limit(const TlTraceFile *file)
{
    return FREE_BYTES + MIN(file->size, G_MAXINT64 / MAX_RATIO) * MAX_RATIO;
}

gboolean tl_importer_report_refusals(TlCatalog *catalog, GPtrArray *refusals, guint n_inputs, GError **error)
{
    if (n_inputs > 0 && refusals->len == n_inputs) {
        g_propagate_error(error, g_ptr_array_steal_index(refusals, 0));
        return FALSE;
    }
    for (guint i = 0; i < refusals->len; i++) {
        g_autofree char *reason = tl_error_dup_phrase(refusals->pdata[i]);
        tl_catalog_note_fault(catalog, TL_FAULT_WARNING, catalog->sources->len - 1, 1, "%s.", reason);
    }
    return TRUE;
}

gboolean tl_importer_read_files(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, TlImportFileFunc import_file,
                                gpointer data, GError **error)
{
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    for (guint i = 0; i < n_inputs; i++) {
        g_autoptr(GError) refusal = NULL;
        if (!import_file(data, &inputs[i], &refusal, error) || !tl_sink_check(sink, error))
            return FALSE;
        if (refusal != NULL)
            g_ptr_array_add(refusals, g_steal_pointer(&refusal));
    }
    return tl_importer_report_refusals(sink->catalog, refusals, n_inputs, error);
}

guint64 tl_importer_sum_sizes(const TlTraceFile *inputs, guint n_inputs)
{
    guint64 total = 0;
    for (guint i = 0; i < n_inputs; i++)
        total += inputs[i].size;
    return total;
}

gboolean tl_importer_check_source_limit(const TlCatalog *catalog, GError **error)
{
    return catalog->sources->len < TL_MAX_SOURCES ||
           tl_fail(error, TL_ERROR_LIMIT, N_("A trace can have at most %d files"), TL_MAX_SOURCES);
}

guint32 tl_importer_intern_type(TlCatalog *catalog, GHashTable *known, guint most, const char *key,
                                const TlEventType *type)
{
    guint32 number = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
    if (number == 0 && g_hash_table_size(known) < most && catalog->types->len < TL_MAX_TYPES) {
        number = tl_catalog_add_type(catalog, type) + 1;
        g_hash_table_insert(known, g_strdup(key), GUINT_TO_POINTER(number));
    }
    return number;
}
