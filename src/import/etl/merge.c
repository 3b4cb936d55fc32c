#include "import/etl/merge.h"

#include "base/prefetch.h"
#include "import/etl/parser.h"

#include <errno.h>

#define MAX_HELD_MIB 1024
#define MAX_SPARE_BYTES (2 << 20)
#define PREFETCHED_BYTES 512
#define MAX_PICKS 64

/* A cursor has pieces parsed ahead until they reach the first size, unless all cursors together hold the second. */
#define BYTES_AHEAD (512 << 10)
#define MAX_HELD_TO_READ_AHEAD (12 << 20)

typedef struct {
    const TlEtlRow *row; /* the next one to give out, unless it is `rows_end` */
    const TlEtlRow *rows_end;
    TlEtlPiece *piece; /* the one being read, or NULL before the first */
    gint64 time;       /* of `row`, or of the last row */
    gint64 next_time;  /* of `next` */
    guint64 order;     /* among equal times */
    TlEtlFile *file;
    guint16 cpu;

    const TlEtlBuffer *next; /* after that of `piece` */
    const TlEtlBuffer *end;
    gint64 opened; /* the time of the last record before the buffer of `piece` */
    GQueue ahead;  /* the TlEtlPieces after `piece` that have been started, in order */
    gsize bytes_ahead;
} Cursor;

typedef struct {
    gint64 time;  /* G_MAXINT64 once the cursor has ended */
    gsize cursor; /* its index */
} Place;

/* A row whose turn has been decided. */
typedef struct {
    const TlEtlRow *row;
    const Cursor *cursor;
    gint64 time;
} Pick;

struct TlEtlMerge {
    TlEtlEntry entry;
    GPtrArray *buffers; /* a GArray for each file */
    GArray *cursors;
    /* A tree of losers, with a node for each cursor from 1 on. Cursor N is a leaf below node (N + cursors) / 2, and a
     * node has the later of the two places that came up to it. Unlike a heap, it needs no unpredictable branch. */
    Place *losers;
    Place first;
    /* Rows are picked in batches, so that the work on one record need not wait for the choice of the next. */
    Pick picks[MAX_PICKS];
    guint n_picks;
    guint n_given;
    TlEtlParser *parser;
    GPtrArray *spare_pieces;
    guint64 held; /* the bytes of the pieces that cursors have */
    guint64 bytes_done;
    guint64 bytes_total;
};

typedef enum {
    STEP_RECORD,
    STEP_END,
    STEP_FAILED
} Step;

static void free_piece(gpointer data)
{
    TlEtlPiece *piece = data;
    g_free(piece->data);
    g_free(piece->rows);
    g_free(piece);
}

TlEtlMerge *tl_etl_merge_new(void)
{
    TlEtlMerge *merge = g_new0(TlEtlMerge, 1);
    merge->buffers = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    merge->cursors = g_array_new(FALSE, FALSE, sizeof(Cursor));
    merge->parser = tl_etl_parser_new();
    merge->spare_pieces = g_ptr_array_new_with_free_func(free_piece);
    return merge;
}

/* A few small ones are kept for their memory. */
static void release_piece(TlEtlMerge *merge, TlEtlPiece *piece)
{
    merge->held -= piece->capacity;
    if ((merge->spare_pieces->len + 1) * MAX(piece->capacity, TL_ETL_PIECE_SIZE) <= MAX_SPARE_BYTES)
        g_ptr_array_add(merge->spare_pieces, piece);
    else
        free_piece(piece);
}

static void release_parsed_piece(TlEtlMerge *merge, Cursor *cursor)
{
    if (cursor->piece == NULL)
        return;
    merge->held -= cursor->piece->n_rows * sizeof(TlEtlRow);
    release_piece(merge, g_steal_pointer(&cursor->piece));
}

static void clear_cursor(TlEtlMerge *merge, Cursor *cursor)
{
    for (TlEtlPiece *piece; (piece = g_queue_pop_head(&cursor->ahead)) != NULL;) {
        tl_etl_parser_cancel(merge->parser, piece);
        release_piece(merge, piece);
    }
    release_parsed_piece(merge, cursor);
}

void tl_etl_merge_free(TlEtlMerge *merge)
{
    for (guint i = 0; i < merge->cursors->len; i++)
        clear_cursor(merge, &g_array_index(merge->cursors, Cursor, i));
    g_array_unref(merge->cursors);
    g_free(merge->losers);
    tl_etl_parser_free(merge->parser);
    g_ptr_array_unref(merge->spare_pieces);
    g_ptr_array_unref(merge->buffers);
    g_free(merge);
}

static guint64 get_order(const TlEtlFile *file, const TlEtlBuffer *buffer)
{
    return (guint64)file->source << 48 | buffer->offset;
}

gboolean tl_etl_merge_add_file(TlEtlMerge *merge, TlEtlFile *file, const TlTask *task, GError **error)
{
    GArray *buffers = tl_etl_buffers_find(file, task, error);
    if (buffers == NULL)
        return FALSE;
    g_ptr_array_add(merge->buffers, buffers);

    Cursor *cursor = NULL;
    for (guint i = 0; i < buffers->len; i++) {
        const TlEtlBuffer *buffer = &g_array_index(buffers, TlEtlBuffer, i);
        if (cursor == NULL || cursor->cpu != buffer->cpu) {
            Cursor added = {.time = buffer->time,
                            .order = get_order(file, buffer),
                            .file = file,
                            .cpu = buffer->cpu,
                            .next = buffer};
            g_array_append_val(merge->cursors, added);
            cursor = &g_array_index(merge->cursors, Cursor, merge->cursors->len - 1);
        }
        cursor->end = buffer + 1;
        merge->bytes_total += buffer->stored;
    }
    return TRUE;
}

static void start_piece(TlEtlMerge *merge, Cursor *cursor, const TlEtlBuffer *buffer, guint32 offset)
{
    GPtrArray *spare = merge->spare_pieces;
    TlEtlPiece *piece = spare->len > 0 ? g_ptr_array_steal_index(spare, spare->len - 1) : g_new0(TlEtlPiece, 1);
    piece->file = cursor->file;
    piece->buffer = buffer;
    piece->offset = offset;
    piece->size = tl_etl_piece_measure(buffer, offset);
    if (piece->size > piece->capacity) {
        g_free(piece->data);
        piece->data = g_malloc(piece->capacity = piece->size);
    }
    merge->held += piece->capacity;
    cursor->bytes_ahead += piece->size;
    g_queue_push_tail(&cursor->ahead, piece);
    tl_etl_parser_start(merge->parser, piece);
}

/* Where the rest of a large plain buffer starts is known only once the piece before has been parsed. */
static void read_ahead(TlEtlMerge *merge, Cursor *cursor)
{
    while (cursor->bytes_ahead < BYTES_AHEAD && merge->held < MAX_HELD_TO_READ_AHEAD) {
        const TlEtlPiece *last = cursor->ahead.length > 0 ? g_queue_peek_tail(&cursor->ahead) : cursor->piece;
        if (last == cursor->piece && last->end == TL_ETL_PIECE_MORE)
            start_piece(merge, cursor, last->buffer, last->next_offset);
        else if ((last == cursor->piece || tl_etl_piece_ends_buffer(last)) && last->buffer + 1 != cursor->end)
            start_piece(merge, cursor, last->buffer + 1, 0);
        else
            return;
    }
}

static gboolean take_next_piece(TlEtlMerge *merge, Cursor *cursor, GError **error)
{
    const TlEtlBuffer *buffer = cursor->next;
    guint32 offset = 0;
    if (cursor->piece != NULL && cursor->piece->end == TL_ETL_PIECE_MORE) {
        buffer = cursor->piece->buffer;
        offset = cursor->piece->next_offset;
    } else {
        cursor->next++;
        cursor->next_time = cursor->next != cursor->end ? cursor->next->time : G_MAXINT64;
        cursor->opened = cursor->time;
        cursor->order = get_order(cursor->file, buffer);
        merge->bytes_done += buffer->stored;
    }
    release_parsed_piece(merge, cursor);
    if (cursor->ahead.length == 0) {
        if ((merge->held + tl_etl_piece_measure(buffer, offset)) >> 20 >= MAX_HELD_MIB)
            return tl_fail(error, TL_ERROR_LIMIT, N_("%s has more than %d MiB of buffers in use at one time"),
                           cursor->file->input->name, MAX_HELD_MIB);
        start_piece(merge, cursor, buffer, offset);
    }
    TlEtlPiece *piece = cursor->piece = g_queue_pop_head(&cursor->ahead);
    cursor->bytes_ahead -= piece->size;
    tl_etl_parser_finish(merge->parser, piece);
    merge->held += piece->n_rows * sizeof(TlEtlRow);
    if (piece->end == TL_ETL_PIECE_READ_ERROR) {
        errno = piece->error_number;
        return tl_fail_errno(error, N_("Cannot read %s"), cursor->file->input->name);
    }
    cursor->row = piece->rows;
    cursor->rows_end = piece->n_rows > 0 ? piece->rows + piece->n_rows : piece->rows;
    read_ahead(merge, cursor);
    return TRUE;
}

static void note_damage(const Cursor *cursor)
{
    const TlEtlPiece *piece = cursor->piece;
    gint64 start = MAX(cursor->time, piece->buffer->time);
    gint64 end = cursor->next != cursor->end ? MAX(start, cursor->next_time) : TL_NO_TIME;
    tl_catalog_add_fault_printf(cursor->file->catalog, (TlFault){TL_FAULT_DAMAGED, cursor->file->source, 1, start, end},
                                piece->end == TL_ETL_PIECE_BAD_RECORD
                                    ? N_("the buffer at byte %llu has a record that cannot be read")
                                    : N_("the buffer at byte %llu does not decompress"),
                                (unsigned long long)piece->buffer->offset);
}

static void close_buffer(const Cursor *cursor)
{
    TlEtlFile *file = cursor->file;
    guint flags = cursor->piece->buffer->flags;
    /* The end of a cut buffer is no damage: the cut has been reported. */
    if (cursor->piece->end != TL_ETL_PIECE_LAST && !(flags & TL_ETL_BUFFER_CUT))
        note_damage(cursor);
    /* A flag says that something was lost since the processor's buffer before this one. */
    if (flags & TL_ETL_BUFFER_LOST_EVENTS)
        tl_etl_loss_mark(&file->lost_events, cursor->opened, cursor->time);
    if (flags & TL_ETL_BUFFER_LOST_BUFFER)
        tl_etl_loss_mark(&file->lost_buffers, cursor->opened, cursor->time);
    if (flags & (TL_ETL_BUFFER_LOST_EVENTS | TL_ETL_BUFFER_LOST_BUFFER))
        tl_etl_file_add_gap(file, cursor->cpu, cursor->opened, cursor->time);
}

/* For a cursor that has no rows left. */
static G_NO_INLINE Step find_more_rows(TlEtlMerge *merge, Cursor *cursor, const TlTask *task, GError **error)
{
    while (cursor->row == cursor->rows_end) {
        if (cursor->piece != NULL && cursor->piece->end != TL_ETL_PIECE_MORE) {
            close_buffer(cursor);
            if (cursor->next == cursor->end) {
                /* Each processor fills its own buffers, so in an unfinished file each one stops at another time. */
                if (cursor->file->cut || !cursor->file->closed)
                    tl_etl_file_add_gap(cursor->file, cursor->cpu, cursor->time, TL_NO_TIME);
                return STEP_END;
            }
        }
        if (!tl_task_step(task, merge->bytes_done, merge->bytes_total, error) || !take_next_piece(merge, cursor, error))
            return STEP_FAILED;
    }
    return STEP_RECORD;
}

/* Leaves the later of two places in the node, and returns the earlier. */
static inline Place play(const Cursor *cursors, Place *node, Place rising)
{
    Place held = *node;
    gboolean held_is_earlier = held.time < rising.time;
    if (G_UNLIKELY(held.time == rising.time))
        held_is_earlier = cursors[held.cursor].order < cursors[rising.cursor].order;
    gint64 mask = -(gint64)held_is_earlier;
    gint64 time_bits = (held.time ^ rising.time) & mask;
    gsize cursor_bits = (held.cursor ^ rising.cursor) & (gsize)mask;
    *node = (Place){held.time ^ time_bits, held.cursor ^ cursor_bits};
    return (Place){rising.time ^ time_bits, rising.cursor ^ cursor_bits};
}

static void build_tree(TlEtlMerge *merge)
{
    const Cursor *cursors = (const Cursor *)(void *)merge->cursors->data;
    gsize count = merge->cursors->len;
    g_autofree Place *winners = g_new(Place, 2 * count + 2);
    merge->losers = g_new(Place, count + 1);
    winners[1] = (Place){G_MAXINT64};
    for (gsize i = 0; i < count; i++)
        winners[count + i] = (Place){cursors[i].time, i};
    for (gsize node = count; node-- > 1;) {
        merge->losers[node] = winners[2 * node];
        winners[node] = play(cursors, &merge->losers[node], winners[2 * node + 1]);
    }
    merge->first = winners[1];
}

/* A batch ends with the last row of a piece, since that piece must last until the batch has been given out. */
static G_NO_INLINE gboolean pick_rows(TlEtlMerge *merge, const TlTask *task, GError **error)
{
    if (merge->losers == NULL)
        build_tree(merge);
    Cursor *cursors = (Cursor *)(void *)merge->cursors->data;
    Place first = merge->first, *losers = merge->losers;
    gsize n_cursors = merge->cursors->len;
    guint n_picks = 0;
    while (first.time != G_MAXINT64 && n_picks < MAX_PICKS) {
        Cursor *cursor = &cursors[first.cursor];
        Step step = STEP_RECORD;
        if (G_LIKELY(cursor->row != cursor->rows_end)) {
            const TlEtlRow *row = cursor->row++;
            merge->picks[n_picks++] = (Pick){row, cursor, cursor->time};
            tl_prefetch(row, PREFETCHED_BYTES);
            tl_prefetch(cursor->piece->data, row->payload_offset);
            tl_prefetch(cursor->piece->data, row->payload_offset + row->payload_size / 2);
            tl_prefetch(cursor->piece->data, row->payload_offset + row->payload_size);
            if (G_UNLIKELY(cursor->row == cursor->rows_end))
                break;
        } else if (n_picks > 0) {
            break;
        } else if ((step = find_more_rows(merge, cursor, task, error)) == STEP_FAILED) {
            return FALSE;
        }

        if (G_LIKELY(step == STEP_RECORD)) {
            if (G_LIKELY(cursor->row->time != TL_NO_TIME))
                cursor->time = cursor->row->time;
            /* A damaged time far ahead must not hold back all the rest of its processor. */
            first.time = MIN(cursor->time, cursor->next_time);
        } else {
            clear_cursor(merge, cursor);
            first.time = G_MAXINT64;
        }
        for (gsize node = (first.cursor + n_cursors) / 2; node > 0; node /= 2)
            first = play(cursors, &losers[node], first);
    }
    merge->first = first;
    merge->n_picks = n_picks;
    merge->n_given = 0;
    return n_picks > 0;
}

const TlEtlEntry *tl_etl_merge_next(TlEtlMerge *merge, const TlTask *task, GError **error)
{
    if (G_UNLIKELY(merge->n_given == merge->n_picks) && !pick_rows(merge, task, error))
        return NULL;
    const Pick *pick = &merge->picks[merge->n_given++];
    TlEtlEntry *entry = &merge->entry;
    tl_etl_piece_get_record(pick->cursor->piece, pick->row, &entry->record);
    entry->kind = pick->row->kind;
    entry->file = pick->cursor->file;
    entry->time = pick->time;
    entry->cpu = pick->cursor->cpu;
    return entry;
}
