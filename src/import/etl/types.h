/* Finds the catalog's type for each record, adding it when it is first seen. */
#pragma once

#include "base/hash.h"
#include "import/etl/roles.h"

typedef struct TlEtlTypes TlEtlTypes;

typedef struct {
    guint32 index; /* in the catalog */
    TlEtlMeaning meaning;
    gboolean tells_code; /* by tl_clr_code_wants() */
} TlEtlType;

/* What the records of one type have in common. It can be found without the catalog, and so on any thread. */
typedef struct {
    TlEtlKey key;
    guint64 small_members; /* those of `key` after its keywords, as one number */
    const TlEtlType *type; /* NULL until tl_etl_types_get() has seen it */
    guint32 metadata_size;
    guint8 metadata[]; /* TraceLogging's, which tells such types apart where their ids do not */
} TlEtlKind;

/* The kinds that one thread has met. Starts out zeroed. */
typedef struct {
    TlEtlKind *recent[512]; /* by hash, of those without metadata */
    GPtrArray *kinds;
    TlIdMap by_hash; /* -> index in `kinds`, plus 1. Kinds whose hashes collide take the next free number */
} TlEtlKinds;

/* Adds it if it is new. It lasts until the set is cleared. */
TlEtlKind *tl_etl_kinds_get(TlEtlKinds *kinds, const TlEtlRecord *record);
void tl_etl_kinds_clear(TlEtlKinds *kinds);

TlEtlTypes *tl_etl_types_new(TlCatalog *catalog);
void tl_etl_types_free(TlEtlTypes *types);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEtlTypes, tl_etl_types_free)

/* NULL for a new type when the trace has as many as it can. */
const TlEtlType *tl_etl_types_find(TlEtlTypes *types, const TlEtlRecord *record);

/* The same, and remembers the result in the record's kind, which may be of any set. */
static inline const TlEtlType *tl_etl_types_get(TlEtlTypes *types, TlEtlKind *kind, const TlEtlRecord *record)
{
    if (G_UNLIKELY(kind->type == NULL))
        kind->type = tl_etl_types_find(types, record);
    return kind->type;
}
