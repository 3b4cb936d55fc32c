/* Infers routes from paths, where the app does not tell them. To merge two routes is worse than to split one, so a
 * segment becomes a parameter only if
 *
 *  - it looks like an id: a number, a date, a GUID or a hash; or
 *  - it takes many values while the rest of the path stays the same. Few are needed if they hold digits, as sku-17
 *    does. Of plain words it takes many, each rarely used, since an app's own routes also differ in one word.
 *
 * A pattern is a path with such segments replaced. If it fits a route that the app told, it takes that route's text.
 * Patterns ignore letter case, as IIS and the routing of ASP.NET Core do, and are spelled as their most used path is.
 */
#include "analysis/requests/routes/routes.h"

#include "base/text.h"

#define MIN_CODES 10
#define MIN_WORDS 40
#define MAX_RARE_USES 3    /* of a word that counts as rare */
#define MAX_MERGED_USES 30 /* a word that is used more often stays, like `me` in /users/me */

#define DIGITS "0123456789"

typedef struct Pattern {
    guint n_requests;
    guint n_paths;
    guint n_as_spelled;          /* the requests of the path that gave `text` */
    struct Pattern *merged_into; /* or NULL */
    char text[];
} Pattern;

/* `patterns` maps texts to the patterns that it owns. */
static Pattern *ensure_pattern(GHashTable *patterns, const char *text)
{
    Pattern *pattern = g_hash_table_lookup(patterns, text);
    if (pattern == NULL) {
        gsize size = strlen(text) + 1;
        pattern = g_malloc0(sizeof *pattern + size);
        g_hash_table_insert(patterns, memcpy(pattern->text, text, size), pattern);
    }
    return pattern;
}

static guint hash_in_any_case(gconstpointer text)
{
    guint hash = 0;
    for (const char *at = text; *at != '\0'; at++)
        hash = hash * 33 + (guint8)g_ascii_tolower(*at);
    return hash;
}

static gboolean equal_in_any_case(gconstpointer first, gconstpointer second)
{
    return g_ascii_strcasecmp(first, second) == 0;
}

static GHashTable *new_patterns(void)
{
    return g_hash_table_new_full(hash_in_any_case, equal_in_any_case, NULL, g_free);
}

/* The length of a segment without a file name's extension. */
static gsize measure_stem(const char *segment, gsize length)
{
    const char *dot = memrchr(segment, '.', length);
    return dot != NULL && dot + 1 < segment + length && g_ascii_isalpha(dot[1]) ? (gsize)(dot - segment) : length;
}

static gboolean is_id(const char *text, gsize length)
{
    /* ASP.NET's stand-in for a session's cookie, as in (S(abc)). */
    if (length > 4 && text[0] == '(' && text[2] == '(' && text[length - 1] == ')')
        return TRUE;
    gsize n_digits = 0, n_hex = 0, n_letters = 0, n_dashes = 0;
    for (gsize i = 0; i < length; i++) {
        n_digits += g_ascii_isdigit(text[i]) ? 1 : 0;
        n_hex += g_ascii_isxdigit(text[i]) ? 1 : 0;
        n_letters += g_ascii_isalpha(text[i]) ? 1 : 0;
        n_dashes += text[i] == '-' ? 1 : 0;
    }
    return (n_digits > 0 && n_digits + n_dashes == length) ||
           (n_hex + n_dashes == length && (n_hex >= 16 || (n_hex >= 8 && n_digits >= 2))) ||
           (length >= 20 && n_digits >= 5 && n_digits + n_letters == length);
}

void tl_route_append_with_ids_replaced(GString *out, const char *path, gsize length)
{
    for (const char *at = path, *end = path + length; at < end;) {
        const char *slash = memchr(at, '/', (gsize)(end - at)), *next = slash != NULL ? slash + 1 : end;
        gsize stem = measure_stem(at, (gsize)((slash != NULL ? slash : end) - at));
        if (is_id(at, stem) || (stem > 0 && at[0] == '{' && at[stem - 1] == '}')) {
            tl_text_append(out, "{id}", strlen("{id}"));
            at += stem;
        }
        tl_text_append(out, at, (gsize)(next - at));
        at = next;
    }
}

char *tl_route_dup_with_ids_replaced(const char *path)
{
    GString *pattern = g_string_new(NULL);
    tl_route_append_with_ids_replaced(pattern, path, strlen(path));
    return g_string_free(pattern, FALSE);
}

static gboolean is_api_prefix(const char *segment)
{
    return g_ascii_strcasecmp(segment, "api") == 0 || (g_ascii_tolower(segment[0]) == 'v' && segment[1] != '\0' &&
                                                       segment[1 + strspn(segment + 1, DIGITS ".")] == '\0');
}

char *tl_route_dup_with_parameter(const char *path, guint position, gboolean *is_word)
{
    g_auto(GStrv) segments = g_strsplit(path, "/", -1);
    guint count = g_strv_length(segments);
    if (position >= count)
        return NULL;
    char *segment = segments[position];
    gsize length = strlen(segment);
    *is_word = strpbrk(segment, DIGITS) == NULL;
    /* A first word, or one after /api, names a part of the app. So does a file. */
    if (length == 0 || segment[0] == '{' || is_api_prefix(segment) || count == 2 ||
        (measure_stem(segment, length) < length && strchr(segment, '@') == NULL) ||
        (*is_word && (position == 1 || is_api_prefix(segments[position - 1]))))
        return NULL;
    g_free(segment);
    segments[position] = g_strdup(*is_word ? "{name}" : "{id}");
    return g_strjoinv("/", segments);
}

static gboolean should_merge(const Pattern *pattern, const Pattern *siblings, gboolean is_word, guint n_rare)
{
    if (!is_word)
        return siblings->n_paths >= MIN_CODES;
    return n_rare >= MIN_WORDS && n_rare >= siblings->n_paths / 2 && pattern->n_requests <= MAX_MERGED_USES;
}

/* Merges the patterns that differ only at one position, if enough do. */
static void merge_at(GHashTable *patterns, guint position)
{
    g_autoptr(GHashTable) all = new_patterns(), rare = new_patterns();
    g_autoptr(GList) list = g_hash_table_get_values(patterns);
    for (guint pass = 0; pass < 2; pass++) {
        for (const GList *link = list; link != NULL; link = link->next) {
            Pattern *pattern = link->data;
            gboolean is_word = FALSE;
            g_autofree char *text =
                pattern->merged_into == NULL ? tl_route_dup_with_parameter(pattern->text, position, &is_word) : NULL;
            if (text == NULL)
                continue;
            Pattern *siblings = ensure_pattern(all, text), *rare_siblings = ensure_pattern(rare, text);
            if (pass == 0) {
                siblings->n_paths++;
                rare_siblings->n_paths += pattern->n_requests <= MAX_RARE_USES;
            } else if (should_merge(pattern, siblings, is_word, rare_siblings->n_paths)) {
                pattern->merged_into = ensure_pattern(patterns, text);
                pattern->merged_into->n_requests += pattern->n_requests;
            }
        }
    }
}

typedef struct {
    Pattern *pattern; /* if a request with this path needs a route */
    guint n_requests; /* that do */
    guint32 told;     /* the route that the app told for a request with this path, or 0 */
    guint32 route;    /* of the last request, which had `site` */
    const char *site;
    const char *text; /* of its route, once a request has needed it */
    bool is_literal;  /* an app that uses routes served it, without route values */
} Path;

static gboolean is_told(const TlRequest *request)
{
    return request->route != 0 && request->route != TL_ROUTE_WITHOUT_VALUES;
}

struct TlRouteInference {
    TlRequests *requests;
    Path *paths;
    GHashTable *patterns;
    GHashTable *told; /* from patterns to the texts of told routes */
};

static const TlRequestPath *get_path(const TlRequests *requests, guint32 number)
{
    return &g_array_index(requests->paths, TlRequestPath, number);
}

static void add_to_pattern(Path *path, const TlRequestPath *known, GHashTable *patterns)
{
    g_autofree char *literal = tl_route_dup_literal(known->text);
    g_autofree char *text = known->n_lines > 0 ? g_strdup(literal) : tl_route_dup_with_ids_replaced(literal);
    Pattern *pattern = path->pattern = ensure_pattern(patterns, text);
    pattern->n_paths++;
    pattern->n_requests += path->n_requests;
    if (path->n_requests > pattern->n_as_spelled) {
        pattern->n_as_spelled = path->n_requests;
        memcpy(pattern->text, text, strlen(text));
    }
}

static void describe_paths(TlRequests *requests, Path *paths, GHashTable *patterns)
{
    const TlRequest *list = (const TlRequest *)requests->list->data, *end = list + requests->list->len;
    g_autofree guint8 *uses_routes = g_new0(guint8, requests->catalog->processes->len + 1);
    for (const TlRequest *request = list; request < end; request++)
        uses_routes[request->process] |= is_told(request);
    for (const TlRequest *request = list; request < end; request++) {
        Path *path = &paths[request->path_number];
        if (is_told(request))
            path->told = request->route;
        if (is_told(request) || request->path == NULL)
            continue;
        /* A handler of errors clears the route values. */
        path->is_literal |= request->route == TL_ROUTE_WITHOUT_VALUES && uses_routes[request->process] &&
                            request->outcome != TL_OUTCOME_FAILURE;
        path->n_requests++;
    }
    for (guint32 number = 1; number < requests->paths->len; number++) {
        paths[number].n_requests += get_path(requests, number)->n_lines;
        if (paths[number].n_requests > 0)
            add_to_pattern(&paths[number], get_path(requests, number), patterns);
    }
}

/* `told` maps patterns to the texts of told routes. */
static char *dup_route(const TlRequests *requests, const Path *path, const char *url, GHashTable *told)
{
    if (path->told != 0)
        return g_strdup(tl_requests_get_route(requests, path->told)->text);
    /* So many paths that differ only in their ids are no routes of their own, but files or the work of a middleware. */
    if (path->is_literal && path->pattern->n_paths < MIN_CODES)
        return tl_route_dup_literal(url);
    const Pattern *pattern = path->pattern;
    while (pattern->merged_into != NULL)
        pattern = pattern->merged_into;
    const char *route = g_hash_table_lookup(told, pattern->text);
    return g_strdup(route != NULL && strchr(pattern->text, '{') != NULL ? route : pattern->text);
}

TlRouteInference *tl_route_inference_new(TlRequests *requests, const TlTask *task, GError **error)
{
    g_autoptr(TlRouteInference) inference = g_new(TlRouteInference, 1);
    *inference = (TlRouteInference){requests, g_new0(Path, requests->paths->len), new_patterns(),
                                    g_hash_table_new_full(hash_in_any_case, equal_in_any_case, g_free, NULL)};
    describe_paths(requests, inference->paths, inference->patterns);
    for (guint position = TL_MAX_PARAMETER_POSITION; position > 0 && tl_task_check(task, NULL); position--)
        merge_at(inference->patterns, position);
    for (guint32 route = 1; route < requests->routes->len; route++) {
        const char *text = tl_requests_get_route(requests, route)->text;
        if (strchr(text, '{') != NULL)
            g_hash_table_insert(inference->told, tl_route_dup_with_ids_replaced(text), (gpointer)text);
    }
    return tl_task_check(task, error) ? g_steal_pointer(&inference) : NULL;
}

void tl_route_inference_free(TlRouteInference *inference)
{
    g_free(inference->paths);
    g_hash_table_unref(inference->patterns);
    g_hash_table_unref(inference->told);
    g_free(inference);
}

void tl_route_inference_apply(TlRouteInference *inference, TlRequest *request)
{
    TlRequests *requests = inference->requests;
    Path *path = &inference->paths[request->path_number];
    if (is_told(request))
        return;
    if (request->path_number != 0 && path->text == NULL) {
        g_autofree char *text =
            dup_route(requests, path, get_path(requests, request->path_number)->text, inference->told);
        path->text = tl_requests_intern(requests, text);
    }
    if (request->path_number != 0 && (path->route == 0 || path->site != request->site)) {
        path->route = tl_requests_add_route(requests, request, path->text);
        path->site = request->site;
    }
    request->route = path->route;
}
