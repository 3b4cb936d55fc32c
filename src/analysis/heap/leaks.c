#include "analysis/heap/leaks.h"

#include "analysis/heap/type-names.h"

#define MAX_CANDIDATES 100
#define TIMER_QUEUE "System.Threading.TimerQueue"
#define TIMER "System.Threading.TimerQueueTimer"
#define CANCELLATION_CALLBACK "CallbackNode"
#define HOSTING "Microsoft.Extensions.Hosting."
#define SERVICES "Microsoft.Extensions.DependencyInjection."
#define SERVICE_SCOPE SERVICES "ServiceLookup.ServiceProviderEngineScope"
#define MEMORY_CACHE "Microsoft.Extensions.Caching.Memory.MemoryCache"
#define CHANNELS "System.Threading.Channels."

/* If a type retains this many times what its new objects explain, then its old objects have grown. */
#define UNEXPLAINED_FACTOR 3

typedef struct {
    guint32 type;
    gboolean is_own;
    double count;
    double bytes;
    double retained;
} Candidate;

typedef struct {
    double earlier_count;
    double inclusive_growth; /* in bytes, with all the paths that continue it */
} PathChange;

typedef struct {
    const TlLeakLimits *limits;
    const TlHeapGraph *graph; /* of the later snapshot */
    double heap_growth;
    const TlHeapPath *paths; /* whose figures are the growth */
    const PathChange *changes;
    guint32 n_paths;
    guint8 *is_leak;        /* for each type */
    guint8 *is_around_leak; /* for each path: it leads to one that was found */
} Finder;

static gboolean is_array(const char *name)
{
    return g_str_has_suffix(name, "]");
}

/* The names of the classes that the compiler makes begin with <. */
static gboolean is_own_type(const TlHeapType *type)
{
    return !type->is_delegate && !is_array(type->name) && type->name[0] != '<' && strstr(type->name, "+<") == NULL &&
           !type->is_framework;
}

/* Whether a type retains more mainly because its old objects hold more. If a few more sessions are open and the history
 * of every session has grown, then the leak is the history and not the session. */
static gboolean have_old_objects_grown(const Candidate *candidate, const TlHeapType *before)
{
    return candidate->is_own && candidate->count < before->count &&
           candidate->retained > UNEXPLAINED_FACTOR * candidate->count * before->retained / before->count;
}

/* A type of .NET counts by its own size, so that a string comes before the nodes of the dictionary that holds it. */
static int compare_candidates(gconstpointer first, gconstpointer second)
{
    const Candidate *a = first, *b = second;
    if (a->is_own != b->is_own)
        return b->is_own - a->is_own;
    double a_size = a->is_own ? a->retained : a->bytes, b_size = b->is_own ? b->retained : b->bytes;
    return (a_size < b_size) - (a_size > b_size);
}

static GArray *list_candidates(const TlLeakLimits *limits, const TlHeapGraph *before, const TlHeapGraph *after)
{
    static const TlHeapType absent;
    g_autoptr(GHashTable) earlier = tl_heap_types_index(before->types);
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (guint32 i = 0; i < after->types->len; i++) {
        const TlHeapType *now = tl_heap_graph_get_type(after, i), *then = g_hash_table_lookup(earlier, now->name);
        then = then != NULL ? then : &absent;
        Candidate candidate = {i, is_own_type(now), now->count - then->count, MAX(now->bytes - then->bytes, 0)};
        candidate.retained = MAX(now->retained - then->retained, candidate.bytes);
        double least = candidate.count >= limits->many_count ? limits->many_bytes : limits->few_bytes;
        gboolean has_grown = (candidate.count >= limits->few_count && candidate.retained >= least) ||
                             (is_array(now->name) && candidate.bytes >= limits->framework_bytes);
        if (has_grown && !have_old_objects_grown(&candidate, then) && !tl_heap_type_is_label(now->name))
            g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_candidates);
    return g_array_set_size(candidates, MIN(candidates->len, MAX_CANDIDATES));
}

/* Paths of two graphs are matched by a hash of their names. */
static guint64 *dup_hashes(const TlHeapGraph *graph, const GArray *paths)
{
    guint64 *hashes = g_new0(guint64, paths->len);
    for (guint32 i = 1; i < paths->len; i++) {
        const TlHeapPath *path = &g_array_index(paths, TlHeapPath, i);
        const char *name = tl_heap_path_get_name(graph, path);
        hashes[i] = tl_hash_mix(hashes[path->parent] * 31, tl_hash_bytes(name, strlen(name)));
    }
    return hashes;
}

static double *dup_inclusive_bytes(const GArray *paths)
{
    double *bytes = g_new0(double, paths->len);
    for (guint32 i = paths->len; --i > 0;) {
        const TlHeapPath *path = &g_array_index(paths, TlHeapPath, i);
        bytes[i] += path->bytes;
        bytes[path->parent] += path->parent != 0 ? bytes[i] : 0;
    }
    return bytes;
}

/* Takes from the figures of `paths` those that they had before. Returns a PathChange for each. */
static PathChange *subtract_paths(const TlHeapGraph *after, GArray *paths, const TlHeapGraph *before,
                                  const GArray *earlier)
{
    g_autofree guint64 *earlier_hashes = dup_hashes(before, earlier), *hashes = dup_hashes(after, paths);
    g_autofree double *earlier_bytes = dup_inclusive_bytes(earlier), *bytes = dup_inclusive_bytes(paths);
    PathChange *changes = g_new0(PathChange, paths->len);
    g_auto(TlIdMap) by_hash = {0};
    for (guint32 i = 1; i < earlier->len; i++)
        tl_id_map_set(&by_hash, earlier_hashes[i], i);
    for (guint32 i = 1; i < paths->len; i++) {
        guint32 match = tl_id_map_get(&by_hash, hashes[i]);
        const TlHeapPath *then = &g_array_index(earlier, TlHeapPath, match);
        TlHeapPath *now = &g_array_index(paths, TlHeapPath, i);
        now->count -= then->count;
        now->bytes -= then->bytes;
        now->retained -= then->retained;
        changes[i] = (PathChange){then->count, bytes[i] - earlier_bytes[match]};
    }
    return changes;
}

static const char *get_name(const Finder *finder, guint32 path)
{
    return tl_heap_path_get_name(finder->graph, &finder->paths[path]);
}

static gboolean is_own_step(const Finder *finder, guint32 path)
{
    guint32 type = finder->paths[path].type;
    return type != TL_HEAP_OMITTED_TYPE && is_own_type(tl_heap_graph_get_type(finder->graph, type));
}

static guint32 get_root(const Finder *finder, guint32 path)
{
    while (finder->paths[path].parent != 0)
        path = finder->paths[path].parent;
    return path;
}

/* Of the root under which the type grew most, the path on which it did; or 0. Sets the figures of that root. */
static guint32 find_main_path(const Finder *finder, guint32 type, TlLeak *leak, double *bytes_at_root)
{
    const TlHeapPath *paths = finder->paths;
    g_autofree double *by_root = g_new0(double, finder->n_paths);
    for (guint32 path = 1; path < finder->n_paths; path++)
        if (paths[path].type == type)
            by_root[get_root(finder, path)] += paths[path].bytes;
    guint32 root = 0, best = 0;
    for (guint32 path = 1; path < finder->n_paths; path++)
        root = by_root[path] > by_root[root] ? path : root;
    for (guint32 path = 1; path < finder->n_paths; path++) {
        if (paths[path].type != type || get_root(finder, path) != root)
            continue;
        best = paths[path].bytes > paths[best].bytes ? path : best;
        leak->count_at_root += paths[path].count;
        leak->earlier_count += finder->changes[path].earlier_count;
    }
    *bytes_at_root = by_root[root];
    return best;
}

/* Whether the path goes through a leak that was found, or is that of the keys or values beside one in a dictionary. A
 * type of .NET also belongs to a leak that it leads to, or with which it shares a growing step or its container. */
static gboolean is_part_of_leak(const Finder *finder, const Candidate *candidate, guint32 path)
{
    guint32 parent = finder->paths[path].parent;
    const char *arguments = strchr(get_name(finder, parent), '<');
    gboolean is_in_pair =
        arguments != NULL && strchr(arguments, ',') != NULL && strstr(arguments, get_name(finder, path)) != NULL;
    gboolean is_bookkeeping = is_array(get_name(finder, path)) && finder->paths[path].count < finder->limits->few_count;
    if ((finder->is_around_leak[parent] && (is_in_pair || is_bookkeeping)) ||
        (finder->is_around_leak[path] && is_bookkeeping))
        return TRUE;
    for (guint32 at = path; at != 0; at = finder->paths[at].parent)
        if ((finder->paths[at].type != TL_HEAP_OMITTED_TYPE && finder->is_leak[finder->paths[at].type]) ||
            (!candidate->is_own && finder->is_around_leak[at] && finder->paths[at].count > 0))
            return TRUE;
    return FALSE;
}

/* The buffers that .NET keeps for reuse follow the highest load. */
static gboolean is_in_pool(const Finder *finder, guint32 path)
{
    for (; path != 0 && !is_own_step(finder, path); path = finder->paths[path].parent)
        if (strstr(get_name(finder, path), "ArrayPool") != NULL || strstr(get_name(finder, path), "MemoryPool") != NULL)
            return TRUE;
    return FALSE;
}

/* The nearest step before the path's end that is the app's own, or else its root. */
static guint32 find_holder(const Finder *finder, guint32 path)
{
    do
        path = finder->paths[path].parent;
    while (finder->paths[path].parent != 0 && !is_own_step(finder, path));
    return path;
}

/* The private static fields of .NET have names such as s_cache. */
static gboolean is_framework_field(const char *field)
{
    return g_str_has_prefix(field, "s_");
}

/* Whether the host or its service provider comes before any type of the app, and before anything that grew. */
static gboolean begins_with_host(const Finder *finder, guint32 path)
{
    gboolean found = FALSE;
    for (; finder->paths[path].parent != 0; path = finder->paths[path].parent) {
        if (is_own_step(finder, path) || finder->paths[path].count >= finder->limits->few_count)
            found = FALSE;
        else if (g_str_has_prefix(get_name(finder, path), HOSTING) ||
                 g_str_has_prefix(get_name(finder, path), SERVICES))
            found = TRUE;
    }
    return found;
}

/* The runtime keeps the static fields that it does not report in arrays of objects. */
static TlLeakRoot classify_root(const Finder *finder, guint32 path)
{
    gboolean begins_with_array = FALSE;
    for (; finder->paths[path].parent != 0; path = finder->paths[path].parent) {
        if (g_str_equal(get_name(finder, path), TIMER_QUEUE))
            return TL_LEAK_ROOT_TIMER;
        begins_with_array = g_str_equal(get_name(finder, path), TL_HEAP_OBJECT_ARRAY);
    }
    const char *label = get_name(finder, path);
    if (tl_heap_label_is_static(label))
        return TL_LEAK_ROOT_STATIC;
    if (g_str_equal(label, TL_HEAP_LOCALS))
        return begins_with_array ? TL_LEAK_ROOT_UNNAMED_STATIC : TL_LEAK_ROOT_LOCAL;
    if (g_str_equal(label, TL_HEAP_FINALIZER_QUEUE))
        return TL_LEAK_ROOT_FINALIZER;
    if (tl_heap_label_is_handle(label))
        return begins_with_array ? TL_LEAK_ROOT_UNNAMED_STATIC : TL_LEAK_ROOT_HANDLE;
    return TL_LEAK_ROOT_UNKNOWN;
}

static gboolean is_delegate_step(const Finder *finder, guint32 path)
{
    guint32 type = finder->paths[path].type;
    return type != TL_HEAP_OMITTED_TYPE && (tl_heap_graph_get_type(finder->graph, type)->is_delegate ||
                                            strstr(get_name(finder, path), "Handler") != NULL);
}

/* What one step tells. The delegate of an event holds an array of delegates of its own type, and a scope holds its
 * disposable services in a list of objects. */
static TlLeakMeans classify_step(const Finder *finder, guint32 path)
{
    const TlHeapPath *paths = finder->paths;
    guint32 parent = paths[path].parent, grandparent = paths[parent].parent;
    gboolean is_element = g_str_equal(get_name(finder, parent), TL_HEAP_OBJECT_ARRAY);
    if (paths[path].has_weak_values)
        return TL_LEAK_BY_WEAK_TABLE;
    if (is_element && paths[grandparent].type == paths[path].type && is_delegate_step(finder, path))
        return TL_LEAK_BY_EVENT;
    if (is_element && paths[path].count > 0 && g_str_equal(get_name(finder, paths[grandparent].parent), SERVICE_SCOPE))
        return TL_LEAK_BY_DISPOSABLES;
    if (paths[path].count > 0 && g_str_equal(get_name(finder, path), TIMER))
        return TL_LEAK_BY_TIMERS;
    return paths[path].count > 0 && g_str_equal(get_name(finder, path), CANCELLATION_CALLBACK) ? TL_LEAK_BY_CANCELLATION
                                                                                               : TL_LEAK_BY_FIELD;
}

/* Whether no step that stayed the same in number, such as their list, retains most of the new objects. */
static gboolean is_shared(const Finder *finder, guint32 path, const TlLeak *leak)
{
    double retained = leak->is_resized ? leak->bytes : leak->retained * MIN(leak->count_at_root / leak->count, 1);
    while ((path = finder->paths[path].parent) != 0)
        if (finder->paths[path].count < leak->count_at_root / 2 + 1 && finder->paths[path].retained > retained / 2)
            return FALSE;
    return TRUE;
}

static void describe_path(const Finder *finder, guint32 path, guint32 holder, TlLeak *leak)
{
    leak->root = classify_root(finder, path);
    leak->is_shared = is_shared(finder, path, leak);
    leak->field = tl_heap_label_dup_static_field(get_name(finder, get_root(finder, path)));
    if (leak->root == TL_LEAK_ROOT_STATIC && is_framework_field(leak->field) && begins_with_host(finder, path))
        leak->root = TL_LEAK_ROOT_HOST;
    leak->holder = finder->paths[holder].parent != 0 ? get_name(finder, holder) : NULL;
    for (guint32 at = path; at != holder; at = finder->paths[at].parent) {
        const char *name = get_name(finder, at);
        if (leak->means == TL_LEAK_BY_FIELD)
            leak->means = classify_step(finder, at);
        /* A snapshot does not name the fields of objects, so the collection's type is the best hint. */
        gboolean is_holders_collection = leak->holder != NULL && finder->paths[at].parent == holder &&
                                         g_str_has_prefix(name, "System.Collections.") && !is_array(name);
        if (at != path && leak->container == NULL &&
            (is_holders_collection || g_str_equal(name, MEMORY_CACHE) || g_str_has_prefix(name, CHANNELS)))
            leak->container = name;
    }
}

static void find_parts(const Finder *finder, guint32 type, TlLeak *leak)
{
    guint n_types = finder->graph->types->len;
    g_autofree guint8 *is_under = g_new0(guint8, finder->n_paths), *is_weak = g_new0(guint8, n_types);
    g_autofree double *bytes = g_new0(double, n_types), *retained = g_new0(double, n_types);
    for (guint32 i = 1; i < finder->n_paths; i++) {
        const TlHeapPath *path = &finder->paths[i];
        is_under[i] = path->type == type || is_under[path->parent];
        if (!is_under[i] || path->type == type || path->type == TL_HEAP_OMITTED_TYPE)
            continue;
        bytes[path->type] += path->bytes;
        retained[path->type] += path->retained;
        is_weak[path->type] |= path->has_weak_values && path->count > 0;
    }
    double most_retained = leak->retained / 2;
    for (guint i = 0; i < n_types; i++) {
        const TlHeapType *part = tl_heap_graph_get_type(finder->graph, i);
        if (bytes[i] > MAX(leak->part_bytes, leak->retained / 2)) {
            leak->part = part->name;
            leak->part_bytes = bytes[i];
        }
        if (retained[i] > most_retained && is_own_type(part)) {
            most_retained = retained[i];
            leak->own_part = part->name;
            leak->own_part_is_weak_value = is_weak[i];
        }
    }
}

static gboolean is_held_by_app(const TlLeak *leak)
{
    return leak->holder != NULL || leak->container != NULL || leak->means == TL_LEAK_BY_TIMERS ||
           (leak->root == TL_LEAK_ROOT_STATIC && !is_framework_field(leak->field));
}

/* .NET's own caches grow while an app warms up. */
static gboolean is_large_enough(const TlLeakLimits *limits, const Candidate *candidate, const TlLeak *leak)
{
    if (leak->is_resized)
        return !leak->is_in_framework && candidate->bytes >= limits->framework_bytes;
    return candidate->is_own ||
           candidate->retained >= (leak->is_in_framework ? limits->framework_bytes : limits->held_bytes);
}

static void examine(const Finder *finder, const Candidate *candidate, GArray *leaks)
{
    TlLeak leak = {tl_heap_graph_get_type(finder->graph, candidate->type)->name, candidate->count, candidate->bytes,
                   candidate->retained};
    double bytes_at_root;
    guint32 path = find_main_path(finder, candidate->type, &leak, &bytes_at_root);
    if (path == 0 || is_part_of_leak(finder, candidate, path) ||
        (!candidate->is_own && (bytes_at_root <= candidate->bytes / 2 || is_in_pool(finder, path))))
        return;
    /* A dump that was taken without a collection holds garbage too. */
    if (finder->graph->snapshot->root >= 0 &&
        g_str_equal(get_name(finder, get_root(finder, path)), TL_HEAP_UNREACHABLE))
        return;
    /* Objects that took the place of others in their holder are no leak. */
    guint32 holder = find_holder(finder, path);
    if (MAX(finder->heap_growth, finder->changes[holder].inclusive_growth) < leak.retained / 2)
        return;
    leak.is_resized = is_array(leak.type) && finder->paths[path].count < finder->limits->few_count &&
                      finder->paths[path].bytes > candidate->bytes / 2;
    describe_path(finder, path, holder, &leak);
    leak.is_in_framework = !candidate->is_own && !is_held_by_app(&leak);
    if (!is_large_enough(finder->limits, candidate, &leak)) {
        g_free(leak.field);
        return;
    }
    find_parts(finder, candidate->type, &leak);
    finder->is_leak[candidate->type] = TRUE;
    for (guint32 at = path; at != 0; at = finder->paths[at].parent)
        finder->is_around_leak[at] = TRUE;
    g_array_append_val(leaks, leak);
}

static void clear_leak(gpointer leak)
{
    g_free(((TlLeak *)leak)->field);
}

GArray *tl_heap_find_leaks(TlTrace *trace, const TlHeapSnapshot *before, const TlHeapSnapshot *after,
                           const TlLeakLimits *limits, const TlTask *task, GError **error)
{
    g_autoptr(GArray) leaks = g_array_new(FALSE, FALSE, sizeof(TlLeak));
    g_array_set_clear_func(leaks, clear_leak);
    g_autoptr(TlHeapGraph) earlier = tl_heap_graph_obtain(trace, before, task, error);
    g_autoptr(TlHeapGraph) graph = earlier != NULL ? tl_heap_graph_obtain(trace, after, task, error) : NULL;
    if (graph == NULL)
        return NULL;
    g_autoptr(GArray) candidates = list_candidates(limits, earlier, graph);
    if (candidates->len == 0)
        return g_steal_pointer(&leaks);
    g_autoptr(GArray) earlier_paths = tl_heap_paths_find(earlier, TL_HEAP_BY_REFERENCES, task, error);
    g_autoptr(GArray) paths =
        earlier_paths != NULL ? tl_heap_paths_find(graph, TL_HEAP_BY_REFERENCES, task, error) : NULL;
    if (paths == NULL)
        return NULL;
    g_autofree PathChange *changes = subtract_paths(graph, paths, earlier, earlier_paths);
    g_autofree guint8 *is_leak = g_new0(guint8, graph->types->len), *is_around_leak = g_new0(guint8, paths->len);
    Finder finder = {
        limits,
        graph,
        after->bytes - before->bytes,
        &g_array_index(paths, TlHeapPath, 0),
        changes,
        paths->len,
        is_leak,
        is_around_leak,
    };
    for (guint i = 0; i < candidates->len; i++)
        examine(&finder, &g_array_index(candidates, Candidate, i), leaks);
    return g_steal_pointer(&leaks);
}
