#include "analysis/allocations/allocations.h"

#include "analysis/requests/request-column.h"
#include "analysis/table-query.h"
#include "facts/binder.h"
#include "query/events/event-table.h"

#include <math.h>

#define USUAL_TICK_BYTES 102400
#define MAX_BYTES ((guint64)1 << 40)

enum {
    TICK,
    RANDOM,
    N_KINDS
};

enum {
    LARGE,
    BYTES,
    BYTES32,
    OBJECT_BYTES,
    INTERVAL,
    N_MEMBERS
};

static const char *const kinds[N_KINDS] = {[TICK] = "allocation.tick", [RANDOM] = "allocation.random"};
static const TlFactMember members[N_MEMBERS] = {
    [LARGE] = {"large"},       [BYTES] = {"bytes"}, [BYTES32] = {"bytes32"}, [OBJECT_BYTES] = {"object_bytes"},
    [INTERVAL] = {"interval"},
};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

/* The type is in a set of its own, so that finding a sample's bytes does not read its text. */
static const TlFactMember type_member[] = {{"type"}};
static const TlFactSet type_facts = TL_FACT_SET(kinds, type_member);

static const TlTableColumn columns[] = {
    {"time_ms", N_("Time MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"type", N_("Type"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"bytes", N_("Bytes"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES},
    {"large", N_("Large Object"), TL_CELL_BOOLEAN},
    TL_EVENT_OWNER_COLUMNS,
};

static gconstpointer get_binder(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_binder_get(trace, &facts);
}

/* The .NET Framework sometimes writes a negative amount. Such a tick counts as an ordinary one. */
static TlCell get_tick_bytes(const TlFact *fact)
{
    guint64 bytes = tl_fact_get_uint(fact, BYTES, 0);
    if (bytes == 0 && tl_fact_get(fact, BYTES32) == NULL)
        return tl_cell_null();
    gboolean is_negative = bytes != 0 ? bytes > MAX_BYTES : tl_fact_get_uint(fact, BYTES32, 0) > G_MAXINT32;
    return tl_cell_count(is_negative ? USUAL_TICK_BYTES : bytes != 0 ? bytes : tl_fact_get_uint(fact, BYTES32, 0));
}

/* The object's size, divided by the probability that one of its bytes is chosen. */
static TlCell estimate_random_bytes(const TlFact *fact)
{
    guint64 size = tl_fact_get_uint(fact, OBJECT_BYTES, 0);
    if (size == 0 || size > MAX_BYTES)
        return tl_cell_null();
    double probability = -expm1((double)size * log1p(-1 / (double)tl_fact_get_uint(fact, INTERVAL, 1)));
    return tl_cell_count((guint64)llround((double)size / probability));
}

static TlCell get_bytes(gconstpointer binder, TlEventReader *reader)
{
    TlFact fact;
    if (!tl_event_reader_read_fact(reader, binder, &fact))
        return tl_cell_null();
    return fact.kind == TICK ? get_tick_bytes(&fact) : estimate_random_bytes(&fact);
}

static TlCell get_large(gconstpointer binder, TlEventReader *reader)
{
    TlFact fact;
    return tl_event_reader_read_fact(reader, binder, &fact) && tl_fact_get(&fact, LARGE) != NULL
               ? tl_cell_boolean(tl_fact_get_uint(&fact, LARGE, 0) != 0)
               : tl_cell_null();
}

static const TlComputedColumn bytes_column = {"bytes", .numeric = TRUE, .needs = TL_BLOCK_PAYLOAD,
                                              .prepare = get_binder, .get = get_bytes};
static const TlComputedColumn large_column = {"large", .needs = TL_BLOCK_PAYLOAD, .prepare = get_binder,
                                              .get = get_large};
static const TlEventTable events = {.computed = TL_COMPUTED_COLUMNS(&bytes_column, &large_column)};

const TlTableDefinition tl_allocations_table = {
    .name = "allocations",
    .title = N_("Allocations"),
    .rows_title = N_("Samples"),
    .summary = N_("List samples of .NET allocations, with their types and bytes"),
    .description = N_("--group-by type --measure bytes --sort=-sum gives the types that take the most. The runtime "
                      "takes a sample about every 100 KB, and `bytes` is what a sample stands for."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .facts = &type_facts,
    .no_rows = N_("This trace has no allocation samples"),
    .events = &events,
    .get_covered_time = tl_table_get_dotnet_time,
    .stacks = {.title = N_("Allocation Stacks"), .leaf = "type", .weight = "bytes"},
    .group_by = "type",
    .measure = "bytes",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
