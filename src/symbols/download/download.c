#include "symbols/download/download.h"

#include "base/files.h"
#include "base/stage.h"
#include "symbols/download/http.h"
#include "symbols/pdb/pdb.h"
#include "symbols/pdb/store-pointer.h"
#include "symbols/symbolizer-private.h"
#include "symbols/usage.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

#define SURVEYED_AT 0.1
#define CACHE_BYTES (G_GUINT64_CONSTANT(8) << 30)
#define STALE_SECONDS (24 * 3600)

#define MAX_TIMEOUTS_IN_A_ROW 3

#define MICROSOFT_URL "https://msdl.microsoft.com/download/symbols"
#define DEBUGINFOD_URL "https://debuginfod.elfutils.org"

/* What has been learned about one server. */
typedef struct {
    gboolean is_dead; /* it is asked no more */
    guint n_timeouts; /* since its last answer */
    gboolean knows_tiers;
    gboolean has_two_tiers;
} Server;

typedef struct {
    TlDownloads *downloads;
    const TlSearchPath *path;
    TlHttp *http;
    GHashTable *servers; /* URL to Server */
    const TlTask *task;
    const TlImage *image;
    const char *build_id;
} Download;

void tl_downloads_clear(TlDownloads *downloads)
{
    g_clear_pointer(&downloads->problems, g_ptr_array_unref);
}

static void add_problem(TlDownloads *downloads, char *sentence)
{
    if (g_ptr_array_find_with_equal_func(downloads->problems, sentence, g_str_equal, NULL))
        g_free(sentence);
    else
        g_ptr_array_add(downloads->problems, sentence);
}

gboolean tl_symbols_check_servers(GError **error)
{
    g_autoptr(TlSearchPath) path = tl_search_path_new();
    return path->symbol_servers->len + path->debuginfod_servers->len > 0 ||
           tl_fail(error, TL_ERROR_USAGE,
                   _("No symbol server is named. Add the URL of one to the symbol paths, such as "
                     "https://msdl.microsoft.com/download/symbols, or set _NT_SYMBOL_PATH or DEBUGINFOD_URLS"));
}

static gboolean verify(const Download *download, const char *path, GError **error)
{
    struct stat status = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return tl_fail_errno(error, _("it cannot be stored"));
    if (download->image->kind == TL_IMAGE_PE) {
        fstat(fd, &status);
        TlMsfInput input = {NULL, fd, (guint64)status.st_size};
        g_autoptr(TlNames) names = tl_pdb_read_names(&input, download->build_id, download->image->size, error);
        g_close(fd, NULL);
        return names != NULL;
    }
    g_autoptr(TlElf) file = tl_elf_new(fd, path, error);
    if (file != NULL && !tl_build_id_equal(download->build_id, file->build_id))
        return tl_fail(error, TL_ERROR_FORMAT, _("it is of another build, %s"),
                       file->build_id != NULL ? file->build_id : "?");
    g_autoptr(TlNames) names = file != NULL ? tl_elf_read_names(NULL, file, error) : NULL;
    return names != NULL;
}

static gboolean must_stop(const Download *download)
{
    return tl_http_is_out_of_time(download->http) || !tl_task_check(download->task, NULL);
}

/* Without the password that a URL may hold. */
static char *dup_shown(const char *url)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    return uri != NULL ? g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO) : g_utf8_make_valid(url, -1);
}

static Server *get_server(const Download *download, const char *url)
{
    if (!g_hash_table_contains(download->servers, url))
        g_hash_table_insert(download->servers, (gpointer)url, g_new0(Server, 1));
    return g_hash_table_lookup(download->servers, url);
}

/* A file that will become `target`, with the answer in it. If there is none, `is_missing` tells whether the server said
 * that it has no such file; any other cause has been added to the problems. */
static TlNewFile *request(Download *download, Server *server, const char *url, const char *target, gboolean *is_missing)
{
    *is_missing = FALSE;
    if (server->is_dead || must_stop(download))
        return NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(TlNewFile) file = tl_new_file_create(target, 0600, TRUE, &error);
    gboolean got = file != NULL && tl_http_get(download->http, url, file->fd, download->task, &error);
    gboolean timed_out = g_error_matches(error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
    server->n_timeouts = timed_out ? server->n_timeouts + 1 : 0;
    *is_missing = g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
    g_autofree char *shown = dup_shown(url);
    g_debug("GET %s: %s", shown, error != NULL ? error->message : "received");
    if (!got && !*is_missing && !must_stop(download)) {
        add_problem(download->downloads, g_strdup_printf(_("Cannot download %s: %s."), shown, error->message));
        server->is_dead = timed_out ? server->n_timeouts == MAX_TIMEOUTS_IN_A_ROW
                                    : !g_error_matches(error, TL_ERROR, TL_ERROR_DAMAGED);
    }
    return got ? g_steal_pointer(&file) : NULL;
}

/* Puts the file into the cache if it is the right one. `origin` is its URL or path. */
static gboolean keep(Download *download, TlNewFile *file, const char *origin)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *shown = dup_shown(origin);
    if (verify(download, file->temporary, &error) && tl_new_file_commit(file, FALSE, &error))
        download->downloads->n_fetched++;
    else
        add_problem(download->downloads,
                    g_strdup_printf(_("%s is not used for %s: %s."), shown, download->image->name, error->message));
    return error == NULL;
}

static gboolean fetch_url(Download *download, Server *server, const char *url, const char *target, gboolean *is_missing)
{
    g_autoptr(TlNewFile) file = request(download, server, url, target, is_missing);
    return file != NULL && keep(download, file, url);
}

static gboolean fetch(Download *download, const GPtrArray *servers, const char *tail, const char *suffix)
{
    g_autofree char *target = tl_symbol_cache_dup_path(download->build_id, suffix);
    for (guint i = 0; i < servers->len; i++) {
        g_autofree char *url = g_strconcat(servers->pdata[i], "/", tail, NULL);
        if (fetch_url(download, get_server(download, servers->pdata[i]), url, target, &(gboolean){FALSE}))
            return TRUE;
    }
    return FALSE;
}

static gboolean copy_local_file(Download *download, const char *path, const char *target)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, NULL);
    g_autoptr(TlNewFile) file = mapped != NULL ? tl_new_file_create(target, 0600, TRUE, NULL) : NULL;
    return file != NULL &&
           tl_file_write_all(file->fd, g_mapped_file_get_contents(mapped), g_mapped_file_get_length(mapped)) &&
           keep(download, file, path);
}

/* `folder` is the URL of a store's NAME/ID. It holds the PDB, or a pointer to it. */
static gboolean fetch_from_store(Download *download, Server *server, const char *folder, const char *name,
                                 gboolean *is_missing)
{
    g_autofree char *target = tl_symbol_cache_dup_path(download->build_id, ".pdb");
    g_autofree char *url = g_strconcat(folder, "/", name, NULL);
    if (fetch_url(download, server, url, target, is_missing))
        return TRUE;
    g_autofree char *pointer_url = g_strconcat(folder, "/" TL_STORE_POINTER_NAME, NULL);
    g_autoptr(TlNewFile) pointer = *is_missing ? request(download, server, pointer_url, target, is_missing) : NULL;
    g_autofree char *place = pointer != NULL ? tl_store_pointer_dup_target(pointer->fd) : NULL;
    if (place == NULL)
        return FALSE;
    if (g_str_has_prefix(place, "http://") || g_str_has_prefix(place, "https://"))
        return fetch_url(download, &(Server){0}, place, target, is_missing);
    g_autofree char *path = tl_store_pointer_dup_local_path(place, download->path->folders);
    if (path != NULL)
        return copy_local_file(download, path, target);
    g_autofree char *shown = dup_shown(pointer_url);
    add_problem(download->downloads,
                g_strdup_printf(_("%s points to %s, which is not on this machine. Add the folder that holds that to "
                                  "the symbol paths."),
                                shown, place));
    return FALSE;
}

/* A store of two tiers has a folder for the first two letters of each name, and says so with a file index2.txt. That is
 * asked for after the first miss, so that the usual kind of store costs no further request. */
static gboolean fetch_pdb_from(Download *download, const char *root, const char *name)
{
    Server *server = get_server(download, root);
    g_autofree char *step = g_uri_escape_string(name, NULL, FALSE), *letters = g_strndup(name, 2);
    g_autofree char *tier = g_uri_escape_string(letters, NULL, FALSE);
    g_autofree char *folder = server->has_two_tiers ? g_strjoin("/", root, tier, step, download->build_id, NULL)
                                                    : g_strjoin("/", root, step, download->build_id, NULL);
    gboolean is_missing;
    if (fetch_from_store(download, server, folder, step, &is_missing))
        return TRUE;
    if (!is_missing || server->knows_tiers)
        return FALSE;
    g_autofree char *url = g_strconcat(root, "/index2.txt", NULL), *target = tl_symbol_cache_dup_path("index2", "");
    g_autoptr(TlNewFile) index = request(download, server, url, target, &is_missing);
    server->knows_tiers = index != NULL || is_missing;
    server->has_two_tiers = index != NULL;
    return server->has_two_tiers && fetch_pdb_from(download, root, name);
}

static gboolean fetch_pdb(Download *download)
{
    const char *name = download->image->pdb_name != NULL ? tl_path_get_last_step(download->image->pdb_name) : "";
    const GPtrArray *servers = download->path->symbol_servers;
    for (guint i = 0; i < servers->len && name[0] != '\0' && !g_str_has_prefix(name, "..") && !g_str_equal(name, ".");
         i++)
        if (fetch_pdb_from(download, servers->pdata[i], name))
            return TRUE;
    return FALSE;
}

/* Symbol servers have ELF files too, such as those of .NET, under an id padded to 20 bytes. */
static gboolean fetch_elf(Download *download, const TlFound *found)
{
    g_autofree char *id = g_ascii_strdown(download->build_id, -1);
    g_autofree char *padding = g_strnfill(40 - MIN(strlen(id), 40), '0');
    g_autofree char *debug = g_strdup_printf("buildid/%s/debuginfo", id),
                    *code = g_strdup_printf("buildid/%s/executable", id);
    g_autofree char *keyed = g_strdup_printf("_.debug/elf-buildid-sym-%s%s/_.debug", id, padding);
    gboolean got = found->complete || fetch(download, download->path->debuginfod_servers, debug, ".debug") ||
                   fetch(download, download->path->symbol_servers, keyed, ".debug");
    if (!found->has_code && download->image->kind == TL_IMAGE_ELF)
        got |= fetch(download, download->path->debuginfod_servers, code, ".elf");
    return got;
}

typedef struct {
    char *path;
    struct stat status;
} Entry;

static int compare_newest_first(gconstpointer a, gconstpointer b)
{
    const struct stat *first = &((const Entry *)a)->status, *second = &((const Entry *)b)->status;
    return (first->st_atime < second->st_atime) - (first->st_atime > second->st_atime);
}

/* Makes the folder, and takes out what was used least recently and what killed downloads left. */
static void prepare_cache(void)
{
    g_autofree char *sample = tl_symbol_cache_dup_path("0000", ""), *folder = g_path_get_dirname(sample);
    g_mkdir_with_parents(folder, 0700);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        Entry entry = {g_build_filename(folder, name, NULL)};
        gboolean stale = lstat(entry.path, &entry.status) == 0 && g_str_has_prefix(name, TL_HIDDEN_FILE_PREFIX) &&
                         entry.status.st_mtime < time(NULL) - STALE_SECONDS;
        if (stale)
            g_unlink(entry.path);
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, compare_newest_first);
    guint64 total = 0;
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = &g_array_index(entries, Entry, i);
        if ((total += (guint64)entry->status.st_size) > CACHE_BYTES)
            g_unlink(entry->path);
        g_free(entry->path);
    }
}

/* The code too, since DWARF stacks cannot be unwound without it. */
static gboolean is_wanted(const TlImage *image, const TlFound *found)
{
    if (found == NULL || (image->kind == TL_IMAGE_LINUX && strcmp(image->name, "kernel") != 0))
        return FALSE;
    return (!found->complete || (image->kind == TL_IMAGE_ELF && !found->has_code)) &&
           tl_build_id_is_sound(image->build_id != NULL ? image->build_id : found->build_id);
}

static TlSearchPath *create_path(TlPublicServers servers)
{
    TlSearchPath *path = tl_search_path_new();
    if (servers & TL_SERVER_MICROSOFT)
        g_ptr_array_add(path->symbol_servers, g_strdup(MICROSOFT_URL));
    if (servers & TL_SERVER_DEBUGINFOD)
        g_ptr_array_add(path->debuginfod_servers, g_strdup(DEBUGINFOD_URL));
    return path;
}

/* Microsoft's server also has the native libraries of .NET for Linux. */
static TlPublicServers choose_public_server(const TlImage *image)
{
    gboolean is_dotnet = image->path != NULL && strstr(image->path, "/Microsoft.NETCore.App/") != NULL;
    return image->kind == TL_IMAGE_PE || is_dotnet ? TL_SERVER_MICROSOFT : TL_SERVER_DEBUGINFOD;
}

static void add_hosts(GPtrArray *hosts, const GPtrArray *urls)
{
    for (guint i = 0; i < urls->len; i++) {
        g_autofree char *host = NULL;
        if (g_uri_split_network(urls->pdata[i], G_URI_FLAGS_ENCODED, NULL, &host, NULL, NULL) &&
            !g_ptr_array_find_with_equal_func(hosts, host, g_str_equal, NULL))
            g_ptr_array_add(hosts, g_steal_pointer(&host));
    }
}

char *tl_symbols_dup_hosts(TlTrace *trace, const char *const *modules, TlPublicServers *servers)
{
    g_autoptr(TlSymbolizer) symbolizer = tl_symbolizer_obtain(trace, NULL, NULL);
    const TlCodeMap *map = symbolizer != NULL ? tl_code_map_get(trace, NULL, NULL) : NULL;
    TlPublicServers needed = 0;
    gboolean has_elf = FALSE;
    for (guint i = 1; map != NULL && i < map->images->len; i++) {
        const TlImage *image = &g_array_index(map->images, TlImage, i);
        if (g_strv_contains(modules, image->name) && is_wanted(image, tl_symbolizer_get_found(symbolizer, i))) {
            needed |= choose_public_server(image);
            has_elf |= image->kind != TL_IMAGE_PE;
        }
    }
    g_autoptr(TlSearchPath) named = tl_search_path_new();
    *servers &= needed & ((named->symbol_servers->len == 0 ? TL_SERVER_MICROSOFT : 0) |
                          (named->debuginfod_servers->len == 0 ? TL_SERVER_DEBUGINFOD : 0));

    g_autoptr(TlSearchPath) path = create_path(*servers);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    if (has_elf)
        add_hosts(hosts, path->debuginfod_servers);
    if (needed != 0)
        add_hosts(hosts, path->symbol_servers);
    return hosts->len > 0 ? g_strjoinv(", ", (GStrv)hosts->pdata) : NULL;
}

gboolean tl_symbols_download(TlTrace *trace, guint seconds, TlDownloads *downloads, const TlTask *task, GError **error)
{
    if (downloads->problems == NULL)
        downloads->problems = g_ptr_array_new_with_free_func(g_free);
    gboolean has_server = downloads->public_servers != 0 || tl_symbols_check_servers(error);
    g_autoptr(TlSymbolizer) symbolizer = has_server ? tl_symbolizer_obtain(trace, task, error) : NULL;
    TlStage stage;
    g_autoptr(GArray) uses = symbolizer != NULL ? tl_usage_measure(trace, symbolizer, NULL,
                                                                   tl_stage_begin(&stage, task, 0, SURVEYED_AT), error)
                                                : NULL;
    const TlCodeMap *map = uses != NULL ? tl_code_map_get(trace, task, error) : NULL;
    if (map == NULL)
        return FALSE;

    g_autoptr(TlSearchPath) path = create_path(downloads->public_servers);
    g_autoptr(TlHttp) http = tl_http_new(task != NULL ? task->cancellable : NULL, seconds);
    g_autoptr(GHashTable) servers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                          asked = g_hash_table_new(g_str_hash, g_str_equal);
    Download download = {downloads, path, http, servers, task};
    guint n_before = downloads->n_fetched;
    downloads->n_missing = 0;
    prepare_cache();
    for (guint i = 0; i < uses->len && !must_stop(&download); i++) {
        const TlModuleUse *use = &g_array_index(uses, TlModuleUse, i);
        const TlFound *found = tl_symbolizer_get_found(symbolizer, use->file);
        download.image = &g_array_index(map->images, TlImage, use->file);
        if (!is_wanted(download.image, found) || (use->unresolved == 0 && !found->complete) ||
            (downloads->modules != NULL && !g_strv_contains(downloads->modules, download.image->name)))
            continue;
        download.build_id = download.image->build_id != NULL ? download.image->build_id : found->build_id;
        double share = (1 - SURVEYED_AT) / uses->len;
        download.task = tl_stage_begin(&stage, task, SURVEYED_AT + i * share, SURVEYED_AT + (i + 1) * share);
        if (g_hash_table_add(asked, (gpointer)download.build_id))
            downloads->n_missing +=
                !(download.image->kind == TL_IMAGE_PE ? fetch_pdb(&download) : fetch_elf(&download, found));
    }
    if (tl_http_is_out_of_time(http))
        add_problem(downloads,
                    g_strdup(_("The time for downloading symbols ran out. Another try goes on from there.")));
    if (downloads->n_fetched > n_before)
        tl_symbolizer_forget(trace);
    return tl_task_check(task, error);
}
