#include "model/schemas.h"

#include "base/hash.h"
#include "data/layouts/layout-resources.h"
#include "model/layout/layout-parser.h"

#define BUILTIN_FOLDER "/org/tracelark/Tracelark/layouts/"
#define WINDOWS_FOLDER "/org/tracelark/Tracelark/windows-layouts/"

/* A layout is entered under its GUID, with no provider, and under its provider, with no GUID. */
typedef struct {
    TlKeyKind kind;
    guint32 number;
    TlGuid guid;
    const char *provider;
} Key;

struct TlSchemas {
    TlLayoutArena arena;
    GPtrArray *layouts;
    GHashTable *versions;  /* Key -> GPtrArray of layouts */
    GHashTable *providers; /* GUID -> name */
};

static guint hash_key(gconstpointer data)
{
    const Key *key = data;
    return (guint)tl_hash_mix(key->provider != NULL ? g_str_hash(key->provider) : tl_guid_hash(&key->guid),
                              (guint64)key->number << 32);
}

static gboolean equal_keys(gconstpointer first, gconstpointer second)
{
    const Key *a = first, *b = second;
    return a->kind == b->kind && a->number == b->number && tl_guid_equal(&a->guid, &b->guid) &&
           g_strcmp0(a->provider, b->provider) == 0;
}

TlSchemas *tl_schemas_new(void)
{
    TlSchemas *schemas = g_atomic_rc_box_new0(TlSchemas);
    schemas->arena.strings = g_string_chunk_new(4096);
    schemas->arena.blocks = g_ptr_array_new_with_free_func(g_free);
    schemas->layouts = g_ptr_array_new();
    schemas->versions = g_hash_table_new_full(hash_key, equal_keys, g_free, (GDestroyNotify)g_ptr_array_unref);
    schemas->providers = g_hash_table_new(tl_guid_hash, tl_guid_equal);
    return schemas;
}

TlSchemas *tl_schemas_ref(TlSchemas *schemas)
{
    return g_atomic_rc_box_acquire(schemas);
}

static void clear_schemas(gpointer data)
{
    TlSchemas *schemas = data;
    g_hash_table_unref(schemas->providers);
    g_hash_table_unref(schemas->versions);
    g_ptr_array_unref(schemas->layouts);
    g_ptr_array_unref(schemas->arena.blocks);
    g_string_chunk_free(schemas->arena.strings);
}

void tl_schemas_unref(TlSchemas *schemas)
{
    g_atomic_rc_box_release_full(schemas, clear_schemas);
}

static TlSchemas *load_builtin(void)
{
    TlSchemas *schemas = tl_schemas_new();
    tl_layouts_register_resource();
    g_auto(GStrv) names = g_resources_enumerate_children(BUILTIN_FOLDER, 0, NULL);
    for (guint i = 0; names != NULL && names[i] != NULL; i++) {
        g_autofree char *path = g_strconcat(BUILTIN_FOLDER, names[i], NULL);
        g_autoptr(GBytes) text = g_resources_lookup_data(path, 0, NULL);
        g_autoptr(GError) error = NULL;
        if (!tl_schemas_add_text(schemas, g_bytes_get_data(text, NULL), &error))
            g_critical("%s, %s", names[i], error->message);
    }
    return schemas;
}

const TlSchemas *tl_schemas_get_builtin(void)
{
    static TlSchemas *builtin;
    if (g_once_init_enter(&builtin))
        g_once_init_leave(&builtin, load_builtin());
    return builtin;
}

const TlSchemas *tl_schemas_get_windows_provider(const TlGuid *guid)
{
    static GMutex mutex;
    static GHashTable *loaded; /* by the resource's path */
    if (tl_guid_is_none(guid))
        return NULL;
    tl_schemas_get_builtin(); /* registers the resources */
    g_autofree char *name = tl_guid_dup_text(guid), *path = g_strconcat(WINDOWS_FOLDER, name, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    if (loaded == NULL)
        loaded = g_hash_table_new(g_str_hash, g_str_equal);
    TlSchemas *schemas = g_hash_table_lookup(loaded, path);
    g_autoptr(GBytes) text = schemas == NULL ? g_resources_lookup_data(path, 0, NULL) : NULL;
    if (text != NULL) {
        g_autoptr(GError) error = NULL;
        g_debug("Loading the layouts of the Windows provider %s", name);
        schemas = tl_schemas_new();
        if (!tl_schemas_add_text(schemas, g_bytes_get_data(text, NULL), &error))
            g_critical("%s, %s", path, error->message);
        g_hash_table_insert(loaded, g_steal_pointer(&path), schemas);
    }
    return schemas;
}

static void enter(TlSchemas *schemas, const Key *key, TlLayout *layout)
{
    GPtrArray *versions = g_hash_table_lookup(schemas->versions, key);
    if (versions == NULL) {
        versions = g_ptr_array_sized_new(1);
        g_hash_table_insert(schemas->versions, g_memdup2(key, sizeof *key), versions);
    }
    g_ptr_array_add(versions, layout);
}

gboolean tl_schemas_add_text(TlSchemas *schemas, const char *text, GError **error)
{
    guint first = schemas->layouts->len;
    gboolean sound = tl_layout_parse(text, &schemas->arena, schemas->layouts, error);
    for (guint i = first; i < schemas->layouts->len; i++) {
        TlLayout *layout = g_ptr_array_index(schemas->layouts, i);
        if (layout->kind == TL_KEY_ID)
            enter(schemas, &(Key){layout->kind, layout->number, .provider = layout->provider}, layout);
        if (!tl_guid_is_none(&layout->guid)) {
            enter(schemas, &(Key){layout->kind, layout->number, layout->guid}, layout);
            g_hash_table_insert(schemas->providers, &layout->guid, (gpointer)layout->provider);
        }
    }
    return sound;
}

guint tl_schemas_get_n_layouts(const TlSchemas *schemas)
{
    return schemas->layouts->len;
}

const TlLayout *tl_schemas_get_layout(const TlSchemas *schemas, guint index)
{
    return g_ptr_array_index(schemas->layouts, index);
}

const TlLayout *tl_schemas_find(const TlSchemas *schemas, TlKeyKind kind, const TlGuid *guid, const char *provider,
                                guint32 number, guint32 version)
{
    Key key = {kind, number};
    if (guid != NULL && !tl_guid_is_none(guid))
        key.guid = *guid;
    else
        key.provider = provider;
    const GPtrArray *versions = g_hash_table_lookup(schemas->versions, &key);
    const TlLayout *best = NULL;
    for (guint i = 0; versions != NULL && i < versions->len; i++) {
        const TlLayout *layout = g_ptr_array_index(versions, i);
        if (best == NULL || tl_layout_get_distance(layout, version) <= tl_layout_get_distance(best, version))
            best = layout;
    }
    return best;
}

const TlLayout *tl_schemas_find_named(const TlSchemas *schemas, const char *provider, const char *name)
{
    const TlLayout *layout =
        name != NULL ? tl_schemas_find(schemas, TL_KEY_ID, NULL, provider, tl_layout_number_from_name(name), 0) : NULL;
    return layout != NULL && g_str_equal(layout->name, name) ? layout : NULL;
}

const char *tl_schemas_find_provider(const TlSchemas *schemas, const TlGuid *guid)
{
    return g_hash_table_lookup(schemas->providers, guid);
}
