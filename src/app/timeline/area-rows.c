/* Which tracks have rows, and where those lie. */
#include "app/timeline/area-private.h"

#include "base/search.h"

#define LINE 22
#define LANE 18
#define MOST_PROXIES 100
#define SCROLLBAR_WIDTH 14
#define LEAST_NAMES_WIDTH 90

enum {
    MATCHES = 1 << 0,
    HOLDS_MATCH = 1 << 1,
    IS_IN_MATCH = 1 << 2,
};

GdkRectangle tl_area_get_plot(TlTimelineArea *self)
{
    int width = gtk_widget_get_width(GTK_WIDGET(self)), top = tl_area_get_overview_height(self) + TL_RULER_HEIGHT;
    int left = MAX(MIN(self->names_width, width * 2 / 5), LEAST_NAMES_WIDTH);
    return (GdkRectangle){left, top, MAX(width - left - SCROLLBAR_WIDTH, 1),
                          MAX(gtk_widget_get_height(GTK_WIDGET(self)) - top, 0)};
}

gboolean tl_area_is_unfolded(TlTimelineArea *self, const TlTimelineTrack *track)
{
    gpointer chosen = g_hash_table_lookup(self->folds, &track->key);
    return chosen != NULL ? GPOINTER_TO_INT(chosen) - 1 : track->starts_unfolded && !self->is_compact;
}

static void set_fold(TlTimelineArea *self, const TlTimelineTrack *track, gboolean unfolded)
{
    g_hash_table_insert(self->folds, g_memdup2(&track->key, sizeof track->key), GINT_TO_POINTER(1 + unfolded));
}

void tl_area_set_unfolded(TlTimelineArea *self, const TlTimelineTrack *track, gboolean unfolded)
{
    set_fold(self, track, unfolded);
    tl_area_list_rows(self);
}

static int find_pin(TlTimelineArea *self, guint64 key)
{
    for (guint i = 0; i < self->pins->len; i++) {
        if (g_array_index(self->pins, guint64, i) == key)
            return (int)i;
    }
    return -1;
}

gboolean tl_area_is_pinned(TlTimelineArea *self, const TlTimelineTrack *track)
{
    return find_pin(self, track->key) >= 0;
}

void tl_area_toggle_pin(TlTimelineArea *self, const TlTimelineTrack *track)
{
    if (tl_area_is_pinned(self, track))
        g_array_remove_index(self->pins, find_pin(self, track->key));
    else
        g_array_append_val(self->pins, track->key);
    tl_area_list_rows(self);
}

static int get_height(TlTimelineArea *self, const TlTimelineTrack *track)
{
    int lanes = (int)MAX(track->n_lanes, track->kind == TL_TRACK_BARS);
    if (lanes > 1 && !tl_area_is_unfolded(self, track))
        return MAX(LINE, (lanes > LANE ? 1 : 2) * lanes + 2 * TL_STRIP_PADDING);
    if (lanes > 0)
        return lanes * LANE + 2 * TL_STRIP_PADDING;
    if (track->kind == TL_TRACK_TOTAL)
        return self->is_compact ? 34 : 76;
    if (track->kind == TL_TRACK_PLOT || track->kind == TL_TRACK_COUNTER)
        return self->is_compact ? 34 : 50;
    return track->depth == 0 && !self->is_compact ? 30 : LINE;
}

static int get_rows_height(TlTimelineArea *self, guint count)
{
    return count > 0 ? tl_area_get_row(self, (int)count - 1)->top + tl_area_get_row(self, (int)count - 1)->height : 0;
}

static void add_row(TlTimelineArea *self, const TlTimelineTrack *track)
{
    TlAreaRow row = {track, get_rows_height(self, self->rows->len), get_height(self, track)};
    g_array_append_val(self->rows, row);
}

static guint8 *match_tracks(TlTimelineArea *self)
{
    guint count = tl_timeline_get_n_tracks(self->timeline);
    guint8 *flags = g_new0(guint8, count);
    for (guint i = 0; i < count; i++) {
        const TlTimelineTrack *track = tl_timeline_get_track(self->timeline, i);
        g_autofree char *name = self->search != NULL ? g_utf8_casefold(track->name, -1) : NULL;
        if (name == NULL || (track->parent != NULL && flags[track->parent->index] & (MATCHES | IS_IN_MATCH)))
            flags[i] = IS_IN_MATCH;
        if (name != NULL && strstr(name, self->search) != NULL) {
            flags[i] |= MATCHES;
            for (const TlTimelineTrack *above = track->parent; above != NULL; above = above->parent)
                flags[above->index] |= HOLDS_MATCH;
        }
    }
    return flags;
}

static void add_tree(TlTimelineArea *self)
{
    guint count = tl_timeline_get_n_tracks(self->timeline);
    g_autofree guint8 *flags = match_tracks(self);
    for (guint i = 0; i < count; i++) {
        const TlTimelineTrack *track = tl_timeline_get_track(self->timeline, i);
        gboolean is_open = track->parent == NULL || tl_area_is_unfolded(self, track->parent);
        if (flags[i] & (MATCHES | HOLDS_MATCH) || (flags[i] & IS_IN_MATCH && is_open))
            add_row(self, track);
        else
            i += track->n_below;
    }
}

/* Widgets cannot be added while the rows are being placed, so there are enough for any screen. */
static void add_proxies(TlTimelineArea *self)
{
    while (self->proxies->len < MIN(self->rows->len, MOST_PROXIES)) {
        GtkWidget *proxy =
            g_object_new(ADW_TYPE_BIN, "accessible-role", GTK_ACCESSIBLE_ROLE_LIST_ITEM, "can-target", FALSE, NULL);
        gtk_accessible_update_state(GTK_ACCESSIBLE(proxy), GTK_ACCESSIBLE_STATE_HIDDEN, TRUE, -1);
        gtk_widget_insert_before(proxy, GTK_WIDGET(self), self->scrollbar);
        g_ptr_array_add(self->proxies, proxy);
    }
}

/* The old rows' tracks are still there: whoever replaces the timeline keeps the old one until this has run. */
void tl_area_list_rows(TlTimelineArea *self)
{
    const TlTimelineTrack *current = tl_area_get_current_track(self);
    gboolean was_pinned = self->current < (int)self->n_pinned;
    g_autofree const TlTimelineTrack **pinned = g_new0(const TlTimelineTrack *, self->pins->len + 1);
    g_array_set_size(self->rows, 0);
    for (guint i = 0; self->pins->len > 0 && i < tl_timeline_get_n_tracks(self->timeline); i++) {
        int pin = find_pin(self, tl_timeline_get_track(self->timeline, i)->key);
        if (pin >= 0)
            pinned[pin] = tl_timeline_get_track(self->timeline, i);
    }
    for (guint i = 0; i < self->pins->len; i++) {
        if (pinned[i] != NULL)
            add_row(self, pinned[i]);
    }
    self->n_pinned = self->rows->len;
    self->n_fixed = MIN(self->n_fixed, self->n_pinned);
    add_tree(self);
    add_proxies(self);
    self->current = self->hovered = -1;
    for (guint i = 0; current != NULL && i < self->rows->len; i++) {
        if (tl_area_get_row(self, (int)i)->track->key == current->key && (self->current < 0 || !was_pinned))
            self->current = (int)i;
    }
    tl_area_update_actions(self);
    tl_area_redraw_names(self);
    gtk_widget_queue_allocate(GTK_WIDGET(self));
}

int tl_area_get_scroll_top(TlTimelineArea *self)
{
    return tl_area_get_plot(self).y + get_rows_height(self, self->n_fixed);
}

int tl_area_get_row_y(TlTimelineArea *self, int row)
{
    int y = tl_area_get_plot(self).y + tl_area_get_row(self, row)->top;
    return row < (int)self->n_fixed ? y : y - (int)gtk_adjustment_get_value(self->scroll);
}

/* The first row that ends below `top`. */
static int seek_row(TlTimelineArea *self, int top)
{
    return (int)TL_PARTITION_POINT(self->rows->len, i, get_rows_height(self, i + 1) <= top);
}

int tl_area_find_row_at(TlTimelineArea *self, double y)
{
    int top = (int)y - tl_area_get_plot(self).y;
    int row =
        seek_row(self, y < tl_area_get_scroll_top(self) ? top : top + (int)gtk_adjustment_get_value(self->scroll));
    return top >= 0 && row < (int)self->rows->len ? row : -1;
}

int tl_area_find_row(TlTimelineArea *self, guint64 key)
{
    if (self->current >= 0 && tl_area_get_current_track(self)->key == key)
        return self->current;
    for (guint i = 0; i < self->rows->len; i++) {
        if (tl_area_get_row(self, (int)i)->track->key == key)
            return (int)i;
    }
    return -1;
}

GArray *tl_area_dup_rows_in_sight(TlTimelineArea *self, int margin)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(int));
    int top = get_rows_height(self, self->n_fixed) + (int)gtk_adjustment_get_value(self->scroll);
    int bottom = gtk_widget_get_height(GTK_WIDGET(self)) + margin;
    for (int row = 0; row < (int)self->n_fixed; row++)
        g_array_append_val(rows, row);
    for (int row = MAX(seek_row(self, top - margin), (int)self->n_fixed);
         row < (int)self->rows->len && tl_area_get_row_y(self, row) < bottom; row++)
        g_array_append_val(rows, row);
    return rows;
}

const TlTimelineTrack *tl_area_get_current_track(TlTimelineArea *self)
{
    return self->current >= 0 ? tl_area_get_row(self, self->current)->track : NULL;
}

gboolean tl_area_is_current_in_sight(TlTimelineArea *self)
{
    int top = self->current >= 0 ? tl_area_get_row_y(self, self->current) : -1;
    return top >= tl_area_get_scroll_top(self) &&
           top + tl_area_get_row(self, self->current)->height <= gtk_widget_get_height(GTK_WIDGET(self));
}

/* Pinned rows stay in place as far as they take no more than half of the height. */
static void fit_scroll(TlTimelineArea *self)
{
    GdkRectangle plot = tl_area_get_plot(self);
    self->n_fixed = MIN((guint)seek_row(self, plot.height / 2), self->n_pinned);
    double fixed = get_rows_height(self, self->n_fixed), page = plot.height - fixed;
    double upper = MAX(get_rows_height(self, self->rows->len) - fixed, page);
    gtk_adjustment_configure(self->scroll, MIN(gtk_adjustment_get_value(self->scroll), upper - page), 0, upper,
                             2 * LINE, page * 0.9, page);
}

static void scroll_to_current(TlTimelineArea *self)
{
    if (self->current >= (int)self->n_fixed) {
        const TlAreaRow *row = tl_area_get_row(self, self->current);
        double top = row->top - get_rows_height(self, self->n_fixed);
        gtk_adjustment_clamp_page(self->scroll, top, top + row->height);
    }
}

void tl_area_set_current(TlTimelineArea *self, int row, gboolean scrolls)
{
    self->current = row;
    if (scrolls && tl_area_get_plot(self).height > 0) {
        fit_scroll(self);
        scroll_to_current(self);
    }
    tl_area_update_actions(self);
    tl_area_redraw_names(self);
    gtk_widget_queue_allocate(GTK_WIDGET(self));
}

void tl_area_reveal_track(TlTimelineArea *self, const TlTimelineTrack *track)
{
    for (const TlTimelineTrack *above = track->parent; above != NULL; above = above->parent)
        set_fold(self, above, TRUE);
    tl_area_list_rows(self);
    int row = tl_area_find_row(self, track->key);
    if (row < 0)
        return;
    /* First a little way past it, so that what it holds is in sight too. */
    tl_area_set_current(self, MIN(row + 4, (int)self->rows->len - 1), row >= (int)self->n_fixed);
    tl_area_set_current(self, row, TRUE);
}

static void place_proxy(TlTimelineArea *self, GtkWidget *proxy, int row)
{
    const TlTimelineTrack *track = tl_area_get_row(self, row)->track;
    GdkRectangle plot = tl_area_get_plot(self);
    g_autofree char *label = g_strdup_printf(row < (int)self->n_pinned ? _("%s, pinned") : "%s", track->name);
    int expanded = tl_area_can_fold(track) ? tl_area_is_unfolded(self, track) : GTK_ACCESSIBLE_VALUE_UNDEFINED;
    char *state = g_strdup_printf("%d %d %s %s", expanded, row == self->current, label, track->note);
    if (g_strcmp0(g_object_get_data(G_OBJECT(proxy), "state"), state) != 0) {
        gtk_accessible_update_property(GTK_ACCESSIBLE(proxy), GTK_ACCESSIBLE_PROPERTY_LABEL, label,
                                       GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, track->note, -1);
        gtk_accessible_update_state(GTK_ACCESSIBLE(proxy), GTK_ACCESSIBLE_STATE_EXPANDED, expanded,
                                    GTK_ACCESSIBLE_STATE_SELECTED, row == self->current, GTK_ACCESSIBLE_STATE_HIDDEN,
                                    FALSE, -1);
    }
    g_object_set_data_full(G_OBJECT(proxy), "state", state, g_free);
    gtk_widget_size_allocate(
        proxy, &(GtkAllocation){plot.x, tl_area_get_row_y(self, row), plot.width, tl_area_get_row(self, row)->height},
        -1);
}

void tl_area_place_rows(TlTimelineArea *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    double page = gtk_adjustment_get_page_size(self->scroll);
    g_signal_handler_block(self->scroll, self->scroll_handler);
    fit_scroll(self);
    /* The details panel that opens below must not hide the picked row. */
    if (self->pick != NULL && gtk_adjustment_get_page_size(self->scroll) < page)
        scroll_to_current(self);
    g_signal_handler_unblock(self->scroll, self->scroll_handler);
    g_autoptr(GArray) rows = tl_area_dup_rows_in_sight(self, 0);
    for (guint i = 0; i < self->proxies->len; i++) {
        GtkWidget *proxy = self->proxies->pdata[i];
        if (i < rows->len) {
            place_proxy(self, proxy, g_array_index(rows, int, i));
        } else if (g_object_get_data(G_OBJECT(proxy), "state") != NULL) {
            g_object_set_data(G_OBJECT(proxy), "state", NULL);
            gtk_accessible_update_state(GTK_ACCESSIBLE(proxy), GTK_ACCESSIBLE_STATE_HIDDEN, TRUE, -1);
        }
    }

    int width, height, top = tl_area_get_scroll_top(self);
    gtk_widget_measure(self->scrollbar, GTK_ORIENTATION_HORIZONTAL, -1, &width, NULL, NULL, NULL);
    gtk_widget_measure(self->scrollbar, GTK_ORIENTATION_VERTICAL, -1, &height, NULL, NULL, NULL);
    gtk_widget_size_allocate(self->scrollbar,
                             &(GtkAllocation){gtk_widget_get_width(widget) - width, top, width,
                                              MAX(gtk_widget_get_height(widget) - top, height)},
                             -1);
    tl_area_redraw_names(self);
    tl_area_repaint(self);
}
