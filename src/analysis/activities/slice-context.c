#include "analysis/activities/slice-context.h"

#include "analysis/gc/gc.h"
#include "analysis/requests/rules.h"
#include "facts/coverage.h"
#include "store/walk.h"

/* The facts that are ordinary activities to a request, or nothing. */
#define PLAIN_FACTS                                                                                                    \
    (TL_KIND(TL_FACT_REQUEST_UNRELATED) | TL_KIND(TL_FACT_REQUEST_OTHER) | TL_KIND(TL_FACT_STEP_START) |               \
     TL_KIND(TL_FACT_STEP_STOP) | TL_KIND(TL_FACT_CALL_HEADERS) | TL_KIND(TL_FACT_CALL_BODY))

/* A flag for each kind of activity whose events are chosen elsewhere or not needed. Here the Starts and Stops of
 * requests may be paired less well, and a stray one would appear in the slice as a request of its own. */
static guint8 *find_skipped_kinds(TlTrace *trace)
{
    const TlPairRules *pairs = tl_pair_rules_get(trace);
    g_autofree TlRequestRules *requests = tl_request_rules_new(trace);
    guint8 *skipped = g_new0(guint8, pairs->kinds->len + 1);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++) {
        const TlRequestRule *rule = &requests->rules[type];
        gboolean is_chosen_with_requests = rule->native || !(TL_KIND(rule->fact.kind) & PLAIN_FACTS);
        if (rule->pair->role != TL_PAIR_NONE)
            skipped[rule->pair->kind] |=
                is_chosen_with_requests || tl_pair_rules_get_kind(pairs, rule->pair->kind)->flags != 0;
    }
    return skipped;
}

/* The Start and Stop of each activity that has an event in the range or lasts all through it. */
static gboolean find_activity_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task,
                                      GError **error)
{
    const TlActivities *activities = tl_activities_get(trace, task, error);
    if (activities == NULL)
        return FALSE;
    guint32 count = tl_activities_get_count(activities);
    if (count == 0)
        return TRUE;
    g_autofree guint8 *skipped = find_skipped_kinds(trace), *has_event = g_new0(guint8, count + 1);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, 0, task);
    tl_walk_set_range(walk, range.start, range.end);
    while (tl_walk_next(walk) != NULL)
        has_event[tl_activities_find(activities, tl_walk_get_position(walk))] = TRUE;
    for (guint32 number = count; number > 0; number--) {
        if (!tl_activities_step(activities, number, task, error))
            return FALSE;
        const TlActivity *one = tl_activities_get_one(activities, number);
        has_event[one->parent] |= has_event[number];
        gboolean starts_before = one->start != TL_NO_TIME && one->start < range.start;
        gboolean ends_after = one->end > range.end;
        if (skipped[one->kind] || !(has_event[number] || (starts_before && ends_after)))
            continue;
        if (starts_before)
            g_array_append_val(positions, one->start_event);
        if (ends_after)
            g_array_append_val(positions, one->stop_event);
    }
    return tl_task_check(task, error);
}

gboolean tl_slice_context_find(TlTrace *trace, gint64 start, gint64 end, GArray *positions, const TlTask *task,
                               GError **error)
{
    TlStretch range = {start, end};
    return tl_requests_find_context(trace, range, positions, task, error) &&
           tl_gc_find_context(trace, range, positions, task, error) &&
           find_activity_context(trace, range, positions, task, error);
}

void tl_slice_context_add_rows(const TlLongArray *rows, TlStretch range, GArray *positions)
{
    for (gsize i = 0; i < rows->len; i++) {
        const TlEventRow *row = tl_event_rows_get(rows, i);
        if (row->other_event != TL_NO_EVENT && tl_slice_is_crossed(range, row->span))
            g_array_append_vals(positions, (guint64[]){row->position, row->other_event}, 2);
    }
    tl_long_array_shed(rows);
}

gboolean tl_slice_clip(const TlTrace *trace, guint32 source, TlStretch *span)
{
    const TlSource *entry = tl_catalog_get_source(tl_trace_get_catalog(trace), source);
    if (entry->kept_start == TL_NO_TIME && entry->kept_end == TL_NO_TIME)
        return TRUE;
    TlCoverage coverage = tl_coverage_of_machine(trace, source);
    if (tl_coverage_clip(&coverage, span))
        return TRUE;
    /* A range includes both of its ends, so a span may touch it for a moment only. */
    TlStretch around;
    if (tl_coverage_find_around(&coverage, span->end, &around))
        span->start = span->end;
    else if (tl_coverage_find_around(&coverage, span->start, &around))
        span->end = span->start;
    else
        return FALSE;
    return TRUE;
}
