/* Lets a Stop event that has no stack borrow that of its Start. Private to this folder. */
#pragma once

#include "analysis/activities/activities.h"

typedef struct TlStartStacks TlStartStacks;

/* Flags the types among `types` whose events may borrow a stack; NULL if there are none. Reads no events. */
guint8 *tl_start_stacks_dup_borrowers(TlTrace *trace, const guint8 *types);

/* Lends the trace's, working them out on first use. Any thread may use them. */
const TlStartStacks *tl_start_stacks_get(TlTrace *trace, const TlTask *task, GError **error);

/* The Start of the Stop at `position`. Its stack is 0 if it has none, or if there is no such Start. */
TlPairEvent tl_start_stacks_find(const TlStartStacks *stacks, guint64 position);
