#include "query/save/save.h"

#include "base/files.h"
#include "base/stage.h"
#include "query/save/derived-values.h"
#include "store/copy.h"
#include "store/write/writer.h"
#include "symbols/usage.h"

#define COPIED_AT 0.8
#define NAMED_AT 0.95

typedef struct {
    TlRowSet *rows;
    TlEventReader *reader;
} Choice;

static guint choose(guint block, guint16 *block_rows, gpointer data)
{
    const Choice *choice = data;
    return tl_row_set_read_block(choice->rows, choice->reader, block, TL_BLOCK_TYPE, block_rows);
}

static gboolean write_archive(TlRowSet *rows, const TlNewFile *file, const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    g_autoptr(TlWriter) writer = tl_writer_new(file->temporary, file->path, TL_WRITER_BATCH, error);
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    TlSelection selection = {choose, &(Choice){rows, reader}};
    TlStage stage;
    return writer != NULL &&
           tl_copy_trace(trace, &selection, tl_writer_get_sink(writer), tl_stage_begin(&stage, task, 0, COPIED_AT),
                         error) &&
           tl_usage_keep_names(trace, &selection, tl_writer_get_sink(writer),
                               tl_stage_begin(&stage, task, COPIED_AT, NAMED_AT), error) &&
           tl_derived_values_write(rows, writer, task, error) &&
           tl_writer_finish(writer, tl_stage_begin(&stage, task, NAMED_AT, 1), error);
}

gboolean tl_save_rows(TlRowSet *rows, const char *path, gboolean overwrite, const TlTask *task, GError **error)
{
    g_autoptr(TlNewFile) file = tl_new_file_create(path, 0600, overwrite, error);
    return file != NULL && write_archive(rows, file, task, error) && tl_task_check(task, error) &&
           tl_new_file_commit(file, TRUE, error);
}
