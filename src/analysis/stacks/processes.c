#include "analysis/stacks/processes.h"

#include "analysis/schedule/schedule.h"
#include "analysis/stacks/scan/scan.h"
#include "analysis/stacks/tree.h"
#include "query/filter/matcher.h"

#define MAX_CANDIDATES_TOLD 5

const char *tl_stacks_get_idle_pattern(TlTrace *trace, TlStacksKind kind)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    for (guint32 i = 1; kind == TL_STACKS_SAMPLES && i < catalog->processes->len; i++)
        if (tl_catalog_get_process(catalog, i)->pid == 0)
            return TL_STACK_IDLE_PATTERN;
    return NULL;
}

static char *dup_frame_with_most_cpu(TlTrace *trace, const TlStackFacts *facts)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    guint32 busiest = 0;
    gint64 most = 0;
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        gint64 cpu = tl_schedule_get_process_usage(tl_schedule_peek(trace), i, facts->start, facts->end).cpu;
        busiest = cpu > most ? i : busiest;
        most = MAX(most, cpu);
    }
    return tl_stacks_dup_process_frame(catalog, busiest);
}

const char *tl_stacks_find_busiest_process(TlTrace *trace, const TlStackFacts *facts, const GArray *processes)
{
    g_autofree char *wanted = facts->basis == TL_STACK_BASIS_SWITCHES ? dup_frame_with_most_cpu(trace, facts) : NULL;
    const char *busiest = NULL;
    guint count = 0;
    for (guint i = 0; i < processes->len; i++) {
        const char *frame = g_array_index(processes, TlStackProcess, i).frame;
        if (g_str_has_suffix(frame, " (0)"))
            continue;
        count++;
        if (g_str_has_suffix(frame, ")") && (busiest == NULL || g_strcmp0(frame, wanted) == 0))
            busiest = frame;
    }
    return count > 1 ? busiest : NULL;
}

guint32 tl_stacks_find_included_process(TlTrace *trace, const char *include)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_auto(GStrv) parts = g_strsplit(include != NULL ? include : "", ";", -1);
    for (char **part = parts; *part != NULL; part++) {
        if (!g_str_has_suffix(g_strstrip(*part), ")") && !g_str_has_suffix(*part, ")$"))
            continue;
        for (guint32 i = 1; i < catalog->processes->len; i++) {
            g_autofree char *frame = tl_stacks_dup_process_frame(catalog, i);
            g_autofree char *pattern = tl_stack_pattern_dup_for_names((const char *[]){frame, NULL});
            const char *spellings[] = {pattern, frame, frame + strlen("Process ")};
            for (guint j = 0; j < G_N_ELEMENTS(spellings); j++)
                if (g_ascii_strcasecmp(*part, spellings[j]) == 0)
                    return i;
        }
    }
    return 0;
}

static char *dup_label(const TlProcess *process)
{
    GString *label = g_string_new(NULL);
    tl_process_append_label(label, process);
    return g_string_free(label, FALSE);
}

char *tl_stacks_dup_process_filter(const char *label)
{
    g_autofree char *escaped = g_regex_escape_string(label, -1);
    return g_strconcat("^", escaped, "$", NULL);
}

static gboolean is_same(const TlProcess *a, const TlProcess *b)
{
    return a->pid == b->pid && g_strcmp0(a->name, b->name) == 0;
}

/* The processes that a process filter takes, as catalog indexes. A faulty filter takes none: the scan reports it. */
static GArray *list_matching(TlTrace *trace, const char *text)
{
    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->process = g_strdup(text);
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, filter, NULL, NULL);
    GArray *indexes = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint32 i = 1; matcher != NULL && i < tl_trace_get_catalog(trace)->processes->len; i++)
        if (tl_matcher_get_processes(matcher)[i])
            g_array_append_val(indexes, i);
    return indexes;
}

/* The one process that the request chooses in its trace, or 0 if it chooses several or none. */
static guint32 find_chosen(const TlStackScan *scan)
{
    if (scan->request->included_process != 0 || tl_input_is_blank(scan->filter->process))
        return scan->request->included_process;
    g_autoptr(GArray) chosen = list_matching(scan->trace, scan->filter->process);
    return chosen->len == 1 ? g_array_index(chosen, guint32, 0) : 0;
}

GPtrArray *tl_stacks_list_namesakes(const TlCatalog *catalog, const TlProcess *wanted)
{
    GPtrArray *namesakes = g_ptr_array_new();
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        TlProcess *process = tl_catalog_get_process(catalog, i);
        if (is_same(process, wanted) || (wanted->name != NULL && g_strcmp0(process->name, wanted->name) == 0))
            g_ptr_array_add(namesakes, process);
    }
    return namesakes;
}

static const TlProcess *find_counterpart(const GPtrArray *namesakes, const TlProcess *wanted)
{
    const TlProcess *same_command = NULL;
    guint n_same_command = 0;
    for (guint i = 0; i < namesakes->len; i++) {
        const TlProcess *process = namesakes->pdata[i];
        if (is_same(process, wanted))
            return process;
        if (wanted->command_line != NULL && g_strcmp0(process->command_line, wanted->command_line) == 0) {
            same_command = process;
            n_same_command++;
        }
    }
    return namesakes->len == 1 ? namesakes->pdata[0] : n_same_command == 1 ? same_command : NULL;
}

char *tl_process_filter_dup_counterpart(const char *filter, TlTrace *trace, TlTrace *baseline)
{
    g_autoptr(GArray) chosen = list_matching(trace, filter), matching = list_matching(baseline, filter);
    if (tl_input_is_blank(filter) || chosen->len != 1)
        return NULL;
    const TlCatalog *catalog = tl_trace_get_catalog(baseline);
    const TlProcess *wanted = tl_catalog_get_process(tl_trace_get_catalog(trace), g_array_index(chosen, guint32, 0));
    for (guint i = 0; i < matching->len; i++)
        if (g_strcmp0(tl_catalog_get_process(catalog, g_array_index(matching, guint32, i))->name, wanted->name) == 0)
            return NULL;
    g_autoptr(GPtrArray) namesakes = tl_stacks_list_namesakes(catalog, wanted);
    const TlProcess *counterpart = catalog->processes->len == 2 && wanted->name == NULL
                                       ? tl_catalog_get_process(catalog, 1)
                                       : find_counterpart(namesakes, wanted);
    return counterpart != NULL ? dup_label(counterpart) : NULL;
}

static void warn_of_missing(TlStackSamples *samples, const char *label, const GPtrArray *namesakes)
{
    g_autoptr(GString) others = g_string_new(NULL);
    for (guint i = 0; i < MIN(namesakes->len, MAX_CANDIDATES_TOLD); i++)
        tl_process_append_label(g_string_append(others, i > 0 ? ", " : ""), namesakes->pdata[i]);
    g_string_append(others, namesakes->len > MAX_CANDIDATES_TOLD ? ", …" : "");
    if (namesakes->len == 0)
        tl_stack_samples_warn(samples, _("The baseline has no process %s."), label);
    else
        tl_stack_samples_warn(samples, _("The baseline has no process %s. Choose the baseline's process among %s."),
                              label, others->str);
}

static void set_process(TlFilter *filter, char *taken)
{
    g_free(filter->process);
    filter->process = taken;
}

guint32 tl_stack_scan_choose_baseline_process(const TlStackScan *scan, TlFilter *filter)
{
    const TlStackRequest *request = scan->request;
    TlStackSamples *samples = scan->builder->samples;
    guint32 chosen = find_chosen(scan);
    gboolean is_given = !tl_input_is_blank(request->baseline_process);
    if (is_given)
        set_process(filter, g_strdup(request->baseline_process));
    g_autoptr(GArray) matching = list_matching(request->baseline, filter->process);
    if (is_given || chosen == 0) {
        if (matching->len == 0 && !tl_input_is_blank(filter->process))
            tl_stack_samples_warn(samples, _("The baseline has no process %s."), filter->process);
        return chosen;
    }
    if (request->included_process == 0 && matching->len > 0)
        return 0;

    const TlProcess *wanted = tl_catalog_get_process(tl_trace_get_catalog(scan->trace), chosen);
    g_autoptr(GPtrArray) namesakes = tl_stacks_list_namesakes(tl_trace_get_catalog(request->baseline), wanted);
    const TlProcess *counterpart = find_counterpart(namesakes, wanted);
    g_autofree char *label = dup_label(wanted);
    if (counterpart == NULL)
        warn_of_missing(samples, label, namesakes);
    if (counterpart == NULL || is_same(counterpart, wanted))
        return 0;
    g_autofree char *other = dup_label(counterpart);
    tl_stack_samples_warn(samples, _("The baseline has no process %s, so its %s is compared."), label, other);
    set_process(filter, tl_stacks_dup_process_filter(other));
    return chosen;
}
