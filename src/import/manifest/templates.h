/* A provider's maps and templates, as `map`, `bits` and `fields` statements. */
#pragma once

#include "import/manifest/document.h"

/* Returns a new table from each template's id (lent by the manifest) to whether it has a `fields` statement. */
GHashTable *tl_manifest_append_templates(GString *out, TlManifest *manifest, const xmlNode *provider);
