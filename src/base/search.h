/* Binary search. */
#pragma once

#include <glib.h>

/* The first index below `count` for which `is_before` is false, or `count`. `is_before` is an expression in the
 * variable named `index`; it must be true for the leading entries and false for the rest.
 *
 *     gsize first_at_or_after = TL_PARTITION_POINT(n_spans, i, spans[i].start < time);
 */
#define TL_PARTITION_POINT(count, index, is_before)                                                                    \
    G_GNUC_EXTENSION({                                                                                                 \
        gsize index##_low = 0;                                                                                         \
        for (gsize index##_high = (count); index##_low < index##_high;) {                                              \
            const gsize index = index##_low + (index##_high - index##_low) / 2;                                        \
            if (is_before)                                                                                             \
                index##_low = (index) + 1;                                                                             \
            else                                                                                                       \
                index##_high = index;                                                                                  \
        }                                                                                                              \
        index##_low;                                                                                                   \
    })
