/* Which event types are Starts and Stops, and which key matches a Stop with its Start.
 *
 * Types of one provider pair up when their names differ by Start and Stop, Begin and End, or Enter and Leave, or when
 * they are opcodes 1 and 2 of one task. data/bindings/activities.bindings lists the exceptions. As in PerfView, the key
 * is the first field if its name ends in "id" or is Name or Count; else the ContextId; else the activity id; else the
 * thread.
 */
#pragma once

#include "facts/pairer.h"
#include "store/trace.h"

typedef enum {
    TL_PAIR_NONE,
    TL_PAIR_START = TL_OPCODE_START,
    TL_PAIR_STOP = TL_OPCODE_STOP,
} TlPairRole;

typedef enum {
    TL_PAIR_LIFETIME = 1 << 0, /* the life of a process or thread, which is no piece of work */
    TL_PAIR_RUNTIME = 1 << 1,  /* the .NET runtime's own work, such as a collection or a wait for a lock */
} TlPairFlags;

typedef struct {
    const char *provider;
    char *name; /* without its Start or Stop: "Lookup", "IISGeneral/GENERAL_REQUEST" */
    TlPairFlags flags;
} TlPairKind;

typedef struct {
    TlPairRole role;
    guint32 kind;           /* an index into the kinds */
    guint64 kind_key;       /* a hash of the kind's provider and name, which is the same in every trace */
    gboolean per_process;   /* the process alone is the key */
    gboolean stops_outside; /* the Stop usually has the caller's activity id, and not the Start's */
    const TlField *key;     /* or NULL */
    const TlField *context; /* the field ContextId, or NULL; types with no role can have it too */
    guint n_shared_fields;  /* the leading fields that the Start and the Stop both have; they make the tag */
} TlPairRule;

typedef struct {
    TlPairRule *rules; /* for each type */
    GArray *kinds;     /* TlPairKind */
} TlPairRules;

/* Lends the trace's rules. It reads no events, and cannot fail. */
const TlPairRules *tl_pair_rules_get(TlTrace *trace);

static inline const TlPairKind *tl_pair_rules_get_kind(const TlPairRules *rules, guint32 kind)
{
    return &g_array_index(rules->kinds, TlPairKind, kind);
}

/* Where an event was written. */
typedef struct {
    guint32 process;
    guint32 thread;
    guint64 id; /* hashes of its activity id and its related activity id; 0 for none */
    guint64 related;
    gboolean is_path; /* the activity id is a path of .NET's, such as //1/3/ */
} TlPairOrigin;

/* `id` is the event's activity id or its ContextId, and may be NULL. Paths are equal only within a process, and other
 * ids only within a `scope`, such as the number of a machine. */
TlPairOrigin tl_pair_origin(const TlCatalog *catalog, const TlEvent *event, const TlGuid *id, guint32 scope);

/* The key of a Start or Stop. It leaves `id` and `is_exclusive` to the caller. */
TlPairKey tl_pair_rule_get_key(const TlPairRule *rule, const TlPairOrigin *origin, const TlRecord *record);
