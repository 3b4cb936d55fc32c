/* The pages of a stack view: filling them, going between them, what is selected on them, and Find. */
#include "app/stacks/stacks-private.h"

#include "app/widgets/dialogs.h"
#include "app/widgets/widgets.h"
#include "query/filter/regex.h"
#include "query/filter/time-input.h"

static const struct {
    const char *page;
    const char *label;
    TlStackDirection direction;
    guint max_depth;
} table_infos[TL_N_STACK_TABLES] = {
    {"by-name", N_("By Name")},
    {"call-tree", N_("CallTree"), TL_STACK_CALLEES},
    {"callers", N_("Callers"), TL_STACK_CALLERS},
    {"callees", N_("Callees"), TL_STACK_CALLEES},
    {"caller-callee", N_("Direct Callers"), TL_STACK_CALLERS, 1},
    {"caller-callee", N_("Direct Callees"), TL_STACK_CALLEES, 1},
};

static gboolean is_on(TlStacksView *self, const char *page)
{
    return g_str_equal(self->page, page);
}

TlStackTable *tl_stacks_get_table(TlStacksView *self)
{
    TlStackTable *callees = self->tables[TL_TABLE_NEAR_CALLEES];
    if (is_on(self, "caller-callee") && tl_grid_count_selected_cells(tl_stack_table_get_grid(callees)) > 0)
        return callees;
    for (guint i = 0; i < TL_N_STACK_TABLES; i++)
        if (is_on(self, table_infos[i].page))
            return self->tables[i];
    return NULL;
}

static void choose_rows(TlStackTable *table, TlStacksChoice *choice)
{
    g_autoptr(GArray) selected = tl_stack_table_dup_selected(table);
    choice->tree = tl_stack_table_get_tree(table);
    for (guint i = 0; i < selected->len; i++) {
        guint index = g_array_index(selected, guint, i);
        const TlStackRow *row = &g_array_index(tl_stack_table_get_rows(table), TlStackRow, index);
        g_ptr_array_add(choice->names, (gpointer)tl_stack_tree_get_name(choice->tree, row->name));
        g_ptr_array_add(choice->chains, tl_stack_table_dup_chain(table, index));
        if (row->first != TL_NO_TIME) {
            choice->first = choice->first == TL_NO_TIME ? row->first : MIN(choice->first, row->first);
            choice->last = choice->last == TL_NO_TIME ? row->last : MAX(choice->last, row->last);
        }
    }
}

gboolean tl_stacks_get_choice(TlStacksView *self, TlStacksChoice *choice, gboolean needed)
{
    *choice = (TlStacksChoice){NULL, g_ptr_array_new(), g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                               TL_NO_TIME, TL_NO_TIME};
    const TlFlame *flame = tl_flame_view_get_flame(self->flame);
    if (tl_stacks_get_table(self)) {
        choose_rows(tl_stacks_get_table(self), choice);
    } else if (is_on(self, "flame") && flame) {
        guint32 node = tl_flame_view_get_selected(self->flame);
        choice->tree = tl_flame_get_tree(flame);
        g_ptr_array_add(choice->names, (gpointer)tl_stack_tree_get_name(choice->tree, tl_flame_get_name(flame, node)));
        g_ptr_array_add(choice->chains, tl_flame_dup_chain(flame, node));
    }
    if (needed && choice->names->len == 0)
        tl_show_toast(GTK_WIDGET(self), _("Select a frame first"));
    return choice->names->len > 0;
}

void tl_stacks_choice_clear(TlStacksChoice *choice)
{
    g_clear_pointer(&choice->names, g_ptr_array_unref);
    g_clear_pointer(&choice->chains, g_ptr_array_unref);
}

char *tl_stacks_dup_chosen_name(TlStacksView *self)
{
    g_auto(TlStacksChoice) choice;
    const TlStackName *name = tl_stacks_get_choice(self, &choice, FALSE) ? choice.names->pdata[0] : NULL;
    return name && !g_str_equal(name->text, TL_STACK_ROOT) ? g_strdup(name->text) : NULL;
}

gboolean tl_stacks_get_when(TlStacksView *self, gint64 *start, gint64 *end)
{
    TlStackTable *table = tl_stacks_get_table(self);
    guint first, last;
    if (!table || !tl_stack_table_get_tree(table) || !tl_stack_table_get_when(table, &first, &last))
        return FALSE;
    const TlStackFacts *facts = tl_stack_tree_get_facts(tl_stack_table_get_tree(table));
    *start = tl_stack_facts_get_bucket_start(facts, first);
    *end = MAX(*start, tl_stack_facts_get_bucket_start(facts, last + 1) - (last + 1 < TL_WHEN_BUCKETS));
    return TRUE;
}

static void update_status(TlStacksView *self)
{
    g_autofree char *description =
        tl_stacks_get_result(self)->tree ? tl_stack_tree_dup_description(tl_stacks_get_result(self)->tree) : NULL;
    g_autoptr(GString) status = g_string_new(description);
    const guint8 *matches = tl_flame_view_get_matches(self->flame);
    gint64 start, end;
    if (tl_stacks_get_when(self, &start, &end))
        g_string_printf(status, _("%.3f to %.3f ms. Alt+R zooms to this range."), (double)start / TL_NS_PER_MS,
                        (double)end / TL_NS_PER_MS);
    else if (matches && is_on(self, "flame"))
        g_string_append_printf(g_string_append(status, " · "), _("%.1f%% matches Find"),
                               tl_flame_get_matched_share(tl_flame_view_get_flame(self->flame), matches) * 100);
    tl_view_set_status(TL_VIEW(self), "%s", status->str);
}

static void fill_outlines(TlStacksView *self)
{
    const char *focus = self->focus ? self->focus : TL_STACK_ROOT;
    if (!self->focus && tl_stacks_get_result(self)->by_name && tl_stacks_get_result(self)->by_name->len > 0)
        focus = tl_stack_tree_get_name(tl_stacks_get_result(self)->tree,
                                       g_array_index(tl_stacks_get_result(self)->by_name, TlStackRow, 0).name)
                    ->text;
    for (guint i = TL_TABLE_CALL_TREE; i < TL_N_STACK_TABLES; i++)
        tl_stack_table_set_outline(self->tables[i], tl_stacks_get_result(self)->tree, table_infos[i].direction,
                                   i == TL_TABLE_CALL_TREE ? TL_STACK_ROOT : focus, table_infos[i].max_depth);
}

static void set_focus(TlStacksView *self, const char *name)
{
    g_free(self->focus);
    self->focus = g_strdup(name);
    fill_outlines(self);
}

static void highlight(TlStacksView *self)
{
    const char *text = tl_history_box_get_text(self->find);
    gboolean wanted = tl_stacks_get_result(self)->tree && *text && is_on(self, "flame");
    tl_flame_view_set_matches(self->flame,
                              wanted ? tl_stack_tree_dup_matches(tl_stacks_get_result(self)->tree, text, NULL) : NULL);
    update_status(self);
}

static void find(TlStacksView *self, const char *regex, gboolean from_top)
{
    if (tl_stacks_get_table(self)) {
        tl_stack_table_find(tl_stacks_get_table(self), regex, from_top);
    } else if (is_on(self, "flame") && tl_stacks_get_result(self)->tree) {
        g_autofree guint8 *matches = tl_stack_tree_dup_matches(tl_stacks_get_result(self)->tree, regex, NULL);
        guint32 node = from_top ? 0 : tl_flame_view_get_selected(self->flame);
        if (matches && tl_flame_find(tl_flame_view_get_flame(self->flame), matches, &node))
            tl_flame_view_select(self->flame, node);
        else
            tl_show_toast(GTK_WIDGET(self), _("No frame here matches “%s”"), regex);
    }
}

static void find_name(TlStacksView *self, const char *name)
{
    g_autofree char *literal = g_regex_escape_string(name, -1);
    g_autofree char *regex = g_strconcat("^", literal, "$", NULL);
    find(self, regex, TRUE);
}

static const char *explain_emptiness(TlStacksView *self)
{
    return tl_stacks_get_result(self)->settings->kind == TL_STACKS_EVENTS || tl_stacks_get_result(self)->settings->table
               ? _("No event passes the filters and patterns. Widen Start and End, or clear IncPats and ExcPats.")
               : _("No sample passes the filters and patterns. Widen Start and End, or clear IncPats and ExcPats.");
}

void tl_stacks_fill_pages(TlStacksView *self, TlFlame *flame, TlTable *unresolved, const char *reason)
{
    if (tl_stacks_get_result(self)->tree && tl_stack_tree_is_empty(tl_stacks_get_result(self)->tree))
        reason = explain_emptiness(self);
    for (guint i = 0; i < TL_N_STACK_TABLES; i++)
        tl_grid_set_empty_text(tl_stack_table_get_grid(self->tables[i]), _("No Stacks"),
                               reason ? reason : _("That frame is no longer in the stacks. Choose one in By Name."));
    tl_table_view_set_empty_text(self->unresolved, reason ? _("No Stacks") : _("Nothing Unresolved"),
                                 reason ? reason : _("Every frame of these stacks has a name."));
    tl_stack_table_set_list(self->tables[TL_TABLE_BY_NAME], tl_stacks_get_result(self)->tree,
                            tl_stacks_get_result(self)->by_name);
    tl_stacks_show_flame(self, flame, reason);
    tl_table_view_set_table(self->unresolved, unresolved);
    fill_outlines(self);
    highlight(self);
    g_autofree char *restored = g_steal_pointer(&self->restored_frame);
    if (restored && !reason)
        find_name(self, restored);
}

/* The frame that is selected on the page left becomes the one whose callers and callees show. */
static void page_changed(TlStacksView *self)
{
    const char *page = gtk_stack_get_visible_child_name(self->pages);
    if (!page || self->history->len == 0)
        return;
    g_autofree char *name = tl_stacks_dup_chosen_name(self);
    g_free(self->page);
    self->page = g_strdup(page);
    if (name && g_str_has_prefix(page, "calle"))
        set_focus(self, name);
    highlight(self);
}

static void go_to_page(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlStacksView *self = data;
    const char *page = g_variant_get_string(parameter, NULL);
    g_autofree char *name = tl_stacks_dup_chosen_name(self);
    gboolean stays = is_on(self, page);
    gtk_stack_set_visible_child_name(self->pages, page);
    gtk_widget_grab_focus(GTK_WIDGET(self));
    if (name && g_str_has_prefix(page, "calle"))
        set_focus(self, name);
    else if (name && !stays)
        find_name(self, name);
}

static void name_activated(TlStacksView *self, TlStackTable *table)
{
    gtk_widget_activate_action(GTK_WIDGET(self), "stacks.page", "s",
                               table == self->tables[TL_TABLE_BY_NAME] ? "callers" : "caller-callee");
}

/* Caller-Callee has one selection between its halves. */
static void half_selected(TlStacksView *self, TlGrid *grid)
{
    for (guint i = TL_TABLE_NEAR_CALLERS; i <= TL_TABLE_NEAR_CALLEES; i++) {
        TlGrid *other = tl_stack_table_get_grid(self->tables[i]);
        if (other && other != grid && tl_grid_count_selected_cells(grid) > 0)
            tl_grid_unselect_all(other);
    }
}

static void find_next(TlStacksView *self)
{
    const char *text = tl_history_box_get_text(self->find);
    g_autoptr(GError) error = NULL;
    TlInputPlace place = {0};
    g_autoptr(TlRegex) regex = tl_regex_new(text, TL_INPUT_FIND, &place, &error);
    tl_view_show_fault(TL_VIEW(self), regex ? NULL : error->message, &place);
    if (!*text) {
        gtk_widget_grab_focus(GTK_WIDGET(tl_history_box_get_editable(self->find)));
    } else if (regex) {
        tl_history_box_remember(self->find);
        find(self, text, FALSE);
    }
}

static void find_next_action(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    find_next(self);
}

static void edit_find(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    gtk_widget_grab_focus(GTK_WIDGET(tl_history_box_get_editable(TL_STACKS_VIEW(self)->find)));
}

static void expand(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    const char *how = g_variant_get_string(parameter, NULL);
    if (tl_stacks_get_table(self))
        tl_stack_table_set_state(tl_stacks_get_table(self),
                                 g_str_equal(how, "hot") ? TL_ROW_OPEN_HOT : TL_ROW_OPEN_ALL);
}

/* Seven titles in a wordy language, or in large text, would otherwise push the sidebar aside. */
static void let_titles_shrink(GtkWidget *switcher)
{
    for (GtkWidget *tab = gtk_widget_get_first_child(switcher); tab; tab = gtk_widget_get_next_sibling(tab)) {
        GtkWidget *title = gtk_button_get_child(GTK_BUTTON(tab));
        if (GTK_IS_LABEL(title))
            gtk_label_set_ellipsize(GTK_LABEL(title), PANGO_ELLIPSIZE_END);
    }
}

void tl_stacks_init_pages(TlStacksView *self)
{
    static const GActionEntry entries[] = {
        {"page", go_to_page, "s"},
        {"find", edit_find},
        {"find-next", find_next_action},
        {"expand", expand, "s"},
    };
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
    self->page = g_strdup("by-name");
    for (guint i = 0; i < TL_N_STACK_TABLES; i++) {
        TlGrid *grid = tl_stack_table_get_grid(self->tables[i]);
        tl_widget_set_label(grid, _(table_infos[i].label));
        tl_grid_set_menu(grid, G_MENU_MODEL(self->frame_menu));
        g_signal_connect_swapped(self->tables[i], "name-activated", G_CALLBACK(name_activated), self);
        g_signal_connect_swapped(self->tables[i], "when-selected", G_CALLBACK(update_status), self);
        if (table_infos[i].max_depth)
            g_signal_connect_object(grid, "selection-changed", G_CALLBACK(half_selected), self, G_CONNECT_SWAPPED);
    }
    tl_table_view_set_title(self->unresolved, _("Unresolved Modules"));
    tl_stack_hide_unseen_pages(self->pages);
    let_titles_shrink(self->switcher);
    g_signal_connect_object(self->pages, "notify::visible-child", G_CALLBACK(page_changed), self, G_CONNECT_SWAPPED);
    g_signal_connect_swapped(self->find, "activate", G_CALLBACK(find_next), self);
    g_signal_connect_object(tl_history_box_get_editable(self->find), "changed", G_CALLBACK(highlight), self,
                            G_CONNECT_SWAPPED);
}
