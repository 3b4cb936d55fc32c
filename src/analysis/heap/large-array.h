/* The arrays of a heap's graph. They are read in random order, so with small pages most of the time goes to looking up
 * the pages. */
#pragma once

#include <glib.h>
#include <sys/mman.h>

#define TL_HUGE_PAGE ((gsize)2 << 20)

/* Like g_malloc0_n(), and asks the kernel for huge pages. */
static inline gpointer tl_large_array_new(gsize count, gsize item_size)
{
    guint8 *array = g_malloc0_n(count, item_size);
    gsize size = count * item_size, skipped = -(guintptr)array % TL_HUGE_PAGE;
    if (size >= skipped + TL_HUGE_PAGE)
        madvise(array + skipped, (size - skipped) / TL_HUGE_PAGE * TL_HUGE_PAGE, MADV_HUGEPAGE);
    return array;
}

#define TL_NEW_LARGE(type, count) ((type *)tl_large_array_new(count, sizeof(type)))
