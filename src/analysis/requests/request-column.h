/* The column `request` of tables whose rows are events. */
#pragma once

#include "query/events/extensions.h"

/* The id of the request whose waterfall has the event as an exception; or else of the one whose activity it lies in; or
 * else of the one for which its thread was working. */
extern const TlComputedColumn tl_column_request;
