/* The ring buffers that all perf events of a collection write to, one for each processor. */
#pragma once

#include "collect/access.h"
#include "import/perf/records.h"

typedef struct {
    int cpu;
    int fd; /* of the event that owns it; readable when the ring is filling */
    struct perf_event_mmap_page *page;
    gsize size;          /* of the data that follows the page; a power of two */
    gboolean was_full;   /* when last found with anything in it */
    gboolean is_offline; /* its processor, at the last look */
} TlRing;

/* Shortens a record's body. `is_memory_short` asks for as much as can go without losing the event. */
typedef void (*TlRecordTrimFunc)(TlPerfRecord *record, gboolean is_memory_short);

typedef struct TlRingBacklog TlRingBacklog;

typedef struct {
    GArray *rings;                              /* TlRing */
    guint32 owner_flags;                        /* TlPerfEventFlags */
    TlRingBacklog *backlog;                     /* or NULL */
    GMutex mutex;                               /* for the backlog, `joined`, and draining or adding rings */
    guint64 joined[TL_PERF_MAX_RECORD / 8 + 1]; /* for a record that wraps around the end */
} TlRings;

typedef enum {
    TL_RINGS_SHARE_LIMIT = 1 << 0,   /* take only half of what the user may lock, since there are two sets of rings */
    TL_RINGS_LARGE_RECORDS = 1 << 1, /* for copies of stacks: larger, and readable only when half full */
} TlRingsFlags;

/* They get a size that suits the machine, or a smaller one if locked memory is short. */
TlRings *tl_rings_new(TlAccess *access, TlRingsFlags flags, GError **error);
void tl_rings_free(TlRings *rings);

/* Large records fill a ring in a fraction of a second. So that none is lost while the caller is busy, this starts a
 * thread that moves records from filling rings into a bounded backlog. tl_rings_drain() then gives those first, and
 * passes every record through `trim`, which must be thread-safe. */
void tl_rings_start_backlog(TlRings *rings, TlRecordTrimFunc trim);

/* The size of the smallest ring, in bytes. */
gsize tl_rings_get_min_size(const TlRings *rings);

/* The numbers (int) of the processors that are online, ascending. */
GArray *tl_rings_list_processors(void);

/* Adds one for a processor that has come online. Earlier TlRing pointers are then invalid. */
gboolean tl_rings_add(TlRings *rings, TlAccess *access, int cpu, GError **error);

static inline TlRing *tl_rings_get(const TlRings *rings, guint index)
{
    return &g_array_index(rings->rings, TlRing, index);
}

/* The ring of a processor, or NULL. */
TlRing *tl_rings_find(const TlRings *rings, int cpu);

/* Lends a ring's oldest record until the next call. FALSE if it is empty. */
gboolean tl_rings_peek(TlRings *rings, const TlRing *ring, TlPerfRecord *record);
void tl_ring_pop(TlRing *ring, const TlPerfRecord *peeked);

/* Gives up what each ring holds now, one ring after another. A record is lent for the call. */
void tl_rings_drain(TlRings *rings, void (*take)(TlPerfRecord record, gpointer data), gpointer data);
