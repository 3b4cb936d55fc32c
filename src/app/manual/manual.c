#include "app/manual/manual.h"

#include "app/manual/markdown.h"
#include "app/widgets/widgets.h"

#include <glib/gi18n.h>

#define FOLDER TL_RESOURCES "/docs/"
#define FIRST_PAGE "reading.md"

G_DECLARE_FINAL_TYPE(TlManual, tl_manual, TL, MANUAL, AdwWindow)

struct _TlManual {
    AdwWindow parent;
    AdwWindowTitle *heading;
    GtkEditable *search;
    GtkListBox *pages;
    GtkScrolledWindow *scroller;
    AdwClamp *clamp;
    GPtrArray *history; /* targets, the one that shows last */
    char *anchor;       /* to scroll to, once the page is laid out */
};

G_DEFINE_FINAL_TYPE(TlManual, tl_manual, ADW_TYPE_WINDOW)

static TlManual *instance; /* weak */

/* First the guide, and then the pages for look-up. Pages that are not named here follow these, by file name. */
static const char *const order[] = {
    FIRST_PAGE,   "requests.md",       "slow-process.md",  "leaks.md",      "comparing.md", "collecting.md",
    "windows.md", "investigations.md", "from-perfview.md", "automating.md", "window.md",    "timeline.md",
    "stacks.md",  "tables.md",         "queries.md",       "sql.md",        "reference.md", "recording.md",
    "rights.md",  "privacy.md",        "symbols.md",       "schemas.md",    "formats.md",   "limits.md",
};

/* By the view's id. The views of stacks, and of tables that are not named here, are left to get_page_of_view(). */
static const char *const pages_of_views[][2] = {
    {"overview", "reading.md#see-what-stands-out"},
    {"info", "window.md#trace-info"},
    {"events", "window.md#events"},
    {"timeline", "timeline.md"},
    {"requests", "requests.md"},
    {"heap", "leaks.md#3-check-it-in-the-heap-view"},
    {"sql", "sql.md"},
    {"processes", "tables.md#processes-and-threads"},
    {"threads", "tables.md#processes-and-threads"},
    {"request_steps", "tables.md#request-steps-and-calls"},
    {"calls", "tables.md#request-steps-and-calls"},
    {"gc", "tables.md#gc"},
    {"allocations", "tables.md#allocations"},
    {"exceptions", "tables.md#exceptions"},
    {"locks", "tables.md#locks"},
    {"io", "tables.md#disk-and-file-io"},
    {"network", "tables.md#network"},
    {"jit", "tables.md#jit"},
    {"modules", "tables.md#modules"},
    {"spans", "tables.md#spans-and-logs"},
    {"logs", "tables.md#spans-and-logs"},
    {"counters", "tables.md#counters"},
};

static const char *get_file(GtkListBoxRow *row)
{
    return g_object_get_data(G_OBJECT(row), "file");
}

/* Resources end in a zero byte. */
static const char *get_text(GtkListBoxRow *row)
{
    return g_bytes_get_data(g_object_get_data(G_OBJECT(row), "text"), NULL);
}

static GtkListBoxRow *find_row(TlManual *self, const char *file)
{
    GtkListBoxRow *row;
    for (int i = 0; (row = gtk_list_box_get_row_at_index(self->pages, i)) && !g_str_equal(get_file(row), file); i++)
        continue;
    return row;
}

static gboolean scroll_to_anchor(GtkWidget *widget, GdkFrameClock *clock, gpointer unused)
{
    TlManual *self = TL_MANUAL(widget);
    GtkWidget *page = adw_clamp_get_child(self->clamp);
    if (gtk_widget_get_height(page) == 0)
        return G_SOURCE_CONTINUE;
    GtkWidget *heading = self->anchor ? tl_markdown_find_heading(page, self->anchor) : NULL;
    double y = 0;
    gtk_widget_grab_focus(page);
    if (heading)
        gtk_widget_translate_coordinates(heading, page, 0, 0, NULL, &y);
    gtk_adjustment_set_value(gtk_scrolled_window_get_vadjustment(self->scroller), y);
    return G_SOURCE_REMOVE;
}

static void follow(gpointer data, const char *target);

/* `target` is "FILE" or "FILE#ANCHOR". */
static void show(TlManual *self, const char *target)
{
    g_auto(GStrv) parts = g_strsplit(target, "#", 2);
    GtkListBoxRow *row = find_row(self, parts[0]);
    if (!row)
        return;
    g_ptr_array_add(self->history, g_strdup(target));
    gtk_widget_action_set_enabled(GTK_WIDGET(self), "manual.back", self->history->len > 1);
    gtk_window_set_focus(GTK_WINDOW(self), GTK_WIDGET(self->scroller));
    gtk_list_box_select_row(self->pages, row);
    adw_window_title_set_subtitle(self->heading, gtk_label_get_text(GTK_LABEL(gtk_list_box_row_get_child(row))));
    adw_clamp_set_child(self->clamp, tl_markdown_new(get_text(row), FOLDER, follow, self));
    tl_widget_set_label(adw_clamp_get_child(self->clamp), adw_window_title_get_subtitle(self->heading));
    g_free(self->anchor);
    self->anchor = g_strdup(parts[1]);
    gtk_widget_add_tick_callback(GTK_WIDGET(self), scroll_to_anchor, NULL, NULL);
}

static void follow(gpointer data, const char *target)
{
    TlManual *self = data;
    if (g_uri_peek_scheme(target)) {
        gtk_show_uri(GTK_WINDOW(self), target, GDK_CURRENT_TIME);
        return;
    }
    const char *current = self->history->pdata[self->history->len - 1];
    g_autofree char *whole = target[0] == '#' ? g_strdup_printf("%.*s%s", (int)strcspn(current, "#"), current, target)
                                              : g_path_get_basename(target);
    show(self, whole);
}

static void row_activated(TlManual *self, GtkListBoxRow *row)
{
    show(self, get_file(row));
}

static void go_back(GtkWidget *widget, const char *action, GVariant *unused)
{
    TlManual *self = TL_MANUAL(widget);
    g_ptr_array_remove_index(self->history, self->history->len - 1);
    g_autofree char *target = g_ptr_array_steal_index(self->history, self->history->len - 1);
    show(self, target);
}

static void scroll(GtkWidget *widget, const char *action, GVariant *unused)
{
    GtkScrollType step = g_str_has_suffix(action, "up") ? GTK_SCROLL_STEP_UP : GTK_SCROLL_STEP_DOWN;
    gboolean handled;
    g_signal_emit_by_name(TL_MANUAL(widget)->scroller, "scroll-child", step, FALSE, &handled);
}

static void start_search(GtkWidget *widget, const char *action, GVariant *unused)
{
    gtk_widget_grab_focus(GTK_WIDGET(TL_MANUAL(widget)->search));
}

static gboolean has_words(TlManual *self, GtkListBoxRow *row)
{
    g_autofree char *wanted = g_utf8_casefold(gtk_editable_get_text(self->search), -1);
    g_autofree char *text = g_utf8_casefold(get_text(row), -1);
    g_auto(GStrv) words = g_strsplit(wanted, " ", -1);
    GStrv word = words;
    while (*word && strstr(text, *word))
        word++;
    return *word == NULL;
}

/* Not a filter of the list's, whose rows a screen reader would still find. */
static void search_changed(TlManual *self)
{
    GtkListBoxRow *row;
    for (int i = 0; (row = gtk_list_box_get_row_at_index(self->pages, i)); i++)
        gtk_widget_set_visible(GTK_WIDGET(row), has_words(self, row));
}

static guint get_rank(const char *file)
{
    guint rank = 0;
    while (rank < G_N_ELEMENTS(order) && !g_str_equal(order[rank], file))
        rank++;
    return rank;
}

static int compare_rows(GtkListBoxRow *a, GtkListBoxRow *b, gpointer unused)
{
    int by_rank = (int)get_rank(get_file(a)) - (int)get_rank(get_file(b));
    return by_rank != 0 ? by_rank : strcmp(get_file(a), get_file(b));
}

static void add_page(TlManual *self, const char *file)
{
    g_autofree char *path = g_strconcat(FOLDER, file, NULL);
    GBytes *bytes = g_resources_lookup_data(path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
    const char *text = g_bytes_get_data(bytes, NULL);
    text += strspn(text, "# ");
    g_autofree char *title = g_strndup(text, strcspn(text, "\n"));
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "label", title, "xalign", 0.0f, "wrap", TRUE, NULL);
    GtkWidget *row = g_object_new(GTK_TYPE_LIST_BOX_ROW, "child", label, NULL);
    tl_widget_set_label(row, title);
    g_object_set_data_full(G_OBJECT(row), "file", g_strdup(file), g_free);
    g_object_set_data_full(G_OBJECT(row), "text", bytes, (GDestroyNotify)g_bytes_unref);
    gtk_list_box_append(self->pages, row);
}

static const char *get_page_of_view(const TlViewInfo *view)
{
    if (g_str_has_suffix(view->id, "-stacks"))
        return "stacks.md";
    for (guint i = 0; i < G_N_ELEMENTS(pages_of_views); i++) {
        if (g_str_equal(pages_of_views[i][0], view->id))
            return pages_of_views[i][1];
    }
    return "window.md#tables";
}

void tl_manual_show(GtkWindow *parent, const TlViewInfo *view)
{
    if (!instance)
        g_set_weak_pointer(&instance, g_object_new(tl_manual_get_type(), "transient-for", parent, NULL));
    show(instance, view ? get_page_of_view(view) : FIRST_PAGE);
    gtk_window_present(GTK_WINDOW(instance));
}

static void tl_manual_finalize(GObject *object)
{
    g_ptr_array_unref(TL_MANUAL(object)->history);
    g_free(TL_MANUAL(object)->anchor);
    G_OBJECT_CLASS(tl_manual_parent_class)->finalize(object);
}

/* Something may hold a closed window for a while, and it must not be shown again. */
static void forget(TlManual *self)
{
    g_clear_weak_pointer(&instance);
}

static void tl_manual_class_init(TlManualClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_manual_finalize;
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("manual.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlManual, heading);
    gtk_widget_class_bind_template_child(widget_class, TlManual, search);
    gtk_widget_class_bind_template_child(widget_class, TlManual, pages);
    gtk_widget_class_bind_template_child(widget_class, TlManual, scroller);
    gtk_widget_class_bind_template_child(widget_class, TlManual, clamp);
    gtk_widget_class_install_action(widget_class, "manual.back", NULL, go_back);
    gtk_widget_class_install_action(widget_class, "manual.scroll-up", NULL, scroll);
    gtk_widget_class_install_action(widget_class, "manual.scroll-down", NULL, scroll);
    gtk_widget_class_install_action(widget_class, "manual.search", NULL, start_search);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_Left, GDK_ALT_MASK, "manual.back", NULL);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_f, GDK_CONTROL_MASK, "manual.search", NULL);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_w, GDK_CONTROL_MASK, "window.close", NULL);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_Escape, 0, "window.close", NULL);
}

static void tl_manual_init(TlManual *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    self->history = g_ptr_array_new_with_free_func(g_free);
    gtk_list_box_set_sort_func(self->pages, compare_rows, NULL, NULL);
    g_auto(GStrv) files = g_resources_enumerate_children(FOLDER, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
    for (GStrv file = files; *file; file++) {
        if (g_str_has_suffix(*file, ".md"))
            add_page(self, *file);
    }
    g_signal_connect_swapped(self->pages, "row-activated", G_CALLBACK(row_activated), self);
    g_signal_connect_swapped(self->search, "changed", G_CALLBACK(search_changed), self);
    g_signal_connect_swapped(self->search, "stop-search", G_CALLBACK(gtk_window_close), self);
    g_signal_connect(self, "unrealize", G_CALLBACK(forget), NULL);
}
