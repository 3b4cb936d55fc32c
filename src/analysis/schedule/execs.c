#include "analysis/schedule/execs.h"

#include "analysis/sort.h"
#include "base/hash.h"

static guint64 make_key(const TlProcess *process, gint64 time)
{
    return tl_hash_mix(tl_hash_mix(tl_hash_mix(0, process->source), (guint64)process->pid), (guint64)time);
}

GArray *tl_execs_find(const TlCatalog *catalog)
{
    g_auto(TlIdMap) ended = {0};
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        const TlProcess *process = tl_catalog_get_process(catalog, i);
        if (process->end != TL_NO_TIME && process->end != process->start &&
            tl_catalog_get_source(catalog, process->source)->system == TL_SYSTEM_LINUX)
            tl_id_map_set(&ended, make_key(process, process->end), i);
    }
    GArray *execs = g_array_new(FALSE, FALSE, sizeof(TlExec));
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        const TlProcess *process = tl_catalog_get_process(catalog, i);
        guint32 old = tl_id_map_get(&ended, make_key(process, process->start));
        if (old != 0)
            g_array_append_vals(execs, &(TlExec){process->start, old, i}, 1);
    }
    g_array_sort(execs, tl_compare_times);
    return execs;
}
