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

typedef struct {
    GArray *rings;                              /* TlRing */
    guint32 owner_flags;                        /* TlPerfEventFlags */
    guint64 joined[TL_PERF_MAX_RECORD / 8 + 1]; /* for a record that wraps around the end */
} TlRings;

typedef enum {
    TL_RINGS_ALONE,
    TL_RINGS_BESIDE_COPIES, /* this and the next each take half of what the user may lock */
    TL_RINGS_FOR_COPIES,
} TlRingsUse;

/* They get a size that suits the machine, or a smaller one if locked memory is short. */
TlRings *tl_rings_new(TlAccess *access, TlRingsUse use, GError **error);
void tl_rings_free(TlRings *rings);

/* The numbers (int) of the processors that are online, ascending. */
GArray *tl_rings_list_processors(void);

/* Adds one for a processor that has come online. Earlier TlRing pointers are then invalid. */
gboolean tl_rings_add(TlRings *rings, TlAccess *access, int cpu, GError **error);

static inline TlRing *tl_rings_get(const TlRings *rings, guint index)
{
    return &g_array_index(rings->rings, TlRing, index);
}

/* That of a processor, or NULL. */
TlRing *tl_rings_find(const TlRings *rings, int cpu);

/* Lends a ring's oldest record until the next call. FALSE if it is empty. */
gboolean tl_rings_peek(TlRings *rings, const TlRing *ring, TlPerfRecord *record);
void tl_ring_pop(TlRing *ring, const TlPerfRecord *peeked);

/* Gives up what each ring holds now, one ring after another. A record is lent for the call. */
void tl_rings_drain(TlRings *rings, void (*take)(TlPerfRecord record, gpointer data), gpointer data);
