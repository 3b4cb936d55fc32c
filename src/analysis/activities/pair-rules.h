/* Which event types start and stop something, and what tells one such thing from another.
 *
 * Types of one provider pair up when their names differ by Start and Stop, Begin and End, or Enter and Leave, or when
 * they are opcodes 1 and 2 of one task. GC suspensions and HTTP.sys requests have pairings of their own. As in
 * PerfView, the two share a key: the first field if its name ends in "id" or is Name or Count; else the ContextId; else
 * the activity id; else the thread.
 */
#pragma once

#include "analysis/activities/activities.h"

#define TL_PAIR_HINTS 3

typedef enum {
    TL_ROLE_NONE,
    TL_ROLE_START = TL_OPCODE_START,
    TL_ROLE_STOP = TL_OPCODE_STOP,
} TlPairRole;

typedef struct {
    TlPairRole role;
    guint32 kind;
    gboolean one_per_process; /* the process alone is the key */
    const TlField *key;       /* or NULL */
    const TlField *context;   /* its ContextId, or NULL; types with no role have one too */
    guint n_hints;            /* how many leading fields the Start and the Stop have in common */
} TlPairRule;

typedef struct {
    TlPairRule *rules; /* for each type */
    GArray *kinds;     /* TlPairKind */
} TlPairRules;

/* Lends the trace's rules. It reads no events, and cannot fail. */
const TlPairRules *tl_pair_rules_get(TlTrace *trace);
