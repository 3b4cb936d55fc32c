#include "collect/kernel/rings.h"

#include "base/bounds.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define SIZE_OF_ALL (16 << 20)
#define MIN_SIZE (512 << 10) /* what the kernel lets anyone lock for each processor */
#define MAX_SIZE (4 << 20)
#define LARGE_RECORD 2048

#define BACKLOG_INTERVAL_US (25 * G_TIME_SPAN_MILLISECOND)
#define BACKLOG_SHORT_BYTES (8 << 20) /* from here on, records are trimmed as far as possible */
#define BACKLOG_MAX_BYTES (16 << 20)  /* from here on, they stay in the rings */

struct TlRingBacklog {
    TlRecordTrimFunc trim;
    GByteArray *records;
    GThread *thread;
    GCond stop_requested;
    gboolean must_stop;
};

static gsize get_page_size(void)
{
    return (gsize)sysconf(_SC_PAGESIZE);
}

/* The file lists ranges: "0-3,6". */
GArray *tl_rings_list_processors(void)
{
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(int));
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/sys/devices/system/cpu/online", &text, NULL, NULL))
        text = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    for (char *at = text; g_ascii_isdigit(*at); at += *at == ',') {
        int cpu = (int)strtol(at, &at, 10);
        int last = *at == '-' ? (int)strtol(at + 1, &at, 10) : cpu;
        for (; cpu <= last && cpu < TL_MAX_CPUS; cpu++)
            g_array_append_val(cpus, cpu);
    }
    return cpus;
}

static void unmap_all(TlRings *rings)
{
    for (guint i = 0; i < rings->rings->len; i++) {
        TlRing *ring = tl_rings_get(rings, i);
        if (ring->page != NULL)
            munmap(ring->page, get_page_size() + ring->size);
        ring->page = NULL;
    }
}

static gboolean map(TlRing *ring, gsize size)
{
    void *memory = mmap(NULL, get_page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED)
        return FALSE;
    madvise(memory, get_page_size() + size, MADV_DONTFORK);
    ring->page = memory;
    ring->size = size;
    return TRUE;
}

static gboolean map_all(TlRings *rings, gsize size)
{
    for (guint i = 0; i < rings->rings->len; i++) {
        if (!map(tl_rings_get(rings, i), size)) {
            int number = errno;
            unmap_all(rings);
            errno = number;
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean fail_to_map(GError **error)
{
    return tl_fail_errno(error, N_("Cannot lock memory for the kernel's buffers (see ulimit -l)"));
}

/* The rings belong to events on our own process. That needs the fewest rights, and they outlast every target. */
static TlRing open_owner(const TlRings *rings, TlAccess *access, int cpu, GError **error)
{
    TlPerfEventSpec spec = {TL_PERF_EVENT_RING, rings->owner_flags, 0, getpid(), cpu};
    return (TlRing){.cpu = cpu, .fd = tl_access_open_perf_event(access, &spec, -1, error)};
}

static gboolean open_owners(TlRings *rings, TlAccess *access, GError **error)
{
    g_autoptr(GArray) cpus = tl_rings_list_processors();
    for (guint i = 0; i < cpus->len; i++) {
        TlRing ring = open_owner(rings, access, g_array_index(cpus, int, i), error);
        if (ring.fd < 0)
            return FALSE;
        g_array_append_val(rings->rings, ring);
    }
    return cpus->len > 0 || tl_fail(error, TL_ERROR_IO, N_("The kernel lists no processor"));
}

gboolean tl_rings_add(TlRings *rings, TlAccess *access, int cpu, GError **error)
{
    TlRing ring = open_owner(rings, access, cpu, error);
    if (ring.fd < 0)
        return FALSE;
    if (!map(&ring, tl_rings_get(rings, 0)->size) && !map(&ring, MIN_SIZE)) {
        fail_to_map(error);
        close(ring.fd);
        return FALSE;
    }
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&rings->mutex);
    guint index = 0;
    while (index < rings->rings->len && tl_rings_get(rings, index)->cpu < cpu)
        index++;
    g_array_insert_val(rings->rings, index, ring);
    return TRUE;
}

static guint64 choose_size(guint n_cpus, TlRingsFlags flags)
{
    struct rlimit limit;
    guint64 total = SIZE_OF_ALL, factor = flags & TL_RINGS_LARGE_RECORDS ? 2 : 1;
    gboolean is_limited = geteuid() != 0 && getrlimit(RLIMIT_MEMLOCK, &limit) == 0;
    if (is_limited)
        total = MIN(total, limit.rlim_cur / (flags & TL_RINGS_SHARE_LIMIT ? 2 : 1));
    guint64 least = is_limited && flags & TL_RINGS_SHARE_LIMIT ? MIN_SIZE : MIN_SIZE * factor;
    return CLAMP(total / n_cpus, least, MAX_SIZE * factor);
}

TlRings *tl_rings_new(TlAccess *access, TlRingsFlags flags, GError **error)
{
    TlRings *rings = g_new0(TlRings, 1);
    g_mutex_init(&rings->mutex);
    rings->rings = g_array_new(FALSE, FALSE, sizeof(TlRing));
    rings->owner_flags = TL_PERF_EVENT_USER_ONLY | (flags & TL_RINGS_LARGE_RECORDS ? TL_PERF_EVENT_STACKS : 0);
    if (open_owners(rings, access, error)) {
        guint64 wanted = choose_size(rings->rings->len, flags);
        gsize size = get_page_size();
        while (size * 2 <= wanted)
            size *= 2;
        for (; size >= get_page_size(); size /= 2) {
            if (map_all(rings, size))
                return rings;
        }
        fail_to_map(error);
    }
    tl_rings_free(rings);
    return NULL;
}

static void stop_backlog(TlRings *rings)
{
    TlRingBacklog *backlog = rings->backlog;
    g_mutex_lock(&rings->mutex);
    backlog->must_stop = TRUE;
    g_cond_signal(&backlog->stop_requested);
    g_mutex_unlock(&rings->mutex);
    g_thread_join(backlog->thread);
    g_cond_clear(&backlog->stop_requested);
    g_byte_array_unref(backlog->records);
    g_free(backlog);
}

void tl_rings_free(TlRings *rings)
{
    if (rings->backlog != NULL)
        stop_backlog(rings);
    g_mutex_clear(&rings->mutex);
    unmap_all(rings);
    for (guint i = 0; i < rings->rings->len; i++)
        close(tl_rings_get(rings, i)->fd);
    g_array_unref(rings->rings);
    g_free(rings);
}

gsize tl_rings_get_min_size(const TlRings *rings)
{
    gsize size = G_MAXSIZE;
    for (guint i = 0; i < rings->rings->len; i++)
        size = MIN(size, tl_rings_get(rings, i)->size);
    return size;
}

TlRing *tl_rings_find(const TlRings *rings, int cpu)
{
    for (guint i = MIN((guint)cpu + 1, rings->rings->len); i-- > 0;) {
        if (tl_rings_get(rings, i)->cpu == cpu)
            return tl_rings_get(rings, i);
    }
    return NULL;
}

/* Records are multiples of 8 bytes, so a header never wraps. */
static gboolean read_record(TlRings *rings, const TlRing *ring, guint64 tail, guint64 head, TlPerfRecord *record)
{
    const guint8 *bytes = (const guint8 *)ring->page + ring->page->data_offset;
    gsize offset = tail & (ring->size - 1), before_end = ring->size - offset;
    struct perf_event_header header;
    if (tail == head)
        return FALSE;
    memcpy(&header, bytes + offset, sizeof header);
    if (header.size < sizeof header || header.size > head - tail)
        return FALSE;
    TlCursor cursor = tl_cursor(header.size <= before_end ? bytes + offset : (guint8 *)rings->joined, header.size);
    if (header.size > before_end) {
        memcpy(rings->joined, bytes + offset, before_end);
        memcpy((guint8 *)rings->joined + before_end, bytes, header.size - before_end);
    }
    *record = tl_perf_record_read(&cursor);
    return TRUE;
}

static guint64 get_head(const TlRing *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static gsize get_size(const TlPerfRecord *record)
{
    return TL_PERF_HEADER_SIZE + tl_cursor_left(&record->body);
}

gboolean tl_rings_peek(TlRings *rings, const TlRing *ring, TlPerfRecord *record)
{
    return read_record(rings, ring, ring->page->data_tail, get_head(ring), record);
}

void tl_ring_pop(TlRing *ring, const TlPerfRecord *peeked)
{
    __atomic_store_n(&ring->page->data_tail, ring->page->data_tail + get_size(peeked), __ATOMIC_RELEASE);
}

static void drain_ring(TlRings *rings, TlRing *ring, void (*take)(TlPerfRecord record, gpointer data), gpointer data)
{
    const TlRingBacklog *backlog = rings->backlog;
    guint64 head = get_head(ring), tail = ring->page->data_tail;
    if (head == tail)
        return;
    ring->was_full = head - tail + (backlog != NULL ? TL_PERF_MAX_RECORD : LARGE_RECORD) > ring->size;
    for (TlPerfRecord record; read_record(rings, ring, tail, head, &record);) {
        tail += get_size(&record);
        if (backlog != NULL)
            backlog->trim(&record, backlog->records->len >= BACKLOG_SHORT_BYTES);
        take(record, data);
    }
    __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}

void tl_rings_drain(TlRings *rings, void (*take)(TlPerfRecord record, gpointer data), gpointer data)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&rings->mutex);
    if (rings->backlog != NULL && rings->backlog->records->len > 0) {
        g_autoptr(GByteArray) records = rings->backlog->records;
        rings->backlog->records = g_byte_array_new();
        for (TlCursor cursor = tl_cursor(records->data, records->len); tl_cursor_left(&cursor) > 0;)
            take(tl_perf_record_read(&cursor), data);
    }
    for (guint i = 0; i < rings->rings->len; i++)
        drain_ring(rings, tl_rings_get(rings, i), take, data);
}

static void add_to_backlog(TlPerfRecord record, gpointer records)
{
    struct perf_event_header header = {record.type, record.misc, (guint16)get_size(&record)};
    g_byte_array_append(records, (const guint8 *)&header, sizeof header);
    g_byte_array_append(records, record.body.at, (guint)tl_cursor_left(&record.body));
}

static gpointer run_backlog(gpointer data)
{
    TlRings *rings = data;
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&rings->mutex);
    TlRingBacklog *backlog = rings->backlog;
    while (!backlog->must_stop) {
        for (guint i = 0; i < rings->rings->len && backlog->records->len < BACKLOG_MAX_BYTES; i++) {
            TlRing *ring = tl_rings_get(rings, i);
            if (get_head(ring) - ring->page->data_tail > ring->size / 8)
                drain_ring(rings, ring, add_to_backlog, backlog->records);
        }
        g_cond_wait_until(&backlog->stop_requested, &rings->mutex, g_get_monotonic_time() + BACKLOG_INTERVAL_US);
    }
    return NULL;
}

void tl_rings_start_backlog(TlRings *rings, TlRecordTrimFunc trim)
{
    rings->backlog = g_new0(TlRingBacklog, 1);
    rings->backlog->trim = trim;
    rings->backlog->records = g_byte_array_new();
    g_cond_init(&rings->backlog->stop_requested);
    rings->backlog->thread = g_thread_new("ring-backlog", run_backlog, rings);
}
