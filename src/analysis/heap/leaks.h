/* Finds the types that grew between two snapshots, and what keeps their new objects alive.
 *
 * A leak is named by the app's own type that is nearest to the root. The arrays, delegates and closures around it, and
 * the objects that it holds, are part of that leak. Only growth that has no such type is named by a type of .NET. */
#pragma once

#include "analysis/heap/paths.h"

/* The least growth that counts. A type must reach one of the two pairs. */
typedef struct {
    double many_count, many_bytes;
    double few_count, few_bytes;

    /* For a type of .NET: where the app holds it, and anywhere else. An array
     * that only became longer must be held by the app, and reach the second. */
    double held_bytes;
    double framework_bytes;
} TlLeakLimits;

typedef enum {
    TL_LEAK_ROOT_STATIC,
    TL_LEAK_ROOT_HOST, /* the host, services or server of the app, which some static field of .NET leads to */
    TL_LEAK_ROOT_TIMER,
    TL_LEAK_ROOT_LOCAL,
    TL_LEAK_ROOT_UNNAMED_STATIC, /* probably: it is an array of objects under a local variable or a handle */
    TL_LEAK_ROOT_FINALIZER,
    TL_LEAK_ROOT_HANDLE,
    TL_LEAK_ROOT_UNKNOWN,
} TlLeakRoot;

/* How the holder, or else the root, refers to the objects. */
typedef enum {
    TL_LEAK_BY_FIELD,
    TL_LEAK_BY_EVENT,
    TL_LEAK_BY_WEAK_TABLE,
    TL_LEAK_BY_TIMERS,
    TL_LEAK_BY_CANCELLATION, /* callbacks that are registered with a CancellationToken */
    TL_LEAK_BY_DISPOSABLES,  /* of a scope of dependency injection */
} TlLeakMeans;

/* Figures are growth. Names of types last as long as the trace. */
typedef struct {
    const char *type;
    double count;
    double bytes;
    double retained;
    gboolean is_resized; /* arrays became longer, and hardly more numerous */

    TlLeakRoot root;      /* the one with most of the new objects; the rest is about the main path from it */
    double count_at_root; /* of `count` */
    double earlier_count; /* how many that root had before */
    char *field;          /* for a static root */
    const char *holder;   /* the app's own type that is nearest before it, or NULL */
    TlLeakMeans means;
    gboolean is_in_framework; /* nothing on that path, nor the type, points to the app */
    gboolean is_shared;       /* they would stay alive without that path */
    const char *container;    /* the collection, cache or channel of .NET that they are in, or NULL */

    const char *part; /* the type under it that has most of `retained`, or NULL */
    double part_bytes;
    const char *own_part; /* the same among the app's own types, by what they retain */
    gboolean own_part_is_weak_value;
} TlLeak;

/* TlLeak, the largest first. Whether one is more than a cache that fills is for the caller to judge. */
GArray *tl_heap_find_leaks(TlTrace *trace, const TlHeapSnapshot *before, const TlHeapSnapshot *after,
                           const TlLeakLimits *limits, const TlTask *task, GError **error);
