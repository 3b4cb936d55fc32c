#include "app/schema-list.h"

#include "app/job.h"
#include "app/settings.h"
#include "import/user-schemas.h"

struct _TlSchemaList {
    GObject parent;
    GStrv paths;
    TlSchemas *schemas;
    GPtrArray *problems;
};

G_DEFINE_FINAL_TYPE(TlSchemaList, tl_schema_list, G_TYPE_OBJECT)

static guint changed_signal, schemas_changed_signal;

typedef struct {
    GStrv paths;
    GPtrArray *problems;
} Load;

static void free_load(gpointer data)
{
    Load *load = data;
    g_strfreev(load->paths);
    g_ptr_array_unref(load->problems);
    g_free(load);
}

static gpointer load_schemas(gpointer input, const TlTask *task, GError **error)
{
    Load *load = input;
    return tl_user_schemas_load((const char *const *)load->paths, load->problems, task, error);
}

static void loaded(gpointer owner, gpointer result, gpointer input)
{
    TlSchemaList *self = owner;
    g_autoptr(TlSchemas) schemas = result;
    g_autoptr(TlSchemas) old = self->schemas;
    self->schemas = tl_schemas_get_n_layouts(schemas) > 0 ? tl_schemas_ref(schemas) : NULL;
    g_ptr_array_unref(self->problems);
    self->problems = g_ptr_array_ref(((Load *)input)->problems);
    if (self->schemas != old)
        g_signal_emit(self, schemas_changed_signal, 0);
    g_signal_emit(self, changed_signal, 0);
}

static const TlJobKind load_job = {load_schemas, loaded, NULL, free_load, (GDestroyNotify)tl_schemas_unref};

static void start_loading(TlSchemaList *self)
{
    Load *load = g_new(Load, 1);
    *load = (Load){g_strdupv(self->paths), g_ptr_array_new_with_free_func(g_free)};
    tl_job_start(self, &load_job, NULL, load);
    g_signal_emit(self, changed_signal, 0);
}

static void edit(TlSchemaList *self, const char *const *removed, const char *const *added)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (GStrv path = self->paths; *path; path++) {
        if (!g_strv_contains(removed, *path))
            g_strv_builder_add(builder, *path);
    }
    for (; added && *added; added++)
        g_strv_builder_add(builder, *added);
    g_strfreev(self->paths);
    self->paths = g_strv_builder_end(builder);
    tl_settings_set_paths("schema-paths", tl_schema_list_get_paths(self));
    start_loading(self);
}

void tl_schema_list_add(TlSchemaList *self, const char *const *paths)
{
    edit(self, paths, paths);
}

void tl_schema_list_remove(TlSchemaList *self, const char *path)
{
    edit(self, (const char *[]){path, NULL}, NULL);
}

TlSchemaList *tl_schema_list_new(void)
{
    TlSchemaList *self = g_object_new(TL_TYPE_SCHEMA_LIST, NULL);
    start_loading(self);
    return self;
}

const char *const *tl_schema_list_get_paths(TlSchemaList *self)
{
    return (const char *const *)self->paths;
}

gboolean tl_schema_list_is_loading(TlSchemaList *self)
{
    return tl_job_is_running(self, &load_job);
}

TlSchemas *tl_schema_list_get_schemas(TlSchemaList *self)
{
    return self->schemas;
}

const GPtrArray *tl_schema_list_get_problems(TlSchemaList *self)
{
    return self->problems;
}

static void tl_schema_list_finalize(GObject *object)
{
    TlSchemaList *self = TL_SCHEMA_LIST(object);
    g_strfreev(self->paths);
    g_clear_pointer(&self->schemas, tl_schemas_unref);
    g_ptr_array_unref(self->problems);
    G_OBJECT_CLASS(tl_schema_list_parent_class)->finalize(object);
}

static void tl_schema_list_class_init(TlSchemaListClass *class)
{
    GType type = G_TYPE_FROM_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_schema_list_finalize;
    changed_signal = g_signal_new("changed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    schemas_changed_signal =
        g_signal_new("schemas-changed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void tl_schema_list_init(TlSchemaList *self)
{
    self->paths = tl_settings_dup_paths("schema-paths");
    self->problems = g_ptr_array_new();
}
