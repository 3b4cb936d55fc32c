#include "app/shell/preferences.h"

#include "app/job.h"
#include "app/settings.h"
#include "app/shell/schemas-window.h"
#include "app/symbol-path.h"
#include "app/widgets/stock-widgets.h"
#include "base/units.h"
#include "import/cache.h"
#include "symbols/symbolizer.h"

G_DECLARE_FINAL_TYPE(TlPreferences, tl_preferences, TL, PREFERENCES, AdwWindow)

struct _TlPreferences {
    AdwWindow parent;
    TlSchemaList *schemas;
    GtkDropDown *zone;
    AdwActionRow *schemas_row;
    GtkEditable *symbol_path;
    GtkLabel *symbol_problem;
    AdwActionRow *cache;
};

G_DEFINE_FINAL_TYPE(TlPreferences, tl_preferences, ADW_TYPE_WINDOW)

TlZone tl_preferences_get_zone(void)
{
    return (TlZone)g_settings_get_enum(tl_settings_get(), "time-zone");
}

static void zone_chosen(TlPreferences *self)
{
    g_settings_set_enum(tl_settings_get(), "time-zone", (int)gtk_drop_down_get_selected(self->zone));
    g_autoptr(GPtrArray) documents = tl_window_dup_documents(TL_WINDOW(gtk_window_get_transient_for(GTK_WINDOW(self))));
    for (guint i = 0; i < documents->len; i++)
        tl_document_set_zone(documents->pdata[i], tl_preferences_get_zone());
}

static void count_schemas(TlPreferences *self)
{
    guint count = g_strv_length((GStrv)tl_schema_list_get_paths(self->schemas));
    g_autofree char *text = g_strdup_printf(ngettext("%u file or folder", "%u files or folders", count), count);
    adw_action_row_set_subtitle(self->schemas_row, count > 0 ? text : _("None added"));
}

static void edit_schemas(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_schemas_window_show(GTK_WINDOW(widget), TL_PREFERENCES(widget)->schemas);
}

static gpointer check_path(gpointer path, const TlTask *task, GError **error)
{
    return *(char *)path ? tl_symbols_dup_path_problem(path) : NULL;
}

static void path_checked(gpointer owner, gpointer result, gpointer input)
{
    g_autofree char *problem = result;
    gtk_label_set_text(TL_PREFERENCES(owner)->symbol_problem, problem ? problem : "");
    gtk_widget_set_visible(GTK_WIDGET(TL_PREFERENCES(owner)->symbol_problem), problem != NULL);
}

static const TlJobKind check_job = {check_path, path_checked, NULL, g_free, g_free};

static void apply_symbol_path(TlPreferences *self)
{
    char *path = g_strstrip(g_strdup(gtk_editable_get_text(self->symbol_path)));
    g_autofree char *old = tl_symbol_path_dup();
    if (!g_str_equal(path, old))
        tl_symbol_path_set(path);
    tl_job_start(self, &check_job, NULL, path);
}

static gboolean closing(TlPreferences *self)
{
    apply_symbol_path(self);
    return FALSE;
}

static gpointer measure_cache(gpointer clear, const TlTask *task, GError **error)
{
    if (clear)
        tl_cache_clear();
    TlCacheUse use = tl_cache_measure();
    return g_memdup2(&use, sizeof use);
}

static void cache_measured(gpointer owner, gpointer result, gpointer input)
{
    g_autofree TlCacheUse *use = result;
    g_autofree char *size = tl_size_dup_text(use->size);
    g_autofree char *limit = tl_size_dup_text(use->limit);
    g_autofree char *text =
        g_strdup_printf(ngettext("%u trace takes %s of at most %s", "%u traces take %s of at most %s", use->count),
                        use->count, size, limit);
    adw_action_row_set_subtitle(TL_PREFERENCES(owner)->cache, use->count > 0 ? text : _("Empty"));
    gtk_widget_action_set_enabled(owner, "preferences.clear-cache", use->count > 0);
}

static const TlJobKind cache_job = {measure_cache, cache_measured, NULL, NULL, g_free};

static void clear_cache(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_job_start(widget, &cache_job, NULL, GINT_TO_POINTER(TRUE));
}

void tl_preferences_show(TlWindow *parent, TlSchemaList *schemas)
{
    TlPreferences *self = g_object_new(tl_preferences_get_type(), "transient-for", parent, NULL);
    self->schemas = g_object_ref(schemas);
    g_signal_connect_object(schemas, "changed", G_CALLBACK(count_schemas), self, G_CONNECT_SWAPPED);
    count_schemas(self);
    apply_symbol_path(self);
    tl_job_start(self, &cache_job, NULL, NULL);
    gtk_window_present(GTK_WINDOW(self));
}

static void tl_preferences_finalize(GObject *object)
{
    g_clear_object(&TL_PREFERENCES(object)->schemas);
    G_OBJECT_CLASS(tl_preferences_parent_class)->finalize(object);
}

static void tl_preferences_class_init(TlPreferencesClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_preferences_finalize;
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("preferences.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlPreferences, zone);
    gtk_widget_class_bind_template_child(widget_class, TlPreferences, schemas_row);
    gtk_widget_class_bind_template_child(widget_class, TlPreferences, symbol_path);
    gtk_widget_class_bind_template_child(widget_class, TlPreferences, symbol_problem);
    gtk_widget_class_bind_template_child(widget_class, TlPreferences, cache);
    gtk_widget_class_install_action(widget_class, "preferences.edit-schemas", NULL, edit_schemas);
    gtk_widget_class_install_action(widget_class, "preferences.clear-cache", NULL, clear_cache);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_Escape, 0, "window.close", NULL);
}

static void tl_preferences_init(TlPreferences *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_stock_widgets_adapt(GTK_WIDGET(self));
    g_autofree char *path = tl_symbol_path_dup();
    gtk_editable_set_text(self->symbol_path, path);
    gtk_drop_down_set_selected(self->zone, tl_preferences_get_zone());
    g_signal_connect_swapped(self->zone, "notify::selected", G_CALLBACK(zone_chosen), self);
    g_signal_connect_swapped(self->symbol_path, "activate", G_CALLBACK(apply_symbol_path), self);
    g_signal_connect(self, "close-request", G_CALLBACK(closing), NULL);
}
