/* The Preferences window. What is changed there takes effect at once, and is remembered. */
#pragma once

#include "app/schema-list.h"
#include "app/shell/window.h"

void tl_preferences_show(TlWindow *parent, TlSchemaList *schemas);

/* The zone of clock times in a trace that has just been opened. */
TlZone tl_preferences_get_zone(void);
