/* The dialog that moves the files of a trace on the time axis. */
#pragma once

#include "app/shell/window.h"

/* For the view's trace. It looks for a shift to suggest first. */
void tl_shift_dialog_show(TlWindow *window, TlView *view);
