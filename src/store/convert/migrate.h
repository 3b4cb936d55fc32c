/* Makes an archive of today's format from one of format 1. No other code knows of format 1. */
#pragma once

#include "base/task.h"

/* Whether the file is an archive that must be migrated before it can be opened. */
gboolean tl_archive_needs_migration(int fd);

/* `from` is only read. `to` is an empty file, for which `shown_name` stands in errors. */
gboolean tl_archive_migrate(const char *from, const char *to, const char *shown_name, const TlTask *task,
                            GError **error);
