#include "analysis/timeline/summaries/density.h"

#include "analysis/schedule/schedule.h"
#include "facts/binder.h"
#include "store/block.h"
#include "store/memo-file.h"

/* Each of the three sets of summaries shares this many cells. */
#define CELLS (1u << 20)
#define MOST_CELLS 32768
#define FEWEST_CELLS 32
#define SETTLING_TIME (3 * TL_NS_PER_SECOND)

static void density_free(TlDensity *density)
{
    tl_summary_clear(&density->all);
    for (guint i = 0; i < density->n_names; i++)
        tl_summary_clear(&density->names[i]);
    for (guint i = 0; i < density->n_processes + density->n_threads; i++) {
        tl_summary_clear(&density->processes[i].events);
        tl_summary_clear(&density->processes[i].samples);
    }
    g_clear_pointer(&density->settled, density_free);
    g_free(density->names);
    g_free(density->processes);
    g_free(density);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlDensity, density_free)

static TlSummary share_cells(guint among)
{
    return (TlSummary){.limit = CLAMP(CELLS / MAX(among, 1), FEWEST_CELLS, MOST_CELLS)};
}

static TlDensity *density_new(TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlDensity *density = g_new0(TlDensity, 1);
    density->all.limit = 4 * MOST_CELLS;
    density->n_names = tl_trace_get_n_names(trace);
    density->names = g_new(TlSummary, density->n_names + 1);
    density->n_processes = catalog->processes->len;
    density->n_threads = catalog->threads->len;
    density->processes = g_new0(TlOwnDensity, density->n_processes + density->n_threads);
    density->threads = density->processes + density->n_processes;
    for (guint i = 0; i < density->n_names; i++)
        density->names[i] = share_cells(density->n_names);
    return density;
}

/* A summary that is not wanted keeps a limit of 0. */
static void choose_owners(TlDensity *density, const TlSchedule *schedule)
{
    for (guint32 i = 1; i < density->n_processes; i++) {
        if (tl_schedule_get_process_usage(schedule, i, G_MININT64, G_MAXINT64).cpu <= 0)
            density->processes[i].events = density->processes[i].samples = share_cells(density->n_processes);
    }
    for (guint32 i = 1; i < density->n_threads; i++) {
        if (tl_span_list_get_basis(tl_schedule_get_thread_track(schedule, i)) == TL_BASIS_NONE &&
            tl_schedule_get_thread_usage(schedule, i, G_MININT64, G_MAXINT64).cpu <= 0)
            density->threads[i].events = density->threads[i].samples = share_cells(density->n_threads);
    }
}

static void add_own(TlOwnDensity *own, gint64 time, gboolean is_sample, gboolean is_bookkeeping)
{
    own->n_bookkeeping += own->events.limit != 0 && is_bookkeeping;
    if (own->events.limit != 0)
        tl_summary_add(is_sample ? &own->samples : &own->events, time);
}

static void add_block(TlDensity *density, TlTrace *trace, const TlBlock *block, const guint8 *bookkeeping)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    for (guint32 row = 0; row < block->n_events; row++) {
        const TlType *type = tl_trace_get_type(trace, block->type[row]);
        if (type->name_index == TL_NO_NAME) /* the context of a saved slice */
            continue;
        gboolean is_sample = (type->stored->flags & TL_TYPE_WALL_SAMPLE) != 0;
        gint64 time = block->time[row];
        guint32 thread = block->thread[row];
        density->has_samples |= is_sample;
        tl_summary_add(&density->all, time);
        tl_summary_add(&density->names[type->name_index], time);
        add_own(&density->threads[thread], time, is_sample, bookkeeping[block->type[row]]);
        add_own(&density->processes[tl_catalog_get_thread(catalog, thread)->process], time, is_sample,
                bookkeeping[block->type[row]]);
    }
}

/* Adds the blocks that it lacks before the one with index `end`. */
static gboolean add_blocks(TlDensity *density, TlTrace *trace, guint end, const TlTask *task, GError **error)
{
    static const char *const kinds[] = {"bookkeeping"};
    static const TlFactSet facts = {kinds, G_N_ELEMENTS(kinds)};
    g_autofree guint8 *bookkeeping = tl_binder_dup_types(tl_binder_get(trace, &facts), TL_ALL_KINDS);
    g_autoptr(TlBlock) block = tl_block_new();
    for (; density->n_blocks < end; density->n_blocks++) {
        if (!tl_task_step(task, density->n_blocks, tl_trace_get_n_blocks(trace), error))
            return FALSE;
        if (tl_block_load(block, trace, density->n_blocks, TL_BLOCK_TIME | TL_BLOCK_TYPE | TL_BLOCK_THREAD))
            add_block(density, trace, block, bookkeeping);
    }
    return TRUE;
}

static void copy_summary(TlSummary *to, const TlSummary *from)
{
    guint limit = to->limit;
    *to = limit != 0 ? tl_summary_copy(from) : *to;
    to->limit = limit;
}

/* FALSE if `from` lacks a summary that is wanted now. */
static gboolean copy_owners(TlOwnDensity *to, const TlOwnDensity *from, guint count)
{
    for (guint i = 0; i < count; i++) {
        if (to[i].events.limit != 0 && from[i].events.limit == 0)
            return FALSE;
        copy_summary(&to[i].events, &from[i].events);
        copy_summary(&to[i].samples, &from[i].samples);
        to[i].n_bookkeeping = to[i].events.limit != 0 ? from[i].n_bookkeeping : 0;
    }
    return TRUE;
}

/* One that holds what `from` does. It is empty if that is NULL or does not suffice. */
static TlDensity *begin_density(TlTrace *trace, const TlSchedule *schedule, const TlDensity *from)
{
    g_autoptr(TlDensity) density = density_new(trace);
    choose_owners(density, schedule);
    if (from == NULL)
        return g_steal_pointer(&density);
    if (!copy_owners(density->processes, from->processes, from->n_processes) ||
        !copy_owners(density->threads, from->threads, from->n_threads))
        return begin_density(trace, schedule, NULL);
    copy_summary(&density->all, &from->all);
    for (guint i = 0; i < density->n_names; i++)
        copy_summary(&density->names[i], &from->names[i]);
    density->has_samples = from->has_samples;
    density->n_blocks = from->n_blocks;
    return g_steal_pointer(&density);
}

/* `known` is NULL, or holds the first blocks of the trace. */
static TlDensity *work_out(TlTrace *trace, const TlDensity *known, const TlTask *task, GError **error)
{
    const TlSchedule *schedule = tl_schedule_get(trace, task, error);
    if (schedule == NULL)
        return NULL;
    g_autoptr(TlDensity) density = begin_density(trace, schedule, known);
    if (!tl_trace_is_finished(trace)) {
        if (!add_blocks(density, trace, tl_trace_find_block_at(trace, tl_trace_get_end(trace) - SETTLING_TIME), task,
                        error))
            return NULL;
        density->settled = begin_density(trace, schedule, density);
    }
    return add_blocks(density, trace, tl_trace_get_n_blocks(trace), task, error) ? g_steal_pointer(&density) : NULL;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    return work_out(trace, NULL, task, error);
}

static gpointer extend(TlTrace *trace, const TlTrace *earlier, gconstpointer known, const TlTask *task, GError **error)
{
    const TlDensity *settled = ((const TlDensity *)known)->settled;
    gboolean is_valid = settled->n_blocks <= tl_trace_get_n_blocks(trace);
    for (guint i = 0; is_valid && i < settled->n_blocks; i++)
        is_valid = tl_trace_find_earlier_block(trace, i, earlier) == (int)i;
    return work_out(trace, is_valid ? settled : NULL, task, error);
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    TlDensity *density = result != NULL ? result : density_new(trace);
    tl_summary_transfer(file, &density->all);
    for (guint i = 0; i < density->n_names; i++)
        tl_summary_transfer(file, &density->names[i]);
    for (guint i = 0; i < density->n_processes + density->n_threads; i++) {
        tl_summary_transfer(file, &density->processes[i].events);
        tl_summary_transfer(file, &density->processes[i].samples);
        tl_memo_file_value(file, density->processes[i].n_bookkeeping);
    }
    tl_memo_file_value(file, density->has_samples);
    return density;
}

const TlDensity *tl_density_get(TlTrace *trace, TlTrace *earlier, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, (GDestroyNotify)density_free, "density", transfer, extend};
    return tl_trace_extend_memo(trace, &memo, earlier, task, error);
}
