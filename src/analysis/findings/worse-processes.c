/* Programs that use more of something. Process ids differ between runs, so the processes of one name count as one. */
#include "analysis/allocations/allocations.h"
#include "analysis/exceptions/exceptions.h"
#include "analysis/findings/regressions.h"
#include "analysis/findings/wording.h"
#include "analysis/gc/tables.h"
#include "analysis/io/io.h"
#include "analysis/locks/locks.h"
#include "analysis/requests/list.h"
#include "analysis/schedule/schedule.h"
#include "analysis/stacks/rows.h"
#include "analysis/table-query.h"
#include "base/bounds.h"
#include "base/text.h"
#include "base/units.h"
#include "query/filter/process-filter.h"

#include <math.h>

#define LONGEST_NAME 120
#define LEAST_PART 0.4 /* of an increase, for a method or a type to be named as its source */

typedef enum {
    UNIT_TIME,
    UNIT_BYTES,
    UNIT_COUNT,
} Unit;

typedef struct {
    const char *kind; /* of the finding. Its thresholds are in the group worse.KIND */
    const char *title;
    Unit unit;
    TlRowChoice rows;    /* without a table for CPU time */
    const char *key;     /* the column that tells what grew, or NULL */
    const char *options; /* of the evidence */
} Resource;

static const Resource resources[] = {
    {"cpu", N_("CPU time"), UNIT_TIME, {.events = TL_EVENTS_SAMPLES}, NULL, "--limit=20"},
    {"gc",
     N_("GC pauses"),
     UNIT_TIME,
     {&tl_gc_table, NULL, "pause_ms", TL_EVENTS_DOTNET},
     NULL,
     "--group-by=generation"},
    {"allocation",
     N_("Allocations"),
     UNIT_BYTES,
     {&tl_allocations_table, NULL, "bytes", TL_EVENTS_DOTNET},
     "type",
     "--group-by=type --measure=bytes --sort=-sum_change --limit=20"},
    {"exceptions",
     N_("Exceptions"),
     UNIT_COUNT,
     {&tl_exceptions_table, NULL, NULL, TL_EVENTS_DOTNET},
     "type",
     "--group-by=type --sort=-count_change"},
    {"locks",
     N_("Waits for locks"),
     UNIT_TIME,
     {&tl_locks_table, "kind == lock", "duration_ms", TL_EVENTS_DOTNET},
     NULL,
     "--group-by=kind --measure=duration_ms"},
    {"disk",
     N_("Disk reads and flushes"),
     UNIT_TIME,
     {&tl_io_table, "kind == disk && operation != write", "duration_ms", TL_EVENTS_OTHER},
     "path",
     "--group-by=path --measure=duration_ms --sort=-sum_change --limit=20"},
};

/* What the processes of one name used on one side. */
typedef struct {
    guint32 process; /* the one that used the most */
    double most;
    double amount;
    double count;
    gint64 covered;
    gboolean is_whole; /* each began and ended within the range, so that totals compare better than rates */
} Usage;

static const TlProcess *get_process(const TlSearch *search, guint32 index)
{
    return tl_catalog_get_process(tl_trace_get_catalog(search->trace), index);
}

static const char *get_name(const TlSearch *search, guint32 process)
{
    return get_process(search, process)->name != NULL ? get_process(search, process)->name : "";
}

static void add_amount(Usage *usage, guint32 process, double amount, double count)
{
    usage->process = amount > usage->most ? process : usage->process;
    usage->most = MAX(usage->most, amount);
    usage->amount += amount;
    usage->count += count;
}

/* A Usage for each name for which the resource was recorded. */
static GHashTable *add_up(TlSearch *search, const Resource *resource)
{
    GHashTable *usages = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    const TlSchedule *schedule = resource->rows.table == NULL && search->error == NULL
                                     ? tl_schedule_get(search->trace, search->task, &search->error)
                                     : NULL;
    for (guint32 i = 1; i < tl_trace_get_catalog(search->trace)->processes->len; i++) {
        gint64 covered = tl_search_includes(search, i) ? tl_search_get_covered(search, i, resource->rows.events) : 0;
        gint64 cpu = schedule != NULL
                         ? tl_schedule_get_process_usage(schedule, i, search->range.start, search->range.end).cpu
                         : 0;
        if (covered <= 0 || cpu < 0)
            continue;
        Usage *usage = g_hash_table_lookup(usages, get_name(search, i));
        if (usage == NULL) {
            usage = g_memdup2(&(Usage){i, .is_whole = TRUE}, sizeof(Usage));
            g_hash_table_insert(usages, (gpointer)get_name(search, i), usage);
        }
        const TlProcess *process = get_process(search, i);
        usage->covered = MIN(usage->covered + covered, search->covered);
        usage->is_whole &= process->start != TL_NO_TIME && process->start >= search->range.start &&
                           process->end != TL_NO_TIME && process->end <= search->range.end;
        add_amount(usage, i, (double)cpu, 0);
    }
    g_autoptr(GArray) totals = resource->rows.table != NULL ? tl_search_add_up(search, &resource->rows) : NULL;
    for (guint i = 0; totals != NULL && i < totals->len; i++) {
        const TlProcessTotal *total = &g_array_index(totals, TlProcessTotal, i);
        Usage *usage = g_hash_table_lookup(usages, get_name(search, total->process));
        if (usage != NULL)
            add_amount(usage, total->process, resource->unit == UNIT_COUNT ? (double)total->count : (double)total->sum,
                       (double)total->count);
    }
    return usages;
}

typedef struct {
    TlSearch *search;
    const Usage *usage;
    guint64 n_requests;
    TlFilter *filter; /* for the usage's process */
} Side;

/* What the baseline's amount must be multiplied by to be expected now. More requests and more time each explain more
 * use, so an increase has to hold against both. */
static double get_growth_of_load(const Side sides[2])
{
    double time = sides[0].usage->is_whole && sides[1].usage->is_whole
                      ? 1
                      : (double)sides[0].usage->covered / (double)sides[1].usage->covered;
    return sides[1].n_requests > 0 ? MAX(time, (double)sides[0].n_requests / (double)sides[1].n_requests) : time;
}

static gboolean has_grown(const Resource *resource, const Side sides[2])
{
    g_autofree char *group = g_strconcat("worse.", resource->kind, NULL);
    const Usage *now = sides[0].usage, *before = sides[1].usage;
    double load = get_growth_of_load(sides), added = now->amount - before->amount * load;
    double per_second = added * TL_NS_PER_SECOND / (double)now->covered;
    double scale = resource->unit == UNIT_COUNT ? 1 : 1e6;
    if (now->amount < before->amount * load * tl_threshold_get(group, "ratio", 1) ||
        added < tl_threshold_get(group, "least", 0) * scale ||
        per_second < tl_threshold_get(group, "least_per_second", 0) * scale)
        return FALSE;
    if (resource->rows.table == NULL)
        return TRUE;
    /* The counts are taken to be Poisson's. Each side's amount is then uncertain by the root of its count, and a
     * baseline with none might have had one. */
    double variance = now->amount * now->amount / MAX(now->count, 1) +
                      load * load *
                          (before->count > 0 ? before->amount * before->amount / before->count
                                             : pow(now->amount / MAX(now->count, 1), 2));
    return added >= tl_threshold_get(group, "z", 0) * sqrt(variance);
}

static const char *format_amount(const Resource *resource, const Side *side, TlScale scale)
{
    double amount =
        side->usage->amount / (scale == TL_SCALE_PER_SECOND    ? (double)side->usage->covered / TL_NS_PER_SECOND
                               : scale == TL_SCALE_PER_REQUEST ? (double)side->n_requests
                                                               : 1);
    amount = MIN(amount, (double)TL_MAX_TIME);
    g_autofree char *text = resource->unit == UNIT_TIME    ? tl_duration_dup_text((gint64)amount)
                            : resource->unit == UNIT_BYTES ? tl_size_dup_text((guint64)amount)
                                                           : tl_number_dup_text(amount);
    return tl_search_keep(side->search, g_strdup_printf(scale == TL_SCALE_PER_SECOND    ? _("%s a second")
                                                        : scale == TL_SCALE_PER_REQUEST ? _("%s a request")
                                                                                        : _("%s in all"),
                                                        text));
}

/* The function with most of the increase, after these frames have been folded into their callers. */
static char *dup_grown_function(TlSearch *now, TlStackSamples *samples, const char *fold)
{
    g_autoptr(TlStackPatterns) patterns =
        tl_stack_patterns_new((const char *[TL_N_PATTERN_BOXES]){[TL_PATTERNS_FOLD] = fold}, NULL, &now->error);
    g_autoptr(TlStackTree) tree =
        patterns != NULL ? tl_stack_tree_new(samples, patterns, now->task, &now->error) : NULL;
    g_autoptr(GArray) rows = tree != NULL ? tl_stack_rows_by_name(tree, now->task, &now->error) : NULL;
    const TlStackName *found = NULL;
    double most = rows != NULL ? MAX(tl_stack_tree_get_summary(tree)->total.metric * LEAST_PART, 0) : 0;
    for (guint i = 0; rows != NULL && i < rows->len; i++) {
        const TlStackRow *row = &g_array_index(rows, TlStackRow, i);
        const TlStackName *name = tl_stack_tree_get_name(tree, row->name);
        if (row->exclusive.metric > most && name->module != NULL && name->kind != TL_STACK_FRAME_UNRESOLVED) {
            found = name;
            most = row->exclusive.metric;
        }
    }
    return found != NULL ? g_strdup(found->text) : NULL;
}

/* The app's own method is preferred to the library code that it calls. */
static char *dup_grown_method(const Side sides[2])
{
    TlSearch *now = sides[0].search;
    TlStackRequest request = {TL_STACKS_SAMPLES,
                              now->trace,
                              sides[0].filter,
                              .baseline = sides[1].search->trace,
                              .baseline_filter = sides[1].filter,
                              .baseline_process = sides[1].filter->process,
                              .scales_baseline = !(sides[0].usage->is_whole && sides[1].usage->is_whole)};
    /* CPU time may be known without samples to compare. */
    g_autoptr(TlStackSamples) samples = tl_stack_samples_new(&request, NULL, now->task, NULL);
    if (samples == NULL || tl_stack_samples_get_facts(samples)->basis != TL_STACK_BASIS_CPU_SAMPLES)
        return NULL;
    char *method = dup_grown_function(now, samples, TL_FRAMEWORK_PATTERN);
    return method != NULL || now->error != NULL ? method : dup_grown_function(now, samples, NULL);
}

static char *dup_grown_key(const Resource *resource, const Side sides[2])
{
    TlSearch *now = sides[0].search;
    const char *change = resource->rows.measure != NULL ? "sum_change" : "count_change";
    g_autofree char *sort = g_strconcat("-", change, NULL);
    TlTableQuery asked = {
        resource->rows.table,
        now->trace,
        sides[0].filter,
        {.sort = sort, .group_by = resource->key, .measure = resource->rows.measure, .per_second = TRUE},
        sides[1].search->trace,
        sides[1].filter};
    g_autoptr(TlResult) result = tl_table_query_run(&asked, NULL, now->task, NULL);
    g_autoptr(TlTable) top = result != NULL ? tl_result_read(result, 0, 1, now->task, &now->error) : NULL;
    if (top == NULL || tl_table_get_n_rows(top) == 0)
        return NULL;
    double added = TL_NS_PER_SECOND * (sides[0].usage->amount / (double)sides[0].usage->covered -
                                       sides[1].usage->amount / (double)sides[1].usage->covered);
    TlCell key = tl_table_get_cell(top, 0, 0);
    return key.kind == TL_CELL_TEXT && (double)tl_table_get_number(top, 0, change) + 1 >= added * LEAST_PART
               ? g_strdup(key.text)
               : NULL;
}

static void report(const Resource *resource, Side sides[2], TlScale scale)
{
    TlSearch *now = sides[0].search;
    for (guint i = 0; i < 2; i++) {
        sides[i].filter = tl_filter_copy(sides[i].search->filter);
        tl_filter_set_process(sides[i].filter, sides[i].search->trace, sides[i].usage->process);
        tl_filter_add_query(sides[i].filter, resource->rows.where);
    }
    if (scale == TL_SCALE_PER_REQUEST && (sides[0].n_requests == 0 || sides[1].n_requests == 0))
        scale = TL_SCALE_PER_SECOND;
    if (scale == TL_SCALE_PER_SECOND && sides[0].usage->is_whole && sides[1].usage->is_whole)
        scale = TL_SCALE_TOTALS;
    const char *name = get_name(now, sides[0].usage->process);
    g_autofree char *shown = tl_text_dup_line(name[0] != '\0' ? name : _("the process"), LONGEST_NAME);
    g_autofree char *source = resource->rows.table == NULL ? dup_grown_method(sides)
                              : resource->key != NULL      ? dup_grown_key(resource, sides)
                                                           : NULL;
    /* Translators: as in "CPU time in w3wp rose from 20 ms a second to 900 ms a second." */
    TlFinding *finding =
        tl_search_add(now, resource->kind, TL_SEVERITY_PROBLEM, sides[0].usage->process,
                      _("%s in %s rose from %s to %s."), _(resource->title), shown,
                      format_amount(resource, &sides[1], scale), format_amount(resource, &sides[0], scale));
    if (source != NULL)
        tl_finding_add_sentence(finding, _("The largest increase is in %s."),
                                tl_search_format_line(now, source, LONGEST_NAME));
    if (resource->unit == UNIT_TIME) {
        finding->cost = (gint64)MIN(sides[0].usage->amount, (double)TL_MAX_TIME);
        finding->baseline_cost = (gint64)MIN(sides[1].usage->amount * get_growth_of_load(sides), (double)TL_MAX_TIME);
    }
    if (resource->rows.table != NULL)
        finding->evidence =
            (TlEvidence){resource->rows.table->name, resource->options, .where = g_strdup(resource->rows.where)};
    else if (source != NULL)
        finding->evidence = (TlEvidence){"stacks", resource->options, "cpu-stacks"};
    else
        finding->evidence = (TlEvidence){"threads"};
    for (guint i = 0; i < 2; i++)
        tl_filter_free(sides[i].filter);
}

static gpointer get_only_value(GHashTable *table)
{
    g_autoptr(GList) values = g_hash_table_get_values(table);
    return values != NULL && values->next == NULL ? values->data : NULL;
}

static gboolean has_cpu_time(TlSearch *search)
{
    const TlSchedule *schedule = tl_schedule_get(search->trace, search->task, &search->error);
    return schedule != NULL && tl_schedule_get_basis(schedule) != TL_BASIS_NONE;
}

static gboolean can_compare(TlComparison *comparison, const Resource *resource)
{
    const TlTableDefinition *table = resource->rows.table;
    TlSearch *now = comparison->now, *before = comparison->before;
    if (table == NULL)
        return tl_comparison_check_sides(comparison, _(resource->title), has_cpu_time(now), has_cpu_time(before));
    return tl_comparison_check_sides(comparison, _(resource->title),
                                     !tl_table_is_unrecorded(table, now->trace, before->trace),
                                     !tl_table_is_unrecorded(table, before->trace, now->trace)) &&
           tl_table_is_available(table, now->trace);
}

void tl_comparison_find_worse_processes(TlComparison *comparison)
{
    TlSearch *now = comparison->now, *before = comparison->before;
    Side sides[2] = {{now}, {before}};
    for (guint i = 0; i < 2 && now->error == NULL; i++)
        tl_table_count_requests(sides[i].search->trace, sides[i].search->filter, &sides[i].n_requests, now->task,
                                &now->error);
    for (const Resource *resource = resources;
         resource < resources + G_N_ELEMENTS(resources) && now->error == NULL && before->error == NULL; resource++) {
        if (!can_compare(comparison, resource))
            continue;
        g_autoptr(GHashTable) usages = add_up(now, resource), old_usages = add_up(before, resource);
        g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(usages), (GCompareFunc)strcmp);
        for (const GList *name = names; name != NULL && now->error == NULL; name = name->next) {
            sides[0].usage = g_hash_table_lookup(usages, name->data);
            /* Where each side has one program, they are compared whatever their names. */
            sides[1].usage = g_hash_table_size(usages) == 1 && g_hash_table_size(old_usages) == 1
                                 ? get_only_value(old_usages)
                                 : g_hash_table_lookup(old_usages, name->data);
            comparison->n_compared += sides[1].usage != NULL;
            if (sides[1].usage != NULL && has_grown(resource, sides))
                report(resource, sides, comparison->scale);
        }
    }
}
