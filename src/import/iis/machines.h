/* Finds out which machine a server's logs are of. They seldom name it, but the files that came with them do. */
#pragma once

#include "model/catalog.h"

/* What a source was imported from. */
typedef struct {
    const char *path; /* as in TlTraceFile, or NULL */
    gboolean is_log;
} TlSourceFile;

/* Gives the logs of each host, and the files of Windows that lie nearest to them, one name, unless those files are of
 * several machines. Also spells each machine's name one way. `files` has an entry for each source. */
void tl_machines_name(TlCatalog *catalog, const TlSourceFile *files);

/* How many leading folders two paths have in common. Either may be NULL. */
guint tl_paths_count_common_folders(const char *first, const char *second);
