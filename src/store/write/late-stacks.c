#include "store/write/late-stacks.h"

#include "base/files.h"

#include <unistd.h>

#define RESERVED_BIT 0x80000000u
#define RUN_PIECES 32768
#define READ_PIECES 1024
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
    GArray *runs;
    int scratch;
    guint64 scratch_size;
    GError *error;
};

/* The state of the pass over the blocks. */
typedef struct {
    TlLateStacks *late;
    TlCatalog *catalog;
    TlStackWriter *writer;
    TlStackReader *reader;
    TlBlock *block;
    TlIdMap joins; /* hash of the ids joined -> the result */
    GArray *frames;
    guint64 *orphans; /* for each source */
} Pass;

TlLateStacks *tl_late_stacks_new(void)
{
    TlLateStacks *late = g_new0(TlLateStacks, 1);
    late->definitions = g_array_new(FALSE, TRUE, sizeof(guint32));
    late->pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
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

static int compare_pieces(gconstpointer first, gconstpointer second)
{
    const Piece *a = first, *b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

/* g_array_sort() is stable, which is what keeps an owner's pieces in the order attached. */
static void sort_pieces(GArray *pieces)
{
    const Piece *piece = (const Piece *)pieces->data;
    for (guint i = 1; i < pieces->len; i++) {
        if (compare_pieces(&piece[i - 1], &piece[i]) > 0) {
            g_array_sort(pieces, compare_pieces);
            return;
        }
    }
}

static void spill(TlLateStacks *late)
{
    if (late->error == NULL && late->scratch < 0)
        late->scratch = tl_file_open_scratch(&late->error);
    if (late->error == NULL && late->pieces->len > 0) {
        sort_pieces(late->pieces);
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
    if (g_array_append_val(late->pieces, piece)->len == RUN_PIECES)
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
    sort_pieces(late->pieces);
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

/* Gives `count` pieces of one time and thread to their owner, if the block has it. */
static gboolean place(Pass *pass, TlIdMap *owners, const Piece *pieces, guint count)
{
    guint32 owner = tl_id_map_get(owners, pieces->thread);
    if (owner == 0) {
        owner = tl_id_map_get(owners, 0);
        tl_id_map_set(owners, 0, 0);
    }
    if (owner == 0)
        return FALSE;
    guint32 *stack = &pass->block->stack[owner - 1], before = *stack;
    *stack = join(pass, before, pieces, count);
    tl_catalog_get_type(pass->catalog, pass->block->type[owner - 1])->n_with_stack += before == 0 && *stack != 0;
    return TRUE;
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
        for (next = first + 1; next < count && compare_pieces(&pieces[first], &pieces[next]) == 0;)
            next++;
        if (first == 0 || time != pieces[first - 1].time) {
            tl_id_map_empty(&owners);
            while (row < block->n_events && block->time[row] < time)
                row++;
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

static gboolean run_pass(Pass *pass, TlBlockList *block_list, const TlTask *task, GError **error)
{
    const TlBlockEntry *entries = (const TlBlockEntry *)block_list->entries->data;
    for (guint i = 0; i < block_list->entries->len; i++) {
        gboolean last = i + 1 == block_list->entries->len;
        if (!tl_task_check(task, error) || !gather(pass->late, last ? G_MAXINT64 : entries[i].end, error))
            return FALSE;
        if (pass->late->pieces->len == 0)
            continue;
        if (!tl_block_read_back(pass->block, block_list->database, &entries[i],
                                TL_BLOCK_TIME | TL_BLOCK_TYPE | TL_BLOCK_THREAD | TL_BLOCK_STACK, error))
            return FALSE;
        place_all(pass, last ? G_MAXINT64 : entries[i + 1].start);
        if (!tl_block_store_stacks(pass->block, block_list->database, entries[i].id, error))
            return FALSE;
    }
    return TRUE;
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

    g_autoptr(TlBlock) block = tl_block_new();
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint64));
    g_autofree guint64 *orphans = g_new0(guint64, catalog->sources->len + 1);
    Pass pass = {late, catalog, stacks, reader, block, .frames = frames, .orphans = orphans};
    gboolean ok = run_pass(&pass, block_list, task, error);
    tl_id_map_clear(&pass.joins);
    for (guint32 source = 0; source < catalog->sources->len; source++)
        if (orphans[source] > 0)
            tl_catalog_note_fault(catalog, TL_FAULT_STACK_ORPHANED, source, orphans[source], NULL);
    return ok;
}
