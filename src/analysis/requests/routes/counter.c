/* Ids are replaced at once, which leaves few paths in most logs. Where names such as sku-17 still leave very many,
 * those that differ in one segment are merged early, as inference.c would merge them in the end. */
#include "analysis/requests/routes/routes.h"

#define MANY_PATHS 50000
#define MANY_SIBLINGS 1000

/* The keys of both maps stand for a path without one of its segments. */
struct TlRouteCounter {
    GString *pattern;
    TlIdMap n_siblings;
    TlIdMap merged; /* the number of the path that has a parameter in place of that segment */
};

TlRouteCounter *tl_route_counter_new(void)
{
    return g_memdup2(&(TlRouteCounter){g_string_new(NULL)}, sizeof(TlRouteCounter));
}

void tl_route_counter_free(TlRouteCounter *counter)
{
    g_string_free(counter->pattern, TRUE);
    tl_id_map_clear(&counter->n_siblings);
    tl_id_map_clear(&counter->merged);
    g_free(counter);
}

/* Sets a key for each segment, the first at index 0, and returns how many there are. */
static guint find_keys(const char *pattern, guint64 keys[TL_MAX_PARAMETER_POSITION])
{
    guint count = 0;
    for (const char *slash = strchr(pattern, '/'); slash != NULL && count < TL_MAX_PARAMETER_POSITION;
         slash = strchr(slash + 1, '/')) {
        const char *end = strchrnul(slash + 1, '/');
        gboolean has_digit = slash + strcspn(slash, "0123456789") < end;
        gboolean has_dot = memchr(slash, '.', (gsize)(end - slash)) != NULL;
        keys[count++] = tl_hash_mix(tl_hash_bytes(pattern, (gsize)(slash - pattern)) + 2 * has_digit + has_dot,
                                    ~tl_hash_bytes(end, strlen(end)));
    }
    return count;
}

/* The number of the path that a new pattern is merged into, or 0. */
static guint32 merge_early(TlRouteCounter *counter, TlRequests *requests)
{
    guint64 keys[TL_MAX_PARAMETER_POSITION];
    guint count = find_keys(counter->pattern->str, keys);
    for (guint i = count; i-- > 0;)
        if (tl_id_map_get(&counter->merged, keys[i]) != 0)
            return tl_id_map_get(&counter->merged, keys[i]);
    for (guint i = 0; i < count; i++) {
        guint32 n_siblings = tl_id_map_get(&counter->n_siblings, keys[i]) + 1;
        tl_id_map_set(&counter->n_siblings, keys[i], n_siblings);
        g_autofree char *text = n_siblings == MANY_SIBLINGS
                                    ? tl_route_dup_with_parameter(counter->pattern->str, i + 1, &(gboolean){0})
                                    : NULL;
        if (text != NULL)
            tl_id_map_set(&counter->merged, keys[i], tl_requests_add_path(requests, text));
    }
    return 0;
}

guint32 tl_route_counter_add(TlRouteCounter *counter, TlRequests *requests, const char *path, gsize length)
{
    tl_route_append_with_ids_replaced(g_string_truncate(counter->pattern, 0), path, length);
    const char *pattern = counter->pattern->str;
    guint32 number = GPOINTER_TO_UINT(g_hash_table_lookup(requests->path_numbers, pattern));
    if (number == 0 && requests->paths->len >= MANY_PATHS)
        number = merge_early(counter, requests);
    if (number == 0)
        number = tl_requests_add_path(requests, pattern);
    g_array_index(requests->paths, TlRequestPath, number).n_lines++;
    return number;
}
