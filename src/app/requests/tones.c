#include "app/requests/tones.h"

#include "app/widgets/palette.h"

GdkRGBA tl_tone_get_color(GtkWidget *widget, TlCause cause)
{
    static const TlHue hues[TL_N_CAUSES] = {
        [TL_CAUSE_MODULE] = TL_HUE_BLUE,        [TL_CAUSE_ACTIVITY] = TL_HUE_TEAL, [TL_CAUSE_SQL] = TL_HUE_PURPLE,
        [TL_CAUSE_OUTGOING_CALL] = TL_HUE_PINK, [TL_CAUSE_CPU] = TL_HUE_GREEN,     [TL_CAUSE_BLOCKED] = TL_HUE_SLATE,
        [TL_CAUSE_CPU_WAIT] = TL_HUE_YELLOW,    [TL_CAUSE_GC] = TL_HUE_ORANGE,
    };

    return cause == TL_CAUSE_UNEXPLAINED ? tl_palette_get_foreground(widget, 0.22F) : tl_palette_get(hues[cause]);
}
