/* Translates an instrumentation manifest, in any encoding that Windows tools save, to layout text. */
#pragma once

#include "base/errors.h"

/* The error gives the line. No entity is expanded and nothing is fetched. A faulty event is left out, and a template
 * ends before its first faulty field. `faults`, unless NULL, gets a new phrase ("line 7: ...") for each such part. */
char *tl_manifest_translate(const guint8 *xml, gsize size, GPtrArray *faults, GError **error);
