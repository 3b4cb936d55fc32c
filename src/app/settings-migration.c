/* The only code that knows the settings.ini of release 0.1.0. */
#include "app/settings.h"

#include "base/text-files/key-file.h"

#include <adwaita.h>

#define LAST_TIME_ZONE 2

/* Paths were escaped as in a URI. */
static GStrv read_paths(GKeyFile *file, const char *group, const char *key)
{
    g_auto(GStrv) stored = tl_key_file_dup_list(file, group, key);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (GStrv each = stored; each && *each; each++) {
        g_autofree char *path = g_uri_unescape_string(*each, NULL);
        if (path && *path)
            g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

static void copy_paths(GKeyFile *file, const char *group, const char *old_key, const char *key)
{
    g_auto(GStrv) paths = read_paths(file, group, old_key);
    if (paths[0])
        tl_settings_set_paths(key, (const char *const *)paths);
}

static void copy_folder(GKeyFile *file, const char *group, const char *key)
{
    g_auto(GStrv) paths = read_paths(file, group, "folder");
    if (paths[0])
        tl_settings_set_path(key, paths[0]);
}

static void copy_text(GKeyFile *file, const char *group, const char *old_key, const char *key)
{
    g_autofree char *text = tl_key_file_dup_text(file, group, old_key);
    if (text)
        g_settings_set_string(tl_settings_get(), key, text);
}

static void copy_enum(GKeyFile *file, const char *key, int last)
{
    int value = g_key_file_get_integer(file, "window", key, NULL);
    if (value > 0 && value <= last)
        g_settings_set_enum(tl_settings_get(), key, value);
    g_key_file_remove_key(file, "window", key, NULL);
}

/* The group has the name of the new key. The names of its lists were escaped as in a URI. */
static void copy_lists(GKeyFile *file, const char *group)
{
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    for (GStrv key = keys; key && *key; key++) {
        g_autofree char *name = g_uri_unescape_string(*key, NULL);
        g_auto(GStrv) list = tl_key_file_dup_list(file, group, *key);
        if (list && name && g_utf8_validate(name, -1, NULL))
            tl_settings_set_list(group, name, (const char *const *)list);
    }
}

static void copy_layout(GKeyFile *file)
{
    static const char *const views[] = {"window", "events", "timeline", "requests", "gc"};
    for (guint i = 0; i < G_N_ELEMENTS(views); i++) {
        g_auto(GStrv) keys = g_key_file_get_keys(file, views[i], NULL, NULL);
        for (GStrv key = keys; key && *key; key++) {
            g_autoptr(GError) error = NULL;
            int value = g_key_file_get_integer(file, views[i], *key, &error);
            if (!error && g_str_is_ascii(*key))
                tl_settings_set_int(views[i], *key, value);
        }
    }
}

void tl_settings_migrate(void)
{
    g_autofree char *path = g_build_filename(g_get_user_config_dir(), "tracelark", "settings.ini", NULL);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (g_settings_get_boolean(tl_settings_get(), "migrated") ||
        !g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL))
        return;
    copy_enum(file, "color-scheme", ADW_COLOR_SCHEME_FORCE_DARK);
    copy_enum(file, "time-zone", LAST_TIME_ZONE);
    copy_paths(file, "symbols", "paths", "symbol-paths");
    copy_paths(file, "schemas", "paths", "schema-paths");
    copy_paths(file, "window", "recent", "recent-files");
    copy_folder(file, "window", "sidebar-folder");
    copy_folder(file, "collect", "collect-folder");
    copy_text(file, "collect", "profile", "collect-profile");
    copy_text(file, "collect", "providers", "collect-providers");
    copy_lists(file, "history");
    copy_lists(file, "stack-presets");
    copy_layout(file);
    g_settings_set_boolean(tl_settings_get(), "migrated", TRUE);
}
