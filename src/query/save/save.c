#include "query/save/save.h"

#include "base/files.h"
#include "base/stage.h"
#include "query/save/context.h"
#include "query/save/derived-values.h"
#include "query/save/investigation.h"
#include "store/copy.h"
#include "store/duplicate.h"
#include "store/write/writer.h"
#include "symbols/usage.h"

#define CONTEXT_FOUND_AT 0.2
#define COPIED_AT 0.8
#define NAMED_AT 0.95

typedef struct {
    TlRowSet *rows;
    TlEventReader *reader;
    const TlSavedContext *context;
} Choice;

static guint choose(guint block, guint16 *block_rows, gpointer data)
{
    const Choice *choice = data;
    guint count = tl_row_set_read_block(choice->rows, choice->reader, block, TL_BLOCK_TYPE, block_rows);
    const TlBlockSummary *summary = tl_trace_get_block(tl_row_set_get_trace(choice->rows), block);
    return tl_saved_context_add_rows(choice->context, summary, block_rows, count);
}

static gboolean write_archive(TlRowSet *rows, GVariant *investigation, const TlNewFile *file, TlMasker *masker,
                              const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    TlStage stage;
    g_auto(TlSavedContext) context = {0};
    if (!tl_saved_context_init(&context, rows, tl_stage_begin(&stage, task, 0, CONTEXT_FOUND_AT), error))
        return FALSE;
    g_autoptr(TlWriter) writer = tl_writer_new(file->temporary, file->path, TL_WRITER_BATCH, error);
    if (writer == NULL)
        return FALSE;
    g_autofree char *carried = tl_investigation_dup_for_selection(investigation, trace, tl_row_set_get_filter(rows));
    tl_masker_expect_investigation(masker, carried);
    tl_masker_attach(masker, writer);
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    const TlMatcher *matcher = tl_row_set_get_matcher(rows);
    TlSubset subset = {
        .selection = {choose, &(Choice){rows, reader, &context}},
        .context = context.positions,
        .by = tl_filter_get_selected_by(tl_row_set_get_filter(rows)),
        .start = tl_matcher_get_start(matcher),
        .end = tl_matcher_get_end(matcher),
        .processes = tl_matcher_get_processes(matcher),
        .gaps = context.gaps,
    };
    TlSink *sink = tl_writer_get_sink(writer);
    if (!tl_copy_subset(trace, &subset, sink, tl_stage_begin(&stage, task, CONTEXT_FOUND_AT, COPIED_AT), error))
        return FALSE;
    tl_investigation_store(carried, sink->catalog);
    return tl_usage_keep_names(trace, &subset.selection, sink, tl_stage_begin(&stage, task, COPIED_AT, NAMED_AT),
                               error) &&
           tl_derived_values_write(rows, &subset.selection, writer, task, error) &&
           tl_writer_finish(writer, tl_stage_begin(&stage, task, NAMED_AT, 1), error);
}

/* The writer stores the catalog last. The file that people pass on has it first, so that it survives a cut. */
gboolean tl_save_rows(TlRowSet *rows, GVariant *investigation, const char *path, gboolean overwrite, TlMasker *masker,
                      const TlTask *task, GError **error)
{
    g_autoptr(TlNewFile) file = tl_new_file_create(path, 0600, overwrite, error);
    g_autoptr(TlNewFile) draft = file != NULL ? tl_new_file_create(path, 0600, overwrite, error) : NULL;
    return draft != NULL && write_archive(rows, investigation, draft, masker, task, error) &&
           tl_archive_duplicate(draft->temporary, file->temporary, path, error) && tl_task_check(task, error) &&
           tl_new_file_commit(file, TRUE, error);
}

TlTrace *tl_save_masked_copy(TlTrace *trace, GVariant *investigation, TlMasker *masker, const TlTask *task,
                             GError **error)
{
    g_autoptr(TlFilter) everything = tl_filter_new();
    g_autoptr(TlRowSet) rows = tl_row_set_new(trace, everything, NULL, task, error);
    g_autoptr(TlNewFile) file = rows != NULL ? tl_new_file_create_scratch("masked copy", error) : NULL;
    TlTrace *copy = file != NULL && write_archive(rows, investigation, file, masker, task, error)
                        ? tl_trace_open(file->temporary, NULL, error)
                        : NULL;
    if (copy != NULL)
        tl_trace_set_extensions(copy, tl_trace_get_extensions(trace));
    return copy;
}
