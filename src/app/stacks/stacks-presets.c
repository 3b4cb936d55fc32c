/* The menu beside GroupPats: stock groupings, and the user's own sets of GroupPats, Fold% and FoldPats. */
#include "app/stacks/stacks-private.h"

#include "app/settings.h"
#include "app/widgets/menus.h"
#include "app/widgets/widgets.h"

/* A preset lists the texts of the first N_SAVED boxes. */
#define PRESETS "stack-presets"
#define N_SAVED (TL_PATTERNS_FOLD + 1)

static void answered(TlStacksView *self, const char *response, AdwMessageDialog *dialog)
{
    GtkEditable *entry = GTK_EDITABLE(adw_message_dialog_get_extra_child(dialog));
    if (g_str_equal(response, "save") && self->actions)
        g_action_group_activate_action(G_ACTION_GROUP(self->actions), g_object_get_data(G_OBJECT(dialog), "action"),
                                       g_variant_new_string(gtk_editable_get_text(entry)));
}

void tl_stacks_ask(TlStacksView *self, const char *heading, const char *body, const char *text, const char *action)
{
    AdwMessageDialog *dialog =
        ADW_MESSAGE_DIALOG(adw_message_dialog_new(GTK_WINDOW(gtk_widget_get_root(GTK_WIDGET(self))), heading, body));
    GtkWidget *entry = g_object_new(GTK_TYPE_ENTRY, "text", text, "activates-default", TRUE, "width-chars", 40, NULL);
    tl_widget_set_label(entry, heading);
    adw_message_dialog_set_extra_child(dialog, entry);
    adw_message_dialog_add_responses(dialog, "close", _("_Cancel"), "save", _("_Save"), NULL);
    adw_message_dialog_set_response_appearance(dialog, "save", ADW_RESPONSE_SUGGESTED);
    adw_message_dialog_set_default_response(dialog, "save");
    g_object_set_data_full(G_OBJECT(dialog), "action", g_strdup(action), g_free);
    g_signal_connect_object(dialog, "response", G_CALLBACK(answered), self, G_CONNECT_SWAPPED);
    gtk_window_present(GTK_WINDOW(dialog));
    gtk_widget_grab_focus(entry);
}

static void fill_menu(TlStacksView *self)
{
    g_autoptr(GMenu) stock = g_menu_new();
    g_autoptr(GMenu) own = g_menu_new();
    g_autoptr(GMenu) deletions = g_menu_new();
    for (const char *const *text = tl_stack_group_presets; *text; text++) {
        g_autofree char *label = g_strndup(*text + 1, strcspn(*text + 1, "]"));
        tl_menu_add_text(stock, label, "stacks.set-groups", g_variant_new_string(*text));
    }
    g_autoptr(GVariantIter) presets = NULL;
    g_settings_get(tl_settings_get(), PRESETS, "a{sas}", &presets);
    for (const char *name; g_variant_iter_next(presets, "{&sas}", &name, NULL);) {
        tl_menu_add_text(own, name, "stacks.use-preset", g_variant_new_string(name));
        tl_menu_add_text(deletions, name, "stacks.delete-preset", g_variant_new_string(name));
    }
    g_menu_append(own, _("Save as Preset…"), "stacks.name-preset");
    if (g_menu_model_get_n_items(G_MENU_MODEL(deletions)) > 0)
        g_menu_append_section(own, _("Delete Preset"), G_MENU_MODEL(deletions));
    g_menu_remove_all(self->preset_menu);
    g_menu_append_section(self->preset_menu, NULL, G_MENU_MODEL(stock));
    g_menu_append_section(self->preset_menu, NULL, G_MENU_MODEL(own));
}

static void set_groups(GSimpleAction *action, GVariant *text, gpointer data)
{
    TlStacksView *self = data;
    tl_history_box_set_text(self->patterns[TL_PATTERNS_GROUP], g_variant_get_string(text, NULL));
    tl_stacks_apply(self, tl_stacks_read_boxes(self));
}

static void use_preset(GSimpleAction *action, GVariant *name, gpointer data)
{
    TlStacksView *self = data;
    g_auto(GStrv) texts = tl_settings_dup_list(PRESETS, g_variant_get_string(name, NULL));
    guint count = g_strv_length(texts);
    for (TlPatternBox box = 0; box < N_SAVED; box++)
        tl_history_box_set_text(self->patterns[box], box < count ? texts[box] : NULL);
    tl_stacks_apply(self, tl_stacks_read_boxes(self));
}

static void name_preset(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    /* xgettext:no-c-format */
    const char *body = _("The preset keeps GroupPats, Fold% and FoldPats.");
    tl_stacks_ask(self, _("Preset Name"), body, "", "save-preset");
}

static void save_preset(GSimpleAction *action, GVariant *name, gpointer data)
{
    TlStacksView *self = data;
    if (tl_input_is_blank(g_variant_get_string(name, NULL)))
        return;
    const char *texts[N_SAVED + 1] = {0};
    for (TlPatternBox box = 0; box < N_SAVED; box++)
        texts[box] = tl_history_box_get_text(self->patterns[box]);
    tl_settings_set_list(PRESETS, g_variant_get_string(name, NULL), texts);
    fill_menu(self);
}

static void delete_preset(GSimpleAction *action, GVariant *name, gpointer self)
{
    tl_settings_set_list(PRESETS, g_variant_get_string(name, NULL), NULL);
    fill_menu(self);
}

void tl_stacks_init_presets(TlStacksView *self)
{
    static const GActionEntry entries[] = {
        {"set-groups", set_groups, "s"},   {"use-preset", use_preset, "s"},       {"name-preset", name_preset},
        {"save-preset", save_preset, "s"}, {"delete-preset", delete_preset, "s"},
    };
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
    g_signal_connect(self, "map", G_CALLBACK(fill_menu), NULL);
}
