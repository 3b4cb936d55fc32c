#include "import/iis/log-hosts.h"

#include "import/iis/machines.h"

/* A request may start long before the line that is written for it, so successive logs overlap a little. */
static gboolean mostly_overlap(const TlSource *a, const TlSource *b)
{
    return MIN(a->end, b->end) - MAX(a->start, b->start) > MIN(a->end - a->start, b->end - b->start) / 2;
}

/* How surely two logs are of one machine; negative if they are not. */
static int rate_pair(const TlCatalog *catalog, const TlLogOrigin *a, const TlLogOrigin *b)
{
    const TlSource *first = tl_catalog_get_source(catalog, a->source);
    const TlSource *second = tl_catalog_get_source(catalog, b->source);
    if (first->machine != NULL && second->machine != NULL)
        return g_ascii_strcasecmp(first->machine, second->machine) == 0 ? G_MAXINT : -1;
    gboolean have_addresses = a->address != NULL && b->address != NULL;
    if (have_addresses && g_str_equal(a->address, b->address))
        return G_MAXINT - 1;
    /* Sites may have addresses of their own, and the error log has those of all sites. */
    if (a->is_error_log == b->is_error_log && g_strcmp0(a->site, b->site) == 0 &&
        (mostly_overlap(first, second) || (have_addresses && !a->is_error_log)))
        return -1;
    return 1 + (int)tl_paths_count_common_folders(a->path, b->path);
}

void tl_log_find_hosts(TlCatalog *catalog, const GArray *origins)
{
    const TlLogOrigin *logs = (const TlLogOrigin *)origins->data;
    g_autofree int *ratings = g_new(int, catalog->sources->len); /* by host */
    for (guint i = 1; i < origins->len; i++) {
        memset(ratings, 0, catalog->sources->len * sizeof *ratings);
        for (guint k = 0; k < i; k++) {
            int rating = rate_pair(catalog, &logs[i], &logs[k]);
            int *of_host = &ratings[tl_catalog_get_source(catalog, logs[k].source)->host];
            *of_host = rating < 0 || *of_host < 0 ? -1 : MAX(*of_host, rating);
        }
        TlSource *source = tl_catalog_get_source(catalog, logs[i].source);
        for (guint32 host = 0; host < logs[i].source; host++)
            if (ratings[host] > ratings[source->host])
                source->host = host;
    }
}
