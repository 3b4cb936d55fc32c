/* The events that pass a filter, as a source of the engine. A part is a block, and a cursor is a TlEventReader. */
#pragma once

#include "query/engine/condition.h"
#include "query/events/event-column.h"
#include "query/filter/matcher.h"

/* A source that only finds columns by name. `types` flags the selected types, or is NULL for all. */
TlRowSource *tl_event_source_new_for_names(TlTrace *trace, const guint8 *types);

/* Of a source that tl_event_table_open() made. */
const TlFilter *tl_event_source_get_filter(const TlRowSource *source);
const TlMatcher *tl_event_source_get_matcher(const TlRowSource *source);

/* Loads what these TlEventColumns read of the block. `types` flags those whose events will be read, or is NULL for all.
 * FALSE if the block is damaged. */
gboolean tl_event_columns_load(TlColumn *const *columns, guint n_columns, const guint8 *types, TlEventReader *reader,
                               guint block);
