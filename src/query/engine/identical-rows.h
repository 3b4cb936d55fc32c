/* Finds rows of a batch whose cells are identical, down to the address of their text. It is quick, and may miss some.
 */
#pragma once

#include "base/hash.h"
#include "query/engine/source.h"

/* Sets `firsts[row]` to an earlier row that is identical and is its own first, or to `row`. `columns` says which of the
 * vectors to compare; NULL stands for the first `n_columns`. */
static inline void tl_vectors_find_identical_rows(const TlVector *vectors, const guint *columns, guint n_columns,
                                                  guint n_rows, guint16 *firsts)
{
    guint16 seen[2 * TL_BATCH_ROWS] = {0}; /* by hash: 1 + a row */
    for (guint row = 0; row < n_rows; row++) {
        guint64 hash = 0;
        for (guint i = 0; i < n_columns; i++)
            hash = tl_hash_mix(hash, vectors[columns != NULL ? columns[i] : i].cells[row].count);
        guint16 *earlier = &seen[hash % G_N_ELEMENTS(seen)];
        gboolean is_same = *earlier != 0;
        for (guint i = 0; is_same && i < n_columns; i++) {
            const TlCell *cells = vectors[columns != NULL ? columns[i] : i].cells;
            is_same = tl_cell_is_identical(&cells[row], &cells[*earlier - 1]);
        }
        if (!is_same)
            *earlier = (guint16)(row + 1);
        firsts[row] = *earlier - 1;
    }
}
