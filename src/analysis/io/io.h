/* Transfers to and from disks and files, and page faults that had to read a file. One read by a program may be a row
 * of each kind, so sums make sense only within a kind. */
#pragma once

#include "query/engine/definition.h"

/* A row's id is the position of the event that started the transfer, or of its completion if the trace has no start. */
extern const TlTableDefinition tl_io_table;
