/* The process that outlives a collector to let runtimes past its port (port.h). */
#pragma once

/* Returns a socket on which each message is the pid_t of a process to outlast, or -1 with errno set. The usher takes
 * over `listener` when that socket is closed, and in the end removes `path` and `folder`. */
int tl_usher_start(int listener, const char *path, const char *folder);
