#include "symbols/finder.h"
#include "symbols/regular-file.h"

#include <sys/stat.h>

#define SYSTEM_DEBUG "/usr/lib/debug"

/* Looks for the code, a file with a symbol table, or both. */
typedef struct {
    TlFinder *finder;
    const TlImage *image;
    TlFound *found;
    const char *build_id; /* or NULL */
    gboolean wants_code;
    TlElf *result;
} Search;

/* A file that is tried only by chance is passed over in silence. */
static void consider(Search *search, int fd, const char *path, gboolean expected)
{
    if (fd < 0)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(TlElf) file = tl_elf_new(fd, path, &error);
    if (file != NULL && search->build_id != NULL && !tl_build_id_equal(search->build_id, file->build_id)) {
        if (file->build_id != NULL)
            tl_fail(&error, TL_ERROR_FORMAT, _("it is of another build, %s"), file->build_id);
        else
            tl_fail(&error, TL_ERROR_FORMAT, _("it has no build id"));
    }
    if (error != NULL && expected)
        tl_finder_refuse(search->finder, search->image, path, error->message, search->found);
    if (error == NULL && (search->wants_code ? file->has_code : file->has_symtab))
        search->result = g_steal_pointer(&file);
}

G_GNUC_PRINTF(2, 3) static void try_path(Search *search, const char *format, ...)
{
    if (search->result != NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    consider(search, tl_regular_file_open(path), path, TRUE);
}

static void try_recorded(Search *search, const char *path, gboolean expected)
{
    if (search->result == NULL)
        consider(search, tl_regular_file_open_untrusted(path), path, expected);
}

/* As debug packages, perf's cache and debuginfod's lay files out. */
static void try_store(Search *search, const char *folder)
{
    const char *id = search->build_id;
    if (!search->wants_code) {
        try_path(search, "%s/.build-id/%.2s/%s.debug", folder, id, id + 2);
        try_path(search, "%s/.build-id/%.2s/%s/debug", folder, id, id + 2);
        try_path(search, "%s/%s/debuginfo", folder, id);
    }
    try_path(search, "%s/.build-id/%.2s/%s", folder, id, id + 2);
    try_path(search, "%s/.build-id/%.2s/%s/%s", folder, id, id + 2,
             search->image->kind == TL_IMAGE_VDSO ? "vdso" : "elf");
    try_path(search, "%s/%s/executable", folder, id);
}

static void try_stores(Search *search)
{
    if (!tl_build_id_is_sound(search->build_id))
        return;
    const GPtrArray *folders = search->finder->path->folders;
    for (guint i = 0; i < folders->len; i++) {
        g_autofree char *inner = g_strconcat(folders->pdata[i], SYSTEM_DEBUG, NULL);
        try_store(search, folders->pdata[i]);
        try_store(search, inner);
    }
    g_autofree char *perf = g_build_filename(g_get_home_dir(), ".debug", NULL);
    g_autofree char *debuginfod = g_build_filename(g_get_user_cache_dir(), "debuginfod_client", NULL);
    g_autofree char *downloaded = tl_symbol_cache_dup_path(search->build_id, search->wants_code ? ".elf" : ".debug");
    try_store(search, SYSTEM_DEBUG);
    try_store(search, perf);
    try_store(search, debuginfod);
    try_path(search, "%s", downloaded);
}

/* A folder may be a copy of the recorded machine's root, or just hold the file. */
static void try_given(Search *search, const char *link)
{
    const TlSearchPath *given = search->finder->path;
    g_autofree char *path = g_canonicalize_filename(search->image->path, "/");
    if (g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    const char *name = search->image->kind == TL_IMAGE_LINUX ? "vmlinux" : strrchr(path, '/') + 1;
    g_autofree char *debug = g_strconcat(name, ".debug", NULL), *dbg = g_strconcat(name, ".dbg", NULL);
    const char *names[] = {name, search->wants_code ? NULL : debug, dbg, link, NULL};
    for (guint i = 0; i < given->files->len && search->result == NULL; i++) {
        const char *file = given->files->pdata[i];
        gboolean expected = g_strv_contains(names, tl_path_get_last_step(file));
        if (expected || search->build_id != NULL)
            consider(search, tl_regular_file_open(file), file, expected);
    }
    for (guint i = 0; i < given->folders->len; i++) {
        const char *folder = given->folders->pdata[i];
        g_autofree char *inner = g_build_filename(folder, path, NULL), *whole = g_canonicalize_filename(inner, NULL);
        try_recorded(search, whole, TRUE);
        for (guint j = 0; names[j] != NULL; j++)
            try_path(search, "%s/%s", folder, names[j]);
    }
}

static gboolean is_unchanged(const Search *search)
{
    struct stat status;
    return fstat(search->result->fd, &status) == 0 &&
           tl_finder_predates(search->finder, search->image->source, status.st_mtime);
}

static TlElf *open_code(TlFinder *finder, const TlImage *image, TlFound *found)
{
    Search search = {finder, image, found, image->build_id, TRUE};
    gboolean here = tl_finder_is_recorded_here(finder, image->source);
    try_given(&search, NULL);
    if (search.result != NULL)
        return search.result;
    if (image->kind == TL_IMAGE_VDSO) {
        g_autoptr(TlElf) own = tl_elf_new_vdso();
        if (own != NULL && (image->build_id != NULL ? tl_build_id_equal(image->build_id, own->build_id)
                                                    : here && image->address > G_MAXUINT32))
            return g_steal_pointer(&own);
    } else if (image->build_id != NULL) {
        try_recorded(&search, image->path, FALSE);
    } else if (here) {
        try_recorded(&search, image->path, TRUE);
        if (search.result != NULL && !is_unchanged(&search)) {
            tl_finder_refuse(finder, image, image->path, _("it has changed since the recording"), found);
            g_clear_pointer(&search.result, tl_elf_free);
        }
    }
    try_stores(&search);
    /* On another machine it is no news that the same path holds another build. */
    if (here && image->build_id != NULL)
        try_recorded(&search, image->path, TRUE);
    return search.result;
}

TlElf *tl_finder_open_code(TlFinder *finder, const TlImage *image)
{
    g_auto(TlFound) found = {0};
    return open_code(finder, image, &found);
}

TlElf *tl_finder_open_debug(TlFinder *finder, const TlImage *image, const char *build_id, const TlElf *code,
                            TlFound *found)
{
    Search search = {finder, image, found, build_id};
    try_given(&search, code != NULL ? code->debug_link : NULL);
    try_stores(&search);
    if (code != NULL && code->debug_link != NULL) {
        g_autofree char *folder = g_path_get_dirname(code->path);
        try_path(&search, "%s/%s", folder, code->debug_link);
        try_path(&search, "%s/.debug/%s", folder, code->debug_link);
        try_path(&search, SYSTEM_DEBUG "%s/%s", folder, code->debug_link);
    }
    return search.result;
}

static char *dup_reason(const TlFinder *finder, const TlImage *image, const TlFound *found)
{
    if (found->complete)
        return g_strdup_printf(_("%s has no function at these addresses."), found->file);
    if (found->names != NULL)
        return g_strdup_printf(_("%s is stripped, and its debug file was not found."), found->file);
    if (image->build_id != NULL)
        return g_strdup_printf(_("No file with the build id %s was found."), image->build_id);
    if (tl_finder_is_recorded_here(finder, image->source))
        return g_strdup_printf(_("%s was not found."), image->path);
    return g_strdup_printf(_("The trace is from another machine, and has no build id to find %s by."), image->path);
}

static gboolean read_names(TlFinder *finder, const TlImage *image, const TlElf *code, const TlElf *debug,
                           TlFound *found)
{
    const TlElf *read = debug != NULL ? debug : code;
    g_autoptr(GError) error = NULL;
    found->names = tl_elf_read_names(code, debug, &error);
    if (found->names == NULL) {
        tl_finder_refuse(finder, image, read->path, error->message, found);
        return FALSE;
    }
    found->file = g_strdup(read->path);
    found->complete = read->has_symtab;
    return TRUE;
}

void tl_finder_load_elf(TlFinder *finder, const TlImage *image, TlFound *found)
{
    g_autoptr(TlElf) code = open_code(finder, image, found);
    const char *build_id = code != NULL ? code->build_id : image->build_id;
    g_autoptr(TlElf) debug = NULL;
    found->has_code = code != NULL;
    found->build_id = image->build_id == NULL ? g_strdup(build_id) : NULL;
    if (build_id != NULL && (code == NULL || !code->has_symtab))
        debug = tl_finder_open_debug(finder, image, build_id, code, found);
    if (code == NULL && debug != NULL && !debug->has_code &&
        !tl_elf_place_segment(debug, image->file_offset, image->size)) {
        tl_finder_refuse(finder, image, debug->path, _("it is only a debug file, and the program is needed too"),
                         found);
        g_clear_pointer(&debug, tl_elf_free);
    }
    if ((debug == NULL || !read_names(finder, image, code, debug, found)) && code != NULL)
        read_names(finder, image, code, NULL, found);
    if (found->complete || !found->refused) {
        g_free(found->reason);
        found->reason = dup_reason(finder, image, found);
    }
}
