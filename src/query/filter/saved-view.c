#include "query/filter/saved-view.h"

#include "base/text-files/key-file.h"

#include <stdio.h>
#include <stdlib.h>

#define VIEW_GROUP "View"
#define VIEW_SUFFIX ".view"
#define COLUMNS_GROUP "Columns"
#define MAX_REMEMBERED 300

static const struct {
    const char *key;
    gboolean of_filter;
    gsize offset;
} text_keys[] = {
    {"Process", TRUE, G_STRUCT_OFFSET(TlFilter, process)},
    {"Text", TRUE, G_STRUCT_OFFSET(TlFilter, text)},
    {"Where", TRUE, G_STRUCT_OFFSET(TlFilter, where)},
    {"Columns", FALSE, G_STRUCT_OFFSET(TlSavedView, columns)},
    {"Sort", FALSE, G_STRUCT_OFFSET(TlSavedView, sort)},
    {"GroupBy", FALSE, G_STRUCT_OFFSET(TlSavedView, group_by)},
    {"Measure", FALSE, G_STRUCT_OFFSET(TlSavedView, measure)},
};

static char **find_text(const TlSavedView *view, guint index)
{
    return G_STRUCT_MEMBER_P(text_keys[index].of_filter ? (gpointer)view->filter : (gpointer)view,
                             text_keys[index].offset);
}

TlSavedView *tl_saved_view_new(void)
{
    return g_memdup2(&(TlSavedView){.filter = tl_filter_new()}, sizeof(TlSavedView));
}

TlSavedView *tl_saved_view_copy(const TlSavedView *view)
{
    TlSavedView copy = {tl_filter_copy(view->filter), g_strdup(view->columns), g_strdup(view->sort),
                        g_strdup(view->group_by),     g_strdup(view->measure), view->zone};
    return g_memdup2(&copy, sizeof copy);
}

void tl_saved_view_free(TlSavedView *view)
{
    if (view == NULL)
        return;
    tl_filter_free(view->filter);
    g_free(view->columns);
    g_free(view->sort);
    g_free(view->group_by);
    g_free(view->measure);
    g_free(view);
}

static char *dup_config_path(const char *name)
{
    return g_build_filename(g_get_user_config_dir(), "tracelark", name, NULL);
}

/* Any name is one file of the folder, whatever it holds. */
static char *dup_view_path(const char *name)
{
    g_autofree char *escaped = g_uri_escape_string(name, " ", TRUE);
    g_autofree char *relative = g_strconcat("views/", escaped, VIEW_SUFFIX, NULL);
    return dup_config_path(relative);
}

static gboolean write_keys(GKeyFile *keys, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return tl_fail_errno(error, "%s", folder);
    return g_key_file_save_to_file(keys, path, error);
}

static int compare_names(const void *a, const void *b)
{
    const char *x = *(char *const *)a, *y = *(char *const *)b;
    int order = g_ascii_strcasecmp(x, y);
    return order != 0 ? order : strcmp(x, y);
}

GStrv tl_saved_view_list(void)
{
    g_autofree char *path = dup_config_path("views");
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const char *file; folder != NULL && (file = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *name = g_str_has_suffix(file, VIEW_SUFFIX)
                                    ? g_uri_unescape_segment(file, file + strlen(file) - strlen(VIEW_SUFFIX), NULL)
                                    : NULL;
        if (name != NULL && g_utf8_validate(name, -1, NULL))
            g_strv_builder_add(builder, name);
    }
    GStrv names = g_strv_builder_end(builder);
    qsort(names, g_strv_length(names), sizeof *names, compare_names);
    return names;
}

static gboolean fail_unknown(const char *name, GError **error)
{
    g_auto(GStrv) names = tl_saved_view_list();
    g_autofree char *known = g_strjoinv(", ", names);
    if (*names == NULL)
        return tl_fail(error, TL_ERROR_USAGE, _("No view is saved as “%s”"), name);
    return tl_fail(error, TL_ERROR_USAGE, _("No view is saved as “%s”; the saved ones are %s"), name, known);
}

static gint64 read_time(GKeyFile *keys, const char *key)
{
    return g_key_file_has_key(keys, VIEW_GROUP, key, NULL) ? g_key_file_get_int64(keys, VIEW_GROUP, key, NULL)
                                                           : TL_NO_TIME;
}

/* A key in another letter case would be ignored, and the view would silently lose that filter. */
static void accept_any_case(GKeyFile *keys, const char *key)
{
    g_auto(GStrv) written = g_key_file_get_keys(keys, VIEW_GROUP, NULL, NULL);
    for (char **other = written; *other != NULL && !g_key_file_has_key(keys, VIEW_GROUP, key, NULL); other++) {
        g_autofree char *value = g_key_file_get_value(keys, VIEW_GROUP, *other, NULL);
        if (value != NULL && g_ascii_strcasecmp(*other, key) == 0)
            g_key_file_set_value(keys, VIEW_GROUP, key, value);
    }
}

TlSavedView *tl_saved_view_load(const char *name, GError **error)
{
    g_autofree char *path = dup_view_path(name);
    g_autoptr(GKeyFile) keys = g_key_file_new();
    g_autoptr(GError) fault = NULL;
    if (!g_key_file_load_from_file(keys, path, G_KEY_FILE_NONE, &fault) || !g_key_file_has_group(keys, VIEW_GROUP)) {
        if (g_error_matches(fault, G_FILE_ERROR, G_FILE_ERROR_NOENT))
            fail_unknown(name, error);
        else
            tl_fail(error, TL_ERROR_DAMAGED, _("%s is not a saved view: %s"), path,
                    fault != NULL ? fault->message : _("it has no [View] group"));
        return NULL;
    }

    static const char *const other_keys[] = {"Types", "TypePatterns", "StartNs", "EndNs", "Zone"};
    for (guint i = 0; i < G_N_ELEMENTS(other_keys); i++)
        accept_any_case(keys, other_keys[i]);
    TlSavedView *view = tl_saved_view_new();
    for (guint i = 0; i < G_N_ELEMENTS(text_keys); i++) {
        accept_any_case(keys, text_keys[i].key);
        *find_text(view, i) = tl_key_file_dup_text(keys, VIEW_GROUP, text_keys[i].key);
    }
    view->filter->type_names = tl_key_file_dup_list(keys, VIEW_GROUP, "Types");
    view->filter->type_patterns = tl_key_file_dup_list(keys, VIEW_GROUP, "TypePatterns");
    view->filter->start = read_time(keys, "StartNs");
    view->filter->end = read_time(keys, "EndNs");
    g_autofree char *zone = tl_key_file_dup_text(keys, VIEW_GROUP, "Zone");
    if (zone != NULL)
        tl_zone_parse(zone, &view->zone);
    return view;
}

static void write_list(GKeyFile *keys, const char *key, GStrv list)
{
    if (list != NULL)
        g_key_file_set_string_list(keys, VIEW_GROUP, key, (const char *const *)list, g_strv_length(list));
}

gboolean tl_saved_view_save(const TlSavedView *view, const char *name, gboolean overwrite, GError **error)
{
    g_autofree char *path = dup_view_path(name);
    if (tl_input_is_blank(name) || !g_utf8_validate(name, -1, NULL))
        return tl_fail(error, TL_ERROR_USAGE, _("A view needs a name"));
    if (!overwrite && g_file_test(path, G_FILE_TEST_EXISTS))
        return tl_fail(error, TL_ERROR_IO, _("A view is saved as “%s” already"), name);

    g_autoptr(GKeyFile) keys = g_key_file_new();
    write_list(keys, "Types", view->filter->type_names);
    write_list(keys, "TypePatterns", view->filter->type_patterns);
    for (guint i = 0; i < G_N_ELEMENTS(text_keys); i++)
        if (!tl_input_is_blank(*find_text(view, i)))
            g_key_file_set_string(keys, VIEW_GROUP, text_keys[i].key, *find_text(view, i));
    if (view->filter->start != TL_NO_TIME)
        g_key_file_set_int64(keys, VIEW_GROUP, "StartNs", view->filter->start);
    if (view->filter->end != TL_NO_TIME)
        g_key_file_set_int64(keys, VIEW_GROUP, "EndNs", view->filter->end);
    g_key_file_set_string(keys, VIEW_GROUP, "Zone", tl_zone_get_word(view->zone));
    return write_keys(keys, path, error);
}

gboolean tl_saved_view_delete(const char *name, GError **error)
{
    g_autofree char *path = dup_view_path(name);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return fail_unknown(name, error);
    return remove(path) == 0 || tl_fail_errno(error, "%s", path);
}

static char *dup_types_key(const char *const *type_names)
{
    g_auto(GStrv) sorted = type_names != NULL ? g_strdupv((GStrv)type_names) : g_new0(char *, 1);
    qsort(sorted, g_strv_length(sorted), sizeof *sorted, compare_names);
    g_autofree char *joined = g_strjoinv("\n", sorted);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, joined, -1);
}

/* A file that is missing or unreadable just remembers nothing. */
static GKeyFile *load_remembered(const char *path)
{
    GKeyFile *keys = g_key_file_new();
    g_key_file_load_from_file(keys, path, G_KEY_FILE_NONE, NULL);
    return keys;
}

char *tl_remembered_columns_dup(const char *const *type_names)
{
    g_autofree char *path = dup_config_path("columns.ini"), *key = dup_types_key(type_names);
    g_autoptr(GKeyFile) keys = load_remembered(path);
    return tl_key_file_dup_text(keys, COLUMNS_GROUP, key);
}

gboolean tl_remembered_columns_set(const char *const *type_names, const char *columns, GError **error)
{
    g_autofree char *path = dup_config_path("columns.ini"), *key = dup_types_key(type_names);
    g_autoptr(GKeyFile) keys = load_remembered(path);
    if (!g_key_file_remove_key(keys, COLUMNS_GROUP, key, NULL) && tl_input_is_blank(columns))
        return TRUE;
    if (!tl_input_is_blank(columns))
        g_key_file_set_string(keys, COLUMNS_GROUP, key, columns);

    gsize count = 0;
    g_auto(GStrv) oldest_first = g_key_file_get_keys(keys, COLUMNS_GROUP, &count, NULL);
    for (gsize i = 0; i + MAX_REMEMBERED < count; i++)
        g_key_file_remove_key(keys, COLUMNS_GROUP, oldest_first[i], NULL);
    return write_keys(keys, path, error);
}
