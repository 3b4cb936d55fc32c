#include "symbols/finder.h"

#include "import/container.h"
#include "symbols/regular-file.h"

#include <sys/stat.h>
#include <unistd.h>

#define MAX_LISTED 100000

void tl_found_clear(TlFound *found)
{
    tl_names_free(found->names);
    g_free(found->file);
    g_free(found->build_id);
    g_free(found->reason);
}

static void add_near(TlFinder *finder, char *folder)
{
    if (g_file_test(folder, G_FILE_TEST_IS_DIR) &&
        !g_ptr_array_find_with_equal_func(finder->near, folder, g_str_equal, NULL))
        g_ptr_array_add(finder->near, folder);
    else
        g_free(folder);
}

TlFinder *tl_finder_new(const TlCatalog *catalog, const char *const *origins)
{
    TlFinder *finder = g_new(TlFinder, 1);
    *finder = (TlFinder){
        .catalog = catalog,
        .path = tl_search_path_new(),
        .origins = g_strdupv((GStrv)origins),
        .near = g_ptr_array_new_with_free_func(g_free),
        .listings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref),
        .refusals = g_ptr_array_new_with_free_func(g_free),
    };
    /* Where PerfView leaves PDBs, and where they are once its zip is unpacked. */
    for (; *origins != NULL; origins++) {
        g_autofree char *folder = g_path_get_dirname(*origins);
        add_near(finder, g_strconcat(*origins, ".NGENPDB", NULL));
        add_near(finder, g_build_filename(folder, "symbols", NULL));
        add_near(finder, g_steal_pointer(&folder));
    }
    g_debug("The symbol paths have %u files, %u folders, %u symbol servers and %u debuginfod servers",
            finder->path->files->len, finder->path->folders->len, finder->path->symbol_servers->len,
            finder->path->debuginfod_servers->len);
    return finder;
}

void tl_finder_free(TlFinder *finder)
{
    tl_search_path_free(finder->path);
    g_strfreev(finder->origins);
    g_ptr_array_unref(finder->near);
    g_hash_table_unref(finder->listings);
    g_ptr_array_unref(finder->refusals);
    tl_names_free(finder->kallsyms);
    g_free(finder);
}

void tl_finder_refuse(TlFinder *finder, const TlImage *image, const char *file, const char *why, TlFound *found)
{
    g_autofree char *shown = g_utf8_make_valid(file, -1);
    g_autofree char *sentence = g_strdup_printf(_("%s is not used for %s: %s."), shown, image->name, why);
    g_debug("%s", sentence);
    if (!found->refused) {
        g_free(found->reason);
        found->reason = g_strdup(sentence);
    }
    found->refused = TRUE;
    if (!g_ptr_array_find_with_equal_func(finder->refusals, sentence, g_str_equal, NULL))
        g_ptr_array_add(finder->refusals, g_steal_pointer(&sentence));
}

gboolean tl_finder_is_recorded_here(const TlFinder *finder, guint32 source)
{
    return g_strcmp0(tl_catalog_get_source(finder->catalog, source)->machine, g_get_host_name()) == 0;
}

static gint64 get_date(const TlSource *source, gint64 time)
{
    return source->start_utc / TL_NS_PER_SECOND + time / TL_NS_PER_SECOND - source->start / TL_NS_PER_SECOND;
}

/* Many perf recordings have no date, and none has an end while it is being imported. Its file has a date. */
gboolean tl_finder_predates(const TlFinder *finder, guint32 source, gint64 date)
{
    const TlSource *entry = tl_catalog_get_source(finder->catalog, source);
    struct stat status;
    if (entry->start_utc != TL_NO_TIME && entry->end > entry->start)
        return date <= get_date(entry, entry->end) + 2;
    return finder->origins[0] == NULL || stat(finder->origins[0], &status) != 0 || date <= status.st_mtime;
}

void tl_finder_load(TlFinder *finder, const TlImage *image, TlFound *found)
{
    if (image->kind == TL_IMAGE_PE)
        tl_finder_load_pdb(finder, image, found);
    else if (image->kind == TL_IMAGE_LINUX)
        tl_finder_load_kernel(finder, image, found);
    else
        tl_finder_load_elf(finder, image, found);
    g_debug("Symbols of %s (%s): %s", image->name, image->build_id != NULL ? image->build_id : "no build id",
            found->file != NULL     ? found->file
            : found->reason != NULL ? found->reason
                                    : "none");
}

/* Anyone may write to /tmp, and an earlier process with the same id may have. */
static gboolean is_fresh_map(const TlSource *source, const TlProcess *process, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || (status.st_uid != geteuid() && status.st_uid != 0 && geteuid() != 0))
        return FALSE;
    return source->start_utc == TL_NO_TIME || process->start == TL_NO_TIME ||
           status.st_mtime >= get_date(source, process->start) - 2;
}

static gboolean list_member(TlMember *member, gpointer listing, GError **error)
{
    g_hash_table_insert(listing, g_ascii_strdown(tl_path_get_last_step(member->name), -1), NULL);
    return g_hash_table_size(listing) < MAX_LISTED;
}

GHashTable *tl_finder_get_listing(TlFinder *finder, const char *path)
{
    GHashTable *listing = g_hash_table_lookup(finder->listings, path);
    if (listing != NULL)
        return listing;
    listing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(finder->listings, g_strdup(path), listing);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (folder == NULL && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        tl_container_walk_path(path, &(TlContainerVisitor){list_member, NULL, listing}, NULL, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;)
        g_hash_table_insert(listing, g_ascii_strdown(name, -1), g_strdup(name));
    return listing;
}

typedef struct {
    const char *name;
    int fd;
} MemberSearch;

static gboolean unpack_if_named(TlMember *member, gpointer data, GError **error)
{
    MemberSearch *search = data;
    if (!member->encrypted && g_str_equal(tl_path_get_last_step(member->name), search->name))
        search->fd = tl_member_unpack(member, &(guint64){0}, NULL);
    return search->fd < 0;
}

/* The file itself if it has that name, or else its member of that name; or -1. */
static int open_file_or_member(TlFinder *finder, const char *path, const char *name)
{
    if (g_str_equal(tl_path_get_last_step(path), name))
        return tl_regular_file_open(path);
    MemberSearch search = {name, -1};
    if (g_hash_table_contains(tl_finder_get_listing(finder, path), name))
        tl_container_walk_path(path, &(TlContainerVisitor){unpack_if_named, NULL, &search}, NULL, NULL);
    return search.fd;
}

static int open_in_folder(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return tl_regular_file_open(path);
}

int tl_finder_open_perf_map(TlFinder *finder, const TlProcess *process)
{
    g_autofree char *name = g_strdup_printf("perf-%" G_GINT64_FORMAT ".map", process->pid);
    int fd = -1;
    for (guint i = 0; i < finder->path->files->len && fd < 0; i++)
        fd = open_file_or_member(finder, finder->path->files->pdata[i], name);
    for (guint i = 0; i < finder->path->folders->len && fd < 0; i++)
        fd = open_in_folder(finder->path->folders->pdata[i], name);
    const TlSource *source = tl_catalog_get_source(finder->catalog, process->source);
    if (!(source->flags & TL_SOURCE_NEEDS_PERF_MAPS))
        return fd;
    /* perfcollect puts the maps into its zip. */
    for (guint i = 0; finder->origins[i] != NULL && fd < 0; i++)
        fd = open_file_or_member(finder, finder->origins[i], name);
    if (fd >= 0 || !tl_finder_is_recorded_here(finder, process->source))
        return fd;
    fd = open_in_folder("/tmp", name); /* whatever TMPDIR says */
    if (fd >= 0 && !is_fresh_map(source, process, fd)) {
        close(fd);
        return -1;
    }
    return fd;
}
