#include "app/chart/draw.h"

#include "app/widgets/palette.h"

#include <math.h>

#define ICON_SIZE 16

void tl_draw_box(GtkSnapshot *snapshot, GdkRGBA color, double x, double y, double width, double height)
{
    if (width > 0 && height > 0)
        gtk_snapshot_append_color(snapshot, &color,
                                  &GRAPHENE_RECT_INIT((float)x, (float)y, (float)width, (float)height));
}

void tl_draw_rounded_box(GtkSnapshot *snapshot, GdkRGBA color, const graphene_rect_t *box, float radius)
{
    GskRoundedRect shape;
    gsk_rounded_rect_init_from_rect(&shape, box, MIN(radius, box->size.width / 3));
    gtk_snapshot_push_rounded_clip(snapshot, &shape);
    gtk_snapshot_append_color(snapshot, &color, box);
    gtk_snapshot_pop(snapshot);
}

void tl_draw_outline(GtkSnapshot *snapshot, GdkRGBA color, const graphene_rect_t *box, float thickness, float radius)
{
    GskRoundedRect shape;
    gsk_rounded_rect_init_from_rect(&shape, box, radius);
    gtk_snapshot_append_border(snapshot, &shape, (float[]){thickness, thickness, thickness, thickness},
                               (GdkRGBA[]){color, color, color, color});
}

void tl_draw_limit_width(PangoLayout *layout, int width)
{
    pango_layout_set_width(layout, MAX(width, 1) * PANGO_SCALE);
    pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
}

void tl_draw_layout(GtkSnapshot *snapshot, PangoLayout *layout, GdkRGBA color, double x, double y)
{
    gtk_snapshot_save(snapshot);
    gtk_snapshot_translate(snapshot, &GRAPHENE_POINT_INIT((float)round(x), (float)floor(y)));
    gtk_snapshot_append_layout(snapshot, layout, &color);
    gtk_snapshot_restore(snapshot);
}

void tl_draw_layout_within(GtkSnapshot *snapshot, PangoLayout *layout, GdkRGBA color, double x, double y, double height)
{
    int own;
    pango_layout_get_pixel_size(layout, NULL, &own);
    tl_draw_layout(snapshot, layout, color, x, y + (height - own) / 2);
}

void tl_draw_icon(GtkSnapshot *snapshot, GtkWidget *widget, const char *name, GdkRGBA color, double x, double y,
                  double height)
{
    g_autoptr(GtkIconPaintable) icon =
        gtk_icon_theme_lookup_icon(gtk_icon_theme_get_for_display(gtk_widget_get_display(widget)), name, NULL,
                                   ICON_SIZE, gtk_widget_get_scale_factor(widget), GTK_TEXT_DIR_LTR, 0);
    gtk_snapshot_save(snapshot);
    gtk_snapshot_translate(snapshot, &GRAPHENE_POINT_INIT((float)x, (float)(y + floor((height - ICON_SIZE) / 2))));
    gtk_symbolic_paintable_snapshot_symbolic(GTK_SYMBOLIC_PAINTABLE(icon), snapshot, ICON_SIZE, ICON_SIZE, &color, 1);
    gtk_snapshot_restore(snapshot);
}

int tl_draw_get_line_height(GtkWidget *widget)
{
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(widget, "0");
    int height;
    pango_layout_get_pixel_size(layout, NULL, &height);
    return height;
}

void tl_draw_baseline(GtkSnapshot *snapshot, GtkWidget *widget, double x, double y, double width, const char *label)
{
    enum {
        DASH = 6,
        DASH_STEP = 10
    };
    GdkRGBA color = tl_palette_get_foreground(widget, 0.85F);
    int text_width = 0, height = 0;
    g_autoptr(PangoLayout) layout = label ? gtk_widget_create_pango_layout(widget, label) : NULL;

    if (layout)
        pango_layout_get_pixel_size(layout, &text_width, &height);
    for (int at = 0; at < width; at += DASH_STEP)
        tl_draw_box(snapshot, color, x + at, round(y), MIN(DASH, width - at), 1);
    if (layout && 2 * text_width < width) {
        double left = x + width - text_width - 4, top = MAX(round(y) - height, 0);

        tl_draw_box(snapshot, tl_palette_get_named(widget, "window_bg_color", 0.75F), left - 2, top, text_width + 4,
                    height);
        tl_draw_layout(snapshot, layout, color, left, top);
    }
}
