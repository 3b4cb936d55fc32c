#include "store/write/writer.h"

#include "store/archive.h"
#include "store/derived.h"
#include "store/tables/catalog-tables.h"
#include "store/tables/code-tables.h"
#include "store/write/late-stacks.h"
#include "store/write/live-blocks.h"
#include "store/write/reorder.h"

struct TlWriter {
    TlSink sink;
    TlDatabase *database;
    TlBlockList block_list;
    TlBlockQueue *queue; /* NULL if it is live */
    TlStackWriter *stacks;
    TlLateStacks *late_stacks;
    TlCodeWriter *code;
    TlWrittenRows written;
    guint64 n_deep_stacks;
    TlWriterEditor editor;

    TlCircularStore ring; /* this and the following members are used only by a live writer */
    TlLiveBlocks live;
    gint64 latest;
    guint32 stack_epoch;
    gboolean (*observer)(TlEvent *, gpointer);
    gpointer observer_data;
};

#define BATCH_PAGE_SIZE 16384
#define EPOCHS_IN_A_RING 16

static TlWriter *writer_of(TlSink *sink)
{
    return (TlWriter *)sink;
}

static gboolean write_tables(TlWriter *writer, GError **error)
{
    return tl_stack_writer_flush(writer->stacks, error) && tl_code_writer_flush(writer->code, error) &&
           tl_catalog_tables_write(writer->database, writer->sink.catalog, &writer->written, error);
}

/* Tables go first, since the ring may commit after any block. */
static void store_live(TlWriter *writer, gint64 limit)
{
    g_autoptr(GError) error = NULL;
    if (writer->ring.error == NULL && !write_tables(writer, &error) && writer->ring.error == NULL)
        writer->ring.error = g_steal_pointer(&error);
    tl_live_blocks_store(&writer->live, limit);
}

static void edit_event(const TlWriter *writer, TlEvent *event)
{
    if (writer->editor.edit_event != NULL)
        writer->editor.edit_event(event, writer->editor.data);
}

static void add_event(TlSink *sink, const TlEvent *event)
{
    TlEvent edited;
    if (writer_of(sink)->editor.edit_event != NULL) {
        edited = *event;
        edit_event(writer_of(sink), &edited);
        event = &edited;
    }
    g_assert(event->size <= TL_MAX_PAYLOAD && event->type < sink->catalog->types->len);
    TlEventType *type = tl_catalog_get_type(sink->catalog, event->type);
    type->n_with_stack += event->stack != 0;
    type->payload_bytes += event->size;
    tl_block_queue_add(writer_of(sink)->queue, event);
}

static void add_live_event(TlSink *sink, const TlEvent *given)
{
    TlWriter *writer = writer_of(sink);
    TlEvent copy = *given, *event = &copy;
    if (writer->observer != NULL && !writer->observer(event, writer->observer_data))
        return;
    edit_event(writer, event);
    g_assert(event->size <= TL_MAX_PAYLOAD && event->type < sink->catalog->types->len);
    tl_block_add(writer->live.waiting, event);
    writer->latest = MAX(writer->latest, event->time);
    while (G_UNLIKELY(tl_block_is_full(writer->live.waiting)))
        store_live(writer, tl_block_get_middle(writer->live.waiting));

    gint64 limit = writer->ring.limit;
    if (tl_stack_writer_is_epoch_due(writer->stacks, limit != 0 ? limit / EPOCHS_IN_A_RING : G_MAXINT64)) {
        tl_stack_writer_end_epoch(writer->stacks, writer->latest);
        writer->stack_epoch++;
    }
}

static guint32 add_stack(TlSink *sink, const guint64 *frames, guint n_frames)
{
    if (G_UNLIKELY(n_frames >= TL_MAX_STACK_DEPTH) && writer_of(sink)->n_deep_stacks++ == 0)
        tl_catalog_note_fault(sink->catalog, TL_FAULT_NOTE, 0, 0,
                              N_("Some stacks reach the limit of %d frames, and any further callers are left out."),
                              TL_MAX_STACK_DEPTH);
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
    TlWriter *writer = writer_of(sink);
    if (writer->queue != NULL)
        return tl_block_queue_check(writer->queue, error);
    if (writer->ring.error != NULL)
        g_propagate_error(error, g_error_copy(writer->ring.error));
    return writer->ring.error == NULL;
}

TlWriter *tl_writer_new(const char *path, const char *shown_name, TlWriterMode mode, GError **error)
{
    static const TlSinkClass class = {add_event,    add_stack,  reserve_stack, define_stack,
                                      attach_stack, add_module, add_symbol,    check};
    static const TlSinkClass live_class = {add_live_event, add_stack,  reserve_stack, define_stack,
                                           attach_stack,   add_module, add_symbol,    check};
    TlDatabase *database = mode == TL_WRITER_LIVE ? tl_database_create_live(path, shown_name, error)
                                                  : tl_database_create_batch(path, shown_name, BATCH_PAGE_SIZE, error);
    if (database == NULL)
        return NULL;
    TlWriter *writer = g_new0(TlWriter, 1);
    writer->sink = (TlSink){mode == TL_WRITER_LIVE ? &live_class : &class, tl_catalog_new()};
    writer->database = database;
    writer->block_list = (TlBlockList){database, g_array_new(FALSE, FALSE, sizeof(TlBlockEntry)), 1};
    writer->stacks = tl_stack_writer_new(database);
    writer->late_stacks = tl_late_stacks_new();
    writer->code = tl_code_writer_new(database);
    if (mode == TL_WRITER_LIVE) {
        tl_ring_init(&writer->ring, &writer->block_list, writer->stacks, writer->sink.catalog);
        tl_live_blocks_init(&writer->live, &writer->ring);
    } else {
        writer->queue = tl_block_queue_new(&writer->block_list);
    }
    return writer;
}

void tl_writer_free(TlWriter *writer)
{
    g_clear_pointer(&writer->queue, tl_block_queue_free);
    tl_live_blocks_clear(&writer->live);
    tl_ring_clear(&writer->ring);
    tl_stack_writer_free(writer->stacks);
    tl_late_stacks_free(writer->late_stacks);
    tl_code_writer_free(writer->code);
    tl_written_rows_clear(&writer->written);
    g_array_unref(writer->block_list.entries);
    g_clear_pointer(&writer->database, tl_database_free);
    tl_catalog_free(writer->sink.catalog);
    g_free(writer);
}

TlSink *tl_writer_get_sink(TlWriter *writer)
{
    return &writer->sink;
}

static gboolean copy_block(TlWriter *writer, TlDatabase *from, const TlBlockEntry *entry, GByteArray *bytes,
                           GError **error)
{
    g_autoptr(GRecMutexLocker) lock = tl_database_lock(from);
    g_autoptr(sqlite3_stmt) columns =
        tl_database_prepare(from, "SELECT id FROM columns WHERE id >= ? AND id < ?", error);
    if (columns == NULL)
        return FALSE;
    sqlite3_bind_int64(columns, 1, entry->id * TL_COLUMNS_PER_BLOCK);
    sqlite3_bind_int64(columns, 2, (entry->id + 1) * TL_COLUMNS_PER_BLOCK);
    int step;
    while ((step = sqlite3_step(columns)) == SQLITE_ROW) {
        gint64 id = sqlite3_column_int64(columns, 0);
        if (tl_database_fetch(from, "columns", id, bytes) != TL_FETCH_OK)
            return tl_database_fail(from, error);
        if (!tl_database_put(writer->database, "INSERT INTO columns VALUES(?, ?)", &id, 1, bytes, error))
            return FALSE;
    }
    return step == SQLITE_DONE || tl_database_fail(from, error);
}

gboolean tl_writer_copy_blocks(TlWriter *writer, TlTrace *trace, const TlTask *task, GError **error)
{
    const TlArchive *archive = tl_archive_of_trace(trace);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (guint i = 0; i < archive->blocks->len; i++) {
        const TlBlockSummary *block = tl_trace_get_block(trace, i);
        TlBlockEntry entry = {g_array_index(archive->block_ids, gint64, i), block->start + archive->origin,
                              block->end + archive->origin, block->n_events};
        if (!tl_task_step(task, i, archive->blocks->len, error) ||
            !copy_block(writer, archive->database, &entry, bytes, error) ||
            !tl_block_store_summary(writer->database, &entry, block->counts, block->n_counts, error))
            return FALSE;
        g_array_append_val(writer->block_list.entries, entry);
        writer->block_list.next_id = MAX(writer->block_list.next_id, entry.id + 1);
    }
    for (guint32 i = 0; i < archive->catalog->types->len; i++) {
        TlEventType *type = tl_catalog_get_type(writer->sink.catalog, i);
        type->n_with_stack = tl_catalog_get_type(archive->catalog, i)->n_with_stack;
        type->payload_bytes = tl_catalog_get_type(archive->catalog, i)->payload_bytes;
    }
    return TRUE;
}

void tl_writer_set_editor(TlWriter *writer, const TlWriterEditor *editor)
{
    writer->editor = *editor;
    writer->database->edit_text = editor->edit_text;
    writer->database->edit_data = editor->data;
}

char *tl_writer_edit_text(TlWriter *writer, const char *name, const char *text)
{
    return tl_database_edit_text(writer->database, name, text);
}

gboolean tl_writer_commit(TlWriter *writer, gint64 until, GError **error)
{
    TlCircularStore *ring = &writer->ring;
    if (ring->wrapped_at != TL_NO_TIME)
        tl_code_writer_prune(writer->code, writer->sink.catalog, ring->wrapped_at);
    store_live(writer, MIN(until, G_MAXINT64 - 1) + 1);
    /* Storing has changed the types' totals, and may have moved the wrap. */
    if (!check(&writer->sink, error) || !write_tables(writer, error))
        return FALSE;
    tl_ring_commit(ring);
    return check(&writer->sink, error);
}

TlLiveFile *tl_writer_get_live_file(TlWriter *writer)
{
    return writer->ring.file;
}

gboolean tl_writer_set_circular(TlWriter *writer, gint64 limit, GError **error)
{
    writer->sink.stack_epoch = &writer->stack_epoch;
    return tl_ring_set_limit(&writer->ring, limit, error);
}

void tl_writer_keep(TlWriter *writer, gint64 from, gint64 until)
{
    writer->ring.keep_from = from;
    writer->ring.keep_until = until;
}

void tl_writer_expire(TlWriter *writer, gint64 time)
{
    writer->ring.expired = time;
    writer->ring.credit = 0;
}

void tl_writer_free_unused_labels(TlWriter *writer, gint64 time)
{
    TlCatalog *catalog = writer->sink.catalog;
    g_autoptr(GError) error = NULL;
    if (!tl_catalog_tables_write(writer->database, catalog, &writer->written, &error)) {
        if (writer->ring.error == NULL)
            writer->ring.error = g_steal_pointer(&error);
        return;
    }
    g_autofree guint8 *lives = tl_catalog_find_living(catalog, time);
    for (guint32 i = 1; i < catalog->processes->len; i++)
        if (!lives[i])
            tl_catalog_get_process(catalog, i)->command_line = NULL;
    tl_catalog_compact_labels(catalog);
    tl_written_rows_rehash_labels(&writer->written, catalog);
}

gboolean tl_writer_restore(TlWriter *writer, const TlEvent *event)
{
    TlEvent bare = *event;
    bare.stack = 0;
    edit_event(writer, &bare);
    return tl_live_blocks_restore(&writer->live, &bare);
}

gint64 tl_writer_get_cut(const TlWriter *writer)
{
    return writer->ring.cut_at;
}

gint64 tl_writer_get_forgotten_time(const TlWriter *writer)
{
    return tl_code_writer_get_pruned_time(writer->code);
}

gboolean tl_writer_is_crowded(const TlWriter *writer)
{
    return writer->ring.crowded;
}

guint64 tl_writer_get_n_lost(const TlWriter *writer)
{
    return writer->live.losses != NULL ? writer->live.losses->count : 0;
}

void tl_writer_set_observer(TlWriter *writer, gboolean (*func)(TlEvent *, gpointer), gpointer data)
{
    writer->observer = func;
    writer->observer_data = data;
}

static gboolean write_events(TlWriter *writer, const TlTask *task, GError **error)
{
    if (writer->queue == NULL)
        return tl_writer_commit(writer, G_MAXINT64, error);
    return tl_block_queue_drain(writer->queue, G_MAXINT64, error) && tl_block_list_reorder(writer->queue, task, error);
}

gboolean tl_writer_add_derived(TlWriter *writer, guint64 chunk, const GByteArray *bytes, GError **error)
{
    g_auto(TlCodec) codec = {0};
    tl_codec_pack_bytes(&codec, bytes->data, bytes->len);
    return tl_database_put(writer->database, "INSERT INTO derived VALUES(?, ?)", &(gint64){(gint64)chunk}, 1,
                           codec.packed, error);
}

gboolean tl_writer_finish(TlWriter *writer, const TlTask *task, GError **error)
{
    if (!write_events(writer, task, error) ||
        !tl_late_stacks_apply(writer->late_stacks, &writer->block_list, writer->stacks, writer->sink.catalog, task,
                              error) ||
        !write_tables(writer, error) ||
        !tl_database_run(writer->database, "UPDATE state SET finished = 1; COMMIT", error) ||
        (writer->queue == NULL && !tl_ring_finish(&writer->ring, error)))
        return FALSE;
    g_clear_pointer(&writer->database, tl_database_free);
    return TRUE;
}
