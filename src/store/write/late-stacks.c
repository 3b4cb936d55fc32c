#include "store/write/late-stacks.h"

#include "base/files.h"
#include "base/sort/merge-sort.h"

#include <unistd.h>

#define RESERVED_BIT 0x80000000u
#define RUN_PIECES 32768
#define READ_PIECES 1024
#define MAX_STEPS_BACK 32 /* that a new piece takes towards its place; sorting does the rest */
#define REMEMBERED_JOINS 300000

typedef struct {
    gint64 time;
    guint32 thread;
    guint32 stack;
    guint64 source;
} Piece;

typedef struct {
    guint64 offset; /* in the scratch file, of the next piece */
    guint left;
    gint64 next_time;
} Run;

struct TlLateStacks {
    GArray *definitions; /* the stack of each reserved id */
    GArray *pieces;
    GArray *spare;   /* for sorting them */
    gint64 earliest; /* the times of all pieces */
    gint64 latest;
    GArray *runs;
    int scratch;
    guint64 scratch_size;
    GError *error;
};

/* The state of the pass over the blocks. Workers unpack and pack blocks side by side, but give out stacks in the order
 * of the blocks, so that the ids of joined stacks do not depend on timing. */
typedef struct {
    TlBlockList *block_list;
    const TlTask *task;
    TlBlock *blocks[TL_MAX_WORKERS];
    GMutex mutex; /* for what follows */
    GCond turn_passed;
    guint turn; /* the index of the block whose stacks are to be given out next */

    TlLateStacks *late;
    TlCatalog *catalog;
    TlStackWriter *writer;
    TlStackReader *reader;
    TlBlock *block; /* the one whose turn it is */
    TlIdMap joins;  /* hash of the ids joined -> the result */
    GArray *frames;
    guint64 *orphans; /* for each source */
} Pass;

TlLateStacks *tl_late_stacks_new(void)
{
    TlLateStacks *late = g_new0(TlLateStacks, 1);
    late->definitions = g_array_new(FALSE, TRUE, sizeof(guint32));
    late->pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    late->spare = g_array_new(FALSE, FALSE, sizeof(Piece));
    late->earliest = G_MAXINT64;
    late->latest = G_MININT64;
    late->runs = g_array_new(FALSE, FALSE, sizeof(Run));
    late->scratch = -1;
    return late;
}

void tl_late_stacks_free(TlLateStacks *late)
{
    if (late->scratch >= 0)
        close(late->scratch);
    g_array_unref(late->definitions);
    g_array_unref(late->pieces);
    g_array_unref(late->spare);
    g_array_unref(late->runs);
    g_clear_error(&late->error);
    g_free(late);
}

guint32 tl_late_stacks_reserve(TlLateStacks *late)
{
    return (g_array_set_size(late->definitions, late->definitions->len + 1)->len - 1) | RESERVED_BIT;
}

void tl_late_stacks_define(TlLateStacks *late, guint32 reserved, guint32 stack)
{
    g_array_index(late->definitions, guint32, reserved & ~RESERVED_BIT) = stack;
}

static guint32 resolve(const TlLateStacks *late, guint32 stack)
{
    return stack & RESERVED_BIT ? g_array_index(late->definitions, guint32, stack & ~RESERVED_BIT) : stack;
}

static inline gboolean comes_before(const void *first, const void *second, const void *unused)
{
    const Piece *a = first, *b = second;
    return a->time < b->time || (a->time == b->time && a->thread < b->thread);
}

/* The sort is stable, which is what keeps an owner's pieces in the order attached. */
static void sort_pieces(TlLateStacks *late)
{
    GArray *pieces = late->pieces, *spare = g_array_set_size(late->spare, pieces->len);
    if (tl_merge_sort((TlMergeSort){sizeof(Piece), comes_before}, pieces->data, spare->data, pieces->len) !=
        pieces->data) {
        late->pieces = spare;
        late->spare = pieces;
    }
}

static void spill(TlLateStacks *late)
{
    if (late->error == NULL && late->scratch < 0)
        late->scratch = tl_file_open_scratch(&late->error);
    if (late->error == NULL && late->pieces->len > 0) {
        sort_pieces(late);
        gsize size = late->pieces->len * sizeof(Piece);
        if (!tl_file_write_all(late->scratch, late->pieces->data, size))
            tl_file_fail_scratch(late->scratch, &late->error);
        Run run = {late->scratch_size, late->pieces->len, g_array_index(late->pieces, Piece, 0).time};
        g_array_append_val(late->runs, run);
        late->scratch_size += size;
    }
    g_array_set_size(late->pieces, 0);
}

void tl_late_stacks_attach(TlLateStacks *late, const TlEvent *owner)
{
    Piece piece = {owner->time, owner->thread, owner->stack, owner->source};
    late->earliest = MIN(late->earliest, piece.time);
    late->latest = MAX(late->latest, piece.time);
    guint at = late->pieces->len, limit = at - MIN(at, MAX_STEPS_BACK);
    Piece *pieces = (Piece *)(void *)g_array_set_size(late->pieces, at + 1)->data;
    for (; at > limit && comes_before(&piece, &pieces[at - 1], NULL); at--)
        pieces[at] = pieces[at - 1];
    pieces[at] = piece;
    if (late->pieces->len == RUN_PIECES)
        spill(late);
}

/* Adds the pieces up to `end` to those that wait in memory. */
static gboolean gather(TlLateStacks *late, gint64 end, GError **error)
{
    Piece read[READ_PIECES];
    for (guint i = 0; i < late->runs->len; i++) {
        Run *run = &g_array_index(late->runs, Run, i);
        while (run->left > 0 && run->next_time <= end) {
            guint count = MIN(run->left, READ_PIECES), taken = 0;
            if (!tl_file_read_at(late->scratch, read, count * sizeof(Piece), run->offset))
                return tl_fail_errno(error, _("Cannot read a temporary file"));
            for (; taken < count && (run->next_time = read[taken].time) <= end; taken++)
                ;
            g_array_append_vals(late->pieces, read, taken);
            run->offset += taken * sizeof(Piece);
            run->left -= taken;
        }
    }
    sort_pieces(late);
    return TRUE;
}

/* For each thread, the row that owns its stacks among the rows from `first` on that share one time; plus 1.
 * Events with no tid count as thread 0's. */
static void choose_owners(const Pass *pass, guint first, TlIdMap *owners)
{
    const TlBlock *block = pass->block;
    for (guint row = first; row < block->n_events && block->time[row] == block->time[first]; row++) {
        TlTypeFlags flags = tl_catalog_get_type(pass->catalog, block->type[row])->flags;
        guint32 thread = tl_catalog_get_thread(pass->catalog, block->thread[row])->tid < 0 ? 0 : block->thread[row];
        guint32 other_owner = tl_id_map_get(owners, thread);
        gboolean rival_is_sample =
            other_owner != 0 &&
            (tl_catalog_get_type(pass->catalog, block->type[other_owner - 1])->flags & TL_TYPE_SAMPLE);
        if (!(flags & TL_TYPE_STACK_RECORD) && ((flags & TL_TYPE_SAMPLE) || !rival_is_sample))
            tl_id_map_set(owners, thread, row + 1);
    }
}

static guint32 join(Pass *pass, guint32 own, const Piece *pieces, guint count)
{
    if (own == 0 && count == 1)
        return resolve(pass->late, pieces->stack);
    guint64 hash = tl_hash_mix(0, own);
    for (guint i = 0; i < count; i++)
        hash = tl_hash_mix(hash, resolve(pass->late, pieces[i].stack));
    guint32 joined = tl_id_map_get(&pass->joins, hash);
    if (joined != 0)
        return joined;

    tl_stack_reader_append(pass->reader, own, g_array_set_size(pass->frames, 0));
    for (guint i = 0; i < count && pass->frames->len < TL_MAX_STACK_DEPTH; i++)
        tl_stack_reader_append(pass->reader, resolve(pass->late, pieces[i].stack), pass->frames);
    joined = tl_stack_writer_add(pass->writer, (const guint64 *)pass->frames->data, pass->frames->len);
    if (pass->joins.count >= REMEMBERED_JOINS)
        tl_id_map_clear(&pass->joins);
    tl_id_map_set(&pass->joins, hash, joined);
    return joined;
}

static void give(Pass *pass, guint row, const Piece *pieces, guint count)
{
    guint32 *stack = &pass->block->stack[row], before = *stack;
    *stack = join(pass, before, pieces, count);
    tl_catalog_get_type(pass->catalog, pass->block->type[row])->n_with_stack += before == 0 && *stack != 0;
}

/* Whether the row is the only one at the piece's time, and is its owner. Most are, and need no map of owners. */
static gboolean is_lone_owner(const Pass *pass, guint row, const Piece *piece)
{
    const TlBlock *block = pass->block;
    return row + 1 < block->n_events && block->time[row] == piece->time && block->time[row + 1] != piece->time &&
           block->thread[row] == piece->thread && tl_catalog_get_thread(pass->catalog, piece->thread)->tid >= 0 &&
           !(tl_catalog_get_type(pass->catalog, block->type[row])->flags & TL_TYPE_STACK_RECORD);
}

/* Gives `count` pieces of one time and thread to their owner, if the block has it. */
static gboolean place(Pass *pass, TlIdMap *owners, const Piece *pieces, guint count)
{
    guint32 owner = tl_id_map_get(owners, pieces->thread);
    if (owner == 0) {
        owner = tl_id_map_get(owners, 0);
        tl_id_map_set(owners, 0, 0);
    }
    if (owner != 0)
        give(pass, owner - 1, pieces, count);
    return owner != 0;
}

/* Uses up the waiting pieces, but for those whose owner may still be at the start of the next block. */
static void place_all(Pass *pass, gint64 next_start)
{
    const TlBlock *block = pass->block;
    Piece *pieces = (Piece *)pass->late->pieces->data;
    guint count = pass->late->pieces->len, n_kept = 0, row = 0;
    g_auto(TlIdMap) owners = {0};
    for (guint first = 0, next; first < count; first = next) {
        gint64 time = pieces[first].time;
        for (next = first + 1; next < count && !comes_before(&pieces[first], &pieces[next], NULL);)
            next++;
        if (first == 0 || time != pieces[first - 1].time) {
            while (row < block->n_events && block->time[row] < time)
                row++;
            if ((next == count || pieces[next].time != time) && is_lone_owner(pass, row, &pieces[first])) {
                give(pass, row, &pieces[first], next - first);
                continue;
            }
            tl_id_map_empty(&owners);
            if (row < block->n_events && block->time[row] == time)
                choose_owners(pass, row, &owners);
        }
        if (place(pass, &owners, &pieces[first], next - first))
            continue;
        for (guint i = first; i < next; i++) {
            if (time >= next_start)
                pieces[n_kept++] = pieces[i];
            else
                pass->orphans[pieces[i].source]++;
        }
    }
    g_array_set_size(pass->late->pieces, n_kept);
}

static gboolean read_block(const Pass *pass, TlBlock *block, const TlBlockEntry *entry, GError **error)
{
    return tl_block_read_back(block, pass->block_list->database, entry,
                              TL_BLOCK_TIME | TL_BLOCK_TYPE | TL_BLOCK_THREAD | TL_BLOCK_STACK, error);
}

/* Called in the block's turn. `block` has no events unless it has been read. */
static gboolean give_out_stacks(Pass *pass, guint index, TlBlock *block, gboolean *changed, GError **error)
{
    const GArray *entries = pass->block_list->entries;
    const TlBlockEntry *entry = &g_array_index(entries, TlBlockEntry, index);
    gboolean last = index + 1 == entries->len;
    if (!tl_task_check(pass->task, error) || !gather(pass->late, last ? G_MAXINT64 : entry->end, error))
        return FALSE;
    *changed = pass->late->pieces->len > 0 && block->n_events > 0;
    pass->block = block;
    place_all(pass, last ? G_MAXINT64 : entry[1].start);
    return TRUE;
}

static gboolean update_block(guint index, guint worker, gpointer data, GError **error)
{
    Pass *pass = data;
    const TlBlockEntry *entry = &g_array_index(pass->block_list->entries, TlBlockEntry, index);
    if (pass->blocks[worker] == NULL)
        pass->blocks[worker] = tl_block_new();
    TlBlock *block = pass->blocks[worker];
    tl_block_reset(block);
    gboolean may_own_pieces = entry->end >= pass->late->earliest && entry->start <= pass->late->latest;
    gboolean ok = !may_own_pieces || read_block(pass, block, entry, error), changed = FALSE;

    g_mutex_lock(&pass->mutex);
    while (pass->turn != index)
        g_cond_wait(&pass->turn_passed, &pass->mutex);
    ok = ok && give_out_stacks(pass, index, block, &changed, error);
    pass->turn++;
    g_cond_broadcast(&pass->turn_passed);
    g_mutex_unlock(&pass->mutex);
    return ok && (!changed || tl_block_store_stacks(block, pass->block_list->database, entry->id, error));
}

static gboolean run_pass(Pass *pass, GError **error)
{
    g_mutex_init(&pass->mutex);
    g_cond_init(&pass->turn_passed);
    /* Without the task, since a block that was cancelled before it began would never pass on its turn. */
    gboolean ok = tl_task_parallel(NULL, pass->block_list->entries->len, update_block, pass, error);
    for (guint i = 0; i < TL_MAX_WORKERS; i++)
        g_clear_pointer(&pass->blocks[i], tl_block_free);
    g_mutex_clear(&pass->mutex);
    g_cond_clear(&pass->turn_passed);
    return ok;
}

gboolean tl_late_stacks_apply(TlLateStacks *late, TlBlockList *block_list, TlStackWriter *stacks, TlCatalog *catalog,
                              const TlTask *task, GError **error)
{
    if (late->runs->len > 0)
        spill(late);
    if (late->error != NULL) {
        g_propagate_error(error, g_error_copy(late->error));
        return FALSE;
    }
    if (late->runs->len == 0 && late->pieces->len == 0)
        return TRUE;
    if (!tl_stack_writer_flush(stacks, error))
        return FALSE;
    g_autoptr(TlStackReader) reader = tl_stack_reader_new(block_list->database, FALSE, error);
    if (reader == NULL)
        return FALSE;

    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint64));
    g_autofree guint64 *orphans = g_new0(guint64, catalog->sources->len + 1);
    Pass pass = {.block_list = block_list,
                 .task = task,
                 .late = late,
                 .catalog = catalog,
                 .writer = stacks,
                 .reader = reader,
                 .frames = frames,
                 .orphans = orphans};
    gboolean ok = run_pass(&pass, error);
    tl_id_map_clear(&pass.joins);
    for (guint32 source = 0; source < catalog->sources->len; source++)
        if (orphans[source] > 0)
            tl_catalog_note_fault(catalog, TL_FAULT_STACK_ORPHANED, source, orphans[source], NULL);
    return ok;
}
