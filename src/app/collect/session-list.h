/* The sessions that were started by name, each with buttons to open and to stop it. */
#pragma once

#include "app/collect/sessions.h"

/* Its buttons use the actions win.open-session and win.stop-session. */
void tl_session_list_update(GtkListBox *list, const GPtrArray *statuses);
