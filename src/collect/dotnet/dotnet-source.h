/* EventSource events and method names from every .NET process of the target, through their diagnostics sockets.
 *
 * Processes that start later are picked up. A launched command, and what it starts, waits before its first event until
 * it is being recorded (startup-hold.h). Activity ids are turned on with the first provider. A provider that is added
 * again, under the same name, replaces the earlier one. Method names go into the sink as symbols, not as events: all
 * that exist at the start, then each method as it is compiled, and the rest at the stop. */
#pragma once

#include "collect/dotnet/heap-snapshots.h"
#include "collect/rules/delivery.h"
#include "collect/source.h"

/* `names` asks for method names although no provider has stacks: for the stacks that the kernel records.
 * `task_event_rate` is the budget of each process in events a second (task-budget.h), or 0 for none. */
TlLiveSource *tl_dotnet_source_new(const TlSourceContext *context, gboolean names, double task_event_rate);

/* Whether each process found so far has answered the request for the providers added so far, so that what it writes
 * from now on is recorded. Keep dispatching until then before saying "started" or "updated", but not for ever: a
 * stalled process does not answer. */
gboolean tl_dotnet_source_is_settled(TlLiveSource *base);

/* The CPU time, in all, of the processes that have yet to answer or, after the stop, to finish. */
guint64 tl_dotnet_source_read_awaited_cpu(TlLiveSource *base);

/* Before the start: has a heap snapshot taken of each process once its recording has begun. */
void tl_dotnet_source_take_first_snapshots(TlLiveSource *base);

/* Has one taken of each process now. Keep dispatching while any is owed, as far as its `last_progress` is recent. */
void tl_dotnet_source_request_snapshots(TlLiveSource *base);
gboolean tl_dotnet_source_owes_snapshots(TlLiveSource *base);
const TlHeapSnapshots *tl_dotnet_source_get_snapshots(TlLiveSource *base);

/* The most bytes that a snapshot would need in any one process; 0 if no process is known. */
guint64 tl_dotnet_source_estimate_snapshot(TlLiveSource *base);

/* A TlDeliveryFunc, whose `data` is the source. */
gboolean tl_dotnet_source_get_delivery(gint64 pid, const char *provider, TlDelivery *delivery, gpointer data);

/* How many .NET processes it has been in touch with. */
guint tl_dotnet_source_get_n_processes(TlLiveSource *base);

/* For a silent provider: a name that differs from it in letter case only, among .NET's own providers and those in the
 * recorded apps' assemblies, or NULL. It reads files, and works until the source is freed. */
char *tl_dotnet_source_dup_spelling(TlLiveSource *base, const char *name);
