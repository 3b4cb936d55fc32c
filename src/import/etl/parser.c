#include "import/etl/parser.h"

#include "base/files.h"
#include "base/prefetch.h"
#include "import/etl/xpress.h"

#include <errno.h>

/* The thread that takes the records cannot keep more than this many parsers busy. */
#define MAX_THREADS 3

/* Waking a thread costs about as much as parsing a small piece, so it is woken only for this many bytes. */
#define BYTES_WORTH_WAKING (384 << 10)

#define ROWS_PREFETCHED 24

typedef struct {
    TlEtlParser *parser;
    GThread *thread;
    GByteArray *packed;
    TlEtlKinds kinds;
} Worker;

struct TlEtlParser {
    Worker own; /* the caller's */
    Worker workers[MAX_THREADS];
    guint n_workers; /* none until there is enough work, and with one core */
    GMutex mutex;    /* for what follows, and each piece's `done` */
    GCond has_work;
    GCond has_finished;
    GQueue waiting;
    gsize waiting_bytes;
    guint n_asleep; /* of the workers */
    gboolean caller_is_asleep;
    gboolean closing;
};

TlEtlParser *tl_etl_parser_new(void)
{
    TlEtlParser *parser = g_new0(TlEtlParser, 1);
    parser->own = (Worker){parser, .packed = g_byte_array_new()};
    g_mutex_init(&parser->mutex);
    g_cond_init(&parser->has_work);
    g_cond_init(&parser->has_finished);
    return parser;
}

static void clear_worker(Worker *worker)
{
    if (worker->thread != NULL)
        g_thread_join(worker->thread);
    g_byte_array_unref(worker->packed);
    tl_etl_kinds_clear(&worker->kinds);
}

void tl_etl_parser_free(TlEtlParser *parser)
{
    g_mutex_lock(&parser->mutex);
    parser->closing = TRUE;
    g_cond_broadcast(&parser->has_work);
    g_mutex_unlock(&parser->mutex);
    for (guint i = 0; i < parser->n_workers; i++)
        clear_worker(&parser->workers[i]);
    clear_worker(&parser->own);
    g_mutex_clear(&parser->mutex);
    g_cond_clear(&parser->has_work);
    g_cond_clear(&parser->has_finished);
    g_free(parser);
}

/* Makes rows of the first `filled` bytes of the piece's data. */
static TlEtlPieceEnd parse_records(Worker *worker, TlEtlPiece *piece, gsize filled)
{
    const guint8 *data = piece->data;
    gsize at = 0, n_rows = 0;
    TlEtlRecord record;
    for (gsize size; at < filled && (size = tl_etl_record_parse(&record, data + at, filled - at)) != 0;) {
        if (G_UNLIKELY(n_rows == piece->row_capacity)) {
            piece->row_capacity += piece->row_capacity / 2 + 256;
            piece->rows = g_renew(TlEtlRow, piece->rows, piece->row_capacity);
        }
        tl_prefetch_to_write(&piece->rows[n_rows], ROWS_PREFETCHED * sizeof(TlEtlRow));
        piece->rows[n_rows++] =
            (TlEtlRow){.time = record.has_time ? tl_etl_file_get_time(piece->file, record.ticks) : TL_NO_TIME,
                       .ticks = record.ticks,
                       .kind = tl_etl_kinds_get(&worker->kinds, &record),
                       .pid = (guint32)record.pid,
                       .tid = (guint32)record.tid,
                       .item_types = record.item_types,
                       .payload_offset = (guint32)(record.payload.data - data),
                       .payload_size = (guint16)record.payload.size,
                       .items_size = (guint16)record.items.size,
                       .has_activity = record.activity != NULL};
        at += (size + 7) & ~(gsize)7;
    }
    piece->n_rows = n_rows;
    piece->next_offset = piece->offset + (guint32)at;
    if (tl_etl_piece_ends_buffer(piece))
        return at < filled ? TL_ETL_PIECE_BAD_RECORD : TL_ETL_PIECE_LAST;
    /* A record that the piece cuts off is read again with the next one. */
    return at + TL_ETL_MAX_RECORD <= filled ? TL_ETL_PIECE_BAD_RECORD : TL_ETL_PIECE_MORE;
}

static TlEtlPieceEnd parse_piece(Worker *worker, TlEtlPiece *piece)
{
    const TlEtlBuffer *buffer = piece->buffer;
    gboolean is_compressed = (buffer->flags & TL_ETL_BUFFER_COMPRESSED) != 0;
    guint8 *stored = is_compressed ? g_byte_array_set_size(worker->packed, buffer->stored)->data : piece->data;
    piece->n_rows = 0;
    for (gsize at = 0; is_compressed && at < MIN(piece->size, TL_ETL_PIECE_SIZE); at += TL_CACHE_LINE)
        tl_prefetch_to_write(piece->data, at);
    if (!tl_file_read_at(piece->file->input->fd, stored, is_compressed ? buffer->stored : piece->size,
                         buffer->offset + TL_ETL_BUFFER_HEADER + piece->offset)) {
        piece->error_number = errno;
        return TL_ETL_PIECE_READ_ERROR;
    }
    gsize filled = is_compressed ? tl_xpress_expand(stored, buffer->stored, piece->data, piece->size) : piece->size;
    if (filled < piece->size && !(buffer->flags & TL_ETL_BUFFER_CUT))
        return TL_ETL_PIECE_BAD_XPRESS;
    return parse_records(worker, piece, filled);
}

/* This and the next two are called with the lock. It is released during the parsing. */
static void run_piece(Worker *worker, TlEtlPiece *piece)
{
    TlEtlParser *parser = worker->parser;
    g_mutex_unlock(&parser->mutex);
    piece->end = parse_piece(worker, piece);
    g_mutex_lock(&parser->mutex);
    piece->done = TRUE;
    if (parser->caller_is_asleep)
        g_cond_signal(&parser->has_finished);
}

/* FALSE if the piece is not waiting, or is NULL. */
static gboolean dequeue(TlEtlParser *parser, TlEtlPiece *piece)
{
    if (!g_queue_remove(&parser->waiting, piece))
        return FALSE;
    parser->waiting_bytes -= piece->size;
    return TRUE;
}

static void wait_for_a_piece(TlEtlParser *parser)
{
    parser->caller_is_asleep = TRUE;
    g_cond_wait(&parser->has_finished, &parser->mutex);
    parser->caller_is_asleep = FALSE;
}

static gpointer work(gpointer data)
{
    Worker *worker = data;
    TlEtlParser *parser = worker->parser;
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&parser->mutex);
    while (!parser->closing) {
        TlEtlPiece *next = g_queue_peek_head(&parser->waiting);
        if (dequeue(parser, next)) {
            run_piece(worker, next);
        } else {
            parser->n_asleep++;
            g_cond_wait(&parser->has_work, &parser->mutex);
        }
    }
    return NULL;
}

void tl_etl_parser_start(TlEtlParser *parser, TlEtlPiece *piece)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&parser->mutex);
    piece->done = FALSE;
    g_queue_push_tail(&parser->waiting, piece);
    parser->waiting_bytes += piece->size;
    if (parser->waiting_bytes < BYTES_WORTH_WAKING)
        return;
    if (parser->n_asleep > 0) {
        parser->n_asleep = 0;
        g_cond_broadcast(&parser->has_work);
    } else if (parser->n_workers < MIN(tl_task_get_n_workers() - 1, MAX_THREADS)) {
        Worker *worker = &parser->workers[parser->n_workers++];
        *worker = (Worker){parser, .packed = g_byte_array_new()};
        worker->thread = g_thread_try_new("etl-parser", work, worker, NULL);
    }
}

void tl_etl_parser_finish(TlEtlParser *parser, TlEtlPiece *piece)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&parser->mutex);
    if (!piece->done && dequeue(parser, piece))
        run_piece(&parser->own, piece);
    while (!piece->done) {
        TlEtlPiece *next = g_queue_peek_head(&parser->waiting);
        if (dequeue(parser, next))
            run_piece(&parser->own, next);
        else
            wait_for_a_piece(parser);
    }
}

void tl_etl_parser_cancel(TlEtlParser *parser, TlEtlPiece *piece)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&parser->mutex);
    if (dequeue(parser, piece))
        return;
    while (!piece->done)
        wait_for_a_piece(parser);
}
