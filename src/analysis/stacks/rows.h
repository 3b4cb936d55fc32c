/* The tables of a stack view: By Name, and outlines of callers or callees. The call tree is the callees of the root.
 *
 * A row of an outline stands for a chain of names that call one another, and counts the samples that have this chain
 * anywhere. So in every row a sample counts once, however deep the recursion.
 */
#pragma once

#include "analysis/stacks/tree.h"
#include "base/hash.h"

typedef struct {
    guint32 name;
    guint32 depth;
    guint64 key; /* the same for the same chain in any tree */
    gboolean has_children;
    gboolean is_open;
    TlStackAmount exclusive; /* of the chain's innermost name */
    TlStackAmount inclusive;
    TlStackAmount folded; /* the part of `exclusive` that came from folded frames */
    double baseline_exclusive;
    double baseline_inclusive;
    gint64 first; /* TL_NO_TIME if only the baseline has it */
    gint64 last;
    float when[TL_WHEN_BUCKETS]; /* the inclusive metric */
} TlStackRow;

/* TlStackRow, the largest exclusive metric first. */
GArray *tl_stack_rows_by_name(const TlStackTree *tree, const TlTask *task, GError **error);

/* The name that is `text`, or else the one with the largest inclusive share that matches it as a regular expression. */
gboolean tl_stack_tree_choose_name(const TlStackTree *tree, const char *text, guint32 *name, const TlTask *task,
                                   GError **error);

typedef enum {
    TL_STACK_CALLEES,
    TL_STACK_CALLERS,
} TlStackDirection;

/* Values of an outline's `states`. A row without one is open if it is the first row or has no siblings. */
typedef enum {
    TL_ROW_CLOSED = 1,
    TL_ROW_OPEN,
    TL_ROW_OPEN_HOT, /* and so is its largest child, and that one's */
    TL_ROW_OPEN_ALL,
} TlStackRowState;

typedef struct {
    const TlStackTree *tree;
    TlStackDirection direction;
    guint32 name;    /* of the first row */
    guint max_depth; /* if not 0, rows are open down to this depth and no further, whatever their states */
    TlIdMap states;  /* by the rows' keys */
} TlStackOutline;

/* TlStackRow: the rows that show, depth first, the largest inclusive metric first. */
GArray *tl_stack_outline_list(const TlStackOutline *outline, const TlTask *task, GError **error);

/* Finds the next row, shown or not, whose name is flagged in `matches`, and opens the way to it. It starts after the
 * row that the guint64 keys of `path` lead down to, and wraps round. `found` gets its key, or 0. */
gboolean tl_stack_outline_find(TlStackOutline *outline, const guint8 *matches, const GArray *path, guint64 *found,
                               const TlTask *task, GError **error);

/* The index of the row that `row` hangs from, or -1. */
int tl_stack_rows_find_parent(const GArray *rows, guint row);

/* The row's chain, from caller to callee, as tl_stack_tree_drill() takes it. */
GStrv tl_stack_rows_dup_chain(const TlStackTree *tree, const GArray *rows, guint index, TlStackDirection direction);

/* The histogram in PerfView's characters. */
void tl_stack_row_append_when(const TlStackTree *tree, const TlStackRow *row, GString *out);

/* NAN if there is nothing to take a percentage of, as with an empty baseline. */
double tl_stack_tree_get_percent(const TlStackTree *tree, double metric);

/* The first `limit` rows as the command line prints them. An outline has the column `depth`; `for_people` it is
 * hidden, and shown in the names. */
TlTable *tl_stack_rows_to_table(const TlStackTree *tree, const GArray *rows, guint limit, gboolean is_outline,
                                gboolean for_people);
