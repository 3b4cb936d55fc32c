/* What one Update gives: the rows of a query, or their groups, ready to be read page by page. A result never changes
 * and any thread may use it. Nothing here touches a widget. */
#pragma once

#include "query/engine/query.h"
#include "query/events/event-page.h"
#include "query/filter/saved-view.h"
#include "query/rows/statistics.h"

typedef struct {
    TlTrace *trace;
    TlSavedView *query; /* as it was run: remembered columns put in, and a sort that no column has taken out */
    TlTimeStyle style;
    TlRowSet *matched; /* in time order */
    TlRowSet *rows;    /* the same, sorted */
    TlEventColumns *columns;
    TlResult
        *groups; /* NULL unless the query groups. Its columns are the keys, the count, other figures and the query */
    GPtrArray *keys; /* TlEventColumn: what it groups by */
} TlEventsResult;

typedef struct {
    TlTrace *trace;
    TlSavedView *query;
    TlTimeStyle style;
    TlEventsResult *previous; /* may be NULL; what it shares with this query is not worked out again */
    gboolean recalls_columns; /* use those remembered for the types, if there are any */
    gboolean offers_timestamp;
    TlInputPlace place; /* set on failure */
} TlEventsRequest;

TlEventsResult *tl_events_result_new(TlEventsRequest *request, const TlTask *task, GError **error);
TlEventsResult *tl_events_result_ref(TlEventsResult *result);
void tl_events_result_unref(TlEventsResult *result);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEventsResult, tl_events_result_unref)

/* The lines of the table, which are events or groups, and its columns. */
guint64 tl_events_result_count_lines(const TlEventsResult *result);
guint tl_events_result_count_columns(const TlEventsResult *result);

/* The column of events that a column of the table shows; NULL for a figure of the groups, or past the last. */
const TlEventColumn *tl_events_result_get_column(const TlEventsResult *result, guint column);

/* A column of the groups. */
const TlTableColumn *tl_events_result_get_group_column(const TlEventsResult *result, guint column);

/* The query's `sort` for a column of the table. */
char *tl_events_result_dup_sort(const TlEventsResult *result, guint column, gboolean descending);

typedef struct {
    guint64 first;
    guint count;
    TlEventPage *events; /* one of the two is NULL */
    TlTable *groups;
    guint n_keys;
} TlEventsPage;

/* Up to `count` lines. */
TlEventsPage *tl_events_page_read(TlEventsResult *result, guint64 first, guint count, const TlTask *task,
                                  GError **error);
void tl_events_page_free(TlEventsPage *page);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEventsPage, tl_events_page_free)

/* `index` counts from the page's first line. */
/* The figures of a group are rounded, except in a copy. */
void tl_events_page_append_cell(const TlEventsPage *page, guint index, guint column, gboolean is_copy, GString *out);
