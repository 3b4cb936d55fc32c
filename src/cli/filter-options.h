/* The options that choose events, shared by every reading verb: --type, --process, --text, --where, --start, --end,
 * --thread, --activity, --zone and --view. */
#pragma once

#include "query/filter/saved-view.h"

const GOptionEntry *tl_filter_options_get_entries(void);

/* Finds the faults that need no trace, so that a slip costs no import. */
gboolean tl_filter_options_check(GError **error);

/* After that: the filter that they describe, checked against the trace; its query only with `check_query`. */
TlFilter *tl_filter_options_dup_filter(TlTrace *trace, gboolean check_query, GError **error);

/* The view of --view, or an empty one, with the other options but --start and --end laid over it. */
const TlSavedView *tl_filter_options_get_view(void);

/* Lays a copy of `option` over a view's `member`, if it was given. */
void tl_filter_options_override(char **member, const char *option);

/* Puts the option that `place` stands for before the message, and returns FALSE. */
gboolean tl_filter_options_blame(const TlInputPlace *place, GError **error);

/* Frees what the options hold. */
void tl_filter_options_clear(void);
