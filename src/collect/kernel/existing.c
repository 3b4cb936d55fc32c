#include "collect/kernel/existing.h"

#include "collect/proc/procfs.h"
#include "symbols/elf/elf-file.h"
#include "symbols/regular-file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRAILER_SIZE 32 /* all zero, which marks a record as being of what was there before */
#define MAX_BUILD_ID 20
#define MAX_KNOWN_FILES 8192

typedef struct {
    guint8 size; /* 0 if the file has none, or cannot be read */
    guint8 padding[3];
    guint8 bytes[MAX_BUILD_ID];
} BuildId;

typedef struct {
    guint64 start;
    guint64 end;
    guint64 offset;
    guint32 major;
    guint32 minor;
    guint64 inode;
    guint32 protection;
    guint32 flags;
    const char *path;
} Mapping;

struct TlExisting {
    const TlSourceContext *context;
    TlPerfDecoder *decoder;
    GHashTable *build_ids; /* "major:minor:inode:path" -> BuildId */
};

TlExisting *tl_existing_new(const TlSourceContext *context, TlPerfDecoder *decoder)
{
    TlExisting *existing = g_new(TlExisting, 1);
    *existing = (TlExisting){context, decoder, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return existing;
}

void tl_existing_free(TlExisting *existing)
{
    g_hash_table_unref(existing->build_ids);
    g_free(existing);
}

/* The path may lead to another file by now. */
static int open_if_same(const char *path, const Mapping *mapping)
{
    struct stat info;
    int fd = tl_regular_file_open(path);
    if (fd < 0 || (fstat(fd, &info) == 0 && info.st_ino == mapping->inode))
        return fd;
    close(fd);
    return -1;
}

static void read_build_id(pid_t pid, const Mapping *mapping, BuildId *id)
{
    g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", pid,
                                              mapping->start, mapping->end);
    g_autofree char *under_root = g_strdup_printf("/proc/%d/root%s", pid, mapping->path);
    const char *paths[] = {mapped, under_root, mapping->path};
    int fd = -1;
    for (guint i = 0; i < G_N_ELEMENTS(paths) && fd < 0; i++)
        fd = open_if_same(paths[i], mapping);
    g_autoptr(TlElf) file = fd >= 0 ? tl_elf_new(fd, mapping->path, NULL) : NULL;
    for (const char *hex = file != NULL ? file->build_id : NULL; hex != NULL && *hex != '\0' && id->size < MAX_BUILD_ID;
         hex += 2)
        id->bytes[id->size++] = (guint8)(g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]));
}

static const BuildId *get_build_id(TlExisting *existing, pid_t pid, const Mapping *mapping)
{
    g_autofree char *key = g_strdup_printf("%u:%u:%" G_GUINT64_FORMAT ":%s", mapping->major, mapping->minor,
                                           mapping->inode, mapping->path);
    BuildId *id = g_hash_table_lookup(existing->build_ids, key);
    if (id != NULL)
        return id;
    if (g_hash_table_size(existing->build_ids) == MAX_KNOWN_FILES)
        g_hash_table_remove_all(existing->build_ids);
    id = g_new0(BuildId, 1);
    if (mapping->inode != 0 && mapping->path[0] == '/')
        read_build_id(pid, mapping, id);
    g_hash_table_insert(existing->build_ids, g_steal_pointer(&key), id);
    return id;
}

/* `text` goes at `end`, which lies in `body`, with room after it. */
static void add_record(TlExisting *existing, guint32 type, guint16 misc, guint8 *body, guint8 *end, const char *text)
{
    gsize length = strnlen(text, PATH_MAX), size = (gsize)(end - body) + length / 8 * 8 + 8 + TRAILER_SIZE;
    memcpy(end, text, length);
    memset(end + length, 0, size - (gsize)(end - body) - length);
    tl_perf_decoder_add(existing->decoder, (TlPerfRecord){type, misc, tl_cursor(body, size)});
}

static void add_mapping(TlExisting *existing, pid_t pid, const Mapping *mapping)
{
    const BuildId *id = get_build_id(existing, pid, mapping);
    guint8 body[PATH_MAX + 128];
    guint8 *at = tl_perf_put(tl_perf_put(body, (guint32)pid, 4), (guint32)pid, 4);
    at = tl_perf_put(tl_perf_put(at, mapping->start, 8), mapping->end - mapping->start, 8);
    at = tl_perf_put(at, mapping->offset, 8);
    if (id->size != 0) {
        at = tl_perf_put_bytes(at, tl_cursor(id, sizeof *id));
    } else {
        at = tl_perf_put(tl_perf_put(at, mapping->major, 4), mapping->minor, 4);
        at = tl_perf_put(tl_perf_put(at, mapping->inode, 8), 0, 8);
    }
    at = tl_perf_put(tl_perf_put(at, mapping->protection, 4), mapping->flags, 4);
    add_record(existing, PERF_RECORD_MMAP2,
               PERF_RECORD_MISC_USER | (id->size != 0 ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0), body, at, mapping->path);
}

/* "55d0-55e0 r-xp 00002000 fe:01 1234   /usr/bin/cat". FALSE for one that is not executable. */
static gboolean parse_mapping(char *line, Mapping *mapping)
{
    char *at;
    mapping->start = strtoull(line, &at, 16);
    mapping->end = strtoull(at + (*at != '\0'), &at, 16);
    if (strnlen(at, 6) < 6 || at[3] != 'x')
        return FALSE;
    mapping->protection = PROT_EXEC | (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0);
    mapping->flags = at[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
    mapping->offset = strtoull(at + 5, &at, 16);
    mapping->major = (guint32)strtoul(at, &at, 16);
    mapping->minor = (guint32)strtoul(at + (*at != '\0'), &at, 16);
    mapping->inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    mapping->path = *at != '\0' ? at : "//anon";
    return TRUE;
}

static void add_names(TlExisting *existing, pid_t pid)
{
    g_autoptr(GArray) tids = tl_procfs_list_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        TlProcStat stat;
        guint8 body[sizeof stat.name + 64];
        if (!tl_procfs_read_stat(pid, tid, &stat))
            continue;
        add_record(existing, PERF_RECORD_COMM, 0, body,
                   tl_perf_put(tl_perf_put(body, (guint32)pid, 4), (guint32)tid, 4), stat.name);
        if (tid == pid) {
            TlCatalog *catalog = existing->context->sink->catalog;
            guint32 index = tl_tracker_get_process(existing->context->tracker, pid);
            g_autofree char *command_line = existing->context->providers_only ? NULL : tl_procfs_dup_command_line(pid);
            tl_catalog_get_process(catalog, index)->parent_pid = stat.parent;
            tl_catalog_get_process(catalog, index)->command_line = tl_catalog_intern_label(catalog, command_line);
        }
    }
}

gboolean tl_existing_describe(TlExisting *existing, pid_t pid, GError **error)
{
    add_names(existing, pid);
    g_autofree char *maps = tl_access_read_maps(existing->context->access, pid, error);
    if (maps == NULL)
        return FALSE;
    char *rest;
    for (char *line = strtok_r(maps, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest)) {
        Mapping mapping;
        if (parse_mapping(line, &mapping))
            add_mapping(existing, pid, &mapping);
    }
    return TRUE;
}
