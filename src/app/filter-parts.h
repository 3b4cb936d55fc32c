/* What several views do with their TlFilter. */
#pragma once

#include "app/document.h"
#include "query/filter/process-filter.h"

#include <gtk/gtk.h>

/* Adds the text of a search box: a query if it is like "[status >= 500]", or else a regular expression. */
void tl_filter_add_search(TlFilter *filter, const char *typed);

typedef enum {
    TL_FILTER_TYPES = 1 << 0,
    TL_FILTER_PROCESS = 1 << 1,
    TL_FILTER_TEXT = 1 << 2,
    TL_FILTER_WHERE = 1 << 3,
    TL_FILTER_THREAD = 1 << 4,
    TL_FILTER_ACTIVITY = 1 << 5,
    TL_FILTER_RANGE = 1 << 6,
    TL_FILTER_ALL = (1 << 7) - 1,
} TlFilterParts;

/* Adds a chip for each of these parts that is set, but for the range. It activates `action` with the part, an int32. */
void tl_filter_add_chips(const TlFilter *filter, TlFilterParts parts, TlTrace *trace, GtkBox *row, const char *action);
void tl_filter_clear_parts(TlFilter *filter, TlFilterParts parts);

/* For the state of a view. The range is left out, because the base class keeps it. */
void tl_filter_save_state(const TlFilter *filter, GVariantDict *state);
void tl_filter_restore_state(TlFilter *filter, TlTrace *trace, GVariantDict *state);
