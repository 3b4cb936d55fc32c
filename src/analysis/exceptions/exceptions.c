#include "analysis/exceptions/exceptions.h"

#include "analysis/requests/request-column.h"
#include "analysis/table-query.h"
#include "facts/binder.h"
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

static const TlField *get_field(gconstpointer binder, guint32 type, const char *key)
{
    TlFact fact;
    for (guint i = 0; i < G_N_ELEMENTS(members); i++)
        if (g_str_equal(key, members[i].name) && tl_binder_match_type(binder, type, &fact))
            return tl_fact_get_field(&fact, i);
    return NULL;
}

static TlRowSource *open_exceptions(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                                    GError **error)
{
    static const TlComputedColumn *const computed[] = {&tl_column_request, NULL};
    static const TlEventTable table = {columns, G_N_ELEMENTS(columns), tl_event_table_is_fact, get_field, computed};
    return tl_event_table_open(&table, tl_binder_get(trace, &facts), trace, filter, place, task, error);
}

static gboolean has_exceptions(TlTrace *trace)
{
    return tl_binder_has_events(tl_binder_get(trace, &facts), TL_ALL_KINDS);
}

static void explain_exceptions(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    if (tl_binder_lacks_events(tl_binder_get(trace, &facts), TL_ALL_KINDS))
        g_ptr_array_add(warnings, g_strdup(_("This saved selection lacks exceptions that the original trace has")));
    else if (!has_exceptions(trace))
        g_ptr_array_add(notes, g_strdup(_("This trace has no exceptions. They come from "
                                          "Microsoft-Windows-DotNETRuntime with keyword 0x8000, as in the default "
                                          "profile")));
}

const TlTableDefinition tl_exceptions_table = {
    .name = "exceptions",
    .title = N_("Exceptions"),
    .summary = N_("List the .NET exceptions that were thrown, caught or not"),
    .description = N_("--group-by type counts them, and --where 'type Contains Timeout' chooses some."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .is_available = has_exceptions,
    .open = open_exceptions,
    .explain = explain_exceptions,
    .get_covered_time = tl_table_get_dotnet_time,
    .stacks = {.title = N_("Exception Stacks"), .leaf = "type"},
    .group_by = "type",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
