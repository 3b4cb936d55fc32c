/* The rule for a machine's counters: one finding for each machine and kind, about its longest stretch of high values.
 */
#include "analysis/counters/counters.h"
#include "analysis/findings/rules.h"
#include "analysis/findings/wording.h"
#include "base/text.h"
#include "base/units.h"

#define PAUSE_IN_INTERVALS 4 /* a longer time without a value is a pause in the log */

typedef struct {
    TlStretch range;
    guint64 count;
    double peak;
} Run;

typedef struct {
    double limit;
    gint64 shortest_interval; /* 0 until it is known */
    gint64 last_time;         /* or TL_NO_TIME */
    Run current;
    Run longest;
} History;

static gint64 get_length(const Run *run)
{
    return run->range.end - run->range.start;
}

static void add_value(History *history, const TlCounterValue *value)
{
    gint64 interval = history->last_time != TL_NO_TIME ? value->time - history->last_time : 0;
    if (interval > 0 && (history->shortest_interval == 0 || interval < history->shortest_interval))
        history->shortest_interval = interval;
    history->last_time = value->time;

    Run *run = &history->current;
    if (run->count == 0 || interval / PAUSE_IN_INTERVALS > history->shortest_interval)
        *run = (Run){{value->time}};
    run->range.end = value->time;
    run->count = value->value >= history->limit ? run->count + 1 : 0;
    run->peak = MAX(run->peak, value->value);
    if (run->count > 0 && get_length(run) > get_length(&history->longest))
        history->longest = *run;
}

static const char *get_threshold_group(TlSearch *search, const TlCounter *counter)
{
    return tl_search_keep(search, g_strconcat("counter.", counter->overloads, NULL));
}

static gboolean add_finding(TlSearch *search, const TlCounter *counter, const History *history)
{
    const Run *run = &history->longest;
    TlSeverity severity =
        tl_threshold_rate(get_threshold_group(search, counter), (double)get_length(run) / TL_NS_PER_SECOND, run->count);
    if (severity == TL_SEVERITY_NONE)
        return FALSE;
    g_autofree char *machine =
        tl_text_dup_line(counter->machine != NULL ? counter->machine : "?", TL_FINDING_LONGEST_NAME);
    g_autofree char *limit = tl_number_dup_text(history->limit), *peak = tl_number_dup_text(run->peak);
    g_autofree char *length = tl_duration_dup_text(get_length(run));
    TlFinding *finding = tl_search_add(search, counter->overloads, severity, 0,
                                       _("On %s, the counter %s stayed at or above %s for %s, and reached %s."),
                                       machine, counter->name, limit, length, peak);
    tl_finding_add_condition(finding, "name", counter->name);
    if (counter->instance != NULL)
        tl_finding_add_condition(finding, "instance", counter->instance);
    if (counter->machine != NULL)
        tl_finding_add_condition(finding, "machine", counter->machine);
    finding->range = run->range;
    finding->evidence.verb = "counters";
    return TRUE;
}

void tl_search_find_overloads(TlSearch *search)
{
    const TlCounters *counters = search->processes[0] && tl_counters_exist(search->trace, TRUE)
                                     ? tl_counters_get(search->trace, search->task, &search->error)
                                     : NULL;
    if (counters == NULL)
        return;
    TlCounter *const *all = (TlCounter *const *)counters->counters->pdata;
    g_autofree History *histories = g_new0(History, counters->counters->len + 1);
    for (guint i = 0; i < counters->counters->len; i++)
        if (all[i]->overloads != NULL)
            histories[i] = (History){tl_threshold_get(get_threshold_group(search, all[i]), "limit", G_MAXDOUBLE),
                                     .last_time = TL_NO_TIME};
    for (gsize i = 0; i < counters->values.len; i++) {
        const TlCounterValue *value = tl_counters_get_value(counters, i);
        if (all[value->counter]->overloads != NULL && value->time >= search->range.start &&
            value->time <= search->range.end)
            add_value(&histories[value->counter], value);
    }

    /* Windows has two counters of the same CPU time. */
    g_autoptr(GHashTable) reported = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < counters->counters->len; i++) {
        if (all[i]->overloads == NULL)
            continue;
        const char *key = tl_search_keep(search, g_strconcat(all[i]->overloads, " ", all[i]->machine, NULL));
        if (!g_hash_table_contains(reported, key) && add_finding(search, all[i], &histories[i]))
            g_hash_table_add(reported, (gpointer)key);
    }
}
