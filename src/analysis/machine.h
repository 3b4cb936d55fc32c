/* Telling the servers of a merged trace apart. */
#pragma once

#include "model/catalog.h"

/* The host name that any file of the source's machine records, or else the name of its first file. */
static inline const char *tl_machine_get_label(const TlCatalog *catalog, guint32 source)
{
    guint32 host = tl_catalog_get_source(catalog, source)->host;
    for (guint32 i = host; i < catalog->sources->len; i++)
        if (tl_catalog_get_source(catalog, i)->host == host && tl_catalog_get_source(catalog, i)->machine != NULL)
            return tl_catalog_get_source(catalog, i)->machine;
    return tl_catalog_get_source(catalog, host)->name;
}
