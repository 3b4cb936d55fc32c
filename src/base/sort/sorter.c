#include "base/sort/sorter.h"

#include "base/hash.h"
#include "base/sort/heap.h"
#include "base/sort/spill.h"

#define READ_SIZE (32 << 10)
#define SMALL_SORT 12
#define STEP_RECORDS 16384
#define SPARE_RECORDS 1024 /* under a limit, a buffer is cut down when it holds twice the limit and this many */

typedef struct {
    guint64 word; /* eight bytes of the record, as a number */
    guint32 offset;
    guint32 size;
} Entry;

/* One worker's records. */
typedef struct {
    GString *bytes;
    GArray *entries;
    TlSpill *file; /* runs of records, each after its size */
    GArray *ends;  /* guint64: of each run */
    guint64 cutoff;
} Buffer;

struct TlSorter {
    const TlTask *task;
    guint64 limit;
    guint n_buffers;
    Buffer *buffers;
    gsize budget; /* of each */
};

/* A sorted stream of records: what is left in a buffer, or a run of its file. */
typedef struct {
    const guint8 *record; /* NULL at the end */
    gsize size;
    guint64 word; /* its first */
    const Buffer *buffer;
    guint64 next; /* an entry, or the offset of the first byte that is not in `window` yet */
    guint64 end;
    GString *window; /* NULL for a buffer */
    gsize used;      /* of `window` */
} Run;

TlSorter *tl_sorter_new(guint64 limit, const TlTask *task)
{
    TlSorter *sorter = g_new(TlSorter, 1);
    sorter->task = task;
    sorter->limit = limit;
    sorter->n_buffers = tl_task_get_n_workers();
    sorter->buffers = g_new(Buffer, sorter->n_buffers);
    sorter->budget = tl_spill_get_budget() / sorter->n_buffers;
    for (guint i = 0; i < sorter->n_buffers; i++)
        sorter->buffers[i] = (Buffer){g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(Entry)), tl_spill_new(0),
                                      g_array_new(FALSE, FALSE, sizeof(guint64)), G_MAXUINT64};
    return sorter;
}

void tl_sorter_free(TlSorter *sorter)
{
    if (sorter == NULL)
        return;
    for (guint i = 0; i < sorter->n_buffers; i++) {
        g_string_free(sorter->buffers[i].bytes, TRUE);
        g_array_unref(sorter->buffers[i].entries);
        g_array_unref(sorter->buffers[i].ends);
        tl_spill_free(sorter->buffers[i].file);
    }
    g_free(sorter->buffers);
    g_free(sorter);
}

static inline guint64 read_word(const guint8 *record, gsize size, gsize depth)
{
    guint64 word = 0;
    if (depth + sizeof word <= size)
        memcpy(&word, record + depth, sizeof word);
    else if (depth < size)
        memcpy(&word, record + depth, size - depth);
    return GUINT64_FROM_BE(word);
}

static inline gboolean precedes(const Entry *a, const Entry *b, const guint8 *bytes)
{
    if (a->word != b->word)
        return a->word < b->word;
    return memcmp(bytes + a->offset, bytes + b->offset, MIN(a->size, b->size)) < 0;
}

static void sort_by_insertion(Entry *entries, gsize count, const guint8 *bytes)
{
    for (gsize i = 1; i < count; i++) {
        Entry moved = entries[i];
        gsize at = i;
        for (; at > 0 && precedes(&moved, &entries[at - 1], bytes); at--)
            entries[at] = entries[at - 1];
        entries[at] = moved;
    }
}

/* Moves the entries whose word is below `bound`, or with `inclusive` at most that, to the front without branching. */
static inline gsize partition(Entry *entries, gsize count, guint64 bound, gboolean inclusive)
{
    gsize n_front = 0;
    for (gsize i = 0; i < count; i++) {
        Entry moved = entries[i];
        entries[i] = entries[n_front];
        entries[n_front] = moved;
        n_front += inclusive ? moved.word <= bound : moved.word < bound;
    }
    return n_front;
}

/* FALSE if no record has bytes at that depth, so that all are equal. */
static gboolean load_words(Entry *entries, gsize count, const guint8 *bytes, gsize depth)
{
    gboolean any = FALSE;
    for (gsize i = 0; i < count; i++) {
        entries[i].word = read_word(bytes + entries[i].offset, entries[i].size, depth);
        any |= depth < entries[i].size;
    }
    return any;
}

/* Multikey quicksort, a word at a time. Only the smaller parts are recursed into, which bounds the stack.
 * A cancelled task leaves the entries unsorted. */
static void sort_entries(Entry *entries, gsize count, const guint8 *bytes, gsize depth, const TlTask *task)
{
    while (count > SMALL_SORT) {
        if (count >= STEP_RECORDS && !tl_task_check(task, NULL))
            return;
        guint64 pivot = entries[tl_hash_mix(count, (guintptr)entries) % count].word;
        gsize less = partition(entries, count, pivot, FALSE);
        gsize equal = partition(entries + less, count - less, pivot, TRUE);
        gboolean deeper = equal > 1 && load_words(entries + less, equal, bytes, depth + sizeof pivot);
        const struct {
            Entry *entries;
            gsize count, depth;
        } parts[] = {
            {entries, less, depth},
            {entries + less, deeper ? equal : 0, depth + sizeof pivot},
            {entries + less + equal, count - less - equal, depth},
        };
        guint largest = parts[1].count > parts[0].count ? 1 : 0;
        largest = parts[2].count > parts[largest].count ? 2 : largest;
        for (guint i = 0; i < G_N_ELEMENTS(parts); i++)
            if (i != largest && parts[i].count > 1)
                sort_entries(parts[i].entries, parts[i].count, bytes, parts[i].depth, task);
        entries = parts[largest].entries;
        count = parts[largest].count;
        depth = parts[largest].depth;
    }
    sort_by_insertion(entries, count, bytes);
}

static gboolean sort_buffer(guint item, guint worker, gpointer data, GError **error)
{
    const TlSorter *sorter = data;
    const Buffer *buffer = &sorter->buffers[item];
    sort_entries((Entry *)buffer->entries->data, buffer->entries->len, (const guint8 *)buffer->bytes->str, 0,
                 sorter->task);
    return tl_task_check(sorter->task, error);
}

static gboolean write_run(Buffer *buffer, const TlTask *task, GError **error)
{
    for (guint i = 0; i < buffer->entries->len; i++) {
        const Entry *entry = &g_array_index(buffer->entries, Entry, i);
        if ((i % STEP_RECORDS == 0 && !tl_task_check(task, error)) ||
            !tl_spill_append(buffer->file, &entry->size, sizeof entry->size, error) ||
            !tl_spill_append(buffer->file, buffer->bytes->str + entry->offset, entry->size, error))
            return FALSE;
    }
    guint64 end = tl_spill_get_size(buffer->file);
    g_array_append_val(buffer->ends, end);
    g_array_set_size(buffer->entries, 0);
    g_string_truncate(buffer->bytes, 0);
    return TRUE;
}

/* Drops the records of a sorted buffer that lie beyond the limit. */
static void cut_to_limit(Buffer *buffer, guint limit)
{
    GString *kept = g_string_new(NULL);
    g_array_set_size(buffer->entries, limit);
    for (guint i = 0; i < limit; i++) {
        Entry *entry = &g_array_index(buffer->entries, Entry, i);
        const char *record = buffer->bytes->str + entry->offset;
        *entry = (Entry){read_word((const guint8 *)record, entry->size, 0), kept->len, entry->size};
        g_string_append_len(kept, record, entry->size);
        buffer->cutoff = entry->word;
    }
    g_string_free(buffer->bytes, TRUE);
    buffer->bytes = kept;
}

guint64 tl_sorter_get_cutoff(const TlSorter *sorter, guint worker)
{
    return sorter->buffers[worker].cutoff;
}

gboolean tl_sorter_add(TlSorter *sorter, guint worker, const GString *record, GError **error)
{
    Buffer *buffer = &sorter->buffers[worker];
    if (record->len > G_MAXINT32)
        return tl_fail(error, TL_ERROR_LIMIT, _("A row is too large to sort"));
    Entry entry = {read_word((const guint8 *)record->str, record->len, 0), buffer->bytes->len, record->len};
    if (entry.word > buffer->cutoff)
        return TRUE;
    g_array_append_val(buffer->entries, entry);
    g_string_append_len(buffer->bytes, record->str, (gssize)record->len);
    if (buffer->entries->len > SPARE_RECORDS && (buffer->entries->len - SPARE_RECORDS) / 2 > sorter->limit) {
        if (!sort_buffer(worker, worker, sorter, error))
            return FALSE;
        cut_to_limit(buffer, (guint)sorter->limit);
    }
    return buffer->bytes->len + buffer->entries->len * sizeof entry < sorter->budget ||
           (sort_buffer(worker, worker, sorter, error) && write_run(buffer, sorter->task, error));
}

/* Makes the window hold `size` bytes that are not used yet. */
static gboolean fill_window(Run *run, gsize size, GError **error)
{
    gsize held = run->window->len - run->used;
    if (held >= size)
        return TRUE;
    gsize more = MIN(MAX(size - held, READ_SIZE), run->end - run->next);
    g_string_erase(run->window, 0, (gssize)run->used);
    g_string_set_size(run->window, held + more);
    run->used = 0;
    run->next += more;
    return tl_spill_read(run->buffer->file, run->next - more, run->window->str + held, more, error);
}

static gboolean advance(Run *run, GError **error)
{
    if (run->next == run->end && (run->window == NULL || run->used == run->window->len)) {
        run->record = NULL;
        return TRUE;
    }
    if (run->window == NULL) {
        const Entry *entry = &g_array_index(run->buffer->entries, Entry, run->next++);
        run->record = (const guint8 *)run->buffer->bytes->str + entry->offset;
        run->size = entry->size;
    } else {
        guint32 size;
        if (!fill_window(run, sizeof size, error))
            return FALSE;
        memcpy(&size, run->window->str + run->used, sizeof size);
        if (!fill_window(run, sizeof size + size, error))
            return FALSE;
        run->record = (const guint8 *)run->window->str + run->used + sizeof size;
        run->size = size;
        run->used += sizeof size + size;
    }
    run->word = read_word(run->record, run->size, 0);
    return TRUE;
}

static inline gboolean run_precedes(const void *first, const void *second, void *data)
{
    const Run *a = *(Run *const *)first, *b = *(Run *const *)second;
    if (a->record == NULL || b->record == NULL)
        return a->record != NULL;
    return a->word != b->word ? a->word < b->word : memcmp(a->record, b->record, MIN(a->size, b->size)) < 0;
}

static void free_run(gpointer data)
{
    Run *run = data;
    if (run->window != NULL)
        g_string_free(run->window, TRUE);
    g_free(run);
}

/* Returns their size in bytes, as written to a file. */
static guint64 list_runs(const Buffer *buffer, GPtrArray *runs)
{
    guint64 start = 0;
    for (guint i = 0; i < buffer->ends->len; i++) {
        Run run = {.buffer = buffer, .next = start, .end = g_array_index(buffer->ends, guint64, i)};
        run.window = g_string_new(NULL);
        g_ptr_array_add(runs, g_memdup2(&run, sizeof run));
        start = run.end;
    }
    g_ptr_array_add(runs, g_memdup2(&(Run){.buffer = buffer, .end = buffer->entries->len}, sizeof(Run)));
    return start + buffer->bytes->len + buffer->entries->len * sizeof(guint32);
}

gboolean tl_sorter_drain(TlSorter *sorter, TlSortedFunc func, gpointer data, GError **error)
{
    const TlTask *task = sorter->task;
    if (!tl_task_parallel(task, sorter->n_buffers, sort_buffer, sorter, error))
        return FALSE;
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(free_run);
    guint64 total = 0, done = 0;
    for (guint i = 0; i < sorter->n_buffers; i++)
        total += list_runs(&sorter->buffers[i], runs);

    Run **first = (Run **)runs->pdata;
    const TlHeap heap = {first, sizeof *first, run_precedes};
    for (guint i = 0; i < runs->len; i++)
        if (!advance(first[i], error))
            return FALSE;
    tl_heap_build(heap, runs->len);
    for (guint64 count = 0; count < sorter->limit && (*first)->record != NULL; count++) {
        done += (*first)->size + sizeof(guint32);
        if ((count % STEP_RECORDS == 0 && !tl_task_step(task, done, total, error)) ||
            !func((*first)->record, (*first)->size, data, error) || !advance(*first, error))
            return FALSE;
        tl_heap_sift_down(heap, runs->len, 0);
    }
    return TRUE;
}
