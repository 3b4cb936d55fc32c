/* Matches Stop events with their Start events, one event at a time and in time order. Analyses and the collector's
 * stop rules both use it.
 *
 *     g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.on_end = add_row, .user_data = rows});
 *     for each event:
 *         TlPairKey key = {.key = tl_pair_key_add(kind, event->thread), .is_exclusive = TRUE};
 *         if it is a Start: tl_pairer_start(pairer, &key, tl_pair_event(event, position), 0);
 *         if it is a Stop:  tl_pairer_stop(pairer, &key, tl_pair_event(event, position));
 *     tl_pairer_finish(pairer);
 *
 * `on_end` gets every pair exactly once, also those that lack a Start or a Stop.
 *
 * Several open pairs can have one key, because calls nest and because .NET reuses activity ids. A Stop then goes to one
 * with the same tag, among those to one with no open child, and among those to the one that was last seen.
 *
 * Only open pairs take up memory. If there are very many, they move to a scratch file.
 */
#pragma once

#include "base/hash.h"
#include "base/long-array.h"
#include "model/event.h"
#include "model/record.h"

#define TL_NO_EVENT G_MAXUINT64

/* How many open pairs with one key are compared. This bounds the work per event when Starts never stop. */
#define TL_PAIR_MAX_CANDIDATES 64

/* A Start or a Stop. If the trace lacks it, `time` is TL_NO_TIME and `position` is TL_NO_EVENT. */
typedef struct {
    gint64 time;
    guint64 position; /* in the trace; it must grow from event to event */
    guint32 thread;
    guint32 stack;
} TlPairEvent;

static inline TlPairEvent tl_pair_event(const TlEvent *event, guint64 position)
{
    return (TlPairEvent){event->time, position, event->thread, event->stack};
}

typedef struct {
    guint64 key; /* a hash of what a Start and its Stop must share. With 0, no Stop finds the pair */
    guint64 tag; /* a hash of what else they should share, or 0 */
    guint64 id;  /* for a Start: a hash of the activity id that the events inside it carry, or 0 */

    /* Or 0. A Stop that finds no open pair with its `key` takes one with the same `fallback`. This is for the Stop that
     * has its caller's activity id, because an async method that wrote the Start has returned. */
    guint64 fallback;

    /* Only one pair with this key can be open, as when the key is a thread or a command object. A second Start then
     * shows that the first one's Stop was lost, and ends that pair. */
    gboolean is_exclusive;
} TlPairKey;

/* Adds a number, or a field's value, to a key or tag. Begin with a number that stands for the kind of pair. The second
 * gives 0 for a value that is NULL, an array or a structure. */
static inline guint64 tl_pair_key_add(guint64 key, guint64 number)
{
    return tl_hash_mix(tl_hash_mix(0, key), number) | 1;
}

static inline guint64 tl_pair_key_add_value(guint64 key, const TlValue *value)
{
    if (value == NULL || value->kind >= TL_VALUE_ARRAY)
        return 0;
    return tl_pair_key_add(key, value->kind <= TL_VALUE_REAL ? value->number : tl_hash_bytes(value->data, value->size));
}

typedef enum {
    TL_PAIRS_BY_KEY,
    TL_PAIRS_BY_ID,
    TL_PAIRS_BY_FALLBACK,
    TL_N_PAIR_LISTS,
} TlPairList;

/* An open pair has a number above 0, which is used again after it has ended. Pointers to pairs are valid only until
 * the next tl_pairer_start() or tl_pairer_stop(). */
typedef struct {
    TlPairEvent start;
    TlPairEvent stop;
    guint64 tag;       /* the caller may set it later, if a later event tells it */
    guint64 last_seen; /* the position of the last event in it or in a child */
    guint32 number;    /* 0 once it has ended, and for a Stop without a Start */
    guint32 parent;    /* the closest ancestor that is still open, or 0 */
    guint32 youngest_child;
    guint32 older_sibling;
    guint32 younger_sibling;

    /* The open pairs with the same key form a list, and so do those with the same id or fallback key. */
    struct TlPairLink {
        guint64 key;
        guint32 older;
        guint32 younger;
    } links[TL_N_PAIR_LISTS];

    guint64 data[]; /* `data_size` bytes for the caller, zeroed at first: for fields of the Start, for example */
} TlPair;

/* Its `data`, to be used as any type. */
static inline gpointer tl_pair_get_data(const TlPair *pair)
{
    return (gpointer)pair->data;
}

typedef struct {
    gsize data_size;
    guint max_open;         /* further Starts are refused; 0 for no limit */
    gboolean prefer_oldest; /* a Stop whose tag matches none ends the oldest, so that no open pair seems too old */

    /* May be NULL. It must not start or end pairs. */
    void (*on_end)(TlPair *pair, gpointer user_data);
    gpointer user_data;
} TlPairerOptions;

/* Its members are private. */
typedef struct {
    TlPairerOptions options;
    TlLongArray pairs; /* entry 0 is the parent of the outermost pairs */
    TlIdMap youngest[TL_N_PAIR_LISTS];
    guint32 first_unused; /* the others follow through `older_sibling` */
    guint n_open;
} TlPairer;

TlPairer *tl_pairer_new(const TlPairerOptions *options);
void tl_pairer_free(TlPairer *pairer); /* does not call `on_end` */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlPairer, tl_pairer_free)

/* Opens a pair inside the pair numbered `parent`, or 0. NULL if `max_open` pairs are open. */
TlPair *tl_pairer_start(TlPairer *pairer, const TlPairKey *key, TlPairEvent start, guint32 parent);

/* Ends the pair that this Stop belongs to, or reports a pair without a Start. Returns the pair that ended. */
TlPair *tl_pairer_stop(TlPairer *pairer, const TlPairKey *key, TlPairEvent stop);

/* Ends a pair, or all that are open, without a Stop. */
void tl_pairer_abandon(TlPairer *pairer, TlPair *pair);
void tl_pairer_finish(TlPairer *pairer);

/* The two halves of tl_pairer_stop(), for callers that have rules of their own. The first may give NULL. */
TlPair *tl_pairer_match(const TlPairer *pairer, const TlPairKey *key);
void tl_pairer_end(TlPairer *pairer, TlPair *pair, TlPairEvent stop);

/* The open pair that an event with this activity id happened in, or NULL. */
TlPair *tl_pairer_find_by_id(const TlPairer *pairer, guint64 id);

/* Notes that the event at `position` happened inside this pair and its ancestors. */
void tl_pairer_note_event(TlPairer *pairer, guint32 number, guint64 position);

/* The pair with a number; NULL for 0. */
static inline TlPair *tl_pairer_get(const TlPairer *pairer, guint32 number)
{
    return number != 0 ? (TlPair *)(void *)(pairer->pairs.data + number * pairer->pairs.item_size) : NULL;
}

/* The open pairs with a key, from the youngest to the oldest. Both give NULL at the end. */
static inline TlPair *tl_pairer_get_youngest(const TlPairer *pairer, guint64 key)
{
    return tl_pairer_get(pairer, key != 0 ? tl_id_map_get(&pairer->youngest[TL_PAIRS_BY_KEY], key) : 0);
}

static inline TlPair *tl_pairer_get_older(const TlPairer *pairer, const TlPair *pair)
{
    return tl_pairer_get(pairer, pair->links[TL_PAIRS_BY_KEY].older);
}

/* All open pairs, in no order: pass NULL first. The pair that is passed may have ended meanwhile. */
TlPair *tl_pairer_get_next(const TlPairer *pairer, const TlPair *pair);

static inline guint tl_pairer_count_open(const TlPairer *pairer)
{
    return pairer->n_open;
}

/* Since when a pair that matches the key of a Stop was certainly running, if events were last lost at `last_loss`.
 * Unless the key and tag are its own, the loss may have held its Stop and the Start of another pair. */
static inline gint64 tl_pair_get_certain_start(const TlPair *pair, const TlPairKey *stop, gint64 last_loss)
{
    gboolean is_unique = !stop->is_exclusive && pair->links[TL_PAIRS_BY_KEY].key == stop->key && pair->tag == stop->tag;
    return is_unique ? pair->start.time : MAX(pair->start.time, last_loss);
}
