#include "app/table/default-view.h"

#include "analysis/excerpt.h"
#include "app/chart/figures.h"
#include "app/filter-parts.h"
#include "app/stacks/stacks-view.h"
#include "app/table/overview-grid.h"
#include "app/table/overview-summary.h"
#include "app/view.h"
#include "app/widgets/chips.h"
#include "app/widgets/menus.h"
#include "app/widgets/saving.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "query/filter/regex.h"

#define FIRST_PAGE 100
#define KEY_ACTION_PREFIX "by-"

G_DECLARE_FINAL_TYPE(TlDefaultView, tl_default_view, TL, DEFAULT_VIEW, TlView)

struct _TlDefaultView {
    TlView parent;
    GtkBox *figures;
    TlHistogramView *chart;
    GtkBox *chips;
    GtkEditable *search;
    GtkWidget *pages;
    GtkMenuButton *grouping;
    GtkMenuButton *open;
    TlGrid *grid;
    GMenu *destinations;
    GMenu *keys_menu;
    GMenu *measures_menu;
    GSimpleActionGroup *actions;
    TlOverviewGrid rows;

    /* What is asked, besides the search box and the range. */
    TlFilter *filter;
    GPtrArray *keys;              /* the TlTableColumns to group by, in the order chosen */
    const TlTableColumn *measure; /* or NULL */
    gboolean lists_groups;
    char *sort;     /* NULL for the default */
    guint64 wanted; /* the id of a row to go to, or TL_NO_ROW */
};

G_DEFINE_FINAL_TYPE(TlDefaultView, tl_default_view, TL_TYPE_VIEW)

typedef struct {
    TlUpdate base;
    TlTableQuestion question;
    TlFilter *filter;
    GString *group_by;
    char *sort;
    guint64 wanted;
    TlTableOverview *overview;
    guint64 cursor; /* the row that has the wanted id, or 0 */
    TlRowPage page;
} Update;

static const TlTableDefinition *get_table(TlDefaultView *self)
{
    return tl_view_get_info(TL_VIEW(self))->table;
}

static const TlTableColumn *find_column(const TlTableDefinition *table, const char *key)
{
    int index = key ? tl_row_source_find_key(table->columns, table->n_columns, key) : -1;
    return index >= 0 ? &table->columns[index] : NULL;
}

static gboolean can_group_by(const TlTableColumn *column)
{
    return column->kind == TL_CELL_TEXT || column->kind == TL_CELL_INTEGER || column->kind == TL_CELL_BOOLEAN;
}

static GString *dup_group_by(TlDefaultView *self)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < self->keys->len; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? " " : "", ((const TlTableColumn *)self->keys->pdata[i])->key);
    return text;
}

static void show_controls(TlDefaultView *self)
{
    const TlTableDefinition *table = get_table(self);
    g_autoptr(GString) titles = g_string_new(NULL);
    for (guint i = 0; i < self->keys->len; i++)
        g_string_append_printf(titles, "%s%s", i > 0 ? ", " : "", tl_table_column_get_title(self->keys->pdata[i]));
    g_autofree char *label = g_strdup_printf(_("Group By: %s"), titles->str);
    gtk_menu_button_set_label(self->grouping, self->keys->len > 0 ? label : _("Group By"));
    for (const TlTableColumn *column = table->columns; column < table->columns + table->n_columns; column++) {
        g_autofree char *name = g_strconcat(KEY_ACTION_PREFIX, column->key, NULL);
        if (can_group_by(column))
            tl_action_set_state(self->actions, name, g_variant_new_boolean(g_ptr_array_find(self->keys, column, NULL)));
    }
    tl_action_set_state(self->actions, "measure", g_variant_new_string(self->measure ? self->measure->key : ""));
    tl_action_set_state(self->actions, "page", g_variant_new_string(self->lists_groups ? "groups" : "rows"));
    gtk_widget_set_visible(self->pages, self->keys->len > 0);
    tl_chips_clear(self->chips);
    tl_chips_add_times(self->chips, TRUE);
    tl_filter_add_chips(self->filter, TL_FILTER_ALL, tl_view_get_trace(TL_VIEW(self)), self->chips, "table.remove");
}

static void clear_update(gpointer data)
{
    Update *update = data;
    g_clear_pointer(&update->page.data, tl_table_unref);
    g_clear_pointer(&update->overview, tl_table_overview_unref);
    tl_filter_free(update->filter);
    g_string_free(update->group_by, TRUE);
    g_free(update->sort);
}

static gboolean prepare(TlView *view, TlUpdate *base)
{
    TlDefaultView *self = TL_DEFAULT_VIEW(view);
    Update *update = (Update *)base;
    const Update *last = tl_view_get_result(view);
    TlFilter *filter = update->filter = tl_filter_copy(self->filter);
    filter->start = base->start;
    filter->end = base->end;
    tl_filter_add_search(filter, gtk_editable_get_text(self->search));
    /* The search runs at each key, so an unfinished regular expression is taken literally. */
    g_autoptr(TlRegex) regex = filter->text ? tl_regex_new(filter->text, TL_INPUT_TEXT, NULL, NULL) : NULL;
    if (filter->text && !regex) {
        g_autofree char *unfinished = filter->text;
        filter->text = g_regex_escape_string(unfinished, -1);
    }
    update->group_by = dup_group_by(self);
    update->sort = g_strdup(self->sort);
    update->question = (TlTableQuestion){
        get_table(self),    base->trace,  filter,    update->group_by->str, self->measure ? self->measure->key : NULL,
        self->lists_groups, update->sort, TL_N_HUES, &base->baseline};

    guint index;
    const TlTable *page = tl_overview_grid_get_current(&self->rows, &index);
    gboolean keeps_cursor = page && self->wanted == TL_NO_ROW && last->base.trace != base->trace;
    update->wanted = keeps_cursor ? tl_table_get_id(page, index) : self->wanted;
    show_controls(self);
    return TRUE;
}

static gboolean run(TlUpdate *base, const TlTask *task, GError **error)
{
    Update *update = (Update *)base;
    update->overview = tl_table_overview_new(&update->question, base->notes, &base->place, task, error);
    if (!update->overview)
        return FALSE;
    if (update->wanted != TL_NO_ROW) {
        g_autoptr(GArray) ids = tl_result_dup_ids(update->overview->listed, task, error);
        if (!ids)
            return FALSE;
        for (guint i = 0; i < ids->len; i++)
            update->cursor = g_array_index(ids, guint64, i) == update->wanted ? i : update->cursor;
    }
    TlRowPage *page = &update->page;
    page->first = update->cursor - MIN(update->cursor, FIRST_PAGE / 2);
    page->data = tl_result_read(update->overview->listed, page->first, FIRST_PAGE, task, error);
    page->count = page->data ? tl_table_get_n_rows(page->data) : 0;
    return page->data != NULL;
}

static void show_status(TlDefaultView *self, const TlUpdate *update, const TlTableOverview *overview)
{
    guint64 count = tl_row_set_get_count(overview->rows);
    TlRowSubject subject = overview->table->subject;
    g_autofree char *number = tl_text_dup_count(count);
    g_autofree char *rows = g_strdup_printf(subject == TL_ROW_PROCESS  ? ngettext("%s process", "%s processes", count)
                                            : subject == TL_ROW_THREAD ? ngettext("%s thread", "%s threads", count)
                                                                       : ngettext("%s row", "%s rows", count),
                                            number);
    gboolean has_hint = overview->lists_groups && count > 0;
    tl_view_set_status(TL_VIEW(self), "%s%s%s", rows, has_hint ? " · " : "",
                       has_hint ? _("Double-click a group to see its rows.") : "");
    if (tl_filter_is_empty(overview->filter))
        tl_grid_set_empty_text(self->grid, _("No Rows"),
                               update->notes->len > 0 ? update->notes->pdata[0] : _("This trace has none."));
    else
        tl_grid_set_empty_text(self->grid, _("No Row Matches"),
                               _("Press Alt+Backspace to clear the filters and the time selection."));
}

static void show(TlView *view, TlUpdate *base, const TlUpdate *previous)
{
    TlDefaultView *self = TL_DEFAULT_VIEW(view);
    Update *update = (Update *)base;
    TlTableOverview *overview = update->overview;
    gint64 time_zero = tl_document_get_time_zero(tl_view_get_document(view));
    guint64 top = tl_grid_get_top_row(self->grid);
    gtk_widget_remove_css_class(GTK_WIDGET(self->search), "error");
    tl_widget_set_label(self->grid, overview->lists_groups ? _("Groups") : _(overview->table->title));
    tl_overview_grid_set(&self->rows, overview, update->page, time_zero);
    update->page.data = NULL;
    if (tl_result_get_count(overview->listed) > 0)
        tl_grid_set_cursor(self->grid, update->cursor, TL_GRID_NO_COLUMN);
    if (previous && previous->trace != base->trace && self->wanted == TL_NO_ROW)
        tl_grid_set_top_row(self->grid, top);
    self->wanted = TL_NO_ROW;
    tl_overview_show_figures(self->figures, overview);
    tl_overview_show_chart(self->chart, overview, time_zero);
    show_status(self, base, overview);
}

static void failed(TlView *view, const TlUpdate *update, const GError *error)
{
    if (g_error_matches(error, TL_ERROR, TL_ERROR_USAGE))
        gtk_widget_add_css_class(GTK_WIDGET(TL_DEFAULT_VIEW(view)->search), "error");
}

/* The columns change, so the sort goes back to the default. */
static void set_lists_groups(TlDefaultView *self, gboolean lists_groups)
{
    self->lists_groups = lists_groups && self->keys->len > 0;
    g_clear_pointer(&self->sort, g_free);
    tl_view_update(TL_VIEW(self));
}

/* The query that selects the rows of the group under the cursor, or NULL. */
static const char *get_group_query(TlDefaultView *self)
{
    guint index;
    const TlTable *page = tl_overview_grid_get_current(&self->rows, &index);
    return page && self->rows.overview->lists_groups ? tl_table_look_up(page, (int)index, "query").text : NULL;
}

/* Fills in what the row under the cursor is about, and returns its kind; or 0 if it leads nowhere. */
static TlTargetKinds get_target(TlDefaultView *self, TlTarget *target, gint64 *time)
{
    const TlTableOverview *overview = self->rows.overview;
    guint index;
    const TlTable *page = tl_overview_grid_get_current(&self->rows, &index);
    TlRowSubject subject = get_table(self)->subject;
    *target = (TlTarget){0};
    *time = TL_NO_TIME;
    if (!page || overview->lists_groups)
        return page && subject == TL_ROW_EVENT ? TL_TARGET_FILTER : 0;
    if (tl_table_get_id(page, index) == TL_NO_ROW)
        return 0;
    TlRowPlace place = tl_table_overview_locate_row(overview, page, index);
    *time = place.start;
    *target = (TlTarget){.has_range = place.end != TL_NO_TIME,
                         .start = place.start,
                         .end = place.end,
                         .process = place.process,
                         .thread = place.thread,
                         .has_event = subject == TL_ROW_EVENT,
                         .position = tl_table_get_id(page, index),
                         .has_request = place.request != 0,
                         .request = place.request};
    return target->has_event     ? TL_TARGET_EVENT
           : target->has_request ? TL_TARGET_REQUEST
           : target->thread      ? TL_TARGET_THREAD
           : target->process     ? TL_TARGET_PROCESS
           : target->has_range   ? TL_TARGET_RANGE
                                 : 0;
}

static void fill_destinations(TlDefaultView *self)
{
    TlTarget target;
    gint64 time;
    tl_view_list_fill_menu(self->destinations, "table.open", tl_view_get_trace(TL_VIEW(self)),
                           get_target(self, &target, &time), get_table(self)->name);
    if (get_table(self)->stacks.title && self->rows.overview) {
        g_autofree char *label = g_strdup_printf(_("Open %s"), _(get_table(self)->stacks.title));
        g_menu_prepend(self->destinations, label, "table.open-stacks");
    }
    gtk_widget_set_sensitive(GTK_WIDGET(self->open), g_menu_model_get_n_items(G_MENU_MODEL(self->destinations)) > 0);
    if (time != TL_NO_TIME)
        tl_document_set_cursor(tl_view_get_document(TL_VIEW(self)), time);
    tl_histogram_view_set_cursor(self->chart, time);
}

static void open_view(GSimpleAction *action, GVariant *id, gpointer data)
{
    TlDefaultView *self = data;
    const TlViewInfo *info = tl_view_info_find(g_variant_get_string(id, NULL));
    TlTarget target;
    gint64 time;
    TlTargetKinds kind = get_target(self, &target, &time);
    if (!info || !(info->accepts & kind))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(TlFilter) filter = NULL;
    if (kind == TL_TARGET_FILTER) {
        target.filter = filter = tl_table_overview_dup_event_filter(self->rows.overview, get_group_query(self), &error);
        if (!filter) {
            tl_show_toast(data, "%s", error->message);
            return;
        }
        target.type_names = (const char *const *)filter->type_names;
    }
    /* The other view must show the same times as this one, unless the row has its own. */
    if (!target.has_range && !target.has_event) {
        gint64 start, end;
        tl_view_get_range(data, &start, &end);
        tl_view_select_range(data, start, end);
    }
    tl_view_lead_to(data, info->id, &target);
}

/* The stacks of the group or row under the cursor. */
static void open_stacks(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlDefaultView *self = data;
    if (!get_table(self)->stacks.title || !self->rows.overview)
        return;
    TlTarget row;
    gint64 time, start, end;
    get_target(self, &row, &time);
    g_autoptr(TlFilter) filter = tl_filter_copy(self->rows.overview->filter);
    tl_filter_add_query(filter, get_group_query(self));
    tl_view_get_range(data, &start, &end);
    tl_view_select_range(data, start, end);
    tl_view_lead_to(data, tl_stacks_view_get_id(get_table(self)),
                    &(TlTarget){.filter = filter, .has_event = row.has_event, .position = row.position});
}

static void on_row_activated(TlDefaultView *self)
{
    if (!get_group_query(self)) {
        g_action_group_activate_action(G_ACTION_GROUP(self->actions), "open", g_variant_new_string("events"));
    } else if (!tl_view_is_updating(TL_VIEW(self))) {
        tl_filter_add_query(self->filter, get_group_query(self));
        set_lists_groups(self, FALSE);
    }
}

static void keep_value(GSimpleAction *action, GVariant *keeps, gpointer data)
{
    TlDefaultView *self = data;
    guint index, column = tl_grid_get_cursor_column(self->grid);
    const TlTable *page = tl_overview_grid_get_current(&self->rows, &index);
    if (!page || column == TL_GRID_NO_COLUMN)
        return;
    g_autoptr(GString) query = g_string_new(
        self->rows.overview->lists_changes ? tl_table_look_up(page, (int)index, "query").text : get_group_query(self));
    TlCell cell = tl_table_get_cell(page, index, column);
    if (query->len == 0)
        tl_cell_append_query(query, &cell, tl_table_get_columns(page)[column].key);
    if (!g_variant_get_boolean(keeps))
        g_string_append_c(g_string_prepend(query, "!("), ')');
    tl_filter_add_query(self->filter, query->str);
    tl_view_update(data);
}

/* Removing a group's filter goes back to the groups. */
static void remove_filter(GSimpleAction *action, GVariant *parts, gpointer data)
{
    TlDefaultView *self = data;
    if (g_variant_get_int32(parts) & TL_FILTER_WHERE && self->filter->where && !self->lists_groups &&
        self->keys->len > 0)
        set_lists_groups(self, TRUE);
    tl_filter_clear_parts(self->filter, g_variant_get_int32(parts));
    tl_view_update(data);
}

static void add_opening_query(TlDefaultView *self)
{
    if (get_table(self)->get_opening_query)
        tl_filter_add_query(self->filter, get_table(self)->get_opening_query(tl_view_get_trace(TL_VIEW(self))));
}

static void go_back(GSimpleAction *action, GVariant *unused, gpointer self)
{
    g_action_group_activate_action(G_ACTION_GROUP(TL_DEFAULT_VIEW(self)->actions), "remove",
                                   g_variant_new_int32(TL_FILTER_WHERE));
    add_opening_query(self);
    if (TL_DEFAULT_VIEW(self)->filter->where)
        tl_view_update(self);
}

static void clear_filters(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlDefaultView *self = data;
    gtk_editable_set_text(self->search, "");
    tl_view_select_range(data, TL_NO_TIME, TL_NO_TIME);
    g_action_group_activate_action(G_ACTION_GROUP(self->actions), "remove", g_variant_new_int32(TL_FILTER_ALL));
}

static void set_page(GSimpleAction *action, GVariant *page, gpointer self)
{
    set_lists_groups(self, g_str_equal(g_variant_get_string(page, NULL), "groups"));
}

static void toggle_key(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlDefaultView *self = data;
    gpointer column =
        (gpointer)find_column(get_table(self), g_action_get_name(G_ACTION(action)) + strlen(KEY_ACTION_PREFIX));
    if (!g_ptr_array_remove(self->keys, column))
        g_ptr_array_add(self->keys, column);
    set_lists_groups(self, TRUE);
}

static void set_measure(GSimpleAction *action, GVariant *key, gpointer data)
{
    TlDefaultView *self = data;
    self->measure = find_column(get_table(self), g_variant_get_string(key, NULL));
    set_lists_groups(self, self->lists_groups);
}

static void find(GSimpleAction *action, GVariant *unused, gpointer self)
{
    gtk_widget_grab_focus(GTK_WIDGET(TL_DEFAULT_VIEW(self)->search));
}

static gboolean write_rows(gpointer listed, TlSaving *saving, const TlTask *task, GError **error)
{
    g_autofree char *count = tl_text_dup_count(tl_result_get_count(listed));
    int fd = tl_saving_open(saving, error);
    saving->notice = g_strdup_printf(ngettext("Saved %s row", "Saved %s rows", tl_result_get_count(listed)), count);
    return fd >= 0 && tl_result_write(listed, TL_FORMAT_CSV, fd, saving->name, task, error);
}

static void export_rows(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlDefaultView *self = data;
    g_autofree char *ending = g_strdup_printf(".%s.csv", get_table(self)->name);
    g_autofree char *name = tl_document_dup_file_name(tl_view_get_document(data), ending);
    if (self->rows.overview)
        tl_save_file(self, &(TlSaveDialog){_("Save View as CSV"), name}, write_rows,
                     tl_result_ref(self->rows.overview->listed), (GDestroyNotify)tl_result_unref);
}

static void on_sort_changed(TlDefaultView *self)
{
    /* The header may still show the columns of the other page. */
    if (self->rows.overview->lists_groups != self->lists_groups)
        return;
    g_free(self->sort);
    self->sort = tl_overview_grid_dup_sort(&self->rows);
    tl_view_update(TL_VIEW(self));
}

static void on_range_chosen(TlView *view, gint64 start, gint64 end)
{
    tl_view_select_range(view, start, end);
    tl_view_update(view);
}

/* A target says anew which rows are wanted. */
static void go_to(TlView *view, const TlTarget *target)
{
    TlDefaultView *self = TL_DEFAULT_VIEW(view);
    const TlTableDefinition *table = get_table(self);
    const TlCatalog *catalog = tl_trace_get_catalog(tl_view_get_trace(view));
    guint32 process = target->thread ? tl_catalog_get_thread(catalog, target->thread)->process : target->process;
    guint32 own = table->subject == TL_ROW_PROCESS ? process : table->subject == TL_ROW_THREAD ? target->thread : 0;
    g_autofree char *query = NULL;
    tl_filter_clear_parts(self->filter, TL_FILTER_ALL);
    gtk_editable_set_text(self->search, "");
    if (target->has_row)
        tl_view_set_range(view, TL_NO_TIME, TL_NO_TIME);
    self->wanted = target->has_row ? target->row : own ? own : TL_NO_ROW;
    if (self->wanted == TL_NO_ROW && target->has_request && find_column(table, "request")) {
        query = g_strdup_printf("request == %" G_GUINT64_FORMAT, target->request);
    } else if (self->wanted == TL_NO_ROW && process) {
        tl_filter_set_process(self->filter, tl_view_get_trace(view), process);
        if (target->thread && find_column(table, "tid"))
            query = g_strdup_printf("tid == %" G_GINT64_FORMAT, tl_catalog_get_thread(catalog, target->thread)->tid);
    }
    if (target->filter) {
        tl_filter_free(self->filter);
        self->filter = tl_filter_copy(target->filter);
    }
    tl_filter_add_query(self->filter, query);
    tl_filter_add_query(self->filter, target->row_query);
    set_lists_groups(self, self->wanted == TL_NO_ROW);
}

/* Names that are no fitting columns are passed over. */
static void set_grouping(TlDefaultView *self, const char *group_by, const char *measure)
{
    g_auto(GStrv) keys = g_strsplit_set(group_by ? group_by : "", " ,", -1);
    g_ptr_array_set_size(self->keys, 0);
    for (char **key = keys; *key; key++) {
        const TlTableColumn *column = find_column(get_table(self), *key);
        if (column && can_group_by(column) && !g_ptr_array_find(self->keys, column, NULL))
            g_ptr_array_add(self->keys, (gpointer)column);
    }
    self->measure = find_column(get_table(self), measure);
    self->lists_groups = self->keys->len > 0;
}

static void save_state(TlView *view, GVariantDict *state)
{
    TlDefaultView *self = TL_DEFAULT_VIEW(view);
    g_autoptr(GString) group_by = dup_group_by(self);
    tl_filter_save_state(self->filter, state);
    g_variant_dict_insert(state, "listing", "(smsbms)", group_by->str, self->measure ? self->measure->key : NULL,
                          self->lists_groups, self->sort);
}

static void restore_state(TlView *view, GVariantDict *state)
{
    TlDefaultView *self = TL_DEFAULT_VIEW(view);
    const char *group_by, *measure, *sort;
    gboolean lists_groups;
    tl_filter_restore_state(self->filter, tl_view_get_trace(view), state);
    if (g_variant_dict_lookup(state, "listing", "(&sm&sbm&s)", &group_by, &measure, &lists_groups, &sort)) {
        set_grouping(self, group_by, measure);
        set_lists_groups(self, lists_groups);
        self->sort = g_strdup(sort);
    }
}

static void start(TlView *view)
{
    TlDefaultView *self = TL_DEFAULT_VIEW(view);
    const TlTableDefinition *table = get_table(self);
    for (const TlTableColumn *column = table->columns; column < table->columns + table->n_columns; column++) {
        g_autofree char *title = tl_column_dup_short_title(column);
        g_autofree char *action = g_strconcat("table." KEY_ACTION_PREFIX, column->key, NULL);
        if (column->role == TL_COLUMN_MEASURE)
            tl_menu_add_text(self->measures_menu, title, "table.measure", g_variant_new_string(column->key));
        if (!can_group_by(column))
            continue;
        g_action_map_add_action_entries(G_ACTION_MAP(self->actions),
                                        &(GActionEntry){strchr(action, '.') + 1, toggle_key, NULL, "false"}, 1, self);
        g_menu_append(self->keys_menu, title, action);
    }
    set_grouping(self, table->group_by, table->measure);
    add_opening_query(self);
    tl_widget_set_label(self->grid, _(table->title));
    tl_view_connect(self, tl_view_get_document(view), "clock-changed", G_CALLBACK(tl_view_update));
}

static gboolean grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(GTK_WIDGET(TL_DEFAULT_VIEW(widget)->grid));
}

static void dispose(GObject *object)
{
    TlDefaultView *self = TL_DEFAULT_VIEW(object);
    if (self->actions)
        g_signal_handlers_disconnect_by_data(self->grid, self);
    tl_overview_grid_clear(&self->rows);
    gtk_widget_insert_action_group(GTK_WIDGET(self), "table", NULL);
    g_clear_object(&self->actions);
    g_clear_pointer(&self->filter, tl_filter_free);
    g_clear_pointer(&self->keys, g_ptr_array_unref);
    g_clear_pointer(&self->sort, g_free);
    G_OBJECT_CLASS(tl_default_view_parent_class)->dispose(object);
}

static void tl_default_view_class_init(TlDefaultViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    TlViewClass *view_class = TL_VIEW_CLASS(class);
    G_OBJECT_CLASS(class)->dispose = dispose;
    widget_class->grab_focus = grab_focus;
    view_class->start = start;
    view_class->go_to = go_to;
    view_class->update_size = sizeof(Update);
    view_class->clear_update = clear_update;
    view_class->update_label = N_("Listing the rows…");
    view_class->shows_change = TRUE;
    view_class->prepare = prepare;
    view_class->run = run;
    view_class->show = show;
    view_class->failed = failed;
    view_class->save_state = save_state;
    view_class->restore_state = restore_state;
    g_type_ensure(TL_TYPE_GRID);
    g_type_ensure(TL_TYPE_HISTOGRAM_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("default-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, figures);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, chart);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, chips);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, search);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, pages);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, grouping);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, open);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, grid);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, destinations);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, keys_menu);
    gtk_widget_class_bind_template_child(widget_class, TlDefaultView, measures_menu);
}

static void tl_default_view_init(TlDefaultView *self)
{
    static const GActionEntry entries[] = {
        {"open", open_view, "s"},
        {"open-stacks", open_stacks},
        {"keep-value", keep_value, "b"},
        {"remove", remove_filter, "i"},
        {"back", go_back},
        {"clear", clear_filters},
        {"page", set_page, "s", "'rows'"},
        {"measure", set_measure, "s", "''"},
        {"find", find},
        {"export", export_rows},
    };
    g_autoptr(GMenu) menu = g_menu_new();
    self->actions = g_simple_action_group_new();
    self->filter = tl_filter_new();
    self->keys = g_ptr_array_new();
    self->wanted = TL_NO_ROW;
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
    gtk_widget_init_template(GTK_WIDGET(self));
    gtk_widget_insert_action_group(GTK_WIDGET(self), "table", G_ACTION_GROUP(self->actions));
    g_menu_append_section(menu, NULL, G_MENU_MODEL(self->destinations));
    g_menu_append(menu, _("Only This Value"), "table.keep-value(true)");
    g_menu_append(menu, _("Exclude This Value"), "table.keep-value(false)");
    tl_grid_set_menu(self->grid, G_MENU_MODEL(menu));
    tl_overview_grid_init(&self->rows, self->grid);
    tl_view_keep_property(TL_VIEW(self), "search", self->search, "text");
    tl_view_connect(self, self->search, "changed", G_CALLBACK(tl_view_update));
    tl_view_connect(self, self->search, "activate", G_CALLBACK(grab_focus));
    tl_view_connect(self, self->chart, "range-chosen", G_CALLBACK(on_range_chosen));
    tl_view_connect(self, self->grid, "sort-changed", G_CALLBACK(on_sort_changed));
    tl_view_connect(self, self->grid, "row-activated", G_CALLBACK(on_row_activated));
    tl_view_connect(self, self->grid, "selection-changed", G_CALLBACK(fill_destinations));
    tl_view_connect(self, self->grid, "menu-opening", G_CALLBACK(fill_destinations));
}

static const TlShortcut shortcuts[] = {
    {N_("Show the rows of a group, or the events of a row"), "Return", NULL},
    {N_("Back to all groups"), "<Alt>Left", "table.back"},
    {N_("Groups"), "<Control>1", "table.page::groups"},
    {N_("Rows"), "<Control>2", "table.page::rows"},
    {N_("Filter the rows"), "<Control>f", "table.find"},
    {N_("Only This Value"), "<Alt>v", "table.keep-value(true)"},
    {N_("Exclude This Value"), "<Alt>x", "table.keep-value(false)"},
    {N_("Clear the filters and the time selection"), "<Alt>BackSpace", "table.clear"},
    {N_("Open the events"), "<Alt>e", "table.open::events"},
    {N_("Open its stacks"), "<Alt>t", "table.open-stacks"},
    {N_("Open Any Stacks"), "<Alt>s", "table.open::any-stacks"},
    {N_("Open its CPU stacks"), "<Alt>p", "table.open::cpu-stacks"},
    {N_("Show it on the timeline"), "<Alt>l", "table.open::timeline"},
    {N_("Save View as CSV"), "<Control>s", "table.export"},
    {N_("Open another tab"), "<Control>n", "view.duplicate"},
    {N_("Update"), "F5", "view.update"},
    {0},
};

static gboolean has_processes(TlTrace *trace)
{
    return tl_trace_get_catalog(trace)->processes->len > 1;
}

const TlViewInfo *tl_default_view_new_info(const TlTableDefinition *table)
{
    gboolean lists_catalog = table->subject == TL_ROW_PROCESS || table->subject == TL_ROW_THREAD;
    g_autofree char *icon = g_strdup_printf("tl-%s-symbolic", table->name);
    g_autofree char *path = g_strdup_printf(TL_RESOURCES "/icons/scalable/actions/%s.svg", icon);
    TlViewInfo info = {
        .id = table->name,
        .title = table->title,
        .icon = g_resources_get_info(path, 0, NULL, NULL, NULL) ? g_intern_string(icon) : "tl-table-symbolic",
        .order = lists_catalog ? 20 : 95,
        .has_data = lists_catalog ? has_processes : NULL,
        .get_type = tl_default_view_get_type,
        .shortcuts = shortcuts,
        .accepts = TL_TARGET_RANGE | (find_column(table, "process") ? TL_TARGET_PROCESS : 0) |
                   (find_column(table, "process") && find_column(table, "tid") ? TL_TARGET_THREAD : 0) |
                   (find_column(table, "request") ? TL_TARGET_REQUEST : 0),
        .table = table,
    };
    return g_memdup2(&info, sizeof info);
}
