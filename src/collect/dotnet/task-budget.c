#include "collect/dotnet/task-budget.h"

#define BURST_SECONDS 3
#define MAX_GAPS 1000 /* for each process. Beyond that the oldest are joined, so that a collection can run for days */

const TlProviderSpec tl_activity_ids_provider = {.name = TL_TASKS_PROVIDER, .keywords = 0x80, .level = 4};

gboolean tl_task_budget_covers(const char *provider)
{
    return g_str_equal(provider, TL_TASKS_PROVIDER) ||
           g_str_equal(provider, "System.Diagnostics.Eventing.FrameworkEventSource");
}

void tl_task_budget_clear(TlTaskBudget *budget)
{
    g_queue_clear(&budget->gaps);
}

void tl_task_budget_spend(TlTaskBudget *budget, guint64 n_events, gint64 time)
{
    gint64 now = MAX(time, budget->updated_at);
    double earned = budget->rate * (double)(now - budget->updated_at) / TL_NS_PER_SECOND;
    double capacity = budget->rate * BURST_SECONDS;
    budget->updated_at = now;
    budget->spent = MAX(budget->spent - earned, 0) + (double)n_events;
    if (budget->spent > capacity)
        budget->is_paused = TRUE;
    else if (budget->spent == 0)
        budget->is_paused = FALSE;
}

/* A row of the catalog for a new gap. */
static TlGap *take_gap(TlTaskBudget *budget, TlCatalog *catalog)
{
    if (budget->gaps.length < MAX_GAPS)
        return tl_catalog_add_gap(catalog, &(TlGap){0});
    TlGap *oldest = g_queue_pop_head(&budget->gaps), *next = g_queue_peek_head(&budget->gaps);
    next->start = oldest->start;
    return oldest;
}

void tl_task_budget_note_state(TlTaskBudget *budget, const TlSourceContext *context, guint32 process,
                               gboolean is_paused, gint64 time)
{
    TlGap *last = g_queue_peek_tail(&budget->gaps);
    gboolean was_paused = last != NULL && last->end == TL_NO_TIME;
    if (was_paused && !is_paused)
        last->end = time;
    if (was_paused || !is_paused)
        return;
    TlGap *gap = take_gap(budget, context->sink->catalog);
    *gap = (TlGap){
        .source = context->source,
        .cpu = -1,
        .process = process,
        .start = time,
        .end = TL_NO_TIME,
        .events = TL_EVENTS_TASKS,
        .reason = TL_GAP_STOPPED,
    };
    g_queue_push_tail(&budget->gaps, gap);
}
