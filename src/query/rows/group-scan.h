/* The first half of grouping: turns rows into sorter records, from which each group can be read in one pass.
 *
 * Every record starts with its group's key and a TlGroupRecordKind, and ends in the key's size as an ordinal. So a
 * group's tallies come first, earliest first, and tell how many values follow; the values then come in order.
 *
 *     tally   ordinals: first position, events, values, size of the order key; the order key; then terminated texts:
 *             the query, and each column's text and JSON
 *     value   its number key, and its TlDatumKind in a byte
 */
#pragma once

#include "query/events/event-column.h"
#include "query/rows/row-set.h"
#include "query/rows/sorter.h"

typedef enum {
    TL_GROUP_RECORD_TALLY,
    TL_GROUP_RECORD_VALUE,
} TlGroupRecordKind;

typedef struct {
    GPtrArray *columns;     /* TlEventColumn, prepared */
    TlEventColumn *measure; /* or NULL */
    int order_column;       /* the one that the order key is made from, or -1 to leave it empty */
    gboolean descending;
} TlGrouping;

gboolean tl_group_scan(TlRowSet *rows, const TlGrouping *grouping, TlSorter *sorter, const TlTask *task,
                       GError **error);
