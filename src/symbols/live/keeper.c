#include "symbols/live/keeper.h"

#include "base/hash.h"
#include "symbols/live/live-names.h"
#include "symbols/live/tap.h"

#include <sys/stat.h>
#include <unistd.h>

#define SEEN_SLOTS 65536
#define MAX_ADDRESSES (1 << 20) /* that wait for a look-up which is stuck */
#define LINGER_FLUSHES 5        /* that a process's mappings outlast it, for the events still on their way */

typedef struct {
    guint32 process;
    guint flushes_since_end;
} Mapper;

struct TlNameKeeper {
    TlTap tap;
    TlLiveNames *live;
    TlLiveBatch *filling;
    TlLiveBatch *working; /* the worker's while `busy`; NULL if there is none */
    GThreadPool *worker;
    GMutex mutex; /* for `busy` */
    GCond idle;
    gboolean busy;

    GStringChunk *strings;
    GHashTable *build_ids; /* "device:inode:change" -> the file's, or NULL */
    GArray *mappers;       /* Mapper: the processes with mappings */
    TlIdMap is_mapper;
    guint64 seen[SEEN_SLOTS]; /* addresses that were passed on, as far as they are remembered */
};

static void see_stack(TlTap *tap, const guint64 *frames, guint n_frames)
{
    TlNameKeeper *keeper = (TlNameKeeper *)tap;
    for (guint i = 0; i < n_frames; i++) {
        guint64 *slot = &keeper->seen[tl_hash_mix(0, frames[i]) % SEEN_SLOTS];
        if (*slot != frames[i] && keeper->filling->addresses->len < MAX_ADDRESSES) {
            *slot = frames[i];
            g_array_append_val(keeper->filling->addresses, frames[i]);
        }
    }
}

static const char *keep(TlNameKeeper *keeper, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(keeper->strings, text) : NULL;
}

/* At once, while the process is still there to lead to the file. */
static void identify(TlNameKeeper *keeper, TlLiveMapping *mapping)
{
    if (mapping->kind == TL_IMAGE_VDSO && mapping->module.address > G_MAXUINT32) {
        g_autoptr(TlElf) own = tl_elf_new_vdso();
        mapping->module.build_id = own != NULL ? keep(keeper, own->build_id) : NULL;
    }
    int fd = mapping->kind == TL_IMAGE_ELF ? tl_live_mapping_open(mapping) : -1;
    struct stat status = {0};
    if (fd < 0)
        return;
    fstat(fd, &status);
    mapping->inode = status.st_ino;
    g_autofree char *key =
        g_strdup_printf("%llx:%llx:%llx.%lx", (unsigned long long)status.st_dev, (unsigned long long)status.st_ino,
                        (unsigned long long)status.st_ctim.tv_sec, (unsigned long)status.st_ctim.tv_nsec);
    if (g_hash_table_contains(keeper->build_ids, key)) {
        close(fd);
    } else {
        g_autoptr(TlElf) file = tl_elf_new(fd, mapping->module.path, NULL);
        g_hash_table_insert(keeper->build_ids, g_strdup(key),
                            file != NULL ? (gpointer)keep(keeper, file->build_id) : NULL);
    }
    mapping->module.build_id = g_hash_table_lookup(keeper->build_ids, key);
}

static void add_module(TlTap *tap, const TlModule *module)
{
    TlNameKeeper *keeper = (TlNameKeeper *)tap;
    if (module->process == 0) {
        tl_sink_add_module(tap->next, module);
        return;
    }
    TlLiveMapping mapping = {*module, tl_image_get_kind(module),
                             tl_catalog_get_process(tap->sink.catalog, module->process)->pid};
    mapping.module.path = keep(keeper, module->path);
    mapping.module.build_id = keep(keeper, module->build_id);
    mapping.module.pdb_name = keep(keeper, module->pdb_name);
    if (module->build_id == NULL)
        identify(keeper, &mapping);
    tl_sink_add_module(tap->next, &mapping.module);
    g_array_append_val(keeper->filling->mappings, mapping);
    if (tl_id_map_get(&keeper->is_mapper, module->process) == 0) {
        tl_id_map_set(&keeper->is_mapper, module->process, 1);
        g_array_append_vals(keeper->mappers, &(Mapper){module->process}, 1);
    }
    /* Addresses may now mean something else. Those seen after this, in the same batch, meet all of its mappings. */
    if (keeper->filling->mappings->len == 1)
        memset(keeper->seen, 0, sizeof keeper->seen);
}

static void work(gpointer batch, gpointer data)
{
    TlNameKeeper *keeper = data;
    tl_live_names_look_up(keeper->live, batch);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&keeper->mutex);
    keeper->busy = FALSE;
    g_cond_signal(&keeper->idle);
}

TlNameKeeper *tl_name_keeper_new(TlSink *next, guint32 source)
{
    TlNameKeeper *keeper = g_new0(TlNameKeeper, 1);
    keeper->tap = (TlTap){.see_stack = see_stack, .add_module = add_module};
    tl_tap_init(&keeper->tap, next);
    keeper->live = tl_live_names_new(source);
    keeper->filling = tl_live_batch_new();
    keeper->worker = g_thread_pool_new(work, keeper, 1, FALSE, NULL);
    g_mutex_init(&keeper->mutex);
    g_cond_init(&keeper->idle);
    keeper->strings = g_string_chunk_new(1 << 14);
    keeper->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    keeper->mappers = g_array_new(FALSE, FALSE, sizeof(Mapper));
    return keeper;
}

void tl_name_keeper_free(TlNameKeeper *keeper)
{
    g_thread_pool_free(keeper->worker, FALSE, TRUE);
    g_clear_pointer(&keeper->working, tl_live_batch_free);
    tl_live_batch_free(keeper->filling);
    tl_live_names_free(keeper->live);
    g_mutex_clear(&keeper->mutex);
    g_cond_clear(&keeper->idle);
    g_string_chunk_free(keeper->strings);
    g_hash_table_unref(keeper->build_ids);
    g_array_unref(keeper->mappers);
    tl_id_map_clear(&keeper->is_mapper);
    g_free(keeper);
}

TlSink *tl_name_keeper_get_sink(TlNameKeeper *keeper)
{
    return &keeper->tap.sink;
}

void tl_name_keeper_set_kallsyms(TlNameKeeper *keeper, int fd)
{
    tl_live_names_set_kallsyms(keeper->live, fd);
}

/* FALSE if the worker is still at it. */
static gboolean store_results(TlNameKeeper *keeper, gboolean wait)
{
    g_mutex_lock(&keeper->mutex);
    while (wait && keeper->busy)
        g_cond_wait(&keeper->idle, &keeper->mutex);
    gboolean busy = keeper->busy;
    g_mutex_unlock(&keeper->mutex);
    if (busy || keeper->working == NULL)
        return !busy;
    for (guint i = 0; i < keeper->working->symbols->len; i++)
        tl_sink_add_symbol(keeper->tap.next, &g_array_index(keeper->working->symbols, TlSymbol, i));
    g_clear_pointer(&keeper->working, tl_live_batch_free);
    return TRUE;
}

static void list_ended(TlNameKeeper *keeper)
{
    for (guint i = keeper->mappers->len; i-- > 0;) {
        Mapper *mapper = &g_array_index(keeper->mappers, Mapper, i);
        gboolean ended = tl_catalog_get_process(keeper->tap.sink.catalog, mapper->process)->end != TL_NO_TIME;
        mapper->flushes_since_end = ended ? mapper->flushes_since_end + 1 : 0;
        if (mapper->flushes_since_end > LINGER_FLUSHES) {
            g_array_append_val(keeper->filling->ended, mapper->process);
            tl_id_map_set(&keeper->is_mapper, mapper->process, 0);
            g_array_remove_index_fast(keeper->mappers, i);
        }
    }
}

void tl_name_keeper_flush(TlNameKeeper *keeper, gboolean wait)
{
    if (!store_results(keeper, wait))
        return;
    list_ended(keeper);
    keeper->working = keeper->filling;
    keeper->filling = tl_live_batch_new();
    keeper->busy = TRUE;
    g_thread_pool_push(keeper->worker, keeper->working, NULL);
    if (wait)
        store_results(keeper, TRUE);
}
