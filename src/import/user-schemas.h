/* Layouts that the user supplies: instrumentation manifests and TMF files. */
#pragma once

#include "base/task.h"
#include "model/schemas.h"

/* Loads the files and folders of `paths` (which ends in NULL, or is NULL) and of TRACE_FORMAT_SEARCH_PATH. For each one
 * that is missing or faulty, a new sentence with its name and line is added to `problems`, and the others still load.
 * Fails only when cancelled. */
TlSchemas *tl_user_schemas_load(const char *const *paths, GPtrArray *problems, const TlTask *task, GError **error);
