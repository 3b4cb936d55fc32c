/* A stable merge sort that starts from the runs that are in order already, since recorders write few and long ones. It
 * is inline, so that `is_less` and the size of an item are compiled into each use. */
#pragma once

#include <glib.h>
#include <string.h>

typedef struct {
    gsize item_size;
    gboolean (*is_less)(const void *a, const void *b, const void *data);
    const void *data;
} TlMergeSort;

G_ALWAYS_INLINE static inline char *tl_merge_sort_find_run_end(TlMergeSort sort, char *at, char *end)
{
    if (at == end)
        return end;
    for (at += sort.item_size; at < end && !sort.is_less(at, at - sort.item_size, sort.data);)
        at += sort.item_size;
    return at;
}

/* `spare` has room for `count` items too. Returns whichever of the two arrays holds the result. */
G_ALWAYS_INLINE static inline void *tl_merge_sort(TlMergeSort sort, void *items, void *spare, gsize count)
{
    for (gsize size = count * sort.item_size; count > 1;) {
        char *from = items, *end = from + size, *out = spare;
        for (char *left = from; left < end;) {
            char *middle = tl_merge_sort_find_run_end(sort, left, end), *right = middle;
            if (left == from && middle == end)
                return items;
            char *right_end = tl_merge_sort_find_run_end(sort, middle, end);
            for (; left < middle && right < right_end; out += sort.item_size) {
                gsize from_right = sort.is_less(right, left, sort.data) ? sort.item_size : 0;
                memcpy(out, from_right != 0 ? right : left, sort.item_size);
                right += from_right;
                left += sort.item_size - from_right;
            }
            out = mempcpy(out, left, (gsize)(middle - left));
            out = mempcpy(out, right, (gsize)(right_end - right));
            left = right_end;
        }
        items = spare;
        spare = from;
    }
    return items;
}
