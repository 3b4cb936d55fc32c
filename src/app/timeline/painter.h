/* Paints strips with cairo, on any thread: for the screen and for exported pictures alike. */
#pragma once

#include "analysis/timeline/strips/strip.h"
#include "app/widgets/palette.h"

/* All that painting needs to know of a widget's style. */
typedef struct {
    GdkRGBA hues[TL_N_HUES];
    GdkRGBA foreground;
    GdkRGBA background;
    char font[120];
    int scale;
    gboolean has_gpu;
} TlPaintStyle;

/* On the main thread. */
void tl_paint_style_init(TlPaintStyle *style, GtkWidget *widget);

/* The space above and below a track's lanes. */
#define TL_STRIP_PADDING 2

/* From the top of one lane to that of the next, in a track of this height. */
static inline int tl_paint_get_pitch(int height, guint n_lanes)
{
    return (height - 2 * TL_STRIP_PADDING) / (int)MAX(n_lanes, 1);
}

/* With its top left corner at the origin. */
void tl_paint_strip(cairo_t *cr, const TlStrip *strip, guint n_lanes, int height, const TlPaintStyle *style);
GskRenderNode *tl_paint_node(const TlStrip *strip, guint n_lanes, int height, const TlPaintStyle *style);

/* A sample of an ink, for a legend. */
void tl_paint_swatch(cairo_t *cr, TlInk ink, int width, int height, const TlPaintStyle *style);
