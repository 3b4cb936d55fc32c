/* The one declaration of a table, from which come its verb, its SQL table and its default view. */
#pragma once

#include "facts/binder.h"
#include "facts/stretch.h"
#include "query/engine/row-set.h"
#include "query/filter/filter.h"

/* A value of --group-by for which the table has totals of its own. */
typedef struct {
    const char *word;
    TlTable *(*list)(TlRowSet *rows, const TlFilter *filter, const TlTask *task, GError **error);
    const char *(*explain)(TlTrace *trace, const TlTable *totals); /* why figures are null, or NULL. May be NULL */
} TlNamedGrouping;

/* What a row's id is, so that the row leads to other views. */
typedef enum {
    TL_ROW_OTHER,
    TL_ROW_EVENT,   /* its position */
    TL_ROW_PROCESS, /* its index in the catalog */
    TL_ROW_THREAD,  /* likewise */
} TlRowSubject;

typedef struct TlEventTable TlEventTable;

/* A static constant. Texts for people are English, marked with N_(). */
typedef struct {
    const char *name; /* of the verb and the SQL table */
    const char *title;
    const char *rows_title; /* what the number of its rows counts, if the title would mislead; or NULL */
    const char *summary;
    const char *description; /* more for the verb's --help; or NULL */
    const TlTableColumn *columns;
    guint n_columns;
    const char *sort;                 /* the default order, for TlQuery; or NULL */
    const TlNamedGrouping *groupings; /* ends in one with no word; or NULL */

    /* The facts that it is made from, and the kinds among them that give rows (0 for all). For a trace without those,
     * the user is told `no_rows`, followed by the bindings' advice on how to record them. */
    const TlFactSet *facts;
    TlFactKinds row_kinds;
    const char *no_rows;

    /* For a table without `facts`: whether the trace has what it is made from. Reads no events; NULL means always. */
    gboolean (*is_available)(TlTrace *trace);

    /* One of these three makes the rows, with the declared keys; which columns are hidden may depend on the trace.
     * `filter` is never NULL, and its query holds only the terms on events. */
    const TlEventTable *events; /* see query/events/event-table.h */
    TlTable *(*list)(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);
    TlRowSource *(*open)(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                         GError **error);

    /* In a query, a name that is no key filters the events that the rows are made from. Without this, such a name goes
     * to the source, which refuses it unless its rows are events. */
    gboolean filters_events;

    /* If set, the keys of the columns in which the text filter is sought, ending in NULL; hidden ones are passed over.
     * The table then gets a filter without text. */
    const char *const *searched;

    /* The time, in ns, that a rate of its rows divides by; NULL for the time that the trace covers. */
    gint64 (*get_covered_time)(TlTrace *trace, const TlFilter *filter);

    /* Appends new, translated sentences on what the rows lack. Not called if `facts` are missing. May be NULL. */
    void (*explain)(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes);

    /* For a saved slice: appends the positions (guint64) of the events outside `range` that its rows need. May be NULL.
     */
    gboolean (*find_context)(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task, GError **error);

    /* For a table whose subject is TL_ROW_EVENT: a row has the stack of its event, with the values of the columns
     * `leaf` as its innermost frame. It weighs its value of the column `weight`, or 1 if that is NULL. A table without
     * a `leaf` has no stacks, and one without a `title` has them only on the command line. */
    struct {
        const char *title; /* of the view */
        const char *leaf;
        const char *weight;
    } stacks;

    /* For the window: the grouping and the measure that its view opens on, as in TlQuery; or NULL. */
    const char *group_by;
    const char *measure;
    const char *(*get_opening_query)(TlTrace *trace); /* a filter that the view opens with. May be NULL, or give it */
    TlRowSubject subject;
    gboolean has_no_view; /* another view shows these rows already */
    gboolean has_track;   /* the timeline draws its rows, by the first TL_COLUMN_TIME column */
} TlTableDefinition;

/* Whether the trace has what the table is made from. Reads no events. */
gboolean tl_table_is_available(const TlTableDefinition *table, const TlTrace *trace);

/* After the rows were made: appends new, translated sentences on what they lack, or on why there are none. */
void tl_table_explain(const TlTableDefinition *table, TlTrace *trace, GPtrArray *warnings, GPtrArray *notes);

static inline TlFactKinds tl_table_get_row_kinds(const TlTableDefinition *table)
{
    return table->row_kinds != 0 ? table->row_kinds : TL_ALL_KINDS;
}

/* Splits a query, which may be blank, into the terms that name these columns and those on events. Each is NULL if there
 * are none. */
gboolean tl_query_split(const TlTableColumn *columns, guint n_columns, const TlInput *input, char **on_rows,
                        char **on_events, GError **error);

/* The rows of a table that pass `filter`, which may be NULL. */
TlRowSet *tl_table_select(const TlTableDefinition *table, TlTrace *trace, const TlFilter *filter, TlInputPlace *place,
                          const TlTask *task, GError **error);
