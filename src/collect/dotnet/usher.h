/* The process that outlives a collector to let runtimes past its port (port.h). */
#pragma once

#include <glib.h>

/* Returns a socket on which each message is the pid_t of a process to outlast, or -1 with errno set. The usher takes
 * over `listener` when that socket is closed, and in the end removes `path` and `folder`. It also outlasts every
 * process whose limit of file locks is `mark`. */
int tl_usher_start(int listener, const char *path, const char *folder, guint mark);
