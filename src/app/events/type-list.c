#include "app/events/type-list.h"

#include "analysis/excerpt.h"
#include "analysis/info/types.h"
#include "app/compare/changes.h"
#include "app/grid/grid.h"
#include "base/text.h"
#include "query/filter/regex.h"

enum {
    COLUMN_NAME,
    COLUMN_COUNT,
    COLUMN_CHANGE,
};

/* A type, or the heading of a provider's types. */
typedef struct {
    const TlTypeName *type; /* the first of them, for a heading */
    guint n_members;        /* the lines under a heading; 0 for a type */
    guint64 count;
    guint skip; /* the length of "Provider/", under a heading */
    double now; /* the count within the selection, and the baseline's, both scaled */
    double before;
} Line;

struct _TlTypeList {
    AdwBin parent_instance;

    GtkEditable *filter;
    TlGrid *grid;
    GtkLabel *summary;

    TlTrace *trace;
    TlView *view;     /* the one that it is in, once it follows the baseline */
    TlTable *changes; /* the table of types, compared; or NULL */
    const TlTypeColors *colors;
    GArray *shown;        /* Line */
    GHashTable *selected; /* TlTypeName */
    gboolean filling;     /* the grid's selection is being set from ours */
    gboolean adding;      /* a click with Ctrl is under way */
    gboolean extending;   /* or a click or key with Shift */
};

G_DEFINE_FINAL_TYPE(TlTypeList, tl_type_list, ADW_TYPE_BIN)

static Line *get_line(TlTypeList *self, guint64 row)
{
    return &g_array_index(self->shown, Line, row);
}

/* NULL for a heading. */
static const TlTypeName *get_shown(TlTypeList *self, guint64 row)
{
    return get_line(self, row)->n_members == 0 ? get_line(self, row)->type : NULL;
}

/* A heading is selected when all its types are. */
static gboolean is_selected(TlTypeList *self, guint64 row)
{
    guint n_members = get_line(self, row)->n_members;

    for (guint64 i = row + (n_members > 0); i <= row + n_members; i++) {
        if (!g_hash_table_contains(self->selected, get_shown(self, i)))
            return FALSE;
    }
    return TRUE;
}

static gboolean append_cell(gpointer data, guint64 row, guint column, GString *out)
{
    const Line *line = get_line(data, row);
    g_autofree char *count = column == COLUMN_COUNT    ? tl_text_dup_count(line->count)
                             : column == COLUMN_CHANGE ? tl_change_dup_ratio(line->now, line->before)
                                                       : NULL;

    g_string_append(out, count ? count : line->n_members > 0 ? line->type->provider : line->type->name);
    return TRUE;
}

static void style_row(gpointer data, guint64 row, TlGridRowStyle *style)
{
    TlTypeList *self = data;
    const Line *line = get_line(self, row);
    TlHue hue = self->colors ? tl_type_colors_find(self->colors, line->type->name) : TL_HUE_SLATE;

    style->bold = line->n_members > 0;
    if (style->bold)
        return;
    style->skip = line->skip;
    style->swatch = tl_palette_get(hue);
    if (hue == TL_HUE_SLATE)
        style->swatch.alpha = 0.25F;
}

static const TlGridModel model = {.append_cell = append_cell, .style_row = style_row};

static void show_summary(TlTypeList *self)
{
    guint total = tl_trace_get_n_names(self->trace), n_selected = g_hash_table_size(self->selected);
    g_autofree char *all = tl_text_dup_count(total);
    g_autofree char *some = tl_text_dup_count(n_selected);
    g_autofree char *text =
        n_selected == 0 ? g_strdup_printf(ngettext("%s type", "%s types", total), all)
                        : g_strdup_printf(ngettext("%s of %s selected", "%s of %s selected", n_selected), some, all);

    guint n_gone = 0;

    for (guint row = 0; self->changes && row < tl_table_get_n_rows(self->changes); row++)
        n_gone += !tl_trace_find_name(self->trace, tl_table_look_up(self->changes, (int)row, "name").text);

    g_autofree char *gone = g_strdup_printf(_("%s, %u more in the baseline"), text, n_gone);
    gtk_label_set_text(self->summary, n_gone > 0 && n_selected == 0 ? gone : text);
}

static void show_selection(TlTypeList *self)
{
    self->filling = TRUE;
    tl_grid_unselect_all(self->grid);
    for (guint row = 0, first = 0; row <= self->shown->len; row++) {
        if (row < self->shown->len && is_selected(self, row))
            continue;
        tl_grid_select_rows(self->grid, first, row - first);
        first = row + 1;
    }
    self->filling = FALSE;
    show_summary(self);
}

static int compare_counts(gconstpointer a, gconstpointer b, gpointer descending)
{
    guint64 left = ((const Line *)a)->count, right = ((const Line *)b)->count;

    return ((left > right) - (left < right)) * (*(const gboolean *)descending ? -1 : 1);
}

static int compare_changes(gconstpointer a, gconstpointer b, gpointer descending)
{
    double left = ((const Line *)a)->now - ((const Line *)a)->before;
    double right = ((const Line *)b)->now - ((const Line *)b)->before;

    return ((left > right) - (left < right)) * (*(const gboolean *)descending ? -1 : 1);
}

static void add_changes(TlTypeList *self)
{
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);

    for (int row = 0; row < (int)tl_table_get_n_rows(self->changes); row++)
        g_hash_table_insert(rows, (gpointer)tl_table_look_up(self->changes, row, "name").text,
                            GINT_TO_POINTER(row + 1));
    for (guint i = 0; i < self->shown->len; i++) {
        Line *line = get_line(self, i);

        for (guint member = i + (line->n_members > 0); member <= i + line->n_members; member++) {
            int row = GPOINTER_TO_INT(g_hash_table_lookup(rows, get_line(self, member)->type->name)) - 1;
            TlCell now = tl_table_look_up(self->changes, row, "count");
            TlCell before = tl_table_look_up(self->changes, row, "count_baseline");
            long double number;

            line->now += tl_cell_get_number(&now, &number) ? (double)number : 0;
            line->before += tl_cell_get_number(&before, &number) ? (double)number : 0;
        }
    }
}

/* `heading` is the row of the last one, or -1. */
static void add_under_heading(TlTypeList *self, const TlTypeName *type, int *heading)
{
    gsize length = type->provider ? strlen(type->provider) : 0;
    gboolean has_prefix = length > 0 && g_str_has_prefix(type->name, type->provider) && type->name[length] == '/';

    if (!has_prefix) {
        *heading = -1;
    } else if (*heading == -1 || !g_str_equal(get_line(self, *heading)->type->provider, type->provider)) {
        *heading = (int)self->shown->len;
        g_array_append_vals(self->shown, &(Line){type}, 1);
    }
    if (has_prefix) {
        get_line(self, *heading)->n_members++;
        get_line(self, *heading)->count += type->count;
    }
    g_array_append_vals(self->shown, &((Line){type, .count = type->count, .skip = has_prefix ? length + 1 : 0}), 1);
}

static void list_types(TlTypeList *self)
{
    g_autoptr(TlRegex) regex = tl_regex_new(gtk_editable_get_text(self->filter), TL_INPUT_TYPE, NULL, NULL);
    guint count = tl_trace_get_n_names(self->trace);
    gboolean descending;
    guint sort = tl_grid_get_sort(self->grid, &descending);
    int heading = -1;

    g_array_set_size(self->shown, 0);
    for (guint i = 0; i < count; i++) {
        const TlTypeName *type = tl_trace_get_name(self->trace, sort == COLUMN_NAME && descending ? count - 1 - i : i);

        if (regex && !tl_regex_match(regex, type->name, -1))
            continue;
        if (sort == COLUMN_COUNT || sort == COLUMN_CHANGE)
            g_array_append_vals(self->shown, &((Line){type, .count = type->count}), 1);
        else
            add_under_heading(self, type, &heading);
    }
    if (self->changes)
        add_changes(self);
    if (sort == COLUMN_COUNT || sort == COLUMN_CHANGE)
        g_array_sort_with_data(self->shown, sort == COLUMN_COUNT ? compare_counts : compare_changes, &descending);
}

static void refill(TlTypeList *self)
{
    list_types(self);
    self->filling = TRUE;
    tl_grid_reset(self->grid, self->shown->len);
    show_selection(self);
}

static void select_members(TlTypeList *self, guint64 heading, gboolean selects)
{
    for (guint64 row = heading + 1; row <= heading + get_line(self, heading)->n_members; row++) {
        if (selects)
            g_hash_table_add(self->selected, (gpointer)get_shown(self, row));
        else
            g_hash_table_remove(self->selected, get_shown(self, row));
    }
}

static void on_selection_changed(TlTypeList *self)
{
    if (self->filling || !self->trace)
        return;

    guint64 cursor = tl_grid_get_cursor_row(self->grid);
    gboolean on_heading = cursor < self->shown->len && !get_shown(self, cursor) && !self->extending;
    gboolean drops = on_heading && self->adding && is_selected(self, cursor);
    g_autoptr(GArray) bands = tl_grid_dup_selection(self->grid);
    gboolean takes = FALSE;

    if (!self->adding)
        g_hash_table_remove_all(self->selected);
    for (guint row = 0; self->adding && row < self->shown->len; row++)
        g_hash_table_remove(self->selected, get_shown(self, row));
    self->adding = FALSE;
    for (guint i = 0; i < bands->len; i++) {
        const TlCellBand *band = &g_array_index(bands, TlCellBand, i);

        for (guint64 row = band->first_row; row < band->first_row + band->n_rows; row++) {
            takes |= on_heading && row == cursor;
            if (get_shown(self, row))
                g_hash_table_add(self->selected, (gpointer)get_shown(self, row));
        }
    }
    if (takes || drops)
        select_members(self, cursor, !drops);
    /* A range that is being extended is left to the grid, which must be able to shrink it again. */
    if (self->extending)
        show_summary(self);
    else
        show_selection(self);
}

static gboolean on_event(GtkEventController *controller, GdkEvent *event, TlTypeList *self)
{
    GdkEventType type = gdk_event_get_event_type(event);
    gboolean is_space = type == GDK_KEY_PRESS && gdk_key_event_get_keyval(event) == GDK_KEY_space;

    if (type == GDK_BUTTON_PRESS || type == GDK_KEY_PRESS) {
        self->adding = gdk_event_get_modifier_state(event) & GDK_CONTROL_MASK && (type == GDK_BUTTON_PRESS || is_space);
        self->extending = (gdk_event_get_modifier_state(event) & GDK_SHIFT_MASK) != 0;
    } else if (type == GDK_MOTION_NOTIFY && gdk_event_get_modifier_state(event) & GDK_BUTTON1_MASK) {
        self->extending = TRUE;
    }
    return GDK_EVENT_PROPAGATE;
}

static void on_activate(TlTypeList *self)
{
    g_signal_emit_by_name(self, "activate");
}

/* Typing a filter and pressing Enter means its types, unless some of them have been picked. */
static void on_filter_activate(TlTypeList *self)
{
    self->adding = self->extending = FALSE;
    if (tl_grid_count_selected_cells(self->grid) == 0)
        tl_grid_select_all(self->grid);
    on_activate(self);
}

static gboolean grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(GTK_WIDGET(TL_TYPE_LIST(widget)->filter));
}

static void dispose(GObject *object)
{
    TlTypeList *self = TL_TYPE_LIST(object);

    if (self->grid)
        tl_grid_set_model(self->grid, NULL, NULL);
    gtk_widget_dispose_template(GTK_WIDGET(self), TL_TYPE_TYPE_LIST);
    g_clear_pointer(&self->changes, tl_table_unref);
    g_clear_pointer(&self->shown, g_array_unref);
    g_clear_pointer(&self->selected, g_hash_table_unref);
    g_clear_pointer(&self->trace, tl_trace_unref);
    G_OBJECT_CLASS(tl_type_list_parent_class)->dispose(object);
}

static void tl_type_list_class_init(TlTypeListClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->dispose = dispose;
    widget_class->grab_focus = grab_focus;
    g_type_ensure(TL_TYPE_GRID);
    g_signal_new("activate", TL_TYPE_TYPE_LIST, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("events-types.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlTypeList, filter);
    gtk_widget_class_bind_template_child(widget_class, TlTypeList, grid);
    gtk_widget_class_bind_template_child(widget_class, TlTypeList, summary);
}

static void set_columns(TlTypeList *self)
{
    const TlGridColumn columns[] = {
        {_("Event Types"), TL_GRID_EXPAND | TL_GRID_KEEP_END | TL_GRID_SORTABLE, 80},
        {_("Count"), TL_GRID_NUMBER | TL_GRID_SORTABLE | TL_GRID_DESCENDING_FIRST},
        {_("Change"), TL_GRID_NUMBER | TL_GRID_SORTABLE | TL_GRID_DESCENDING_FIRST, 0,
         _("How the count within the time selection differs from the baseline")},
    };

    tl_grid_set_columns(self->grid, columns, G_N_ELEMENTS(columns) - !self->changes);
}

static void tl_type_list_init(TlTypeList *self)
{
    GtkEventController *events = gtk_event_controller_legacy_new();

    gtk_widget_init_template(GTK_WIDGET(self));
    self->shown = g_array_new(FALSE, FALSE, sizeof(Line));
    self->selected = g_hash_table_new(NULL, NULL);
    tl_grid_set_selects_rows(self->grid, TRUE);
    set_columns(self);
    tl_grid_set_model(self->grid, &model, self);
    tl_grid_set_empty_text(self->grid, NULL, _("No event type matches."));
    gtk_event_controller_set_propagation_phase(events, GTK_PHASE_CAPTURE);
    gtk_widget_add_controller(GTK_WIDGET(self->grid), events);
    g_signal_connect(events, "event", G_CALLBACK(on_event), self);
    g_signal_connect_swapped(self->filter, "changed", G_CALLBACK(refill), self);
    g_signal_connect_swapped(self->filter, "activate", G_CALLBACK(on_filter_activate), self);
    g_signal_connect_swapped(self->grid, "sort-changed", G_CALLBACK(refill), self);
    g_signal_connect_swapped(self->grid, "selection-changed", G_CALLBACK(on_selection_changed), self);
    g_signal_connect_swapped(self->grid, "row-activated", G_CALLBACK(on_activate), self);
}

static void set_selected(TlTypeList *self, const char *const *names)
{
    g_hash_table_remove_all(self->selected);
    for (guint i = 0; names ? names[i] != NULL : i < tl_trace_get_n_names(self->trace); i++) {
        const TlTypeName *type = names ? tl_trace_find_name(self->trace, names[i]) : tl_trace_get_name(self->trace, i);

        if (type)
            g_hash_table_add(self->selected, (gpointer)type);
    }
}

GStrv tl_type_names_rebind(const char *const *names, TlTrace *from, TlTrace *to)
{
    if (!names)
        return NULL;

    g_autofree guint8 *chosen = g_malloc0(tl_trace_get_n_names(to) + 1);
    g_autoptr(GStrvBuilder) renamed = g_strv_builder_new();
    for (; *names; names++) {
        const TlTypeName *old = tl_trace_find_name(from, *names);

        if (!old)
            g_strv_builder_add(renamed, *names);
        for (guint i = 0; old && i < old->n_types; i++) {
            guint32 index = old->types[i] < tl_trace_get_n_types(to) ? tl_trace_get_type(to, old->types[i])->name_index
                                                                     : TL_NO_NAME;

            if (index != TL_NO_NAME && !chosen[index]) {
                chosen[index] = TRUE;
                g_strv_builder_add(renamed, tl_trace_get_name(to, index)->name);
            }
        }
    }
    return g_strv_builder_end(renamed);
}

void tl_type_list_set_trace(TlTypeList *self, TlTrace *trace)
{
    g_auto(GStrv) names = self->trace ? tl_type_list_dup_selected(self) : g_new0(char *, 1);
    g_autoptr(TlTrace) old = self->trace;
    g_auto(GStrv) renamed = tl_type_names_rebind((const char *const *)names, old, trace);

    self->trace = tl_trace_ref(trace);
    set_selected(self, (const char *const *)renamed);
    list_types(self);
    self->filling = TRUE;
    tl_grid_set_n_rows(self->grid, self->shown->len);
    show_selection(self);
}

typedef struct {
    TlTrace *trace;
    TlFilter filter;
    TlBaseline baseline;
} Comparison;

static void free_comparison(gpointer data)
{
    tl_trace_unref(((Comparison *)data)->trace);
    tl_baseline_clear(&((Comparison *)data)->baseline);
    g_free(data);
}

static gpointer compare_counts_with_baseline(gpointer input, const TlTask *task, GError **error)
{
    const Comparison *asked = input;
    g_autoptr(TlFilter) other = tl_baseline_dup_filter(&asked->baseline, asked->trace, &asked->filter, NULL);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(TlTable) types = tl_types_list(asked->trace, &asked->filter, task, error);
    g_autoptr(TlTable) before = types ? tl_types_list(asked->baseline.trace, other, task, error) : NULL;
    TlQuery scaling = {0};

    return before &&
                   tl_baseline_scale_query(&asked->baseline, &tl_types_table, asked->trace, &asked->filter, &scaling,
                                           notes, task, error) &&
                   tl_baseline_compare_tables(asked->trace, &types, before, &scaling, task, error)
               ? g_steal_pointer(&types)
               : NULL;
}

static void show_changes(gpointer owner, gpointer changes, gpointer input)
{
    TlTypeList *self = owner;
    g_autoptr(TlTable) old = self->changes;

    self->changes = changes;
    self->filling = TRUE;
    if (!old != !changes) {
        gboolean descending;
        guint sort = tl_grid_get_sort(self->grid, &descending);

        set_columns(self);
        tl_grid_set_sort(self->grid, sort == COLUMN_CHANGE ? COLUMN_COUNT : sort, descending);
    }
    list_types(self);
    tl_grid_set_n_rows(self->grid, self->shown->len);
    show_selection(self);
    tl_grid_refresh(self->grid);
}

static void update_changes(TlTypeList *self)
{
    static const TlJobKind job = {compare_counts_with_baseline, show_changes, NULL, free_comparison,
                                  (GDestroyNotify)tl_table_unref};
    const TlBaseline *baseline = tl_document_get_baseline(tl_view_get_document(self->view));

    tl_job_drop(self, &job);
    if (!baseline->trace) {
        if (self->changes)
            show_changes(self, NULL, NULL);
        return;
    }

    Comparison asked = {tl_trace_ref(tl_view_get_trace(self->view)), {.tid = -1}, tl_baseline_copy(baseline)};
    if (!tl_view_get_selection(self->view, &asked.filter.start, &asked.filter.end))
        asked.filter.start = asked.filter.end = TL_NO_TIME;
    tl_job_start(self, &job, NULL, g_memdup2(&asked, sizeof asked));
}

void tl_type_list_follow_baseline(TlTypeList *self, TlView *view)
{
    self->view = view;
    tl_view_connect(self, view, "selection-changed", G_CALLBACK(update_changes));
    tl_view_connect(self, tl_view_get_document(view), "baseline-changed", G_CALLBACK(update_changes));
    tl_view_connect(self, tl_view_get_document(view), "trace-changed", G_CALLBACK(update_changes));
    update_changes(self);
}

void tl_type_list_set_colors(TlTypeList *self, const TlTypeColors *colors)
{
    self->colors = colors;
    tl_grid_refresh(self->grid);
}

GStrv tl_type_list_dup_selected(TlTypeList *self)
{
    guint count = tl_trace_get_n_names(self->trace);

    if (count > 0 && g_hash_table_size(self->selected) == count)
        return NULL;

    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < count; i++) {
        if (g_hash_table_contains(self->selected, tl_trace_get_name(self->trace, i)))
            g_strv_builder_add(names, tl_trace_get_name(self->trace, i)->name);
    }
    return g_strv_builder_end(names);
}

void tl_type_list_select(TlTypeList *self, const char *const *names)
{
    g_auto(GStrv) old = tl_type_list_dup_selected(self);

    if (old && names ? g_strv_equal((const char *const *)old, names) : !old && !names)
        return;
    set_selected(self, names);
    gboolean is_hidden = names && *names;
    for (guint row = 0; is_hidden && row < self->shown->len; row++)
        is_hidden = !g_hash_table_contains(self->selected, get_shown(self, row));
    if (is_hidden)
        gtk_editable_set_text(self->filter, "");
    self->filling = TRUE;
    for (guint row = 0; names && row < self->shown->len; row++) {
        if (g_hash_table_contains(self->selected, get_shown(self, row))) {
            tl_grid_set_cursor(self->grid, row, COLUMN_NAME);
            break;
        }
    }
    show_selection(self);
}
