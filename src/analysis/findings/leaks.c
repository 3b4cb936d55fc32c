/* The finding `leak`: what grew between a process's first and last heap snapshots, why it lives, and who made it. */
#include "analysis/findings/search.h"
#include "analysis/heap/allocation-sites.h"
#include "analysis/heap/tables.h"
#include "analysis/heap/type-names.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_LEAKS 10 /* of one process */
#define LONGEST_NAME 100
#define NEARLY_ALL 0.9

/* Each of these gives a part of a sentence, which is kept with the search. */

static const char *format_name(TlSearch *search, const char *name)
{
    return tl_search_keep(search, tl_text_dup_line(name, LONGEST_NAME));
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
    const char *count = tl_search_keep(search, tl_text_dup_count(tl_heap_round(leak->count_at_root)));
    /* Translators: these two are the objects in "A local variable keeps %s alive". */
    const char *them = leak->count_at_root >= leak->count * NEARLY_ALL
                           ? _("them")
                           : tl_search_keep(search, g_strdup_printf(_("%s of them"), count));
    switch (leak->root) {
    case TL_LEAK_ROOT_STATIC:
        return tl_search_keep(
            search, g_strdup_printf(_("The static field %s keeps %s alive"), format_name(search, leak->field), them));
    case TL_LEAK_ROOT_TIMER:
        return tl_search_keep(search, g_strdup_printf(_("Active timers in the TimerQueue keep %s alive"), them));
    case TL_LEAK_ROOT_LOCAL:
        return tl_search_keep(search, g_strdup_printf(_("A local variable keeps %s alive"), them));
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
    if (leak->is_weak_value)
        g_string_append(sentence, _(", by way of a ConditionalWeakTable"));
    else if (leak->is_by_event)
        g_string_append(sentence, _(", as subscribers of an event"));
    tl_finding_add_sentence(finding, "%s.", sentence->str);
    if (leak->own_part != NULL)
        tl_finding_add_sentence(finding,
                                leak->own_part_is_weak_value
                                    ? _("Most of the bytes are in %s, their values in a ConditionalWeakTable.")
                                    : _("Most of the bytes are in %s, which they hold."),
                                format_type(search, leak->own_part));
}

static void add_site(TlSearch *search, TlFinding *finding, const TlLeak *leak)
{
    g_auto(TlAllocationSite) site = {0};
    if (!tl_allocation_site_find(&site, search->trace, finding->process, finding->range, leak, search->task,
                                 &search->error))
        return;
    const char *method = site.method != NULL ? format_method(search, site.method) : NULL;
    const char *request = site.request != NULL ? format_name(search, site.request) : NULL;
    if (method != NULL && request != NULL)
        tl_finding_add_sentence(finding, _("Most are allocated in %s, under %s."), method, request);
    else if (method != NULL)
        tl_finding_add_sentence(finding, _("Most are allocated in %s."), method);
    else if (request != NULL)
        tl_finding_add_sentence(finding, _("Most are allocated under %s."), request);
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

static void add_leak(TlSearch *search, const TlHeapSeries *series, const TlLeak *leak)
{
    TlStretch range = {series->first->range.start, series->last->range.start};
    guint64 n_objects = tl_heap_round(leak->count);
    g_autofree char *count = tl_text_dup_count(n_objects), *bytes = tl_size_dup_text(tl_heap_round(leak->retained));
    g_autofree char *time = tl_duration_dup_text(range.end - range.start);
    const char *type = format_type(search, leak->type);
    TlFinding *finding =
        are_times_known(tl_trace_get_catalog(search->trace), series)
            ? tl_search_add(
                  search, "leak", TL_SEVERITY_PROBLEM, series->last->process,
                  ngettext("%s grew by %s object and %s in %s.", "%s grew by %s objects and %s in %s.", n_objects),
                  type, count, bytes, time)
            : tl_search_add(search, "leak", TL_SEVERITY_PROBLEM, series->last->process,
                            ngettext("%s grew by %s object and %s.", "%s grew by %s objects and %s.", n_objects), type,
                            count, bytes);
    GString *where = g_string_new(NULL);
    tl_cell_append_query(where, &(TlCell){.kind = TL_CELL_TEXT, .text = leak->type}, "type");
    finding->range = range;
    finding->evidence = (TlEvidence){.verb = tl_heap_table.name,
                                     .options = series->previous != series->first ? "--against=first" : NULL,
                                     .where = g_string_free(where, FALSE)};
    add_root(search, finding, leak);
    add_site(search, finding, leak);
}

void tl_search_find_leaks(TlSearch *search)
{
    if (search->error != NULL || !tl_heap_has_snapshots(search->trace))
        return;
    const TlLeakLimits limits = {
        .share = tl_threshold_get("leak", "share", 0) / 100,
        .many_count = tl_threshold_get("leak", "count", 0),
        .many_bytes = tl_threshold_get("leak", "bytes", 0),
        .few_count = tl_threshold_get("leak", "large_count", 0),
        .few_bytes = tl_threshold_get("leak", "large_bytes", 0),
        .held_bytes = tl_threshold_get("leak", "held_bytes", 0),
        .framework_bytes = tl_threshold_get("leak", "framework_bytes", 0),
    };
    g_autoptr(GArray) all = tl_heap_list_series(search->trace, search->filter, search->task, &search->error);
    for (guint i = 0; search->error == NULL && i < all->len; i++) {
        const TlHeapSeries *series = &g_array_index(all, TlHeapSeries, i);
        if (series->previous == NULL || !tl_search_includes(search, series->last->process))
            continue;
        g_autoptr(GArray) leaks =
            tl_heap_find_leaks(search->trace, series->first, series->last, &limits, search->task, &search->error);
        for (guint k = 0; search->error == NULL && k < MIN(leaks->len, MAX_LEAKS); k++)
            add_leak(search, series, &g_array_index(leaks, TlLeak, k));
    }
}
