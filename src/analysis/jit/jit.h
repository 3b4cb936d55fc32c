/* The methods that .NET runtimes compiled: a row for each compilation.
 *
 * A compilation lasts from its Start to the load of that method's code on the same thread. It can run a class
 * constructor, and so have other compilations inside it. Their time is left out of its `self_ms`, which adds up.
 */
#pragma once

#include "query/engine/definition.h"

/* A row's event is its Start, if the trace lists that. */
extern const TlTableDefinition tl_jit_table;
