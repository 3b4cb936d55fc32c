/* Sort keys: bytes that memcmp() puts in the order of the values, for base/sort/sorter.h. No key is the start of
 * another. */
#pragma once

#include "query/table/cell.h"

/* Numbers, then text, and null last in either direction. With `any_case`, ASCII letters count as lower case. */
void tl_cell_append_key(GString *out, const TlCell *cell, gboolean descending, gboolean any_case);

/* Lists the cells whose keys may start a record that is within tl_sorter_get_cutoff(), without making the keys. */
guint tl_cells_list_within_cutoff(const TlCell *cells, guint count, gboolean descending, guint64 cutoff,
                                  guint16 *indexes);

/* The ascending key of a bare number, which takes TL_NUMBER_KEY_SIZE bytes, and the number in such a key. */
#define TL_NUMBER_KEY_SIZE 11
void tl_number_append_key(GString *out, long double number);
long double tl_number_from_key(const guint8 *key);
