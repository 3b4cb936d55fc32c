/* The one grouper, which also matches rows with those of a baseline. engine/query.h describes its columns.
 *
 * Each worker counts its rows, and each distinct value of a measure, in hash tables. When those are full, and at the
 * end, they become records of a sorter. In sorted order a group's records lie together, with its counts first and then
 * its values ascending, so one pass gives exact percentiles. The groups are kept in a TlSpill, as a new source.
 */
#pragma once

#include "query/engine/row-set.h"

/* The group's first row in the source, or null if only the baseline has the group. Not shown unless asked for. */
#define TL_FIRST_ROW_KEY "first_row"

typedef enum {
    TL_GROUP_KEY,
    TL_GROUP_MEASURE,
    TL_GROUP_OTHER, /* keeps its value in groups of one row */
} TlGroupUse;

typedef struct {
    TlRowSet *rows;
    GPtrArray *columns;     /* TlColumn */
    double factor;          /* unless 0, counts and sums are multiplied by this */
    gboolean is_unrecorded; /* all its figures are null */
} TlGroupSide;

typedef struct {
    TlGroupSide sides[2]; /* the second is the baseline, with the same columns */
    guint n_sides;
    const TlGroupUse *uses; /* of each column */
    gboolean
        sums_measures;    /* each measure is summed under its own key. Otherwise there is at most one, and it is last */
    gboolean per_request; /* for the titles: the factors give figures per request, and not per second */
} TlGrouping;

/* The groups, in the order of their keys. */
TlRowSource *tl_groups_new(const TlGrouping *grouping, const TlTask *task, GError **error);
