#include "app/events/type-list.h"

#include "app/grid/grid.h"
#include "app/view.h"
#include "base/text.h"
#include "query/regex.h"

enum {
    COLUMN_NAME,
    COLUMN_COUNT,
};

struct _TlTypeList {
    AdwBin parent_instance;

    GtkEditable *filter;
    TlGrid *grid;
    GtkLabel *summary;

    TlTrace *trace;
    const TlTypeColors *colors;
    GPtrArray *shown;     /* TlTypeName */
    GHashTable *selected; /* the same */
    gboolean filling;     /* the grid's selection is being set from ours */
    gboolean adding;      /* a click with Ctrl is under way */
};

G_DEFINE_FINAL_TYPE(TlTypeList, tl_type_list, ADW_TYPE_BIN)

static const TlTypeName *get_shown(TlTypeList *self, guint64 row)
{
    return g_ptr_array_index(self->shown, row);
}

static gboolean append_cell(gpointer data, guint64 row, guint column, GString *out)
{
    const TlTypeName *type = get_shown(data, row);
    g_autofree char *count = column == COLUMN_COUNT ? tl_text_dup_count(type->count) : NULL;

    g_string_append(out, count ? count : type->name);
    return TRUE;
}

static void style_row(gpointer data, guint64 row, TlGridRowStyle *style)
{
    TlTypeList *self = data;
    TlHue hue = self->colors ? tl_type_colors_find(self->colors, get_shown(self, row)->name) : TL_HUE_SLATE;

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

    gtk_label_set_text(self->summary, text);
}

static void show_selection(TlTypeList *self)
{
    self->filling = TRUE;
    tl_grid_unselect_all(self->grid);
    for (guint row = 0, first = 0; row <= self->shown->len; row++) {
        if (row < self->shown->len && g_hash_table_contains(self->selected, get_shown(self, row)))
            continue;
        tl_grid_select_rows(self->grid, first, row - first);
        first = row + 1;
    }
    self->filling = FALSE;
    show_summary(self);
}

static int compare_counts(gconstpointer a, gconstpointer b, gpointer descending)
{
    guint64 left = (*(const TlTypeName *const *)a)->count, right = (*(const TlTypeName *const *)b)->count;

    return ((left > right) - (left < right)) * (*(const gboolean *)descending ? -1 : 1);
}

static void list_types(TlTypeList *self)
{
    g_autoptr(TlRegex) regex = tl_regex_new(gtk_editable_get_text(self->filter), TL_INPUT_TYPE, NULL, NULL);
    guint count = tl_trace_get_n_names(self->trace);
    gboolean descending;
    guint sort = tl_grid_get_sort(self->grid, &descending);

    g_ptr_array_set_size(self->shown, 0);
    for (guint i = 0; i < count; i++) {
        const TlTypeName *type = tl_trace_get_name(self->trace, sort == COLUMN_NAME && descending ? count - 1 - i : i);

        if (!regex || tl_regex_match(regex, type->name, -1))
            g_ptr_array_add(self->shown, (gpointer)type);
    }
    if (sort == COLUMN_COUNT)
        g_ptr_array_sort_with_data(self->shown, compare_counts, &descending);
}

static void refill(TlTypeList *self)
{
    list_types(self);
    self->filling = TRUE;
    tl_grid_reset(self->grid, self->shown->len);
    show_selection(self);
}

static void on_selection_changed(TlTypeList *self)
{
    if (self->filling || !self->trace)
        return;

    g_autoptr(GArray) bands = tl_grid_dup_selection(self->grid);
    if (!self->adding)
        g_hash_table_remove_all(self->selected);
    for (guint row = 0; self->adding && row < self->shown->len; row++)
        g_hash_table_remove(self->selected, get_shown(self, row));
    self->adding = FALSE;
    for (guint i = 0; i < bands->len; i++) {
        const TlCellBand *band = &g_array_index(bands, TlCellBand, i);

        for (guint64 row = band->first_row; row < band->first_row + band->n_rows; row++)
            g_hash_table_add(self->selected, (gpointer)get_shown(self, row));
    }
    show_summary(self);
}

static gboolean on_event(GtkEventController *controller, GdkEvent *event, TlTypeList *self)
{
    GdkEventType type = gdk_event_get_event_type(event);
    gboolean is_space = type == GDK_KEY_PRESS && gdk_key_event_get_keyval(event) == GDK_KEY_space;

    if (type == GDK_BUTTON_PRESS || type == GDK_KEY_PRESS)
        self->adding = gdk_event_get_modifier_state(event) & GDK_CONTROL_MASK && (type == GDK_BUTTON_PRESS || is_space);
    return GDK_EVENT_PROPAGATE;
}

static void on_activate(TlTypeList *self)
{
    g_signal_emit_by_name(self, "activate");
}

/* Typing a filter and pressing Enter means its types, unless some of them have been picked. */
static void on_filter_activate(TlTypeList *self)
{
    self->adding = FALSE;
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
    g_clear_pointer(&self->shown, g_ptr_array_unref);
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

static void tl_type_list_init(TlTypeList *self)
{
    const TlGridColumn columns[] = {
        {_("Event Types"), TL_GRID_EXPAND | TL_GRID_KEEP_END | TL_GRID_SORTABLE, 80},
        {_("Count"), TL_GRID_NUMBER | TL_GRID_SORTABLE | TL_GRID_DESCENDING_FIRST},
    };
    GtkEventController *events = gtk_event_controller_legacy_new();

    gtk_widget_init_template(GTK_WIDGET(self));
    self->shown = g_ptr_array_new();
    self->selected = g_hash_table_new(NULL, NULL);
    tl_grid_set_selects_rows(self->grid, TRUE);
    tl_grid_set_columns(self->grid, columns, G_N_ELEMENTS(columns));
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

void tl_type_list_set_trace(TlTypeList *self, TlTrace *trace)
{
    g_auto(GStrv) names = self->trace ? tl_type_list_dup_selected(self) : g_new0(char *, 1);
    g_autoptr(TlTrace) old = self->trace;

    self->trace = tl_trace_ref(trace);
    set_selected(self, (const char *const *)names);
    list_types(self);
    self->filling = TRUE;
    tl_grid_set_n_rows(self->grid, self->shown->len);
    show_selection(self);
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
    self->filling = TRUE;
    for (guint row = 0; names && row < self->shown->len; row++) {
        if (g_hash_table_contains(self->selected, get_shown(self, row))) {
            tl_grid_set_cursor(self->grid, row, COLUMN_NAME);
            break;
        }
    }
    show_selection(self);
}
