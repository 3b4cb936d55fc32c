/* The boxes and the text that drawn views are made of. */
#pragma once

#include <gtk/gtk.h>

/* Draws nothing if the box is empty. */
void tl_draw_box(GtkSnapshot *snapshot, GdkRGBA color, double x, double y, double width, double height);

/* The corners of a narrow box are rounded less. */
void tl_draw_rounded_box(GtkSnapshot *snapshot, GdkRGBA color, const graphene_rect_t *box, float radius);

/* It lies inside the box. */
void tl_draw_outline(GtkSnapshot *snapshot, GdkRGBA color, const graphene_rect_t *box, float thickness, float radius);

/* A dashed line at a baseline's level, with `label` at its right end, unless that is NULL. */
void tl_draw_baseline(GtkSnapshot *snapshot, GtkWidget *widget, double x, double y, double width, const char *label);

/* Makes text that is wider than `width` pixels end in an ellipsis. */
void tl_draw_limit_width(PangoLayout *layout, int width);

/* On whole pixels: with its top left corner there, or in the middle of the `height` that starts there. */
void tl_draw_layout(GtkSnapshot *snapshot, PangoLayout *layout, GdkRGBA color, double x, double y);
void tl_draw_layout_within(GtkSnapshot *snapshot, PangoLayout *layout, GdkRGBA color, double x, double y,
                           double height);

/* A symbolic icon of 16 pixels, in the middle of that `height`. */
void tl_draw_icon(GtkSnapshot *snapshot, GtkWidget *widget, const char *name, GdkRGBA color, double x, double y,
                  double height);

/* Of a line of the widget's text, in pixels. */
int tl_draw_get_line_height(GtkWidget *widget);
