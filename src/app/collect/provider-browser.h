/* A dialog for choosing a provider, its keywords and its level. */
#pragma once

#include <gtk/gtk.h>

/* Each provider chosen is appended to `providers`, as -p takes it. `pids` (pid_t) is copied: the EventSources of those
 * apps, or with none of all running ones, are listed first. */
void tl_provider_browser_show(GtkEditable *providers, const GArray *pids);
