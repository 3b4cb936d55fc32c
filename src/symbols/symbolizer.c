#include "symbols/symbolizer-private.h"

#include "base/hash.h"
#include "symbols/broken.h"
#include "symbols/elf/demangle.h"
#include "symbols/frames.h"
#include "symbols/listings.h"

struct TlSymbolizer {
    TlTrace *trace; /* lent, like the map */
    const TlCodeMap *map;
    guint paths_version;
    GMutex mutex; /* for what follows */
    TlFrames *frames;
    TlFileNames *files;
    guint n_spaces;
    TlIdMap *known; /* by space: address -> frame, where time plays no part */
};

/* What a trace keeps. */
typedef struct {
    TlSymbolizer *current;
} Slot;

static GMutex slots_mutex;

TlSymbolizer *tl_symbolizer_new(TlTrace *trace, const TlCodeMap *map, TlSink *keep)
{
    TlSymbolizer *symbolizer = g_atomic_rc_box_new0(TlSymbolizer);
    symbolizer->trace = trace;
    symbolizer->map = map;
    symbolizer->paths_version = tl_search_path_get_version();
    g_mutex_init(&symbolizer->mutex);
    symbolizer->frames = tl_frames_new();
    symbolizer->files = tl_file_names_new(map, tl_trace_get_origins(trace), keep);
    symbolizer->n_spaces = map->spaces->len;
    symbolizer->known = g_new0(TlIdMap, map->spaces->len);
    return symbolizer;
}

static void clear_symbolizer(gpointer data)
{
    TlSymbolizer *symbolizer = data;
    for (guint i = 0; i < symbolizer->n_spaces; i++)
        tl_id_map_clear(&symbolizer->known[i]);
    g_free(symbolizer->known);
    tl_file_names_free(symbolizer->files);
    tl_frames_free(symbolizer->frames);
    g_mutex_clear(&symbolizer->mutex);
}

TlSymbolizer *tl_symbolizer_ref(TlSymbolizer *symbolizer)
{
    return g_atomic_rc_box_acquire(symbolizer);
}

void tl_symbolizer_unref(TlSymbolizer *symbolizer)
{
    g_atomic_rc_box_release_full(symbolizer, clear_symbolizer);
}

static gpointer build_slot(TlTrace *trace, const TlTask *task, GError **error)
{
    return g_new0(Slot, 1);
}

static void free_slot(gpointer data)
{
    Slot *slot = data;
    g_clear_pointer(&slot->current, tl_symbolizer_unref);
    g_free(slot);
}

static const TlMemo slot_memo = {build_slot, free_slot};

TlSymbolizer *tl_symbolizer_obtain(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCodeMap *map = tl_code_map_get(trace, task, error);
    Slot *slot = map != NULL ? tl_trace_get_memo(trace, &slot_memo, task, error) : NULL;
    if (slot == NULL)
        return NULL;
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&slots_mutex);
    if (slot->current != NULL && slot->current->paths_version != tl_search_path_get_version())
        g_clear_pointer(&slot->current, tl_symbolizer_unref);
    if (slot->current == NULL)
        slot->current = tl_symbolizer_new(trace, map, NULL);
    return tl_symbolizer_ref(slot->current);
}

void tl_symbolizer_forget(TlTrace *trace)
{
    Slot *slot = tl_trace_peek_memo(trace, &slot_memo);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&slots_mutex);
    if (slot != NULL)
        g_clear_pointer(&slot->current, tl_symbolizer_unref);
}

guint32 tl_symbolizer_get_context(const TlSymbolizer *symbolizer, guint32 source, guint32 thread, gint64 time)
{
    return tl_code_map_get_context(symbolizer->map, source, thread, time);
}

/* A line of a perf map. */
static guint32 intern_listed(TlSymbolizer *symbolizer, const char *text, const char *module, TlFrameFlags flags,
                             guint32 file)
{
    g_autofree char *assembly = NULL;
    g_autofree char *method = tl_perf_map_dup_managed(text, &assembly);
    if (method != NULL)
        return tl_frames_intern(symbolizer->frames, assembly, method, TL_FRAME_MANAGED, file);
    g_autofree char *name = tl_demangle(text, FALSE);
    return tl_frames_intern(symbolizer->frames, module, name, flags, file);
}

static guint32 look_up(TlSymbolizer *symbolizer, const TlSpace *space, gint64 time, guint64 address, gboolean *timed)
{
    const TlCodeMap *map = symbolizer->map;
    const TlRange *method = tl_ranges_find(&space->methods, address, time, timed);
    const TlRange *module = tl_ranges_find(&space->modules, address, time, timed);
    const TlRange *listed = method == NULL ? tl_ranges_find(&space->listed, address, time, timed) : NULL;
    if (listed != NULL)
        return intern_listed(symbolizer, g_array_index(map->methods, TlMethod, listed->item).name, TL_COMPILED_MODULE,
                             0, module != NULL ? module->item : 0);
    gboolean in_kernel = address >> 63 != 0;
    if (space->process == 0 || (method == NULL && module == NULL)) {
        method = tl_ranges_find(&space->kernel->methods, address, time, timed);
        module = tl_ranges_find(&space->kernel->modules, address, time, timed);
        if (module != NULL && module->address == 0 && !in_kernel) /* a kernel whose place was hidden */
            module = NULL;
        in_kernel |= method != NULL || module != NULL;
    }
    TlFrameFlags flags = in_kernel ? TL_FRAME_KERNEL : 0;
    guint32 file = module != NULL ? module->item : 0;
    const TlImage *image = &g_array_index(map->images, TlImage, file);
    if (method != NULL) {
        const TlMethod *named = &g_array_index(map->methods, TlMethod, method->item);
        g_autofree char *name = named->managed ? NULL : tl_demangle(named->name, FALSE);
        return tl_frames_intern(symbolizer->frames, named->module != NULL ? named->module : image->name,
                                name != NULL ? name : named->name, flags | (named->managed ? TL_FRAME_MANAGED : 0),
                                file);
    }
    const char *stored = NULL;
    flags |= image->managed ? TL_FRAME_MANAGED : 0;
    if (file != 0)
        stored = tl_file_names_find(symbolizer->files, file, address + module->bias);
    if (stored == NULL && !in_kernel && space->process != 0 && (file == 0 || image->managed)) {
        stored = tl_file_names_find_compiled(symbolizer->files, space, address);
        if (stored != NULL)
            return intern_listed(symbolizer, stored, file == 0 ? TL_COMPILED_MODULE : image->name, flags, file);
    }
    if (stored == NULL)
        return tl_frames_intern(symbolizer->frames, image->name, "?", flags | TL_FRAME_UNRESOLVED, file);
    g_autofree char *name = tl_demangle(stored, image->managed);
    return tl_frames_intern(symbolizer->frames, image->name, name, flags, file);
}

static guint32 resolve(TlSymbolizer *symbolizer, const TlSpace *space, gint64 time, guint64 address)
{
    TlIdMap *known = &symbolizer->known[space->index];
    guint32 frame = tl_id_map_get(known, address);
    if (frame == 0) {
        gboolean timed = FALSE;
        frame = look_up(symbolizer, space, time, address, &timed);
        if (!timed || space->changes == NULL)
            tl_id_map_set(known, address, frame);
    }
    return frame;
}

guint32 tl_symbolizer_resolve(TlSymbolizer *symbolizer, guint32 context, guint64 address)
{
    gint64 time;
    const TlSpace *space = tl_code_map_open_context(symbolizer->map, context, &time);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&symbolizer->mutex);
    return resolve(symbolizer, space, time, address);
}

gboolean tl_symbolizer_resolve_stack(TlSymbolizer *symbolizer, guint32 context, guint32 stack, GArray *frames)
{
    g_autoptr(GArray) addresses = g_array_sized_new(FALSE, FALSE, sizeof(guint64), 64);
    if (stack != 0)
        tl_trace_read_stack(symbolizer->trace, stack, addresses);
    guint depth = addresses->len;
    guint32 *ids = (guint32 *)(gpointer)g_array_set_size(frames, depth)->data;
    gint64 time;
    const TlSpace *space = tl_code_map_open_context(symbolizer->map, context, &time);

    /* A return address may lie past the end of a function whose last instruction is a call. The first address, and the
     * first outside the kernel, are where the thread was stopped. */
    g_mutex_lock(&symbolizer->mutex);
    for (guint i = 0; i < depth; i++) {
        const guint64 *address = &g_array_index(addresses, guint64, i);
        gboolean exact = i == 0 || address[-1] >> 63 > address[0] >> 63;
        ids[i] = resolve(symbolizer, space, time, *address - !exact);
    }
    g_mutex_unlock(&symbolizer->mutex);

    const TlCatalog *catalog = symbolizer->map->catalog;
    return tl_stack_is_broken(tl_catalog_get_source(catalog, space->source),
                              tl_catalog_get_process(catalog, space->process), symbolizer->frames, ids, depth);
}

const TlFrame *tl_symbolizer_get_frame(const TlSymbolizer *symbolizer, guint32 frame)
{
    return tl_frames_get(symbolizer->frames, frame);
}

TlCodeFile tl_symbolizer_describe_file(TlSymbolizer *symbolizer, guint32 file)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&symbolizer->mutex);
    return tl_file_names_describe(symbolizer->files, file);
}

const TlFound *tl_symbolizer_get_found(TlSymbolizer *symbolizer, guint32 file)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&symbolizer->mutex);
    return tl_file_names_get_found(symbolizer->files, file);
}

GStrv tl_symbolizer_dup_refusals(TlTrace *trace)
{
    const Slot *slot = tl_trace_peek_memo(trace, &slot_memo);
    g_mutex_lock(&slots_mutex);
    g_autoptr(TlSymbolizer) symbolizer =
        slot != NULL && slot->current != NULL ? tl_symbolizer_ref(slot->current) : NULL;
    g_mutex_unlock(&slots_mutex);
    if (symbolizer == NULL)
        return g_new0(char *, 1);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&symbolizer->mutex);
    return tl_file_names_dup_refusals(symbolizer->files);
}
