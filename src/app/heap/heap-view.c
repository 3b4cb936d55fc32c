/* Heap: the types of one snapshot with their growth, above the details of the chosen type. */
#include "analysis/heap/tables.h"
#include "analysis/heap/walk.h"
#include "analysis/table-query.h"
#include "app/chart/figures.h"
#include "app/heap/type-pane.h"
#include "app/view.h"
#include "app/widgets/chips.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"
#include "query/engine/table-source.h"

#include <math.h>

/* The entries of the two drop-downs that come before those for each snapshot. */
enum {
    SHOW_LAST,
    N_SHOW_CHOICES
};

enum {
    AGAINST_PREVIOUS,
    AGAINST_FIRST,
    N_AGAINST_CHOICES
};

typedef struct {
    guint shown; /* entries of the drop-downs, which may not have been filled yet */
    guint against;
    guint32 process; /* whose last snapshot to show, or 0 for the largest */
} Choice;

G_DECLARE_FINAL_TYPE(TlHeapView, tl_heap_view, TL, HEAP_VIEW, TlView)

struct _TlHeapView {
    TlView parent;
    GtkBox *figures;
    GtkLabel *warnings;
    GtkBox *chips;
    GtkStack *pages;
    TlTableView *types;
    TlTableView *references;
    GtkDropDown *shown_chooser;
    GtkDropDown *against_chooser;

    Choice choice;
    char *wanted;        /* a query for the type to select, or NULL */
    gboolean is_filling; /* the drop-downs */
};

G_DEFINE_FINAL_TYPE(TlHeapView, tl_heap_view, TL_TYPE_VIEW)

typedef struct {
    TlUpdate base;
    Choice choice;
    char *wanted;

    GPtrArray *warnings;
    TlHeapSeries series; /* its `last` is NULL if there is no complete snapshot, and so are the next two */
    TlHeapGraph *graph;
    GArray *paths;
    TlTable *types;
    GArray *wanted_ids; /* or NULL */
} Update;

static void clear_update(gpointer data)
{
    Update *update = data;
    g_free(update->wanted);
    g_clear_pointer(&update->warnings, g_ptr_array_unref);
    g_clear_pointer(&update->graph, tl_heap_graph_unref);
    g_clear_pointer(&update->paths, g_array_unref);
    g_clear_pointer(&update->types, tl_table_unref);
    g_clear_pointer(&update->wanted_ids, g_array_unref);
}

static guint64 count_snapshot_events(TlTrace *trace)
{
    g_autofree guint8 *types =
        tl_binder_dup_types(tl_binder_get(trace, &tl_heap_facts), TL_KIND(TL_HEAP_OBJECTS) | TL_KIND(TL_HEAP_END));
    guint64 count = 0;
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++)
        count += types[i] ? tl_trace_get_type(trace, i)->count : 0;
    return count;
}

/* A running collection changes twice a second, and its snapshots seldom do. */
static gboolean has_only_grown(const Update *update, const Update *result)
{
    return result != NULL && result->base.trace != update->base.trace && !tl_trace_is_finished(update->base.trace) &&
           result->base.start == update->base.start && result->base.end == update->base.end &&
           tl_baseline_equal(&result->base.baseline, &update->base.baseline) &&
           memcmp(&result->choice, &update->choice, sizeof(Choice)) == 0 && update->wanted == NULL &&
           count_snapshot_events(result->base.trace) == count_snapshot_events(update->base.trace);
}

static gboolean prepare(TlView *view, TlUpdate *base)
{
    TlHeapView *self = TL_HEAP_VIEW(view);
    Update *update = (Update *)base;
    update->choice = self->choice;
    update->wanted = g_strdup(self->wanted);
    tl_chips_clear(self->chips);
    tl_chips_add_times(self->chips, TRUE);
    return !has_only_grown(update, tl_view_get_result(view));
}

/* The series of the process with this index or name, or else the one with the largest heap. */
static gboolean choose_series(TlTrace *trace, TlFilter filter, guint32 process, const char *name, TlHeapSeries *chosen,
                              const TlTask *task, GError **error)
{
    g_autoptr(GArray) all = tl_heap_list_series(trace, &filter, task, error);
    for (guint i = 0; all != NULL && i < all->len; i++) {
        const TlHeapSeries *series = &g_array_index(all, TlHeapSeries, i);
        const char *own_name = tl_catalog_get_process(tl_trace_get_catalog(trace), series->last->process)->name;
        gboolean is_wanted = series->last->process == process || (name != NULL && g_strcmp0(own_name, name) == 0);
        if (is_wanted || chosen->last == NULL || series->last->bytes > chosen->last->bytes)
            *chosen = *series;
        if (is_wanted)
            break;
    }
    return all != NULL;
}

/* NULL if it is incomplete, or no longer there. */
static const TlHeapSnapshot *get_snapshot(const GPtrArray *snapshots, guint index)
{
    const TlHeapSnapshot *snapshot = index < snapshots->len ? snapshots->pdata[index] : NULL;
    return snapshot != NULL && snapshot->problem == NULL ? snapshot : NULL;
}

static gboolean choose_snapshots(Update *update, const TlTask *task, GError **error)
{
    const TlUpdate *base = &update->base;
    const Choice *choice = &update->choice;
    TlHeapSeries *series = &update->series;
    const GPtrArray *snapshots = tl_heap_get_snapshots(base->trace, task, error);
    if (snapshots == NULL)
        return FALSE;
    if (choice->shown == SHOW_LAST) {
        if (!choose_series(base->trace, tl_filter_of_process_and_times(NULL, base->start, base->end), choice->process,
                           NULL, series, task, error))
            return FALSE;
    } else if (get_snapshot(snapshots, choice->shown - N_SHOW_CHOICES) != NULL) {
        g_autoptr(GArray) one =
            tl_heap_list_series_until(base->trace, snapshots->pdata[choice->shown - N_SHOW_CHOICES]);
        *series = g_array_index(one, TlHeapSeries, 0);
    }
    if (choice->against == AGAINST_FIRST)
        series->previous = series->first != series->last ? series->first : NULL;
    else if (choice->against != AGAINST_PREVIOUS)
        series->previous = get_snapshot(snapshots, choice->against - N_AGAINST_CHOICES);
    if (base->baseline.trace == NULL || series->last == NULL)
        return TRUE;

    TlHeapSeries baseline = {0};
    const char *name = tl_catalog_get_process(tl_trace_get_catalog(base->trace), series->last->process)->name;
    if (!choose_series(base->baseline.trace,
                       tl_filter_of_process_and_times(NULL, base->baseline.start, base->baseline.end), 0, name,
                       &baseline, task, error))
        return FALSE;
    series->previous = baseline.last;
    if (baseline.last == NULL)
        g_ptr_array_add(update->warnings, g_strdup(_("The baseline has no complete heap snapshot.")));
    return TRUE;
}

static gboolean run(TlUpdate *base, const TlTask *task, GError **error)
{
    Update *update = (Update *)base;
    update->warnings = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    if (!choose_snapshots(update, task, error))
        return FALSE;
    g_autoptr(GArray) series = g_array_new(FALSE, FALSE, sizeof(TlHeapSeries));
    g_array_append_vals(series, &update->series, update->series.last != NULL);
    if ((update->types = tl_heap_list_types(base->trace, series, task, error)) == NULL)
        return FALSE;
    tl_table_explain(&tl_heap_table, base->trace, update->warnings, update->warnings);
    if (update->wanted != NULL) {
        g_autoptr(TlRowSource) source = tl_table_source_new(base->trace, update->types);
        g_autoptr(TlRowSet) rows = tl_row_set_select(source, update->wanted, NULL, task, NULL);
        update->wanted_ids = rows != NULL ? tl_row_set_dup_ids(rows, NULL, task, NULL) : NULL;
    }
    return update->series.last == NULL ||
           ((update->graph = tl_heap_graph_obtain(base->trace, update->series.last, task, error)) != NULL &&
            (update->paths = tl_heap_paths_find(update->graph, TL_HEAP_BY_REFERENCES, task, error)) != NULL);
}

static void on_type_chosen(TlHeapView *self)
{
    const Update *update = tl_view_get_result(TL_VIEW(self));
    int row = tl_table_view_get_current_row(self->types);
    if (update == NULL || update->graph == NULL || row < 0)
        tl_type_pane_show(self->pages, NULL, NULL, NULL, NULL);
    else
        tl_type_pane_show(self->pages, update->base.trace, update->graph, update->paths,
                          tl_table_get_cell(tl_table_view_get_table(self->types), (guint)row, 0).text);
}

static void on_reference_activated(TlHeapView *self, guint row)
{
    tl_table_view_select_id(self->types, tl_table_get_id(tl_table_view_get_table(self->references), row));
}

static void fill_chooser(TlHeapView *self, GtkDropDown *chooser, guint n_fixed, guint choice, TlTrace *trace)
{
    const GPtrArray *snapshots = tl_heap_peek_snapshots(trace);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < snapshots->len; i++)
        g_ptr_array_add(names, tl_heap_snapshot_dup_title(trace, snapshots->pdata[i]));

    self->is_filling = TRUE;
    tl_drop_down_set_names(chooser, n_fixed, names);
    gtk_drop_down_set_selected(chooser, choice < n_fixed + names->len ? choice : 0);
    gtk_widget_set_visible(GTK_WIDGET(chooser), snapshots->len > 1);
    self->is_filling = FALSE;
}

static void add_change(TlHeapView *self, const char *caption, double change, char *(*format)(guint64))
{
    g_autofree char *amount = format(tl_heap_round(fabs(change)));
    tl_figures_add(self->figures, caption, g_strconcat(change < 0 ? "−" : "+", amount, NULL), FALSE);
}

static void fill_figures(TlHeapView *self, const TlHeapSeries *series)
{
    tl_widget_remove_children(self->figures);
    if (series->last == NULL)
        return;
    tl_figures_add(self->figures, _("Objects"), tl_text_dup_count(tl_heap_round(series->last->count)), FALSE);
    tl_figures_add(self->figures, _("Size"), tl_size_dup_text(tl_heap_round(series->last->bytes)), FALSE);
    if (series->previous == NULL)
        return;
    add_change(self, _("Change in objects"), series->last->count - series->previous->count, tl_text_dup_count);
    add_change(self, _("Change in size"), series->last->bytes - series->previous->bytes, tl_size_dup_text);
}

static void show(TlView *view, TlUpdate *base, const TlUpdate *previous)
{
    TlHeapView *self = TL_HEAP_VIEW(view);
    Update *update = (Update *)base;
    fill_chooser(self, self->shown_chooser, N_SHOW_CHOICES, update->choice.shown, base->trace);
    fill_chooser(self, self->against_chooser, N_AGAINST_CHOICES, update->choice.against, base->trace);
    if (base->baseline.trace != NULL)
        gtk_widget_hide(GTK_WIDGET(self->against_chooser));
    fill_figures(self, &update->series);
    g_autofree char *warnings = g_strjoinv("\n", (char **)update->warnings->pdata);
    gtk_label_set_text(self->warnings, warnings);
    gtk_widget_set_visible(GTK_WIDGET(self->warnings), update->warnings->len > 0);
    gtk_widget_action_set_enabled(GTK_WIDGET(self), "heap.open-stacks", update->graph != NULL);

    gboolean had_choice = tl_table_view_get_current_row(self->types) >= 0;
    tl_table_view_set_table(self->types, update->types);
    if (update->wanted_ids != NULL && update->wanted_ids->len > 0)
        tl_table_view_select_id(self->types, g_array_index(update->wanted_ids, guint64, 0));
    else if (!had_choice && tl_table_get_n_rows(update->types) > 0)
        tl_table_view_select_id(self->types, tl_table_get_id(update->types, 0));
    g_clear_pointer(&self->wanted, g_free);
    on_type_chosen(self);

    guint n_types = update->graph != NULL ? update->series.last->types->len : 0;
    g_autofree char *count = tl_text_dup_count(n_types);
    g_autofree char *title = update->graph != NULL ? tl_heap_snapshot_dup_title(base->trace, update->series.last)
                                                   : g_strdup(_("No complete snapshot"));
    tl_view_set_status(view, ngettext("%s: %s type", "%s: %s types", n_types), title, count);
}

static void on_snapshot_chosen(TlHeapView *self)
{
    if (self->is_filling)
        return;
    self->choice.shown = gtk_drop_down_get_selected(self->shown_chooser);
    self->choice.against = gtk_drop_down_get_selected(self->against_chooser);
    tl_view_update(TL_VIEW(self));
}

/* A query comes from a finding, which compares with the first snapshot. */
static void go_to(TlView *view, const TlTarget *target)
{
    TlHeapView *self = TL_HEAP_VIEW(view);
    if (target->process == 0 && target->row_query == NULL && !target->has_range)
        return;
    self->choice.shown = SHOW_LAST;
    if (target->process != 0)
        self->choice.process = target->process;
    if (target->row_query != NULL) {
        self->choice.against = AGAINST_FIRST;
        g_free(self->wanted);
        self->wanted = g_strdup(target->row_query);
    }
    tl_view_update(view);
}

static void show_stacks(GtkWidget *widget, const char *action, GVariant *parameter)
{
    const Update *update = tl_view_get_result(TL_VIEW(widget));
    const TlHeapSnapshot *snapshot = update != NULL ? update->series.last : NULL;
    if (snapshot != NULL)
        tl_view_lead_to(TL_VIEW(widget), "heap-stacks",
                        &(TlTarget){.has_range = update->choice.shown != SHOW_LAST,
                                    .start = snapshot->range.start,
                                    .end = MAX(snapshot->range.end, snapshot->range.start + 1),
                                    .process = snapshot->process});
}

static void show_page(GtkWidget *widget, const char *action, GVariant *name)
{
    GtkStack *pages = TL_HEAP_VIEW(widget)->pages;
    gtk_stack_set_visible_child_name(pages, g_variant_get_string(name, NULL));
    gtk_widget_grab_focus(gtk_stack_get_visible_child(pages));
}

static void save_state(TlView *view, GVariantDict *state)
{
    const Choice *choice = &TL_HEAP_VIEW(view)->choice;
    g_variant_dict_insert(state, "snapshots", "(uuu)", choice->shown, choice->against, choice->process);
}

static void restore_state(TlView *view, GVariantDict *state)
{
    Choice *choice = &TL_HEAP_VIEW(view)->choice;
    g_variant_dict_lookup(state, "snapshots", "(uuu)", &choice->shown, &choice->against, &choice->process);
}

static gboolean grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(GTK_WIDGET(TL_HEAP_VIEW(widget)->types));
}

static void finalize(GObject *object)
{
    g_free(TL_HEAP_VIEW(object)->wanted);
    G_OBJECT_CLASS(tl_heap_view_parent_class)->finalize(object);
}

static void tl_heap_view_class_init(TlHeapViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    TlViewClass *view_class = TL_VIEW_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = finalize;
    widget_class->grab_focus = grab_focus;
    view_class->update_size = sizeof(Update);
    view_class->clear_update = clear_update;
    view_class->update_label = N_("Working out retained sizes…");
    view_class->shows_change = TRUE;
    view_class->prepare = prepare;
    view_class->run = run;
    view_class->show = show;
    view_class->go_to = go_to;
    view_class->save_state = save_state;
    view_class->restore_state = restore_state;
    g_type_ensure(TL_TYPE_TABLE_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("heap-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlHeapView, figures);
    gtk_widget_class_bind_template_child(widget_class, TlHeapView, warnings);
    gtk_widget_class_bind_template_child(widget_class, TlHeapView, chips);
    gtk_widget_class_bind_template_child(widget_class, TlHeapView, types);
    gtk_widget_class_bind_template_child(widget_class, TlHeapView, pages);
    gtk_widget_class_install_action(widget_class, "heap.open-stacks", NULL, show_stacks);
    gtk_widget_class_install_action(widget_class, "heap.page", "s", show_page);
}

static GtkDropDown *add_chooser(TlHeapView *self, const char *label, const char *const *fixed_choices)
{
    GtkWidget *chooser = gtk_drop_down_new_from_strings(fixed_choices);
    gtk_widget_hide(chooser);
    gtk_widget_set_tooltip_text(chooser, label);
    tl_widget_set_label(chooser, label);
    tl_table_view_add_control(self->types, chooser);
    tl_view_connect(self, chooser, "notify::selected", G_CALLBACK(on_snapshot_chosen));
    return GTK_DROP_DOWN(chooser);
}

static void tl_heap_view_init(TlHeapView *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_table_view_set_title(self->types, _("Types"));
    tl_table_view_set_empty_text(self->types, _("No Complete Snapshot"),
                                 _("Alt+Backspace clears the time selection. The profile Heap takes snapshots."));
    self->shown_chooser = add_chooser(self, _("Snapshot"), (const char *[]){_("Last Snapshot"), NULL});
    self->against_chooser = add_chooser(self, _("Compare With"),
                                        (const char *[]){_("Against the One Before"), _("Against the First"), NULL});
    self->references = tl_type_pane_init(self->pages);
    tl_view_keep_property(TL_VIEW(self), "page", self->pages, "visible-child-name");
    tl_view_connect(self, self->types, "selection-changed", G_CALLBACK(on_type_chosen));
    tl_view_connect(self, self->references, "row-activated", G_CALLBACK(on_reference_activated));
}

static const TlShortcut shortcuts[] = {
    {N_("Paths from the roots to the type"), "<Control>1", "heap.page::paths"},
    {N_("What the type refers to"), "<Control>2", "heap.page::references"},
    {N_("Open the dominator tree"), "<Alt>t", "heap.open-stacks"},
    {N_("Clear the time selection"), "<Alt>BackSpace", "view.clear-range"},
    {N_("Update"), "F5", "view.update"},
    {N_("Open another tab"), "<Control>n", "view.duplicate"},
    {0},
};

TL_DEFINE_VIEWS(heap) = {
    {"heap", N_("Heap"), "tl-heap-symbolic", 91, tl_heap_has_snapshots, tl_heap_view_get_type, shortcuts,
     TL_TARGET_RANGE | TL_TARGET_PROCESS},
    {0},
};
