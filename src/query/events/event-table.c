#include "query/events/event-table.h"

#include "model/value-text.h"
#include "query/events/event-source.h"

static const TlTableColumn event_columns[] = {
    {"time_ms", N_("Time MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"time_utc", N_("Time (UTC)"), TL_CELL_DATE, .role = TL_COLUMN_TIME},
    {"name", N_("Event Name"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"provider", N_("Provider"), TL_CELL_TEXT},
    {"guid", NULL, TL_CELL_TEXT},
    {"id", NULL, TL_CELL_INTEGER},
    {"opcode", NULL, TL_CELL_INTEGER},
    {"pid", N_("Process ID"), TL_CELL_INTEGER},
    {"tid", N_("Thread ID"), TL_CELL_INTEGER},
    {"cpu", NULL, TL_CELL_INTEGER},
    {"process", N_("Process"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS},
    {"sample", NULL, TL_CELL_BOOLEAN},
    {"activity", NULL, TL_CELL_TEXT},
    {"related_activity", NULL, TL_CELL_TEXT},
    {"machine", N_("Machine"), TL_CELL_TEXT},
    {"file", NULL, TL_CELL_TEXT},
    {"fields", NULL, TL_CELL_JSON},
    {"message", NULL, TL_CELL_TEXT},
    {"layout_mismatch", NULL, TL_CELL_TEXT, .optional = TRUE},
};

static const struct {
    const char *key;
    TlEventColumnKind kind;
} built_ins[] = {
    {"time_ms", TL_EVENT_COLUMN_TIME},
    {"time_utc", TL_EVENT_COLUMN_TIMESTAMP},
    {"name", TL_EVENT_COLUMN_NAME},
    {"provider", TL_EVENT_COLUMN_PROVIDER},
    {"guid", TL_EVENT_COLUMN_GUID},
    {"id", TL_EVENT_COLUMN_ID},
    {"opcode", TL_EVENT_COLUMN_OPCODE},
    {"pid", TL_EVENT_COLUMN_PID},
    {"tid", TL_EVENT_COLUMN_TID},
    {"cpu", TL_EVENT_COLUMN_CPU},
    {"process", TL_EVENT_COLUMN_PROCESS_NAME},
    {"sample", TL_EVENT_COLUMN_SAMPLE},
    {"activity", TL_EVENT_COLUMN_ACTIVITY_GUID},
    {"related_activity", TL_EVENT_COLUMN_RELATED_GUID},
    {"machine", TL_EVENT_COLUMN_MACHINE},
    {"file", TL_EVENT_COLUMN_FILE},
    {"fields", TL_EVENT_COLUMN_PAYLOAD},
    {"message", TL_EVENT_COLUMN_MESSAGE},
    {"layout_mismatch", TL_EVENT_COLUMN_MISMATCH},
};

TlEventColumn *tl_event_table_new_column(TlTrace *trace, const TlTableColumn *declared, const TlField *const *fields)
{
    TlEventColumnKind kind = TL_EVENT_COLUMN_FIELD;
    for (guint i = 0; i < G_N_ELEMENTS(built_ins); i++)
        kind = strcmp(built_ins[i].key, declared->key) == 0 ? built_ins[i].kind : kind;
    return tl_event_column_new_declared(trace, declared, fields != NULL ? TL_EVENT_COLUMN_FIELD : kind, fields, NULL);
}

static const TlEventTable all_events = {0};

const TlTableDefinition tl_events_by_field_table = {.events = &all_events, .filters_events = TRUE};

const TlTableDefinition tl_events_table = {
    .name = "events",
    .title = N_("Events"),
    .summary = N_("List, count, sort, group or export events"),
    .columns = event_columns,
    .n_columns = G_N_ELEMENTS(event_columns),
    .events = &all_events,
    .filters_events = TRUE,
    .subject = TL_ROW_EVENT,
    .has_no_view = TRUE,
};
