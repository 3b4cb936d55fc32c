/* Routes that the app tells. */
#include "analysis/requests/routes/routes.h"

#include "analysis/spans/pair-list.h"

#define MAX_VALUES 32

guint32 tl_requests_add_route(TlRequests *requests, const TlRequest *request, const char *text)
{
    const char *id = tl_site_find_id(request->site), *site = id != NULL              ? id
                                                             : request->site != NULL ? request->site
                                                                                     : "";
    const char *kept = tl_requests_intern(requests, text);
    guint64 key = tl_hash_mix(tl_hash_bytes(site, strlen(site)), (guintptr)kept);
    guint32 number = tl_id_map_get(&requests->route_numbers, key);
    if (number == 0) {
        number = requests->routes->len;
        tl_id_map_set(&requests->route_numbers, key, number);
        g_array_append_vals(requests->routes, &(TlRequestRoute){kept, .median = TL_NO_TIME}, 1);
    }
    return number;
}

static char *finish_route(GString *route)
{
    if (route->len > 1 && route->str[route->len - 1] == '/')
        g_string_truncate(route, route->len - 1);
    return g_string_free(route, FALSE);
}

char *tl_route_dup_from_template(const char *template)
{
    GString *route = g_string_new("/");
    for (const char *at = template + strspn(template, "~/"); *at != '\0';) {
        if (*at != '{') {
            g_string_append_c(route, *at++);
            continue;
        }
        at += strspn(at, "{*");
        gsize length = strcspn(at, ":=?}");
        g_string_append_c(g_string_append_len(g_string_append_c(route, '{'), at, (gssize)length), '}');
        /* A brace within a constraint is doubled. */
        for (at += length; *at != '\0' && (at[0] != '}' || at[1] == '}');)
            at += *at == '}' ? 2 : 1;
        at += *at != '\0';
    }
    return finish_route(route);
}

char *tl_route_dup_literal(const char *url)
{
    gsize size;
    const char *path = tl_url_find_path(url, &size);
    g_autofree char *plain = g_uri_unescape_segment(path, path + size, "/");
    gboolean is_text = plain != NULL && g_utf8_validate(plain, -1, NULL);
    return finish_route(size == 0 ? g_string_new("/")
                        : is_text ? g_string_new(plain)
                                  : g_string_new_len(path, (gssize)size));
}

/* These say which code serves the request, and so are part of the route. */
static gboolean names_handler(const char *key, const char *value)
{
    static const char *const keys[] = {"action", "area", "controller", "handler", NULL};
    return g_strv_contains(keys, key) || (g_str_equal(key, "page") && value[0] == '/');
}

/* The last place of `value` in `path` that no other value has taken, or -1. Whole segments come first. */
static gssize find_value(const char *path, const guint8 *owners, const char *value)
{
    gsize length = strlen(value);
    gssize in_segment = -1;
    for (gssize at = (gssize)strlen(path) - (gssize)length; at > 0; at--) {
        if (strncmp(path + at, value, length) != 0 || owners[at] != 0 || owners[(gsize)at + length - 1] != 0)
            continue;
        char before = path[at - 1], after = path[(gsize)at + length];
        if (before == '/' && (after == '/' || after == '\0'))
            return at;
        in_segment = in_segment < 0 ? at : in_segment;
    }
    return in_segment;
}

char *tl_route_dup_from_values(const char *url, const char *values)
{
    g_autofree char *path = tl_route_dup_literal(url);
    g_auto(GStrv) parts = tl_pair_list_split(values);
    guint n_parts = g_strv_length(parts);
    if (n_parts > 2 * MAX_VALUES)
        return NULL;
    /* For each byte of the path, the index in `parts` of the value that it belongs to, or 0. */
    g_autofree guint8 *owners = g_new0(guint8, strlen(path) + 1);
    for (guint end = n_parts; end > 0; end -= 2) {
        const char *key = parts[end - 2], *value = parts[end - 1];
        if (value[0] == '\0' || names_handler(key, value))
            continue;
        gssize at = find_value(path, owners, value);
        if (at < 0)
            return NULL;
        memset(owners + at, (int)end - 1, strlen(value));
    }
    GString *route = g_string_new(NULL);
    for (gsize at = 0; path[at] != '\0'; at++) {
        if (owners[at] == 0)
            g_string_append_c(route, path[at]);
        else if (owners[at] != owners[at + 1])
            g_string_append_printf(route, "{%s}", parts[owners[at] - 1]);
    }
    return g_string_free(route, FALSE);
}
