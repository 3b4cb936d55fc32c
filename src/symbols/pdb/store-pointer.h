/* The file.ptr of a symbol store, which stands in for a PDB and says where that is. */
#pragma once

#include <glib.h>

#define TL_STORE_POINTER_NAME "file.ptr"

/* The path or URL that the file names, or NULL if it names none. */
char *tl_store_pointer_dup_target(int fd);

/* The file on this machine that `target` means, or NULL. A store made on Windows names a drive or a share, which is
 * mounted or copied somewhere else here. So each ending of the path is also tried below each of `folders`. */
char *tl_store_pointer_dup_local_path(const char *target, const GPtrArray *folders);
