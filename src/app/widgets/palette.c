#include "app/widgets/palette.h"

#include <adwaita.h>
#include <math.h>

/* For the light style, then the dark one. */
static const guint32 hues[TL_N_HUES][2] = {
    [TL_HUE_BLUE] = {0x3584e4, 0x62a0ea},   [TL_HUE_ORANGE] = {0xe66100, 0xffa348},
    [TL_HUE_GREEN] = {0x26a269, 0x57d38c},  [TL_HUE_PURPLE] = {0x9141ac, 0xc07fd6},
    [TL_HUE_RED] = {0xd62f3a, 0xf66f62},    [TL_HUE_TEAL] = {0x1a95a8, 0x4fc7d8},
    [TL_HUE_YELLOW] = {0xc08a00, 0xf2d45c}, [TL_HUE_PINK] = {0xd5569b, 0xf291c2},
    [TL_HUE_BROWN] = {0x986a44, 0xcdab8f},  [TL_HUE_SLATE] = {0x6f8396, 0x9aaabb},
};

GdkRGBA tl_palette_get(guint index)
{
    guint32 rgb = hues[index % TL_N_HUES][adw_style_manager_get_dark(adw_style_manager_get_default()) ? 1 : 0];
    return (GdkRGBA){(rgb >> 16) / 255.0f, (rgb >> 8 & 0xff) / 255.0f, (rgb & 0xff) / 255.0f, 1};
}

static GIcon *draw_dot(guint32 rgb)
{
    enum {
        SIZE = 32,
        RADIUS = 11
    };
    guint8 pixels[SIZE][SIZE][4];
    for (int y = 0; y < SIZE; y++) {
        for (int x = 0; x < SIZE; x++) {
            double covered = CLAMP(RADIUS - hypot(x + 0.5 - SIZE / 2.0, y + 0.5 - SIZE / 2.0), 0, 1);
            memcpy(pixels[y][x], (guint8[]){rgb >> 16, rgb >> 8 & 0xff, rgb & 0xff, (guint8)(covered * 255)}, 4);
        }
    }
    g_autoptr(GBytes) bytes = g_bytes_new(pixels, sizeof pixels);
    return G_ICON(gdk_memory_texture_new(SIZE, SIZE, GDK_MEMORY_R8G8B8A8, bytes, sizeof pixels[0]));
}

static void release_hue(gpointer n_owners, GObject *owner)
{
    --*(guint *)n_owners;
}

GIcon *tl_palette_get_dot(gpointer owner)
{
    static guint n_owners[TL_N_HUES];
    if (!g_object_get_data(owner, "tl-dot")) {
        guint rarest = 0;
        for (guint i = 1; i < TL_N_HUES; i++)
            rarest = n_owners[i] < n_owners[rarest] ? i : rarest;
        n_owners[rarest]++;
        g_object_weak_ref(owner, release_hue, &n_owners[rarest]);
        g_object_set_data_full(owner, "tl-dot", draw_dot(hues[rarest][0]), g_object_unref);
    }
    return g_object_get_data(owner, "tl-dot");
}

GdkRGBA tl_palette_get_text_on(const GdkRGBA *fill)
{
    float luminance =
        0.2126f * powf(fill->red, 2.2f) + 0.7152f * powf(fill->green, 2.2f) + 0.0722f * powf(fill->blue, 2.2f);
    return luminance > 0.25f ? (GdkRGBA){0, 0, 0, 0.87f} : (GdkRGBA){1, 1, 1, 1};
}

GdkRGBA tl_palette_get_foreground(GtkWidget *widget, float alpha)
{
    GdkRGBA color;
    gtk_style_context_get_color(gtk_widget_get_style_context(widget), &color);
    color.alpha *= alpha;
    return color;
}

GdkRGBA tl_palette_get_named(GtkWidget *widget, const char *name, float alpha)
{
    GdkRGBA color;
    if (!gtk_style_context_lookup_color(gtk_widget_get_style_context(widget), name, &color))
        return tl_palette_get_foreground(widget, alpha);
    color.alpha *= alpha;
    return color;
}

void tl_palette_watch(GtkWidget *widget, void (*changed)(GtkWidget *widget))
{
    AdwStyleManager *styles = adw_style_manager_get_default();
    g_signal_connect_object(styles, "notify::dark", G_CALLBACK(changed), widget, G_CONNECT_SWAPPED);
    g_signal_connect_object(styles, "notify::high-contrast", G_CALLBACK(changed), widget, G_CONNECT_SWAPPED);
}
