/* How much more memory a process can take before it is killed for it. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* In bytes: the least of the machine's available memory and what is left under the limit of each of the process's
 * cgroups, of version 1 or 2. The page cache counts as free. Without any of these, it is huge. */
guint64 tl_free_memory_read(pid_t pid);
