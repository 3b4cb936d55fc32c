/* GC: the collections of one process within the time selection, as totals, charts and tables. */
#include "analysis/excerpt.h"
#include "analysis/gc/overview.h"
#include "analysis/gc/tables.h"
#include "app/chart/figures.h"
#include "app/chart/scatter.h"
#include "app/compare/changes.h"
#include "app/settings.h"
#include "app/view.h"
#include "app/widgets/chips.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"

G_DECLARE_FINAL_TYPE(TlGcView, tl_gc_view, TL, GC_VIEW, TlView)

struct _TlGcView {
    TlView parent;
    GtkPaned *panes;
    GtkBox *figures;
    GtkDropDown *chooser;
    GtkBox *charts;
    GtkBox *chips;
    GtkStack *pages;
    TlScatter *pauses;
    TlScatter *heap;
    TlTableView *collections;
    TlTableView *generations;
    TlTableView *processes;
    GMenu *menu;

    guint32 process;
    gint64 wanted;       /* a collection to go to once it is listed, or -1 */
    gboolean is_filling; /* the chooser */
};

G_DEFINE_FINAL_TYPE(TlGcView, tl_gc_view, TL_TYPE_VIEW)

typedef struct {
    TlUpdate base;
    guint32 process;
    TlGcOverview *overview;
} Update;

static void clear_update(gpointer update)
{
    g_clear_pointer(&((Update *)update)->overview, tl_gc_overview_free);
}

static gboolean run(TlUpdate *base, const TlTask *task, GError **error)
{
    Update *update = (Update *)base;
    TlFilter filter = tl_filter_of_process_and_times(NULL, base->start, base->end);

    update->overview = tl_gc_overview_new(base->trace, update->process, &filter, task, error);
    return update->overview &&
           (!base->baseline.trace ||
            tl_gc_overview_compare(update->overview, base->trace, &filter, &base->baseline, base->notes, task, error));
}

static const TlGcOverview *get_overview(TlGcView *self)
{
    return ((Update *)tl_view_get_result(TL_VIEW(self)))->overview;
}

static void fill_chooser(TlGcView *self)
{
    const TlTable *choices = get_overview(self)->choices;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint row = 0; row < tl_table_get_n_rows(choices); row++)
        g_ptr_array_add(names, tl_gc_overview_dup_name(choices, row));

    self->is_filling = TRUE;
    tl_drop_down_set_names(self->chooser, 0, names);
    gtk_drop_down_set_selected(self->chooser, (guint)tl_table_find_id(choices, self->process));
    self->is_filling = FALSE;
}

/* Takes `value`. If the key's cell is null, the figure says so instead, and its tooltip says why. */
static void add_figure(TlGcView *self, const char *caption, const char *key, char *value)
{
    const TlTable *totals = get_overview(self)->processes;
    int row = tl_table_find_id(totals, self->process);
    const char *reason = row >= 0 ? tl_gc_explain_unknown(totals, row) : NULL;

    if (tl_table_look_up(totals, row, key).kind != TL_CELL_NULL) {
        tl_figures_add(self->figures, caption, value, FALSE);
        return;
    }
    g_free(value);
    tl_figures_add(self->figures, caption, g_strdup(reason ? _("Not recorded") : "–"), FALSE);
    if (reason)
        gtk_widget_set_tooltip_text(gtk_widget_get_last_child(GTK_WIDGET(self->figures)), reason);
}

static void fill_figures(TlGcView *self)
{
    const TlTable *totals = get_overview(self)->processes;
    int row = tl_table_find_id(totals, self->process);
    TlCell share = tl_table_look_up(totals, row, "paused_percent"), peak = tl_table_look_up(totals, row, "peak_bytes");
    g_autofree char *percent = tl_number_dup_text(share.real);

    tl_widget_remove_children(self->figures);
    tl_figures_add(self->figures, _("Collections"), tl_text_dup_count(tl_table_look_up(totals, row, "count").count),
                   FALSE);
    add_figure(self, _("Paused"), "pause_ms", tl_duration_dup_text(tl_table_look_up_time(totals, row, "pause_ms")));
    add_figure(self, _("Of the time"), "paused_percent", g_strdup_printf(_("%s%%"), percent));
    add_figure(self, _("Longest pause"), "max_pause_ms",
               tl_duration_dup_text(tl_table_look_up_time(totals, row, "max_pause_ms")));
    add_figure(self, _("Peak heap"), "peak_bytes", tl_size_dup_text(peak.count));

    TlCell mode = tl_table_look_up(totals, row, "mode");
    g_autofree char *rate = tl_size_dup_text(tl_table_look_up(totals, row, "allocated_bytes_per_second").count);
    g_autofree char *survival = tl_number_dup_text(tl_table_look_up(totals, row, "survival_percent").real);
    g_autofree char *fragmentation = tl_number_dup_text(tl_table_look_up(totals, row, "fragmentation_percent").real);

    add_figure(self, _("Allocation"), "allocated_bytes_per_second", g_strdup_printf(_("%s/s"), rate));
    add_figure(self, _("Survival"), "survival_percent", g_strdup_printf(_("%s%%"), survival));
    add_figure(self, _("Fragmentation"), "fragmentation_percent", g_strdup_printf(_("%s%%"), fragmentation));
    add_figure(self, _("Mode"), "mode", g_strdup(g_strcmp0(mode.text, "server") == 0 ? _("Server") : _("Workstation")));
}

/* Totals of different lengths do not compare. The pages of totals have them per second. */
static void add_baseline_figures(TlGcView *self, const TlTable *totals, TlScale scale)
{
    static const char *const figures[][2] = {
        {"count", N_("Collections")},          {"pause_ms", N_("Paused")},
        {"paused_percent", N_("Of the time")}, {"max_pause_ms", N_("Longest pause")},
        {"peak_bytes", N_("Peak heap")},       {"allocated_bytes_per_second", N_("Allocation")},
        {"survival_percent", N_("Survival")},  {"fragmentation_percent", N_("Fragmentation")},
    };

    for (guint i = 0; totals && tl_table_get_n_rows(totals) > 0 && i < G_N_ELEMENTS(figures); i++) {
        const TlTableColumn *column = &tl_table_get_columns(totals)[tl_table_find_column(totals, figures[i][0])];
        TlCell cell = tl_table_look_up(totals, 0, column->key);
        g_autofree char *text = tl_figure_dup_text(cell, column);

        if (cell.kind != TL_CELL_NULL && (column->role != TL_COLUMN_MEASURE || scale == TL_SCALE_TOTALS))
            tl_figures_add_baseline(self->figures, _(figures[i][1]),
                                    g_str_has_suffix(column->key, "_per_second") ? g_strdup_printf(_("%s/s"), text)
                                                                                 : g_steal_pointer(&text));
    }
}

static void show(TlView *view, TlUpdate *update, const TlUpdate *previous)
{
    TlGcView *self = TL_GC_VIEW(view);
    TlGcOverview *overview = ((Update *)update)->overview;
    guint total;

    self->process = overview->process;
    if (update->baseline.trace && !(previous && previous->baseline.trace) && self->wanted < 0 &&
        g_strcmp0(gtk_stack_get_visible_child_name(self->pages), "collections") == 0)
        gtk_stack_set_visible_child_name(self->pages, "generations");
    fill_chooser(self);
    fill_figures(self);
    add_baseline_figures(self, overview->baseline, update->baseline.scale);
    tl_scatter_set_chart(self->pauses, g_steal_pointer(&overview->pauses));
    tl_scatter_set_chart(self->heap, g_steal_pointer(&overview->heap));
    tl_table_view_set_table(self->collections, overview->collections);
    tl_table_view_set_table(self->generations, overview->generations);
    tl_table_view_set_table(self->processes, overview->compared ? overview->compared : overview->processes);
    if (self->wanted >= 0)
        tl_table_view_select_id(self->collections, self->wanted);
    self->wanted = -1;
    tl_view_list_fill_menu(self->menu, "gc.show", update->trace, TL_TARGET_PROCESS, "gc");
    tl_gc_get_collections(tl_gc_peek(update->trace), &total);
    tl_table_view_set_empty_text(self->collections, _("No Collections"),
                                 total > 0
                                     ? _("This process has none in the time selection. Alt+Backspace clears that.")
                                     : _("The trace has no collections. Collect with the gc profile."));

    g_autofree char *shown = tl_text_dup_count(tl_table_get_n_rows(overview->collections));
    g_autofree char *all = tl_text_dup_count(total);
    tl_view_set_status(view, ngettext("%s of %s collection", "%s of %s collections", total), shown, all);
}

static void show_range(TlGcView *self)
{
    TlScatter *charts[] = {self->pauses, self->heap};
    TlScatterBox box = TL_SCATTER_NO_BOX;

    tl_view_get_range(TL_VIEW(self), &box.start, &box.end);
    for (guint i = 0; i < G_N_ELEMENTS(charts); i++) {
        tl_scatter_set_box(charts[i], &box);
        tl_scatter_set_time_zero(charts[i], tl_document_get_time_zero(tl_view_get_document(TL_VIEW(self))));
    }
    tl_chips_clear(self->chips);
    tl_chips_add_times(self->chips, TRUE);
}

static gboolean prepare(TlView *view, TlUpdate *update)
{
    ((Update *)update)->process = TL_GC_VIEW(view)->process;
    show_range(TL_GC_VIEW(view));
    return TRUE;
}

static void on_box_chosen(TlView *view, const TlScatterBox *box)
{
    tl_view_select_range(view, box->start, box->end);
    tl_view_update(view);
}

static const TlGcCollection *get_collection(TlGcView *self, guint64 id)
{
    const TlUpdate *result = tl_view_get_result(TL_VIEW(self));
    guint count = 0;
    const TlGcCollection *collections = result ? tl_gc_get_collections(tl_gc_peek(result->trace), &count) : NULL;

    return id < count ? &collections[id] : NULL;
}

static gint64 get_current_id(TlTableView *table)
{
    int row = tl_table_view_get_current_row(table);

    return row >= 0 ? (gint64)tl_table_get_id(tl_table_view_get_table(table), row) : -1;
}

static void on_point_chosen(TlGcView *self, guint id)
{
    gtk_stack_set_visible_child_name(self->pages, "collections");
    if (tl_table_find_id(get_overview(self)->collections, id) >= 0) {
        tl_table_view_select_id(self->collections, id);
    } else {
        self->wanted = id;
        on_box_chosen(TL_VIEW(self), &TL_SCATTER_NO_BOX);
    }
}

static char *describe_point(TlGcView *self, guint id)
{
    const TlGcCollection *one = get_collection(self, id);
    g_autofree char *pause = tl_duration_dup_text(one->pause);
    g_autofree char *size = one->size_after >= 0 ? tl_size_dup_text(one->size_after) : g_strdup("–");

    return g_strdup_printf(_("Collection %u: %s\nPause: %s\nHeap after it: %s"), one->number,
                           one->reason ? one->reason : "–", pause, size);
}

static void on_collection_chosen(TlGcView *self)
{
    tl_scatter_set_chosen(self->pauses, get_current_id(self->collections));
    tl_scatter_set_chosen(self->heap, get_current_id(self->collections));
}

static void show_collection(TlGcView *self, const char *id)
{
    const TlGcCollection *one = get_collection(self, get_current_id(self->collections));

    if (one)
        tl_view_lead_to(TL_VIEW(self), id,
                        &(TlTarget){.has_range = TRUE,
                                    .start = one->extent.start,
                                    .end = MAX(one->extent.end, one->extent.start + 1),
                                    .process = one->process});
}

static void on_collection_activated(TlGcView *self)
{
    show_collection(self, "events");
}

static void on_process_activated(TlGcView *self)
{
    if (get_current_id(self->processes) < 0)
        return;
    self->process = (guint32)get_current_id(self->processes);
    gtk_stack_set_visible_child_name(self->pages, "collections");
    tl_view_update(TL_VIEW(self));
}

static void on_process_chosen(TlGcView *self)
{
    if (!self->is_filling && tl_view_get_result(TL_VIEW(self))) {
        self->process = tl_table_get_id(get_overview(self)->choices, gtk_drop_down_get_selected(self->chooser));
        tl_view_update(TL_VIEW(self));
    }
}

static gboolean grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(gtk_stack_get_visible_child(TL_GC_VIEW(widget)->pages));
}

static void on_action(GtkWidget *widget, const char *action, GVariant *parameter)
{
    TlGcView *self = TL_GC_VIEW(widget);

    if (g_str_equal(action, "gc.show")) {
        show_collection(self, g_variant_get_string(parameter, NULL));
    } else {
        gtk_stack_set_visible_child_name(self->pages, g_variant_get_string(parameter, NULL));
        grab_focus(widget);
    }
}

static void start(TlView *view)
{
    tl_view_connect(view, tl_view_get_document(view), "clock-changed", G_CALLBACK(show_range));
}

static void save_state(TlView *view, GVariantDict *state)
{
    g_variant_dict_insert(state, "process", "u", TL_GC_VIEW(view)->process);
}

/* The overview chooses another process if this one has no collections. */
static void restore_state(TlView *view, GVariantDict *state)
{
    g_variant_dict_lookup(state, "process", "u", &TL_GC_VIEW(view)->process);
}

/* A range that is one pause, as the timeline gives, leads to its collection among all the others. */
static void go_to(TlView *view, const TlTarget *target)
{
    TlGcView *self = TL_GC_VIEW(view);
    const TlGc *gc = tl_gc_peek(tl_view_get_trace(view));
    guint count = 0;
    const TlGcPause *pause =
        gc && target->has_range ? tl_gc_get_pauses(gc, target->process, target->start, target->end, &count) : NULL;

    if (count == 1 && pause->start == target->start && pause->collection != TL_NO_COLLECTION) {
        tl_view_set_range(view, TL_NO_TIME, TL_NO_TIME);
        self->wanted = pause->collection;
        gtk_stack_set_visible_child_name(self->pages, "collections");
    }
    if (target->process) {
        self->process = target->process;
        tl_view_update(TL_VIEW(self));
    }
}

static void finalize(GObject *object)
{
    g_object_unref(TL_GC_VIEW(object)->menu);
    G_OBJECT_CLASS(tl_gc_view_parent_class)->finalize(object);
}

static void tl_gc_view_class_init(TlGcViewClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
    TlViewClass *view_class = TL_VIEW_CLASS(klass);

    G_OBJECT_CLASS(klass)->finalize = finalize;
    widget_class->grab_focus = grab_focus;
    view_class->start = start;
    view_class->update_size = sizeof(Update);
    view_class->clear_update = clear_update;
    view_class->update_label = N_("Listing the collections…");
    view_class->shows_change = TRUE;
    view_class->prepare = prepare;
    view_class->run = run;
    view_class->show = show;
    view_class->save_state = save_state;
    view_class->restore_state = restore_state;
    view_class->go_to = go_to;
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("gc-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlGcView, panes);
    gtk_widget_class_bind_template_child(widget_class, TlGcView, figures);
    gtk_widget_class_bind_template_child(widget_class, TlGcView, chooser);
    gtk_widget_class_bind_template_child(widget_class, TlGcView, charts);
    gtk_widget_class_bind_template_child(widget_class, TlGcView, chips);
    gtk_widget_class_bind_template_child(widget_class, TlGcView, pages);
    gtk_widget_class_install_action(widget_class, "gc.show", "s", on_action);
    gtk_widget_class_install_action(widget_class, "gc.page", "s", on_action);
}

static TlScatter *add_chart(TlGcView *self, const char *title)
{
    GtkWidget *chart = tl_scatter_new(title, FALSE);

    tl_view_connect(self, chart, "box-chosen", G_CALLBACK(on_box_chosen));
    tl_view_connect(self, chart, "point-chosen", G_CALLBACK(on_point_chosen));
    tl_view_connect(self, chart, "describe-point", G_CALLBACK(describe_point));
    gtk_box_append(self->charts, chart);
    return TL_SCATTER(chart);
}

static void tl_gc_view_init(TlGcView *self)
{
    g_autoptr(GtkStringList) names = gtk_string_list_new(NULL);

    gtk_widget_init_template(GTK_WIDGET(self));
    self->menu = g_menu_new();
    self->wanted = -1;
    self->pauses = add_chart(self, _("Pauses"));
    self->heap = add_chart(self, _("Heap Afterwards"));
    self->collections = tl_pages_add_table(self->pages, "collections", _("Collections"), _("Collections"));
    self->generations = tl_pages_add_table(self->pages, "generations", _("By Generation"), _("Totals by Generation"));
    self->processes = tl_pages_add_table(self->pages, "processes", _("By Process"), _("Totals by Process"));
    tl_stack_hide_unseen_pages(self->pages);
    tl_view_keep_property(TL_VIEW(self), "page", self->pages, "visible-child-name");
    tl_grid_set_menu(tl_table_view_get_grid(self->collections), G_MENU_MODEL(self->menu));
    gtk_drop_down_set_model(self->chooser, G_LIST_MODEL(names));
    tl_settings_bind("gc", "chart-height", self->panes, "position");
    tl_view_connect(self, self->chooser, "notify::selected", G_CALLBACK(on_process_chosen));
    tl_view_connect(self, self->collections, "selection-changed", G_CALLBACK(on_collection_chosen));
    tl_view_connect(self, self->collections, "row-activated", G_CALLBACK(on_collection_activated));
    tl_view_connect(self, self->processes, "row-activated", G_CALLBACK(on_process_activated));
}

static gboolean has_data(TlTrace *trace)
{
    return tl_table_is_available(&tl_gc_table, trace);
}

static const TlShortcut shortcuts[] = {
    {N_("Open the events of the collection"), "Return", NULL},
    {N_("Show the collection on the timeline"), "<Alt>l", "gc.show::timeline"},
    {N_("Collections"), "<Control>1", "gc.page::collections"},
    {N_("Totals by generation"), "<Control>2", "gc.page::generations"},
    {N_("Totals by process"), "<Control>3", "gc.page::processes"},
    {N_("Clear the time selection"), "<Alt>BackSpace", "view.clear-range"},
    {N_("Update"), "F5", "view.update"},
    {N_("Open another tab"), "<Control>n", "view.duplicate"},
    {0},
};

TL_DEFINE_VIEWS(gc) = {
    {"gc", N_("GC"), "tl-gc-symbolic", 90, has_data, tl_gc_view_get_type, shortcuts,
     TL_TARGET_RANGE | TL_TARGET_PROCESS},
    {0},
};
