/* What the collecting verbs share: their options, logman's spelling, and the words for a session's status. */
#pragma once

#include "cli/logman.h"
#include "cli/verb.h"
#include "collect/session/control.h"

/* The options of collect and start, and what they were given. `name` may be NULL. */
extern const GOptionEntry tl_collecting_options[];
TlCollectOptions *tl_collecting_dup_options(const TlRun *run, const char *name, GError **error);

/* The value of start's hidden --serve, or NULL. */
const char *tl_collecting_get_serve_mode(void);

/* Adds the advice on --overwrite to a G_IO_ERROR_EXISTS. Always FALSE. */
gboolean tl_collecting_fail(GError **error);

/* "12,345 events in 4.0 s, 3 lost, 1.2 MB". */
char *tl_collecting_dup_figures(const TlSessionStatus *status);

/* Tells on standard error why a file ended, and what it holds. */
void tl_collecting_tell_end(const TlSessionStatus *status);

/* What providers and `query providers` print: the known providers, and those of the pids in `texts` (or NULL). */
gboolean tl_collecting_print_providers(TlRun *run, char *const *texts, GError **error);
