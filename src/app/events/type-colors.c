#include "app/events/type-colors.h"

TlHue tl_type_colors_find(const TlTypeColors *colors, const char *name)
{
    TlHue hue = 0;

    while (hue < TL_HUE_SLATE && (!name || g_strcmp0(colors->names[hue], name) != 0))
        hue++;
    return hue;
}

void tl_type_colors_clear(TlTypeColors *colors)
{
    for (TlHue hue = 0; hue < TL_HUE_SLATE; hue++)
        g_clear_pointer(&colors->names[hue], g_free);
}

void tl_type_colors_assign(TlTypeColors *colors, TlTrace *trace, const TlHistogram *histogram)
{
    g_autoptr(GPtrArray) uncolored = g_ptr_array_new();
    TlTypeColors next = {0};

    for (guint i = 0; i < histogram->n_series; i++) {
        if (histogram->names[i] == TL_NO_NAME)
            continue;

        const char *name = tl_trace_get_name(trace, histogram->names[i])->name;
        TlHue hue = tl_type_colors_find(colors, name);

        if (hue < TL_HUE_SLATE)
            next.names[hue] = g_steal_pointer(&colors->names[hue]);
        else
            g_ptr_array_add(uncolored, (gpointer)name);
    }
    for (guint hue = 0, i = 0; hue < TL_HUE_SLATE && i < uncolored->len; hue++) {
        if (!next.names[hue])
            next.names[hue] = g_strdup(g_ptr_array_index(uncolored, i++));
    }
    tl_type_colors_clear(colors);
    *colors = next;
}
