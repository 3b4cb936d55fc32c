/* Hints for memory that one thread fills and another reads. A line that lies in another core's cache takes as long to
 * arrive as one from main memory. The address is `base` plus `offset`, and may lie outside any array. */
#pragma once

#include <glib.h>

#define TL_CACHE_LINE 64

static inline void tl_prefetch(const void *base, gsize offset)
{
    __builtin_prefetch((const void *)((guintptr)base + offset)); // NOLINT(performance-no-int-to-ptr)
}

static inline void tl_prefetch_to_write(const void *base, gsize offset)
{
#ifdef __x86_64__
    /* The builtin gives a hint for reading here, unless the whole program is built for newer processors. */
    __asm__("prefetchw (%0)" : : "r"((guintptr)base + offset));
#else
    __builtin_prefetch((const void *)((guintptr)base + offset), 1);
#endif
}
