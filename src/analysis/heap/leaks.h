/* Finds the types that grew between two snapshots, and what keeps their new objects alive.
 *
 * A leak is named by the app's own type that is nearest to the root. The arrays, delegates and closures around it, and
 * the objects that it holds, are part of that leak. Only growth that has no such type is named by a type of .NET. */
#pragma once

#include "analysis/heap/paths.h"

/* The least growth that counts. A type must reach `share` of its earlier count, and one of the two pairs. */
typedef struct {
    double share;
    double many_count, many_bytes;
    double few_count, few_bytes;

    /* For a type of .NET: where the app's own static field or object holds it, and anywhere else. */
    double held_bytes;
    double framework_bytes;
} TlLeakLimits;

typedef enum {
    TL_LEAK_ROOT_STATIC,
    TL_LEAK_ROOT_TIMER,
    TL_LEAK_ROOT_LOCAL,
    TL_LEAK_ROOT_FINALIZER,
    TL_LEAK_ROOT_HANDLE,
    TL_LEAK_ROOT_UNKNOWN,
} TlLeakRoot;

/* Figures are growth. Names of types last as long as the trace. */
typedef struct {
    const char *type;
    double count;
    double bytes;
    double retained;

    TlLeakRoot root;      /* the one with most of the new objects; the rest is about the main path from it */
    double count_at_root; /* of `count` */
    char *field;          /* for a static root */
    const char *holder;   /* the app's own type that is nearest before it, or NULL */
    gboolean is_by_event;
    gboolean is_weak_value; /* it is, or lies behind, the value of a weak table */

    const char *part; /* the type under it that has most of `retained`, or NULL */
    double part_bytes;
    const char *own_part; /* the same among the app's own types, by what they retain */
    gboolean own_part_is_weak_value;
} TlLeak;

/* TlLeak, the largest first. It builds no graph unless a type has become more numerous. */
GArray *tl_heap_find_leaks(TlTrace *trace, const TlHeapSnapshot *before, const TlHeapSnapshot *after,
                           const TlLeakLimits *limits, const TlTask *task, GError **error);
