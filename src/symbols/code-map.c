#include "symbols/code-map.h"

#include "base/hash.h"
#include "base/search.h"
#include "base/sort/compare.h"
#include "model/volumes.h"
#include "symbols/listings.h"

/* A process past this share of the 32-bit context ids keeps evenly spread ones of its changes. */
#define MAX_CONTEXTS (1u << 31)

/* Each process gets a copy of its kernel's changes, so a kernel has a share of far fewer. */
#define MAX_COPIED_CHANGES (1u << 22)

typedef struct {
    TlCodeMap *map;
    const TlVolumes *volumes; /* or NULL */
    TlIdMap images;           /* a hash of path and build id -> index */
    TlIdMap methods;          /* a hash of module and name -> index + 1 */
} Reading;

static void free_space(gpointer data)
{
    TlSpace *space = data;
    tl_ranges_clear(&space->modules);
    tl_ranges_clear(&space->methods);
    tl_ranges_clear(&space->listed);
    g_clear_pointer(&space->changes, g_array_unref);
    g_free(space);
}

static void free_map(gpointer data)
{
    TlCodeMap *map = data;
    g_ptr_array_unref(map->spaces);
    g_free(map->of_process);
    g_array_unref(map->images);
    g_array_unref(map->methods);
    g_hash_table_unref(map->stored);
    g_string_chunk_free(map->strings);
    g_free(map);
}

static TlSpace *get_kernel(const TlCodeMap *map, guint32 source)
{
    return map->spaces->pdata[tl_catalog_get_source(map->catalog, source)->host];
}

static TlSpace *get_space(const TlCodeMap *map, guint32 source, guint32 process)
{
    return process != 0 ? map->of_process[process] : get_kernel(map, source);
}

static TlSpace *add_space(TlCodeMap *map, guint32 source, guint32 process)
{
    TlSpace *space = g_new(TlSpace, 1);
    *space = (TlSpace){map->spaces->len, source, process, process != 0 ? get_kernel(map, source) : space};
    g_ptr_array_add(map->spaces, space);
    return space;
}

static gboolean ends_before(gint64 end, gint64 start)
{
    return end != TL_NO_TIME && start != TL_NO_TIME && end < start;
}

/* A perf recording and a .NET trace of one process, opened together: each knows a part of its code. */
static gboolean is_same_process(const TlCatalog *catalog, const TlProcess *a, const TlProcess *b)
{
    const TlSource *first = tl_catalog_get_source(catalog, a->source),
                   *second = tl_catalog_get_source(catalog, b->source);
    return first->stack_walkers != second->stack_walkers &&
           (first->machine == NULL || second->machine == NULL || strcmp(first->machine, second->machine) == 0) &&
           !ends_before(first->end, second->start) && !ends_before(second->end, first->start) &&
           !ends_before(a->end, b->start) && !ends_before(b->end, a->start);
}

static void add_spaces(TlCodeMap *map)
{
    const TlCatalog *catalog = map->catalog;
    g_auto(TlIdMap) by_pid = {0};
    for (guint32 i = 0; i < MAX(catalog->sources->len, 1); i++)
        add_space(map, i, 0);
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        const TlProcess *process = tl_catalog_get_process(catalog, i);
        guint32 other = process->pid > 0 ? tl_id_map_get(&by_pid, (guint64)process->pid) : 0;
        gboolean same = other != 0 && is_same_process(catalog, process, tl_catalog_get_process(catalog, other));
        map->of_process[i] = same ? map->of_process[other] : add_space(map, process->source, i);
        /* What ran before an exec comes later in the catalog than the program that replaced it. */
        gboolean is_replaced = other != 0 && process->end != TL_NO_TIME &&
                               process->source == tl_catalog_get_process(catalog, other)->source &&
                               process->end <= tl_catalog_get_process(catalog, other)->start;
        if (!same && !is_replaced)
            tl_id_map_set(&by_pid, (guint64)process->pid, i);
        else if (same && tl_catalog_get_source(catalog, process->source)->stack_walkers != TL_WALKER_EVENTPIPE)
            *map->of_process[i] =
                (TlSpace){map->of_process[i]->index, process->source, i, get_kernel(map, process->source)};
    }
}

static guint64 hash_texts(const char *first, const char *second)
{
    return tl_hash_mix(tl_hash_mix(0, first != NULL ? tl_hash_bytes(first, strlen(first)) : 0),
                       second != NULL ? tl_hash_bytes(second, strlen(second)) : 0);
}

static void add_module(const TlModule *module, gpointer data)
{
    Reading *reading = data;
    TlCodeMap *map = reading->map;
    /* Windows spells one path in several ways. */
    guint64 key = hash_texts(module->pdb_name != NULL && module->build_id != NULL ? module->pdb_name : module->path,
                             module->build_id);
    if (module->build_id == NULL) /* only a path, which means something else on another machine */
        key = tl_hash_mix(key, get_kernel(map, module->source)->index);
    guint32 index = tl_id_map_get(&reading->images, key);
    if (index == 0 && tl_image_get_kind(module) != TL_IMAGE_NONE) {
        TlImage image = tl_image_from_module(module, map->strings);
        g_autoptr(GString) path = g_string_new(image.path);
        if (tl_volumes_use_drive(reading->volumes, module->source, path, 0))
            image.shown_path = g_string_chunk_insert_const(map->strings, path->str);
        index = map->images->len;
        g_array_append_val(map->images, image);
        tl_id_map_set(&reading->images, key, index);
    }
    const TlImage *image = &g_array_index(map->images, TlImage, index);
    TlSpace *space = get_space(map, module->source, module->process);
    if (image->kind == TL_IMAGE_LINUX && strcmp(image->name, "kernel") == 0)
        space->kernel_address = module->address;
    space->has_modules = TRUE;
    guint64 offset = image->kind == TL_IMAGE_LINUX ? 0 : module->file_offset;
    tl_ranges_add(&space->modules, module->address, module->size, module->start, index,
                  index != 0 ? offset - module->address : 0);
}

static void add_stored_name(TlCodeMap *map, const TlSymbol *symbol)
{
    TlNames *names = g_hash_table_lookup(map->stored, symbol->file);
    if (names == NULL)
        g_hash_table_insert(map->stored, g_string_chunk_insert(map->strings, symbol->file), names = tl_names_new());
    tl_names_add(names, &(TlName){symbol->address, symbol->address + symbol->size, symbol->name, symbol->module});
}

/* `dotnet-trace collect-linux` stores the lines of a perf map as symbols of the mapping that they lie in. */
static gboolean is_from_perf_map(const TlSymbol *symbol)
{
    if (symbol->process == 0 || g_strcmp0(symbol->module, TL_COMPILED_MODULE) == 0)
        return symbol->process != 0;
    g_autofree char *assembly = NULL;
    g_autofree char *method = symbol->managed ? NULL : tl_perf_map_dup_managed(symbol->name, &assembly);
    return method != NULL;
}

static void add_symbol(const TlSymbol *symbol, gpointer data)
{
    Reading *reading = data;
    TlCodeMap *map = reading->map;
    if (symbol->name == NULL)
        return;
    if (symbol->file != NULL) {
        add_stored_name(map, symbol);
        return;
    }
    guint64 key = hash_texts(symbol->module, symbol->name);
    guint32 position = tl_id_map_get(&reading->methods, key);
    if (position == 0) {
        TlMethod method = {symbol->module != NULL ? g_string_chunk_insert_const(map->strings, symbol->module) : NULL,
                           g_string_chunk_insert(map->strings, symbol->name), symbol->managed};
        g_array_append_val(map->methods, method);
        position = map->methods->len;
        tl_id_map_set(&reading->methods, key, position);
    }
    TlSpace *space = get_space(map, symbol->source, symbol->process);
    tl_ranges_add(is_from_perf_map(symbol) ? &space->listed : &space->methods, symbol->address, symbol->size,
                  symbol->start, position - 1, 0);
}

/* perf leaves out the kernel's mapping if it may not see the kernel's addresses, and still samples kernel code. */
static void add_missing_kernels(Reading *reading)
{
    const TlCodeMap *map = reading->map;
    for (guint32 i = 0; i < map->catalog->sources->len; i++) {
        TlModule kernel = {.source = i, .start = TL_NO_TIME, .size = G_MAXUINT64, .path = "[kernel.kallsyms]"};
        if (tl_catalog_get_source(map->catalog, i)->stack_walkers == TL_WALKER_PERF && !get_kernel(map, i)->has_modules)
            add_module(&kernel, reading);
    }
}

static void sort_space(TlSpace *space, GArray *times, guint most)
{
    tl_ranges_sort(&space->modules, g_array_set_size(times, 0));
    tl_ranges_sort(&space->methods, times);
    tl_ranges_sort(&space->listed, times);
    if (space->process != 0 && space->kernel->changes != NULL)
        g_array_append_vals(times, space->kernel->changes->data, space->kernel->changes->len);
    if (times->len == 0)
        return;
    g_array_sort(times, tl_compare_times);
    space->changes = g_array_new(FALSE, FALSE, sizeof(gint64));
    const gint64 *all = &g_array_index(times, gint64, 0);
    for (guint i = 0, step = times->len / most + 1; i < times->len; i += step)
        if (i == 0 || all[i] != all[i - step])
            g_array_append_val(space->changes, all[i]);
}

static void sort_names(gpointer identity, gpointer names, gpointer data)
{
    tl_names_sort(names);
}

static gpointer build_map(TlTrace *trace, const TlTask *task, GError **error)
{
    TlCodeMap *map = g_new(TlCodeMap, 1);
    *map = (TlCodeMap){
        .catalog = tl_trace_get_catalog(trace),
        .spaces = g_ptr_array_new_with_free_func(free_space),
        .of_process = g_new0(TlSpace *, tl_trace_get_catalog(trace)->processes->len),
        .images = g_array_new(FALSE, FALSE, sizeof(TlImage)),
        .methods = g_array_new(FALSE, FALSE, sizeof(TlMethod)),
        .stored = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)tl_names_free),
        .strings = g_string_chunk_new(1 << 16),
    };
    g_array_append_vals(map->images, &(TlImage){.name = "?"}, 1);
    add_spaces(map);

    g_autoptr(TlVolumes) volumes = tl_volumes_new(map->catalog);
    Reading reading = {map, volumes};
    tl_trace_read_modules(trace, add_module, &reading);
    add_missing_kernels(&reading);
    tl_trace_read_symbols(trace, add_symbol, &reading);
    tl_id_map_clear(&reading.images);
    tl_id_map_clear(&reading.methods);
    g_hash_table_foreach(map->stored, sort_names, NULL);
    for (guint i = 1; i < map->images->len; i++) {
        TlImage *image = &g_array_index(map->images, TlImage, i);
        image->kernel_address = get_kernel(map, image->source)->kernel_address;
    }

    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint32 i = 0, n_contexts = 0; i < map->spaces->len; i++) {
        TlSpace *space = map->spaces->pdata[i];
        guint budget = space->process != 0 ? MAX_CONTEXTS : MAX_COPIED_CHANGES;
        sort_space(space, times, MAX(budget / map->spaces->len, 1));
        space->first_context = n_contexts;
        n_contexts += 1 + (space->changes != NULL ? space->changes->len : 0);
    }
    if (!tl_task_check(task, error))
        g_clear_pointer(&map, free_map);
    return map;
}

const TlCodeMap *tl_code_map_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build_map, free_map};
    return tl_trace_get_memo(trace, &memo, task, error);
}

guint32 tl_code_map_get_context(const TlCodeMap *map, guint32 source, guint32 thread, gint64 time)
{
    const TlSpace *space = get_space(map, source, tl_catalog_get_thread(map->catalog, thread)->process);
    guint n_changes = space->changes != NULL ? space->changes->len : 0;
    return space->first_context +
           (guint32)TL_PARTITION_POINT(n_changes, i, g_array_index(space->changes, gint64, i) <= time);
}

const TlSpace *tl_code_map_open_context(const TlCodeMap *map, guint32 context, gint64 *time)
{
    const TlSpace *const *spaces = (const TlSpace *const *)map->spaces->pdata;
    const TlSpace *space = spaces[TL_PARTITION_POINT(map->spaces->len - 1, i, spaces[i + 1]->first_context <= context)];
    guint epoch = context - space->first_context;
    if (space->changes == NULL)
        *time = G_MAXINT64;
    else if (epoch == 0)
        *time = g_array_index(space->changes, gint64, 0) - 1;
    else
        *time = g_array_index(space->changes, gint64, epoch - 1);
    return space;
}
