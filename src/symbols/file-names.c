#include "symbols/file-names.h"

#include "base/hash.h"
#include "symbols/listings.h"

#include <unistd.h>

#define MAX_PERF_MAP_BYTES (512 << 20)

typedef struct {
    TlRanges ranges; /* items index `names` */
    GPtrArray *names;
    GStringChunk *strings;
} PerfMap;

struct TlFileNames {
    const TlCodeMap *map;
    const char *const *origins; /* lent */
    TlFinder *finder;           /* made when first needed */
    GHashTable *found;          /* file -> TlFound */
    GHashTable *perf_maps;      /* space -> PerfMap, or NULL if it has none */
    TlSink *keep;
    TlIdMap kept; /* hashes of the names that were written to `keep` */
};

static void free_found(gpointer found)
{
    tl_found_clear(found);
    g_free(found);
}

static void free_perf_map(gpointer data)
{
    PerfMap *map = data;
    if (map == NULL)
        return;
    tl_ranges_clear(&map->ranges);
    g_ptr_array_unref(map->names);
    g_string_chunk_free(map->strings);
    g_free(map);
}

TlFileNames *tl_file_names_new(const TlCodeMap *map, const char *const *origins, TlSink *keep)
{
    TlFileNames *files = g_new(TlFileNames, 1);
    *files = (TlFileNames){map,
                           origins,
                           NULL,
                           g_hash_table_new_full(NULL, NULL, NULL, free_found),
                           g_hash_table_new_full(NULL, NULL, NULL, free_perf_map),
                           keep};
    return files;
}

void tl_file_names_free(TlFileNames *files)
{
    g_clear_pointer(&files->finder, tl_finder_free);
    g_hash_table_unref(files->found);
    g_hash_table_unref(files->perf_maps);
    tl_id_map_clear(&files->kept);
    g_free(files);
}

static TlFinder *get_finder(TlFileNames *files)
{
    if (files->finder == NULL)
        files->finder = tl_finder_new(files->map->catalog, files->origins);
    return files->finder;
}

static const char *find_stored(const TlFileNames *files, const char *identity, guint64 offset)
{
    const TlName *name = tl_names_find(g_hash_table_lookup(files->map->stored, identity), offset);
    return name != NULL ? name->name : NULL;
}

static void copy_name(TlFileNames *files, const char *identity, const TlName *name)
{
    guint64 hash = files->keep != NULL ? tl_hash_mix(tl_hash_bytes(identity, strlen(identity)), name->start) : 0;
    if (files->keep == NULL || tl_id_map_get(&files->kept, hash) != 0)
        return;
    tl_id_map_set(&files->kept, hash, 1);
    tl_sink_add_symbol(files->keep, &(TlSymbol){.start = TL_NO_TIME,
                                                .address = name->start,
                                                .size = name->end - name->start,
                                                .name = name->name,
                                                .file = identity});
}

const TlFound *tl_file_names_get_found(const TlFileNames *files, guint32 file)
{
    return g_hash_table_lookup(files->found, GUINT_TO_POINTER(file));
}

const char *tl_file_names_find(TlFileNames *files, guint32 file, guint64 offset)
{
    const TlImage *image = &g_array_index(files->map->images, TlImage, file);
    const char *stored = find_stored(files, tl_image_get_identity(image), offset);
    if (stored != NULL)
        return stored;
    if (tl_file_names_get_found(files, file) == NULL) {
        TlFound *found = g_new0(TlFound, 1);
        tl_finder_load(get_finder(files), image, found);
        g_hash_table_insert(files->found, GUINT_TO_POINTER(file), found);
    }
    const TlName *name = tl_names_find(tl_file_names_get_found(files, file)->names, offset);
    if (name == NULL)
        return NULL;
    copy_name(files, tl_image_get_identity(image), name);
    return name->name;
}

static void add_compiled(guint64 address, guint64 size, const char *name, gpointer data)
{
    PerfMap *map = data;
    tl_ranges_add(&map->ranges, address, size, TL_NO_TIME, map->names->len, 0);
    g_ptr_array_add(map->names, g_string_chunk_insert(map->strings, name));
}

static PerfMap *read_perf_map(TlFileNames *files, const TlProcess *process)
{
    int fd = tl_finder_open_perf_map(get_finder(files), process);
    g_debug("Process %" G_GINT64_FORMAT " has %s perf map", process->pid, fd < 0 ? "no" : "a");
    if (fd < 0)
        return NULL;
    PerfMap *map = g_new(PerfMap, 1);
    *map = (PerfMap){{0}, g_ptr_array_new(), g_string_chunk_new(1 << 16)};
    tl_perf_map_read(fd, &(guint64){0}, MAX_PERF_MAP_BYTES, add_compiled, map);
    close(fd);
    tl_ranges_sort(&map->ranges, NULL);
    return map;
}

const char *tl_file_names_find_compiled(TlFileNames *files, const TlSpace *space, guint64 address)
{
    const TlProcess *process = tl_catalog_get_process(files->map->catalog, space->process);
    char identity[40];
    g_snprintf(identity, sizeof identity, "perf-%" G_GINT64_FORMAT ".map", process->pid);
    const char *name = find_stored(files, identity, address);
    if (name != NULL)
        return name;
    if (!g_hash_table_contains(files->perf_maps, space))
        g_hash_table_insert(files->perf_maps, (gpointer)space, read_perf_map(files, process));
    const PerfMap *map = g_hash_table_lookup(files->perf_maps, space);
    const TlRange *range = map != NULL ? tl_ranges_find(&map->ranges, address, 0, NULL) : NULL;
    if (range == NULL)
        return NULL;
    /* Later lines cover parts of earlier ones, so no more than the address is sure. */
    copy_name(files, identity, &(TlName){address, address + 1, map->names->pdata[range->item]});
    return map->names->pdata[range->item];
}

TlCodeFile tl_file_names_describe(const TlFileNames *files, guint32 file)
{
    const TlImage *image = &g_array_index(files->map->images, TlImage, file);
    const TlFound *found = tl_file_names_get_found(files, file);
    TlCodeFile description = {image->name, image->shown_path, image->build_id, TL_SYMBOLS_UNTRIED};
    if (file == 0) {
        description.state = TL_SYMBOLS_MISSING;
        description.reason =
            _("These addresses lie in no file and in no method that the trace names: they are stubs or "
              "other code made at run time, or the end of a stack walk that went astray.");
    } else if (found != NULL) {
        description.state = found->names != NULL ? TL_SYMBOLS_LOADED
                            : found->refused     ? TL_SYMBOLS_REFUSED
                                                 : TL_SYMBOLS_MISSING;
        description.reason = found->reason;
    }
    return description;
}

GStrv tl_file_names_dup_refusals(const TlFileNames *files)
{
    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    for (guint i = 0; files->finder != NULL && i < files->finder->refusals->len; i++)
        g_strv_builder_add(sentences, files->finder->refusals->pdata[i]);
    return g_strv_builder_end(sentences);
}
