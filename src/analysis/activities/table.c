#include "analysis/activities/table.h"

#include "analysis/activities/activities.h"
#include "analysis/activities/slice-context.h"
#include "analysis/requests/request-column.h"
#include "facts/coverage.h"
#include "model/activity-path.h"
#include "query/events/event-table.h"
#include "store/walk.h"

enum {
    COLUMN_START,
    COLUMN_DURATION,
    COLUMN_NAME,
    COLUMN_PROVIDER,
    COLUMN_ACTIVITY,
    COLUMN_PARENT,
    COLUMN_MISSING,
    N_ROW_COLUMNS
};

static const TlTableColumn columns[] = {
    [COLUMN_START] = {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    [COLUMN_DURATION] = {"duration_ms", N_("Duration MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    [COLUMN_NAME] = {"name", N_("Name"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_PROVIDER] = {"provider", N_("Provider"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_ACTIVITY] = {"activity", N_("Activity"), TL_CELL_TEXT},
    [COLUMN_PARENT] = {"parent", N_("Parent"), TL_CELL_TEXT},
    [COLUMN_MISSING] = {"missing", N_("Missing"), TL_CELL_TEXT},
    TL_EVENT_OWNER_COLUMNS,
};

typedef struct {
    TlEventRow row;
    const TlActivities *activities;
    gint64 pid;
    guint32 number;
} Row;

static guint8 *dup_types(TlTrace *trace)
{
    const TlPairRules *pairs = tl_pair_rules_get(trace);
    guint8 *types = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        types[type] = pairs->rules[type].role != TL_PAIR_NONE &&
                      !(tl_pair_rules_get_kind(pairs, pairs->rules[type].kind)->flags & TL_PAIR_LIFETIME);
    return types;
}

/* A row is tied to the first event of its activity that queries can see. */
static gpointer find_rows(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlActivities *activities = tl_activities_get(trace, task, error);
    if (activities == NULL)
        return NULL;
    TlLongArray *rows = tl_event_rows_new(sizeof(Row));
    g_autofree guint8 *types = dup_types(trace),
                      *has_row = g_new0(guint8, (gsize)tl_activities_get_count(activities) + 1);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, types, TL_BLOCK_THREAD, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        guint64 position = tl_walk_get_position(walk);
        Row row = {tl_event_row_new(trace, event, position), activities,
                   tl_catalog_get_process_of(tl_trace_get_catalog(trace), event->thread)->pid,
                   tl_activities_find(activities, position)};
        const TlActivity *one = tl_activities_get_one(activities, row.number);
        if (row.number == 0 || has_row[row.number] || row.row.is_hidden ||
            (position != one->start_event && position != one->stop_event))
            continue;
        has_row[row.number] = TRUE;
        row.row.span = (TlStretch){one->start != TL_NO_TIME ? one->start : one->end,
                                   one->end != TL_NO_TIME ? one->end : G_MAXINT64};
        tl_long_array_append(rows, &row);
        if (!tl_activities_step(activities, row.number, task, NULL))
            break;
    }
    if (!tl_task_check(task, error))
        g_clear_pointer(&rows, tl_event_rows_free);
    return rows;
}

static const TlLongArray *get_rows(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {find_rows, tl_event_rows_free};
    return tl_trace_get_memo(trace, &memo, task, error);
}

static const TlPairKind *get_kind(const TlActivities *activities, guint32 number)
{
    return tl_activities_get_kind(activities, tl_activities_get_one(activities, number)->kind);
}

static TlCell get_cell(gconstpointer data, guint column, GString *text)
{
    const Row *row = data;
    const TlActivity *one = tl_activities_get_one(row->activities, row->number);
    switch (column) {
    case COLUMN_START:
        return tl_cell_ms(one->start);
    case COLUMN_DURATION:
        return tl_cell_ms(one->start != TL_NO_TIME && one->end != TL_NO_TIME ? one->end - one->start : TL_NO_TIME);
    case COLUMN_NAME:
        return tl_cell_text(get_kind(row->activities, row->number)->name);
    case COLUMN_PROVIDER:
        return tl_cell_text(get_kind(row->activities, row->number)->provider);
    case COLUMN_ACTIVITY:
        if (!tl_guid_is_none(&one->id))
            tl_activity_id_append(text, &one->id, row->pid);
        return tl_cell_text(text->len > 0 ? text->str : NULL);
    case COLUMN_PARENT:
        return tl_cell_text(one->parent != 0 ? get_kind(row->activities, one->parent)->name : NULL);
    default:
        return tl_cell_text(tl_missing_get_word(one->start == TL_NO_TIME, one->end == TL_NO_TIME));
    }
}

static void explain(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    g_autofree guint8 *types = dup_types(trace);
    gboolean has_events = FALSE, lacks_events = FALSE;
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++) {
        has_events |= types[i] && tl_trace_get_type(trace, i)->count > 0;
        lacks_events |= types[i] && tl_coverage_lacks_type(tl_trace_get_type(trace, i));
    }
    if (lacks_events)
        g_ptr_array_add(warnings,
                        g_strdup(_("This saved selection lacks Start or Stop events that the original trace has")));
    else if (!has_events)
        g_ptr_array_add(notes, g_strdup(_("This trace has no Start and Stop events")));
}

static const TlEventTable events = {.computed = TL_COMPUTED_COLUMNS(),
                                    .dup_types = dup_types,
                                    .get_rows = get_rows,
                                    .get_cell = get_cell,
                                    .n_row_columns = N_ROW_COLUMNS};

const TlTableDefinition tl_activities_table = {
    .name = "activities",
    .title = N_("Activities"),
    .summary = N_("List the pairs of Start and Stop events, with their durations"),
    .description = N_("--group-by name --measure duration_ms gives their percentiles, and --where 'missing == end' "
                      "those that never stopped."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .events = &events,
    .explain = explain,
    .subject = TL_ROW_EVENT,
    .has_no_view = TRUE,
};
