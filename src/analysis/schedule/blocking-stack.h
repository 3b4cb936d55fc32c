/* The column HasBlockingStack: whether the trace has the stack with which a context switch's old thread stopped. */
#pragma once

#include "query/events/extensions.h"

extern const TlComputedColumn tl_column_blocking_stack;
