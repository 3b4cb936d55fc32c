/* The first half of grouping: turns rows into sorter records. Private to this folder.
 *
 * Every record starts with its group's key, a TlGroupRecordKind and the side, and ends in the key's size. Numbers are
 * ordinals (base/sort/sorter.h).
 *
 *     tally   its first position, its rows and their values of the last column; then the cells that are no measures
 *     value   the column, the value's number key, its TlCellKind in a byte, and how many rows have it
 */
#pragma once

#include "base/sort/sorter.h"
#include "query/engine/groups.h"

typedef enum {
    TL_GROUP_RECORD_TALLY,
    TL_GROUP_RECORD_VALUE,
} TlGroupRecordKind;

gboolean tl_group_scan(const TlGrouping *grouping, guint side, TlSorter *sorter, const TlTask *task, GError **error);

/* A cell as bytes that only this process can read back. Reading steps over them; the cell points into them and into
 * `storage`. */
void tl_cell_append_bytes(GString *out, const TlCell *cell);
TlCell tl_cell_read_bytes(const char **at, TlVector *storage);
