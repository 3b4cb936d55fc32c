/* The finding `leak`: what grew between a process's first and last heap snapshots, why it lives, and who made it.
 *
 * A cache that fills and work in progress grow too. What sets them apart is that their objects are freed again. So
 * growth is in doubt where most objects of the type were freed, unless all that survived a collection is still there.
 * Growth in doubt counts only if it is large, or if a snapshot in the middle shows that it was steady. */
#include "analysis/findings/regressions.h"
#include "analysis/findings/rules.h"
#include "analysis/findings/wording.h"
#include "analysis/gc/gc.h"
#include "analysis/heap/allocation-sites.h"
#include "analysis/heap/tables.h"
#include "analysis/heap/type-names.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_LEAKS 10 /* of one process */
#define LONGEST_NAME 100
#define NEARLY_ALL 0.9
#define MAX_EXAMINED 30

/* Each of these gives a part of a sentence, which is kept with the search. */

static const char *format_name(TlSearch *search, const char *name)
{
    return tl_search_format_line(search, name, LONGEST_NAME);
}

static const char *format_type(TlSearch *search, const char *type)
{
    return format_name(search, tl_search_keep(search, tl_heap_type_dup_short_name(type)));
}

/* Cart.Add for Shop.Cart.Add. */
static const char *format_method(TlSearch *search, const char *method)
{
    const char *name = strrchr(method, '.');
    const char *class = name != NULL ? g_strrstr_len(method, name - method, ".") : NULL;
    return format_name(search, class != NULL && strchr(method, ' ') == NULL ? class + 1 : method);
}

static const char *format_root(TlSearch *search, const TlLeak *leak)
{
    const char *count = tl_search_format_count(search, tl_heap_round(leak->count_at_root));
    /* Translators: these two are the objects in "A local variable keeps %s alive". */
    const char *them = leak->is_resized || leak->count_at_root >= leak->count * NEARLY_ALL
                           ? _("them")
                           : tl_search_keep(search, g_strdup_printf(_("%s of them"), count));
    switch (leak->root) {
    case TL_LEAK_ROOT_STATIC:
        return tl_search_keep(
            search, g_strdup_printf(_("The static field %s keeps %s alive"), format_name(search, leak->field), them));
    case TL_LEAK_ROOT_HOST:
        return tl_search_keep(search, g_strdup_printf(_("The app's host and its services keep %s alive"), them));
    case TL_LEAK_ROOT_TIMER:
        return tl_search_keep(search, g_strdup_printf(_("Active timers in the TimerQueue keep %s alive"), them));
    case TL_LEAK_ROOT_LOCAL:
        return tl_search_keep(search, g_strdup_printf(_("A local variable keeps %s alive"), them));
    case TL_LEAK_ROOT_UNNAMED_STATIC:
        return tl_search_keep(
            search,
            g_strdup_printf(_("Probably a static field that is [ThreadStatic] or of a generic class keeps %s alive"),
                            them));
    case TL_LEAK_ROOT_FINALIZER:
        return tl_search_keep(search, g_strdup_printf(_("The finalizer queue keeps %s alive"), them));
    case TL_LEAK_ROOT_HANDLE:
        return tl_search_keep(search, g_strdup_printf(_("A GC handle keeps %s alive"), them));
    default:
        return tl_search_keep(search, g_strdup_printf(_("The snapshot does not tell what keeps %s alive"), them));
    }
}

static void add_root(TlSearch *search, TlFinding *finding, const TlLeak *leak)
{
    g_autoptr(GString) sentence = g_string_new(format_root(search, leak));
    if (leak->holder != NULL)
        g_string_append_printf(sentence, _(", through %s"), format_type(search, leak->holder));
    if (leak->means == TL_LEAK_BY_WEAK_TABLE)
        g_string_append(sentence, _(", by way of a ConditionalWeakTable"));
    else if (leak->means == TL_LEAK_BY_EVENT)
        g_string_append(sentence, _(", as subscribers of an event"));
    else if (leak->means == TL_LEAK_BY_TIMERS && leak->root != TL_LEAK_ROOT_TIMER)
        g_string_append(sentence, _(", by way of timers"));
    else if (leak->means == TL_LEAK_BY_CANCELLATION)
        g_string_append(sentence, _(", by callbacks that are registered with a CancellationToken"));
    else if (leak->means == TL_LEAK_BY_DISPOSABLES)
        g_string_append(sentence, _(", as disposable services of a service provider that is not disposed"));
    else if (leak->container != NULL)
        g_string_append_printf(sentence, _(", in the %s"), format_type(search, leak->container));
    tl_finding_add_sentence(finding, "%s.", sentence->str);
    if (leak->is_shared && leak->root != TL_LEAK_ROOT_UNKNOWN)
        tl_finding_add_sentence(finding, _("Other references keep them alive too."));
    if (leak->own_part != NULL)
        tl_finding_add_sentence(finding,
                                leak->own_part_is_weak_value
                                    ? _("Most of the bytes are in %s, their values in a ConditionalWeakTable.")
                                    : _("Most of the bytes are in %s, which they hold."),
                                format_type(search, leak->own_part));
}

static void add_site(TlSearch *search, TlFinding *finding, const TlAllocationSite *site)
{
    const char *method = site->method != NULL ? format_method(search, site->method) : NULL;
    const char *request = site->request != NULL ? format_name(search, site->request) : NULL;
    if (method != NULL && request != NULL)
        tl_finding_add_sentence(finding,
                                site->is_of_part ? _("Most of their bytes are allocated in %s, under %s.")
                                                 : _("Most are allocated in %s, under %s."),
                                method, request);
    else if (method != NULL)
        tl_finding_add_sentence(
            finding, site->is_of_part ? _("Most of their bytes are allocated in %s.") : _("Most are allocated in %s."),
            method);
    else if (request != NULL)
        tl_finding_add_sentence(finding, _("Most are allocated under %s."), request);
}

/* Whether the bytes that survived generation 0 between the snapshots are about what the heap grew by. A cache's objects
 * survive and die later, which makes them more. Large objects are never in generation 0, which makes them fewer.
 * This is about the whole heap, so it speaks only for the leak that makes up most of the growth. */
static gboolean have_survivors_stayed(TlSearch *search, const TlHeapSeries *series, const TlLeak *leak)
{
    const TlGc *gc = tl_gc_get(search->trace, search->task, &search->error);
    guint count = 0, n_between = 0;
    const TlGcCollection *collections = gc != NULL ? tl_gc_get_collections(gc, &count) : NULL;
    double survived = 0, growth = series->last->bytes - series->first->bytes;
    for (const TlGcCollection *one = collections; count-- > 0; one++) {
        if (one->process != series->last->process || one->start <= series->first->range.end ||
            one->start > series->last->range.end || one->survived_gen0 < 0)
            continue;
        /* Survivors that were not promoted are all that generation 0 has then, and the next collection counts them. */
        double kept = (double)one->heap_sizes[0], own = (double)one->survived_gen0;
        if (own > 0 && own <= kept && own >= kept * NEARLY_ALL)
            continue;
        survived += own;
        n_between += one->start < series->last->range.start;
    }
    return n_between >= 2 && leak->retained > growth / 2 && survived > growth / 2 && survived < growth * 1.5;
}

/* A sentence on what else the growth may be, or NULL. */
static const char *find_doubt(TlSearch *search, const TlHeapSeries *series, const TlLeak *leak, TlTurnover turnover)
{
    if (leak->is_resized)
        return _("The arrays only became longer, so this may be a buffer that is reused.");
    if (leak->is_in_framework)
        return _("No type of the app holds them, so they may belong to open connections or to a cache of .NET.");
    if (turnover == TL_TURNOVER_HIGH && !have_survivors_stayed(search, series, leak))
        return _("Many more were allocated and freed, so this may be a cache that is filling, or work in progress.");
    if (leak->count_at_root < leak->earlier_count * tl_threshold_get("leak", "share", 0) / 100 &&
        (turnover == TL_TURNOVER_UNKNOWN || leak->retained < tl_threshold_get("leak", "held_bytes", 0)))
        return _("That is few compared with those that were there, so this may be a cache whose size varies.");
    return NULL;
}

static double get_bytes(const TlHeapSnapshot *snapshot, const char *name)
{
    g_autoptr(GHashTable) types = tl_heap_types_index(snapshot->types);
    const TlHeapType *type = g_hash_table_lookup(types, name);
    return type != NULL ? type->bytes : 0;
}

static TlSeverity rate_doubtful(TlSearch *search, const TlHeapSeries *series, const TlLeak *leak)
{
    const TlHeapSnapshot *middle = tl_heap_series_find_middle(search->trace, series);
    double first_half = middle != NULL ? get_bytes(middle, leak->type) - get_bytes(series->first, leak->type) : 0;
    if (first_half >= leak->bytes * NEARLY_ALL)
        return TL_SEVERITY_NONE;
    gboolean is_steady = first_half > leak->bytes * (1 - NEARLY_ALL);
    gboolean is_large = leak->retained >= tl_threshold_get("leak", "doubtful_bytes", 0);
    return is_steady && is_large ? TL_SEVERITY_PROBLEM : is_steady || is_large ? TL_SEVERITY_NOTE : TL_SEVERITY_NONE;
}

/* The dumps of dotnet-gcdump have no date. */
static gboolean are_times_known(const TlCatalog *catalog, const TlHeapSeries *series)
{
    const TlSource *first =
        tl_catalog_get_source(catalog, tl_catalog_get_process(catalog, series->first->process)->source);
    const TlSource *last =
        tl_catalog_get_source(catalog, tl_catalog_get_process(catalog, series->last->process)->source);
    return first == last || (first->start_utc != TL_NO_TIME && last->start_utc != TL_NO_TIME);
}

static const char *format_growth(TlSearch *search, const TlLeak *leak)
{
    guint64 n_objects = tl_heap_round(leak->count);
    g_autofree char *count = tl_text_dup_count(n_objects);
    g_autofree char *bytes = tl_size_dup_text(tl_heap_round(leak->is_resized ? leak->bytes : leak->retained));
    if (leak->is_resized)
        return tl_search_keep(search, g_steal_pointer(&bytes));
    /* Translators: what a type grew by. */
    return tl_search_keep(search,
                          g_strdup_printf(ngettext("%s object and %s", "%s objects and %s", n_objects), count, bytes));
}

/* Returns whether it is a finding. */
static gboolean add_leak(TlSearch *search, const TlHeapSeries *series, const TlLeak *leak)
{
    TlStretch range = {series->first->range.start, series->last->range.start};
    guint32 process = series->last->process;
    g_auto(TlAllocationSite) site = {0};
    if (!tl_allocation_site_find(&site, search->trace, process, range, leak, search->task, &search->error))
        return FALSE;
    const char *doubt = find_doubt(search, series, leak, site.turnover);
    TlSeverity severity = doubt != NULL ? rate_doubtful(search, series, leak) : TL_SEVERITY_PROBLEM;
    if (severity == TL_SEVERITY_NONE)
        return FALSE;
    g_autofree char *time = tl_duration_dup_text(range.end - range.start);
    const char *type = format_type(search, leak->type), *growth = format_growth(search, leak);
    TlFinding *finding =
        are_times_known(tl_trace_get_catalog(search->trace), series)
            ? tl_search_add(search, "leak", severity, process, _("%s grew by %s in %s."), type, growth, time)
            : tl_search_add(search, "leak", severity, process, _("%s grew by %s."), type, growth);

    finding->range = range;
    finding->evidence = (TlEvidence){.verb = tl_heap_table.name,
                                     .options = series->previous != series->first ? "--against=first" : NULL};
    tl_finding_add_condition(finding, "type", leak->type);
    add_root(search, finding, leak);
    add_site(search, finding, &site);
    if (severity == TL_SEVERITY_NOTE)
        tl_finding_add_sentence(finding, "%s", doubt);
    return TRUE;
}

/* The series of the selected processes that have two snapshots or more. It is empty after an error. */
static GArray *list_series(TlSearch *search)
{
    GArray *all = search->error == NULL && tl_heap_has_snapshots(search->trace)
                      ? tl_heap_list_series(search->trace, search->filter, search->task, &search->error)
                      : NULL;
    if (all == NULL)
        return g_array_new(FALSE, FALSE, sizeof(TlHeapSeries));
    for (guint i = all->len; i-- > 0;) {
        const TlHeapSeries *series = &g_array_index(all, TlHeapSeries, i);
        if (series->previous == NULL || !tl_search_includes(search, series->last->process))
            g_array_remove_index(all, i);
    }
    return all;
}

static void find_leaks(TlSearch *search, const GArray *all)
{
    const TlLeakLimits limits = {
        .many_count = tl_threshold_get("leak", "count", 0),
        .many_bytes = tl_threshold_get("leak", "bytes", 0),
        .few_count = tl_threshold_get("leak", "large_count", 0),
        .few_bytes = tl_threshold_get("leak", "large_bytes", 0),
        .held_bytes = tl_threshold_get("leak", "held_bytes", 0),
        .framework_bytes = tl_threshold_get("leak", "framework_bytes", 0),
    };
    for (guint i = 0; search->error == NULL && i < all->len; i++) {
        const TlHeapSeries *series = &g_array_index(all, TlHeapSeries, i);
        g_autoptr(GArray) leaks =
            tl_heap_find_leaks(search->trace, series->first, series->last, &limits, search->task, &search->error);
        for (guint k = 0, n_added = 0;
             search->error == NULL && k < MIN(leaks->len, MAX_EXAMINED) && n_added < MAX_LEAKS; k++)
            n_added += add_leak(search, series, &g_array_index(leaks, TlLeak, k));
    }
}

void tl_search_find_leaks(TlSearch *search)
{
    g_autoptr(GArray) series = list_series(search);
    find_leaks(search, series);
}

/* The query of a leak's evidence names its type. */
static gboolean has_leak(const GArray *findings, const TlFinding *leak)
{
    for (guint i = 0; i < findings->len; i++)
        if (g_strcmp0(g_array_index(findings, TlFinding, i).evidence.where, leak->evidence.where) == 0)
            return TRUE;
    return FALSE;
}

void tl_comparison_find_new_leaks(TlComparison *comparison)
{
    GArray *findings = comparison->now->findings;
    guint first = findings->len;
    g_autoptr(GArray) series = list_series(comparison->now), old_series = list_series(comparison->before);
    if (!tl_comparison_check_sides(comparison, _("Heap"), series->len > 0, old_series->len > 0))
        return;
    find_leaks(comparison->now, series);
    find_leaks(comparison->before, old_series);
    comparison->n_compared++;
    for (guint i = findings->len; i-- > first;) {
        TlFinding *leak = &g_array_index(findings, TlFinding, i);
        if (leak->severity == TL_SEVERITY_PROBLEM && !has_leak(comparison->before->findings, leak))
            tl_finding_add_sentence(leak, _("The baseline has no such leak."));
        else
            g_array_remove_index(findings, i);
    }
}
