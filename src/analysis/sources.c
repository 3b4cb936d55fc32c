#include "analysis/sources.h"

const char *tl_source_get_machine_label(const TlCatalog *catalog, guint32 source)
{
    guint32 host = tl_catalog_get_source(catalog, source)->host;
    for (guint32 i = host; i < catalog->sources->len; i++)
        if (tl_catalog_get_source(catalog, i)->host == host && tl_catalog_get_source(catalog, i)->machine != NULL)
            return tl_catalog_get_source(catalog, i)->machine;
    return tl_catalog_get_source(catalog, host)->name;
}

guint64 tl_source_get_fact_number(const TlCatalog *catalog, guint32 source, const char *key)
{
    const char *value = tl_catalog_get_fact(catalog, source, key);
    return value != NULL ? g_ascii_strtoull(value + strcspn(value, "0123456789"), NULL, 10) : 0;
}

gint64 tl_source_get_horizon(const TlTrace *trace, guint32 source)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    gint64 end = tl_catalog_get_source(catalog, source)->end;
    return catalog->sources->len > 1 && end != TL_NO_TIME ? end : tl_trace_get_end(trace);
}

gint64 tl_process_get_horizon(const TlTrace *trace, const TlProcess *process)
{
    return process->end != TL_NO_TIME ? process->end : tl_source_get_horizon(trace, process->source);
}
