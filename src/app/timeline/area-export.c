/* What is in sight, as a PNG or SVG file. The main thread records what it draws itself, and a worker paints the rows
 * between those recordings, so that an SVG holds shapes rather than pixels. */
#include "app/timeline/area-private.h"

#include "app/widgets/saving.h"

#include <cairo-svg.h>

#define PNG_SCALE 2

typedef struct {
    const TlTimelineTrack *track;
    int y;
    int height;
    int clip_top;
} Place;

typedef struct {
    gboolean as_svg;
    TlTimeline *timeline;
    TlColumns columns;
    TlPaintStyle style;
    int left;
    int width;
    int height;
    int overview_height;
    GArray *places;
    cairo_surface_t *ground;
    cairo_surface_t *overlay;
} Export;

static void export_free(gpointer data)
{
    Export *job = data;
    tl_timeline_unref(job->timeline);
    g_array_unref(job->places);
    cairo_surface_destroy(job->ground);
    cairo_surface_destroy(job->overlay);
    g_free(job);
}

static gboolean paint_row(cairo_t *cr, const Export *job, const Place *place, const TlColumns *columns,
                          const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) strips = tl_timeline_reduce(job->timeline, &place->track, 1, columns, task, error);
    if (strips == NULL)
        return FALSE;
    cairo_save(cr);
    cairo_rectangle(cr, 0, place->clip_top, job->width, job->height);
    cairo_clip(cr);
    cairo_translate(cr, job->left, place->y);
    tl_paint_strip(cr, strips->pdata[0], place->track->n_lanes, place->height, &job->style);
    cairo_restore(cr);
    return TRUE;
}

static gboolean paint(cairo_surface_t *surface, const Export *job, const TlTask *task, GError **error)
{
    TlStretch whole = tl_timeline_get_range(job->timeline);
    cairo_t *cr = cairo_create(surface);
    gdk_cairo_set_source_rgba(cr, &job->style.background);
    cairo_paint(cr);
    cairo_set_source_surface(cr, job->ground, 0, 0);
    cairo_paint(cr);
    gboolean ok = job->overview_height == 0 ||
                  paint_row(cr, job, &(Place){tl_timeline_get_overview(job->timeline), 0, job->overview_height},
                            &(TlColumns){whole.start, whole.end, job->columns.count}, task, error);
    for (guint i = 0; ok && i < job->places->len; i++)
        ok = paint_row(cr, job, &g_array_index(job->places, Place, i), &job->columns, task, error);
    cairo_set_source_surface(cr, job->overlay, 0, 0);
    cairo_paint(cr);
    cairo_destroy(cr);
    return ok;
}

static cairo_status_t write_bytes(void *bytes, const unsigned char *data, unsigned int size)
{
    g_byte_array_append(bytes, data, size);
    return CAIRO_STATUS_SUCCESS;
}

static gboolean write_file(gpointer input, TlSaving *saving, const TlTask *task, GError **error)
{
    const Export *job = input;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    cairo_surface_t *surface;
    if (job->as_svg) {
        surface = cairo_svg_surface_create_for_stream(write_bytes, bytes, job->width, job->height);
        cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
    } else {
        surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, job->width * PNG_SCALE, job->height * PNG_SCALE);
        cairo_surface_set_device_scale(surface, PNG_SCALE, PNG_SCALE);
    }
    gboolean ok = paint(surface, job, task, error);
    cairo_status_t status =
        job->as_svg ? CAIRO_STATUS_SUCCESS : cairo_surface_write_to_png_stream(surface, write_bytes, bytes);
    cairo_surface_finish(surface);
    status = status != CAIRO_STATUS_SUCCESS ? status : cairo_surface_status(surface);
    cairo_surface_destroy(surface);
    if (ok && status != CAIRO_STATUS_SUCCESS)
        ok = tl_fail(error, TL_ERROR_IO, _("The picture cannot be drawn: %s"), cairo_status_to_string(status));

    int fd = ok ? tl_saving_open(saving, error) : -1;
    return fd >= 0 &&
           (tl_file_write_all(fd, bytes->data, bytes->len) || tl_fail_errno(error, _("Cannot write %s"), saving->name));
}

static cairo_surface_t *record(const Export *job, GtkSnapshot *snapshot)
{
    g_autoptr(GskRenderNode) node = gtk_snapshot_free_to_node(snapshot);
    cairo_surface_t *surface =
        cairo_recording_surface_create(CAIRO_CONTENT_COLOR_ALPHA, &(cairo_rectangle_t){0, 0, job->width, job->height});
    cairo_t *cr = cairo_create(surface);
    if (node != NULL)
        gsk_render_node_draw(node, cr);
    cairo_destroy(cr);
    return surface;
}

void tl_area_export(TlTimelineArea *self, gboolean as_svg)
{
    GdkRectangle plot = tl_area_get_plot(self);
    Export *job = g_new(Export, 1);
    *job = (Export){as_svg,
                    tl_timeline_ref(self->timeline),
                    tl_area_get_columns(self),
                    .left = plot.x,
                    .width = plot.x + plot.width,
                    .height = plot.y + plot.height,
                    .overview_height = tl_area_get_overview_height(self),
                    .places = g_array_new(FALSE, FALSE, sizeof(Place))};
    tl_paint_style_init(&job->style, GTK_WIDGET(self));
    g_autoptr(GArray) rows = tl_area_dup_rows_in_sight(self, 0);
    for (guint i = 0; i < rows->len; i++) {
        int row = g_array_index(rows, int, i);
        Place place = {tl_area_get_row(self, row)->track, tl_area_get_row_y(self, row),
                       tl_area_get_row(self, row)->height, i < self->n_fixed ? plot.y : tl_area_get_scroll_top(self)};
        g_array_append_val(job->places, place);
    }
    GtkSnapshot *ground = gtk_snapshot_new(), *overlay = gtk_snapshot_new();
    tl_area_draw_background(self, ground);
    tl_area_draw_overlay(self, overlay, FALSE);
    job->ground = record(job, ground);
    job->overlay = record(job, overlay);
    g_autofree char *name = g_strconcat(_("Timeline"), as_svg ? ".svg" : ".png", NULL);
    tl_save_file(self, &(TlSaveDialog){_("Export Timeline"), name}, write_file, job, export_free);
}
