/* The stack of a single event. */
#pragma once

#include "query/events/extensions.h"

/* The frames of the event at `position`, innermost first, and last BROKEN if its walk fell short. Empty without a
 * stack. */
GStrv tl_event_stack_dup_frames(TlTrace *trace, guint64 position, const TlTask *task, GError **error);

/* The column CallStack: the same frames, each followed by a semicolon. */
extern const TlComputedColumn tl_column_call_stack;

/* The query for the events whose stack has this frame. */
char *tl_event_stack_dup_query(const char *frame);
