#include "app/widgets/masking-choice.h"

#include "app/widgets/widgets.h"
#include "base/errors.h"

#define CHOICE_ID "masking"
#define LIST_KEY "masking-list"

static const struct {
    TlMasking masking;
    const char *id;
    const char *name;
    const char *contents;
} choices[] = {
    {TL_MASKING_SECRETS, "secrets", N_("Mask Credentials"),
     N_("URLs, SQL, messages, command lines and names, but no passwords, tokens or keys")},
    {TL_MASKING_REDACTED, "redacted", N_("Redact"),
     N_("Times, code and paths, with stand-ins for values, messages, arguments and names")},
    {TL_MASKING_NONE, "none", N_("Keep Secrets"), N_("Everything as it was recorded, even passwords, tokens and keys")},
};

static void show_contents(GtkDropDown *list, GParamSpec *unused, GtkLabel *caption)
{
    g_autofree char *text =
        g_strdup_printf(_("The file will contain: %s."), _(choices[gtk_drop_down_get_selected(list)].contents));
    gtk_label_set_text(caption, text);
}

GtkWidget *tl_masking_choice_new(void)
{
    const char *names[G_N_ELEMENTS(choices) + 1] = {NULL};
    for (guint i = 0; i < G_N_ELEMENTS(choices); i++)
        names[i] = _(choices[i].name);
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12), *list = gtk_drop_down_new_from_strings(names);
    GtkWidget *caption = g_object_new(GTK_TYPE_LABEL, "xalign", 0.0F, "wrap", TRUE, "max-width-chars", 20, "hexpand",
                                      TRUE, "css-classes", (const char *[]){"caption", "dim-label", NULL}, NULL);
    gtk_widget_set_valign(list, GTK_ALIGN_CENTER);
    tl_widget_set_label(list, _("Privacy"));
    gtk_box_append(GTK_BOX(box), list);
    gtk_box_append(GTK_BOX(box), caption);
    g_object_set_data(G_OBJECT(box), LIST_KEY, list);
    g_signal_connect_object(list, "notify::selected", G_CALLBACK(show_contents), caption, 0);
    show_contents(GTK_DROP_DOWN(list), NULL, GTK_LABEL(caption));
    return box;
}

TlMasking tl_masking_choice_get(GtkWidget *choice)
{
    return choices[gtk_drop_down_get_selected(g_object_get_data(G_OBJECT(choice), LIST_KEY))].masking;
}

void tl_masking_choice_add_to_chooser(GtkFileChooser *chooser)
{
    const char *ids[G_N_ELEMENTS(choices) + 1] = {NULL};
    g_auto(GStrv) labels = g_new0(char *, G_N_ELEMENTS(choices) + 1);
    for (guint i = 0; i < G_N_ELEMENTS(choices); i++) {
        ids[i] = choices[i].id;
        labels[i] = g_strdup_printf(_("%s. The file will contain: %s"), _(choices[i].name), _(choices[i].contents));
    }
    gtk_file_chooser_add_choice(chooser, CHOICE_ID, _("Contents"), ids, (const char **)labels);
    gtk_file_chooser_set_choice(chooser, CHOICE_ID, ids[0]);
}

TlMasking tl_masking_choice_get_from_chooser(GtkFileChooser *chooser)
{
    const char *id = gtk_file_chooser_get_choice(chooser, CHOICE_ID);
    for (guint i = 0; i < G_N_ELEMENTS(choices); i++)
        if (g_strcmp0(id, choices[i].id) == 0)
            return choices[i].masking;
    return TL_MASKING_SECRETS;
}
