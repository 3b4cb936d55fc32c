/* Key files that people may have written by hand. */
#pragma once

#include <glib.h>

/* The value of a key, or NULL if it is missing or not UTF-8. The escapes are GKeyFile's: \\, \n, \r, \t, \s, and \; in
 * a list. Any other backslash stands for itself, as in a regular expression; GKeyFile's own getters refuse such a
 * value. */
char *tl_key_file_dup_text(GKeyFile *file, const char *group, const char *key);
GStrv tl_key_file_dup_list(GKeyFile *file, const char *group, const char *key);
