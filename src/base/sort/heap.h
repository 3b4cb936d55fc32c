/* A binary heap in the caller's array, with the least item first. The functions are inline, so that `is_less` and the
 * size of an item are compiled into each use. */
#pragma once

#include <glib.h>
#include <string.h>

#define TL_MAX_HEAP_ITEM 64

typedef struct {
    void *items;
    gsize item_size; /* at most TL_MAX_HEAP_ITEM */
    gboolean (*is_less)(const void *a, const void *b, void *data);
    void *data;
} TlHeap;

static inline void *tl_heap_get(TlHeap heap, gsize index)
{
    return (char *)heap.items + index * heap.item_size;
}

static inline void tl_heap_swap(TlHeap heap, gsize a, gsize b)
{
    char saved[TL_MAX_HEAP_ITEM];
    memcpy(saved, tl_heap_get(heap, a), heap.item_size);
    memcpy(tl_heap_get(heap, a), tl_heap_get(heap, b), heap.item_size);
    memcpy(tl_heap_get(heap, b), saved, heap.item_size);
}

/* Restores the order of `count` items after the one at `index` was replaced, or has become greater. */
G_ALWAYS_INLINE static inline void tl_heap_sift_down(TlHeap heap, gsize count, gsize index)
{
    for (gsize child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count && heap.is_less(tl_heap_get(heap, child + 1), tl_heap_get(heap, child), heap.data);
        if (!heap.is_less(tl_heap_get(heap, child), tl_heap_get(heap, index), heap.data))
            return;
        tl_heap_swap(heap, index, child);
    }
}

/* Makes a heap of `count` items that are in any order. */
G_ALWAYS_INLINE static inline void tl_heap_build(TlHeap heap, gsize count)
{
    for (gsize index = count / 2; index-- > 0;)
        tl_heap_sift_down(heap, count, index);
}
