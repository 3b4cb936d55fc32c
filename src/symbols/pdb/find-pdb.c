#include "import/container.h"
#include "symbols/finder.h"
#include "symbols/pdb/pdb.h"
#include "symbols/pdb/store-pointer.h"
#include "symbols/regular-file.h"

#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    TlFinder *finder;
    const TlImage *image;
    TlFound *found;
    const char *name; /* in lower case */
    const char *container;
} Search;

static void consider(Search *search, int fd, const char *path, gboolean expected)
{
    struct stat status;
    if (fd < 0)
        return;
    g_autoptr(GError) error = NULL;
    TlMsfInput input = {NULL, fd, fstat(fd, &status) == 0 ? (guint64)status.st_size : 0};
    search->found->names = tl_pdb_read_names(&input, search->image->build_id, search->image->size, &error);
    close(fd);
    if (error == NULL)
        search->found->file = g_utf8_make_valid(path, -1);
    else if (expected)
        tl_finder_refuse(search->finder, search->image, path, error->message, search->found);
}

static void try_path(Search *search, const char *path, gboolean expected)
{
    if (search->found->names == NULL && path != NULL)
        consider(search, tl_regular_file_open(path), path, expected);
}

/* Windows ignores case. Only names that the folder has are joined to it, so the trace's cannot lead out of it. */
static char *dup_child(TlFinder *finder, const char *folder, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const char *spelled = folder != NULL ? g_hash_table_lookup(tl_finder_get_listing(finder, folder), lower) : NULL;
    return spelled != NULL ? g_build_filename(folder, spelled, NULL) : NULL;
}

static void follow_pointer(Search *search, const char *store, const char *pointer)
{
    int fd = search->found->names == NULL && pointer != NULL ? tl_regular_file_open(pointer) : -1;
    if (fd < 0)
        return;
    g_autofree char *target = tl_store_pointer_dup_target(fd), *above = g_build_filename(store, "..", NULL);
    close(fd);
    if (target == NULL)
        return;
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    g_ptr_array_add(folders, (gpointer)store);
    g_ptr_array_add(folders, above);
    g_ptr_array_extend(folders, search->finder->path->folders, NULL, NULL);
    g_autofree char *path = tl_store_pointer_dup_local_path(target, folders);
    g_autofree char *why = g_strdup_printf(
        _("it points to %s, which is not on this machine; add the folder that holds that to the symbol paths"), target);
    if (path != NULL)
        try_path(search, path, TRUE);
    else
        tl_finder_refuse(search->finder, search->image, pointer, why, search->found);
}

/* NAME/ID/ below `tier` holds the PDB, or a pointer to it. */
static void try_store(Search *search, const char *store, const char *tier)
{
    g_autofree char *builds = dup_child(search->finder, tier, search->name);
    if (builds == NULL || !g_file_test(builds, G_FILE_TEST_IS_DIR)) {
        try_path(search, builds, TRUE);
        return;
    }
    g_autofree char *build = dup_child(search->finder, builds, search->image->build_id);
    g_autofree char *stored = dup_child(search->finder, build, search->name);
    g_autofree char *pointer = dup_child(search->finder, build, TL_STORE_POINTER_NAME);
    try_path(search, stored, TRUE);
    follow_pointer(search, store, pointer);
}

/* A plain folder or a symbol store. One of two tiers has a folder for the first two letters of each name. Unpacking
 * PerfView's zip can also leave a store's path as one name. */
static void try_folder(Search *search, const char *folder)
{
    const char *name = search->name, *id = search->image->build_id;
    g_autofree char *flat_name = g_strdup_printf("symbols\\%s\\%s\\%s", name, id, name), *letters = g_strndup(name, 2);
    g_autofree char *flat = dup_child(search->finder, folder, flat_name);
    g_autofree char *tier = dup_child(search->finder, folder, letters);
    try_store(search, folder, folder);
    if (tier != NULL && g_file_test(tier, G_FILE_TEST_IS_DIR))
        try_store(search, folder, tier);
    try_path(search, flat, TRUE);
}

/* Whether the member lies in a store's folder for another build. */
static gboolean is_filed_elsewhere(const Search *search, const char *member)
{
    g_autofree char *lower = g_ascii_strdown(member, -1), *id = g_ascii_strdown(search->image->build_id, -1);
    return strstr(lower, search->name) < tl_path_get_last_step(lower) && strstr(lower, id) == NULL;
}

static gboolean try_member(TlMember *member, gpointer data, GError **error)
{
    Search *search = data;
    guint64 size;
    if (g_ascii_strcasecmp(tl_path_get_last_step(member->name), search->name) == 0 && !member->encrypted &&
        !is_filed_elsewhere(search, member->name)) {
        g_autofree char *shown = g_strdup_printf(_("%s in %s"), member->name, search->container);
        consider(search, tl_member_unpack(member, &size, NULL), shown, TRUE);
    }
    return search->found->names == NULL;
}

static void try_container(Search *search, const char *path)
{
    search->container = tl_path_get_last_step(path);
    if (search->found->names == NULL && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
        g_hash_table_contains(tl_finder_get_listing(search->finder, path), search->name))
        tl_container_walk_path(path, &(TlContainerVisitor){try_member, NULL, search}, NULL, NULL);
}

static void search_everywhere(Search *search)
{
    const TlFinder *finder = search->finder;
    for (guint i = 0; finder->origins[i] != NULL; i++)
        try_container(search, finder->origins[i]);
    for (guint i = 0; i < finder->path->files->len; i++) {
        const char *file = finder->path->files->pdata[i];
        try_path(search, file, g_ascii_strcasecmp(tl_path_get_last_step(file), search->name) == 0);
        try_container(search, file);
    }
    for (guint i = 0; i < finder->path->folders->len; i++)
        try_folder(search, finder->path->folders->pdata[i]);
    for (guint i = 0; i < finder->near->len; i++)
        try_folder(search, finder->near->pdata[i]);
    g_autofree char *downloaded = tl_symbol_cache_dup_path(search->image->build_id, ".pdb");
    try_path(search, downloaded, TRUE);
}

void tl_finder_load_pdb(TlFinder *finder, const TlImage *image, TlFound *found)
{
    if (image->pdb_name == NULL || !tl_build_id_is_sound(image->build_id)) {
        found->reason =
            g_strdup(image->path[0] == '/' ? _("This is precompiled .NET code that no method event or rundown names.")
                                           : _("The trace does not say which PDB belongs to it. Merge the trace on the "
                                               "machine that recorded it."));
        return;
    }
    const char *spelled = tl_path_get_last_step(image->pdb_name);
    g_autofree char *name = g_ascii_strdown(spelled, -1);
    search_everywhere(&(Search){finder, image, found, name});
    found->complete = found->names != NULL;
    if (found->refused && !found->complete)
        return;
    g_free(found->reason);
    if (found->complete)
        found->reason = g_strdup_printf(_("%s has no function at these addresses."), found->file);
    else
        found->reason = g_strdup_printf(_("%s with the GUID and age %s was not found."), spelled, image->build_id);
}
