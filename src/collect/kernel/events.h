/* The perf events of a collection. What a user thinks of as one event is a descriptor for each processor and, unless it
 * covers whole processors, for each thread that existed when it was opened. */
#pragma once

#include "base/hash.h"
#include "collect/kernel/rings.h"
#include "import/perf/setup.h"

typedef enum {
    TL_ROLE_OTHER,
    TL_ROLE_SWITCH,   /* sched_switch, which also names the thread that runs next */
    TL_ROLE_WAKEUP,   /* concerns the thread that is woken, whoever is running */
    TL_ROLE_CREATION, /* of a disk request or a timer (owners.h) */
    TL_ROLE_STEP,     /* a later step of one, which concerns the thread that created it */
} TlKernelRole;

typedef struct {
    int fd;
    int ring_fd; /* lent */
} TlKernelDescriptor;

typedef struct {
    TlPerfEventSpec spec; /* without thread and processor */
    TlKernelRole role;
    guint family; /* this and the next are for owners.c */
    guint step;
    char *name;                         /* "sched:sched_switch", or NULL for what is no tracepoint */
    const TlPerfTracepoint *tracepoint; /* lent, or NULL */
    const TlPerfAttr *attr;             /* lent; NULL until it is first opened */
    gboolean is_provider;               /* the user asked for it by name */
    gboolean is_for_sockets;            /* sockets.h takes its samples */
    guint file_call;                    /* if not 0, files.h takes its samples */
    gboolean is_about_all_threads;      /* it must be seen in whatever thread or interrupt it fires */
    gboolean is_on_threads;             /* rather than on whole processors */
    gboolean sees_other_threads;        /* it may also fire in threads that are not the target's */
    gboolean is_late;                   /* it was opened after the start, on the threads of that time */
    gboolean has_spoken;
    guint64 n_in_interrupts; /* samples that were left out, since they need not concern the target */
    TlRings *own_rings;      /* lent; or NULL for the common ones */
    GArray *fds;             /* TlKernelDescriptor */
} TlKernelEvent;

typedef struct {
    TlAccess *access; /* lent */
    TlRings *rings;   /* NULL until the start, and if perf events cannot be had */
    TlPerfSetup *setup;
    GPtrArray *list;      /* TlKernelEvent */
    GPtrArray *by_attr;   /* the same, lent, by the index of their attr */
    gboolean are_started; /* and so is each descriptor that is opened from now on */
    TlIdMap roots;        /* the id of a descriptor -> the thread on which it was opened */
} TlKernelEvents;

void tl_kernel_events_init(TlKernelEvents *events, TlAccess *access);
void tl_kernel_events_clear(TlKernelEvents *events);

/* These add one that is not open yet. A tracepoint that is there already is returned instead. */
TlKernelEvent *tl_kernel_events_add(TlKernelEvents *events, TlPerfEventKind kind, guint32 flags, guint64 config);
TlKernelEvent *tl_kernel_events_add_tracepoint(TlKernelEvents *events, const char *name, GError **error);

static inline TlKernelEvent *tl_kernel_events_get(const TlKernelEvents *events, guint index)
{
    return g_ptr_array_index(events->list, index);
}

/* For a sample of a tracepoint: the first moves `body` past the stack, if any, and returns that. The second returns the
 * tracepoint's data. */
TlCursor tl_kernel_event_take_stack(const TlKernelEvent *event, TlCursor *body);
TlCursor tl_kernel_event_get_data(const TlKernelEvent *event, const TlPerfRecord *sample);

/* A field of that data; 0 if it has none of this name. */
guint64 tl_kernel_event_read_number(const TlKernelEvent *event, TlCursor data, const char *name);

#define TL_KERNEL_MAX_USER_FRAMES 1024

/* Copies the frames of a sample's stack that lie outside the kernel, and returns their number. */
guint tl_kernel_event_read_user_stack(const TlKernelEvent *event, const TlPerfRecord *sample,
                                      guint64 frames[TL_KERNEL_MAX_USER_FRAMES]);

/* Opens it for a thread, or with a `tid` of -1 for all threads or for a cgroup. With a `cpu` of -1, that is on every
 * processor or on none. */
gboolean tl_kernel_events_open(TlKernelEvents *events, TlKernelEvent *event, pid_t tid, int cgroup_fd, int cpu,
                               GError **error);

/* Events are opened enabled, and the kernel discards their records until this gives them their rings. Enabling them
 * only now would miss a thread that is being created at that moment. Its creator could be missed too, for good, since
 * the kernel swaps the inherited events of related threads at a context switch. */
gboolean tl_kernel_events_start(TlKernelEvents *events, GError **error);
void tl_kernel_events_stop(TlKernelEvents *events);

/* All records that found a common ring full. FALSE on a kernel before 6.0, which does not tell. */
gboolean tl_kernel_events_count_lost(const TlKernelEvents *events, guint64 *count);
