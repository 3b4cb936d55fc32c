/* The waits of threads for locks, wait handles and futexes.
 *
 * One wait can write the events of several kinds, nested: a contended lock waits on a handle, which waits on a futex.
 * Only the outermost is a row, so no time counts twice. The waits inside a Start that never stops are rows of their
 * own, because its Stop may have been lost, and because the runtime writes none for a lock that it gives up on.
 */
#pragma once

#include "query/engine/definition.h"

/* A row's event is its Start, if the trace lists that. */
extern const TlTableDefinition tl_locks_table;
