/* GLib's locks are futexes, which ThreadSanitizer cannot see. A build with it links these wrappers, which tell it what
 * each call orders. */
#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* Looks the function up once. This file is not instrumented, so threads may race to do so. */
#define CALL(name, ...)                                                                                                \
    __extension__({                                                                                                    \
        static __typeof__(&(name)) real;                                                                               \
        if (real == NULL)                                                                                              \
            real = REAL(name);                                                                                         \
        real(__VA_ARGS__);                                                                                             \
    })

void(g_mutex_lock)(GMutex *mutex)
{
    CALL(g_mutex_lock, mutex);
    __tsan_acquire(mutex);
}

void(g_mutex_unlock)(GMutex *mutex)
{
    __tsan_release(mutex);
    CALL(g_mutex_unlock, mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    CALL(g_cond_wait, cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    __tsan_release(mutex);
    gboolean signalled = CALL(g_cond_wait_until, cond, mutex, end_time);
    __tsan_acquire(mutex);
    return signalled;
}

gboolean(g_once_init_enter)(volatile void *location)
{
    gboolean first = CALL(g_once_init_enter, location);
    __tsan_acquire((void *)location);
    return first;
}

void(g_once_init_leave)(volatile void *location, gsize result)
{
    __tsan_release((void *)location);
    CALL(g_once_init_leave, location, result);
}

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(gpointer box)
{
    __tsan_acquire(box);
    clear_box(box);
}

void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func)
{
    __tsan_release(mem_block);
    clear_box = clear_func;
    CALL(g_atomic_rc_box_release_full, mem_block, acquire_and_clear);
}

static gpointer acquired(gpointer item)
{
    if (item != NULL)
        __tsan_acquire(item);
    return item;
}

void g_async_queue_push(GAsyncQueue *queue, gpointer data)
{
    __tsan_release(data);
    CALL(g_async_queue_push, queue, data);
}

gpointer g_async_queue_pop(GAsyncQueue *queue)
{
    return acquired(CALL(g_async_queue_pop, queue));
}

gpointer g_async_queue_try_pop(GAsyncQueue *queue)
{
    return acquired(CALL(g_async_queue_try_pop, queue));
}

typedef struct {
    GFunc func;
    gpointer data;
} Pool;

static void run_pooled(gpointer item, gpointer pool)
{
    ((Pool *)pool)->func(acquired(item), ((Pool *)pool)->data);
    __tsan_release(pool);
}

GThreadPool *g_thread_pool_new(GFunc func, gpointer user_data, gint max_threads, gboolean exclusive, GError **error)
{
    return CALL(g_thread_pool_new, run_pooled, g_memdup2(&(Pool){func, user_data}, sizeof(Pool)), max_threads,
                exclusive, error);
}

gboolean g_thread_pool_push(GThreadPool *pool, gpointer data, GError **error)
{
    __tsan_release(data);
    return CALL(g_thread_pool_push, pool, data, error);
}

/* The project always waits. */
void g_thread_pool_free(GThreadPool *pool, gboolean immediate, gboolean wait_)
{
    Pool *ours = pool->user_data;
    CALL(g_thread_pool_free, pool, immediate, wait_);
    g_free(acquired(ours));
}

/* GLib's own state is guarded by locks that are not wrapped, so what it and other libraries do inside is left out. */
const char *__tsan_default_options(void);

const char *__tsan_default_options(void)
{
    return "ignore_noninstrumented_modules=1:halt_on_error=1:exitcode=99";
}
