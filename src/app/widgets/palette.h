/* Colours for drawn views, in the current light or dark style. */
#pragma once

#include <gtk/gtk.h>

typedef enum {
    TL_HUE_BLUE,
    TL_HUE_ORANGE,
    TL_HUE_GREEN,
    TL_HUE_PURPLE,
    TL_HUE_RED,
    TL_HUE_TEAL,
    TL_HUE_YELLOW,
    TL_HUE_PINK,
    TL_HUE_BROWN,
    TL_HUE_SLATE,
    TL_N_HUES,
} TlHue;

/* The colour of a category: a TlHue, or any index, which wraps round. Neighbours differ clearly. */
GdkRGBA tl_palette_get(guint index);

/* A disc in a colour that no other living owner has, while there are colours left. It lasts as long as `owner`, which
 * is any GObject. */
GIcon *tl_palette_get_dot(gpointer owner);

/* Black or white, whichever reads better on `fill`. */
GdkRGBA tl_palette_get_text_on(const GdkRGBA *fill);

/* The widget's text colour, and a colour of the theme ("accent_bg_color", "view_bg_color"), times `alpha`. */
GdkRGBA tl_palette_get_foreground(GtkWidget *widget, float alpha);
GdkRGBA tl_palette_get_named(GtkWidget *widget, const char *name, float alpha);

/* Calls `changed` when the style does, for as long as the widget lives: the time to drop cached drawings. */
void tl_palette_watch(GtkWidget *widget, void (*changed)(GtkWidget *widget));
