#include "analysis/locks/locks.h"

#include "analysis/activities/slice-context.h"
#include "analysis/requests/request-column.h"
#include "analysis/table-query.h"
#include "base/text.h"
#include "facts/coverage.h"
#include "facts/walk.h"
#include "query/events/event-table.h"
#include "store/memo-file.h"

#define NO_WAIT G_MAXSIZE
#define MAX_DURATION_NS 1e18

enum {
    START,
    STOP,
    N_KINDS
};

enum {
    KIND,
    LOCK,
    OWNER,
    DURATION_NS,
    RETURNED_AT_ONCE,
    N_MEMBERS
};

typedef enum {
    WAIT_LOCK,
    WAIT_HANDLE,
    WAIT_FUTEX,
    N_WAIT_KINDS
} WaitKind;

static const char *const wait_kinds[] = {[WAIT_LOCK] = "lock", [WAIT_HANDLE] = "handle", [WAIT_FUTEX] = "futex", NULL};
static const char *const kinds[N_KINDS] = {[START] = "lock.start", [STOP] = "lock.stop"};
static const TlFactMember members[N_MEMBERS] = {
    [KIND] = {"kind", wait_kinds},    [LOCK] = {"lock"}, [OWNER] = {"owner"}, [DURATION_NS] = {"duration_ns"},
    [RETURNED_AT_ONCE] = {"no_wait"},
};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

enum {
    COLUMN_START,
    COLUMN_DURATION,
    COLUMN_KIND,
    COLUMN_LOCK,
    COLUMN_OWNER,
    COLUMN_MISSING,
    N_ROW_COLUMNS
};

static const TlTableColumn columns[] = {
    [COLUMN_START] = {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    [COLUMN_DURATION] = {"duration_ms", N_("Duration MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    [COLUMN_KIND] = {"kind", N_("Kind"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_LOCK] = {"lock", N_("Lock"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_OWNER] = {"owner_tid", N_("Owner Thread ID"), TL_CELL_INTEGER},
    [COLUMN_MISSING] = {"missing", N_("Missing"), TL_CELL_TEXT},
    TL_EVENT_OWNER_COLUMNS,
};

typedef struct {
    TlEventRow row;
    gint64 duration; /* or TL_NO_TIME */
    guint64 lock;    /* or 0, like the owner */
    gsize outer;     /* the index of the wait that its thread was in when it started, or NO_WAIT */
    guint32 owner;
    guint8 kind; /* WaitKind */
    guint8 has_start;
    guint8 has_stop;
} Wait;

typedef struct {
    TlTrace *trace;
    TlLongArray *waits;
    TlPairer *pairer; /* a pair's data is the index of its wait */
    gboolean has_losses;
} Builder;

static Wait *get_wait(const Builder *builder, gsize index)
{
    return tl_event_rows_get(builder->waits, index);
}

static TlPairKey get_key(WaitKind kind, guint32 thread)
{
    return (TlPairKey){.key = tl_pair_key_add(kind, thread), .is_exclusive = TRUE};
}

/* The wait of another kind that the thread entered last. Nothing happens inside a futex wait. */
static gsize find_outer_wait(const Builder *builder, WaitKind kind, guint32 thread)
{
    gsize outer = NO_WAIT;
    for (WaitKind other = 0; other < WAIT_FUTEX; other++) {
        const TlPair *open = other != kind ? tl_pairer_get_youngest(builder->pairer, get_key(other, thread).key) : NULL;
        if (open != NULL && (outer == NO_WAIT || open->data[0] > outer))
            outer = open->data[0];
    }
    return outer;
}

static void start_wait(Builder *builder, const TlFact *fact, WaitKind kind, guint64 position)
{
    const TlEvent *event = fact->event;
    guint64 owner = tl_fact_get_uint(fact, OWNER, 0);
    Wait wait = {
        .row = tl_event_row_new(builder->trace, event, position),
        .duration = TL_NO_TIME,
        .lock = tl_fact_get_uint(fact, LOCK, 0),
        .outer = find_outer_wait(builder, kind, event->thread),
        .owner = owner < G_MAXUINT32 ? (guint32)owner : 0,
        .kind = (guint8)kind,
        .has_start = TRUE,
    };
    TlPairKey key = get_key(kind, event->thread);
    tl_pairer_start(builder->pairer, &key, tl_pair_event(event, position), 0)->data[0] =
        tl_long_array_append(builder->waits, &wait);
}

/* Whether the trace may lack the Stop of this pair and the Start of another. */
static gboolean may_be_mispaired(const Builder *builder, const TlPair *pair)
{
    if (!builder->has_losses)
        return FALSE;
    TlCoverage coverage = tl_coverage_of_thread(builder->trace, pair->start.thread);
    return tl_coverage_has_inner_gap(&coverage, (TlStretch){pair->start.time, pair->stop.time});
}

static void stop_wait(Builder *builder, const TlFact *fact, WaitKind kind, guint64 position)
{
    const TlEvent *event = fact->event;
    TlPairKey key = get_key(kind, event->thread);
    const TlPair *pair = tl_pairer_stop(builder->pairer, &key, tl_pair_event(event, position));
    double measured;
    gboolean is_measured =
        tl_value_get_real(tl_fact_get(fact, DURATION_NS), &measured) && measured >= 1 && measured < MAX_DURATION_NS;
    if (pair->start.time != TL_NO_TIME) {
        Wait *wait = get_wait(builder, pair->data[0]);
        wait->has_stop = TRUE;
        wait->duration = is_measured                       ? (gint64)measured
                         : may_be_mispaired(builder, pair) ? TL_NO_TIME
                                                           : event->time - pair->start.time;
        if (tl_fact_get_uint(fact, RETURNED_AT_ONCE, 0))
            wait->row.is_hidden = TRUE;
        else
            tl_event_rows_end(builder->waits, pair->data[0], event, position);
    } else if (kind == WAIT_LOCK) {
        /* The Stops of the other kinds tell nothing alone, and most calls of futex() are no waits. */
        Wait wait = {.row = tl_event_row_new(builder->trace, event, position),
                     .duration = is_measured ? (gint64)measured : TL_NO_TIME,
                     .outer = NO_WAIT,
                     .has_stop = TRUE};
        if (is_measured && __builtin_sub_overflow(event->time, wait.duration, &wait.row.span.start))
            return;
        tl_long_array_append(builder->waits, &wait);
    }
}

static gboolean finish_waits(const Builder *builder, const TlTask *task, GError **error)
{
    for (const TlPair *open = NULL; (open = tl_pairer_get_next(builder->pairer, open)) != NULL;)
        get_wait(builder, open->data[0])->row.span.end = G_MAXINT64;
    for (gsize i = 0; i < builder->waits->len; i++) {
        if (!tl_event_rows_step(builder->waits, i, task, error))
            return FALSE;
        Wait *wait = get_wait(builder, i);
        wait->row.is_hidden |= wait->outer != NO_WAIT && (get_wait(builder, wait->outer)->has_stop || !wait->has_stop);
    }
    return tl_task_check(task, error);
}

static gpointer find_waits(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(guint64)});
    TlCoverage coverage = tl_coverage_of_trace(trace);
    Builder builder = {trace, tl_event_rows_new(sizeof(Wait)), pairer, tl_coverage_get_losses(&coverage)->len > 0};
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;)
        (fact->kind == START ? start_wait : stop_wait)(
            &builder, fact, (WaitKind)tl_fact_get_uint(fact, KIND, WAIT_LOCK), tl_fact_walk_get_position(walk));
    if (!finish_waits(&builder, task, error))
        g_clear_pointer(&builder.waits, tl_event_rows_free);
    return builder.waits;
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    TlLongArray *waits = result != NULL ? result : tl_event_rows_new(sizeof(Wait));
    tl_memo_file_long_array(file, waits, NULL);
    return waits;
}

static const TlLongArray *get_waits(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {find_waits, tl_event_rows_free, "locks", transfer};
    return tl_trace_get_memo(trace, &memo, task, error);
}

static TlCell get_cell(gconstpointer row, guint column, GString *text)
{
    const Wait *wait = row;
    switch (column) {
    case COLUMN_START:
        return tl_cell_ms(wait->has_start || wait->duration != TL_NO_TIME ? wait->row.span.start : TL_NO_TIME);
    case COLUMN_DURATION:
        return tl_cell_ms(wait->duration);
    case COLUMN_KIND:
        return tl_cell_text(wait_kinds[wait->kind]);
    case COLUMN_LOCK:
        tl_text_append_address(text, wait->lock);
        return tl_cell_text(wait->lock != 0 ? text->str : NULL);
    case COLUMN_OWNER:
        return wait->owner != 0 ? tl_cell_integer(wait->owner) : tl_cell_null();
    default:
        return tl_cell_text(tl_missing_get_word(!wait->has_start, !wait->has_stop));
    }
}

static gboolean find_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task, GError **error)
{
    const TlLongArray *waits = get_waits(trace, task, error);
    if (waits != NULL)
        tl_slice_context_add_rows(waits, range, positions);
    return waits != NULL;
}

/* Idle threads wait on handles and futexes all the time, which would bury the contended locks. */
static const char *get_opening_query(TlTrace *trace)
{
    const TlBinder *binder = tl_binder_get(trace, &facts);
    gboolean has_locks = FALSE, has_others = FALSE;
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++) {
        TlFact fact;
        if (tl_trace_get_type(trace, type)->count == 0 || !tl_binder_match_type(binder, type, &fact))
            continue;
        has_locks |= tl_fact_get_uint(&fact, KIND, WAIT_LOCK) == WAIT_LOCK;
        has_others |= tl_fact_get_uint(&fact, KIND, WAIT_LOCK) != WAIT_LOCK;
    }
    return has_locks && has_others ? "kind == lock" : NULL;
}

static const TlEventTable events = {
    .computed = TL_COMPUTED_COLUMNS(), .get_rows = get_waits, .get_cell = get_cell, .n_row_columns = N_ROW_COLUMNS};

const TlTableDefinition tl_locks_table = {
    .name = "locks",
    .title = N_("Locks"),
    .rows_title = N_("Waits"),
    .summary = N_("List the waits for locks, wait handles and futexes"),
    .description = N_("--group-by lock --measure duration_ms --sort=-sum gives the locks that threads waited for "
                      "longest. --where 'kind == lock' leaves out wait handles and futexes, on which idle threads wait "
                      "too."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .facts = &facts,
    .no_rows = N_("This trace has no waits for locks"),
    .events = &events,
    .get_covered_time = tl_table_get_dotnet_time,
    .find_context = find_context,
    .stacks = {.title = N_("Lock Stacks"), .leaf = "kind lock", .weight = "duration_ms"},
    .group_by = "kind lock",
    .measure = "duration_ms",
    .get_opening_query = get_opening_query,
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
