#include "analysis/findings/wording.h"

#include "base/text.h"
#include "base/units.h"

const char *tl_search_format_line(TlSearch *search, const char *text, glong most)
{
    return tl_search_keep(search, tl_text_dup_line(text, most));
}

const char *tl_search_format_count(TlSearch *search, guint64 count)
{
    return tl_search_keep(search, tl_text_dup_count(count));
}

static gboolean is_in_seconds(gint64 ns)
{
    return ns >= TL_NS_PER_SECOND && ns < 600 * TL_NS_PER_SECOND;
}

const char *tl_search_format_duration(TlSearch *search, gint64 ns)
{
    g_autofree char *seconds = tl_number_dup_text((double)ns / TL_NS_PER_SECOND);
    return tl_search_keep(search, is_in_seconds(ns) ? g_strdup_printf(_("%s s"), seconds) : tl_duration_dup_text(ns));
}

const char *tl_search_format_share(TlSearch *search, gint64 part, gint64 whole)
{
    const char *first = is_in_seconds(part) && is_in_seconds(whole)
                            ? tl_search_keep(search, tl_number_dup_text((double)part / TL_NS_PER_SECOND))
                            : tl_search_format_duration(search, part);
    /* Translators: two durations, as in "640 ms of 13 s". */
    return tl_search_keep(search, g_strdup_printf(_("%s of %s"), first, tl_search_format_duration(search, whole)));
}

const char *tl_search_format_process(TlSearch *search, guint32 index)
{
    const TlCatalog *catalog = tl_trace_get_catalog(search->trace);
    const TlProcess *process = tl_catalog_get_process(catalog, index);
    if (process->name == NULL || process->name[0] == '\0') {
        GString *unnamed = g_string_new(NULL);
        tl_process_append_name(unnamed, &(TlProcess){.pid = process->pid});
        return tl_search_keep(search, g_string_free(unnamed, FALSE));
    }
    const char *name = tl_search_format_line(search, process->name, TL_FINDING_LONGEST_NAME);
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        const TlProcess *other = tl_catalog_get_process(catalog, i);
        if (other->pid != process->pid && g_strcmp0(other->name, process->name) == 0)
            return tl_search_keep(search, g_strdup_printf("%s (%lld)", name, (long long)process->pid));
    }
    return name;
}
