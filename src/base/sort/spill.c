#include "base/sort/spill.h"

#include "base/environment.h"
#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#define DEFAULT_BUDGET (64 << 20)
#define WRITE_SIZE (256 << 10)

struct TlSpill {
    gsize memory;
    int fd;          /* or -1 */
    guint64 start;   /* of its bytes in the file */
    guint64 written; /* bytes in the file */
    GString *tail;   /* those after them */
};

gsize tl_spill_get_budget(void)
{
    return tl_environment_get_number("TRACELARK_SORT_MEMORY", 4096, 1 << 30, DEFAULT_BUDGET);
}

TlSpill *tl_spill_new(gsize memory)
{
    return g_memdup2(&(TlSpill){.memory = memory, .fd = -1, .tail = g_string_new(NULL)}, sizeof(TlSpill));
}

TlSpill *tl_spill_new_from_file(int fd, guint64 offset, guint64 size)
{
    int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return own >= 0 ? g_memdup2(&(TlSpill){0, own, offset, size, g_string_new(NULL)}, sizeof(TlSpill)) : NULL;
}

void tl_spill_free(TlSpill *spill)
{
    if (spill == NULL)
        return;
    if (spill->fd != -1)
        close(spill->fd);
    g_string_free(spill->tail, TRUE);
    g_free(spill);
}

gboolean tl_spill_append(TlSpill *spill, const void *data, gsize size, GError **error)
{
    g_string_append_len(spill->tail, data, (gssize)size);
    if (spill->tail->len < (spill->fd == -1 ? spill->memory : WRITE_SIZE))
        return TRUE;

    gboolean first = spill->fd == -1;
    if (first)
        spill->fd = tl_file_open_scratch(error);
    if (spill->fd == -1)
        return FALSE;
    if (!tl_file_write_all(spill->fd, spill->tail->str, spill->tail->len))
        return tl_file_fail_scratch(spill->fd, error);
    spill->written += spill->tail->len;
    g_string_truncate(spill->tail, 0);
    if (first) {
        g_string_free(spill->tail, TRUE);
        spill->tail = g_string_new(NULL);
    }
    return TRUE;
}

guint64 tl_spill_get_size(const TlSpill *spill)
{
    return spill->written + spill->tail->len;
}

gboolean tl_spill_read(const TlSpill *spill, guint64 offset, void *data, gsize size, GError **error)
{
    g_assert(offset + size <= tl_spill_get_size(spill));
    gsize stored = offset < spill->written ? MIN(size, spill->written - offset) : 0;
    if (stored > 0 && !tl_file_read_at(spill->fd, data, stored, spill->start + offset))
        return tl_fail_errno(error, _("Cannot read a scratch file for sorting"));
    if (stored < size)
        memcpy((char *)data + stored, spill->tail->str + (offset + stored - spill->written), size - stored);
    return TRUE;
}
