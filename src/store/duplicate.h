/* Copies an archive page for page, also one that a collector is writing. */
#pragma once

#include "base/errors.h"

/* `to` is an empty file, for which `shown_name` stands in errors. It gets what was last committed, as a finished
 * archive. The collector cannot commit meanwhile. */
gboolean tl_archive_duplicate(const char *from, const char *to, const char *shown_name, GError **error);
