#include "analysis/spans/spans.h"

#include "analysis/fact-column.h"
#include "analysis/requests/request-column.h"
#include "analysis/table-query.h"
#include "base/bounds.h"
#include "model/value-text.h"
#include "query/events/event-table.h"

#define NS_PER_TICK 100

static const char *const kinds[] = {"span"};
static const TlFactMember members[TL_N_SPAN_MEMBERS] = {
    [TL_SPAN_MEMBER_SOURCE] = {"source"},       [TL_SPAN_MEMBER_NAME] = {"name"},
    [TL_SPAN_MEMBER_OPERATION] = {"operation"}, [TL_SPAN_MEMBER_KIND] = {"kind"},
    [TL_SPAN_MEMBER_STATUS] = {"status"},       [TL_SPAN_MEMBER_TRACE_ID] = {"trace_id"},
    [TL_SPAN_MEMBER_SPAN_ID] = {"span_id"},     [TL_SPAN_MEMBER_PARENT_ID] = {"parent_id"},
    [TL_SPAN_MEMBER_TICKS] = {"ticks"},         [TL_SPAN_MEMBER_TAGS] = {"tags"},
};
const TlFactSet tl_span_facts = TL_FACT_SET(kinds, members);

gint64 tl_span_fact_get_duration(const TlFact *span)
{
    g_autofree char *text = tl_fact_dup_text(span, TL_SPAN_MEMBER_TICKS);
    guint64 ticks;
    return text != NULL && g_ascii_string_to_unsigned(text, 10, 0, TL_MAX_TIME / NS_PER_TICK, &ticks, NULL)
               ? (gint64)ticks * NS_PER_TICK
               : TL_NO_TIME;
}

TlSpanMember tl_span_fact_get_name_member(const TlFact *span)
{
    return tl_fact_get(span, TL_SPAN_MEMBER_NAME) != NULL ? TL_SPAN_MEMBER_NAME : TL_SPAN_MEMBER_OPERATION;
}

/* The timeline labels a span with its first key. */
static const TlTableColumn columns[] = {
    {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"duration_ms", N_("Duration MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"name", N_("Name"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"source", N_("Source"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"kind", N_("Kind"), TL_CELL_TEXT, .hidden = TRUE},
    {"status", N_("Status"), TL_CELL_TEXT, .hidden = TRUE},
    {"trace_id", N_("Trace ID"), TL_CELL_TEXT, .hidden = TRUE},
    {"span_id", N_("Span ID"), TL_CELL_TEXT, .hidden = TRUE},
    {"parent_id", N_("Parent ID"), TL_CELL_TEXT, .hidden = TRUE},
    {"request", N_("Request"), TL_CELL_INTEGER},
    {"process", N_("Process"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS},
    {"pid", N_("Process ID"), TL_CELL_INTEGER, .hidden = TRUE},
    {"tid", N_("Thread ID"), TL_CELL_INTEGER, .hidden = TRUE},
    {"machine", N_("Machine"), TL_CELL_TEXT, .hidden = TRUE},
    {"tags", N_("Tags"), TL_CELL_TEXT},
};

static TlCell get_duration(gconstpointer binder, TlEventReader *reader)
{
    TlFact span;
    return tl_cell_ms(tl_event_reader_match(reader, binder, &span) ? tl_span_fact_get_duration(&span) : TL_NO_TIME);
}

static TlCell get_start(gconstpointer binder, TlEventReader *reader)
{
    TlCell duration = get_duration(binder, reader);
    return duration.kind != TL_CELL_NULL ? tl_cell_ms(reader->block->time[reader->row] - duration.integer) : duration;
}

static TlCell get_name(gconstpointer binder, TlEventReader *reader)
{
    TlFact span;
    return tl_event_reader_match(reader, binder, &span)
               ? tl_event_reader_get_member(reader, binder, tl_span_fact_get_name_member(&span))
               : tl_cell_null();
}

static const TlComputedColumn start_column = {"start_ms", .numeric = TRUE, .needs = TL_BLOCK_TIME | TL_BLOCK_PAYLOAD,
                                              .get = get_start};
static const TlComputedColumn duration_column = {"duration_ms", .numeric = TRUE, .needs = TL_BLOCK_PAYLOAD,
                                                 .get = get_duration};
static const TlComputedColumn name_column = {"name", .needs = TL_BLOCK_PAYLOAD, .get = get_name};
TL_DEFINE_MEMBER_COLUMN(source, tl_event_reader_get_member, TL_SPAN_MEMBER_SOURCE);
TL_DEFINE_MEMBER_COLUMN(kind, tl_event_reader_get_member, TL_SPAN_MEMBER_KIND);
TL_DEFINE_MEMBER_COLUMN(status, tl_event_reader_get_member, TL_SPAN_MEMBER_STATUS);
TL_DEFINE_MEMBER_COLUMN(trace_id, tl_event_reader_get_id_member, TL_SPAN_MEMBER_TRACE_ID);
TL_DEFINE_MEMBER_COLUMN(span_id, tl_event_reader_get_id_member, TL_SPAN_MEMBER_SPAN_ID);
TL_DEFINE_MEMBER_COLUMN(parent_id, tl_event_reader_get_id_member, TL_SPAN_MEMBER_PARENT_ID);
TL_DEFINE_MEMBER_COLUMN(tags, tl_event_reader_get_member, TL_SPAN_MEMBER_TAGS);

static const TlEventTable events = {.computed = TL_COMPUTED_COLUMNS(&start_column, &duration_column, &name_column,
                                                                    &source_column, &kind_column, &status_column,
                                                                    &trace_id_column, &span_id_column,
                                                                    &parent_id_column, &tags_column)};

const TlTableDefinition tl_spans_table = {
    .name = "spans",
    .title = N_("Spans"),
    .summary = N_("List the spans of .NET's ActivitySource, with their trace ids and tags"),
    .description = N_("--group-by name --measure duration_ms gives their percentiles. A span is recorded when it ends, "
                      "so --start and --end keep those that end between them."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .facts = &tl_span_facts,
    .no_rows = N_("This trace has no spans"),
    .events = &events,
    .get_covered_time = tl_table_get_dotnet_time,
    .group_by = "name",
    .measure = "duration_ms",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
