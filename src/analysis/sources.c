#include "analysis/sources.h"

const char *tl_source_get_machine_label(const TlCatalog *catalog, guint32 source)
{
    guint32 host = tl_catalog_get_source(catalog, source)->host;
    for (guint32 i = host; i < catalog->sources->len; i++)
        if (tl_catalog_get_source(catalog, i)->host == host && tl_catalog_get_source(catalog, i)->machine != NULL)
            return tl_catalog_get_source(catalog, i)->machine;
    return tl_catalog_get_source(catalog, host)->name;
}
