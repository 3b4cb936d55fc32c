/* An open archive, with each event type bound to a layout.
 *
 * A trace never changes and any thread may use it. Other layouts, or more of a running collection, give a new one.
 * Its times, the catalog's too, count from the start of its earliest source. Every index in the catalog and in a
 * loaded block has been checked, so it can be used as it is.
 */
#pragma once

#include "base/task.h"
#include "model/catalog.h"
#include "model/code.h"
#include "model/event.h"
#include "model/record.h"
#include "model/schemas.h"

typedef struct TlTrace TlTrace;

/* What a type of the catalog is called and how it decodes. */
typedef struct {
    const TlEventType *stored;
    const TlLayout *layout; /* NULL if none is known */
    const char *name;       /* Provider/Task[/Opcode]; with no layout, Provider(GUID)/EventID(7) or the like */
    const char *provider;
    const char *event_name; /* Task[/Opcode] */
    gint32 opcode;          /* as stored or else from the layout; -1 if not known */
    guint32 name_index;     /* among the trace's names */
    guint64 count;
    gboolean user_layout; /* the layout is the user's own */
} TlType;

/* Whether the recording had events of the type, even if this is a selection that has none of them. */
static inline gboolean tl_type_was_recorded(const TlType *type)
{
    return type->count > 0 || type->stored->flags & (TL_TYPE_THINNED | TL_TYPE_OTHER_PROCESSES | TL_TYPE_OTHER_TIMES);
}

/* The types that share a name, which is what users call an event type. */
typedef struct {
    const char *name;
    const char *provider;
    guint64 count; /* never 0 */
    guint n_types;
    const guint32 *types;
} TlTypeName;

#define TL_NO_NAME G_MAXUINT32 /* the name_index of a type with no events */

typedef struct {
    guint32 type;
    guint32 count;
} TlTypeCount;

/* What is known of a block without reading it. Blocks are in time order and do not overlap. */
typedef struct {
    guint64 first_event; /* the position in the whole trace of its first event */
    guint32 n_events;    /* 1 to TL_BLOCK_EVENTS */
    gint64 start;        /* the times of its first and last events */
    gint64 end;
    guint n_counts;
    const TlTypeCount *counts;
} TlBlockSummary;

#define TL_BLOCK_EVENTS 65536

/* `schemas` are the user's, and may be NULL. store/type-layouts.h tells which layout each type gets. */
TlTrace *tl_trace_open(const char *path, TlSchemas *schemas, GError **error);

/* The same events, blocks and indexes under other user layouts. Reads nothing. */
TlTrace *tl_trace_rebind(TlTrace *trace, TlSchemas *schemas);

/* The archive as it is now. Catalog indexes and stack ids keep their meaning; positions and name indexes may not. */
TlTrace *tl_trace_refresh(TlTrace *trace, GError **error);

/* Whether both are states of one running collection, and an event that both have reads the same in both: no type,
 * layout, source or name has changed, although there may be more processes and threads. */
gboolean tl_trace_continues(const TlTrace *trace, const TlTrace *earlier);

/* For two such states: the index in `earlier` of a block that has not changed since, or else -1. */
int tl_trace_find_earlier_block(const TlTrace *trace, guint index, const TlTrace *earlier);

TlTrace *tl_trace_ref(TlTrace *trace);
void tl_trace_unref(TlTrace *trace);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTrace, tl_trace_unref)

/* The user's files that it was made from, which may hold symbol files too. Whoever opens it sets them, before anyone
 * else has it; rebinding and refreshing keep them. The list may be empty. */
void tl_trace_set_origins(TlTrace *trace, const char *const *paths);
const char *const *tl_trace_get_origins(const TlTrace *trace);

/* The computed columns that queries on it may use (query/events/extensions.h), or NULL. They are set and kept likewise.
 */
typedef struct TlQueryExtensions TlQueryExtensions;
void tl_trace_set_extensions(TlTrace *trace, const TlQueryExtensions *extensions);
const TlQueryExtensions *tl_trace_get_extensions(const TlTrace *trace);

/* Two more things for whoever opens it, before anyone else has it: to say that this program has just written its
 * blocks, so that they need no check, and to add faults that concern this opening and not the file. */
void tl_trace_trust(TlTrace *trace);
TlCatalog *tl_trace_edit_catalog(TlTrace *trace);

const char *tl_trace_get_path(const TlTrace *trace); /* of the archive */
const TlCatalog *tl_trace_get_catalog(const TlTrace *trace);
guint64 tl_trace_get_n_events(const TlTrace *trace); /* the bound of positions: it includes TL_TYPE_CONTEXT */
guint64 tl_trace_get_n_listed(const TlTrace *trace); /* the events that a query without a filter gives */
gint64 tl_trace_get_start_utc(const TlTrace *trace); /* the date at time 0, or TL_NO_TIME */
gint64 tl_trace_get_start(const TlTrace *trace);     /* 0, or the first event's time if that is earlier */
gint64 tl_trace_get_end(const TlTrace *trace);       /* the last event, or the end of recording if later */

/* FALSE while a collector is writing it, and for good if that was killed. */
gboolean tl_trace_is_finished(const TlTrace *trace);

guint tl_trace_get_n_types(const TlTrace *trace);
const TlType *tl_trace_get_type(const TlTrace *trace, guint32 type);

/* Sorted, ignoring case. */
guint tl_trace_get_n_names(const TlTrace *trace);
const TlTypeName *tl_trace_get_name(const TlTrace *trace, guint index);
const TlTypeName *tl_trace_find_name(const TlTrace *trace, const char *name); /* or NULL */

guint tl_trace_get_n_blocks(const TlTrace *trace);
const TlBlockSummary *tl_trace_get_block(const TlTrace *trace, guint index);

/* The block that holds the event at `position`, and the first that ends at or after `time`; or the number of blocks. */
guint tl_trace_find_block(const TlTrace *trace, guint64 position);
guint tl_trace_find_block_at(const TlTrace *trace, gint64 time);

/* How many blocks and chunks of stacks or names have failed to load so far. Their contents are missing from results,
 * so whoever shows results asks this afterwards. */
guint tl_trace_get_n_damaged(const TlTrace *trace);

/* Whether this block is among them. */
gboolean tl_trace_is_block_damaged(const TlTrace *trace, guint index);

/* Reads the whole archive once, unless it is trusted, so that all damage is known. FALSE only if it is cancelled. */
gboolean tl_trace_check(TlTrace *trace, const TlTask *task, GError **error);

/* What is known so far. The counts are of listed events. */
typedef struct {
    gboolean checked; /* no further damage is to be found */
    guint64 n_readable;
    guint64 n_unreadable;   /* in damaged blocks, or in the missing end of the file */
    gboolean has_uncounted; /* the list of blocks is damaged too, so an unknown number more are unreadable */
    guint64 n_with_stack;   /* among the readable ones */
} TlReadability;

TlReadability tl_trace_get_readability(const TlTrace *trace);

void tl_trace_decode(const TlTrace *trace, const TlEvent *event, TlRecord *record);

/* Stack ids run from 1 to this. */
guint32 tl_trace_get_n_stacks(const TlTrace *trace);

/* Replaces the guint64s of `frames` with the stack's addresses, innermost first. Ascending ids are read fastest. */
void tl_trace_read_stack(TlTrace *trace, guint32 stack, GArray *frames);

/* In the order added. What the function gets is lent for the call. */
void tl_trace_read_modules(TlTrace *trace, void (*func)(const TlModule *, gpointer), gpointer data);
void tl_trace_read_symbols(TlTrace *trace, void (*func)(const TlSymbol *, gpointer), gpointer data);

typedef struct TlMemoFile TlMemoFile;
typedef struct TlMemoCache TlMemoCache;

/* Something that is worked out from a trace once and then kept with it. Each kind is one static constant. */
typedef struct {
    gpointer (*build)(TlTrace *trace, const TlTask *task, GError **error); /* keeps no reference to the trace */
    GDestroyNotify free;

    /* With these two it is also kept in the cache (store/memo-file.h). The function writes `result` or, if that is
     * NULL, reads a new one; and returns it. It may return NULL once it has given up on the file. */
    const char *name;
    gpointer (*transfer)(TlMemoFile *file, TlTrace *trace, gpointer result);

    /* May be NULL. Like `build`, for a trace that continues an earlier one which has the result `known`. */
    gpointer (*extend)(TlTrace *trace, const TlTrace *earlier, gconstpointer known, const TlTask *task, GError **error);
} TlMemo;

/* For whoever opens it, before anyone else has it. `version` tells this state of the archive from all others. Rebinding
 * keeps both, and refreshing does not. */
void tl_trace_set_memo_cache(TlTrace *trace, const TlMemoCache *cache, guint64 version);
const TlMemoCache *tl_trace_get_memo_cache(const TlTrace *trace, guint64 *version); /* or NULL */

/* A hash of the names and layouts of its types. */
guint64 tl_trace_hash_layouts(const TlTrace *trace);

/* Lends the result, building it if need be. A second caller waits for the first; a failure is not remembered. */
gpointer tl_trace_get_memo(TlTrace *trace, const TlMemo *memo, const TlTask *task, GError **error);

/* The same, but it starts from the result of `earlier`, which may be NULL, where it can. */
gpointer tl_trace_extend_memo(TlTrace *trace, const TlMemo *memo, TlTrace *earlier, const TlTask *task, GError **error);

/* The result if it is there, or NULL. Never waits. */
gpointer tl_trace_peek_memo(TlTrace *trace, const TlMemo *memo);
