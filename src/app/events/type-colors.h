/* The colours of event types in one view. The commonest types of the histogram get a hue each, and keep it for as long
 * as they stay in it; the others share grey. */
#pragma once

#include "app/widgets/palette.h"
#include "query/rows/histogram.h"

/* Starts out zeroed. */
typedef struct {
    char *names[TL_HUE_SLATE];
} TlTypeColors;

void tl_type_colors_assign(TlTypeColors *colors, TlTrace *trace, const TlHistogram *histogram);
void tl_type_colors_clear(TlTypeColors *colors);

/* `name` may be NULL. */
TlHue tl_type_colors_find(const TlTypeColors *colors, const char *name);
