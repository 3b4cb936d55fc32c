/* The rows of a set grouped by any columns, with exact figures of a numeric one. However many groups and values there
 * are, memory is bounded: the rest goes to scratch files. Any thread may use the result. */
#pragma once

#include "query/rows/statistics.h"
#include "query/table/table-output.h"

typedef enum {
    TL_FIGURE_COUNT, /* of events, with or without a value */
    TL_FIGURE_SUM,
    TL_FIGURE_MEAN,
    TL_FIGURE_P50, /* by nearest rank, so always one of the values */
    TL_FIGURE_P95,
    TL_FIGURE_P99,
    TL_FIGURE_MAX,
    TL_N_FIGURES,
} TlFigure;

/* "count", "sum", "mean", "p50", "p95", "p99" and "max". */
const char *tl_figure_get_word(TlFigure figure);
const char *tl_figure_get_title(TlFigure figure); /* translated */

typedef struct {
    const char *by;      /* column names, written like the Columns box */
    const char *measure; /* one column's name; blank for counts alone */
    const char *sort;    /* a figure's word or a name of `by`, with - for descending; blank for -count */
} TlGroupRequest;

typedef struct {
    guint64 count;
    GStrv texts;                 /* the value of each column of `by` as a table shows it, */
    GStrv json;                  /* and as JSON, which is null where the events have none */
    char *query;                 /* opens the group: add it to the rows' filter with tl_filter_add_query() */
    char *figures[TL_N_FIGURES]; /* numbers in plain digits; NULL where no event has a value */
} TlGroup;

void tl_group_free(TlGroup *group);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlGroup, tl_group_free)

typedef struct TlGroups TlGroups;

TlGroups *tl_groups_new(TlRowSet *rows, const TlGroupRequest *request, TlInputPlace *place, const TlTask *task,
                        GError **error);
void tl_groups_free(TlGroups *groups);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlGroups, tl_groups_free)

guint64 tl_groups_get_count(const TlGroups *groups);
guint tl_groups_get_n_columns(const TlGroups *groups); /* of `by` */
const TlEventColumn *tl_groups_get_column(const TlGroups *groups, guint index);
const TlEventColumn *tl_groups_get_measure(const TlGroups *groups); /* or NULL */

/* May read a scratch file. */
TlGroup *tl_groups_read(TlGroups *groups, guint64 index, GError **error);

/* The first `limit` groups: a column for each of `by`, the figures under their words and, for programs, `query`. */
gboolean tl_groups_write(TlGroups *groups, guint64 limit, TlFormat format, int fd, const char *name, const TlTask *task,
                         GError **error);
