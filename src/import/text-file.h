/* Text files as Windows tools save them. */
#pragma once

#include <glib.h>

/* New, valid UTF-8 from UTF-16 of either byte order, UTF-8 or Latin-1, with or without a byte order mark. Every line
 * ends in \n, and zeros or Ctrl+Z at the end are dropped. */
char *tl_text_file_decode(const guint8 *data, gsize size);
