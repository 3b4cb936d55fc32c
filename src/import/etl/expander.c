#include "import/etl/expander.h"

#include "base/files.h"
#include "import/etl/xpress.h"

#include <errno.h>

struct TlEtlExpander {
    GThread *thread;    /* NULL until there is work, and with one core */
    GByteArray *packed; /* the caller's own */
    GMutex mutex;       /* for what follows, and each expansion's `done` */
    GCond changed;
    GQueue waiting;
    gboolean closing;
};

TlEtlExpander *tl_etl_expander_new(void)
{
    TlEtlExpander *expander = g_new0(TlEtlExpander, 1);
    expander->packed = g_byte_array_new();
    g_mutex_init(&expander->mutex);
    g_cond_init(&expander->changed);
    return expander;
}

void tl_etl_expander_free(TlEtlExpander *expander)
{
    g_mutex_lock(&expander->mutex);
    expander->closing = TRUE;
    g_cond_broadcast(&expander->changed);
    g_mutex_unlock(&expander->mutex);
    if (expander->thread != NULL)
        g_thread_join(expander->thread);
    g_mutex_clear(&expander->mutex);
    g_cond_clear(&expander->changed);
    g_byte_array_unref(expander->packed);
    g_free(expander);
}

/* Called with the lock, which it lets go meanwhile. */
static void expand(TlEtlExpander *expander, TlEtlExpansion *expansion, GByteArray *packed)
{
    g_mutex_unlock(&expander->mutex);
    const TlEtlBuffer *buffer = expansion->buffer;
    g_byte_array_set_size(packed, buffer->stored);
    if (tl_file_read_at(expansion->fd, packed->data, packed->len, buffer->offset + TL_ETL_BUFFER_HEADER))
        expansion->size = tl_xpress_expand(packed->data, packed->len, expansion->data, buffer->used);
    else
        expansion->error_number = errno;
    g_mutex_lock(&expander->mutex);
    expansion->done = TRUE;
    g_cond_broadcast(&expander->changed);
}

static void expand_next_or_wait(TlEtlExpander *expander, GByteArray *packed)
{
    TlEtlExpansion *next = g_queue_pop_head(&expander->waiting);
    if (next != NULL)
        expand(expander, next, packed);
    else
        g_cond_wait(&expander->changed, &expander->mutex);
}

static gpointer work(gpointer data)
{
    TlEtlExpander *expander = data;
    g_autoptr(GByteArray) packed = g_byte_array_new();
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&expander->mutex);
    while (!expander->closing)
        expand_next_or_wait(expander, packed);
    return NULL;
}

void tl_etl_expander_start(TlEtlExpander *expander, TlEtlExpansion *expansion)
{
    if (expander->thread == NULL && tl_task_get_n_workers() > 1)
        expander->thread = g_thread_try_new("expander", work, expander, NULL);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&expander->mutex);
    g_queue_push_tail(&expander->waiting, expansion);
    g_cond_broadcast(&expander->changed);
}

void tl_etl_expander_finish(TlEtlExpander *expander, TlEtlExpansion *expansion)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&expander->mutex);
    if (g_queue_remove(&expander->waiting, expansion))
        expand(expander, expansion, expander->packed);
    while (!expansion->done)
        expand_next_or_wait(expander, expander->packed);
}

void tl_etl_expander_cancel(TlEtlExpander *expander, TlEtlExpansion *expansion)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&expander->mutex);
    if (g_queue_remove(&expander->waiting, expansion))
        return;
    while (!expansion->done)
        g_cond_wait(&expander->changed, &expander->mutex);
}
