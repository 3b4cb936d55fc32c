#include "app/stacks/stack-table.h"

#include "analysis/stacks/flame.h"
#include "app/job.h"
#include "app/stacks/stack-cells.h"
#include "app/widgets/dialogs.h"

#define HEADER_HEIGHT 30
#define LEAST_DRAG 3

struct _TlStackTable {
    AdwBin parent;
    TlGrid *grid;
    TlStackTree *tree; /* of `rows` */
    GArray *rows;
    TlStackFacts facts; /* that the columns were set for */
    gboolean has_columns;
    gboolean keeps_place;

    TlStackTree *wanted; /* of the outline to show */
    TlStackDirection direction;
    char *name; /* NULL for a list */
    guint max_depth;
    TlIdMap states;
    gboolean is_stale;

    graphene_rect_t when_bounds; /* as last drawn */
    int when_from;               /* buckets; -1 without a selection */
    int when_to;
};

G_DEFINE_FINAL_TYPE(TlStackTable, tl_stack_table, ADW_TYPE_BIN)

static guint name_activated, when_selected;

static const TlStackRow *get_row(TlStackTable *self, guint64 row)
{
    return self->rows && row < self->rows->len ? &g_array_index(self->rows, TlStackRow, row) : NULL;
}

static guint64 get_cursor_key(TlStackTable *self)
{
    const TlStackRow *row = get_row(self, tl_grid_get_cursor_row(self->grid));
    return row ? row->key : 0;
}

static gboolean append_cell(gpointer data, guint64 row, guint column, GString *out)
{
    TlStackTable *self = data;
    if (get_row(self, row))
        tl_stack_cell_append(self->tree, get_row(self, row), column, FALSE, out);
    return TRUE;
}

static gboolean read_cell(gpointer data, guint64 row, guint column, GString *out, GError **error)
{
    TlStackTable *self = data;
    if (get_row(self, row))
        tl_stack_cell_append(self->tree, get_row(self, row), column, TRUE, out);
    return TRUE;
}

static void style_row(gpointer data, guint64 index, TlGridRowStyle *style)
{
    TlStackTable *self = data;
    const TlStackRow *row = get_row(self, index);
    if (!row)
        return;
    float rgb[3];
    tl_flame_get_name_colour(tl_stack_tree_get_name(self->tree, row->name),
                             adw_style_manager_get_dark(adw_style_manager_get_default()), rgb);
    style->swatch = (GdkRGBA){rgb[0], rgb[1], rgb[2], 1};
    style->depth = row->depth;
    if (row->has_children && !self->max_depth)
        style->expander = row->is_open ? TL_GRID_EXPANDED : TL_GRID_COLLAPSED;
}

static gboolean draw_cell(gpointer data, guint64 row, guint column, const TlGridCanvas *canvas)
{
    TlStackTable *self = data;
    guint first, last;
    if (column == TL_STACK_CELL_WHEN)
        self->when_bounds = canvas->bounds;
    if (column == TL_STACK_CELL_WHEN && tl_stack_table_get_when(self, &first, &last)) {
        graphene_rect_t band = canvas->bounds;
        GdkRGBA shade = canvas->foreground;
        shade.alpha = 0.18F;
        band.origin.x += band.size.width * (float)first / TL_WHEN_BUCKETS;
        band.size.width *= (float)(last - first + 1) / TL_WHEN_BUCKETS;
        gtk_snapshot_append_color(canvas->snapshot, &shade, &band);
    }
    return get_row(self, row) && tl_stack_cell_draw(self->tree, get_row(self, row), column, canvas);
}

static const TlGridModel list_model = {append_cell, .style_row = style_row, .draw_cell = draw_cell,
                                       .read_cell = read_cell};
static const TlGridModel outline_model = {append_cell, .style_row = style_row, .draw_cell = draw_cell,
                                          .read_cell = read_cell, .is_tree = TRUE};

static void move_cursor_to(TlStackTable *self, guint64 key)
{
    for (guint i = 0; self->rows && i < self->rows->len; i++) {
        if (get_row(self, i)->key == key) {
            tl_grid_set_cursor(self->grid, i, TL_GRID_NO_COLUMN);
            return;
        }
    }
}

/* Takes `rows`. */
static void show_rows(TlStackTable *self, TlStackTree *tree, GArray *rows, guint64 cursor_key)
{
    gboolean stays = self->keeps_place && tree != self->tree && rows;
    guint64 top = tl_grid_get_top_row(self->grid);
    gboolean is_same = tree == self->tree && self->name && rows && rows->len > 0 && get_row(self, 0) &&
                       get_row(self, 0)->key == g_array_index(rows, TlStackRow, 0).key;
    TlStackTree *old = g_steal_pointer(&self->tree);
    self->tree = tree ? tl_stack_tree_ref(tree) : NULL;
    tl_stack_tree_unref(old);
    g_clear_pointer(&self->rows, g_array_unref);
    self->rows = rows;

    const TlStackFacts *facts = tree ? tl_stack_tree_get_facts(tree) : &self->facts;
    if (tree && (!self->has_columns || facts->metric != self->facts.metric || facts->is_diff != self->facts.is_diff))
        tl_stack_cells_install(self->grid, facts, self->name && !self->max_depth, !self->name);
    self->has_columns |= tree != NULL;
    self->facts = *facts;
    if (is_same) {
        tl_grid_set_n_rows(self->grid, rows->len);
        tl_grid_refresh(self->grid);
    } else {
        self->when_from = -1;
        tl_grid_reset(self->grid, rows ? rows->len : 0);
    }
    move_cursor_to(self, cursor_key);
    if (stays)
        tl_grid_set_top_row(self->grid, top);
}

typedef struct {
    const TlStackTree *tree;
    guint column;
    gboolean descending;
} Order;

static int compare_rows(gconstpointer a, gconstpointer b, gpointer data)
{
    const Order *order = data;
    return tl_stack_cell_compare(order->tree, order->descending ? b : a, order->descending ? a : b, order->column);
}

static GArray *dup_sorted(TlStackTable *self, const TlStackTree *tree, GArray *rows)
{
    Order order = {tree};
    order.column = tl_grid_get_sort(self->grid, &order.descending);
    if (!rows || order.column == TL_GRID_NO_COLUMN)
        return rows ? g_array_ref(rows) : NULL;
    /* A copy, because an export may be reading the rows. */
    GArray *sorted = g_array_copy(rows);
    g_array_sort_with_data(sorted, compare_rows, &order);
    return sorted;
}

static void sort(TlStackTable *self)
{
    show_rows(self, self->tree, dup_sorted(self, self->tree, self->rows), 0);
}

void tl_stack_table_set_list(TlStackTable *self, TlStackTree *tree, GArray *rows)
{
    show_rows(self, tree, dup_sorted(self, tree, rows), get_cursor_key(self));
}

void tl_stack_table_set_keeps_place(TlStackTable *self, gboolean keeps_place)
{
    self->keeps_place = keeps_place;
}

typedef struct {
    TlStackTree *tree;
    TlStackOutline outline;
    char *regex;  /* to find, or NULL */
    GArray *path; /* to the row after which to look */
    guint64 found;
} Listing;

static void free_listing(gpointer data)
{
    Listing *listing = data;
    tl_stack_tree_unref(listing->tree);
    tl_id_map_clear(&listing->outline.states);
    g_array_unref(listing->path);
    g_free(listing->regex);
    g_free(listing);
}

static gpointer list_outline(gpointer input, const TlTask *task, GError **error)
{
    Listing *listing = input;
    if (listing->regex) {
        g_autofree guint8 *matches = tl_stack_tree_dup_matches(listing->tree, listing->regex, error);
        if (!matches || !tl_stack_outline_find(&listing->outline, matches, listing->path, &listing->found, task, error))
            return NULL;
    }
    return tl_stack_outline_list(&listing->outline, task, error);
}

static void listed(gpointer owner, gpointer rows, gpointer input)
{
    TlStackTable *self = owner;
    Listing *listing = input;
    tl_id_map_clear(&self->states);
    self->states = listing->outline.states;
    listing->outline.states = (TlIdMap){0};
    show_rows(self, listing->tree, rows, listing->found ? listing->found : get_cursor_key(self));
    if (listing->regex && !listing->found)
        tl_show_toast(GTK_WIDGET(self), _("No frame here matches “%s”"), listing->regex);
}

static const TlJobKind outline_job = {list_outline, listed, NULL, free_listing, (GDestroyNotify)g_array_unref};

static void start_listing(TlStackTable *self, const char *regex, gboolean from_top)
{
    self->is_stale = FALSE;
    /* A new filter may have removed the frame. */
    guint32 name = self->wanted ? tl_stack_tree_find_name(self->wanted, self->name) : TL_NO_STACK_NAME;
    if (name == TL_NO_STACK_NAME) {
        tl_job_drop(self, &outline_job);
        show_rows(self, NULL, NULL, 0);
        return;
    }
    Listing listing = {
        tl_stack_tree_ref(self->wanted),
        {self->wanted, self->direction, name, self->max_depth, self->states},
        g_strdup(regex),
        g_array_new(FALSE, FALSE, sizeof(guint64)),
    };
    if (self->states.slots)
        listing.outline.states.slots =
            g_memdup2(self->states.slots, (self->states.mask + 1) * sizeof *self->states.slots);
    int row = regex && !from_top && get_cursor_key(self) ? (int)tl_grid_get_cursor_row(self->grid) : -1;
    for (; row >= 0; row = tl_stack_rows_find_parent(self->rows, row))
        g_array_prepend_vals(listing.path, &get_row(self, row)->key, 1);
    tl_job_start(self, &outline_job, _("Adding up the calls…"), g_memdup2(&listing, sizeof listing));
}

void tl_stack_table_set_outline(TlStackTable *self, TlStackTree *tree, TlStackDirection direction, const char *name,
                                guint max_depth)
{
    if (tree == self->wanted && g_strcmp0(name, self->name) == 0)
        return;
    if (!self->name)
        tl_grid_set_model(self->grid, &outline_model, self);
    g_clear_pointer(&self->wanted, tl_stack_tree_unref);
    g_free(self->name);
    self->wanted = tree ? tl_stack_tree_ref(tree) : NULL;
    self->name = g_strdup(name);
    self->direction = direction;
    self->max_depth = max_depth;
    self->is_stale = TRUE;
    if (gtk_widget_get_mapped(GTK_WIDGET(self)))
        start_listing(self, NULL, FALSE);
}

static void mapped(TlStackTable *self)
{
    if (self->is_stale)
        start_listing(self, NULL, FALSE);
}

static void set_row_state(TlStackTable *self, guint64 index, TlStackRowState state)
{
    const TlStackRow *row = get_row(self, index);
    if (!row || !row->has_children || self->max_depth)
        return;
    /* What was chosen below it would stand in the way. */
    for (guint64 i = index + 1; state > TL_ROW_OPEN && get_row(self, i) && get_row(self, i)->depth > row->depth; i++)
        tl_id_map_set(&self->states, get_row(self, i)->key, 0);
    tl_id_map_set(&self->states, row->key, state);
    start_listing(self, NULL, FALSE);
}

void tl_stack_table_set_state(TlStackTable *self, TlStackRowState state)
{
    guint64 row = tl_grid_get_cursor_row(self->grid);
    set_row_state(self, row != TL_GRID_NO_ROW ? row : 0, state);
}

static void toggle_row(TlStackTable *self, guint64 row)
{
    if (get_row(self, row))
        set_row_state(self, row, get_row(self, row)->is_open ? TL_ROW_CLOSED : TL_ROW_OPEN);
}

static void activate_row(TlStackTable *self, guint64 row)
{
    if (self->name && !self->max_depth)
        toggle_row(self, row);
    else
        g_signal_emit(self, name_activated, 0);
}

/* Space opens a row, or steps into one that is open, so that holding it follows the largest calls. */
static gboolean press_space(TlStackTable *self, GdkModifierType state)
{
    guint64 index = tl_grid_get_cursor_row(self->grid);
    const TlStackRow *row = get_row(self, index);
    if (!row || !self->name || self->max_depth)
        return GDK_EVENT_PROPAGATE;
    if (state & GDK_SHIFT_MASK && row->is_open)
        set_row_state(self, index, TL_ROW_CLOSED);
    else if (state & GDK_SHIFT_MASK)
        tl_grid_set_cursor(self->grid, MAX(0, tl_stack_rows_find_parent(self->rows, index)), TL_GRID_NO_COLUMN);
    else if (row->is_open)
        tl_grid_set_cursor(self->grid, index + 1, TL_GRID_NO_COLUMN);
    else
        set_row_state(self, index, TL_ROW_OPEN);
    return GDK_EVENT_STOP;
}

static void select_when(TlStackTable *self, int from, int to)
{
    self->when_from = from;
    self->when_to = to;
    tl_grid_refresh(self->grid);
    g_signal_emit(self, when_selected, 0);
}

/* Until a range is selected, the plain arrows still lead to the next column. */
static gboolean press_when_key(TlStackTable *self, guint key, GdkModifierType state)
{
    int step = key == GDK_KEY_Right ? 1 : key == GDK_KEY_Left ? -1 : 0, last = TL_WHEN_BUCKETS - 1;
    int reach = CLAMP(self->when_to + step, 0, last);
    gboolean has_range = self->when_from >= 0, extends = state & GDK_SHIFT_MASK;
    if (has_range && key == GDK_KEY_Escape)
        select_when(self, -1, -1);
    else if (has_range && (key == GDK_KEY_Return || key == GDK_KEY_KP_Enter))
        gtk_widget_activate_action(GTK_WIDGET(self), "stacks.set-range", NULL);
    else if (has_range && step != 0)
        select_when(self, extends ? self->when_from : reach, reach);
    else if (extends && step != 0)
        select_when(self, step > 0 ? 0 : last, step > 0 ? 0 : last);
    else
        return GDK_EVENT_PROPAGATE;
    return GDK_EVENT_STOP;
}

static gboolean press_key(TlStackTable *self, guint key, guint code, GdkModifierType state)
{
    if (state & (GDK_CONTROL_MASK | GDK_ALT_MASK) || GTK_IS_POPOVER(gtk_widget_get_last_child(GTK_WIDGET(self->grid))))
        return GDK_EVENT_PROPAGATE;
    if (key == GDK_KEY_space)
        return press_space(self, state);
    return tl_grid_get_cursor_column(self->grid) == TL_STACK_CELL_WHEN && press_when_key(self, key, state);
}

void tl_stack_table_find(TlStackTable *self, const char *regex, gboolean from_top)
{
    if (self->name && !self->max_depth) {
        start_listing(self, regex, from_top);
        return;
    }
    g_autofree guint8 *matches = self->rows ? tl_stack_tree_dup_matches(self->tree, regex, NULL) : NULL;
    guint64 first = from_top || !get_cursor_key(self) ? 0 : tl_grid_get_cursor_row(self->grid) + 1;
    for (guint i = 0; matches && i < self->rows->len; i++) {
        guint64 row = (first + i) % self->rows->len;
        if (matches[get_row(self, row)->name]) {
            tl_grid_set_cursor(self->grid, row, TL_GRID_NO_COLUMN);
            return;
        }
    }
    tl_show_toast(GTK_WIDGET(self), _("No frame here matches “%s”"), regex);
}

static int find_bucket(TlStackTable *self, double x)
{
    double bucket = (x - self->when_bounds.origin.x) / self->when_bounds.size.width * TL_WHEN_BUCKETS;
    return (int)CLAMP(bucket, 0, TL_WHEN_BUCKETS - 1);
}

static void begin_drag(TlStackTable *self)
{
    if (self->when_from >= 0)
        select_when(self, -1, -1);
}

static void drag(TlStackTable *self, double dx, double dy, GtkGestureDrag *gesture)
{
    double x, y;
    gtk_gesture_drag_get_start_point(gesture, &x, &y);
    if (y < HEADER_HEIGHT || (self->when_from < 0 && ABS(dx) < LEAST_DRAG) || self->when_bounds.size.width <= 0 ||
        x < self->when_bounds.origin.x - 2 * LEAST_DRAG ||
        x > self->when_bounds.origin.x + self->when_bounds.size.width + 2 * LEAST_DRAG)
        return;
    gtk_gesture_set_state(GTK_GESTURE(gesture), GTK_EVENT_SEQUENCE_CLAIMED);
    select_when(self, find_bucket(self, x), find_bucket(self, x + dx));
}

gboolean tl_stack_table_get_when(TlStackTable *self, guint *first, guint *last)
{
    *first = MIN(self->when_from, self->when_to);
    *last = MAX(self->when_from, self->when_to);
    return self->when_from >= 0;
}

TlGrid *tl_stack_table_get_grid(TlStackTable *self)
{
    return self->grid;
}

TlStackTree *tl_stack_table_get_tree(TlStackTable *self)
{
    return self->tree;
}

GArray *tl_stack_table_get_rows(TlStackTable *self)
{
    return self->rows;
}

gboolean tl_stack_table_is_outline(TlStackTable *self)
{
    return self->name != NULL;
}

GArray *tl_stack_table_dup_selected(TlStackTable *self)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GArray) bands = tl_grid_dup_selection(self->grid);
    for (guint i = 0; i < bands->len; i++) {
        const TlCellBand *band = &g_array_index(bands, TlCellBand, i);
        for (guint row = band->first_row; row < band->first_row + band->n_rows && get_row(self, row); row++)
            g_array_append_val(rows, row);
    }
    return rows;
}

GStrv tl_stack_table_dup_chain(TlStackTable *self, guint row)
{
    return tl_stack_rows_dup_chain(self->tree, self->rows, row, self->direction);
}

static gboolean grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(GTK_WIDGET(TL_STACK_TABLE(widget)->grid));
}

static void dispose(GObject *object)
{
    TlStackTable *self = TL_STACK_TABLE(object);
    if (self->grid)
        tl_grid_set_model(g_steal_pointer(&self->grid), NULL, NULL);
    g_clear_pointer(&self->tree, tl_stack_tree_unref);
    g_clear_pointer(&self->wanted, tl_stack_tree_unref);
    g_clear_pointer(&self->rows, g_array_unref);
    g_clear_pointer(&self->name, g_free);
    tl_id_map_clear(&self->states);
    G_OBJECT_CLASS(tl_stack_table_parent_class)->dispose(object);
}

static void tl_stack_table_class_init(TlStackTableClass *class)
{
    G_OBJECT_CLASS(class)->dispose = dispose;
    GTK_WIDGET_CLASS(class)->grab_focus = grab_focus;
    name_activated = g_signal_new("name-activated", TL_TYPE_STACK_TABLE, 0, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    when_selected = g_signal_new("when-selected", TL_TYPE_STACK_TABLE, 0, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void tl_stack_table_init(TlStackTable *self)
{
    self->when_from = -1;
    self->grid = TL_GRID(tl_grid_new());
    tl_grid_set_model(self->grid, &list_model, self);
    adw_bin_set_child(ADW_BIN(self), g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->grid, "hexpand", TRUE,
                                                  "vexpand", TRUE, NULL));
    g_signal_connect(self, "map", G_CALLBACK(mapped), NULL);
    g_signal_connect_swapped(self->grid, "sort-changed", G_CALLBACK(sort), self);
    g_signal_connect_swapped(self->grid, "row-toggled", G_CALLBACK(toggle_row), self);
    g_signal_connect_swapped(self->grid, "row-activated", G_CALLBACK(activate_row), self);

    GtkEventController *controllers[] = {gtk_event_controller_key_new(), GTK_EVENT_CONTROLLER(gtk_gesture_drag_new())};
    g_signal_connect_swapped(controllers[0], "key-pressed", G_CALLBACK(press_key), self);
    g_signal_connect_swapped(controllers[1], "drag-begin", G_CALLBACK(begin_drag), self);
    g_signal_connect_swapped(controllers[1], "drag-update", G_CALLBACK(drag), self);
    for (guint i = 0; i < G_N_ELEMENTS(controllers); i++) {
        gtk_event_controller_set_propagation_phase(controllers[i], GTK_PHASE_CAPTURE);
        gtk_widget_add_controller(GTK_WIDGET(self->grid), controllers[i]);
    }
}
