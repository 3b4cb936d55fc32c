#include "analysis/heap/leaks.h"

#include "analysis/heap/type-names.h"

#define MAX_CANDIDATES 100
#define TIMER_QUEUE "System.Threading.TimerQueue"

typedef struct {
    guint32 type;
    gboolean is_own;
    double count;
    double bytes;
    double retained;
} Candidate;

typedef struct {
    const TlLeakLimits *limits;
    const TlHeapGraph *graph; /* of the later snapshot */
    const TlHeapPath *paths;  /* whose figures are the growth */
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

static gboolean is_more_numerous(const TlLeakLimits *limits, const TlHeapType *now, const TlHeapType *before)
{
    double earlier = before != NULL ? before->count : 0;
    return now->count - earlier >= MAX(limits->few_count, earlier * limits->share);
}

static gboolean has_growth(const TlLeakLimits *limits, const TlHeapSnapshot *before, const TlHeapSnapshot *after)
{
    g_autoptr(GHashTable) earlier = tl_heap_types_index(before->types);
    for (guint i = 0; after->bytes - before->bytes >= limits->many_bytes && i < after->types->len; i++) {
        const TlHeapType *type = &g_array_index(after->types, TlHeapType, i);
        if (is_more_numerous(limits, type, g_hash_table_lookup(earlier, type->name)))
            return TRUE;
    }
    return FALSE;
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
        if (is_more_numerous(limits, now, then) && candidate.retained >= least && !tl_heap_type_is_label(now->name))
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

/* The paths of `after`, less the figures that they had before. */
static GArray *find_growth_of_paths(const TlHeapGraph *before, const TlHeapGraph *after, const TlTask *task,
                                    GError **error)
{
    g_autoptr(GArray) earlier = tl_heap_paths_find(before, TL_HEAP_BY_REFERENCES, task, error);
    GArray *paths = earlier != NULL ? tl_heap_paths_find(after, TL_HEAP_BY_REFERENCES, task, error) : NULL;
    if (paths == NULL)
        return NULL;
    g_autofree guint64 *earlier_hashes = dup_hashes(before, earlier), *hashes = dup_hashes(after, paths);
    g_auto(TlIdMap) by_hash = {0};
    for (guint32 i = 1; i < earlier->len; i++)
        tl_id_map_set(&by_hash, earlier_hashes[i], i);
    for (guint32 i = 1; i < paths->len; i++) {
        const TlHeapPath *then = &g_array_index(earlier, TlHeapPath, tl_id_map_get(&by_hash, hashes[i]));
        TlHeapPath *now = &g_array_index(paths, TlHeapPath, i);
        now->count -= then->count;
        now->bytes -= then->bytes;
        now->retained -= then->retained;
    }
    return paths;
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

/* Of the root under which the type grew most, the path on which it did; or 0. Sets the growth under that root. */
static guint32 find_main_path(const Finder *finder, guint32 type, double *count_at_root)
{
    g_autofree double *by_root = g_new0(double, finder->n_paths);
    for (guint32 path = 1; path < finder->n_paths; path++)
        if (finder->paths[path].type == type)
            by_root[get_root(finder, path)] += finder->paths[path].count;
    guint32 root = 0, best = 0;
    for (guint32 path = 1; path < finder->n_paths; path++)
        root = by_root[path] > by_root[root] ? path : root;
    for (guint32 path = 1; path < finder->n_paths; path++)
        if (finder->paths[path].type == type && finder->paths[path].count > finder->paths[best].count &&
            get_root(finder, path) == root)
            best = path;
    *count_at_root = by_root[root];
    return best;
}

/* Whether the path goes through a leak that was found. A type of .NET also belongs to one that it leads to, or with
 * which it shares more than the root. */
static gboolean is_part_of_leak(const Finder *finder, const Candidate *candidate, guint32 path)
{
    for (guint32 at = path; at != 0; at = finder->paths[at].parent)
        if ((finder->paths[at].type != TL_HEAP_OMITTED_TYPE && finder->is_leak[finder->paths[at].type]) ||
            (!candidate->is_own && finder->is_around_leak[at] && finder->paths[at].count > 0))
            return TRUE;
    return FALSE;
}

static TlLeakRoot classify_root(const char *label)
{
    return tl_heap_label_is_static(label)                ? TL_LEAK_ROOT_STATIC
           : g_str_equal(label, TL_HEAP_LOCALS)          ? TL_LEAK_ROOT_LOCAL
           : g_str_equal(label, TL_HEAP_FINALIZER_QUEUE) ? TL_LEAK_ROOT_FINALIZER
           : strstr(label, "andle") != NULL              ? TL_LEAK_ROOT_HANDLE
                                                         : TL_LEAK_ROOT_UNKNOWN;
}

static void describe_path(const Finder *finder, guint32 path, TlLeak *leak)
{
    const TlHeapPath *paths = finder->paths;
    gboolean is_by_timer = FALSE;
    for (guint32 at = path; paths[at].parent != 0; at = paths[at].parent) {
        guint32 parent = paths[at].parent;
        if (at != path && leak->holder == NULL && is_own_step(finder, at))
            leak->holder = get_name(finder, at);
        leak->is_weak_value |= paths[at].has_weak_values;
        is_by_timer |= g_str_equal(get_name(finder, at), TIMER_QUEUE);
        /* The delegate of an event holds an array of delegates of its own type. */
        leak->is_by_event |= g_str_equal(get_name(finder, parent), TL_HEAP_OBJECT_ARRAY) &&
                             paths[paths[parent].parent].type == paths[at].type &&
                             paths[at].type != TL_HEAP_OMITTED_TYPE &&
                             (tl_heap_graph_get_type(finder->graph, paths[at].type)->is_delegate ||
                              strstr(get_name(finder, at), "Handler") != NULL);
    }
    const char *label = get_name(finder, get_root(finder, path));
    leak->root = is_by_timer ? TL_LEAK_ROOT_TIMER : classify_root(label);
    leak->field = tl_heap_label_dup_static_field(label);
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

/* .NET's own caches and pools grow while an app warms up. Its private static fields have names such as s_cache. */
static gboolean is_large_enough(const Finder *finder, const Candidate *candidate, const TlLeak *leak)
{
    gboolean is_held =
        leak->holder != NULL || (leak->root == TL_LEAK_ROOT_STATIC && !g_str_has_prefix(leak->field, "s_"));
    return candidate->is_own ||
           (candidate->retained >= (is_held ? finder->limits->held_bytes : finder->limits->framework_bytes) &&
            leak->count_at_root > candidate->count / 2);
}

static void examine(const Finder *finder, const Candidate *candidate, GArray *leaks)
{
    TlLeak leak = {tl_heap_graph_get_type(finder->graph, candidate->type)->name, candidate->count, candidate->bytes,
                   candidate->retained};
    guint32 path = find_main_path(finder, candidate->type, &leak.count_at_root);
    if (path == 0 || is_part_of_leak(finder, candidate, path))
        return;
    /* A dump that was taken without a collection holds garbage too. */
    if (finder->graph->snapshot->root >= 0 &&
        g_str_equal(get_name(finder, get_root(finder, path)), TL_HEAP_UNREACHABLE))
        return;
    describe_path(finder, path, &leak);
    if (!is_large_enough(finder, candidate, &leak)) {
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
    if (!has_growth(limits, before, after))
        return g_steal_pointer(&leaks);
    g_autoptr(TlHeapGraph) earlier = tl_heap_graph_obtain(trace, before, task, error);
    g_autoptr(TlHeapGraph) graph = earlier != NULL ? tl_heap_graph_obtain(trace, after, task, error) : NULL;
    g_autoptr(GArray) paths = graph != NULL ? find_growth_of_paths(earlier, graph, task, error) : NULL;
    if (paths == NULL)
        return NULL;
    g_autoptr(GArray) candidates = list_candidates(limits, earlier, graph);
    g_autofree guint8 *is_leak = g_new0(guint8, graph->types->len), *is_around_leak = g_new0(guint8, paths->len);
    Finder finder = {limits, graph, &g_array_index(paths, TlHeapPath, 0), paths->len, is_leak, is_around_leak};
    for (guint i = 0; i < candidates->len; i++)
        examine(&finder, &g_array_index(candidates, Candidate, i), leaks);
    return g_steal_pointer(&leaks);
}
