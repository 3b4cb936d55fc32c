#include "import/importer.h"

#include "base/bounds.h"
#include "base/files.h"
#include "import/nettrace/decoder.h"

/* Many blocks long, so that few straddle two pieces, yet small enough to stay in the processor's cache. */
#define PIECE_SIZE (1 << 20)

typedef struct {
    TlSink *sink;
    TlNettraceTypes *types;
    const TlTask *task;
    guint8 *piece;
    guint64 done;
    guint64 total;
} Import;

/* `refusal` is for a file that yields nothing, and `error` for what ends the whole import. */
static gboolean import_file(Import *import, const TlTraceFile *input, GError **refusal, GError **error)
{
    if (import->sink->catalog->sources->len >= TL_MAX_SOURCES)
        return tl_fail(error, TL_ERROR_LIMIT, N_("A trace can have at most %d files"), TL_MAX_SOURCES);
    g_autoptr(TlNettraceDecoder) decoder = tl_nettrace_decoder_new(import->types, input->name, NULL);
    for (guint64 offset = 0; offset < input->size; offset += PIECE_SIZE) {
        gsize size = (gsize)MIN(PIECE_SIZE, input->size - offset);
        if (!tl_file_read_at(input->fd, import->piece, size, offset))
            return tl_fail_errno(error, "%s", input->name);
        if (!tl_nettrace_decoder_feed(decoder, import->piece, size, refusal))
            return TRUE;
        import->done += size;
        if (!tl_sink_check(import->sink, error) || !tl_task_step(import->task, import->done, import->total, error))
            return FALSE;
    }
    tl_nettrace_decoder_finish(decoder, refusal);
    return TRUE;
}

static gboolean import_files(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task,
                             GError **error)
{
    g_autoptr(TlNettraceTypes) types = tl_nettrace_types_new(sink);
    g_autofree guint8 *piece = g_malloc(PIECE_SIZE);
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    Import import = {sink, types, task, piece};
    for (guint i = 0; i < n_inputs; i++)
        import.total += inputs[i].size;

    for (guint i = 0; i < n_inputs; i++) {
        g_autoptr(GError) refusal = NULL;
        if (!import_file(&import, &inputs[i], &refusal, error))
            return FALSE;
        g_prefix_error(&refusal, "%s: ", inputs[i].name);
        if (refusal != NULL)
            g_ptr_array_add(refusals, g_steal_pointer(&refusal));
    }
    return tl_importer_report_refusals(sink->catalog, refusals, n_inputs, error) && tl_sink_check(sink, error);
}

/* Each file describes its own types, threads and code. */
static gboolean can_import_apart(const TlTraceFile *inputs, guint n_inputs, guint n_first)
{
    return TRUE;
}

const TlImporter tl_importer_nettrace = {"nettrace", tl_nettrace_sniff, import_files,
                                         .can_import_apart = can_import_apart};
