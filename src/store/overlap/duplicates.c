#include "store/overlap/duplicates.h"

#include "base/hash.h"
#include "store/walk.h"

typedef struct {
    TlSourcePair *pair; /* NULL if the source is not compared */
    gboolean by_payload;
    gboolean by_thread;
} Comparison;

/* One of the two traces. */
typedef struct {
    const TlCatalog *catalog;
    TlWalk *walk;
    const TlEvent *event;    /* the next, or NULL */
    guint64 *type_keys;      /* by type */
    Comparison *comparisons; /* by source */
} Side;

static void clear_side(Side *side)
{
    tl_walk_free(side->walk);
    g_free(side->type_keys);
    g_free(side->comparisons);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, clear_side)

/* A GUID goes before the name, which depends on the layouts that a file carries. */
static guint64 hash_type(const TlType *type)
{
    const TlEventType *stored = type->stored;
    if (tl_guid_is_none(&stored->guid))
        return tl_hash_bytes(type->name, strlen(type->name));
    return tl_hash_mix(tl_hash_bytes(&stored->guid, sizeof stored->guid),
                       (guint32)(stored->kind == TL_KEY_OPCODE ? stored->opcode : stored->id));
}

/* Keeps to the time in which `other` has events. Adding `offset` to a time of `other` gives that of `trace`. */
static Side begin_side(TlTrace *trace, const TlTrace *other, gint64 offset, const TlTask *task)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    Side side = {catalog, tl_walk_new(trace, NULL, TL_BLOCK_ALL & ~(TL_BLOCK_STACK | TL_BLOCK_ACTIVITY), task),
                 .type_keys = g_new(guint64, catalog->types->len),
                 .comparisons = g_new0(Comparison, catalog->sources->len)};
    for (guint32 i = 0; i < catalog->types->len; i++)
        side.type_keys[i] = hash_type(tl_trace_get_type(trace, i));
    tl_walk_set_range(side.walk, tl_trace_get_block(other, 0)->start + offset,
                      tl_trace_get_block(other, tl_trace_get_n_blocks(other) - 1)->end + offset);
    side.event = tl_walk_next(side.walk);
    return side;
}

static gboolean is_context(const Side *side)
{
    return (tl_catalog_get_type(side->catalog, side->event->type)->flags & TL_TYPE_CONTEXT) != 0;
}

static guint64 hash_event(const Side *side, gboolean as_context)
{
    const TlEvent *event = side->event;
    const Comparison *comparison = &side->comparisons[event->source];
    guint64 parts[] = {
        comparison->pair->source,
        as_context,
        side->type_keys[event->type],
        event->cpu,
        comparison->by_thread ? (guint64)tl_catalog_get_thread(side->catalog, event->thread)->tid : 0,
        comparison->by_payload ? tl_hash_bytes(event->payload, event->size) : 0,
    };
    return tl_hash_bytes(parts, sizeof parts);
}

/* Moves past `time`, and counts the events of that moment by their hashes. */
static void count_moment(Side *side, gint64 time, TlIdMap *counts)
{
    tl_id_map_empty(counts);
    for (; side->event != NULL && side->event->time <= time; side->event = tl_walk_next(side->walk)) {
        if (side->event->time < time || side->comparisons[side->event->source].pair == NULL)
            continue;
        guint64 key = hash_event(side, is_context(side));
        tl_id_map_set(counts, key, tl_id_map_get(counts, key) + 1);
    }
}

static gboolean take_one(TlIdMap *counts, guint64 key)
{
    guint32 count = tl_id_map_get(counts, key);
    if (count > 0)
        tl_id_map_set(counts, key, count - 1);
    return count > 0;
}

gboolean tl_duplicates_mark(TlTrace *trace, TlTrace *other, gboolean preferred, TlSourcePair *pairs, guint n_pairs,
                            guint8 *duplicates, const TlTask *task, GError **error)
{
    if (n_pairs == 0 || tl_trace_get_n_blocks(trace) == 0 || tl_trace_get_n_blocks(other) == 0)
        return TRUE;
    gint64 offset = tl_catalog_get_source(tl_trace_get_catalog(trace), pairs->source)->start -
                    tl_catalog_get_source(tl_trace_get_catalog(other), pairs->other_source)->start;
    g_auto(Side) ours = begin_side(trace, other, offset, task);
    g_auto(Side) theirs = begin_side(other, trace, -offset, task);
    for (TlSourcePair *pair = pairs; pair < pairs + n_pairs; pair++) {
        const TlSource *a = tl_catalog_get_source(ours.catalog, pair->source);
        const TlSource *b = tl_catalog_get_source(theirs.catalog, pair->other_source);
        ours.comparisons[pair->source] = theirs.comparisons[pair->other_source] = (Comparison){
            .pair = pair,
            .by_payload = a->n_masked == 0 && b->n_masked == 0 && MAX(a->masking, b->masking) < TL_MASKING_REDACTED,
            .by_thread = !tl_guid_is_none(&a->origin) && !tl_guid_is_none(&b->origin),
        };
    }

    g_auto(TlIdMap) counts = {0};
    for (gint64 time = TL_NO_TIME; ours.event != NULL; ours.event = tl_walk_next(ours.walk)) {
        TlSourcePair *pair = ours.comparisons[ours.event->source].pair;
        gboolean context = is_context(&ours);
        if (pair == NULL || (!context && !preferred))
            continue;
        if (ours.event->time != time) {
            time = ours.event->time;
            count_moment(&theirs, time - offset, &counts);
        }
        if (take_one(&counts, hash_event(&ours, FALSE)) ||
            (context && preferred && take_one(&counts, hash_event(&ours, TRUE)))) {
            guint64 position = tl_walk_get_position(ours.walk);
            duplicates[position / 8] |= (guint8)(1 << position % 8);
            pair->n_shared += !context;
        }
    }
    return tl_task_check(task, error);
}
