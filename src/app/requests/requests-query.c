#include "app/requests/requests-private.h"

#include "analysis/requests/locate.h"
#include "app/destinations.h"
#include "app/job.h"
#include "app/widgets/chips.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"

static TlDocument *get_document(TlRequestsView *self)
{
    return tl_view_get_document(TL_VIEW(self));
}

/* "[status >= 500]" is a query, where "[45]0" is a regular expression. */
static gboolean is_field_query(const char *text)
{
    return text[0] == '[' && g_str_has_suffix(text, "]") && strpbrk(text, " <>=") != NULL;
}

TlRequestQuery tl_requests_view_dup_query(TlRequestsView *self)
{
    const TlScatterBox *box = &self->box;
    g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(self->search)));
    TlRequestQuery query = self->group;
    TlFilter *filter = tl_filter_new();

    *(is_field_query(text) ? &filter->where : &filter->text) = g_strdup(text);
    if (self->process)
        filter->process = g_strdup_printf(
            "\\(%" G_GINT64_FORMAT "\\)$",
            tl_catalog_get_process(tl_trace_get_catalog(tl_view_get_trace(TL_VIEW(self))), self->process)->pid);
    filter->start = box->start;
    filter->end = box->end;
    query.filter = filter;
    query.outcomes = gtk_toggle_button_get_active(self->only_failed) ? 1U << TL_OUTCOME_FAILURE : 0;
    query.has_box = self->is_dragged;
    query.first_start = box->start;
    query.last_start = box->end != TL_NO_TIME ? box->end : G_MAXINT64;
    query.shortest = box->low;
    query.longest = box->high != TL_NO_TIME ? box->high : G_MAXINT64;
    return query;
}

typedef struct {
    TlTrace *trace;
    TlRequestQuery query;
    char *path; /* the text of the query's, whose number changes as a circular collection turns */
    TlRequestColumn sort;
    gboolean descending;
} Question;

static void free_question(gpointer data)
{
    Question *question = data;

    tl_trace_unref(question->trace);
    tl_filter_free((TlFilter *)question->query.filter);
    g_free(question->path);
    g_free(question);
}

static gpointer list(gpointer input, const TlTask *task, GError **error)
{
    Question *question = input;
    const TlRequests *requests = tl_requests_get(question->trace, task, error);

    if (!requests)
        return NULL;
    question->query.path = tl_requests_find_path(requests, question->path);

    g_autoptr(TlRequestOverview) overview = tl_request_overview_new(question->trace, &question->query, task, error);
    if (!overview ||
        !tl_requests_sort(question->trace, overview->numbers, question->sort, question->descending, task, error))
        return NULL;
    return g_steal_pointer(&overview);
}

static void show_status(TlRequestsView *self)
{
    guint32 total = tl_requests_get_count(self->overview->requests);
    g_autofree char *shown = tl_text_dup_count(self->overview->numbers->len);
    g_autofree char *all = tl_text_dup_count(total);
    g_autofree char *status = g_strdup_printf(ngettext("%s of %s request", "%s of %s requests", total), shown, all);

    tl_view_set_status(TL_VIEW(self), status);
    tl_grid_set_empty_text(tl_request_list_get_grid(self->list), total > 0 ? _("No Request Matches") : _("No Requests"),
                           total > 0 ? _("Press Alt+Backspace to clear the filters and the time selection.")
                                     : tl_requests_explain_none(self->overview->trace));
}

static void listed(gpointer owner, gpointer result, gpointer input)
{
    TlRequestsView *self = owner;
    g_autoptr(TlRequestOverview) old = self->overview;
    TlRequestOverview *overview = self->overview = result;
    gboolean is_renewed = old && old->trace != overview->trace;
    TlGrid *grid = tl_request_list_get_grid(self->list);
    guint64 top = tl_grid_get_top_row(grid);
    guint32 wanted = self->wanted;

    if (!wanted && self->chosen && is_renewed)
        wanted = tl_requests_find_again(overview->requests, tl_requests_get_one(old->requests, self->chosen));
    self->group.path = ((const Question *)input)->query.path;
    gtk_widget_remove_css_class(GTK_WIDGET(self->search), "error");
    tl_widget_remove_children(self->figures);
    tl_request_overview_tell_figures(overview, tl_figures_add, self->figures);
    tl_scatter_set_chart(self->scatter, g_steal_pointer(&overview->chart));
    if (!self->groups[TL_REQUESTS_BY_MACHINE] && tl_requests_get_n_machines(overview->requests) > 1)
        tl_requests_view_add_groups(self, TL_REQUESTS_BY_MACHINE);
    self->is_quiet = TRUE;
    for (TlRequestGrouping grouping = 0; grouping < TL_N_REQUEST_GROUPINGS; grouping++) {
        if (self->groups[grouping])
            tl_table_view_set_tables(self->groups[grouping], overview->groups[grouping],
                                     overview->group_rows[grouping]);
    }
    self->is_quiet = FALSE;
    tl_request_list_set(self->list, overview->trace, overview->numbers);
    if (!tl_request_list_choose(self->list, wanted) && overview->numbers->len > 0)
        tl_grid_set_cursor(grid, 0, TL_GRID_NO_COLUMN);
    if (is_renewed && !self->wanted)
        tl_grid_set_top_row(grid, top);
    self->wanted = 0;
    tl_requests_view_choose(self, tl_request_list_get_chosen(self->list));
    tl_destinations_fill_menu(self->destinations, overview->trace, "requests.show");
    show_status(self);
}

static void failed(gpointer owner, const GError *error, gpointer input)
{
    gboolean cancelled = g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);

    if (g_error_matches(error, TL_ERROR, TL_ERROR_USAGE))
        gtk_widget_add_css_class(GTK_WIDGET(TL_REQUESTS_VIEW(owner)->search), "error");
    tl_view_set_status(owner, cancelled ? _("Cancelled. Press F5 to list the requests.") : error->message);
}

static const TlJobKind list_job = {list, listed, failed, free_question, (GDestroyNotify)tl_request_overview_free};

void tl_requests_view_show_bounds(TlRequestsView *self)
{
    const TlScatterBox *box = &self->box;
    const char *search = gtk_editable_get_text(self->search), *durations = "requests.clear::durations";
    g_autofree char *low = tl_duration_dup_text(box->low);
    g_autofree char *high = tl_duration_dup_text(box->high);

    tl_scatter_set_box(self->scatter, box);
    tl_scatter_set_time_zero(self->scatter, tl_document_get_time_zero(get_document(self)));
    tl_chips_clear(self->chips);
    tl_chips_add_times(self->chips, "requests.clear::times", get_document(self), box->start, box->end);
    if (box->low != TL_NO_TIME && box->high != TL_NO_TIME)
        tl_chips_add(self->chips, durations, _("Lasting %s to %s"), low, high);
    else if (box->low != TL_NO_TIME)
        tl_chips_add(self->chips, durations, _("At least %s"), low);
    else if (box->high != TL_NO_TIME)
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

void tl_requests_view_update(TlRequestsView *self)
{
    if (self->is_quiet)
        return;

    Question question = {tl_trace_ref(tl_view_get_trace(TL_VIEW(self))), tl_requests_view_dup_query(self),
                         g_strdup(self->group_path)};
    question.sort = tl_request_list_get_sort(self->list, &question.descending);
    tl_requests_view_show_bounds(self);
    tl_job_start(self, &list_job, _("Following the requests…"), g_memdup2(&question, sizeof question));
}

void tl_requests_view_follow_selection(TlRequestsView *self)
{
    if (self->is_quiet)
        return;
    self->box = TL_SCATTER_NO_BOX;
    self->is_dragged = FALSE;
    if (!tl_document_get_selection(get_document(self), &self->box.start, &self->box.end))
        self->box = TL_SCATTER_NO_BOX;
    tl_requests_view_update(self);
}

void tl_requests_view_set_box(TlRequestsView *self, const TlScatterBox *box)
{
    self->box = *box;
    self->is_dragged = TRUE;
    self->is_quiet = TRUE;
    tl_document_set_selection(get_document(self), box->start, box->end);
    self->is_quiet = FALSE;
    tl_requests_view_update(self);
}

static gboolean is_named(const char *which, const char *name)
{
    return g_str_equal(which, name) || g_str_equal(which, "all");
}

/* All but the document's selection. */
static void drop_bounds(TlRequestsView *self, const char *which)
{
    self->is_quiet = TRUE;
    if (is_named(which, "times"))
        self->box.start = self->box.end = TL_NO_TIME;
    if (is_named(which, "durations"))
        self->box.low = self->box.high = TL_NO_TIME;
    if (is_named(which, "group")) {
        self->group = (TlRequestQuery){0};
        g_clear_pointer(&self->group_path, g_free);
        g_clear_pointer(&self->group_label, g_free);
    }
    if (is_named(which, "process"))
        self->process = 0;
    if (is_named(which, "search"))
        gtk_editable_set_text(self->search, "");
    if (is_named(which, "failed"))
        gtk_toggle_button_set_active(self->only_failed, FALSE);
    self->is_quiet = FALSE;
}

void tl_requests_view_clear(TlRequestsView *self, const char *which)
{
    drop_bounds(self, which);
    if (is_named(which, "times"))
        tl_requests_view_set_box(self, &self->box);
    else
        tl_requests_view_update(self);
}

void tl_requests_view_narrow(TlRequestsView *self, guint32 number, TlRequestGrouping grouping)
{
    const TlRequests *requests = self->overview->requests;
    const TlRequest *request = tl_requests_get_one(requests, number);
    const char *path = tl_requests_get_path(requests, request->path)->text;
    const char *machine = tl_requests_get_machine(requests, request->machine);

    drop_bounds(self, "group");
    self->group = (TlRequestQuery){
        .has_path = grouping == TL_REQUESTS_BY_URL,
        .path = request->path,
        .has_machine = grouping != TL_REQUESTS_BY_CAUSE,
        .machine = request->machine,
        .causes = grouping == TL_REQUESTS_BY_CAUSE ? 1U << request->cause : 0,
    };
    self->group_path = g_strdup(path);
    path = path ? path : _("(unknown URL)");
    if (grouping == TL_REQUESTS_BY_URL)
        self->group_label =
            tl_requests_get_n_machines(requests) > 1 ? g_strdup_printf(_("%s on %s"), path, machine) : g_strdup(path);
    else
        self->group_label = g_strdup(grouping == TL_REQUESTS_BY_CAUSE ? tl_cause_get_label(request->cause) : machine);
    gtk_stack_set_visible_child_name(self->pages, "list");
    tl_requests_view_update(self);
}

void tl_requests_view_choose(TlRequestsView *self, guint32 number)
{
    self->chosen = number;
    tl_scatter_set_chosen(self->scatter, number != 0 ? (gint64)number : -1);
    tl_request_pane_set(self->pane, self->overview->trace, number);
}

void tl_requests_view_reveal(TlRequestsView *self, guint32 number)
{
    gtk_stack_set_visible_child_name(self->pages, "list");
    if (self->overview && self->overview->trace == tl_view_get_trace(TL_VIEW(self)) &&
        !tl_job_is_running(self, &list_job) && tl_request_list_choose(self->list, number)) {
        tl_requests_view_choose(self, number);
        return;
    }
    self->wanted = number;
    drop_bounds(self, "all");
    tl_requests_view_update(self);
}

void tl_requests_view_trace_changed(TlView *view, TlTraceChange change)
{
    if (change == TL_TRACE_REBOUND)
        drop_bounds(TL_REQUESTS_VIEW(view), "group");
    if (!tl_view_spares_job(view, change, &list_job))
        tl_requests_view_update(TL_REQUESTS_VIEW(view));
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

static void not_located(gpointer self, const GError *error, gpointer input)
{
    if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        tl_show_toast(self, "%s", error->message);
}

static const TlJobKind locate_job = {locate, located, not_located, free_search};

void tl_requests_view_go_to(TlView *view, const TlTarget *target)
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
        tl_requests_view_follow_selection(self);
    }
}
