#include "analysis/logs/logs.h"

#include "analysis/fact-column.h"
#include "analysis/requests/request-column.h"
#include "analysis/table-query.h"
#include "model/message.h"
#include "model/value-text.h"
#include "query/events/event-table.h"

enum {
    MESSAGE,
    RECORD,
    N_KINDS
};

static const char *const kinds[N_KINDS] = {[MESSAGE] = "log", [RECORD] = "log.record"};
static const TlFactMember members[TL_N_LOG_MEMBERS] = {
    [TL_LOG_MEMBER_LEVEL] = {"level"},       [TL_LOG_MEMBER_CATEGORY] = {"category"},
    [TL_LOG_MEMBER_MESSAGE] = {"message"},   [TL_LOG_MEMBER_EXCEPTION] = {"exception"},
    [TL_LOG_MEMBER_TRACE_ID] = {"trace_id"}, [TL_LOG_MEMBER_SPAN_ID] = {"span_id"},
    [TL_LOG_MEMBER_REPEATS] = {"repeats"},
};
const TlFactSet tl_log_facts = TL_FACT_SET(kinds, members);

static gboolean is_second_form(const TlBinder *binder, guint32 type)
{
    TlFact fact;
    return tl_binder_match_type(binder, type, &fact) && tl_fact_get_uint(&fact, TL_LOG_MEMBER_REPEATS, 0) != 0;
}

guint8 *tl_logs_dup_types(TlTrace *trace)
{
    const TlBinder *binder = tl_binder_get(trace, &tl_log_facts);
    guint8 *types = tl_binder_dup_types(binder, TL_KIND(MESSAGE));
    gboolean has_first_form = FALSE;
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        has_first_form |= types[type] && tl_trace_get_type(trace, type)->count > 0 && !is_second_form(binder, type);
    for (guint32 type = 0; has_first_form && type < tl_trace_get_n_types(trace); type++)
        types[type] = types[type] && !is_second_form(binder, type);
    return types;
}

static guint8 *dup_row_types(TlTrace *trace)
{
    const TlBinder *binder = tl_binder_get(trace, &tl_log_facts);
    guint8 *types = tl_logs_dup_types(trace);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        types[type] |= (tl_binder_get_kinds(binder, type) & TL_KIND(RECORD)) != 0;
    return types;
}

static const TlTableColumn columns[] = {
    {"time_ms", N_("Time MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"level", N_("Level"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"category", N_("Category"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"message", N_("Message"), TL_CELL_TEXT},
    {"request", N_("Request"), TL_CELL_INTEGER},
    {"process", N_("Process"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS},
    {"pid", N_("Process ID"), TL_CELL_INTEGER, .hidden = TRUE},
    {"tid", N_("Thread ID"), TL_CELL_INTEGER, .hidden = TRUE},
    {"machine", N_("Machine"), TL_CELL_TEXT, .hidden = TRUE},
    {"exception", N_("Exception"), TL_CELL_TEXT, .hidden = TRUE},
    {"trace_id", N_("Trace ID"), TL_CELL_TEXT, .hidden = TRUE},
    {"span_id", N_("Span ID"), TL_CELL_TEXT, .hidden = TRUE},
    {"event_id", N_("Event ID"), TL_CELL_INTEGER, .hidden = TRUE},
};

/* Null for the empty object that stands for no exception. */
static TlCell get_json_member(TlEventReader *reader, const TlBinder *binder, guint member)
{
    TlCell json = tl_event_reader_get_member(reader, binder, member);
    return json.kind == TL_CELL_TEXT && !g_str_equal(json.text, "{}") ? json : tl_cell_null();
}

/* NULL unless the event is a record of an event log. */
static const TlType *get_record_type(TlEventReader *reader, const TlBinder *binder)
{
    guint32 type = tl_event_reader_get_type(reader);
    return tl_binder_get_kinds(binder, type) & TL_KIND(RECORD) ? tl_trace_get_type(reader->trace, type) : NULL;
}

/* An event log stores no message, so a record whose layout has none is told by its name and its fields. */
static TlCell get_text_member(TlEventReader *reader, const TlBinder *binder, guint member)
{
    static const char *const levels[] = {"Information", "Critical", "Error", "Warning", "Information", "Debug"};
    const TlType *type = get_record_type(reader, binder);
    if (type == NULL)
        return tl_event_reader_get_member(reader, binder, member);
    if (member == TL_LOG_MEMBER_CATEGORY)
        return tl_cell_text(type->provider);
    if (member == TL_LOG_MEMBER_LEVEL)
        return tl_cell_text((guint)type->stored->level < G_N_ELEMENTS(levels) ? levels[type->stored->level] : NULL);
    const TlRecord *record = tl_event_reader_decode(reader);
    if (!tl_record_append_message(reader->text, record)) {
        g_autoptr(GString) pairs = g_string_new(NULL);
        tl_record_append_pairs(pairs, record);
        g_string_printf(reader->text, "%s%s%s", type->event_name, pairs->len > 0 ? ": " : "", pairs->str);
    }
    return tl_cell_text(reader->text->str);
}

static TlCell get_event_id(gconstpointer binder, TlEventReader *reader)
{
    const TlType *type = get_record_type(reader, binder);
    return tl_cell_id(type != NULL ? type->stored->id : -1);
}

static const TlComputedColumn event_id_column = {.name = "event_id", .get = get_event_id};
TL_DEFINE_MEMBER_COLUMN(level, get_text_member, TL_LOG_MEMBER_LEVEL);
TL_DEFINE_MEMBER_COLUMN(category, get_text_member, TL_LOG_MEMBER_CATEGORY);
TL_DEFINE_MEMBER_COLUMN(message, get_text_member, TL_LOG_MEMBER_MESSAGE);
TL_DEFINE_MEMBER_COLUMN(exception, get_json_member, TL_LOG_MEMBER_EXCEPTION);
TL_DEFINE_MEMBER_COLUMN(trace_id, tl_event_reader_get_id_member, TL_LOG_MEMBER_TRACE_ID);
TL_DEFINE_MEMBER_COLUMN(span_id, tl_event_reader_get_id_member, TL_LOG_MEMBER_SPAN_ID);

static const TlEventTable events = {.computed = TL_COMPUTED_COLUMNS(&level_column, &category_column, &message_column,
                                                                    &exception_column, &trace_id_column,
                                                                    &span_id_column, &event_id_column),
                                    .dup_types = dup_row_types};

const TlTableDefinition tl_logs_table = {
    .name = "logs",
    .title = N_("Logs"),
    .rows_title = N_("Messages"),
    .summary = N_("List the messages that .NET programs logged with ILogger, and the records of event logs"),
    .description = N_("--group-by level,category counts them, and --where 'request == 7' gives those of one request."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .facts = &tl_log_facts,
    .no_rows = N_("This trace has no log messages"),
    .events = &events,
    .get_covered_time = tl_table_get_logging_time,
    .group_by = "category",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
