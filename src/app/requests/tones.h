/* The colours of causes, which bars and thread states share. */
#pragma once

#include "analysis/requests/requests.h"

#include <gtk/gtk.h>

GdkRGBA tl_tone_get_color(GtkWidget *widget, TlCause cause);
