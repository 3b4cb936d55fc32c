/* Telling the servers of a merged trace apart. */
#pragma once

#include "model/catalog.h"

/* The host name of a source or, as many files record none, the name of the file. */
static inline const char *tl_machine_get_label(const TlCatalog *catalog, guint32 source)
{
    const TlSource *own = tl_catalog_get_source(catalog, source), *host = tl_catalog_get_source(catalog, own->host);
    return own->machine != NULL ? own->machine : host->machine != NULL ? host->machine : host->name;
}
