#include "app/help.h"

#include "app/extension.h"
#include "app/window-private.h"

/* GTK cannot break a group across columns, so long ones are cut to fit a small screen. */
#define GROUP_LINES 9

void tl_help_show_about(GtkWindow *parent)
{
    adw_show_about_window(parent, "application-name", g_get_application_name(), "application-icon", TL_APP_ID,
                          "version", TL_VERSION, "license-type", GTK_LICENSE_MIT_X11, "comments",
                          _("Reads Windows ETW traces, .NET traces and perf recordings, and records this machine."),
                          NULL);
}

static void append_markup(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void append_markup(GString *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_string_append(out, markup);
}

static void append_group(GString *ui, const char *title, const TlShortcut *shortcuts)
{
    guint count = 0;
    for (const TlShortcut *entry = shortcuts; entry && entry->keys; entry++) {
        if (!entry->title)
            continue;
        if (count > 0 && count % GROUP_LINES == 0)
            g_string_append(ui, "</object></child>");
        if (count++ % GROUP_LINES == 0)
            append_markup(ui, "<child><object class='GtkShortcutsGroup'><property name='title'>%s</property>", title);
        append_markup(ui,
                      "<child><object class='GtkShortcutsShortcut'><property name='title'>%s</property>"
                      "<property name='accelerator'>%s</property></object></child>",
                      _(entry->title), entry->keys);
    }
    if (count > 0)
        g_string_append(ui, "</object></child>");
}

/* In GTK 4.8 only a builder can fill a shortcuts window. */
void tl_help_show_shortcuts(GtkWindow *parent, const TlViewInfo *current)
{
    g_autoptr(GString) ui = g_string_new("<interface><object class='GtkShortcutsWindow' id='window'><child>"
                                         "<object class='GtkShortcutsSection'>");
    append_markup(ui, "<property name='max-height'>%d</property>", GROUP_LINES + 1);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    if (current && g_hash_table_add(listed, (gpointer)current->shortcuts))
        append_group(ui, _(current->title), current->shortcuts);
    append_group(ui, _("Window"), tl_window_shortcuts);
    append_group(ui, _("Tree"), tl_tree_list_shortcuts);
    for (const TlExtension *const *extension = tl_extensions; *extension; extension++) {
        if ((*extension)->title)
            append_group(ui, _((*extension)->title), (*extension)->shortcuts);
    }
    for (const TlViewInfo *const *info = tl_view_info_get_all(); *info; info++) {
        if (g_hash_table_add(listed, (gpointer)(*info)->shortcuts))
            append_group(ui, _((*info)->title), (*info)->shortcuts);
    }
    g_string_append(ui, "</object></child></object></interface>");

    g_autoptr(GtkBuilder) builder = gtk_builder_new_from_string(ui->str, -1);
    GtkWindow *window = GTK_WINDOW(gtk_builder_get_object(builder, "window"));
    g_object_set(window, "transient-for", parent, "modal", TRUE, "destroy-with-parent", TRUE, NULL);
    gtk_window_present(window);
}
