#include "app/collect/provider-browser.h"

#include "analysis/excerpt.h"
#include "app/grid/table-view.h"
#include "app/job.h"
#include "app/view.h"
#include "app/widgets/stock-widgets.h"
#include "app/widgets/widgets.h"
#include "collect/process-list.h"
#include "collect/profile/known-providers.h"

#define VERBOSE 5

G_DECLARE_FINAL_TYPE(TlProviderBrowser, tl_provider_browser, TL, PROVIDER_BROWSER, AdwWindow)

struct _TlProviderBrowser {
    AdwWindow parent;
    GtkEditable *providers;
    TlTableView *table;
    GtkWidget *settings;
    GtkWidget *event_source_settings;
    GtkBox *keywords;
    GtkLabel *keywords_note;
    GtkDropDown *level;
    GtkCheckButton *stacks;
    GtkLabel *spec;
    GtkLabel *lack;
};

G_DEFINE_FINAL_TYPE(TlProviderBrowser, tl_provider_browser, ADW_TYPE_WINDOW)

enum {
    NAME,
    KIND,
    DESCRIPTION,
    KEYWORDS,
    IS_TRACEPOINT,
};

static const TlTableColumn columns[] = {
    {"name", N_("Provider"), TL_CELL_TEXT},           {"kind", N_("From"), TL_CELL_TEXT},
    {"description", N_("Description"), TL_CELL_TEXT}, {"keywords", NULL, TL_CELL_LIST, TRUE},
    {"is_tracepoint", NULL, TL_CELL_BOOLEAN, TRUE},
};

typedef struct {
    GArray *pids;
    char *lack;
} Listing;

static void free_listing(gpointer data)
{
    Listing *listing = data;
    g_array_unref(listing->pids);
    g_free(listing->lack);
    g_free(listing);
}

static gpointer list(gpointer input, const TlTask *task, GError **error)
{
    Listing *listing = input;
    g_autoptr(TlAccess) access = tl_access_new(TL_ACCESS_OWN_RIGHTS);
    g_autoptr(TlTable) known = tl_known_providers_list(access, &listing->lack);
    g_auto(GStrv) own = tl_process_list_event_sources(listing->pids);
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (GStrv name = own; *name; name++) {
        tl_table_add_row(table, tl_table_get_n_rows(table),
                         (TlCell[]){tl_cell_text(*name), tl_cell_text(_("App")),
                                    tl_cell_text(_("Declared by a running .NET app")), tl_cell_list(NULL),
                                    tl_cell_boolean(FALSE)});
    }
    for (int row = 0; row < (int)tl_table_get_n_rows(known); row++) {
        gboolean is_tracepoint = g_str_equal(tl_table_look_up(known, row, "kind").text, "tracepoint");
        tl_table_add_row(table, tl_table_get_n_rows(table),
                         (TlCell[]){tl_table_look_up(known, row, "name"),
                                    tl_cell_text(is_tracepoint ? _("Kernel") : ".NET"),
                                    tl_table_look_up(known, row, "description"),
                                    tl_table_look_up(known, row, "keywords"), tl_cell_boolean(is_tracepoint)});
    }
    return table;
}

static void listed(gpointer owner, gpointer result, gpointer input)
{
    TlProviderBrowser *self = owner;
    g_autoptr(TlTable) table = result;
    const char *lack = ((Listing *)input)->lack;
    tl_table_view_set_unmatched_text(self->table, _("No Such Provider"),
                                     _("Any EventSource can be recorded: type its name into Additional Providers."));
    tl_table_view_set_table(self->table, table);
    gtk_label_set_text(self->lack, lack ? lack : "");
    gtk_widget_set_visible(GTK_WIDGET(self->lack), lack != NULL);
}

static const TlJobKind list_job = {list, listed, NULL, free_listing, (GDestroyNotify)tl_table_unref};

static TlCell get_chosen(TlProviderBrowser *self, guint column)
{
    int row = tl_table_view_get_current_row(self->table);
    return row >= 0 ? tl_table_get_cell(tl_table_view_get_table(self->table), (guint)row, column) : tl_cell_null();
}

static void update_spec(TlProviderBrowser *self)
{
    g_autoptr(GString) spec = g_string_new(get_chosen(self, NAME).text);
    guint level = gtk_drop_down_get_selected(self->level) + 1;
    gboolean stacks = gtk_check_button_get_active(self->stacks);
    guint64 keywords = 0;
    for (GtkWidget *box = gtk_widget_get_first_child(GTK_WIDGET(self->keywords)); box;
         box = gtk_widget_get_next_sibling(box)) {
        if (gtk_check_button_get_active(GTK_CHECK_BUTTON(box)))
            keywords |= g_ascii_strtoull(gtk_check_button_get_label(GTK_CHECK_BUTTON(box)), NULL, 16);
    }
    if (spec->len > 0 && !get_chosen(self, IS_TRACEPOINT).integer && (keywords != 0 || level != VERBOSE || stacks)) {
        if (keywords != 0)
            g_string_append_printf(spec, ":0x%" G_GINT64_MODIFIER "x:%u", keywords, level);
        else
            g_string_append_printf(spec, ":*:%u", level);
    }
    if (spec->len > 0 && stacks)
        g_string_append(spec, ":stacks");
    gtk_label_set_text(self->spec, spec->str);
    gtk_widget_action_set_enabled(GTK_WIDGET(self), "browser.add", spec->len > 0);
}

static void chosen_changed(TlProviderBrowser *self)
{
    const char *const *keywords = get_chosen(self, KEYWORDS).list;
    gboolean has_keywords = keywords && *keywords;
    tl_widget_remove_children(self->keywords);
    for (; keywords && *keywords; keywords++) {
        GtkWidget *box = gtk_check_button_new_with_label(*keywords);
        g_signal_connect_object(box, "toggled", G_CALLBACK(update_spec), self, G_CONNECT_SWAPPED);
        gtk_box_append(self->keywords, box);
    }
    gtk_label_set_text(self->keywords_note, has_keywords ? _("With none ticked, all are on.") : _("All are on."));
    gtk_widget_set_sensitive(self->settings, get_chosen(self, NAME).text != NULL);
    gtk_widget_set_sensitive(self->event_source_settings, !get_chosen(self, IS_TRACEPOINT).integer);
    update_spec(self);
}

static void add_chosen(TlProviderBrowser *self)
{
    g_autofree char *before = g_strstrip(g_strdup(gtk_editable_get_text(self->providers)));
    const char *joint = *before && !g_str_has_suffix(before, ",") ? "," : "";
    g_autofree char *after = g_strconcat(before, joint, gtk_label_get_text(self->spec), NULL);
    gtk_editable_set_text(self->providers, after);
    gtk_editable_set_position(self->providers, -1);
    gtk_window_close(GTK_WINDOW(self));
}

static void add_activated(GtkWidget *widget, const char *action, GVariant *unused)
{
    add_chosen(TL_PROVIDER_BROWSER(widget));
}

void tl_provider_browser_show(GtkEditable *providers, const GArray *pids)
{
    TlProviderBrowser *self =
        g_object_new(tl_provider_browser_get_type(), "transient-for", gtk_widget_get_root(GTK_WIDGET(providers)), NULL);
    self->providers = providers;
    Listing *listing = g_new0(Listing, 1);
    listing->pids = g_array_copy((GArray *)pids);
    tl_job_start(self, &list_job, NULL, listing);
    gtk_window_present(GTK_WINDOW(self));
    gtk_widget_activate_action(GTK_WIDGET(self->table), "table.find", NULL);
}

static void tl_provider_browser_class_init(TlProviderBrowserClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    g_type_ensure(TL_TYPE_TABLE_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("collect-providers.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlProviderBrowser, table);
    gtk_widget_class_bind_template_child(widget_class, TlProviderBrowser, settings);
    gtk_widget_class_bind_template_child(widget_class, TlProviderBrowser, event_source_settings);
    gtk_widget_class_bind_template_child(widget_class, TlProviderBrowser, keywords);
    gtk_widget_class_bind_template_child(widget_class, TlProviderBrowser, keywords_note);
    gtk_widget_class_bind_template_child(widget_class, TlProviderBrowser, level);
    gtk_widget_class_bind_template_child(widget_class, TlProviderBrowser, stacks);
    gtk_widget_class_bind_template_child(widget_class, TlProviderBrowser, spec);
    gtk_widget_class_bind_template_child(widget_class, TlProviderBrowser, lack);
    gtk_widget_class_install_action(widget_class, "browser.add", NULL, add_activated);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_Escape, 0, "window.close", NULL);
}

static void tl_provider_browser_init(TlProviderBrowser *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_stock_widgets_adapt(GTK_WIDGET(self));
    tl_table_view_set_title(self->table, _("Providers"));
    tl_table_view_set_empty_text(self->table, _("Looking for Providers…"), NULL);
    g_signal_connect_object(self->table, "selection-changed", G_CALLBACK(chosen_changed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->table, "row-activated", G_CALLBACK(add_chosen), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->level, "notify::selected", G_CALLBACK(update_spec), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->stacks, "toggled", G_CALLBACK(update_spec), self, G_CONNECT_SWAPPED);
    chosen_changed(self);
}
