#include "store/writer.h"

#include "store/catalog-tables.h"
#include "store/code-tables.h"
#include "store/late-stacks.h"
#include "store/reorder.h"

struct TlWriter {
    TlSink sink;
    TlDatabase *database;
    TlShelf shelf;
    TlBlockQueue *queue;
    TlStackWriter *stacks;
    TlLateStacks *late_stacks;
    TlCodeWriter *code;
    TlCatalogShadow shadow;
};

static TlWriter *writer_of(TlSink *sink)
{
    return (TlWriter *)sink;
}

static void add_event(TlSink *sink, const TlEvent *event)
{
    g_assert(event->size <= TL_MAX_PAYLOAD && event->type < sink->catalog->types->len);
    TlEventType *type = tl_catalog_get_type(sink->catalog, event->type);
    type->n_with_stack += event->stack != 0;
    type->payload_bytes += event->size;
    tl_block_queue_add(writer_of(sink)->queue, event);
}

static guint32 add_stack(TlSink *sink, const guint64 *frames, guint n_frames)
{
    return tl_stack_writer_add(writer_of(sink)->stacks, frames, n_frames);
}

static guint32 reserve_stack(TlSink *sink)
{
    return tl_late_stacks_reserve(writer_of(sink)->late_stacks);
}

static void define_stack(TlSink *sink, guint32 reserved, guint32 stack)
{
    tl_late_stacks_define(writer_of(sink)->late_stacks, reserved, stack);
}

static void attach_stack(TlSink *sink, const TlEvent *owner)
{
    tl_late_stacks_attach(writer_of(sink)->late_stacks, owner);
}

static void add_module(TlSink *sink, const TlModule *module)
{
    tl_code_writer_add_module(writer_of(sink)->code, module);
}

static void add_symbol(TlSink *sink, const TlSymbol *symbol)
{
    tl_code_writer_add_symbol(writer_of(sink)->code, symbol);
}

static gboolean check(TlSink *sink, GError **error)
{
    return tl_block_queue_check(writer_of(sink)->queue, error);
}

TlWriter *tl_writer_new(const char *path, const char *shown_name, TlWriterMode mode, GError **error)
{
    static const TlSinkClass class = {add_event,    add_stack,  reserve_stack, define_stack,
                                      attach_stack, add_module, add_symbol,    check};
    TlDatabase *database = tl_database_create(path, shown_name, mode == TL_WRITER_LIVE, error);
    if (database == NULL)
        return NULL;
    TlWriter *writer = g_new0(TlWriter, 1);
    writer->sink = (TlSink){&class, tl_catalog_new()};
    writer->database = database;
    writer->shelf = (TlShelf){database, g_array_new(FALSE, FALSE, sizeof(TlBlockEntry)), 1};
    writer->queue = tl_block_queue_new(&writer->shelf);
    writer->stacks = tl_stack_writer_new(database);
    writer->late_stacks = tl_late_stacks_new();
    writer->code = tl_code_writer_new(database);
    return writer;
}

void tl_writer_free(TlWriter *writer)
{
    tl_block_queue_free(writer->queue);
    tl_stack_writer_free(writer->stacks);
    tl_late_stacks_free(writer->late_stacks);
    tl_code_writer_free(writer->code);
    tl_catalog_shadow_clear(&writer->shadow);
    g_array_unref(writer->shelf.entries);
    g_clear_pointer(&writer->database, tl_database_free);
    tl_catalog_free(writer->sink.catalog);
    g_free(writer);
}

TlSink *tl_writer_get_sink(TlWriter *writer)
{
    return &writer->sink;
}

static gboolean write_events(TlWriter *writer, gint64 limit, const TlTask *task, GError **error)
{
    return tl_block_queue_drain(writer->queue, limit, error) && tl_shelf_reorder(&writer->shelf, task, error);
}

static gboolean write_tables(TlWriter *writer, GError **error)
{
    return tl_stack_writer_flush(writer->stacks, error) && tl_code_writer_flush(writer->code, error) &&
           tl_catalog_tables_write(writer->database, writer->sink.catalog, &writer->shadow, error);
}

gboolean tl_writer_commit(TlWriter *writer, gint64 until, GError **error)
{
    if (!write_events(writer, MIN(until, G_MAXINT64 - 1) + 1, NULL, error) || !write_tables(writer, error))
        return FALSE;
    /* A reader that is stuck with its lock must not end the collection: the next commit tries again. */
    int code = sqlite3_exec(writer->database->handle, "COMMIT; BEGIN", NULL, NULL, NULL);
    return code == SQLITE_OK || code == SQLITE_BUSY || tl_database_fail(writer->database, error);
}

gboolean tl_writer_finish(TlWriter *writer, const TlTask *task, GError **error)
{
    if (!write_events(writer, G_MAXINT64, task, error) ||
        !tl_late_stacks_apply(writer->late_stacks, &writer->shelf, writer->stacks, writer->sink.catalog, task, error) ||
        !write_tables(writer, error) ||
        !tl_database_run(writer->database, "UPDATE state SET finished = 1; COMMIT", error))
        return FALSE;
    g_clear_pointer(&writer->database, tl_database_free);
    return TRUE;
}
