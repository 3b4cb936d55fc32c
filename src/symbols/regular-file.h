/* Opens files whose names a trace had a say in. */
#pragma once

#include <glib.h>

/* A descriptor for reading, or -1. Only a regular file of an ordinary file system is opened: never a FIFO, a device or
 * one of the kernel's own files, where opening or reading may block or have effects. */
int tl_regular_file_open(const char *path);

/* The same for an absolute path that is wholly a trace's. It does not pass through /proc, nor through a folder where
 * a name mounts the host of that name, such as /net. */
int tl_regular_file_open_untrusted(const char *path);
