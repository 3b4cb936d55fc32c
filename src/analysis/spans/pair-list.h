/* Reads "[key, value],[key, value]", as DiagnosticSource prints a span's tags and a request's route values. Nothing in
 * it is escaped, so a value ends only where something that looks like the next key begins. */
#pragma once

#include <glib.h>

/* Keys and values in turn, ending in NULL. `text` may be NULL. */
GStrv tl_pair_list_split(const char *text);

/* The value for a key, or NULL. */
char *tl_pair_list_dup_value(const char *text, const char *key);
