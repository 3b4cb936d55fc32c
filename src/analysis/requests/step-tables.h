/* The steps of requests as tables. A row's id is the number of its request, or 0. */
#pragma once

#include "query/engine/definition.h"

/* In both, a name in a query that is no column of steps chooses requests. */
extern const TlTableDefinition tl_request_steps_table;

/* The SQL commands and outgoing calls of requests, and then those made outside any request. The text filter is sought
 * in the calls' own text, and a query on requests leaves out the calls outside them. */
extern const TlTableDefinition tl_calls_table;

/* The waterfalls of a list of requests, in its order. */
TlRowSource *tl_request_steps_new_source(TlTrace *trace, const GArray *numbers, const TlTask *task, GError **error);
