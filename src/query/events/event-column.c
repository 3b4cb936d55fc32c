#include "query/events/event-column.h"

#include "base/text.h"
#include "model/activity-path.h"
#include "model/message.h"
#include "model/value-text.h"
#include "query/events/column-names.h"
#include "query/events/extensions.h"
#include "query/save/derived-values.h"

typedef struct {
    TlEventColumn shown;
    TlTrace *trace;
    TlTimeStyle style;
    const TlField **fields; /* for each type; NULL if none has one */
    guint8 *repeated;       /* whether that field lies in an array of structs */

    const TlComputedColumn *computed;
    gconstpointer state; /* atomic */
    guint8 *stood_in;    /* if it stands in for a field: for which types */

    GHashTable *left_out; /* of Rest: TlField, and the column itself for the message */
} Column;

typedef struct {
    const char *name;
    const char *alias;
    TlBlockColumns needs;
    gboolean numeric;
} BuiltIn;

static const BuiltIn built_ins[] = {
    [TL_EVENT_COLUMN_NAME] = {"Event Name", "EventName", TL_BLOCK_TYPE},
    [TL_EVENT_COLUMN_TIMESTAMP] = {"TimeStamp", "time_utc", TL_BLOCK_TIME | TL_BLOCK_SOURCE},
    [TL_EVENT_COLUMN_TIME] = {"Time MSec", "TimeMSec", TL_BLOCK_TIME, TRUE},
    [TL_EVENT_COLUMN_PROCESS] = {"Process Name", NULL, TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_REST] = {"Rest", NULL, TL_BLOCK_PAYLOAD},
    [TL_EVENT_COLUMN_PROCESS_NAME] = {"ProcessName", "process", TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_PID] = {"ProcessID", "pid", TL_BLOCK_THREAD, TRUE},
    [TL_EVENT_COLUMN_TID] = {"ThreadID", "tid", TL_BLOCK_THREAD, TRUE},
    [TL_EVENT_COLUMN_THREAD_NAME] = {"ThreadName", NULL, TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_CPU] = {"ProcessorNumber", "cpu", TL_BLOCK_CPU, TRUE},
    [TL_EVENT_COLUMN_PROVIDER] = {"Provider", NULL, TL_BLOCK_TYPE},
    [TL_EVENT_COLUMN_HAS_STACK] = {"HasStack", NULL, TL_BLOCK_STACK},
    [TL_EVENT_COLUMN_ACTIVITY] = {"ActivityID", "activity", TL_BLOCK_ACTIVITY | TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_RELATED] = {"RelatedActivityID", "related_activity", TL_BLOCK_ACTIVITY | TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_MESSAGE] = {"FormattedMessage", "message", TL_BLOCK_PAYLOAD},
    [TL_EVENT_COLUMN_LENGTH] = {"DataLength", NULL, TL_BLOCK_PAYLOAD, TRUE},
    [TL_EVENT_COLUMN_MACHINE] = {"Machine", NULL, TL_BLOCK_SOURCE},
    [TL_EVENT_COLUMN_FILE] = {"File", NULL, TL_BLOCK_SOURCE},
    [TL_EVENT_COLUMN_CONTAINER] = {"ContainerID", NULL, TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_MISMATCH] = {"LayoutMismatch", "layout_mismatch", TL_BLOCK_PAYLOAD},
};

const char *tl_event_column_get_built_in_name(TlEventColumnKind kind)
{
    return built_ins[kind].name;
}

static gboolean same_name(const char *a, const char *b, gboolean exact)
{
    return b != NULL && (exact ? strcmp(a, b) : g_ascii_strcasecmp(a, b)) == 0;
}

/* Makes the column the built-in or computed one of this name, if there is one. */
static gboolean become_named(Column *column, const char *name, gboolean exact)
{
    if (!exact && same_name(name, "time_ms", FALSE))
        name = built_ins[TL_EVENT_COLUMN_TIME].name;
    if (!exact && same_name(name, "name", FALSE))
        name = built_ins[TL_EVENT_COLUMN_NAME].name;
    for (guint i = 0; i < G_N_ELEMENTS(built_ins); i++) {
        const BuiltIn *known = &built_ins[i];
        if (same_name(name, known->name, exact) || (!exact && same_name(name, known->alias, FALSE))) {
            column->shown = (TlEventColumn){i,
                                            g_strdup(known->name),
                                            g_strdup(known->name),
                                            .numeric = known->numeric,
                                            .summable = i == TL_EVENT_COLUMN_LENGTH,
                                            .needs = known->needs};
            return TRUE;
        }
    }
    for (const TlComputedColumn *const *each = tl_query_get_extensions()->columns; *each != NULL; each++) {
        const TlComputedColumn *known = *each;
        if (!known->stands_in && same_name(name, known->name, exact)) {
            column->computed = known;
            column->shown =
                (TlEventColumn){TL_EVENT_COLUMN_COMPUTED,  g_strdup(known->name),      g_strdup(known->name),
                                .numeric = known->numeric, .summable = known->numeric, .needs = known->needs};
            return TRUE;
        }
    }
    return FALSE;
}

gboolean tl_event_column_is_reserved(const char *name)
{
    Column column = {0};
    gboolean found = become_named(&column, name, TRUE);
    g_free(column.shown.name);
    g_free(column.shown.title);
    return found || g_str_has_prefix(name, TL_FIELD_PREFIX);
}

static gboolean lies_in_array(const TlField *wanted, const TlField *fields, guint n_fields, gboolean inside)
{
    for (const TlField *field = fields; n_fields-- > 0; field++)
        if (field == wanted ? inside
                            : lies_in_array(wanted, field->members, field->n_members,
                                            inside || field->count.kind != TL_EXTENT_NONE))
            return TRUE;
    return FALSE;
}

static const TlField *find_field(const TlLayout *layout, const char *path, gboolean exact)
{
    for (guint i = 0; layout != NULL && i < layout->n_fields; i++)
        if (strcmp(layout->fields[i].name, path) == 0)
            return &layout->fields[i];
    return exact ? NULL : tl_layout_find_field(layout, path);
}

static void bind_fields(Column *column, const char *path, gboolean exact)
{
    guint n_types = tl_trace_get_n_types(column->trace);
    for (guint type = 0; type < n_types; type++) {
        const TlLayout *layout = tl_trace_get_type(column->trace, type)->layout;
        const TlField *field = find_field(layout, path, exact);
        if (field == NULL)
            continue;
        if (column->fields == NULL) {
            column->fields = g_new0(const TlField *, n_types);
            column->repeated = g_malloc0(n_types);
        }
        column->fields[type] = field;
        column->repeated[type] = (guint8)lies_in_array(field, layout->fields, layout->n_fields, FALSE);
    }
}

/* Of the selected types. NULL if none of them has the field. */
static const TlField *describe_fields(Column *column, const guint8 *types)
{
    const TlField *first = NULL;
    gboolean numeric = TRUE, summable = TRUE;
    for (guint type = 0; column->fields != NULL && type < tl_trace_get_n_types(column->trace); type++) {
        const TlField *field = column->fields[type];
        if (field == NULL || (types != NULL && !types[type]))
            continue;
        first = first != NULL ? first : field;
        numeric &= (tl_field_is_numeric(field) || field->type == TL_FIELD_DECIMAL) && field->map == NULL &&
                   field->count.kind == TL_EXTENT_NONE && !column->repeated[type] && field->type != TL_FIELD_BOOL8 &&
                   field->type != TL_FIELD_BOOL32;
        summable &= field->type != TL_FIELD_PTR && field->type != TL_FIELD_PORT && field->style <= TL_STYLE_HEX;
    }
    column->shown.numeric = first != NULL && numeric;
    column->shown.summable = column->shown.numeric && summable;
    column->shown.hex = first != NULL && first->style == TL_STYLE_HEX;
    return first;
}

/* Whether a computed column stands in for the field in some selected type. */
static gboolean bind_stand_in(Column *column, const char *name, const guint8 *types)
{
    const TlComputedColumn *const *each = tl_query_get_extensions()->columns;
    while (*each != NULL && !((*each)->stands_in && same_name(name, (*each)->name, FALSE)))
        each++;
    gboolean selected = FALSE;
    for (guint type = 0, n_types = tl_trace_get_n_types(column->trace); *each != NULL && type < n_types; type++) {
        if (!(*each)->applies(column->trace, type))
            continue;
        if (column->stood_in == NULL)
            column->stood_in = g_malloc0(n_types);
        column->computed = *each;
        column->stood_in[type] = TRUE;
        selected |= types == NULL || types[type];
    }
    return selected;
}

static gboolean become_field(Column *column, const char *name, const guint8 *types)
{
    gboolean forced = g_str_has_prefix(name, TL_FIELD_PREFIX);
    const char *path = name + (forced ? strlen(TL_FIELD_PREFIX) : 0);
    bind_fields(column, path, FALSE);
    const TlField *field = describe_fields(column, types);

    /* A loosely spelled name of ours, such as pid, gives way only to a field of the selected types. */
    if (field == NULL && !forced && become_named(column, name, FALSE)) {
        g_clear_pointer(&column->fields, g_free);
        return TRUE;
    }
    gboolean stood_in = !forced && bind_stand_in(column, name, types);
    if (field == NULL && !stood_in)
        field = describe_fields(column, NULL);
    if (field == NULL && column->computed == NULL)
        return FALSE;
    if (field == NULL) {
        column->shown.numeric = column->computed->numeric;
        column->shown.summable = column->computed->numeric && column->computed->automatic;
    }
    column->shown.kind = column->fields != NULL ? TL_EVENT_COLUMN_FIELD : TL_EVENT_COLUMN_COMPUTED;
    column->shown.name = g_strdup(field == NULL ? column->computed->name : name);
    column->shown.title = g_strdup(field == NULL               ? column->computed->name
                                   : strchr(path, '.') == NULL ? field->name
                                                               : path);
    column->shown.needs = TL_BLOCK_PAYLOAD | (column->computed != NULL ? column->computed->needs : 0);
    return TRUE;
}

TlEventColumn *tl_event_column_find(TlTrace *trace, const char *name, const guint8 *types, const TlTimeStyle *style)
{
    Column *column = g_new0(Column, 1);
    column->trace = tl_trace_ref(trace);
    if (style != NULL)
        column->style = *style;
    if (become_named(column, name, TRUE)) {
        /* As in PerfView, a type's own ProcessID or File goes before ours. */
        if (column->shown.kind > TL_EVENT_COLUMN_REST && column->computed == NULL)
            bind_fields(column, name, TRUE);
        column->shown.needs |= column->fields != NULL ? TL_BLOCK_PAYLOAD : 0;
    } else if (!become_field(column, name, types)) {
        tl_event_column_free(&column->shown);
        return NULL;
    }
    return &column->shown;
}

TlEventColumn *tl_event_column_resolve(TlTrace *trace, const char *name, const guint8 *types, const TlInput *input,
                                       gsize at, gsize size, GError **error)
{
    TlEventColumn *column = tl_event_column_find(trace, name, types, NULL);
    if (column != NULL)
        return column;
    g_autofree char *nearest = tl_column_names_dup_nearest(trace, types, name);
    if (nearest != NULL)
        tl_input_fail(input, at, size, error, _("no event has a field “%s”; did you mean “%s”?"), name, nearest);
    else
        tl_input_fail(input, at, size, error, _("no event has a field “%s”"), name);
    return NULL;
}

void tl_event_column_free(TlEventColumn *shown)
{
    Column *column = (Column *)shown;
    if (column == NULL)
        return;
    g_clear_pointer(&column->left_out, g_hash_table_unref);
    g_free(column->fields);
    g_free(column->repeated);
    g_free(column->stood_in);
    g_free(shown->name);
    g_free(shown->title);
    tl_trace_unref(column->trace);
    g_free(column);
}

void tl_event_column_set_style(TlEventColumn *shown, const TlTimeStyle *style)
{
    ((Column *)shown)->style = *style;
}

gboolean tl_event_column_prepare(TlEventColumn *shown, const TlTask *task, GError **error)
{
    Column *column = (Column *)shown;
    if (column->computed == NULL || column->computed->prepare == NULL || g_atomic_pointer_get(&column->state) != NULL)
        return TRUE;
    gconstpointer state = column->computed->prepare(column->trace, task, error);
    if (state != NULL)
        g_atomic_pointer_compare_and_exchange(&column->state, NULL, state);
    return state != NULL;
}

const TlField *tl_event_column_get_field(const TlEventColumn *shown, guint32 type)
{
    const Column *column = (const Column *)shown;
    return column->fields != NULL ? column->fields[type] : NULL;
}

gboolean tl_event_column_applies(const TlEventColumn *shown, guint32 type)
{
    const Column *column = (const Column *)shown;
    const TlLayout *layout = tl_trace_get_type(column->trace, type)->layout;
    if (tl_event_column_get_field(shown, type) != NULL)
        return TRUE;
    if (column->stood_in != NULL)
        return column->stood_in[type];
    if (column->computed != NULL)
        return column->computed->applies == NULL || column->computed->applies(column->trace, type);
    if (shown->kind == TL_EVENT_COLUMN_MESSAGE)
        return layout != NULL && layout->message != NULL;
    return shown->kind != TL_EVENT_COLUMN_FIELD;
}

gboolean tl_event_column_applies_to_any(const TlEventColumn *shown, const guint8 *types)
{
    const TlTrace *trace = ((const Column *)shown)->trace;
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++)
        if (types[type] && tl_trace_get_type(trace, type)->count > 0 && tl_event_column_applies(shown, type))
            return TRUE;
    return FALSE;
}

void tl_event_column_leave_out(TlEventColumn *rest, const TlEventColumn *other)
{
    Column *column = (Column *)rest;
    if (column->left_out == NULL)
        column->left_out = g_hash_table_new(NULL, NULL);
    if (other->kind == TL_EVENT_COLUMN_MESSAGE)
        g_hash_table_add(column->left_out, column);
    for (guint type = 0; type < tl_trace_get_n_types(column->trace); type++)
        if (tl_event_column_get_field(other, type) != NULL)
            g_hash_table_add(column->left_out, (gpointer)tl_event_column_get_field(other, type));
}

static TlDatum lend_text(const GString *text)
{
    return (TlDatum){TL_DATUM_TEXT, .text = text->str, .size = text->len};
}

static TlDatum get_list(const TlRecord *record, const TlField *field, GString *text)
{
    g_string_assign(text, "[");
    const char *separator = "";
    for (const TlValue *value = record->values; value != tl_record_end(record);) {
        if (value->field != field) {
            value++;
            continue;
        }
        tl_value_append_text(g_string_append(text, separator), value);
        separator = ", ";
        value = tl_value_next(value);
    }
    return lend_text(g_string_append_c(text, ']'));
}

static gboolean is_left_out(const Column *column, gconstpointer what)
{
    return column->left_out != NULL && g_hash_table_contains(column->left_out, what);
}

static GString *separate(GString *text)
{
    return text->len > 0 ? g_string_append_c(text, ' ') : text;
}

static void append_message_pair(const Column *column, const TlRecord *record, GString *text)
{
    if (record->layout->message == NULL || is_left_out(column, column))
        return;
    tl_record_append_message(g_string_append(separate(text), "FormattedMessage=\""), record);
    g_string_append_c(text, '"');
}

static TlDatum get_rest(const Column *column, TlEventReader *reader, GString *text)
{
    const TlRecord *record = tl_event_reader_decode(reader);
    /* This comes first, where it is seen. A payload that is too long shows that by the bytes at its end. */
    if (record->cut)
        g_string_append_printf(text, "%s=\"%s\"", built_ins[TL_EVENT_COLUMN_MISMATCH].name,
                               tl_record_get_mismatch(record));
    /* A WPP event is its message; the fields are only its arguments. */
    gboolean message_first = record->layout != NULL && record->layout->kind == TL_KEY_MESSAGE;
    if (message_first)
        append_message_pair(column, record, text);
    for (const TlValue *value = record->values; value != tl_record_end(record); value = tl_value_next(value))
        if (!is_left_out(column, value->field))
            tl_value_append_pair(separate(text), value);
    if (record->layout == NULL) {
        tl_text_append_uint(g_string_append(text, "DataLength=\""), record->rest_size);
        g_string_append_c(text, '"');
    } else if (!message_first) {
        append_message_pair(column, record, text);
    }
    if (record->rest_size > 0) {
        tl_text_append_hex(g_string_append(separate(text), TL_REST_FIELD_NAME "=\""), record->rest, record->rest_size);
        g_string_append_c(text, '"');
    }
    return lend_text(text);
}

static TlDatum get_id(gint64 id)
{
    return id != -1 ? (TlDatum){TL_DATUM_INT, .ns = id} : (TlDatum){0};
}

static TlDatum get_activity(const TlEventReader *reader, guint32 index, GString *text)
{
    if (index == 0)
        return (TlDatum){0};
    const TlBlock *block = reader->block;
    const TlProcess *process =
        tl_catalog_get_process_of(tl_trace_get_catalog(reader->trace), block->thread[reader->row]);
    tl_activity_id_append(text, &block->guids[index], process->pid);
    return lend_text(text);
}

static TlDatum get_date(const Column *column, const TlSource *source, gint64 time)
{
    gint64 start = tl_trace_get_start_utc(column->trace), utc;
    if (start == TL_NO_TIME || source->start_utc == TL_NO_TIME || __builtin_add_overflow(start, time, &utc))
        return (TlDatum){0};
    return (TlDatum){TL_DATUM_DATE, .ns = utc, .offset = tl_zone_get_offset(column->style.zone, source, utc)};
}

static TlDatum get_built_in(const Column *column, TlEventReader *reader, GString *text)
{
    const TlCatalog *catalog = tl_trace_get_catalog(column->trace);
    const TlBlock *block = reader->block;
    guint row = reader->row;
    switch (column->shown.kind) {
    case TL_EVENT_COLUMN_NAME:
        return tl_datum_from_text(tl_trace_get_type(column->trace, block->type[row])->name);
    case TL_EVENT_COLUMN_PROVIDER:
        return tl_datum_from_text(tl_trace_get_type(column->trace, block->type[row])->provider);
    case TL_EVENT_COLUMN_TIMESTAMP:
        return get_date(column, tl_catalog_get_source(catalog, block->source[row]), block->time[row]);
    case TL_EVENT_COLUMN_TIME:
        return (TlDatum){TL_DATUM_SPAN, .number = (guint64)block->time[row] - (guint64)column->style.zero};
    case TL_EVENT_COLUMN_PROCESS:
        tl_process_append_label(text, tl_catalog_get_process_of(catalog, block->thread[row]));
        return text->len > 0 ? lend_text(text) : (TlDatum){0};
    case TL_EVENT_COLUMN_PROCESS_NAME:
        return tl_datum_from_text(tl_catalog_get_process_of(catalog, block->thread[row])->name);
    case TL_EVENT_COLUMN_PID:
        return get_id(tl_catalog_get_process_of(catalog, block->thread[row])->pid);
    case TL_EVENT_COLUMN_TID:
        return get_id(tl_catalog_get_thread(catalog, block->thread[row])->tid);
    case TL_EVENT_COLUMN_THREAD_NAME:
        return tl_datum_from_text(tl_catalog_get_thread(catalog, block->thread[row])->name);
    case TL_EVENT_COLUMN_CPU:
        return get_id(block->cpu[row] != TL_NO_CPU ? (gint64)block->cpu[row] : -1);
    case TL_EVENT_COLUMN_HAS_STACK:
        return (TlDatum){TL_DATUM_BOOL, .number = block->stack[row] != 0};
    case TL_EVENT_COLUMN_ACTIVITY:
        return get_activity(reader, block->activity[row], text);
    case TL_EVENT_COLUMN_RELATED:
        return get_activity(reader, block->related[row], text);
    case TL_EVENT_COLUMN_MESSAGE:
        return tl_event_column_applies(&column->shown, block->type[row]) &&
                       tl_record_append_message(text, tl_event_reader_decode(reader))
                   ? lend_text(text)
                   : (TlDatum){0};
    case TL_EVENT_COLUMN_LENGTH:
        return (TlDatum){TL_DATUM_UINT, .number = block->size[row]};
    case TL_EVENT_COLUMN_MACHINE:
        return tl_datum_from_text(tl_catalog_get_source(catalog, block->source[row])->machine);
    case TL_EVENT_COLUMN_FILE:
        return tl_datum_from_text(tl_catalog_get_source(catalog, block->source[row])->name);
    case TL_EVENT_COLUMN_CONTAINER:
        return tl_datum_from_text(tl_catalog_get_process_of(catalog, block->thread[row])->container);
    case TL_EVENT_COLUMN_MISMATCH:
        return tl_datum_from_text(tl_record_get_mismatch(tl_event_reader_decode(reader)));
    case TL_EVENT_COLUMN_REST:
        return get_rest(column, reader, text);
    default:
        return (TlDatum){0};
    }
}

TlDatum tl_event_column_get_stored(const TlEventColumn *shown, TlEventReader *reader)
{
    const Column *column = (const Column *)shown;
    guint32 type = tl_event_reader_get_type(reader);
    const TlField *field = tl_event_column_get_field(shown, type);
    if (field != NULL) {
        const TlRecord *record = tl_event_reader_decode(reader);
        return column->repeated[type] ? get_list(record, field, reader->text)
                                      : tl_datum_from_value(tl_record_get(record, field), reader->text);
    }
    if (column->stood_in != NULL ? !column->stood_in[type] : shown->kind == TL_EVENT_COLUMN_FIELD)
        return (TlDatum){0};
    g_string_truncate(reader->text, 0);
    TlDatum kept;
    if (column->computed != NULL && tl_derived_values_find(reader, column->computed->name, &kept))
        return kept;
    if (column->computed != NULL)
        return column->computed->get(__atomic_load_n(&column->state, __ATOMIC_ACQUIRE), reader);
    return get_built_in(column, reader, reader->text);
}

TlDatum tl_event_column_get(const TlEventColumn *shown, TlEventReader *reader)
{
    TlDatum datum = tl_event_column_get_stored(shown, reader);
    if (reader->volumes == NULL || datum.kind != TL_DATUM_TEXT || datum.size == 0 ||
        !(shown->needs & TL_BLOCK_PAYLOAD) || memchr(datum.text, '\\', datum.size) == NULL)
        return datum;
    if (datum.text != reader->text->str)
        g_string_append_len(g_string_truncate(reader->text, 0), datum.text, (gssize)datum.size);
    datum.has_drive = tl_event_reader_use_drive(reader, reader->text, 0);
    datum.text = reader->text->str;
    datum.size = reader->text->len;
    return datum;
}
