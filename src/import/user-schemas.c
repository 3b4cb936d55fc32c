#include "import/user-schemas.h"

#include "base/files.h"
#include "base/sort/compare.h"
#include "base/text-files/text-file.h"
#include "import/manifest/manifest.h"
#include "import/tmf/tmf.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEARCH_PATH_VARIABLE "TRACE_FORMAT_SEARCH_PATH"
#define HEAD_SIZE (64 << 10)
#define MAX_FILE_SIZE (64 << 20)
#define MAX_FAULTS_PER_FILE 5

typedef enum {
    KIND_OTHER,
    KIND_MANIFEST,
    KIND_TMF,
} Kind;

typedef struct {
    TlSchemas *schemas;
    GPtrArray *problems;
    const TlTask *task;
    GHashTable *seen; /* "device:inode", which also ends loops of links */
    guint n_found;
} Loader;

static void report(Loader *loader, const char *path, const char *cause)
{
    g_autofree char *shown = g_filename_display_name(path);
    g_ptr_array_add(loader->problems, g_strdup_printf("%s: %s", shown, cause));
}

static gboolean has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot != NULL && g_ascii_strcasecmp(dot, extension) == 0;
}

/* The words that tell the kinds apart are ASCII, so they can be found without knowing the file's encoding. */
static char *dup_ascii(const GByteArray *bytes)
{
    GString *text = g_string_sized_new(bytes->len);
    for (guint i = 0; i < bytes->len; i++)
        if (bytes->data[i] != 0 && bytes->data[i] < 0x80)
            g_string_append_c(text, bytes->data[i] == '\r' ? '\n' : (char)bytes->data[i]);
    return g_string_free(text, FALSE);
}

/* Other XML files in a folder are skipped. The extension decides only for a file that is too damaged to recognise. */
static Kind recognise(const char *path, const GByteArray *head, gboolean named)
{
    g_autofree char *text = dup_ascii(head);
    if (text[strspn(text, " \t\n")] == '<') {
        gboolean likely =
            strstr(text, "instrumentationManifest") != NULL || strstr(text, "/win/2004/08/events") != NULL;
        return named || likely || has_extension(path, ".man") ? KIND_MANIFEST : KIND_OTHER;
    }
    if (has_extension(path, ".tmf") || (tl_tmf_sniff(text) && (named || strstr(text, "#typev") != NULL)))
        return KIND_TMF;
    return KIND_OTHER;
}

/* Reads on until `bytes` holds `limit` bytes or the file ends. It may be a pipe. */
static gboolean read_up_to(int fd, GByteArray *bytes, guint limit)
{
    while (bytes->len < limit) {
        guint8 piece[16384];
        gssize size = read(fd, piece, sizeof piece);
        if (size == 0 || (size < 0 && errno != EINTR))
            return size == 0;
        g_byte_array_append(bytes, piece, (guint)MAX(size, 0));
    }
    return TRUE;
}

static void add_layouts(Loader *loader, const char *path, Kind kind, const GByteArray *bytes)
{
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    g_autofree char *layouts = NULL;
    if (kind == KIND_MANIFEST) {
        layouts = tl_manifest_translate(bytes->data, bytes->len, faults, &error);
    } else {
        g_autofree char *text = tl_text_file_to_utf8(bytes->data, bytes->len, &error);
        layouts = text != NULL ? tl_tmf_translate(text, faults) : NULL;
    }
    if (layouts != NULL && !tl_schemas_add_text(loader->schemas, layouts, &error))
        g_prefix_error(&error, _("in the layouts made from it, "));
    if (error != NULL)
        report(loader, path, error->message);
    else if (*layouts == '\0' && faults->len == 0 && kind == KIND_TMF)
        report(loader, path, _("it describes no messages"));

    for (guint i = 0; i < MIN(faults->len, MAX_FAULTS_PER_FILE); i++)
        report(loader, path, faults->pdata[i]);
    if (faults->len > MAX_FAULTS_PER_FILE) {
        guint n_more = faults->len - MAX_FAULTS_PER_FILE;
        g_autofree char *more = g_strdup_printf(ngettext("%u more fault", "%u more faults", n_more), n_more);
        report(loader, path, more);
    }
}

static void load_open_file(Loader *loader, const char *path, int fd, gboolean named)
{
    g_autoptr(GByteArray) bytes = g_byte_array_sized_new(HEAD_SIZE);
    gboolean readable = read_up_to(fd, bytes, HEAD_SIZE);
    Kind kind = readable ? recognise(path, bytes, named) : KIND_OTHER;
    loader->n_found += kind != KIND_OTHER;
    if (!readable || (kind != KIND_OTHER && !read_up_to(fd, bytes, MAX_FILE_SIZE + 1)))
        report(loader, path, g_strerror(errno));
    else if (bytes->len > MAX_FILE_SIZE)
        report(loader, path, _("it is too large for a manifest or TMF file"));
    else if (kind != KIND_OTHER)
        add_layouts(loader, path, kind, bytes);
    else if (named)
        report(loader, path, _("it is neither an instrumentation manifest nor a TMF file"));
}

static void load_file(Loader *loader, const char *path, gboolean named)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        report(loader, path, g_strerror(errno));
        return;
    }
    load_open_file(loader, path, fd, named);
    close(fd);
}

static gboolean load_path(Loader *loader, const char *path, gboolean named, GError **error);

/* In the order of names, so that the same file wins each time when two describe one event. */
static gboolean load_folder(Loader *loader, const char *path, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (folder == NULL) {
        report(loader, path, g_strerror(errno));
        return TRUE;
    }
    g_autoptr(GPtrArray) children = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;)
        if (*name != '.')
            g_ptr_array_add(children, g_build_filename(path, name, NULL));
    g_clear_pointer(&folder, g_dir_close);
    g_ptr_array_sort(children, tl_compare_strings);
    for (guint i = 0; i < children->len; i++)
        if (!load_path(loader, children->pdata[i], FALSE, error))
            return FALSE;
    return TRUE;
}

/* `named` says that the user gave this very path, and did not just have it in a folder. */
static gboolean load_path(Loader *loader, const char *path, gboolean named, GError **error)
{
    struct stat status;
    if (!tl_task_check(loader->task, error))
        return FALSE;
    if (stat(path, &status) != 0) {
        if (named)
            report(loader, path, g_strerror(errno));
        return TRUE;
    }
    if (named)
        g_hash_table_remove_all(loader->seen);
    if (!S_ISDIR(status.st_mode)) {
        if (named || S_ISREG(status.st_mode))
            load_file(loader, path, named);
        return TRUE;
    }
    if (!g_hash_table_add(loader->seen, g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino)))
        return TRUE;
    guint n_before = loader->n_found;
    if (!load_folder(loader, path, error))
        return FALSE;
    if (named && loader->n_found == n_before)
        report(loader, path, _("the folder holds no instrumentation manifest or TMF file"));
    return TRUE;
}

TlSchemas *tl_user_schemas_load(const char *const *paths, GPtrArray *problems, const TlTask *task, GError **error)
{
    g_autoptr(TlSchemas) schemas = tl_schemas_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Loader loader = {schemas, problems, task, seen};

    /* A later layout replaces an earlier one. So the search path goes first, and from its last entry. */
    const char *variable = g_getenv(SEARCH_PATH_VARIABLE);
    g_auto(GStrv) entries = g_strsplit_set(variable != NULL ? variable : "", ";:", -1);
    for (guint i = g_strv_length(entries); i-- > 0;)
        if (*g_strstrip(entries[i]) != '\0' && !load_path(&loader, entries[i], TRUE, error))
            return NULL;
    for (; paths != NULL && *paths != NULL; paths++)
        if (!load_path(&loader, *paths, TRUE, error))
            return NULL;
    return g_steal_pointer(&schemas);
}
