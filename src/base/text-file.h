/* Text files in whatever encoding an editor or a Windows tool saved them. XML files go to libxml2 instead. */
#pragma once

#include <glib.h>

/* The text of a whole file as new, valid UTF-8, or NULL if ICU cannot tell its encoding. Every line ends in \n.
 * Byte order marks, zero characters and Ctrl+Z are left out. */
char *tl_text_file_to_utf8(const guint8 *data, gsize size, GError **error);
