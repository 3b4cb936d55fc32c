#include "app/shell/commands.h"

#include "app/grid/grid.h"
#include "app/shell/extension.h"
#include "app/shell/pane.h"
#include "app/shell/window-private.h"

typedef struct {
    GPtrArray *commands;
    GtkActionable *probe; /* GTK tells whether an action is enabled only to a widget that uses it */
} Listing;

static void free_command(gpointer data)
{
    TlCommand *command = data;
    g_free(command->title);
    g_free(command->detail);
    g_free(command->words);
    g_free(command->action);
    g_clear_pointer(&command->target, g_variant_unref);
    g_clear_object(&command->document);
    g_free(command);
}

static void add_words(TlCommand *command, const char *text)
{
    g_autofree char *old = command->words;
    g_autofree char *folded = g_utf8_casefold(text, -1);
    command->words = g_strjoin(" ", folded, old, NULL);
}

static TlCommand *add_command(Listing *listing, const char *title, const char *detail)
{
    TlCommand *command = g_new(TlCommand, 1);
    *command = (TlCommand){.title = g_strdup(title), .detail = g_strdup(detail)};
    add_words(command, title);
    g_ptr_array_add(listing->commands, command);
    return command;
}

static gboolean is_enabled(Listing *listing, const char *action, GVariant *target)
{
    gtk_actionable_set_action_name(listing->probe, NULL);
    gtk_actionable_set_action_target_value(listing->probe, target);
    gtk_actionable_set_action_name(listing->probe, action);
    return gtk_widget_get_sensitive(GTK_WIDGET(listing->probe));
}

/* An action that is listed already only gains another name to be found by. */
static void add_action(Listing *listing, const char *title, const char *keys, const char *action, GVariant *target)
{
    for (guint i = 0; i < listing->commands->len; i++) {
        TlCommand *known = listing->commands->pdata[i];
        if (g_strcmp0(known->action, action) == 0 &&
            (known->target && target ? g_variant_equal(known->target, target) : known->target == target)) {
            add_words(known, title);
            return;
        }
    }
    if (!g_str_equal(action, "win.command-palette") && is_enabled(listing, action, target)) {
        TlCommand *command = add_command(listing, title, keys);
        command->action = g_strdup(action);
        command->target = target ? g_variant_ref(target) : NULL;
    }
}

static void add_shortcuts(Listing *listing, const TlShortcut *shortcuts)
{
    for (const TlShortcut *entry = shortcuts; entry && entry->keys; entry++) {
        g_autofree char *action = NULL;
        g_autoptr(GVariant) target = NULL;
        g_autofree char *first = g_strndup(entry->keys, strcspn(entry->keys, " "));
        guint key;
        GdkModifierType modifiers;
        if (entry->title && entry->action && g_action_parse_detailed_name(entry->action, &action, &target, NULL) &&
            gtk_accelerator_parse(first, &key, &modifiers)) {
            g_autofree char *label = gtk_accelerator_get_label(key, modifiers);
            add_action(listing, _(entry->title), label, action, target);
        }
    }
}

/* A label without its mnemonic, after the title of its submenu if that is not NULL. */
static char *dup_title(const char *submenu, const char *label)
{
    GString *title = g_string_new(submenu);
    if (submenu)
        g_string_append(title, ": ");
    for (const char *at = label; *at; at++) {
        at += at[0] == '_' && at[1];
        g_string_append_c(title, *at);
    }
    return g_string_free(title, FALSE);
}

static void add_menu(Listing *listing, GMenuModel *menu, const char *submenu_title)
{
    for (int i = 0; menu && i < g_menu_model_get_n_items(menu); i++) {
        g_autofree char *label = NULL;
        g_autofree char *action = NULL;
        g_menu_model_get_item_attribute(menu, i, G_MENU_ATTRIBUTE_LABEL, "s", &label);
        g_menu_model_get_item_attribute(menu, i, G_MENU_ATTRIBUTE_ACTION, "s", &action);
        g_autofree char *title = label ? dup_title(submenu_title, label) : NULL;
        g_autoptr(GVariant) target = g_menu_model_get_item_attribute_value(menu, i, G_MENU_ATTRIBUTE_TARGET, NULL);
        g_autoptr(GMenuModel) section = g_menu_model_get_item_link(menu, i, G_MENU_LINK_SECTION);
        g_autoptr(GMenuModel) submenu = g_menu_model_get_item_link(menu, i, G_MENU_LINK_SUBMENU);
        if (title && action)
            add_action(listing, title, NULL, action, target);
        add_menu(listing, section, submenu_title);
        add_menu(listing, submenu, title);
    }
}

static void add_button(Listing *listing, GtkButton *button)
{
    const char *action = gtk_actionable_get_action_name(GTK_ACTIONABLE(button));
    const char *label = gtk_button_get_label(button);
    g_autofree char *title = label ? dup_title(NULL, label) : g_strdup(gtk_widget_get_tooltip_text(GTK_WIDGET(button)));
    if (action && title)
        add_action(listing, title, NULL, action, gtk_actionable_get_action_target_value(GTK_ACTIONABLE(button)));
}

/* The menus and buttons that show in and below this widget. */
static void add_controls(Listing *listing, GtkWidget *widget)
{
    if (!gtk_widget_get_mapped(widget))
        return;
    if (GTK_IS_MENU_BUTTON(widget))
        add_menu(listing, gtk_menu_button_get_menu_model(GTK_MENU_BUTTON(widget)), NULL);
    else if (TL_IS_GRID(widget))
        add_menu(listing, tl_grid_prepare_menu(TL_GRID(widget)), NULL);
    else if (GTK_IS_BUTTON(widget))
        add_button(listing, GTK_BUTTON(widget));
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child; child = gtk_widget_get_next_sibling(child))
        add_controls(listing, child);
}

static void add_view(Listing *listing, const char *title, const char *detail, TlDocument *document, const char *id)
{
    TlCommand *command = add_command(listing, title, detail);
    command->document = g_object_ref(document);
    command->view_id = id;
    add_words(command, tl_document_get_title(document));
}

/* The trace itself leads to one of its tabs, and prefers one that is in front. */
static void add_document(Listing *listing, TlTabs *tabs, TlDocument *document)
{
    g_autoptr(GPtrArray) views = tl_tabs_dup_views(tabs);
    const char *id = NULL;
    for (guint i = 0; i < views->len; i++) {
        if (tl_view_get_document(views->pdata[i]) == document && (!id || tl_tabs_is_in_front(tabs, views->pdata[i])))
            id = tl_view_get_info(views->pdata[i])->id;
    }
    add_view(listing, tl_document_get_title(document), _("Trace"), document, id ? id : "overview");
    for (const TlViewInfo *const *info = tl_view_info_get_all(); *info; info++) {
        if (tl_view_is_offered((*info)->id, tl_document_get_trace(document)))
            add_view(listing, _((*info)->title), tl_document_get_title(document), document, (*info)->id);
    }
}

GPtrArray *tl_commands_list(TlWindow *window, GtkWidget *scope)
{
    GtkWidget *probe = g_object_new(GTK_TYPE_BUTTON, "visible", FALSE, NULL);
    Listing listing = {g_ptr_array_new_with_free_func(free_command), GTK_ACTIONABLE(probe)};
    TlView *view = tl_tabs_get_current(window->tabs);
    g_autoptr(GPtrArray) documents = tl_window_dup_documents(window);
    gtk_widget_set_parent(probe, scope);

    if (view)
        add_document(&listing, window->tabs, tl_view_get_document(view));
    for (guint i = 0; i < documents->len; i++) {
        if (documents->pdata[i] != tl_window_get_document(window))
            add_document(&listing, window->tabs, documents->pdata[i]);
    }
    add_shortcuts(&listing, view ? tl_view_get_info(view)->shortcuts : NULL);
    add_shortcuts(&listing, tl_window_shortcuts);
    for (const TlExtension *const *extension = tl_extensions; *extension; extension++)
        add_shortcuts(&listing, (*extension)->shortcuts);
    if (view)
        add_controls(&listing, gtk_widget_get_ancestor(GTK_WIDGET(view), TL_TYPE_PANE));
    add_controls(&listing, GTK_WIDGET(window->header));
    gtk_widget_unparent(probe);
    return listing.commands;
}

int tl_command_match(const TlCommand *command, const char *text)
{
    g_autofree char *wanted = g_strstrip(g_utf8_casefold(text, -1));
    g_autofree char *title = g_utf8_casefold(command->title, -1);
    g_auto(GStrv) words = g_strsplit(wanted, " ", -1);
    for (GStrv word = words; *word; word++) {
        if (!strstr(command->words, *word))
            return 0;
    }
    return 1 + (strstr(title, wanted) != NULL) + g_str_has_prefix(title, wanted) + g_str_equal(title, wanted);
}

void tl_command_run(const TlCommand *command, GtkWidget *scope)
{
    if (command->document)
        tl_document_show_view(command->document, command->view_id, NULL);
    else
        gtk_widget_activate_action_variant(scope, command->action, command->target);
}
