#include "app/shell/window-private.h"

#include "app/job.h"
#include "app/manual/manual.h"
#include "app/shell/command-palette.h"
#include "app/shell/extension.h"
#include "app/shell/help.h"
#include "app/shell/preferences.h"
#include "app/shell/sample.h"
#include "app/shell/schemas-window.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/menus.h"

/* Splitting the window hides the sidebar if a half would be narrower. */
#define NARROWEST_HALF 640

const TlShortcut tl_window_shortcuts[] = {
    {N_("Find a command, view or trace"), "<Control>k <Control><Shift>p", "win.command-palette"},
    {N_("Open traces"), "<Control>o", "win.open"},
    {N_("Open the sample trace"), "<Control><Alt>o", "win.open-sample"},
    {N_("Add schemas"), "<Control><Shift>o", "win.add-schemas"},
    {N_("Type a folder or file name"), "<Control>l", "win.edit-folder"},
    {N_("Filter the files"), "<Control><Shift>l", "win.edit-filter"},
    {N_("Read the folder again"), "F5", "win.refresh"},
    {N_("Go to the tree, or back to the tab"), "F6", NULL},
    {N_("Show or hide the sidebar"), "F9", "win.show-sidebar"},
    {N_("Cancel running work"), "Escape", "win.cancel"},
    {N_("Next tab"), "<Control>Page_Down", NULL},
    {N_("Previous tab"), "<Control>Page_Up", NULL},
    {N_("Split the window, with this tab on the right"), "<Control><Alt>v", "win.split-right"},
    {N_("Split the window, with this tab below"), "<Control><Alt>h", "win.split-down"},
    {N_("Move the tab to a new window"), "<Control><Alt>n", "win.move-to-window"},
    {N_("Close the tab"), "<Control>w", "win.close-tab"},
    {N_("Close the trace"), "<Control><Shift>w", "win.close-trace"},
    {N_("Main menu"), "F10", NULL},
    {N_("Context menu"), "<Shift>F10 Menu", NULL},
    {N_("Go to a divider, which the arrow keys move"), "F8", NULL},
    {N_("Preferences"), "<Control>comma", "win.preferences"},
    {N_("Manual"), "F1", "win.manual"},
    {N_("Keyboard shortcuts"), "<Control>question", "win.shortcuts"},
    {N_("Quit"), "<Control>q", "win.quit"},
    {0},
};

/* Only a worker may ask which of the paths are folders. */
typedef struct {
    GStrv paths;
    char *folder; /* the last folder among them, or else that of the first file if it exists */
    GStrv files;
} Sorting;

static void free_sorting(gpointer data)
{
    Sorting *sorting = data;
    g_strfreev(sorting->paths);
    g_free(sorting->folder);
    g_strfreev(sorting->files);
    g_free(sorting);
}

static gpointer sort_paths(gpointer input, const TlTask *task, GError **error)
{
    Sorting *sorting = input;
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    const char *folder = NULL;
    for (GStrv path = sorting->paths; *path; path++) {
        if (g_file_test(*path, G_FILE_TEST_IS_DIR))
            folder = *path;
        else
            g_strv_builder_add(files, *path);
    }
    sorting->files = g_strv_builder_end(files);
    if (folder)
        sorting->folder = g_strdup(folder);
    else if (g_path_is_absolute(sorting->files[0]) && g_file_test(sorting->files[0], G_FILE_TEST_IS_REGULAR))
        sorting->folder = g_path_get_dirname(sorting->files[0]);
    return NULL;
}

static void paths_sorted(gpointer owner, gpointer result, gpointer input)
{
    TlWindow *self = owner;
    Sorting *sorting = input;
    if (sorting->folder)
        tl_tree_set_folder(self->tree, sorting->folder);
    if (sorting->files[0])
        tl_library_open(self->library, tl_tree_pin(self->tree, (const char *const *)sorting->files, NULL), NULL, FALSE);
}

static const TlJobKind sort_job = {.run = sort_paths, .done = paths_sorted, .free_input = free_sorting};

static gboolean offer_to_extensions(TlWindow *self, const char *path)
{
    for (const TlExtension *const *extension = tl_extensions; *extension; extension++) {
        if ((*extension)->open_file && (*extension)->open_file(self, path))
            return TRUE;
    }
    return FALSE;
}

void tl_window_open_paths(TlWindow *self, const char *const *paths)
{
    g_autoptr(GStrvBuilder) schema_builder = g_strv_builder_new();
    g_autoptr(GStrvBuilder) other_builder = g_strv_builder_new();
    for (; *paths; paths++) {
        if (!offer_to_extensions(self, *paths))
            g_strv_builder_add(tl_path_is_schema(*paths) ? schema_builder : other_builder, *paths);
    }
    g_auto(GStrv) schemas = g_strv_builder_end(schema_builder);
    g_auto(GStrv) others = g_strv_builder_end(other_builder);
    if (schemas[0]) {
        tl_schema_list_add(self->schemas, (const char *const *)schemas);
        tl_schemas_window_show(GTK_WINDOW(self), self->schemas);
    }
    if (others[0]) {
        Sorting *sorting = g_new0(Sorting, 1);
        sorting->paths = g_steal_pointer(&others);
        tl_job_add(self, &sort_job, NULL, sorting);
    }
}

static void chosen(GtkWidget *widget, const char *const *paths)
{
    tl_window_open_paths(TL_WINDOW(widget), paths);
}

static void choose_traces(GSimpleAction *action, GVariant *unused, gpointer data)
{
    static const char *const patterns[] = {
        "*.etl",         "*.tlark", "*.nettrace", "*.netperf", "*.gcdump", "*.data", "*.data.old", "perf.data*",
        "*.diagsession", "*.zip",   "*.gz",       "*.tgz",     "*.zst",    "*.xz",   "*.tar",      "*.log",
        "*.xml",         "*.evtx",  "*.blg",      "*.csv",     "*.tsv",    NULL};
    tl_choose_files(data, _("Open Traces"), tl_tree_get_folder(TL_WINDOW(data)->tree), _("Traces"), patterns, chosen);
}

static void open_path(GSimpleAction *action, GVariant *path, gpointer self)
{
    g_autofree char *absolute = g_canonicalize_filename(g_variant_get_bytestring(path), NULL);
    tl_window_open_paths(self, (const char *[]){absolute, NULL});
}

static void open_sample(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_sample_open(self);
}

static void add_schemas(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_schemas_window_show(self, TL_WINDOW(self)->schemas);
}

static TlSidebar *show_sidebar(TlWindow *self)
{
    gtk_widget_show(GTK_WIDGET(self->sidebar));
    return self->sidebar;
}

static void edit_folder(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_sidebar_edit_folder(show_sidebar(self));
}

static void edit_filter(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_sidebar_edit_filter(show_sidebar(self));
}

static void switch_focus(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlWindow *self = data;
    GtkWidget *list = GTK_WIDGET(tl_sidebar_get_list(self->sidebar));
    if (gtk_widget_get_focus_child(list) && tl_tabs_get_current(self->tabs)) {
        gtk_widget_grab_focus(GTK_WIDGET(tl_tabs_get_current(self->tabs)));
    } else {
        tl_tree_list_take_focus(tl_sidebar_get_list(show_sidebar(self)));
    }
}

static void refresh(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_tree_refresh(TL_WINDOW(self)->tree);
}

static void cancel(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlWindow *self = data;
    if (!tl_job_cancel_within(tl_tabs_get_current(self->tabs)))
        tl_library_cancel_openings(self->library);
}

static void close_tab(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_tabs_close_current(TL_WINDOW(self)->tabs);
}

static void split_right(GSimpleAction *action, GVariant *unused, gpointer self)
{
    if (gtk_widget_get_width(GTK_WIDGET(TL_WINDOW(self)->tabs)) < 2 * NARROWEST_HALF)
        gtk_widget_hide(GTK_WIDGET(TL_WINDOW(self)->sidebar));
    tl_tabs_split(TL_WINDOW(self)->tabs, GTK_ORIENTATION_HORIZONTAL);
}

static void split_down(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_tabs_split(TL_WINDOW(self)->tabs, GTK_ORIENTATION_VERTICAL);
}

static void move_to_window(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_tabs_move_to_window(TL_WINDOW(self)->tabs);
}

static void join_tabs(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_tabs_join(TL_WINDOW(self)->tabs);
}

static void duplicate_tab(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_view_duplicate(tl_tabs_get_current(TL_WINDOW(self)->tabs));
}

static void set_own_selection(GSimpleAction *action, GVariant *has_own, gpointer self)
{
    tl_view_set_has_own_selection(tl_tabs_get_current(TL_WINDOW(self)->tabs), g_variant_get_boolean(has_own));
    tl_window_update_tab_actions(self);
}

void tl_window_update_tab_actions(TlWindow *self)
{
    static const char *const names[] = {"close-trace", "split-right",   "split-down",   "move-to-window",
                                        "join-tabs",   "duplicate-tab", "own-selection"};
    TlView *view = tl_tabs_get_current(self->tabs);
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        tl_action_enable(self, names[i], view != NULL);
    tl_action_set_state(self, "own-selection", g_variant_new_boolean(view && tl_view_has_own_selection(view)));
}

static void quit(GSimpleAction *action, GVariant *unused, gpointer self)
{
    gtk_window_close(self);
}

static void close_trace(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlWindow *self = data;
    g_autoptr(GPtrArray) nodes = tl_tree_dup_busy(self->tree);
    for (guint i = 0; i < nodes->len; i++) {
        if (TL_NODE(nodes->pdata[i])->document == tl_window_get_document(self)) {
            tl_library_close(self->library, nodes->pdata[i]);
            break;
        }
    }
}

static void show_shortcuts(GSimpleAction *action, GVariant *unused, gpointer self)
{
    TlView *view = tl_tabs_get_current(TL_WINDOW(self)->tabs);
    tl_help_show_shortcuts(self, view ? tl_view_get_info(view) : NULL);
}

static void show_manual(GSimpleAction *action, GVariant *unused, gpointer self)
{
    TlView *view = tl_tabs_get_current(TL_WINDOW(self)->tabs);
    tl_manual_show(self, view ? tl_view_get_info(view) : NULL);
}

static void show_preferences(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_preferences_show(self, TL_WINDOW(self)->schemas);
}

static void show_command_palette(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_command_palette_show(self);
}

/* An archive opens here, and any other file in the desktop's program for it. */
static void open_saved(GSimpleAction *action, GVariant *path, gpointer self)
{
    g_autofree char *uri = g_filename_to_uri(g_variant_get_bytestring(path), NULL, NULL);
    if (g_str_has_suffix(g_variant_get_bytestring(path), ".tlark"))
        open_path(action, path, self);
    else if (uri)
        gtk_show_uri(self, uri, GDK_CURRENT_TIME);
}

static void show_about(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_help_show_about(self);
}

void tl_window_install_keys(GtkWidget *window)
{
    tl_shortcuts_install(window, tl_window_shortcuts);
    for (const TlExtension *const *extension = tl_extensions; *extension; extension++)
        tl_shortcuts_install(window, (*extension)->shortcuts);
}

void tl_window_add_actions(TlWindow *self)
{
    static const GActionEntry entries[] = {
        {"open", choose_traces},
        {"open-path", open_path, "ay"},
        {"add-schemas", add_schemas},
        {"edit-folder", edit_folder},
        {"edit-filter", edit_filter},
        {"switch-focus", switch_focus},
        {"refresh", refresh},
        {"cancel", cancel},
        {"close-tab", close_tab},
        {"close-trace", close_trace},
        {"shortcuts", show_shortcuts},
        {"about", show_about},
        {"manual", show_manual},
        {"preferences", show_preferences},
        {"open-sample", open_sample},
        {"quit", quit},
        {"command-palette", show_command_palette},
        {"open-saved", open_saved, "ay"},
        {"split-right", split_right},
        {"split-down", split_down},
        {"move-to-window", move_to_window},
        {"join-tabs", join_tabs},
        {"duplicate-tab", duplicate_tab},
        {"own-selection", NULL, NULL, "false", set_own_selection},
    };
    g_autoptr(GPropertyAction) sidebar = g_property_action_new("show-sidebar", self->sidebar, "visible");
    g_action_map_add_action(G_ACTION_MAP(self), G_ACTION(sidebar));
    g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
    tl_window_install_keys(GTK_WIDGET(self));

    /* Any GtkPaned around the focus would take this key first. */
    tl_shortcuts_add(GTK_WIDGET(self), "F6", GTK_PHASE_CAPTURE, gtk_named_action_new("win.switch-focus"));
}
