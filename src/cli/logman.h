/* logman's spelling of the session verbs, and its files of providers (docs/from-perfview.md). */
#pragma once

#include "collect/profile/options.h"

/* Turns logman's words into ours. */
GStrv tl_collecting_respell(char *const *words);

/* Adds each line of the file, which is a provider as -p takes it or as logman's -pf does. */
gboolean tl_collecting_read_provider_file(const char *path, GStrvBuilder *providers, GError **error);

/* If the command line was in logman's spelling, and named providers but no target or profile, only those providers are
 * recorded, as logman does. */
void tl_collecting_apply_logman_defaults(TlCollectOptions *options);
