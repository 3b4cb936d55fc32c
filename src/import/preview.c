#include "import/preview.h"

#include "import/cache.h"
#include "import/merge.h"
#include "store/write/writer.h"

#define HEAD_SIZE ((guint64)16 << 20)
#define HEADS_IN_A_LARGE_TRACE 8

/* Importers take a shorter size for a cut file. Archives cannot be read in part, and are left out. */
static GPtrArray *list_heads(const TlParts *parts)
{
    GPtrArray *heads = g_ptr_array_new_with_free_func(g_free);
    guint64 total = 0;
    for (guint i = 0; i < parts->parts->len; i++) {
        const TlPart *part = parts->parts->pdata[i];
        if (part->importer == NULL)
            continue;
        TlPart *head = g_memdup2(part, sizeof *part);
        head->input.size = MIN(part->input.size, HEAD_SIZE / parts->parts->len);
        g_ptr_array_add(heads, head);
        total += part->input.size;
    }
    if (total < HEADS_IN_A_LARGE_TRACE * HEAD_SIZE)
        g_ptr_array_set_size(heads, 0);
    return heads;
}

TlTrace *tl_preview_import(const TlParts *parts, TlSchemas *schemas, const TlTask *task)
{
    g_autoptr(GPtrArray) heads = list_heads(parts);
    g_autoptr(GPtrArray) no_faults = g_ptr_array_new();
    g_autoptr(TlNewFile) file = heads->len > 0 ? tl_cache_begin(NULL, NULL) : NULL;
    g_autoptr(TlWriter) writer = file != NULL ? tl_writer_new(file->temporary, "", TL_WRITER_BATCH, NULL) : NULL;
    TlTask unseen = {task != NULL ? task->cancellable : NULL};
    if (writer == NULL || !tl_merge_parts(&(TlParts){heads, no_faults}, 0, tl_writer_get_sink(writer), &unseen, NULL))
        return NULL;

    TlCatalog *catalog = tl_writer_get_sink(writer)->catalog;
    tl_catalog_clear_faults(catalog);
    tl_catalog_note_fault(catalog, TL_FAULT_WARNING, 0, 0,
                          N_("This is only the beginning of the trace: the rest is still being read."));
    if (!tl_writer_finish(writer, &unseen, NULL))
        return NULL;
    g_clear_pointer(&writer, tl_writer_free);
    return tl_cache_end(file, NULL, schemas, NULL);
}
