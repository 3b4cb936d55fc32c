/* Copies an archive row by row, in the order that serves a file which is cut short in transfer: the catalog and the
 * list of blocks, then stacks and names, and last the events. Nothing is decompressed. */
#pragma once

#include "base/task.h"

/* `from` may be an archive that a collector is writing, which cannot commit meanwhile. `to` is an empty file, for which
 * `shown_name` stands in errors. It gets what was last committed, as a finished archive. */
gboolean tl_archive_duplicate(const char *from, const char *to, const char *shown_name, GError **error);

/* Replaces a finished archive with such a copy, which must not exceed `limit` bytes. After a failure the archive is as
 * it was. */
gboolean tl_archive_put_catalog_first(const char *path, gint64 limit, GError **error);
