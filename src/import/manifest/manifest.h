/* Translates an instrumentation manifest, in any encoding that Windows tools save, to layout text. */
#pragma once

#include "base/errors.h"

/* The error gives the line. No entity is expanded and nothing is fetched. */
char *tl_manifest_translate(const guint8 *xml, gsize size, GError **error);
