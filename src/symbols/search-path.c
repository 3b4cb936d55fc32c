#include "symbols/search-path.h"

#include "base/files.h"
#include "import/sniff.h"
#include "symbols/pdb/msf.h"
#include "symbols/regular-file.h"
#include "symbols/symbolizer.h"

#include <unistd.h>

static GMutex mutex; /* for the next two */
static GStrv given;
static guint version;

void tl_symbols_set_paths(const char *const *paths)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
    g_strfreev(given);
    given = g_strdupv((GStrv)paths);
    version++;
}

guint tl_search_path_get_version(void)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
    return version;
}

static gboolean starts_with(const char *text, const char *prefix)
{
    return g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static gboolean is_url(const char *text)
{
    return starts_with(text, "http://") || starts_with(text, "https://");
}

static void add_once(GPtrArray *list, const char *text)
{
    char *copy = g_strdup(text);
    for (gsize size = strlen(copy); size > 1 && copy[size - 1] == '/'; size--)
        copy[size - 1] = '\0';
    if (g_ptr_array_find_with_equal_func(list, copy, g_str_equal, NULL))
        g_free(copy);
    else
        g_ptr_array_add(list, copy);
}

static gboolean add_local(TlSearchPath *path, const char *place)
{
    if (is_url(place) || !g_file_test(place, G_FILE_TEST_EXISTS))
        return FALSE;
    add_once(g_file_test(place, G_FILE_TEST_IS_DIR) ? path->folders : path->files, place);
    return TRUE;
}

/* "folder;srv*store*https://server;cache*store". Words such as symsrv.dll name nothing here, and so drop out. */
static void add_list(TlSearchPath *path, const char *list)
{
    g_auto(GStrv) entries = g_strsplit(list != NULL ? list : "", ";", -1);
    for (guint i = 0; entries[i] != NULL; i++) {
        const char *entry = g_strstrip(entries[i]);
        gboolean chain = starts_with(entry, "srv*") || starts_with(entry, "symsrv*") || starts_with(entry, "cache*");
        g_auto(GStrv) places = g_strsplit(entry, "*", chain ? -1 : 1);
        for (guint j = chain; places[0] != NULL && places[j] != NULL; j++) {
            if (add_local(path, places[j]) || !is_url(places[j]))
                continue;
            add_once(path->symbol_servers, places[j]);
            if (!chain)
                add_once(path->debuginfod_servers, places[j]);
        }
    }
}

static gboolean holds_symbols(const char *path)
{
    guint8 head[TL_SNIFF_SIZE];
    int fd = tl_regular_file_open(path);
    if (fd < 0)
        return FALSE;
    gssize count = read(fd, head, sizeof head);
    gsize size = (gsize)MAX(count, 0);
    close(fd);
    TlContent content = tl_sniff(head, size);
    return tl_msf_sniff(head, size) || (size >= 4 && memcmp(head, "\177ELF", 4) == 0) ||
           tl_content_is_container(&content) || strstr(path, "kallsyms") != NULL || g_str_has_suffix(path, ".map");
}

char *tl_symbols_dup_path_problem(const char *entry)
{
    g_autofree char *shown = g_utf8_make_valid(entry, -1);
    if (is_url(entry) || strpbrk(entry, "*;") != NULL || g_file_test(entry, G_FILE_TEST_IS_DIR) || holds_symbols(entry))
        return NULL;
    if (access(entry, R_OK) != 0)
        return g_strdup_printf(_("Cannot look for symbols in %s: %s."), shown, g_strerror(errno));
    return g_strdup_printf(_("%s is not used for symbols: it is no ELF file, Windows PDB, kallsyms or perf map."),
                           shown);
}

TlSearchPath *tl_search_path_new(void)
{
    TlSearchPath *path = g_new(TlSearchPath, 1);
    g_mutex_lock(&mutex);
    g_auto(GStrv) entries = g_strdupv(given);
    g_mutex_unlock(&mutex);
    path->files = g_ptr_array_new_with_free_func(g_free);
    path->folders = g_ptr_array_new_with_free_func(g_free);
    path->symbol_servers = g_ptr_array_new_with_free_func(g_free);
    path->debuginfod_servers = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; entries != NULL && entries[i] != NULL; i++)
        if (!add_local(path, entries[i]))
            add_list(path, entries[i]);
    add_list(path, g_getenv("_NT_SYMBOL_PATH"));

    const char *list = g_getenv("DEBUGINFOD_URLS");
    g_auto(GStrv) urls = g_strsplit(list != NULL ? list : "", " ", -1);
    for (guint i = 0; urls[i] != NULL; i++)
        if (is_url(urls[i]))
            add_once(path->debuginfod_servers, urls[i]);
    return path;
}

void tl_search_path_free(TlSearchPath *path)
{
    g_ptr_array_unref(path->files);
    g_ptr_array_unref(path->folders);
    g_ptr_array_unref(path->symbol_servers);
    g_ptr_array_unref(path->debuginfod_servers);
    g_free(path);
}

gboolean tl_build_id_is_sound(const char *build_id)
{
    gsize size = build_id != NULL ? strspn(build_id, "0123456789abcdefABCDEF") : 0;
    return size >= 4 && size <= 128 && build_id[size] == '\0';
}

char *tl_symbol_cache_dup_path(const char *build_id, const char *suffix)
{
    g_autofree char *folder = tl_file_dup_cache_folder();
    g_autofree char *id = g_ascii_strdown(build_id, -1);
    return g_strconcat(folder, "/symbols/", id, suffix, NULL);
}
