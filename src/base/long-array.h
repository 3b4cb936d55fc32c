/* An array that may outgrow memory. Past a megabyte or two it moves into a mapped scratch file, of which only the parts
 * in use are resident. Where the disk has no room for that, it stays in memory. */
#pragma once

#include <glib.h>

/* Starts out zeroed, but for `item_size`. */
typedef struct {
    gsize item_size;
    guint8 *data; /* moves when the array grows */
    gsize len;
    gsize capacity;
    gboolean mapped;
    int fd; /* -1 if it is borrowed */
} TlLongArray;

#define tl_long_array_index(array, type, index) (((type *)(void *)(array)->data)[index])

/* An array of items that lie in a file which the caller has mapped read-only. It cannot be changed. */
static inline TlLongArray tl_long_array_borrow(const void *items, gsize count, gsize item_size)
{
    return (TlLongArray){item_size, (guint8 *)items, count, count, TRUE, -1};
}

/* Returns the item's index. */
gsize tl_long_array_append(TlLongArray *array, const void *item);
void tl_long_array_append_many(TlLongArray *array, const void *items, gsize count);

/* Gives an empty array `count` items. They are not set, and take no memory until they are. */
void tl_long_array_allocate(TlLongArray *array, gsize count);

/* Gives resident pages back to the system; they return when used. Appending does so by itself, and a reader of much of
 * the array should now and then. Any thread may call it. */
void tl_long_array_shed(const TlLongArray *array);

void tl_long_array_clear(TlLongArray *array);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlLongArray, tl_long_array_clear)
