/* The options of every reading verb that say where symbols come from. */
#pragma once

#include "cli/verb.h"

const GOptionEntry *tl_symbol_options_get_entries(void);

/* Checks them, and sets the search path. */
gboolean tl_symbol_options_apply(GError **error);

/* Names the symbol files that were refused while the trace was in use. */
void tl_symbol_options_warn(TlTrace *trace);

/* Opens a trace with the run's schemas, and downloads its symbols if the user asked for that. */
TlTrace *tl_symbol_options_open_trace(TlRun *run, const char *const *files, const char *member,
                                      const char *const *shifts, GError **error);
