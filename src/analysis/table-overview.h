/* What the default view shows of any declared table: its rows or groups, totals, and a histogram over time. */
#pragma once

#include "analysis/baseline.h"
#include "query/rows/histogram.h"

/* The texts are as in TlQuery, and may be NULL. All of it is lent. */
typedef struct {
    const TlTableDefinition *table;
    TlTrace *trace;
    const TlFilter *filter; /* its text is sought in the table's text and id columns */
    const char *group_by;
    const char *measure;
    gboolean lists_groups;
    const char *sort; /* of what is listed */
    guint max_series;
    const TlBaseline *baseline; /* or NULL */
} TlTableQuestion;

/* It never changes, and any thread may use it. */
typedef struct {
    const TlTableDefinition *table;
    TlFilter *filter;
    TlRowSet *rows;
    TlResult *listed; /* the rows, or their groups with the `query` of each as the last column */
    char *sort;       /* of those, or NULL */
    gboolean lists_groups;

    const TlTableColumn *measure; /* or NULL */
    TlTable *totals;              /* of the measure: at most one row, with the figures of a group. May be NULL */
    guint64 n_groups;
    guint n_keys;
    TlTable *top_groups; /* by sum, or else by count; NULL without grouping */

    /* The count, or the sum of the measure. Each top group is a series, and so are all other rows together. NULL if the
     * rows are no moments in time. */
    TlHistogram *histogram;

    /* With a baseline, groups and totals are compared, and so are rows that are no moments in time. */
    TlQuery comparison;       /* the baseline's rows, or NULL, and the scale */
    gboolean lists_changes;   /* `listed` is compared, so it has a `query` as its last column too */
    TlTable *compared_totals; /* like `totals` */
    double baseline_level;    /* what a bar of the histogram would be at the baseline's mean rate; or 0 */
} TlTableOverview;

/* Adds translated sentences on what the result lacks to `notes`. */
TlTableOverview *tl_table_overview_new(const TlTableQuestion *question, GPtrArray *notes, TlInputPlace *place,
                                       const TlTask *task, GError **error);
TlTableOverview *tl_table_overview_ref(TlTableOverview *overview);
void tl_table_overview_unref(TlTableOverview *overview);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTableOverview, tl_table_overview_unref)

/* FALSE if the measure is a level, such as the value of a counter. Then there are no sums, totals or histogram, and the
 * groups are in the order of their keys. */
static inline gboolean tl_table_overview_adds_up(const TlTableOverview *overview)
{
    return overview->measure == NULL || overview->measure->role != TL_COLUMN_LEVEL;
}

/* The series that a listed row or group belongs to. */
guint tl_table_overview_find_series(const TlTableOverview *overview, const TlTable *page, guint row);

/* For a table whose rows are events: the filter that gives those events, narrowed by `query` on the table's columns,
 * which may be NULL. Fails if a column that the filters use is no column of events. */
TlFilter *tl_table_overview_dup_event_filter(const TlTableOverview *overview, const char *query, GError **error);

/* What a listed row is about. Members that its table does not tell are 0, or TL_NO_TIME. */
typedef struct {
    guint32 process;
    guint32 thread;
    guint32 request;
    gint64 start;
    gint64 end;
} TlRowPlace;

TlRowPlace tl_table_overview_locate_row(const TlTableOverview *overview, const TlTable *page, guint row);
