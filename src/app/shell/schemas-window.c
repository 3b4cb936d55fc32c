#include "app/shell/schemas-window.h"

#include "app/paths.h"
#include "app/view.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/widgets.h"
#include "base/text.h"

#define MAX_PROBLEMS 200

G_DECLARE_FINAL_TYPE(TlSchemasWindow, tl_schemas_window, TL, SCHEMAS_WINDOW, AdwWindow)

struct _TlSchemasWindow {
    AdwWindow parent;
    TlSchemaList *schemas;
    AdwWindowTitle *heading;
    GtkListBox *paths;
    GtkWidget *problems_group;
    GtkListBox *problems;
};

G_DEFINE_FINAL_TYPE(TlSchemasWindow, tl_schemas_window, ADW_TYPE_WINDOW)

static const char *const patterns[] = {"*.man", "*.manifest", "*.tmf", "*.xml", NULL};

gboolean tl_path_is_schema(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (const char *const *pattern = patterns; *pattern; pattern++) {
        if (g_str_has_suffix(lower, *pattern + 1))
            return TRUE;
    }
    return FALSE;
}

static GtkWidget *new_path_row(const char *path)
{
    g_autofree char *name = g_filename_display_basename(path);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *folder = tl_path_dup_display(parent);
    g_autofree char *label = g_strdup_printf(_("Remove %s"), name);
    GtkWidget *row = tl_text_row_new(name, folder);
    GtkWidget *button = tl_icon_button_new("list-remove-symbolic", label);
    gtk_actionable_set_action_target(GTK_ACTIONABLE(button), "^ay", path);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(button), "schemas.remove");
    adw_action_row_add_suffix(ADW_ACTION_ROW(row), button);
    return row;
}

static void show_problems(TlSchemasWindow *self)
{
    const GPtrArray *problems = tl_schema_list_get_problems(self->schemas);
    tl_widget_remove_children(self->problems);
    for (guint i = 0; i < MIN(problems->len, MAX_PROBLEMS); i++)
        gtk_list_box_append(self->problems, tl_paragraph_new(problems->pdata[i]));
    if (problems->len > MAX_PROBLEMS) {
        guint more = problems->len - MAX_PROBLEMS;
        g_autofree char *text = g_strdup_printf(ngettext("And %u more problem", "And %u more problems", more), more);
        gtk_list_box_append(self->problems, tl_paragraph_new(text));
    }
    gtk_widget_set_visible(self->problems_group, problems->len > 0);
}

static void update(TlSchemasWindow *self)
{
    const char *const *paths = tl_schema_list_get_paths(self->schemas);
    tl_widget_remove_children(self->paths);
    gtk_widget_set_visible(GTK_WIDGET(self->paths), *paths != NULL);
    for (; *paths; paths++)
        gtk_list_box_append(self->paths, new_path_row(*paths));
    show_problems(self);

    TlSchemas *schemas = tl_schema_list_get_schemas(self->schemas);
    guint count = schemas ? tl_schemas_get_n_layouts(schemas) : 0;
    g_autofree char *number = tl_text_dup_count(count);
    g_autofree char *summary = g_strdup_printf(ngettext("%s event layout", "%s event layouts", count), number);
    adw_window_title_set_subtitle(self->heading, tl_schema_list_is_loading(self->schemas) ? _("Loading…") : summary);
}

static void chosen(GtkWidget *widget, const char *const *paths)
{
    tl_schema_list_add(TL_SCHEMAS_WINDOW(widget)->schemas, paths);
}

static void add_files(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_choose_files(widget, _("Add Schemas"), NULL, _("Manifests and TMF Files"), patterns, chosen);
}

static void add_folder(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_choose_folder(widget, _("Add a Folder of Schemas"), chosen);
}

static void remove_path(GtkWidget *widget, const char *action, GVariant *path)
{
    tl_schema_list_remove(TL_SCHEMAS_WINDOW(widget)->schemas, g_variant_get_bytestring(path));
}

void tl_schemas_window_show(GtkWindow *parent, TlSchemaList *schemas)
{
    TlSchemasWindow *self = g_object_new(tl_schemas_window_get_type(), "transient-for", parent, NULL);
    self->schemas = g_object_ref(schemas);
    g_signal_connect_object(schemas, "changed", G_CALLBACK(update), self, G_CONNECT_SWAPPED);
    update(self);
    gtk_window_present(GTK_WINDOW(self));
}

static void tl_schemas_window_finalize(GObject *object)
{
    g_clear_object(&TL_SCHEMAS_WINDOW(object)->schemas);
    G_OBJECT_CLASS(tl_schemas_window_parent_class)->finalize(object);
}

static void tl_schemas_window_class_init(TlSchemasWindowClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_schemas_window_finalize;
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("schemas-window.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlSchemasWindow, heading);
    gtk_widget_class_bind_template_child(widget_class, TlSchemasWindow, paths);
    gtk_widget_class_bind_template_child(widget_class, TlSchemasWindow, problems_group);
    gtk_widget_class_bind_template_child(widget_class, TlSchemasWindow, problems);
    gtk_widget_class_install_action(widget_class, "schemas.add-files", NULL, add_files);
    gtk_widget_class_install_action(widget_class, "schemas.add-folder", NULL, add_folder);
    gtk_widget_class_install_action(widget_class, "schemas.remove", "ay", remove_path);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_Escape, 0, "window.close", NULL);
}

static void tl_schemas_window_init(TlSchemasWindow *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
}
