/* Events as a source of the engine: all of them, or a table whose rows are the events of some types. A row's id is the
 * event's position. Queries may name any column of events besides the declared ones. */
#pragma once

#include "query/engine/definition.h"
#include "query/events/event-column.h"
#include "query/events/event-rows.h"

/* Its columns are the keys of a JSON line. */
extern const TlTableDefinition tl_events_table;

/* A declared column gets its values from the first of these that has its key: the field that get_field() gives for the
 * event's type, one of `computed`, or a column of tl_events_table such as time_ms, process, pid, tid or machine. A
 * field's value is converted to the declared kind; for TL_CELL_MS it must count nanoseconds. */
typedef struct {
    const TlTableColumn *columns;
    guint n_columns;
    gboolean (*has_type)(gconstpointer data, guint32 type);                         /* NULL for all types */
    const TlField *(*get_field)(gconstpointer data, guint32 type, const char *key); /* may be NULL, or give it */
    const TlComputedColumn *const *computed;                                        /* ends in NULL; or NULL */

    /* For a table whose rows are worked out beforehand (events/event-rows.h); otherwise NULL. get_rows() lends them for
     * as long as the trace lasts. Of the first `n_row_columns` columns, those that are not computed come from
     * get_cell(), which may make a cell's text in the empty `text`. */
    const TlLongArray *(*get_rows)(TlTrace *trace, const TlTask *task, GError **error);
    TlCell (*get_cell)(gconstpointer row, guint column, GString *text);
    guint n_row_columns;
} TlEventTable;

/* A has_type() for a table whose `data` is a TlBinder: the types that can be any of its facts. */
static inline gboolean tl_event_table_is_fact(gconstpointer binder, guint32 type)
{
    return tl_binder_get_kinds(binder, type) != 0;
}

/* `table` is a static constant, and `data` is used only during the call. `filter` may be NULL. */
TlRowSource *tl_event_table_open(const TlEventTable *table, gconstpointer data, TlTrace *trace, const TlFilter *filter,
                                 TlInputPlace *place, const TlTask *task, GError **error);

/* One declared column by those rules. `fields` has one for each type. It and `computed` may be NULL. */
TlEventColumn *tl_event_table_new_column(TlTrace *trace, const TlTableColumn *declared, const TlField *const *fields,
                                         const TlComputedColumn *const *computed);
