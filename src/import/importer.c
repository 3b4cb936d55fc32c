#include "import/importer.h"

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
