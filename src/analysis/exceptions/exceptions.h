/* The exceptions that .NET programs threw: a row for each throw, whether or not it was caught. */
#pragma once

#include "query/engine/definition.h"

/* A row's id is the position of its event. */
extern const TlTableDefinition tl_exceptions_table;
