/* The command palette: a search box over the current view, which finds and runs the commands of commands.h. */
#pragma once

#include "app/shell/window.h"

void tl_command_palette_show(TlWindow *window);
