/* What the parts of the decoder share: one stream's header and tables, and the readers of each kind of block.
 * A reader returns FALSE for a damaged block, of which it may have used a part. */
#pragma once

#include "base/bounds.h"
#include "base/hash.h"
#include "import/clr-code.h"
#include "import/nettrace/decoder.h"
#include "import/nettrace/metadata.h"
#include "import/nettrace/universal.h"

/* What the importer reads from an event, besides storing it. */
typedef enum {
    TL_USE_NONE,
    TL_USE_CLR_CODE,
    TL_USE_PROCESS_INFO,
    TL_USE_UNIVERSAL,
} TlEventUse;

/* The event type of a metadata row. It is made when the first such event is read. */
typedef struct {
    guint32 index; /* in the catalog */
    TlEventUse use;
    gboolean is_wall_sample;
} TlStreamType;

/* A thread that writes events. */
typedef struct {
    guint32 sequence; /* of its last event, stored or lost */
    gint64 time;      /* until which its events are accounted for */
} TlCaptureThread;

/* The thread and label tables of version 6. */
typedef struct {
    gint64 pid;
    gint64 tid;
    const char *name; /* the catalog's */
    guint32 own;      /* the catalog's thread, for one with a name but no tid */
} TlThreadRow;

typedef struct {
    TlGuid activity;
    TlGuid related;
    gboolean has_others; /* labels that an event has no place for */
    gboolean has_keywords;
    guint64 keywords; /* this and the following members override the metadata, unless they are -1 */
    gint32 opcode, level, version;
} TlLabelList;

/* Rows of one size, found by the stream's numbers. */
typedef struct {
    TlIdMap positions; /* number -> position + 1 */
    GArray *rows;
} TlStreamTable;

typedef struct {
    TlNettraceTypes *types;
    TlSink *sink;
    char *name;
    TlNettraceTarget target;
    TlTracker *own_tracker; /* NULL if the caller gave the target */
    TlClrCode *code;        /* the target's, if it has one */
    TlUniversal *universal;

    guint version; /* 0 until the header is read */
    guint pointer_size;
    gint64 pid;
    guint64 frequency;
    gint64 ns_per_tick; /* 0 unless it is a whole number */
    gint64 max_ticks;   /* that `ns_per_tick` may be applied to */
    gint64 start;
    gint64 from, until; /* the times of the events that are kept */

    GHashTable *metadata;       /* number -> TlNettraceMetadata */
    TlStreamTable stream_types; /* TlStreamType, by metadata number and the labels that change it */
    TlStreamTable captures;     /* TlCaptureThread */
    TlStreamTable threads;      /* TlThreadRow */
    TlStreamTable labels;       /* TlLabelList */
    TlIdMap stacks;             /* number -> the sink's id + 1 */
    guint64 *frames;            /* room for one stack */

    /* Only for a sink whose stack ids expire. */
    GByteArray *kept_stacks; /* as stored, each after its size */
    TlIdMap kept_places;     /* number -> offset + 1 */
    guint32 stack_epoch;     /* of the ids in `stacks` */

    gint64 latest;       /* time of an event */
    gint64 checked_time; /* of the last sequence point */
    gboolean damaged;    /* a block was damaged since the last sequence point */
    guint64 n_events;
    guint64 n_lost;
    guint64 n_unresolved_stacks;
    guint64 n_undescribed;
    guint64 n_with_other_labels;
} TlStream;

static inline gint64 tl_stream_get_time(const TlStream *stream, guint64 timestamp)
{
    gint64 ticks = (gint64)(timestamp - (guint64)stream->target.zero_tick);
    if (G_LIKELY(ticks < stream->max_ticks && ticks > -stream->max_ticks && stream->start == 0))
        return ticks * stream->ns_per_tick;
    gint64 time = stream->start + tl_time_from_ticks(ticks, stream->frequency);
    return CLAMP(time, -TL_MAX_TIME, TL_MAX_TIME);
}

/* NULL if there is no such row. A row moves when another is added. */
static inline gpointer tl_stream_table_find(const TlStreamTable *table, guint64 number, gsize row_size)
{
    guint32 position = tl_id_map_get(&table->positions, number);
    return position != 0 ? table->rows->data + (position - 1) * row_size : NULL;
}

/* stream.c */
void tl_stream_init(TlStream *stream, TlNettraceTypes *types, const char *name, const TlNettraceTarget *target);
void tl_stream_clear(TlStream *stream);
gboolean tl_stream_read_header(TlStream *stream, guint version, TlCursor *header, GError **error);
void tl_stream_read_process_info(TlStream *stream, const TlEvent *event);
void tl_stream_add_fault(TlStream *stream, TlFault fault, const char *detail, ...) G_GNUC_PRINTF(3, 4);
void tl_stream_finish(TlStream *stream);

/* tables.c */
gpointer tl_stream_table_set(TlStreamTable *table, guint64 number, gconstpointer row);
gboolean tl_stream_add_metadata(TlStream *stream, TlNettraceMetadata *metadata); /* takes it; FALSE for NULL */
guint32 tl_stream_add_stack(TlStream *stream, TlCursor addresses);
void tl_stream_expire_stacks(TlStream *stream);
guint32 tl_stream_renew_stack(TlStream *stream, guint32 number); /* as `stacks` has it */
TlCaptureThread *tl_stream_get_capture(TlStream *stream, guint64 number);
void tl_stream_account(TlStream *stream, TlCaptureThread *capture, guint32 sequence, gint64 time);
gboolean tl_stream_read_metadata_rows(TlStream *stream, TlCursor block);
gboolean tl_stream_read_stacks(TlStream *stream, TlCursor block);
gboolean tl_stream_read_sequence_point(TlStream *stream, TlCursor block);
gboolean tl_stream_read_threads(TlStream *stream, TlCursor block);
gboolean tl_stream_read_removed_threads(TlStream *stream, TlCursor block);
gboolean tl_stream_read_labels(TlStream *stream, TlCursor block);

/* events.c */
gboolean tl_stream_read_events(TlStream *stream, TlCursor block);
