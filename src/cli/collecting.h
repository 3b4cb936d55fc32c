/* What the collecting verbs share: their options, logman's spelling, and the words for a session's status. */
#pragma once

#include "cli/verb.h"
#include "collect/session/control.h"

/* The options of collect and start, and what they were given. `name` may be NULL. */
extern const GOptionEntry tl_collecting_options[];
TlCollectOptions *tl_collecting_dup_options(const TlRun *run, const char *name, GError **error);

/* The value of start's hidden --serve, or NULL. */
const char *tl_collecting_get_serve_mode(void);

/* Turns logman's words into ours. */
GStrv tl_collecting_respell(char *const *words);

/* Adds each line of the file, which is a provider as -p takes it or as logman's -pf does. */
gboolean tl_collecting_read_provider_file(const char *path, GStrvBuilder *providers, GError **error);

/* Adds the advice on --overwrite to a G_IO_ERROR_EXISTS. Always FALSE. */
gboolean tl_collecting_fail(GError **error);

/* "12,345 events in 4.0 s, 3 lost, 1.2 MB". */
char *tl_collecting_dup_figures(const TlSessionStatus *status);

/* Tells on standard error why a file ended, and what it holds. */
void tl_collecting_tell_end(const TlSessionStatus *status);

/* What providers and `query providers` print: the known providers, and those of the pids in `texts` (or NULL). */
gboolean tl_collecting_print_providers(TlRun *run, char *const *texts, GError **error);
