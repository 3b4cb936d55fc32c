/* The perf events of a collection. What a user thinks of as one event is a descriptor for each processor and, unless it
 * covers whole processors, for each thread that existed when it was opened. */
#pragma once

#include "base/hash.h"
#include "collect/kernel/rings.h"
#include "import/perf/setup.h"

typedef enum {
    TL_ROLE_OTHER,
    TL_ROLE_SWITCH, /* sched_switch, which also names the thread that runs next */
    TL_ROLE_WAKEUP, /* concerns the thread that is woken, whoever is running */
} TlKernelRole;

typedef struct {
    TlPerfEventSpec spec; /* without thread and processor */
    TlKernelRole role;
    char *name;                         /* "sched:sched_switch", or NULL for what is no tracepoint */
    const TlPerfTracepoint *tracepoint; /* lent, or NULL */
    const TlPerfAttr *attr;             /* lent; NULL until it is first opened */
    gboolean is_provider;               /* the user asked for it by name */
    gboolean sees_outsiders;            /* it covers whole processors, though the target does not */
    gboolean is_late;                   /* it was opened after the start, on the threads of that time */
    gboolean has_spoken;
    TlRings *own_rings; /* lent; or NULL for the common ones */
    GArray *fds;        /* int */
} TlKernelEvent;

typedef struct {
    TlAccess *access; /* lent */
    TlRings *rings;   /* NULL until the start, and if perf events cannot be had */
    TlPerfSetup *setup;
    GPtrArray *list;    /* TlKernelEvent */
    GPtrArray *by_attr; /* the same, lent, by the index of their attr */
    TlIdMap roots;      /* the id of a descriptor -> the thread on which it was opened */
} TlKernelEvents;

void tl_kernel_events_init(TlKernelEvents *events, TlAccess *access);
void tl_kernel_events_clear(TlKernelEvents *events);

/* These add one that is not open yet. A tracepoint that is there already is returned instead. */
TlKernelEvent *tl_kernel_events_add(TlKernelEvents *events, TlPerfEventKind kind, guint32 flags, guint64 config);
TlKernelEvent *tl_kernel_events_add_tracepoint(TlKernelEvents *events, const char *name, GError **error);

/* Opens it, disabled, on every processor or on none: for a thread, or with a `tid` of -1 for all or for a cgroup. */
gboolean tl_kernel_events_open(TlKernelEvents *events, TlKernelEvent *event, pid_t tid, int cgroup_fd, GError **error);

/* Enabling leaves alone an event that waits for an exec. */
void tl_kernel_event_set_enabled(const TlKernelEvent *event, gboolean enabled);

/* All records that found a common ring full. FALSE on a kernel before 6.0, which does not tell. */
gboolean tl_kernel_events_count_lost(const TlKernelEvents *events, guint64 *count);
