/* Sort keys: bytes that memcmp() puts in the order of the values, for base/sorter.h. No key is the start of another. */
#pragma once

#include "query/table/cell.h"

/* Numbers, then text, and null last in either direction. With `any_case`, ASCII letters count as lower case. */
void tl_cell_append_key(GString *out, const TlCell *cell, gboolean descending, gboolean any_case);

/* A lower bound, quick to find, for the first eight bytes of a record that starts with the cell's key. */
guint64 tl_cell_get_least_key_start(const TlCell *cell, gboolean descending);

/* The ascending key of a bare number, which takes TL_NUMBER_KEY_SIZE bytes, and the number in such a key. */
#define TL_NUMBER_KEY_SIZE 11
void tl_number_append_key(GString *out, long double number);
long double tl_number_from_key(const guint8 *key);
