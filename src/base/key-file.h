/* Key files that people may have written by hand. */
#pragma once

#include <glib.h>

/* Rewrites a value, if it is there, so that a backslash that begins no escape is read as itself. Depending on its
 * version, GLib would drop the whole value, leak an error or warn. */
void tl_key_file_keep_backslashes(GKeyFile *file, const char *group, const char *key, gboolean is_list);
