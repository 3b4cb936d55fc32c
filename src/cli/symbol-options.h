/* The options of every reading verb that say where symbols come from. */
#pragma once

#include "store/trace.h"

const GOptionEntry *tl_symbol_options_get_entries(void);

/* Checks them, and sets the search path. */
gboolean tl_symbol_options_apply(GError **error);

/* Names the symbol files that were refused while the trace was in use. */
void tl_symbol_options_warn(TlTrace *trace);
