#include "analysis/exceptions/exceptions.h"

#include "analysis/requests/request-column.h"
#include "analysis/table-query.h"
#include "query/events/event-table.h"

/* data/bindings/exceptions.bindings says which events are throws, and which of their fields hold these members. */
static const char *const kinds[] = {"exception"};
static const TlFactMember members[] = {{"type"}, {"message"}};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

static const TlTableColumn columns[] = {
    {"time_ms", N_("Time MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"type", N_("Type"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"message", N_("Message"), TL_CELL_TEXT},
    TL_EVENT_OWNER_COLUMNS,
};

static const TlEventTable events = {.computed = TL_COMPUTED_COLUMNS()};

const TlTableDefinition tl_exceptions_table = {
    .name = "exceptions",
    .title = N_("Exceptions"),
    .summary = N_("List the .NET exceptions that were thrown, caught or not"),
    .description = N_("--group-by type counts them, and --where 'type Contains Timeout' chooses some."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .facts = &facts,
    .no_rows = N_("This trace has no exceptions"),
    .events = &events,
    .get_covered_time = tl_table_get_dotnet_time,
    .stacks = {.title = N_("Exception Stacks"), .leaf = "type"},
    .group_by = "type",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
