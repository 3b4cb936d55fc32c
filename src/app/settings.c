#include "app/settings.h"

#include "app/job.h"
#include "base/key-file.h"

#define SAVE_DELAY_MS 500

static GKeyFile *settings;
static gboolean changed;
static guint saver;

static char *dup_path(void)
{
    return g_build_filename(g_get_user_config_dir(), "tracelark", "settings.ini", NULL);
}

GKeyFile *tl_settings_get(void)
{
    if (!settings) {
        g_autofree char *path = dup_path();
        settings = g_key_file_new();
        g_key_file_load_from_file(settings, path, G_KEY_FILE_KEEP_COMMENTS, NULL);
    }
    return settings;
}

static gpointer save(gpointer text, const TlTask *task, GError **unused)
{
    g_autofree char *path = dup_path();
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    g_mkdir_with_parents(folder, 0700);
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error))
        g_message(_("The settings were not saved: %s"), error->message);
    return NULL;
}

static const TlJobKind save_job = {.run = save, .free_input = g_free};

static gboolean start_saving(gpointer application)
{
    if (tl_job_is_running(application, &save_job))
        return G_SOURCE_CONTINUE;
    tl_job_start(application, &save_job, NULL, g_key_file_to_data(settings, NULL, NULL));
    saver = 0;
    return G_SOURCE_REMOVE;
}

void tl_settings_changed(void)
{
    changed = TRUE;
    if (!saver)
        saver = g_timeout_add(SAVE_DELAY_MS, start_saving, g_application_get_default());
}

void tl_settings_flush(void)
{
    g_clear_handle_id(&saver, g_source_remove);
    if (changed) {
        g_autofree char *text = g_key_file_to_data(settings, NULL, NULL);
        save(text, NULL, NULL);
    }
}

int tl_settings_get_int(const char *group, const char *key, int fallback)
{
    g_autoptr(GError) error = NULL;
    int value = g_key_file_get_integer(tl_settings_get(), group, key, &error);
    return error ? fallback : value;
}

void tl_settings_set_int(const char *group, const char *key, int value)
{
    g_key_file_set_integer(tl_settings_get(), group, key, value);
    tl_settings_changed();
}

GStrv tl_settings_dup_paths(const char *group, const char *key)
{
    g_auto(GStrv) stored = tl_key_file_dup_list(tl_settings_get(), group, key);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (GStrv each = stored; each && *each; each++) {
        g_autofree char *path = g_uri_unescape_string(*each, NULL);
        if (path && *path)
            g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

void tl_settings_set_paths(const char *group, const char *key, const char *const *paths)
{
    g_autoptr(GPtrArray) stored = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (; *paths; paths++)
        g_ptr_array_add(stored, g_uri_escape_string(*paths, "/ ", TRUE));
    g_key_file_set_string_list(tl_settings_get(), group, key, (const char *const *)stored->pdata, stored->len);
    tl_settings_changed();
}

static void remember(GObject *object, GParamSpec *spec, GStrv place)
{
    int value;
    g_object_get(object, spec->name, &value, NULL);
    tl_settings_set_int(place[0], place[1], value);
}

static void free_place(gpointer place, GClosure *closure)
{
    g_strfreev(place);
}

void tl_settings_bind(const char *group, const char *key, gpointer object, const char *property)
{
    GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(object), property);
    int value = tl_settings_get_int(group, key, -1);
    if (value >= 0)
        g_object_set(object, property, spec->value_type == G_TYPE_BOOLEAN ? value != 0 : MIN(value, G_MAXINT16), NULL);
    g_autofree char *signal = g_strconcat("notify::", property, NULL);
    const char *place[] = {group, key, NULL};
    g_signal_connect_data(object, signal, G_CALLBACK(remember), g_strdupv((GStrv)place), free_place, G_CONNECT_DEFAULT);
}
