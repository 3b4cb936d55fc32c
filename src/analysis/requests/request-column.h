/* The column `request` of tables whose rows are events. */
#pragma once

#include "query/events/extensions.h"

/* The id of the request whose waterfall has the event as an exception; or else of the one whose activity it lies in; or
 * else of the one for which its thread was working. */
extern const TlComputedColumn tl_column_request;

/* The `computed` of a TlEventTable: tl_column_request, and pointers to any other columns. */
#define TL_COMPUTED_COLUMNS(...)                                                                                       \
    ((const TlComputedColumn *const[]){&tl_column_request, __VA_ARGS__ __VA_OPT__(, ) NULL})

/* The last columns of such a table. */
// clang-format off
#define TL_EVENT_OWNER_COLUMNS \
    {"process", N_("Process"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS}, \
    {"pid", N_("Process ID"), TL_CELL_INTEGER}, \
    {"tid", N_("Thread ID"), TL_CELL_INTEGER}, \
    {"machine", N_("Machine"), TL_CELL_TEXT}, \
    {"request", N_("Request"), TL_CELL_INTEGER}
// clang-format on
