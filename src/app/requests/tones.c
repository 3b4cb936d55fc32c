#include "app/requests/tones.h"

#include "app/widgets/palette.h"

GdkRGBA tl_tone_get_color(GtkWidget *widget, TlCause cause)
{
    static const TlHue hues[TL_N_CAUSES] = {
        [TL_CAUSE_MODULE] = TL_HUE_BLUE,
        [TL_CAUSE_ACTIVITY] = TL_HUE_TEAL,
        [TL_CAUSE_SQL] = TL_HUE_PURPLE,
        [TL_CAUSE_OUTGOING_CALL] = TL_HUE_PINK,
        [TL_CAUSE_CPU] = TL_HUE_GREEN,
        [TL_CAUSE_BLOCKED] = TL_HUE_SLATE,
        [TL_CAUSE_CPU_WAIT] = TL_HUE_YELLOW,
        [TL_CAUSE_GC] = TL_HUE_ORANGE,
        [TL_CAUSE_TIMER] = TL_HUE_BLUE,
        [TL_CAUSE_QUEUE] = TL_HUE_BROWN,
        [TL_CAUSE_CONNECTION_WAIT] = TL_HUE_BROWN,
        [TL_CAUSE_NETWORK] = TL_HUE_PINK,
        [TL_CAUSE_CLIENT] = TL_HUE_PURPLE,
        [TL_CAUSE_THREAD_POOL] = TL_HUE_RED,
        [TL_CAUSE_JIT] = TL_HUE_TEAL,
        [TL_CAUSE_THROTTLED] = TL_HUE_ORANGE,
        [TL_CAUSE_AWAIT] = TL_HUE_SLATE,
    };

    return cause == TL_CAUSE_UNEXPLAINED ? tl_palette_get_foreground(widget, 0.22F) : tl_palette_get(hues[cause]);
}
