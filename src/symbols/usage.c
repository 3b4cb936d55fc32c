#include "symbols/usage.h"

#include "base/hash.h"
#include "base/stage.h"
#include "store/block.h"
#include "symbols/symbolizer-private.h"

#define COUNTED_AT 0.4

typedef struct {
    guint64 key; /* stack, then context */
    guint64 count;
} Tally;

static gboolean count_stacks(TlTrace *trace, const TlSymbolizer *symbolizer, const TlSelection *selection,
                             GArray *tallies, const TlTask *task, GError **error)
{
    g_autoptr(TlBlock) block = tl_block_new();
    g_autofree guint16 *rows = g_new(guint16, TL_BLOCK_EVENTS);
    g_auto(TlIdMap) positions = {0};
    for (guint index = 0, n_blocks = tl_trace_get_n_blocks(trace); index < n_blocks; index++) {
        if (!tl_task_step(task, index, n_blocks, error))
            return FALSE;
        guint count = selection != NULL ? selection->choose(index, rows, selection->data)
                                        : tl_trace_get_block(trace, index)->n_events;
        if (count == 0 ||
            !tl_block_load(block, trace, index, TL_BLOCK_TIME | TL_BLOCK_THREAD | TL_BLOCK_SOURCE | TL_BLOCK_STACK))
            continue;
        for (guint i = 0; i < count; i++) {
            guint row = selection != NULL ? rows[i] : i;
            if (block->stack[row] == 0)
                continue;
            guint64 key =
                (guint64)block->stack[row] << 32 |
                tl_symbolizer_get_context(symbolizer, block->source[row], block->thread[row], block->time[row]);
            guint32 position = tl_id_map_get(&positions, key);
            if (position == 0) {
                position = g_array_append_vals(tallies, &(Tally){key}, 1)->len;
                tl_id_map_set(&positions, key, position);
            }
            g_array_index(tallies, Tally, position - 1).count++;
        }
    }
    return TRUE;
}

static int compare_tallies(gconstpointer a, gconstpointer b)
{
    guint64 first = ((const Tally *)a)->key, second = ((const Tally *)b)->key;
    return (first > second) - (first < second);
}

static int compare_uses(gconstpointer a, gconstpointer b)
{
    const TlModuleUse *first = a, *second = b;
    if (first->unresolved != second->unresolved)
        return first->unresolved < second->unresolved ? 1 : -1;
    return (first->events < second->events) - (first->events > second->events);
}

typedef struct {
    TlModuleUse use;
    const Tally *counted; /* the last of each kind, so that a stack counts once */
    const Tally *counted_unresolved;
} Counter;

static void count_frame(GArray *counters, const TlFrame *frame, const Tally *tally)
{
    if (frame->file >= counters->len)
        g_array_set_size(counters, frame->file + 1);
    Counter *counter = &g_array_index(counters, Counter, frame->file);
    counter->use.file = frame->file;
    counter->use.events += counter->counted != tally ? tally->count : 0;
    counter->counted = tally;
    if (frame->flags & TL_FRAME_UNRESOLVED && counter->counted_unresolved != tally) {
        counter->use.unresolved += tally->count;
        counter->counted_unresolved = tally;
    }
}

GArray *tl_usage_measure(TlTrace *trace, TlSymbolizer *symbolizer, const TlSelection *selection, const TlTask *task,
                         GError **error)
{
    g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(Tally));
    TlStage stage;
    if (!count_stacks(trace, symbolizer, selection, tallies, tl_stage_begin(&stage, task, 0, COUNTED_AT), error))
        return NULL;
    g_array_sort(tallies, compare_tallies);

    g_autoptr(GArray) counters = g_array_new(FALSE, TRUE, sizeof(Counter));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint32));
    const TlTask *resolving = tl_stage_begin(&stage, task, COUNTED_AT, 1);
    for (guint i = 0; i < tallies->len; i++) {
        if (i % 256 == 0 && !tl_task_step(resolving, i, tallies->len, error))
            return NULL;
        const Tally *tally = &g_array_index(tallies, Tally, i);
        tl_symbolizer_resolve_stack(symbolizer, (guint32)tally->key, (guint32)(tally->key >> 32), frames);
        for (guint j = 0; j < frames->len; j++)
            count_frame(counters, tl_symbolizer_get_frame(symbolizer, g_array_index(frames, guint32, j)), tally);
    }
    GArray *uses = g_array_new(FALSE, FALSE, sizeof(TlModuleUse));
    for (guint i = 1; i < counters->len; i++)
        if (g_array_index(counters, Counter, i).use.events > 0)
            g_array_append_val(uses, g_array_index(counters, Counter, i).use);
    g_array_sort(uses, compare_uses);
    return uses;
}

/* A perf map serves even where there is no module. */
static gboolean may_need_files(const TlCodeMap *map)
{
    for (guint i = 0; i < map->catalog->sources->len; i++)
        if (tl_catalog_get_source(map->catalog, i)->flags & TL_SOURCE_NEEDS_PERF_MAPS)
            return TRUE;
    return map->images->len > 1;
}

gboolean tl_usage_keep_names(TlTrace *trace, const TlSelection *selection, TlSink *copy, const TlTask *task,
                             GError **error)
{
    const TlCodeMap *map = tl_code_map_get(trace, task, error);
    if (map == NULL || !may_need_files(map))
        return map != NULL;
    g_autoptr(TlSymbolizer) symbolizer = tl_symbolizer_new(trace, map, copy);
    g_autoptr(GArray) uses = tl_usage_measure(trace, symbolizer, selection, task, error);
    return uses != NULL;
}
