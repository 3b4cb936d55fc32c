/* What .NET programs allocated: a row for each sample that the runtime took, with the bytes that it stands for. */
#pragma once

#include "query/engine/definition.h"

extern const TlTableDefinition tl_allocations_table;
