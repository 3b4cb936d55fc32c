/* Records which socket a thread reads or writes, and how long the data had been waiting to be read.
 *
 * Several tracepoints are combined into the events of the provider "socket":
 *
 *     Receive    socket local remote [waited_ns]      a thread has read data; one call may give several
 *     Received   socket local remote result protocol  a call has taken `result` bytes from an IP socket
 *     Send       socket local remote result protocol  a thread has written `result` bytes, or failed with -errno
 *     Connect    socket local remote                  a connection that the thread asked for is established
 *     Accept     socket local remote                  a thread first uses a connection that has come in
 *     Retransmit socket local remote                  in the name of the thread that used the socket last
 *
 * Data arrives in an interrupt or in the sender's thread, so arrivals and changes of state are watched on whole
 * processors. They are only kept in memory: nothing is recorded of a socket that the target does not use.
 *
 * Linux before 6.3 has the tracepoints only for Receive on TCP sockets, without `waited_ns`. */
#pragma once

#include "collect/kernel/events.h"
#include "collect/source.h"

typedef struct TlSockets TlSockets;

/* Adds those of its tracepoints that the kernel has to `events`. `is_detailed` adds Retransmit, and stacks for Send and
 * Received. */
TlSockets *tl_sockets_new(const TlSourceContext *context, TlKernelEvents *events, gboolean is_detailed);
void tl_sockets_free(TlSockets *sockets);

/* Takes a sample of an event with `is_for_sockets`, in time order. `thread` is the thread's index in the catalog, or 0
 * if it is not the target's. */
void tl_sockets_add_sample(TlSockets *sockets, const TlKernelEvent *event, gint64 time, guint32 thread,
                           const TlPerfRecord *sample);

/* Records were lost, so what is known about each socket may be out of date. */
void tl_sockets_forget(TlSockets *sockets);
