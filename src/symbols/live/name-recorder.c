#include "symbols/live/name-recorder.h"

#include "base/hash.h"
#include "symbols/live/live-names.h"
#include "symbols/live/sink-filter.h"

#include <sys/stat.h>
#include <unistd.h>

#define SEEN_SLOTS 65536
#define MAX_ADDRESSES (1 << 20) /* that wait for a look-up which is stuck */
#define LINGER_FLUSHES 5        /* that a process's mappings outlast it, for the events still on their way */

typedef struct {
    guint32 process;
    guint flushes_since_end;
} Mapper;

struct TlNameRecorder {
    TlSinkFilter filter;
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

static void see_stack(TlSinkFilter *filter, const guint64 *frames, guint n_frames)
{
    TlNameRecorder *recorder = (TlNameRecorder *)filter;
    for (guint i = 0; i < n_frames; i++) {
        guint64 *slot = &recorder->seen[tl_hash_mix(0, frames[i]) % SEEN_SLOTS];
        if (*slot != frames[i] && recorder->filling->addresses->len < MAX_ADDRESSES) {
            *slot = frames[i];
            g_array_append_val(recorder->filling->addresses, frames[i]);
        }
    }
}

static const char *keep(TlNameRecorder *recorder, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(recorder->strings, text) : NULL;
}

/* At once, while the process is still there to lead to the file. */
static void identify(TlNameRecorder *recorder, TlLiveMapping *mapping)
{
    if (mapping->kind == TL_IMAGE_VDSO && mapping->module.address > G_MAXUINT32) {
        g_autoptr(TlElf) own = tl_elf_new_vdso();
        mapping->module.build_id = own != NULL ? keep(recorder, own->build_id) : NULL;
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
    if (g_hash_table_contains(recorder->build_ids, key)) {
        close(fd);
    } else {
        g_autoptr(TlElf) file = tl_elf_new(fd, mapping->module.path, NULL);
        g_hash_table_insert(recorder->build_ids, g_strdup(key),
                            file != NULL ? (gpointer)keep(recorder, file->build_id) : NULL);
    }
    mapping->module.build_id = g_hash_table_lookup(recorder->build_ids, key);
}

static void add_module(TlSinkFilter *filter, const TlModule *module)
{
    TlNameRecorder *recorder = (TlNameRecorder *)filter;
    if (module->process == 0) {
        tl_sink_add_module(filter->next, module);
        return;
    }
    TlLiveMapping mapping = {*module, tl_image_get_kind(module),
                             tl_catalog_get_process(filter->sink.catalog, module->process)->pid};
    mapping.module.path = keep(recorder, module->path);
    mapping.module.build_id = keep(recorder, module->build_id);
    mapping.module.pdb_name = keep(recorder, module->pdb_name);
    if (module->build_id == NULL)
        identify(recorder, &mapping);
    tl_sink_add_module(filter->next, &mapping.module);
    g_array_append_val(recorder->filling->mappings, mapping);
    if (tl_id_map_get(&recorder->is_mapper, module->process) == 0) {
        tl_id_map_set(&recorder->is_mapper, module->process, 1);
        g_array_append_vals(recorder->mappers, &(Mapper){module->process}, 1);
    }
    /* Addresses may now mean something else. Those seen after this, in the same batch, meet all of its mappings. */
    if (recorder->filling->mappings->len == 1)
        memset(recorder->seen, 0, sizeof recorder->seen);
}

static void work(gpointer batch, gpointer data)
{
    TlNameRecorder *recorder = data;
    tl_live_names_look_up(recorder->live, batch);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&recorder->mutex);
    recorder->busy = FALSE;
    g_cond_signal(&recorder->idle);
}

TlNameRecorder *tl_name_recorder_new(TlSink *next, guint32 source)
{
    TlNameRecorder *recorder = g_new0(TlNameRecorder, 1);
    recorder->filter = (TlSinkFilter){.see_stack = see_stack, .add_module = add_module};
    tl_sink_filter_init(&recorder->filter, next);
    recorder->live = tl_live_names_new(source);
    recorder->filling = tl_live_batch_new();
    recorder->worker = g_thread_pool_new(work, recorder, 1, FALSE, NULL);
    g_mutex_init(&recorder->mutex);
    g_cond_init(&recorder->idle);
    recorder->strings = g_string_chunk_new(1 << 14);
    recorder->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recorder->mappers = g_array_new(FALSE, FALSE, sizeof(Mapper));
    return recorder;
}

void tl_name_recorder_free(TlNameRecorder *recorder)
{
    g_thread_pool_free(recorder->worker, FALSE, TRUE);
    g_clear_pointer(&recorder->working, tl_live_batch_free);
    tl_live_batch_free(recorder->filling);
    tl_live_names_free(recorder->live);
    g_mutex_clear(&recorder->mutex);
    g_cond_clear(&recorder->idle);
    g_string_chunk_free(recorder->strings);
    g_hash_table_unref(recorder->build_ids);
    g_array_unref(recorder->mappers);
    tl_id_map_clear(&recorder->is_mapper);
    g_free(recorder);
}

TlSink *tl_name_recorder_get_sink(TlNameRecorder *recorder)
{
    return &recorder->filter.sink;
}

void tl_name_recorder_set_kallsyms(TlNameRecorder *recorder, int fd)
{
    tl_live_names_set_kallsyms(recorder->live, fd);
}

/* FALSE if the worker is still at it. */
static gboolean store_results(TlNameRecorder *recorder, gboolean wait)
{
    g_mutex_lock(&recorder->mutex);
    while (wait && recorder->busy)
        g_cond_wait(&recorder->idle, &recorder->mutex);
    gboolean busy = recorder->busy;
    g_mutex_unlock(&recorder->mutex);
    if (busy || recorder->working == NULL)
        return !busy;
    for (guint i = 0; i < recorder->working->symbols->len; i++)
        tl_sink_add_symbol(recorder->filter.next, &g_array_index(recorder->working->symbols, TlSymbol, i));
    g_clear_pointer(&recorder->working, tl_live_batch_free);
    return TRUE;
}

static void list_ended(TlNameRecorder *recorder)
{
    for (guint i = recorder->mappers->len; i-- > 0;) {
        Mapper *mapper = &g_array_index(recorder->mappers, Mapper, i);
        gboolean ended = tl_catalog_get_process(recorder->filter.sink.catalog, mapper->process)->end != TL_NO_TIME;
        mapper->flushes_since_end = ended ? mapper->flushes_since_end + 1 : 0;
        if (mapper->flushes_since_end > LINGER_FLUSHES) {
            g_array_append_val(recorder->filling->ended, mapper->process);
            tl_id_map_set(&recorder->is_mapper, mapper->process, 0);
            g_array_remove_index_fast(recorder->mappers, i);
        }
    }
}

void tl_name_recorder_flush(TlNameRecorder *recorder, gboolean wait)
{
    if (!store_results(recorder, wait))
        return;
    list_ended(recorder);
    recorder->working = recorder->filling;
    recorder->filling = tl_live_batch_new();
    recorder->busy = TRUE;
    g_thread_pool_push(recorder->worker, recorder->working, NULL);
    if (wait)
        store_results(recorder, TRUE);
}
