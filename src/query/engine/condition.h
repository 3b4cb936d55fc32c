/* The one evaluator of queries (docs/queries.md), for events and every other table. It tests a vector at a time, and
 * each term sees only the rows that the terms before it left undecided. Once prepared, any thread may use it. */
#pragma once

#include "query/engine/source.h"

typedef struct TlCondition TlCondition;

/* `syntax` was parsed from `input`, or is NULL to parse all of it. */
TlCondition *tl_condition_new(TlRowSource *source, const TlInput *input, const TlQueryNode *syntax, GError **error);

/* Holds where the text filter `input` is found in any of the columns with these keys, which end in NULL. */
TlCondition *tl_condition_new_search(TlRowSource *source, const TlInput *input, const char *const *keys,
                                     GError **error);

/* Takes both, and holds where both do. Either may be NULL. */
TlCondition *tl_condition_new_both(TlCondition *first, TlCondition *second);
void tl_condition_free(TlCondition *condition);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlCondition, tl_condition_free)

gboolean tl_condition_prepare(TlCondition *condition, const TlTask *task, GError **error);

/* The columns that it reads (TlColumn). */
const GPtrArray *tl_condition_get_columns(const TlCondition *condition);

/* FALSE if it holds for no row that lacks the columns for which `may_have` is FALSE. */
gboolean tl_condition_may_hold(const TlCondition *condition, gboolean (*may_have)(const TlColumn *, gpointer),
                               gpointer data);

/* Puts the rows of `batch` that pass into `kept`, which may be the batch's own array, and their number into `n_kept`.
 * The batch may be a whole part. Its cursor must be ready for the condition's columns. */
gboolean tl_condition_keep(const TlCondition *condition, const TlBatch *batch, guint16 *kept, guint *n_kept,
                           GError **error);

/* As tl_regex_check(). `condition` may be NULL. */
gboolean tl_condition_check(const TlCondition *condition, GError **error);
