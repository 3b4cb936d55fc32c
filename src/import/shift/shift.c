#include "import/shift/shift.h"

#include "import/open.h"
#include "import/sniff.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define LONGEST_SHIFT_MS 1e12 /* about 30 years */

static gboolean parse_ms(const char *text, gint64 *ns)
{
    char *end;
    double ms = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0' || !(fabs(ms) <= LONGEST_SHIFT_MS))
        return FALSE;
    *ns = llround(ms * TL_NS_PER_MS);
    return TRUE;
}

gboolean tl_shift_parse(const char *text, char **file, gint64 *ns, GError **error)
{
    const char *equals = strrchr(text, '=');
    if (equals == NULL || equals == text || !parse_ms(equals + 1, ns))
        return tl_fail(error, TL_ERROR_USAGE,
                       _("A shift is a file and a number of milliseconds, as in web2.etl=-250.5, not “%s”"), text);
    if (file != NULL)
        *file = g_strndup(text, (gsize)(equals - text));
    return TRUE;
}

static void append_ms(GString *out, gint64 ns)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(out, g_ascii_formatd(digits, sizeof digits, "%.15g", (double)ns / TL_NS_PER_MS));
}

char *tl_shift_dup_text(const char *file, gint64 ns)
{
    GString *text = g_string_new(file);
    append_ms(g_string_append_c(text, '='), ns);
    return g_string_free(text, FALSE);
}

/* A member counts as a file in a folder that has the path of its container. */
static char *dup_path(const TlPart *part)
{
    g_autofree char *path = g_canonicalize_filename(part->file->path != NULL ? part->file->path : "-", NULL);
    return g_build_filename(path, part->member, NULL);
}

static gboolean is_within(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && (path[strlen(folder)] == '\0' || path[strlen(folder)] == '/');
}

/* Flags the paths that `file` names. A path that is given whole goes before the end of one. */
static gboolean choose_paths(const GPtrArray *paths, const char *file, guint8 *chosen, GError **error)
{
    g_autofree char *whole = g_canonicalize_filename(file, NULL);
    for (guint i = 0; i < paths->len; i++)
        chosen[i] = is_within(paths->pdata[i], whole);
    if (memchr(chosen, TRUE, paths->len) != NULL)
        return TRUE;

    g_autofree char *ending = g_strconcat("/", file, "/", NULL), *named = NULL;
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *path = g_strconcat(paths->pdata[i], "/", NULL);
        char *found = g_strrstr(path, ending);
        if (found == NULL)
            continue;
        found[strlen(ending)] = '\0';
        if (named != NULL && !g_str_equal(named, path))
            return tl_fail(error, TL_ERROR_USAGE, _("Cannot shift %s: several files have that name. Give its path"),
                           file);
        named = named != NULL ? named : g_steal_pointer(&path);
        chosen[i] = TRUE;
    }
    return named != NULL ||
           tl_fail(error, TL_ERROR_USAGE, _("Cannot shift %s: it is none of the files that are read"), file);
}

gint64 *tl_shift_dup_of_parts(const char *const *shifts, const TlParts *parts, GError **error)
{
    guint count = parts->parts->len;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(paths, dup_path(parts->parts->pdata[i]));
    g_autofree gint64 *moves = g_new0(gint64, count);
    g_autofree guint8 *chosen = g_new(guint8, count), *is_moved = g_new0(guint8, count);
    for (; *shifts != NULL; shifts++) {
        g_autofree char *file = NULL;
        gint64 ns = 0;
        if (!tl_shift_parse(*shifts, &file, &ns, error) || !choose_paths(paths, file, chosen, error))
            return NULL;
        for (guint i = 0; i < count; i++) {
            if (chosen[i] && is_moved[i]) {
                tl_fail(error, TL_ERROR_USAGE, _("%s is shifted twice"), file);
                return NULL;
            }
            moves[i] = chosen[i] ? ns : moves[i];
            is_moved[i] |= chosen[i];
        }
    }
    for (guint i = 0; i < count; i++)
        for (guint other = 0; is_moved[i] && other < count; other++)
            if (!is_moved[other] && tl_name_is_companion(paths->pdata[i], paths->pdata[other]))
                moves[other] = moves[i];
    return g_steal_pointer(&moves);
}

static gboolean ends_in(const char *path, const char *name)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL), *ending = g_strconcat("/", name, NULL);
    return g_str_has_suffix(whole, ending);
}

gint64 tl_shift_find(const char *const *shifts, const char *file)
{
    g_autofree char *path = g_canonicalize_filename(file, NULL);
    for (; shifts != NULL && *shifts != NULL; shifts++) {
        g_autofree char *named = NULL;
        gint64 ns = 0;
        if (!tl_shift_parse(*shifts, &named, &ns, NULL))
            continue;
        g_autofree char *whole = g_canonicalize_filename(named, NULL);
        if (is_within(path, whole) || ends_in(named, file) || ends_in(file, named))
            return ns;
    }
    return 0;
}

void tl_shift_note(TlCatalog *catalog, gint64 ns)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_ms(text, ns);
    for (guint32 i = 0; i < catalog->sources->len; i++)
        tl_catalog_set_property(catalog, i, N_("Shifted By (ms)"), "%s", text->str);
}

/* The fewest last components of a path that tell it from the others. */
static char *dup_distinct_end(const char *path, const char *const *paths)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    for (gsize at = strlen(whole); at-- > 1;) {
        guint n_alike = 0;
        for (guint i = 0; whole[at] == '/' && paths[i] != NULL; i++)
            n_alike += ends_in(paths[i], whole + at + 1);
        if (n_alike == 1)
            return g_strdup(whole + at + 1);
    }
    return g_steal_pointer(&whole);
}

static gboolean is_archive(const char *path)
{
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return FALSE;
    TlContent content = tl_sniff_file(fd);
    close(fd);
    return content.kind == TL_CONTENT_ARCHIVE;
}

/* A source is named after its file, unless it came from an archive, which keeps the names that it was made with. */
GStrv tl_shift_dup_file_names(TlTrace *trace, const TlTask *task)
{
    const GPtrArray *sources = tl_trace_get_catalog(trace)->sources;
    GStrv names = g_new0(char *, sources->len + 1);
    for (guint i = 0; i < sources->len; i++) {
        const TlSource *source = sources->pdata[i];
        names[i] = g_strdup(source->name != NULL ? source->name : "");
    }
    for (const char *const *path = tl_trace_get_origins(trace); *path != NULL; path++) {
        g_autoptr(TlTrace) archive =
            is_archive(*path) ? tl_open_trace(&(TlOpenRequest){(const char *[]){*path, NULL}}, task, NULL) : NULL;
        const GPtrArray *own = archive != NULL ? tl_trace_get_catalog(archive)->sources : NULL;
        for (guint k = 0; own != NULL && k < own->len; k++) {
            for (guint i = 0; i < sources->len; i++) {
                const TlSource *source = sources->pdata[i], *stored = own->pdata[k];
                if (!tl_guid_equal(&source->origin, &stored->origin) || g_strcmp0(source->name, stored->name) != 0)
                    continue;
                g_free(names[i]);
                names[i] = dup_distinct_end(*path, tl_trace_get_origins(trace));
            }
        }
    }
    return names;
}
