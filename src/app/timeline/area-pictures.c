/* Keeps a picture of each row in sight. One job paints at a time, and the next starts with whatever is wanted by then.
 */
#include "app/timeline/area-private.h"

/* Rows this far out of sight are painted too, so that scrolling finds them ready. */
#define MARGIN 66

typedef struct {
    TlTimeline *timeline;
    TlColumns columns;
    TlPaintStyle style;
    GPtrArray *pictures; /* TlRowPicture */
    TlRowPicture *overview;
} Batch;

void tl_row_picture_free(TlRowPicture *picture)
{
    if (picture == NULL)
        return;
    tl_timeline_unref(picture->timeline);
    g_clear_pointer(&picture->strip, tl_strip_free);
    g_clear_pointer(&picture->node, gsk_render_node_unref);
    g_free(picture);
}

static void batch_free(gpointer data)
{
    Batch *batch = data;
    tl_timeline_unref(batch->timeline);
    g_ptr_array_unref(batch->pictures);
    tl_row_picture_free(batch->overview);
    g_free(batch);
}

static gboolean paint_pictures(const Batch *batch, TlRowPicture *const *pictures, guint count, const TlColumns *columns,
                               gboolean has_scale, const TlTask *task, GError **error)
{
    g_autofree const TlTimelineTrack **tracks = g_new(const TlTimelineTrack *, count + 1);
    for (guint i = 0; i < count; i++)
        tracks[i] = pictures[i]->track;
    g_autoptr(GPtrArray) strips = tl_timeline_reduce(batch->timeline, tracks, count, columns, task, error);
    for (guint i = 0; strips != NULL && i < count; i++) {
        TlStrip *strip = pictures[i]->strip = g_ptr_array_steal_index(strips, 0);
        if (!has_scale)
            g_clear_pointer(&strip->scale, g_free);
        pictures[i]->node = tl_paint_node(strip, tracks[i]->n_lanes, pictures[i]->height, &batch->style);
    }
    return strips != NULL;
}

static gpointer paint(gpointer input, const TlTask *task, GError **error)
{
    const Batch *batch = input;
    TlStretch whole = tl_timeline_get_range(batch->timeline);
    if (paint_pictures(batch, (TlRowPicture **)batch->pictures->pdata, batch->pictures->len, &batch->columns, TRUE,
                       task, error) &&
        batch->overview != NULL)
        paint_pictures(batch, &batch->overview, 1, &(TlColumns){whole.start, whole.end, batch->columns.count}, FALSE,
                       task, error);
    return NULL;
}

static void painted(gpointer owner, gpointer result, gpointer input)
{
    TlTimelineArea *self = owner;
    Batch *batch = input;
    while (batch->pictures->len > 0) {
        TlRowPicture *picture = g_ptr_array_steal_index_fast(batch->pictures, 0);
        g_hash_table_replace(self->pictures, &picture->key, picture);
    }
    if (batch->overview != NULL) {
        tl_row_picture_free(self->overview);
        self->overview = g_steal_pointer(&batch->overview);
    }
    tl_area_show_painted_range(self, (TlStretch){batch->columns.start, batch->columns.end});
    gtk_widget_queue_draw(GTK_WIDGET(self));
    tl_area_repaint(self);
}

static const TlJobKind paint_job = {paint, painted, NULL, batch_free, NULL};

static TlRowPicture *picture_new(TlTimelineArea *self, const TlTimelineTrack *track, int height)
{
    TlRowPicture *picture = g_new(TlRowPicture, 1);
    *picture = (TlRowPicture){track->key, tl_timeline_ref(self->timeline), track, height, self->style_serial};
    return picture;
}

static gboolean is_fresh(TlTimelineArea *self, const TlRowPicture *picture, TlStretch range, int height)
{
    return picture != NULL && picture->timeline == self->timeline && picture->height == height &&
           picture->style_serial == self->style_serial && picture->strip->columns.start == range.start &&
           picture->strip->columns.end == range.end && picture->strip->columns.count == tl_area_get_plot(self).width;
}

static gboolean is_unwanted(gpointer key, gpointer picture, gpointer wanted)
{
    return !g_hash_table_contains(wanted, key);
}

void tl_area_repaint(TlTimelineArea *self)
{
    if (self->timeline == NULL || gtk_widget_get_width(GTK_WIDGET(self)) == 0 || tl_job_is_running(self, &paint_job))
        return;
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){tl_timeline_ref(self->timeline),
                     {self->next.start, self->next.end, tl_area_get_plot(self).width},
                     .pictures = g_ptr_array_new_with_free_func((GDestroyNotify)tl_row_picture_free)};
    g_autoptr(GArray) rows = tl_area_dup_rows_in_sight(self, MARGIN);
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < rows->len; i++) {
        const TlAreaRow *row = tl_area_get_row(self, g_array_index(rows, int, i));
        if (g_hash_table_add(wanted, (gpointer)&row->track->key) &&
            !is_fresh(self, g_hash_table_lookup(self->pictures, &row->track->key), self->next, row->height))
            g_ptr_array_add(batch->pictures, picture_new(self, row->track, row->height));
    }
    g_hash_table_foreach_remove(self->pictures, is_unwanted, wanted);
    int height = tl_area_get_overview_height(self);
    if (height > 0 && !is_fresh(self, self->overview, tl_timeline_get_range(self->timeline), height))
        batch->overview = picture_new(self, tl_timeline_get_overview(self->timeline), height);

    if (batch->pictures->len == 0 && batch->overview == NULL) {
        batch_free(batch);
        return;
    }
    self->pictures_are_behind = FALSE;
    tl_paint_style_init(&batch->style, GTK_WIDGET(self));
    tl_job_start(self, &paint_job, NULL, batch);
}
