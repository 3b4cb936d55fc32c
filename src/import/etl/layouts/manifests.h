/* Joins the chunks of the manifests that EventSources write into a trace, and adds their layouts to the catalog. */
#pragma once

#include "import/etl/merge.h"

typedef struct TlEtlManifests TlEtlManifests;

TlEtlManifests *tl_etl_manifests_new(TlCatalog *catalog);
void tl_etl_manifests_free(TlEtlManifests *manifests);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEtlManifests, tl_etl_manifests_free)

/* Ignores a record that is not a chunk after all. */
void tl_etl_manifests_add_chunk(TlEtlManifests *manifests, const TlEtlEntry *entry);

/* Warns of each provider that has no complete and valid manifest. */
void tl_etl_manifests_finish(TlEtlManifests *manifests);
