#include "import/importer.h"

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

static gboolean import_file(gpointer data, const TlTraceFile *input, GError **refusal, GError **error)
{
    Import *import = data;
    if (!tl_importer_check_source_limit(import->sink->catalog, error))
        return FALSE;
    g_autoptr(TlNettraceDecoder) decoder = tl_nettrace_decoder_new(import->types, input->name, NULL);
    for (guint64 offset = 0; offset < input->size; offset += PIECE_SIZE) {
        gsize size = (gsize)MIN(PIECE_SIZE, input->size - offset);
        if (!tl_file_read_at(input->fd, import->piece, size, offset))
            return tl_fail_errno(error, "%s", input->name);
        if (!tl_nettrace_decoder_feed(decoder, import->piece, size, refusal))
            break;
        import->done += size;
        if (!tl_sink_check(import->sink, error) || !tl_task_step(import->task, import->done, import->total, error))
            return FALSE;
    }
    if (*refusal == NULL)
        tl_nettrace_decoder_finish(decoder, refusal);
    g_prefix_error(refusal, "%s: ", input->name);
    return TRUE;
}

static gboolean import_files(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task,
                             GError **error)
{
    g_autoptr(TlNettraceTypes) types = tl_nettrace_types_new(sink);
    g_autofree guint8 *piece = g_malloc(PIECE_SIZE);
    Import import = {sink, types, task, piece, .total = tl_importer_sum_sizes(inputs, n_inputs)};
    return tl_importer_read_files(inputs, n_inputs, sink, import_file, &import, error);
}

/* Each file describes its own types, threads and code. */
static gboolean can_import_apart(const TlTraceFile *inputs, guint n_inputs, guint n_first)
{
    return TRUE;
}

const TlImporter tl_importer_nettrace = {"nettrace", tl_nettrace_sniff, import_files,
                                         .can_import_apart = can_import_apart};
