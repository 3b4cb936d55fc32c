#include "app/settings.h"

#include "config.h"

#define SAVE_DELAY_MS 500

static GSettings *settings;
static guint save_timeout;

static void save(gpointer unused)
{
    save_timeout = 0;
    g_settings_apply(settings);
}

/* The keyfile backend, which Flatpak uses, would otherwise write its file at each step of a drag. */
static void save_soon(void)
{
    if (!save_timeout && g_settings_get_has_unapplied(settings))
        save_timeout = g_timeout_add_once(SAVE_DELAY_MS, save, NULL);
}

gboolean tl_settings_load(const char *schema_folder)
{
    GSettingsSchemaSource *system = g_settings_schema_source_get_default();
    g_autoptr(GSettingsSchemaSource) own =
        g_settings_schema_source_new_from_directory(schema_folder, system, FALSE, NULL);
    GSettingsSchemaSource *source = own ? own : system;
    g_autoptr(GSettingsSchema) schema = source ? g_settings_schema_source_lookup(source, TL_APP_ID, TRUE) : NULL;
    if (!schema)
        return FALSE;
    settings = g_settings_new_full(schema, NULL, NULL);
    g_settings_delay(settings);
    g_signal_connect(settings, "notify::has-unapplied", G_CALLBACK(save_soon), NULL);
    return TRUE;
}

GSettings *tl_settings_get(void)
{
    return settings;
}

void tl_settings_flush(void)
{
    g_clear_handle_id(&save_timeout, g_source_remove);
    g_settings_apply(settings);
    g_settings_sync();
}

char *tl_settings_dup_path(const char *key)
{
    char *path;
    g_settings_get(settings, key, "^ay", &path);
    return path;
}

void tl_settings_set_path(const char *key, const char *path)
{
    g_settings_set(settings, key, "^ay", path);
}

GStrv tl_settings_dup_paths(const char *key)
{
    GStrv paths;
    g_settings_get(settings, key, "^aay", &paths);
    return paths;
}

void tl_settings_set_paths(const char *key, const char *const *paths)
{
    g_settings_set(settings, key, "^aay", paths);
}

/* Replaces an entry of a dictionary by a last one. It takes a floating `value`, or NULL to remove the entry. */
static void set_entry(const char *key, const char *name, GVariant *value)
{
    g_autoptr(GVariant) old = g_settings_get_value(settings, key);
    GVariantBuilder entries;
    g_variant_builder_init(&entries, g_variant_get_type(old));
    for (gsize i = 0; i < g_variant_n_children(old); i++) {
        g_autoptr(GVariant) entry = g_variant_get_child_value(old, i);
        const char *old_name;
        g_variant_get_child(entry, 0, "&s", &old_name);
        if (!g_str_equal(old_name, name))
            g_variant_builder_add_value(&entries, entry);
    }
    if (value)
        g_variant_builder_add_value(&entries, g_variant_new_dict_entry(g_variant_new_string(name), value));
    g_settings_set_value(settings, key, g_variant_builder_end(&entries));
}

GStrv tl_settings_dup_list(const char *key, const char *name)
{
    g_autoptr(GVariant) lists = g_settings_get_value(settings, key);
    GStrv list;
    return g_variant_lookup(lists, name, "^as", &list) ? list : g_new0(char *, 1);
}

void tl_settings_set_list(const char *key, const char *name, const char *const *list)
{
    set_entry(key, name, list ? g_variant_new_strv(list, -1) : NULL);
}

int tl_settings_get_int(const char *view, const char *part, int fallback)
{
    g_autoptr(GVariant) layout = g_settings_get_value(settings, "layout");
    g_autofree char *name = g_strconcat(view, "/", part, NULL);
    int value;
    return g_variant_lookup(layout, name, "i", &value) ? value : fallback;
}

void tl_settings_set_int(const char *view, const char *part, int value)
{
    g_autofree char *name = g_strconcat(view, "/", part, NULL);
    set_entry("layout", name, g_variant_new_int32(value));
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

void tl_settings_bind(const char *view, const char *part, gpointer object, const char *property)
{
    GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(object), property);
    int value = tl_settings_get_int(view, part, -1);
    if (value >= 0)
        g_object_set(object, property, spec->value_type == G_TYPE_BOOLEAN ? value != 0 : MIN(value, G_MAXINT16), NULL);
    g_autofree char *signal = g_strconcat("notify::", property, NULL);
    const char *place[] = {view, part, NULL};
    g_signal_connect_data(object, signal, G_CALLBACK(remember), g_strdupv((GStrv)place), free_place, G_CONNECT_DEFAULT);
}
