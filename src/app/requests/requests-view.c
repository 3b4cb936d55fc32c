/* Requests: totals and a scatter, above tables of the requests, above the chosen one. */
#include "app/requests/requests-private.h"

#include "analysis/requests/outline.h"
#include "app/settings.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"

/* At first. In a tall window the list gets the rest. */
#define MAX_CHART_HEIGHT 210
#define MAX_PANE_HEIGHT 290

#define WINDOW_BARS_HEIGHT 115 /* the header, the tabs and the status line */
#define MAX_TOOLTIP_CHARACTERS 120

G_DEFINE_FINAL_TYPE(TlRequestsView, tl_requests_view, TL_TYPE_VIEW)

static char *describe_point(TlRequestsView *self, guint number)
{
    const TlRequest *request = tl_requests_get_one(tl_requests_view_get_overview(self)->requests, number);
    g_autofree char *title = tl_request_dup_title(request);
    g_autofree char *start = tl_text_dup_line(title, MAX_TOOLTIP_CHARACTERS);
    g_autofree char *status = tl_request_dup_status(request);
    g_autofree char *length = tl_duration_dup_text(request->end - request->start);

    return g_strdup_printf("%s\n%s%s · %s · %s", start, tl_request_get_duration(request) == TL_NO_TIME ? "≥ " : "",
                           length, status ? status : _("No status"), tl_cause_get_label(request->cause));
}

/* The scatter and the list are of one overview, even while a newer one is on its way. */
static void on_point_chosen(TlRequestsView *self, guint number)
{
    gtk_stack_set_visible_child_name(self->pages, "list");
    if (tl_request_list_choose(self->list, number))
        tl_requests_view_choose(self, number);
    else
        tl_requests_view_reveal(self, number);
}

static void on_row_chosen(TlRequestsView *self)
{
    guint32 number = tl_request_list_get_chosen(self->list);

    if (number != 0)
        tl_requests_view_choose(self, number);
}

static gboolean grab_focus(GtkWidget *widget)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(widget);
    GtkWidget *page = gtk_stack_get_visible_child(self->pages);

    if (!gtk_widget_get_visible(GTK_WIDGET(self->inner)))
        return gtk_widget_grab_focus(GTK_WIDGET(self->pane));
    return gtk_widget_grab_focus(TL_IS_TABLE_VIEW(page) ? page : GTK_WIDGET(self->list));
}

static void set_enlarged(TlRequestsView *self, gboolean is_enlarged)
{
    gtk_widget_set_visible(GTK_WIDGET(self->inner), !is_enlarged);
    tl_request_pane_set_enlarged(self->pane, is_enlarged);
    grab_focus(GTK_WIDGET(self));
}

static void on_row_activated(TlRequestsView *self)
{
    set_enlarged(self, TRUE);
}

/* The request that stands for the group under the cursor; or 0, as also while that table is of an earlier trace. */
static guint32 get_group_member(TlRequestsView *self, TlTableView *table, TlRequestGrouping *grouping)
{
    int row = tl_table_view_get_current_row(table);

    for (*grouping = 0; self->groups[*grouping] != table;)
        ++*grouping;
    if (row < 0 || self->is_filling ||
        tl_table_view_get_table(table) != tl_requests_view_get_overview(self)->groups[*grouping])
        return 0;
    guint64 id = tl_table_get_id(tl_table_view_get_table(table), row);
    return id != TL_NO_ROW ? (guint32)id : 0;
}

static void on_group_chosen(TlRequestsView *self, TlTableView *table)
{
    TlRequestGrouping grouping;
    guint32 number = get_group_member(self, table, &grouping);

    if (number != 0 && gtk_stack_get_visible_child(self->pages) == GTK_WIDGET(table))
        tl_request_list_choose(self->list, number);
}

static void on_group_activated(TlRequestsView *self, guint row, TlTableView *table)
{
    TlRequestGrouping grouping;
    guint32 number = get_group_member(self, table, &grouping);

    if (number != 0) {
        tl_requests_view_narrow(self, number, grouping);
        grab_focus(GTK_WIDGET(self));
    }
}

void tl_requests_view_add_groups(TlRequestsView *self, TlRequestGrouping grouping)
{
    static const char *const words[TL_N_REQUEST_GROUPINGS][3] = {
        [TL_REQUESTS_BY_ROUTE] = {"route", N_("By Route"), N_("Requests by Route")},
        [TL_REQUESTS_BY_FAILURE] = {"failure", N_("By Failure"), N_("Requests by Failure")},
        [TL_REQUESTS_BY_URL] = {"url", N_("By URL"), N_("Requests by URL")},
        [TL_REQUESTS_BY_MACHINE] = {"machine", N_("By Machine"), N_("Requests by Machine")},
        [TL_REQUESTS_BY_CAUSE] = {"cause", N_("By Cause"), N_("Requests by Cause")},
    };
    TlTableView *table =
        tl_pages_add_table(self->pages, words[grouping][0], _(words[grouping][1]), _(words[grouping][2]));

    self->groups[grouping] = table;
    gtk_accessible_update_state(GTK_ACCESSIBLE(table), GTK_ACCESSIBLE_STATE_HIDDEN, TRUE, -1);
    tl_view_connect(self, table, "selection-changed", G_CALLBACK(on_group_chosen));
    tl_view_connect(self, table, "row-activated", G_CALLBACK(on_group_activated));
}

/* The slow request that shows the difference under the cursor, or 0. */
static guint32 get_example(TlRequestsView *self)
{
    int row = tl_table_view_get_current_row(self->contrast);
    TlTable *table = tl_table_view_get_table(self->contrast);

    if (row < 0 || self->is_filling || table != tl_requests_view_get_overview(self)->contrast ||
        gtk_stack_get_visible_child(self->pages) != GTK_WIDGET(self->contrast))
        return 0;
    return (guint32)tl_table_get_id(table, row);
}

static void on_difference_chosen(TlRequestsView *self)
{
    guint32 number = get_example(self);

    if (number != 0)
        tl_request_list_choose(self->list, number);
}

static void on_difference_activated(TlRequestsView *self)
{
    guint32 number = get_example(self);

    if (number != 0) {
        tl_requests_view_reveal(self, number);
        grab_focus(GTK_WIDGET(self));
    }
}

static void add_contrast(TlRequestsView *self)
{
    self->contrast = tl_pages_add_table(self->pages, "contrast", _("Slow vs. Typical"), _("Slow Against Typical"));
    gtk_accessible_update_state(GTK_ACCESSIBLE(self->contrast), GTK_ACCESSIBLE_STATE_HIDDEN, TRUE, -1);
    tl_view_connect(self, self->contrast, "selection-changed", G_CALLBACK(on_difference_chosen));
    tl_view_connect(self, self->contrast, "row-activated", G_CALLBACK(on_difference_activated));
}

static void show_page(TlRequestsView *self, const char *name)
{
    if (gtk_stack_get_child_by_name(self->pages, name))
        gtk_stack_set_visible_child_name(self->pages, name);
    set_enlarged(self, FALSE);
}

static void on_action(GtkWidget *widget, const char *action, GVariant *parameter)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(widget);
    const char *name = strchr(action, '.') + 1, *word = parameter ? g_variant_get_string(parameter, NULL) : "";

    if (g_str_equal(name, "clear")) {
        tl_requests_view_clear(self, word);
    } else if (g_str_equal(name, "page")) {
        show_page(self, word);
    } else if (g_str_equal(name, "find")) {
        show_page(self, "list");
        gtk_widget_grab_focus(GTK_WIDGET(self->search));
    } else if (g_str_equal(name, "only-failed")) {
        gtk_toggle_button_set_active(self->only_failed, !gtk_toggle_button_get_active(self->only_failed));
    } else if (g_str_equal(name, "only-url") && self->chosen != 0) {
        tl_requests_view_narrow(self, self->chosen, TL_REQUESTS_BY_URL);
    } else if (g_str_equal(name, "only-route") && self->chosen != 0) {
        tl_requests_view_narrow(self, self->chosen, TL_REQUESTS_BY_ROUTE);
    } else if (g_str_equal(name, "show") || g_str_equal(name, "show-bar")) {
        tl_request_pane_lead(self->pane, word, g_str_equal(name, "show-bar"));
    } else if (g_str_equal(name, "show-blocker") && self->chosen != 0) {
        guint32 blocker = tl_request_pane_get_blocker(self->pane, tl_requests_view_get_overview(self)->trace);

        if (blocker != 0)
            tl_requests_view_reveal(self, blocker);
    } else if (g_str_equal(name, "enlarge")) {
        set_enlarged(self, self->chosen != 0 && gtk_widget_get_visible(GTK_WIDGET(self->inner)));
    } else if (g_str_equal(name, "all-steps")) {
        tl_request_pane_toggle_all_steps(self->pane);
    } else if (g_str_equal(name, "copy-verdict")) {
        tl_request_pane_copy_verdict(self->pane);
    } else if (g_str_equal(name, "export")) {
        tl_requests_view_export_rows(self);
    } else if (g_str_equal(name, "export-report")) {
        tl_requests_view_export_report(self);
    }
}

static void start(TlView *view)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(view);
    GtkRoot *window = gtk_widget_get_root(GTK_WIDGET(view));
    int height = window ? gtk_widget_get_height(GTK_WIDGET(window)) : 0;

    if (window && height == 0)
        g_object_get(window, "default-height", &height, NULL);
    height -= WINDOW_BARS_HEIGHT;
    gtk_paned_set_position(self->outer, MAX(height - MIN(height * 40 / 100, MAX_PANE_HEIGHT), 0));
    gtk_paned_set_position(self->inner, CLAMP(height * 28 / 100, 0, MAX_CHART_HEIGHT));
    tl_settings_bind("requests", "overview-height", self->outer, "position");
    tl_settings_bind("requests", "chart-height", self->inner, "position");
    tl_view_connect(self, tl_view_get_document(view), "clock-changed", G_CALLBACK(tl_requests_view_show_bounds));
}

static void finalize(GObject *object)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(object);

    g_object_unref(self->destinations);
    g_free(self->group_path);
    g_free(self->group_failure);
    g_free(self->group_label);
    g_clear_pointer(&self->restored, g_variant_unref);
    G_OBJECT_CLASS(tl_requests_view_parent_class)->finalize(object);
}

static void tl_requests_view_class_init(TlRequestsViewClass *klass)
{
    static const char *const actions[][2] = {
        {"requests.clear", "s"}, {"requests.page", "s"},    {"requests.find"},          {"requests.only-failed"},
        {"requests.only-url"},   {"requests.show", "s"},    {"requests.show-bar", "s"}, {"requests.enlarge"},
        {"requests.all-steps"},  {"requests.copy-verdict"}, {"requests.export"},        {"requests.export-report"},
        {"requests.only-route"}, {"requests.show-blocker"},
    };
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->finalize = finalize;
    widget_class->grab_focus = grab_focus;
    TL_VIEW_CLASS(klass)->start = start;
    tl_requests_view_init_updating(TL_VIEW_CLASS(klass));
    g_type_ensure(TL_TYPE_REQUEST_LIST);
    g_type_ensure(TL_TYPE_REQUEST_PANE);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("requests-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, outer);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, inner);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, figures);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, chart_place);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, chips);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, advice);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, pages);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, search);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, only_failed);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, list);
    gtk_widget_class_bind_template_child(widget_class, TlRequestsView, pane);
    for (guint i = 0; i < G_N_ELEMENTS(actions); i++)
        gtk_widget_class_install_action(widget_class, actions[i][0], actions[i][1], on_action);
}

static void tl_requests_view_init(TlRequestsView *self)
{
    g_autoptr(GMenu) menu = g_menu_new();

    gtk_widget_init_template(GTK_WIDGET(self));
    self->shortest = self->longest = TL_NO_TIME;
    self->scatter = TL_SCATTER(tl_scatter_new(_("Duration by Start Time"), TRUE));
    adw_bin_set_child(self->chart_place, GTK_WIDGET(self->scatter));
    tl_requests_view_add_groups(self, TL_REQUESTS_BY_ROUTE);
    tl_requests_view_add_groups(self, TL_REQUESTS_BY_URL);
    tl_requests_view_add_groups(self, TL_REQUESTS_BY_CAUSE);
    add_contrast(self);
    tl_stack_hide_unseen_pages(self->pages);
    tl_view_keep_property(TL_VIEW(self), "page", self->pages, "visible-child-name");
    tl_view_keep_property(TL_VIEW(self), "search", self->search, "text");
    tl_view_keep_property(TL_VIEW(self), "only-failed", self->only_failed, "active");

    self->destinations = g_menu_new();
    g_menu_append(menu, _("Only This Route"), "requests.only-route");
    g_menu_append(menu, _("Only This URL"), "requests.only-url");
    g_menu_append(menu, _("Copy Verdict"), "requests.copy-verdict");
    g_menu_append(menu, _("Add _Note…"), "win.add-note");
    g_menu_prepend_section(menu, NULL, G_MENU_MODEL(self->destinations));
    tl_grid_set_menu(tl_request_list_get_grid(self->list), G_MENU_MODEL(menu));

    tl_view_connect(self, self->scatter, "box-chosen", G_CALLBACK(tl_requests_view_set_box));
    tl_view_connect(self, self->scatter, "point-chosen", G_CALLBACK(on_point_chosen));
    tl_view_connect(self, self->scatter, "describe-point", G_CALLBACK(describe_point));
    tl_view_connect(self, self->search, "changed", G_CALLBACK(tl_view_update));
    tl_view_connect(self, self->search, "activate", G_CALLBACK(grab_focus));
    tl_view_connect(self, self->only_failed, "toggled", G_CALLBACK(tl_view_update));
    tl_view_connect(self, self->list, "sort-changed", G_CALLBACK(tl_view_update));
    tl_view_connect(self, self->list, "chosen", G_CALLBACK(on_row_chosen));
    tl_view_connect(self, self->list, "activated", G_CALLBACK(on_row_activated));
    tl_view_connect(self, self->pane, "show-view", G_CALLBACK(tl_view_lead_to));
}

static gboolean has_data(TlTrace *trace)
{
    return tl_requests_has_data(trace);
}

static const TlShortcut shortcuts[] = {
    {N_("Filter the requests"), "<Control>f", "requests.find"},
    {N_("Only failed requests"), "<Alt>f", "requests.only-failed"},
    {N_("Only This URL"), "<Alt>v", "requests.only-url"},
    {N_("Clear the filters and the time selection"), "<Alt>BackSpace", "requests.clear::all"},
    {N_("All requests"), "<Control>1", "requests.page::list"},
    {N_("By URL"), "<Control>2", "requests.page::url"},
    {N_("By cause"), "<Control>3", "requests.page::cause"},
    {N_("By machine"), "<Control>4", "requests.page::machine"},
    {N_("By route"), "<Control>5", "requests.page::route"},
    {N_("By failure"), "<Control>6", "requests.page::failure"},
    {N_("Slow against typical"), "<Control>7", "requests.page::contrast"},
    {N_("Enlarge the request, or go back"), "F2", "requests.enlarge"},
    {N_("Show all steps, or the longest"), "<Control><Shift>h", "requests.all-steps"},
    {N_("Show the Blocking Request"), "<Alt>b", "requests.show-blocker"},
    {N_("Copy Verdict"), "<Control><Alt>c", "requests.copy-verdict"},
    {N_("Open the events of the bar or request"), "<Alt>e", "requests.show-bar::events"},
    {N_("Show it on the timeline"), "<Alt>l", "requests.show-bar::timeline"},
    {N_("Open its CPU stacks"), "<Alt>p", "requests.show-bar::cpu-stacks"},
    {N_("Open its thread time stacks"), "<Alt>t", "requests.show-bar::thread-time-stacks"},
    {N_("Open the stacks of its events"), "<Alt>s", "requests.show-bar::any-stacks"},
    {N_("Save View as CSV"), "<Control>s", "requests.export"},
    {N_("Export a report of the matching requests"), "<Control>e", "requests.export-report"},
    {N_("Update"), "F5", "view.update"},
    {N_("Open another tab"), "<Control>n", "view.duplicate"},
    {0},
};

TL_DEFINE_VIEWS(requests) = {
    {"requests", N_("Requests"), "tl-requests-symbolic", 80, has_data, tl_requests_view_get_type, shortcuts,
     TL_TARGET_RANGE | TL_TARGET_PROCESS | TL_TARGET_EVENT | TL_TARGET_REQUEST},
    {0},
};
