#include "symbols/live/live-names.h"

#include "base/hash.h"
#include "base/search.h"
#include "base/sort/compare.h"
#include "symbols/finder.h"
#include "symbols/listings.h"
#include "symbols/regular-file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LOADED_NAMES 250000 /* about 25 MiB. Past it, the tables used least recently are dropped */
#define MAX_TRIES 3
#define MAX_WAITING 65536
#define WAITING_ROUNDS 4 /* batches that an address waits for its mapping */
#define PERF_MAP_BYTES_AT_ONCE (8 << 20)

typedef struct {
    TlNames *names; /* or NULL */
    guint tries;
    guint used;   /* the round in which it last was */
    TlIdMap kept; /* the starts of the names given */
} File;

typedef struct {
    gint64 pid;
    int fd;
    guint64 offset;
} PerfMap;

struct TlLiveNames {
    guint32 source;
    guint round;
    GArray *mappings; /* TlLiveMapping */
    guint n_distinct; /* how many were left when repeats were last dropped */
    GArray *waiting[WAITING_ROUNDS];
    GHashTable *files;     /* identity -> File */
    GHashTable *perf_maps; /* process -> PerfMap, for those seen to run code outside files */
    File kernel;
    int kallsyms;
    TlFinder *finder;
    TlLiveBatch *batch;
};

TlLiveBatch *tl_live_batch_new(void)
{
    TlLiveBatch *batch = g_new(TlLiveBatch, 1);
    *batch = (TlLiveBatch){g_array_new(FALSE, FALSE, sizeof(TlLiveMapping)), g_array_new(FALSE, FALSE, sizeof(guint64)),
                           g_array_new(FALSE, FALSE, sizeof(guint32)), g_array_new(FALSE, FALSE, sizeof(TlSymbol)),
                           g_string_chunk_new(4096)};
    return batch;
}

void tl_live_batch_free(TlLiveBatch *batch)
{
    g_array_unref(batch->mappings);
    g_array_unref(batch->addresses);
    g_array_unref(batch->ended);
    g_array_unref(batch->symbols);
    g_string_chunk_free(batch->strings);
    g_free(batch);
}

static void clear_file(File *file)
{
    tl_names_free(file->names);
    tl_id_map_clear(&file->kept);
}

static void free_file(gpointer file)
{
    clear_file(file);
    g_free(file);
}

static void free_perf_map(gpointer data)
{
    PerfMap *map = data;
    if (map->fd >= 0)
        close(map->fd);
    g_free(map);
}

TlLiveNames *tl_live_names_new(guint32 source)
{
    TlLiveNames *live = g_new(TlLiveNames, 1);
    *live = (TlLiveNames){
        .source = source,
        .mappings = g_array_new(FALSE, FALSE, sizeof(TlLiveMapping)),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_file),
        .perf_maps = g_hash_table_new_full(NULL, NULL, NULL, free_perf_map),
        .kallsyms = -1,
        .finder = tl_finder_new(NULL, (const char *[]){NULL}),
    };
    for (guint i = 0; i < WAITING_ROUNDS; i++)
        live->waiting[i] = g_array_new(FALSE, FALSE, sizeof(guint64));
    return live;
}

void tl_live_names_free(TlLiveNames *live)
{
    g_array_unref(live->mappings);
    for (guint i = 0; i < WAITING_ROUNDS; i++)
        g_array_unref(live->waiting[i]);
    g_hash_table_unref(live->files);
    g_hash_table_unref(live->perf_maps);
    clear_file(&live->kernel);
    tl_live_names_set_kallsyms(live, -1);
    tl_finder_free(live->finder);
    g_free(live);
}

void tl_live_names_set_kallsyms(TlLiveNames *live, int fd)
{
    if (live->kallsyms >= 0)
        close(live->kallsyms);
    live->kallsyms = fd;
}

static void add_symbol(TlLiveNames *live, TlSymbol symbol)
{
    symbol.source = live->source;
    symbol.start = TL_NO_TIME;
    symbol.name = g_string_chunk_insert(live->batch->strings, symbol.name);
    if (symbol.module != NULL)
        symbol.module = g_string_chunk_insert_const(live->batch->strings, symbol.module);
    g_array_append_val(live->batch->symbols, symbol);
}

static void keep_name(TlLiveNames *live, File *file, guint64 offset, const char *identity)
{
    const TlName *name = tl_names_find(file->names, offset);
    if (name == NULL || tl_id_map_get(&file->kept, name->start) != 0)
        return;
    tl_id_map_set(&file->kept, name->start, 1);
    add_symbol(live, (TlSymbol){.address = name->start,
                                .size = name->end - name->start,
                                .module = name->module,
                                .name = name->name,
                                .file = identity});
}

static void name_in_kernel(TlLiveNames *live, guint64 address)
{
    if (live->kernel.tries == 0) {
        live->kernel.tries = 1;
        if (live->kallsyms < 0)
            live->kallsyms = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
        if (live->kallsyms >= 0 && lseek(live->kallsyms, 0, SEEK_SET) == 0)
            live->kernel.names = tl_kallsyms_read(live->kallsyms, &(guint64){0});
    }
    keep_name(live, &live->kernel, address, NULL);
}

G_GNUC_PRINTF(2, 3) static int open_of_process(gint64 pid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *tail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *path = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/%s", pid, tail);
    return tl_regular_file_open(path);
}

static gboolean is_program(const TlLiveMapping *mapping)
{
    g_autofree char *link = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/exe", mapping->pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    return g_strcmp0(program, mapping->module.path) == 0;
}

/* The first two ways also reach a file that an upgrade has replaced. The last is for a process that has ended, and
 * may give another file than its root had: only an identity can tell. */
int tl_live_mapping_open(const TlLiveMapping *mapping)
{
    const TlModule *module = &mapping->module;
    int fd = -1;
    if (g_str_has_suffix(module->path, " (deleted)")) {
        fd = open_of_process(mapping->pid, "map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", module->address,
                             module->address + module->size);
        if (fd < 0 && is_program(mapping))
            fd = open_of_process(mapping->pid, "exe");
    }
    if (fd < 0)
        fd = open_of_process(mapping->pid, "root%s", module->path);
    if (fd < 0 && (module->build_id != NULL || mapping->inode != 0))
        fd = tl_regular_file_open_untrusted(module->path);
    return fd;
}

static TlElf *open_code(const TlLiveMapping *mapping)
{
    if (mapping->kind == TL_IMAGE_VDSO)
        return mapping->module.address > G_MAXUINT32 ? tl_elf_new_vdso() : NULL;
    int fd = tl_live_mapping_open(mapping);
    g_autoptr(TlElf) code = fd >= 0 ? tl_elf_new(fd, mapping->module.path, NULL) : NULL;
    struct stat status;
    if (code == NULL || fstat(code->fd, &status) != 0)
        return NULL;
    const char *build_id = mapping->module.build_id;
    gboolean same = build_id != NULL ? tl_build_id_equal(build_id, code->build_id) : status.st_ino == mapping->inode;
    return same ? g_steal_pointer(&code) : NULL;
}

static TlElf *open_debug(TlLiveNames *live, const TlLiveMapping *mapping, const TlElf *code)
{
    const char *id = code->build_id;
    int fd = open_of_process(mapping->pid, "root/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
    g_autoptr(TlElf) debug = fd >= 0 ? tl_elf_new(fd, id, NULL) : NULL;
    if (debug != NULL && tl_build_id_equal(id, debug->build_id))
        return g_steal_pointer(&debug);
    g_auto(TlFound) found = {0};
    TlImage image = {mapping->kind, .name = "", .path = mapping->module.path};
    return tl_finder_open_debug(live->finder, &image, id, code, &found);
}

static void make_room(TlLiveNames *live)
{
    for (;;) {
        File *oldest = NULL, *file;
        guint64 total = 0;
        GHashTableIter files;
        for (g_hash_table_iter_init(&files, live->files); g_hash_table_iter_next(&files, NULL, (gpointer *)&file);) {
            total += file->names != NULL ? tl_names_get_count(file->names) : 0;
            if (file->names != NULL && (oldest == NULL || file->used < oldest->used))
                oldest = file;
        }
        if (total <= MAX_LOADED_NAMES || oldest == NULL)
            return;
        g_clear_pointer(&oldest->names, tl_names_free);
    }
}

static File *get_file(TlLiveNames *live, const TlLiveMapping *mapping, const char *identity)
{
    File *file = g_hash_table_lookup(live->files, identity);
    if (file == NULL)
        g_hash_table_insert(live->files, (gpointer)identity, file = g_new0(File, 1));
    file->used = live->round;
    g_autoptr(TlElf) code = file->names == NULL && file->tries < MAX_TRIES ? open_code(mapping) : NULL;
    if (code == NULL) /* another process may still lead to it */
        return file;
    make_room(live);
    g_autoptr(TlElf) debug = !code->has_symtab && code->build_id != NULL ? open_debug(live, mapping, code) : NULL;
    file->names = tl_elf_read_names(code, debug, NULL);
    file->tries += file->names == NULL;
    return file;
}

/* The file has the id that the process knows itself by: the last on the line. One that is older than the process, or
 * another user's, is not its own. */
static int open_perf_map(gint64 pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/status", pid), *text = NULL, *numbers = NULL;
    g_autofree char *numbers_path = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/stat", pid);
    struct stat process, map;
    if (stat(path, &process) != 0 || !g_file_get_contents(path, &text, NULL, NULL))
        return -1;
    gint64 own = pid;
    for (char *at = strstr(text, "\nNSpid:"); at != NULL && (at = strpbrk(at + 1, "\t\n")) != NULL && *at == '\t';)
        own = g_ascii_strtoll(at + 1, NULL, 10);
    int fd = open_of_process(pid, "root/tmp/perf-%" G_GINT64_FORMAT ".map", own);
    if (fd < 0)
        return -1;

    const char *field = g_file_get_contents(numbers_path, &numbers, NULL, NULL) ? strrchr(numbers, ')') : NULL;
    for (guint i = 0; i < 20 && field != NULL; i++) /* to starttime */
        field = strchr(field + 1, ' ');
    struct timespec uptime;
    if (field != NULL && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 && fstat(fd, &map) == 0 &&
        (map.st_uid == process.st_uid || map.st_uid == 0 || process.st_uid == 0) &&
        map.st_mtime + 2 >= time(NULL) - uptime.tv_sec + g_ascii_strtoll(field, NULL, 10) / sysconf(_SC_CLK_TCK))
        return fd;
    close(fd);
    return -1;
}

typedef struct {
    TlLiveNames *live;
    guint32 process;
} Copying;

static void add_compiled(guint64 address, guint64 size, const char *name, gpointer data)
{
    const Copying *copying = data;
    add_symbol(
        copying->live,
        (TlSymbol){
            .process = copying->process, .address = address, .size = size, .module = TL_COMPILED_MODULE, .name = name});
}

/* Compilers write a line long after its code first ran, so every line is kept. */
static void follow_perf_map(gpointer process, gpointer value, gpointer live)
{
    PerfMap *map = value;
    if (map->fd < 0)
        map->fd = open_perf_map(map->pid);
    if (map->fd >= 0)
        tl_perf_map_read(map->fd, &map->offset, PERF_MAP_BYTES_AT_ONCE, add_compiled,
                         &(Copying){live, GPOINTER_TO_UINT(process)});
}

static void name_in_mapping(TlLiveNames *live, const TlLiveMapping *mapping, const guint64 *addresses, guint count)
{
    const TlModule *module = &mapping->module;
    if (mapping->kind == TL_IMAGE_NONE || mapping->kind == TL_IMAGE_PE) {
        if (!g_hash_table_contains(live->perf_maps, GUINT_TO_POINTER(module->process)))
            g_hash_table_insert(live->perf_maps, GUINT_TO_POINTER(module->process),
                                g_memdup2(&(PerfMap){mapping->pid, -1}, sizeof(PerfMap)));
        return;
    }
    const char *identity = module->build_id != NULL ? module->build_id : module->path;
    File *file = get_file(live, mapping, identity);
    for (guint i = 0; i < count; i++) {
        guint64 offset = addresses[i] - module->address + module->file_offset;
        keep_name(live, file, offset, identity);
        keep_name(live, file, offset - 1, identity); /* if it is a return address */
    }
}

static guint count_below(const GArray *addresses, guint64 limit)
{
    return (guint)TL_PARTITION_POINT(addresses->len, i, g_array_index(addresses, guint64, i) < limit);
}

static void name_in_mappings(TlLiveNames *live, const GArray *mappings, const GArray *addresses)
{
    for (guint i = 0; i < mappings->len && addresses->len > 0; i++) {
        const TlLiveMapping *mapping = &g_array_index(mappings, TlLiveMapping, i);
        guint first = count_below(addresses, mapping->module.address);
        guint end = count_below(addresses, mapping->module.address + mapping->module.size);
        if (end > first)
            name_in_mapping(live, mapping, &g_array_index(addresses, guint64, first), end - first);
    }
}

static void forget_processes(TlLiveNames *live, const GArray *ended)
{
    g_auto(TlIdMap) gone = {0};
    for (guint i = 0; i < ended->len; i++) {
        tl_id_map_set(&gone, g_array_index(ended, guint32, i), 1);
        g_hash_table_remove(live->perf_maps, GUINT_TO_POINTER(g_array_index(ended, guint32, i)));
    }
    guint kept = 0;
    for (guint i = 0; i < live->mappings->len; i++)
        if (tl_id_map_get(&gone, g_array_index(live->mappings, TlLiveMapping, i).module.process) == 0)
            g_array_index(live->mappings, TlLiveMapping, kept++) = g_array_index(live->mappings, TlLiveMapping, i);
    g_array_set_size(live->mappings, kept);
}

/* The kernel reports a mapping anew whenever it becomes executable, which a JIT compiler does to its pages all day. */
static void drop_repeats(TlLiveNames *live)
{
    g_auto(TlIdMap) seen = {0};
    guint kept = 0;
    for (guint i = 0; i < live->mappings->len; i++) {
        const TlLiveMapping *mapping = &g_array_index(live->mappings, TlLiveMapping, i);
        const TlModule *module = &mapping->module;
        const guint64 parts[] = {module->process,
                                 (guint64)mapping->pid,
                                 module->address,
                                 module->size,
                                 module->file_offset,
                                 GPOINTER_TO_SIZE(module->path),
                                 GPOINTER_TO_SIZE(module->build_id),
                                 mapping->inode};
        guint64 hash = tl_hash_bytes(parts, sizeof parts);
        if (tl_id_map_get(&seen, hash) == 0)
            g_array_index(live->mappings, TlLiveMapping, kept++) = *mapping;
        tl_id_map_set(&seen, hash, 1);
    }
    g_array_set_size(live->mappings, kept);
    live->n_distinct = kept;
}

void tl_live_names_look_up(TlLiveNames *live, TlLiveBatch *batch)
{
    live->batch = batch;
    live->round++;
    for (guint i = 0; i < WAITING_ROUNDS; i++)
        name_in_mappings(live, batch->mappings, live->waiting[i]);
    g_array_append_vals(live->mappings, batch->mappings->data, batch->mappings->len);

    GArray *addresses = batch->addresses;
    g_array_sort(addresses, tl_compare_uint64);
    name_in_mappings(live, live->mappings, addresses);
    guint n_user = count_below(addresses, sizeof(gpointer) == 8 ? G_GUINT64_CONSTANT(1) << 63 : 0xc0000000);
    for (guint i = n_user; i < addresses->len; i++) {
        name_in_kernel(live, g_array_index(addresses, guint64, i));
        name_in_kernel(live, g_array_index(addresses, guint64, i) - 1);
    }
    g_array_append_vals(g_array_set_size(live->waiting[live->round % WAITING_ROUNDS], 0), addresses->data,
                        MIN(n_user, MAX_WAITING));
    g_hash_table_foreach(live->perf_maps, follow_perf_map, live);
    forget_processes(live, batch->ended);
    if (live->mappings->len > 2 * live->n_distinct)
        drop_repeats(live);
}
