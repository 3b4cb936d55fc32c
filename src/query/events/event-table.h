/* Events as a source of the engine: all of them, or a table whose rows are the events of some types. A row's id is the
 * event's position. Queries may name any column of events besides the declared ones. */
#pragma once

#include "query/engine/definition.h"
#include "query/events/event-column.h"
#include "query/events/event-rows.h"

/* Its columns are the keys of a JSON line. */
extern const TlTableDefinition tl_events_table;

/* All events, with no declared columns. So names mean what they do in the Events view, where payload fields come first.
 */
extern const TlTableDefinition tl_events_by_field_table;

/* The `events` of a TlTableDefinition. Its rows are the events that are its facts, or all events if it has none.
 *
 * A declared column gets its values from the first of these that has its key: one of `computed`, a member of the facts
 * that the bindings read from a plain field, or a column of tl_events_table such as time_ms, process, pid, tid or
 * machine. A field's value is converted to the declared kind; for TL_CELL_MS it must count nanoseconds. */
struct TlEventTable {
    /* Ends in NULL; or NULL. A column without prepare() gets the TlBinder of the facts as its state. */
    const TlComputedColumn *const *computed;
    guint8 *(*dup_types)(TlTrace *trace); /* flags the types of the rows, if the facts alone do not tell; or NULL */

    /* For a table whose rows are worked out beforehand (events/event-rows.h); otherwise NULL. get_rows() lends them for
     * as long as the trace lasts. Of the first `n_row_columns` columns, those that are not computed come from
     * get_cell(), which may make a cell's text in the empty `text`. */
    const TlLongArray *(*get_rows)(TlTrace *trace, const TlTask *task, GError **error);
    TlCell (*get_cell)(gconstpointer row, guint column, GString *text);
    guint n_row_columns;
};

/* `table` is a static constant that has `events`. `filter` may be NULL. */
TlRowSource *tl_event_table_open(const TlTableDefinition *table, TlTrace *trace, const TlFilter *filter,
                                 TlInputPlace *place, const TlTask *task, GError **error);

/* A column that reads `fields`, which has one for each type; or, if that is NULL, the column of tl_events_table with
 * its key. */
TlEventColumn *tl_event_table_new_column(TlTrace *trace, const TlTableColumn *declared, const TlField *const *fields);
