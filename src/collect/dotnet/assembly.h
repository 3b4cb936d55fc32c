/* Finds EventSources in the metadata of a .NET assembly (ECMA-335, partition II, sections 22 to 25). */
#pragma once

#include <glib.h>

/* Adds to `declared` the names that EventSource attributes give. If the assembly uses EventSource at all, adds to
 * `spellings` each string of its code that is `wanted` but for letter case; both of these may be NULL. The sets free
 * their strings. A file that is no assembly, or a damaged one, adds nothing. */
void tl_assembly_find_event_sources(int fd, GHashTable *declared, const char *wanted, GHashTable *spellings);
