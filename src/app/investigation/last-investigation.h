/* Remembers which traces were last open together, and offers them on the welcome page. */
#pragma once

#include "app/shell/window.h"

void tl_last_investigation_add_to_window(TlWindow *window);
