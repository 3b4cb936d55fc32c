/* Translates an instrumentation manifest, in any encoding that Windows tools save, to layout text. */
#pragma once

#include "base/errors.h"

/* The error gives the line. No entity is expanded and nothing is fetched. A faulty event is left out, and a template
 * ends before its first faulty field. */
char *tl_manifest_translate(const guint8 *xml, gsize size, GError **error);

/* The same, and adds a new phrase to `faults` ("line 7: ...") for each part that is left out. */
char *tl_manifest_translate_full(const guint8 *xml, gsize size, GPtrArray *faults, GError **error);
