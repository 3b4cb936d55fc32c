/* The Flame Graph page of a stack view: the graph, and the bar beneath it. */
#include "app/stacks/stacks-private.h"

#include "app/widgets/menus.h"
#include "app/widgets/palette.h"
#include "app/widgets/widgets.h"

static void add_key(TlStacksView *self, const char *label, const float rgb[3])
{
    g_autofree char *text = g_markup_printf_escaped("<span color=\"#%02x%02x%02x\">■</span> %s", (guint)(rgb[0] * 255),
                                                    (guint)(rgb[1] * 255), (guint)(rgb[2] * 255), label);
    gtk_box_append(self->legend, g_object_new(GTK_TYPE_LABEL, "label", text, "use-markup", TRUE, NULL));
}

static void fill_legend(GtkWidget *widget)
{
    static const struct {
        const char *label;
        TlStackName example;
    } keys[] = {
        {N_("Own Code"), {.kind = TL_STACK_FRAME_NATIVE}},
        {N_(".NET Libraries"), {.kind = TL_STACK_FRAME_MANAGED, .is_framework = TRUE}},
        {N_("System"), {.kind = TL_STACK_FRAME_NATIVE, .is_framework = TRUE}},
        {N_("Kernel"), {.kind = TL_STACK_FRAME_KERNEL}},
        {N_("Unnamed"), {.kind = TL_STACK_FRAME_UNRESOLVED}},
        {N_("Waiting"), {.kind = TL_STACK_FRAME_WAIT}},
    };
    TlStacksView *self = TL_STACKS_VIEW(widget);
    gboolean dark = adw_style_manager_get_dark(adw_style_manager_get_default());
    float rgb[3];
    tl_widget_remove_children(self->legend);
    const TlStackFacts *facts =
        tl_stacks_get_result(self)->tree ? tl_stack_tree_get_facts(tl_stacks_get_result(self)->tree) : NULL;
    for (int change = 1; facts && facts->is_diff && change >= -1; change -= 2) {
        tl_flame_get_change_colour(change, dark, rgb);
        add_key(self, change > 0 ? _("More") : _("Less"), rgb);
    }
    for (guint i = 0; facts && !facts->is_diff && i < G_N_ELEMENTS(keys); i++) {
        tl_flame_get_name_colour(&keys[i].example, dark, rgb);
        if (keys[i].example.kind != TL_STACK_FRAME_WAIT || facts->basis == TL_STACK_BASIS_SWITCHES ||
            facts->basis == TL_STACK_BASIS_AWAITS)
            add_key(self, _(keys[i].label), rgb);
    }
}

static void flame_changed(TlStacksView *self)
{
    const TlFlame *flame = tl_flame_view_get_flame(self->flame);
    g_autofree char *text = flame ? tl_flame_dup_description(flame, tl_flame_view_get_selected(self->flame)) : NULL;
    gtk_label_set_text(self->flame_label, text ? text : "");
    tl_action_enable(self->actions, "reset-zoom", tl_flame_view_get_zoom(self->flame) != 0);
}

static void reset_zoom(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    tl_flame_view_zoom(TL_STACKS_VIEW(self)->flame, 0);
}

void tl_stacks_show_flame(TlStacksView *self, TlFlame *flame, const char *reason)
{
    tl_flame_view_set_flame(self->flame, flame);
    if (reason)
        gtk_label_set_text(self->flame_label, reason);
    fill_legend(GTK_WIDGET(self));
}

void tl_stacks_init_flame(TlStacksView *self)
{
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), &(GActionEntry){"reset-zoom", reset_zoom}, 1, self);
    tl_flame_view_set_menu(self->flame, G_MENU_MODEL(self->frame_menu));
    tl_palette_watch(GTK_WIDGET(self), fill_legend);
    g_signal_connect_swapped(self->flame, "changed", G_CALLBACK(flame_changed), self);
}
