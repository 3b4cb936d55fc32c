/* Goes through the events of heap snapshots (data/bindings/heap.bindings), and through the entries of each. */
#pragma once

#include "facts/binder.h"
#include "facts/stretch.h"

typedef enum {
    TL_HEAP_BEGIN,
    TL_HEAP_END,
    TL_HEAP_GC_START,
    TL_HEAP_GC_STOP,
    TL_HEAP_TYPES,
    TL_HEAP_OBJECTS,
    TL_HEAP_REFERENCES,
    TL_HEAP_ROOTS,
    TL_HEAP_STATICS,
    TL_HEAP_WEAK_VALUES,
    TL_HEAP_N_KINDS,
} TlHeapKind;

typedef enum {
    TL_HEAP_ADDRESS,
    TL_HEAP_SIZE,
    TL_HEAP_TYPE,
    TL_HEAP_MODULE,
    TL_HEAP_N_REFERENCES,
    TL_HEAP_KEY,
    TL_HEAP_ROOT_KIND, /* a TlHeapRootKind */
    TL_HEAP_FLAGS,     /* a TlHeapFlag */
    TL_HEAP_NAME,
    TL_HEAP_MULTIPLIER,
    TL_HEAP_N_ENTRY_MEMBERS,

    /* These are members of the event as a whole. */
    TL_HEAP_INDEX = TL_HEAP_N_ENTRY_MEMBERS,
    TL_HEAP_ROOT,
    TL_HEAP_LOST,
    TL_HEAP_N_MEMBERS,
} TlHeapMember;

typedef enum {
    TL_HEAP_ROOT_LOCAL,
    TL_HEAP_ROOT_FINALIZER,
    TL_HEAP_ROOT_HANDLE,
    TL_HEAP_ROOT_OTHER,
} TlHeapRootKind;

typedef enum {
    TL_HEAP_FLAG_NONE,
    TL_HEAP_FLAG_WEAK,
    TL_HEAP_FLAG_COM,
    TL_HEAP_FLAG_PINNED,
    TL_HEAP_FLAG_THREAD,
    TL_HEAP_FLAG_DELEGATE,
} TlHeapFlag;

extern const TlFactSet tl_heap_facts;

typedef struct {
    TlFact fact; /* for the members of the event as a whole */
    guint64 position;
    guint32 process;
    guint32 n_entries;
} TlHeapEvent;

typedef struct {
    guint64 numbers[TL_HEAP_N_ENTRY_MEMBERS]; /* 0 for a member that it lacks */
    const TlValue *name;                      /* or NULL */
    double multiplier;                        /* 1 if it has none */
} TlHeapEntry;

typedef struct TlHeapWalk TlHeapWalk;

/* The trace and task are lent. */
TlHeapWalk *tl_heap_walk_new(TlTrace *trace, TlFactKinds wanted, TlStretch range, const TlTask *task);
void tl_heap_walk_free(TlHeapWalk *walk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlHeapWalk, tl_heap_walk_free)

/* NULL at the end, or once the task is cancelled. Both lend their result until the next call. */
const TlHeapEvent *tl_heap_walk_next(TlHeapWalk *walk);

/* The next entry of that event, or NULL. */
const TlHeapEntry *tl_heap_walk_next_entry(TlHeapWalk *walk);
