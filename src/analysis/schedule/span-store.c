#include "analysis/schedule/span-store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIN_REGION_SIZE ((gsize)32 << 20)
#define COPY_STEP ((gsize)4 << 20)
#define MIN_HOLE_SIZE ((gsize)256 << 10)
#define MAX_RESIDENT_BYTES (48 << 20)
#define USES_PER_CHECK 64

typedef struct {
    guint8 *start;
    guint8 *end;
} Region;

struct TlSpanStore {
    gsize memory_left;
    GArray *regions; /* Region: the mapped parts of the scratch file */
    Region unused;   /* the rest of the last of those */
    int fd;          /* of the scratch file, or -1 */
    guint64 file_size;
    Region borrowed;     /* in a memo file */
    gint least_resident; /* atomic: the process's pages of files, since pages were last given back */
};

TlSpanStore *tl_span_store_new(void)
{
    TlSpanStore store = {tl_spill_get_budget() / 2, g_array_new(FALSE, FALSE, sizeof(Region)), .fd = -1};
    return g_memdup2(&store, sizeof store);
}

void tl_span_store_free(TlSpanStore *store)
{
    for (guint i = 0; i < store->regions->len; i++) {
        Region region = g_array_index(store->regions, Region, i);
        munmap(region.start, (gsize)(region.end - region.start));
    }
    if (store->fd >= 0)
        close(store->fd);
    g_array_unref(store->regions);
    g_free(store);
}

static gsize get_page_size(void)
{
    return (gsize)sysconf(_SC_PAGESIZE);
}

/* Concerns the whole pages within the region. */
static void advise(Region region, int advice)
{
    gsize size = (gsize)(region.end - region.start), skipped = -(guintptr)region.start % get_page_size();
    if (size > skipped)
        madvise(region.start + skipped, (size - skipped) / get_page_size() * get_page_size(), advice);
}

/* It is the third number of statm. */
static gint count_resident_file_pages(void)
{
    static gsize descriptor; /* plus 2 */
    if (g_once_init_enter(&descriptor))
        g_once_init_leave(&descriptor, (gsize)(open("/proc/self/statm", O_RDONLY | O_CLOEXEC) + 2));
    char text[128] = "", *at = text;
    gint64 count = 0;
    if (pread((int)descriptor - 2, text, sizeof text - 1, 0) > 0)
        for (guint i = 0; i < 3; i++)
            count = strtoll(at, &at, 10);
    return (gint)MIN(count, G_MAXINT);
}

static void bound_resident_pages(TlSpanStore *store)
{
    gint resident = count_resident_file_pages(), least = g_atomic_int_get(&store->least_resident);
    if (resident < least)
        g_atomic_int_set(&store->least_resident, resident);
    if (resident - least < MAX_RESIDENT_BYTES / (gint)get_page_size())
        return;
    for (guint i = 0; i < store->regions->len; i++)
        advise(g_array_index(store->regions, Region, i), MADV_DONTNEED);
    advise(store->borrowed, MADV_DONTNEED);
    g_atomic_int_set(&store->least_resident, count_resident_file_pages());
}

void tl_span_store_note_use(TlSpanStore *store)
{
    static _Thread_local guint n_uses;
    if ((store->file_size > 0 || store->borrowed.start != NULL) && ++n_uses % USES_PER_CHECK == 0)
        bound_resident_pages(store);
}

static gboolean holds(Region region, gconstpointer items)
{
    return (guintptr)items >= (guintptr)region.start && (guintptr)items < (guintptr)region.end;
}

static gboolean is_mapped(const TlSpanStore *store, gconstpointer items)
{
    for (guint i = 0; i < store->regions->len; i++)
        if (holds(g_array_index(store->regions, Region, i), items))
            return TRUE;
    return holds(store->borrowed, items);
}

/* The space is reserved first, since a mapped write to a full disk is a signal and not an error. */
static gboolean add_region(TlSpanStore *store, gsize size)
{
    size = MAX(size + -size % get_page_size(), MIN_REGION_SIZE);
    store->fd = store->fd >= 0 ? store->fd : tl_file_open_scratch(NULL);
    if (store->fd < 0 || posix_fallocate(store->fd, (off_t)store->file_size, (off_t)size) != 0)
        return FALSE;
    guint8 *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, store->fd, (off_t)store->file_size);
    if (start == MAP_FAILED)
        return FALSE;
    store->file_size += size;
    store->unused = (Region){start, start + size};
    g_array_append_val(store->regions, store->unused);
    return TRUE;
}

/* NULL if the disk has no room, and then it is not tried again. */
static guint8 *allocate_in_file(TlSpanStore *store, gsize size)
{
    if ((gsize)(store->unused.end - store->unused.start) < size && !add_region(store, size)) {
        store->memory_left = G_MAXSIZE;
        return NULL;
    }
    store->unused.start += size;
    return store->unused.start - size;
}

gpointer tl_span_store_grow(TlSpanStore *store, gpointer items, guint32 *room, gsize item_size)
{
    gsize old_size = *room * item_size, n_more = *room / 8 + 64 / item_size;
    gboolean was_mapped = is_mapped(store, items);
    if (!was_mapped && n_more * item_size <= store->memory_left) {
        store->memory_left -= n_more * item_size;
        *room += (guint32)n_more;
        return g_realloc_n(items, *room, item_size);
    }
    *room = (guint32)MIN(2 * (guint64)*room + 8, G_MAXUINT32);
    guint8 *old = items,
           *moved = store->memory_left < G_MAXSIZE / 2 ? allocate_in_file(store, *room * item_size) : NULL;
    moved = moved != NULL ? moved : g_malloc_n(*room, item_size);
    for (gsize done = 0; done < old_size; done += COPY_STEP) {
        memcpy(moved + done, old + done, MIN(COPY_STEP, old_size - done));
        bound_resident_pages(store);
    }
    if (!was_mapped)
        g_free(old);
    else if (old_size >= MIN_HOLE_SIZE)
        advise((Region){old, old + old_size}, MADV_REMOVE);
    return moved;
}

gpointer tl_span_store_trim(TlSpanStore *store, gpointer items, gsize size)
{
    return is_mapped(store, items) ? items : g_realloc(items, size);
}

gpointer tl_span_store_transfer(TlSpanStore *store, TlMemoFile *file, gpointer items, gsize size)
{
    if (!tl_memo_file_is_reading(file)) {
        for (gsize done = 0; done < size; done += COPY_STEP) {
            tl_memo_file_view(file, (const guint8 *)items + done, MIN(COPY_STEP, size - done));
            bound_resident_pages(store);
        }
        return items;
    }
    guint8 *stored = size > 0 ? (guint8 *)tl_memo_file_view(file, NULL, size) : NULL;
    if (stored != NULL)
        store->borrowed = (Region){store->borrowed.start != NULL ? store->borrowed.start : stored, stored + size};
    tl_span_store_note_use(store);
    return stored;
}
