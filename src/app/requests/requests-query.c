#include "app/requests/requests-private.h"

#include "analysis/requests/locate.h"
#include "app/compare/changes.h"
#include "app/filter-parts.h"
#include "app/widgets/chips.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"

static TlScatterBox get_box(TlRequestsView *self)
{
    TlScatterBox box = {.low = self->shortest, .high = self->longest};

    tl_view_get_range(TL_VIEW(self), &box.start, &box.end);
    return box;
}

TlRequestQuery tl_requests_view_dup_query(TlRequestsView *self)
{
    TlScatterBox box = get_box(self);
    TlRequestQuery query = self->group;
    TlFilter *filter = tl_filter_new();

    tl_filter_add_search(filter, gtk_editable_get_text(self->search));
    if (self->process)
        filter->process = g_strdup_printf(
            "\\(%" G_GINT64_FORMAT "\\)$",
            tl_catalog_get_process(tl_trace_get_catalog(tl_view_get_trace(TL_VIEW(self))), self->process)->pid);
    filter->start = box.start;
    filter->end = box.end;
    query.filter = filter;
    query.path = query.route = g_strdup(self->group_path);
    query.failure = g_strdup(self->group_failure);
    query.outcomes = gtk_toggle_button_get_active(self->only_failed) ? 1U << TL_OUTCOME_FAILURE : 0;
    query.has_box = self->is_dragged;
    query.first_start = box.start;
    query.last_start = box.end != TL_NO_TIME ? box.end : G_MAXINT64;
    query.shortest = box.low;
    query.longest = box.high != TL_NO_TIME ? box.high : G_MAXINT64;
    return query;
}

void tl_requests_view_clear_query(TlRequestQuery *query)
{
    if (query->filter)
        tl_filter_free((TlFilter *)query->filter);
    g_free((char *)query->route);
    g_free((char *)query->failure);
}

typedef struct {
    TlUpdate base;
    TlRequestQuery query;
    TlRequestColumn sort;
    gboolean descending;
    TlRequestOverview *overview;
    TlRequestOverview *before; /* of the baseline, or NULL */
    char *advice;
} Update;

static void clear_update(gpointer data)
{
    Update *update = data;

    g_clear_pointer(&update->overview, tl_request_overview_free);
    g_clear_pointer(&update->before, tl_request_overview_free);
    tl_requests_view_clear_query(&update->query);
    g_free(update->advice);
}

const TlRequestOverview *tl_requests_view_get_overview(TlRequestsView *self)
{
    const Update *result = tl_view_get_result(TL_VIEW(self));

    return result ? result->overview : NULL;
}

static gboolean prepare(TlView *view, TlUpdate *base)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(view);
    Update *update = (Update *)base;

    update->query = tl_requests_view_dup_query(self);
    update->sort = tl_request_list_get_sort(self->list, &update->descending);
    tl_requests_view_show_bounds(self);
    return TRUE;
}

static gboolean run(TlUpdate *base, const TlTask *task, GError **error)
{
    Update *update = (Update *)base;
    const TlRequests *requests = tl_requests_get(base->trace, task, error);

    if (!requests)
        return FALSE;
    update->advice = tl_requests_dup_advice(base->trace, task);
    update->overview = tl_request_overview_new(base->trace, &update->query, task, error);
    if (update->overview && tl_baseline_applies(&base->baseline, update->query.filter, base->notes) &&
        !(update->before =
              tl_request_overview_compare(update->overview, &update->query, &base->baseline, base->notes, task, error)))
        return FALSE;
    return update->overview &&
           tl_requests_sort(base->trace, update->overview->numbers, update->sort, update->descending, task, error);
}

static void show_status(TlRequestsView *self, const TlRequestOverview *overview)
{
    guint32 total = tl_requests_get_count(overview->requests);
    g_autofree char *shown = tl_text_dup_count(overview->numbers->len);
    g_autofree char *all = tl_text_dup_count(total);

    tl_view_set_status(TL_VIEW(self), ngettext("%s of %s request", "%s of %s requests", total), shown, all);
    tl_grid_set_empty_text(tl_request_list_get_grid(self->list), total > 0 ? _("No Request Matches") : _("No Requests"),
                           total > 0 ? _("Press Alt+Backspace to clear the filters and the time selection.")
                                     : tl_requests_explain_none(overview->trace));
}

/* Numbers differ in a saved selection, so the state names a request by its start, end and thread id. */
static GVariant *new_request_anchor(const TlRequestOverview *overview, guint32 number)
{
    const TlRequest *request = tl_requests_get_one(overview->requests, number);

    return g_variant_new("(xxx)", request->start, request->end,
                         tl_catalog_get_thread(tl_trace_get_catalog(overview->trace), request->thread)->tid);
}

static guint32 find_anchored_request(const TlRequestOverview *overview, GVariant *anchor)
{
    gint64 start;

    g_variant_get_child(anchor, 0, "x", &start);
    for (guint32 number = tl_requests_find_first(overview->requests, start);
         number <= tl_requests_get_count(overview->requests) &&
         tl_requests_get_one(overview->requests, number)->start <= start;
         number++) {
        g_autoptr(GVariant) own = g_variant_ref_sink(new_request_anchor(overview, number));

        if (g_variant_equal(own, anchor))
            return number;
    }
    return 0;
}

/* Counts of traces of different lengths do not compare, so they get a baseline only as totals. */
static void add_baseline_figures(TlRequestsView *self, const TlRequestOverview *before, TlScale scale)
{
    const TlRequestTotals *totals = &before->totals;

    if (scale == TL_SCALE_TOTALS)
        tl_figures_add_baseline(self->figures, _("Requests"), tl_text_dup_count(totals->count));
    if (scale == TL_SCALE_TOTALS && !totals->lacks_statuses)
        tl_figures_add_baseline(self->figures, _("Failed"), tl_text_dup_count(totals->outcomes[TL_OUTCOME_FAILURE]));
    if (before->per_second.kind != TL_CELL_NULL)
        tl_figures_add_baseline(self->figures, _("Per second"), tl_number_dup_text(before->per_second.real));
    tl_figures_add_baseline(self->figures, _("Median"), tl_duration_dup_text(totals->p50));
    tl_figures_add_baseline(self->figures, _("p95"), tl_duration_dup_text(totals->p95));
    tl_figures_add_baseline(self->figures, _("p99"), tl_duration_dup_text(totals->p99));
    tl_figures_add_baseline(self->figures, _("Slowest"), tl_duration_dup_text(totals->max));
}

static void show(TlView *view, TlUpdate *update, const TlUpdate *previous)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(view);
    const TlRequestOverview *old = previous ? ((const Update *)previous)->overview : NULL;
    TlRequestOverview *overview = ((Update *)update)->overview;
    gboolean is_renewed = old && old->trace != overview->trace;
    TlGrid *grid = tl_request_list_get_grid(self->list);
    guint64 top = tl_grid_get_top_row(grid);
    guint32 wanted = self->wanted;

    if (!wanted && self->restored && !(wanted = find_anchored_request(overview, self->restored)))
        tl_show_toast(GTK_WIDGET(self), _("The request that was chosen is not in this file"));
    g_clear_pointer(&self->restored, g_variant_unref);
    if (!wanted && self->chosen && is_renewed)
        wanted = tl_requests_find_again(overview->requests, tl_requests_get_one(old->requests, self->chosen));
    gtk_widget_remove_css_class(GTK_WIDGET(self->search), "error");
    tl_widget_remove_children(self->figures);
    tl_request_overview_tell_figures(overview, tl_figures_add, self->figures);
    if (((Update *)update)->before)
        add_baseline_figures(self, ((Update *)update)->before, update->baseline.scale);
    /* Single requests have no change to show. */
    if (update->baseline.trace && !(previous && previous->baseline.trace) && !self->wanted && !self->restored &&
        g_strcmp0(gtk_stack_get_visible_child_name(self->pages), "list") == 0)
        gtk_stack_set_visible_child_name(self->pages, "route");
    gtk_label_set_text(self->advice, ((Update *)update)->advice ? ((Update *)update)->advice : "");
    gtk_widget_set_visible(GTK_WIDGET(self->advice), ((Update *)update)->advice != NULL);
    tl_scatter_set_chart(self->scatter, g_steal_pointer(&overview->chart));
    if (!self->groups[TL_REQUESTS_BY_MACHINE] && tl_requests_get_n_machines(overview->requests) > 1)
        tl_requests_view_add_groups(self, TL_REQUESTS_BY_MACHINE);
    if (!self->groups[TL_REQUESTS_BY_FAILURE] && overview->totals.outcomes[TL_OUTCOME_FAILURE] > 0)
        tl_requests_view_add_groups(self, TL_REQUESTS_BY_FAILURE);
    self->is_filling = TRUE;
    tl_table_view_set_empty_text(self->contrast, _("Nothing to Compare"), overview->contrast_note);
    tl_table_view_set_tables(self->contrast, overview->contrast, overview->contrast_rows);
    for (TlRequestGrouping grouping = 0; grouping < TL_N_REQUEST_GROUPINGS; grouping++) {
        if (self->groups[grouping])
            tl_table_view_set_tables(self->groups[grouping], overview->groups[grouping],
                                     overview->group_rows[grouping]);
    }
    self->is_filling = FALSE;
    tl_request_list_set(self->list, overview->trace, overview->numbers);
    if (!tl_request_list_choose(self->list, wanted) && overview->numbers->len > 0)
        tl_grid_set_cursor(grid, 0, TL_GRID_NO_COLUMN);
    if (is_renewed && !self->wanted)
        tl_grid_set_top_row(grid, top);
    self->wanted = 0;
    tl_requests_view_choose(self, tl_request_list_get_chosen(self->list));
    tl_view_list_fill_menu(self->destinations, "requests.show", overview->trace, TL_TARGET_REQUEST, "requests");
    show_status(self, overview);
}

static void failed(TlView *view, const TlUpdate *update, const GError *error)
{
    if (g_error_matches(error, TL_ERROR, TL_ERROR_USAGE))
        gtk_widget_add_css_class(GTK_WIDGET(TL_REQUESTS_VIEW(view)->search), "error");
}

void tl_requests_view_show_bounds(TlRequestsView *self)
{
    TlScatterBox box = get_box(self);
    const char *search = gtk_editable_get_text(self->search), *durations = "requests.clear::durations";
    g_autofree char *low = tl_duration_dup_text(box.low);
    g_autofree char *high = tl_duration_dup_text(box.high);

    tl_scatter_set_box(self->scatter, &box);
    tl_scatter_set_time_zero(self->scatter, tl_document_get_time_zero(tl_view_get_document(TL_VIEW(self))));
    tl_chips_clear(self->chips);
    tl_chips_add_times(self->chips, TRUE);
    if (box.low != TL_NO_TIME && box.high != TL_NO_TIME)
        tl_chips_add(self->chips, durations, _("Lasting %s to %s"), low, high);
    else if (box.low != TL_NO_TIME)
        tl_chips_add(self->chips, durations, _("At least %s"), low);
    else if (box.high != TL_NO_TIME)
        tl_chips_add(self->chips, durations, _("At most %s"), high);
    if (self->group_label)
        tl_chips_add(self->chips, "requests.clear::group", "%s", self->group_label);
    if (self->process) {
        const TlCatalog *catalog = tl_trace_get_catalog(tl_view_get_trace(TL_VIEW(self)));
        g_autofree char *pid =
            g_strdup_printf("%" G_GINT64_FORMAT, tl_catalog_get_process(catalog, self->process)->pid);

        tl_chips_add(self->chips, "requests.clear::process", _("Process %s"), pid);
    }
    if (gtk_toggle_button_get_active(self->only_failed))
        tl_chips_add(self->chips, "requests.clear::failed", _("Failed only"));
    if (search[0])
        tl_chips_add(self->chips, "requests.clear::search", _("Matching “%s”"), search);
}

static void range_changed(TlView *view)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(view);

    self->shortest = self->longest = TL_NO_TIME;
    self->is_dragged = FALSE;
}

void tl_requests_view_set_box(TlRequestsView *self, const TlScatterBox *box)
{
    self->shortest = box->low;
    self->longest = box->high;
    self->is_dragged = TRUE;
    tl_view_select_range(TL_VIEW(self), box->start, box->end);
    tl_view_update(TL_VIEW(self));
}

static gboolean is_named(const char *which, const char *name)
{
    return g_str_equal(which, name) || g_str_equal(which, "all");
}

/* Leaves the range alone, and updates the view. */
static void drop_bounds(TlRequestsView *self, const char *which)
{
    if (is_named(which, "durations"))
        self->shortest = self->longest = TL_NO_TIME;
    if (is_named(which, "group")) {
        self->group = (TlRequestQuery){0};
        g_clear_pointer(&self->group_path, g_free);
        g_clear_pointer(&self->group_failure, g_free);
        g_clear_pointer(&self->group_label, g_free);
    }
    if (is_named(which, "process"))
        self->process = 0;
    if (is_named(which, "search"))
        gtk_editable_set_text(self->search, "");
    if (is_named(which, "failed"))
        gtk_toggle_button_set_active(self->only_failed, FALSE);
    tl_view_update(TL_VIEW(self));
}

void tl_requests_view_clear(TlRequestsView *self, const char *which)
{
    drop_bounds(self, which);
    if (g_str_equal(which, "all"))
        tl_view_select_range(TL_VIEW(self), TL_NO_TIME, TL_NO_TIME);
}

void tl_requests_view_narrow(TlRequestsView *self, guint32 number, TlRequestGrouping grouping)
{
    const TlRequests *requests = tl_requests_view_get_overview(self)->requests;
    const TlRequest *request = tl_requests_get_one(requests, number);
    gboolean is_by_route = grouping == TL_REQUESTS_BY_ROUTE;
    const char *path = is_by_route ? tl_requests_get_route(requests, request->route)->text : request->path;
    const char *machine = tl_requests_get_machine(requests, request->machine);

    drop_bounds(self, "group");
    self->group = (TlRequestQuery){
        .has_path = grouping == TL_REQUESTS_BY_URL,
        .has_route = is_by_route,
        .has_machine = grouping != TL_REQUESTS_BY_CAUSE && grouping != TL_REQUESTS_BY_FAILURE,
        .machine = request->machine,
        .causes = grouping == TL_REQUESTS_BY_CAUSE ? 1U << request->cause : 0,
    };
    self->group_path = g_strdup(path);
    path = path ? path : _("(unknown URL)");
    if (grouping == TL_REQUESTS_BY_FAILURE) {
        self->group_failure = g_strdup(request->failure);
        self->group_label = g_strdup(request->failure);
    } else if (grouping == TL_REQUESTS_BY_URL || is_by_route)
        self->group_label =
            tl_requests_get_n_machines(requests) > 1 ? g_strdup_printf(_("%s on %s"), path, machine) : g_strdup(path);
    else
        self->group_label = g_strdup(grouping == TL_REQUESTS_BY_CAUSE ? tl_cause_get_label(request->cause) : machine);
    gtk_stack_set_visible_child_name(self->pages, "list");
}

void tl_requests_view_choose(TlRequestsView *self, guint32 number)
{
    self->chosen = number;
    tl_scatter_set_chosen(self->scatter, number != 0 ? (gint64)number : -1);
    tl_request_pane_set(self->pane, tl_requests_view_get_overview(self)->trace, number);
}

void tl_requests_view_reveal(TlRequestsView *self, guint32 number)
{
    gtk_stack_set_visible_child_name(self->pages, "list");
    if (!tl_view_is_updating(TL_VIEW(self)) && tl_view_get_result(TL_VIEW(self)) &&
        tl_request_list_choose(self->list, number)) {
        tl_requests_view_choose(self, number);
        return;
    }
    self->wanted = number;
    tl_view_set_range(TL_VIEW(self), TL_NO_TIME, TL_NO_TIME);
    drop_bounds(self, "all");
}

static void trace_changed(TlView *view, TlTraceChange change)
{
    if (change == TL_TRACE_REBOUND)
        drop_bounds(TL_REQUESTS_VIEW(view), "group");
}

typedef struct {
    TlTrace *trace;
    guint64 position; /* or TL_NO_POSITION for the activity */
    TlGuid activity;
    gint64 time;
} Search;

static void free_search(gpointer data)
{
    tl_trace_unref(((Search *)data)->trace);
    g_free(data);
}

static gpointer locate(gpointer input, const TlTask *task, GError **error)
{
    const Search *search = input;

    return GUINT_TO_POINTER(
        search->position != TL_NO_POSITION
            ? tl_requests_locate_event(search->trace, search->position, task, error)
            : tl_requests_locate_activity(search->trace, &search->activity, search->time, task, error));
}

static void located(gpointer self, gpointer number, gpointer input)
{
    tl_requests_view_reveal(self, GPOINTER_TO_UINT(number));
}

static const TlJobKind locate_job = {locate, located, tl_show_failure_toast, free_search};

static void go_to(TlView *view, const TlTarget *target)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(view);

    if (target->has_request) {
        tl_requests_view_reveal(self, (guint32)target->request);
    } else if (target->has_event || target->activity) {
        Search search = {tl_trace_ref(tl_view_get_trace(view)), target->has_event ? target->position : TL_NO_POSITION,
                         target->activity ? *target->activity : (TlGuid){{0}},
                         target->has_range && target->end != TL_NO_TIME ? target->end : G_MAXINT64};

        tl_job_start(self, &locate_job, _("Finding the request…"), g_memdup2(&search, sizeof search));
    } else if (target->process || target->has_range) {
        drop_bounds(self, "all");
        self->process = target->process;
        self->is_dragged = FALSE;
    }
}

static void save_state(TlView *view, GVariantDict *state)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(view);
    const TlRequestQuery *group = &self->group;

    g_variant_dict_insert(state, "bounds", "(xxb)", self->shortest, self->longest, self->is_dragged);
    g_variant_dict_insert(state, "process", "u", self->process);
    g_variant_dict_insert(state, "group", "(msbmsbuu)", self->group_label, group->has_path, self->group_path,
                          group->has_machine, group->machine, group->causes);
    g_variant_dict_insert(state, "route-and-failure", "(bms)", group->has_route, self->group_failure);
    gboolean descending;
    TlRequestColumn sort = tl_request_list_get_sort(self->list, &descending);
    g_variant_dict_insert(state, "sort", "(ub)", sort, descending);
    if (self->restored)
        g_variant_dict_insert_value(state, "request", self->restored);
    else if (self->chosen)
        g_variant_dict_insert_value(state, "request",
                                    new_request_anchor(tl_requests_view_get_overview(self), self->chosen));
}

static char *dup_subject(TlView *view, TlNote *note)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(view);

    if (!self->chosen)
        return NULL;
    const TlRequest *request = tl_requests_get_one(tl_requests_view_get_overview(self)->requests, self->chosen);
    note->start = request->start;
    note->end = request->end;
    return tl_request_dup_title(request);
}

static void restore_state(TlView *view, GVariantDict *state)
{
    TlRequestsView *self = TL_REQUESTS_VIEW(view);
    TlRequestQuery *group = &self->group;

    drop_bounds(self, "group");
    g_variant_dict_lookup(state, "bounds", "(xxb)", &self->shortest, &self->longest, &self->is_dragged);
    g_variant_dict_lookup(state, "process", "u", &self->process);
    g_variant_dict_lookup(state, "group", "(msbmsbuu)", &self->group_label, &group->has_path, &self->group_path,
                          &group->has_machine, &group->machine, &group->causes);
    g_variant_dict_lookup(state, "route-and-failure", "(bms)", &group->has_route, &self->group_failure);
    g_clear_pointer(&self->restored, g_variant_unref);
    self->restored = g_variant_dict_lookup_value(state, "request", G_VARIANT_TYPE("(xxx)"));
    guint32 sort;
    gboolean descending;
    if (g_variant_dict_lookup(state, "sort", "(ub)", &sort, &descending))
        tl_request_list_set_first_sort(self->list, sort, descending);
    if (self->process >= tl_trace_get_catalog(tl_view_get_trace(view))->processes->len)
        self->process = 0;
}

void tl_requests_view_init_updating(TlViewClass *class)
{
    class->go_to = go_to;
    class->trace_changed = trace_changed;
    class->range_changed = range_changed;
    class->update_size = sizeof(Update);
    class->clear_update = clear_update;
    class->update_label = N_("Following the requests…");
    class->shows_change = TRUE;
    class->prepare = prepare;
    class->run = run;
    class->show = show;
    class->failed = failed;
    class->save_state = save_state;
    class->restore_state = restore_state;
    class->dup_subject = dup_subject;
}
