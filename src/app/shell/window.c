#include "app/shell/window-private.h"

#include "analysis/registry.h"
#include "app/settings.h"
#include "app/shell/extension.h"
#include "app/shell/preferences.h"
#include "app/shell/recent.h"
#include "app/shell/sample.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/job-bar.h"
#include "app/widgets/stock-widgets.h"
#include "app/widgets/widgets.h"
#include "symbols/unwind/unwinder.h"

G_DEFINE_FINAL_TYPE(TlWindow, tl_window, ADW_TYPE_APPLICATION_WINDOW)

static guint document_opened_signal, document_closing_signal;

static TlNode *find_trace(TlWindow *self, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    return tl_tree_find(self->tree, (const char *[]){absolute, NULL}, NULL);
}

void tl_window_open_trace(TlWindow *self, const char *path, const char *view, gboolean live)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    tl_library_open(self->library, tl_tree_pin(self->tree, (const char *[]){absolute, NULL}, NULL), view, live);
}

void tl_window_list_trace(TlWindow *self, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    tl_tree_set_folder(self->tree, folder);
}

TlDocument *tl_window_find_document(TlWindow *self, const char *path)
{
    TlNode *node = find_trace(self, path);
    return node ? node->document : NULL;
}

void tl_window_close_trace(TlWindow *self, const char *path)
{
    TlNode *node = find_trace(self, path);
    if (node)
        tl_library_close(self->library, node);
}

TlTabs *tl_window_get_tabs(TlWindow *self)
{
    return self->tabs;
}

TlDocument *tl_window_get_document(TlWindow *self)
{
    TlView *view = tl_tabs_get_current(self->tabs);
    return view ? tl_view_get_document(view) : NULL;
}

TlView *tl_window_require_view(TlWindow *self)
{
    TlView *view = tl_tabs_get_current(self->tabs);
    if (!view)
        tl_show_toast(GTK_WIDGET(self), _("Open a trace first"));
    return view;
}

TlOpenRequest tl_window_get_open_request(TlWindow *self, TlDocument *document)
{
    g_autoptr(GPtrArray) nodes = tl_tree_dup_busy(self->tree);
    TlOpenRequest request = {.schemas = tl_schema_list_get_schemas(self->schemas),
                             .step = &tl_unwinding_step,
                             .extensions = &tl_analysis_extensions};
    for (guint i = 0; i < nodes->len; i++) {
        const TlNode *node = nodes->pdata[i];
        if (node->document != document || node->opening || g_strv_contains((const char *const *)node->paths, "-"))
            continue;
        request.paths = (const char *const *)node->paths;
        request.member = node->member;
    }
    return request;
}

GPtrArray *tl_window_dup_documents(TlWindow *self)
{
    g_autoptr(GPtrArray) nodes = tl_tree_dup_busy(self->tree);
    GPtrArray *documents = g_ptr_array_new_with_free_func(g_object_unref);
    for (guint i = 0; i < nodes->len; i++) {
        if (TL_NODE(nodes->pdata[i])->document)
            g_ptr_array_add(documents, g_object_ref(TL_NODE(nodes->pdata[i])->document));
    }
    return documents;
}

void tl_window_add_header_widget(TlWindow *self, GtkWidget *widget)
{
    adw_header_bar_pack_start(self->header, widget);
}

void tl_window_add_welcome_button(TlWindow *self, const char *label, const char *action)
{
    GtkWidget *button = gtk_button_new_with_mnemonic(label);
    gtk_widget_add_css_class(button, "pill");
    gtk_actionable_set_detailed_action_name(GTK_ACTIONABLE(button), action);
    gtk_box_append(self->welcome_buttons, button);
}

void tl_window_add_menu_item(TlWindow *self, const char *label, const char *action)
{
    g_menu_append(self->extension_menu, label, action);
}

static void update_recent(TlWindow *self)
{
    tl_recent_fill_menu(self->recent_menu);
    tl_recent_fill_list(self->recent_list);
    gtk_widget_action_set_enabled(GTK_WIDGET(self), "recent.clear",
                                  g_menu_model_get_n_items(G_MENU_MODEL(self->recent_menu)) > 0);
}

static void clear_recent(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_recent_clear();
    update_recent(TL_WINDOW(widget));
}

/* The sample lies in the cache, where nothing should be saved. */
static void update_chooser_folder(TlWindow *self)
{
    g_autoptr(GPtrArray) nodes = tl_tree_dup_busy(self->tree);
    tl_set_chooser_folder(NULL);
    for (guint i = 0; i < nodes->len; i++) {
        const TlNode *node = nodes->pdata[i];
        if (node->document && node->document == tl_window_get_document(self) && g_path_is_absolute(node->paths[0]) &&
            !tl_sample_is_at(node->paths[0])) {
            g_autofree char *folder = g_path_get_dirname(node->paths[0]);
            tl_set_chooser_folder(folder);
        }
    }
}

static void tabs_changed(TlWindow *self)
{
    TlView *view = tl_tabs_get_current_in_main(self->tabs);
    const char *title = view ? tl_document_get_title(tl_view_get_document(view)) : g_get_application_name();
    gtk_widget_set_visible(GTK_WIDGET(self->tabs), view != NULL);
    gtk_widget_set_visible(GTK_WIDGET(self->welcome), view == NULL);
    gtk_window_set_title(GTK_WINDOW(self), title);
    adw_window_title_set_title(self->heading, title);
    tl_window_update_tab_actions(self);
    update_chooser_folder(self);
    if (view)
        tl_tree_list_select_view(tl_sidebar_get_list(self->sidebar), view);
    else
        tl_tree_list_take_focus(tl_sidebar_get_list(self->sidebar));
}

static void opening(TlWindow *self, TlNode *node)
{
    for (GtkWidget *bar = gtk_widget_get_first_child(GTK_WIDGET(self->openings)), *next; bar; bar = next) {
        TlNode *other = tl_job_bar_get_scope(TL_JOB_BAR(bar));
        next = gtk_widget_get_next_sibling(bar);
        if (!other || other == node || !other->opening)
            gtk_box_remove(self->openings, bar);
    }
    gtk_box_append(self->openings, tl_job_bar_new(node));
}

static void opened(TlWindow *self, TlNode *node)
{
    g_signal_connect_object(node->document, "show-view", G_CALLBACK(tl_tabs_show), self->tabs, G_CONNECT_SWAPPED);
    tl_document_set_zone(node->document, tl_preferences_get_zone());
    if (!node->paths[1] && g_path_is_absolute(node->paths[0]) && !tl_sample_is_at(node->paths[0])) {
        tl_recent_add(node->paths[0]);
        update_recent(self);
    }
    g_signal_emit(self, document_opened_signal, 0, node->document);
}

static void closing(TlWindow *self, TlNode *node)
{
    g_signal_emit(self, document_closing_signal, 0, node->document);
    tl_tabs_close_document(self->tabs, node->document);
}

static void listed(TlWindow *self)
{
    if (!tl_tree_is_reading(self->tree) && !tl_tree_get_problem(self->tree))
        tl_settings_set_path("sidebar-folder", tl_tree_get_folder(self->tree));
}

static void path_entered(TlWindow *self, const char *path)
{
    tl_window_open_paths(self, (const char *[]){path, NULL});
}

static void report_remembered_schemas(TlWindow *self)
{
    g_signal_handlers_disconnect_by_func(self->schemas, report_remembered_schemas, self);
    if (tl_schema_list_get_problems(self->schemas)->len > 0)
        tl_show_toast(GTK_WIDGET(self), _("Some schemas did not load. Add Schemas in the menu says why."));
}

static gboolean dropped(TlWindow *self, const GValue *value)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (GSList *link = g_value_get_boxed(value); link; link = link->next) {
        if (g_file_peek_path(link->data))
            g_strv_builder_add(builder, g_file_peek_path(link->data));
    }
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    tl_window_open_paths(self, (const char *const *)paths);
    return paths[0] != NULL;
}

/* For our own CSS, which cannot ask. */
static void follow_contrast(GtkWidget *window)
{
    if (adw_style_manager_get_high_contrast(adw_style_manager_get_default()))
        gtk_widget_add_css_class(window, "high-contrast");
    else
        gtk_widget_remove_css_class(window, "high-contrast");
}

static void window_added(TlWindow *self, GtkWidget *window)
{
    gtk_widget_insert_action_group(window, "win", G_ACTION_GROUP(self));
    tl_window_install_keys(window);
    g_signal_connect_object(adw_style_manager_get_default(), "notify::high-contrast", G_CALLBACK(follow_contrast),
                            window, G_CONNECT_SWAPPED);
    follow_contrast(window);
}

static void restore_state(TlWindow *self)
{
    g_autofree char *folder = tl_settings_dup_path("sidebar-folder");
    g_autofree char *current = g_get_current_dir();
    tl_tree_set_folder(self->tree, *folder ? folder : current);
    tl_settings_bind("window", "width", self, "default-width");
    tl_settings_bind("window", "height", self, "default-height");
    tl_settings_bind("window", "maximized", self, "maximized");
    tl_settings_bind("window", "sidebar-width", self->paned, "position");
    update_recent(self);
}

TlWindow *tl_window_new(GtkApplication *application)
{
    TlWindow *self = g_object_new(TL_TYPE_WINDOW, "application", application, NULL);
    tl_window_add_actions(self);
    restore_state(self);
    for (const TlExtension *const *extension = tl_extensions; *extension; extension++) {
        if ((*extension)->add_to_window)
            (*extension)->add_to_window(self);
    }
    tl_window_add_welcome_button(self, _("Open _Sample Trace"), "win.open-sample");
    tabs_changed(self);
    gtk_window_set_focus(GTK_WINDOW(self), gtk_widget_get_first_child(GTK_WIDGET(self->welcome_buttons)));
    return self;
}

/* Before the window goes, so that no export replaces a file once the user has seen it close. */
static gboolean tl_window_close_request(GtkWindow *window)
{
    for (GList *link = gtk_application_get_windows(gtk_window_get_application(window)); link; link = link->next)
        tl_job_cancel_within(link->data);
    return GTK_WINDOW_CLASS(tl_window_parent_class)->close_request(window);
}

static void tl_window_unrealize(GtkWidget *widget)
{
    tl_tabs_shut_down(TL_WINDOW(widget)->tabs);
    GTK_WIDGET_CLASS(tl_window_parent_class)->unrealize(widget);
}

static void tl_window_dispose(GObject *object)
{
    TlWindow *self = TL_WINDOW(object);
    g_clear_object(&self->library);
    g_clear_object(&self->schemas);
    G_OBJECT_CLASS(tl_window_parent_class)->dispose(object);
}

static void tl_window_class_init(TlWindowClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->dispose = tl_window_dispose;
    GTK_WINDOW_CLASS(class)->close_request = tl_window_close_request;
    widget_class->unrealize = tl_window_unrealize;
    g_type_ensure(TL_TYPE_TABS);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("window.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlWindow, header);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, heading);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, open_button);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, paned);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, welcome);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, welcome_buttons);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, recent_list);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, tabs);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, openings);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, recent_menu);
    gtk_widget_class_bind_template_child(widget_class, TlWindow, extension_menu);
    gtk_widget_class_install_action(widget_class, "recent.clear", NULL, clear_recent);
    document_opened_signal = g_signal_new("document-opened", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                          NULL, G_TYPE_NONE, 1, TL_TYPE_DOCUMENT);
    document_closing_signal = g_signal_new("document-closing", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL,
                                           NULL, NULL, G_TYPE_NONE, 1, TL_TYPE_DOCUMENT);
}

static void follow(TlWindow *self, gpointer source, const char *signal, GCallback callback)
{
    g_signal_connect_object(source, signal, callback, self, G_CONNECT_SWAPPED);
}

static void tl_window_init(TlWindow *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_widget_set_label(gtk_widget_get_last_child(self->open_button), _("Recent Traces"));
    self->schemas = tl_schema_list_new();
    self->library = tl_library_new(self->schemas);
    self->tree = tl_library_get_tree(self->library);
    self->sidebar = tl_sidebar_new(self->library);
    gtk_paned_set_start_child(self->paned, GTK_WIDGET(self->sidebar));
    tl_stock_widgets_adapt_container(GTK_WIDGET(self->paned));

    GtkDropTarget *drop = gtk_drop_target_new(GDK_TYPE_FILE_LIST, GDK_ACTION_COPY);
    gtk_widget_add_controller(GTK_WIDGET(self->paned), GTK_EVENT_CONTROLLER(drop));
    follow(self, adw_style_manager_get_default(), "notify::high-contrast", G_CALLBACK(follow_contrast));
    follow_contrast(GTK_WIDGET(self));
    follow(self, drop, "drop", G_CALLBACK(dropped));
    follow(self, self->schemas, "changed", G_CALLBACK(report_remembered_schemas));
    follow(self, self->library, "opening", G_CALLBACK(opening));
    follow(self, self->library, "opened", G_CALLBACK(opened));
    follow(self, self->library, "closing", G_CALLBACK(closing));
    follow(self, self->tree, "listed", G_CALLBACK(listed));
    follow(self, self->sidebar, "path-entered", G_CALLBACK(path_entered));
    follow(self, self->tabs, "changed", G_CALLBACK(tabs_changed));
    follow(self, self->tabs, "layout-changed", G_CALLBACK(tl_window_update_tab_actions));
    follow(self, self->tabs, "window-added", G_CALLBACK(window_added));
}
