/* Takes the user to the moment at which a stop rule fired. */
#pragma once

#include "app/shell/window.h"

/* For a document that has just opened. If a rule stopped its collection, or once one has, that event is marked and
 * shown among its neighbours. */
void tl_stop_moment_watch(TlWindow *window, TlDocument *document);
