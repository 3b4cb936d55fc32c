/* Finds the catalog's type for each record, adding it when it is first seen. */
#pragma once

#include "import/etl/roles.h"

typedef struct TlEtlTypes TlEtlTypes;

typedef struct {
    guint32 index; /* in the catalog */
    TlEtlMeaning meaning;
    gboolean tells_code; /* by tl_clr_code_wants() */
} TlEtlType;

TlEtlTypes *tl_etl_types_new(TlCatalog *catalog);
void tl_etl_types_free(TlEtlTypes *types);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEtlTypes, tl_etl_types_free)

/* NULL for a new type when the trace has as many as it can. */
const TlEtlType *tl_etl_types_get(TlEtlTypes *types, const TlEtlRecord *record);
