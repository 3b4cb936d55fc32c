#include "base/long-array.h"

#include "base/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEP_BYTES ((gsize)2 << 20)

/* The space is reserved first, since a mapped write to a full disk is a signal and not an error. */
static gboolean map(TlLongArray *array, gsize size)
{
    gsize old_size = array->capacity * array->item_size;
    int fd = array->mapped ? array->fd : tl_file_open_scratch(NULL);
    guint8 *data = MAP_FAILED;
    if (fd >= 0 && posix_fallocate(fd, 0, (off_t)size) == 0)
        data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED) {
        if (fd >= 0 && !array->mapped)
            close(fd);
        return FALSE;
    }
    if (array->mapped) {
        munmap(array->data, old_size);
    } else if (old_size > 0) {
        memcpy(data, array->data, old_size);
        g_free(array->data);
    }
    array->data = data;
    array->mapped = TRUE;
    array->fd = fd;
    return TRUE;
}

static void grow(TlLongArray *array)
{
    gsize size = array->capacity * array->item_size, capacity = array->capacity + STEP_BYTES / array->item_size;
    if (size < STEP_BYTES / 2 || !map(array, capacity * array->item_size)) {
        capacity = 2 * array->capacity + 16;
        guint8 *data = g_malloc_n(capacity, array->item_size);
        if (size > 0)
            memcpy(data, array->data, size);
        TlLongArray old = *array;
        tl_long_array_clear(&old);
        array->data = data;
        array->mapped = FALSE;
    }
    array->capacity = capacity;
}

gsize tl_long_array_append(TlLongArray *array, const void *item)
{
    if (G_UNLIKELY(array->len == array->capacity))
        grow(array);
    memcpy(array->data + array->len * array->item_size, item, array->item_size);
    return array->len++;
}

void tl_long_array_append_many(TlLongArray *array, const void *items, gsize count)
{
    while (G_UNLIKELY(array->capacity - array->len < count))
        grow(array);
    if (count > 0)
        memcpy(array->data + array->len * array->item_size, items, count * array->item_size);
    array->len += count;
}

void tl_long_array_allocate(TlLongArray *array, gsize count)
{
    if (count * array->item_size < STEP_BYTES / 2 || !map(array, count * array->item_size))
        array->data = g_malloc_n(count, array->item_size);
    array->len = array->capacity = count;
}

void tl_long_array_shed(const TlLongArray *array)
{
    if (!array->mapped)
        return;
    gsize before = (guintptr)array->data % (gsize)sysconf(_SC_PAGESIZE);
    madvise(array->data - before, before + array->capacity * array->item_size, MADV_DONTNEED);
}

void tl_long_array_clear(TlLongArray *array)
{
    if (!array->mapped) {
        g_free(array->data);
    } else if (array->fd >= 0) {
        munmap(array->data, array->capacity * array->item_size);
        close(array->fd);
    }
    *array = (TlLongArray){array->item_size};
}
