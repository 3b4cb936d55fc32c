#include "query/events/event-format.h"

#include "base/text.h"
#include "model/message.h"
#include "model/value-text.h"

typedef enum {
    KEY_TIME,
    KEY_DATE,
    KEY_NAME,
    KEY_PROVIDER,
    KEY_GUID,
    KEY_ID,
    KEY_OPCODE,
    KEY_PID,
    KEY_TID,
    KEY_CPU,
    KEY_PROCESS,
    KEY_SAMPLE,
    KEY_ACTIVITY,
    KEY_RELATED,
    KEY_MACHINE,
    KEY_FILE,
    KEY_FIELDS,
    KEY_MESSAGE,
    KEY_MISMATCH,
    N_KEYS,
} Key;

static const char *const keys[N_KEYS] = {
    "time_ms",
    "time_utc",
    "name",
    "provider",
    "guid",
    "id",
    "opcode",
    "pid",
    "tid",
    "cpu",
    "process",
    "sample",
    "activity",
    "related_activity",
    "machine",
    "file",
    "fields",
    "message",
    "layout_mismatch",
};

/* One worker's row. */
typedef struct {
    TlCell *cells;
    GString **texts; /* one for each cell */
} Row;

struct TlEventFormat {
    TlFormat format;
    TlEventColumns *columns;
    TlEventColumn *date; /* in UTC */
    guint n_cells;
    Row *rows;
};

TlEventFormat *tl_event_format_new(TlTrace *trace, TlEventColumns *columns, TlFormat kind, const TlTask *task,
                                   GError **error)
{
    if ((kind != TL_FORMAT_JSONL || !columns->automatic) && !tl_event_columns_prepare(columns, task, error))
        return NULL;
    TlEventFormat *format = g_new(TlEventFormat, 1);
    format->format = kind;
    format->columns = tl_event_columns_ref(columns);
    format->date = tl_event_column_find(trace, tl_event_column_get_built_in_name(TL_EVENT_COLUMN_TIMESTAMP), NULL,
                                        &(TlTimeStyle){.zone = TL_ZONE_UTC});
    format->n_cells = kind == TL_FORMAT_JSONL ? N_KEYS : columns->n_columns;
    format->rows = g_new0(Row, tl_task_get_n_workers());
    return format;
}

void tl_event_format_free(TlEventFormat *format)
{
    if (format == NULL)
        return;
    for (Row *row = format->rows; row != format->rows + tl_task_get_n_workers(); row++) {
        for (guint i = 0; row->texts != NULL && i < format->n_cells; i++)
            g_string_free(row->texts[i], TRUE);
        g_free(row->texts);
        g_free(row->cells);
    }
    g_free(format->rows);
    tl_event_column_free(format->date);
    tl_event_columns_unref(format->columns);
    g_free(format);
}

/* Its title, unless a built-in column of that name is shown too. */
static const char *get_heading(const TlEventColumns *columns, guint index)
{
    const TlEventColumn *column = columns->columns[index];
    return g_str_has_prefix(column->name, TL_FIELD_PREFIX) && tl_event_columns_find(columns, column->title) != -1
               ? column->name
               : column->title;
}

TlTableOutput *tl_event_format_new_output(const TlEventFormat *format, int fd, const char *name)
{
    g_autofree TlTableColumn *headings = g_new0(TlTableColumn, format->n_cells);
    for (guint i = 0; i < format->n_cells; i++) {
        gboolean json = format->format == TL_FORMAT_JSONL;
        headings[i].key = json ? keys[i] : get_heading(format->columns, i);
        headings[i].optional = json && i == KEY_MISMATCH;
        headings[i].kind = !json && format->columns->columns[i]->numeric ? TL_CELL_REAL : TL_CELL_TEXT;
    }
    return tl_table_output_new(fd, name, format->format, headings, format->n_cells);
}

TlBlockColumns tl_event_format_get_needs(const TlEventFormat *format)
{
    return format->columns->needs | (format->format == TL_FORMAT_JSONL ? TL_BLOCK_ALL & ~TL_BLOCK_STACK : 0);
}

/* In CSV a number that is shown as one must be a numeric cell, or a negative one would be guarded as a formula. */
static TlCell make_cell(const TlDatum *datum, GString *text, TlFormat format)
{
    if (datum->kind == TL_DATUM_NONE)
        return tl_cell_null();
    if (datum->kind == TL_DATUM_SPAN)
        return tl_cell_ms(datum->ns);
    tl_datum_append_text(text, datum);
    if (format == TL_FORMAT_CSV && text->str[0] == '-' && g_ascii_isdigit(text->str[1])) {
        if (datum->kind == TL_DATUM_INT && text->str[1 + strspn(text->str + 1, "0123456789")] == '\0')
            return tl_cell_integer((gint64)datum->number);
        if (datum->kind == TL_DATUM_REAL)
            return tl_cell_real(g_ascii_strtod(text->str, NULL));
    }
    return tl_cell_text(text->str);
}

static TlCell make_guid_cell(const TlGuid *guid, GString *text)
{
    if (guid == NULL || tl_guid_is_none(guid))
        return tl_cell_null();
    tl_guid_append(text, guid);
    return tl_cell_text(text->str);
}

/* A field inside an array of structs is the array of its values. */
static void append_json_list(GString *out, const TlRecord *record, const TlField *field)
{
    const char *separator = "";
    g_string_append_c(out, '[');
    for (const TlValue *value = record->values; value != tl_record_end(record);) {
        if (value->field == field) {
            tl_value_append_json(g_string_append(out, separator), value);
            separator = ",";
        }
        value = value->field == field ? tl_value_next(value) : value + 1;
    }
    g_string_append_c(out, ']');
}

static void append_json_key(GString *out, const char *key)
{
    if (out->len > 1)
        g_string_append_c(out, ',');
    tl_text_append_json(out, key, -1);
    g_string_append_c(out, ':');
}

static gboolean is_shown(const TlEventColumns *columns, guint32 type, const TlField *field)
{
    for (guint i = 0; i < columns->n_columns; i++)
        if (tl_event_column_get_field(columns->columns[i], type) == field)
            return TRUE;
    return FALSE;
}

static void append_json_rest(GString *out, const TlEventColumns *columns, TlEventReader *reader)
{
    const TlRecord *record = tl_event_reader_decode(reader);
    for (const TlValue *value = record->values; value != tl_record_end(record); value = tl_value_next(value)) {
        if (!is_shown(columns, tl_event_reader_get_type(reader), value->field)) {
            append_json_key(out, value->field->name);
            tl_value_append_json(out, value);
        }
    }
    if (record->rest_size > 0) {
        append_json_key(out, TL_REST_FIELD_NAME);
        tl_text_append_hex(g_string_append_c(out, '"'), record->rest, record->rest_size);
        g_string_append_c(out, '"');
    }
}

static void append_named_fields(GString *out, const TlEventColumns *columns, TlEventReader *reader)
{
    g_string_append_c(out, '{');
    for (guint i = 0; i < columns->n_columns; i++) {
        const TlEventColumn *column = columns->columns[i];
        if (column->kind == TL_EVENT_COLUMN_REST)
            append_json_rest(out, columns, reader);
        if (column->kind <= TL_EVENT_COLUMN_REST)
            continue;
        TlDatum datum = tl_event_column_get_stored(column, reader);
        const TlField *field = tl_event_column_get_field(column, tl_event_reader_get_type(reader));
        append_json_key(out, get_heading(columns, i));
        if (field != NULL && datum.kind == TL_DATUM_TEXT && datum.value == NULL)
            append_json_list(out, tl_event_reader_decode(reader), field);
        else
            tl_datum_append_json(out, &datum);
    }
    g_string_append_c(out, '}');
}

static void fill_json_row(const TlEventFormat *format, TlEventReader *reader, TlCell *cells, GString **texts)
{
    const TlCatalog *catalog = tl_trace_get_catalog(reader->trace);
    TlEvent event;
    tl_block_get_event(reader->block, reader->row, &event);
    const TlType *type = tl_trace_get_type(reader->trace, event.type);
    const TlProcess *process = tl_catalog_get_process_of(catalog, event.thread);
    const TlSource *source = tl_catalog_get_source(catalog, event.source);
    const TlRecord *record = tl_event_reader_decode(reader);
    TlDatum date = tl_event_column_get(format->date, reader);
    if (date.kind != TL_DATUM_NONE)
        tl_time_append_iso(texts[KEY_DATE], date.ns, 0, date.ns % 100 != 0 ? 9 : 7);
    if (format->columns->automatic)
        tl_record_append_json(texts[KEY_FIELDS], record);
    else
        append_named_fields(texts[KEY_FIELDS], format->columns, reader);
    gboolean has_message = record->layout != NULL && tl_record_append_message(texts[KEY_MESSAGE], record);

    cells[KEY_TIME] = tl_cell_ms(event.time);
    cells[KEY_DATE] = tl_cell_text(date.kind != TL_DATUM_NONE ? texts[KEY_DATE]->str : NULL);
    cells[KEY_NAME] = tl_cell_text(type->name);
    cells[KEY_PROVIDER] = tl_cell_text(type->provider);
    cells[KEY_GUID] = make_guid_cell(&type->stored->guid, texts[KEY_GUID]);
    cells[KEY_ID] = tl_cell_id(type->stored->id);
    cells[KEY_OPCODE] = tl_cell_id(type->stored->opcode);
    cells[KEY_PID] = tl_cell_id(process->pid);
    cells[KEY_TID] = tl_cell_id(tl_catalog_get_thread(catalog, event.thread)->tid);
    cells[KEY_CPU] = tl_cell_id(event.cpu != TL_NO_CPU ? event.cpu : -1);
    cells[KEY_PROCESS] = tl_cell_text(process->name);
    cells[KEY_SAMPLE] = tl_cell_boolean((type->stored->flags & TL_TYPE_SAMPLE) != 0);
    cells[KEY_ACTIVITY] = make_guid_cell(event.activity, texts[KEY_ACTIVITY]);
    cells[KEY_RELATED] = make_guid_cell(event.related, texts[KEY_RELATED]);
    cells[KEY_MACHINE] = tl_cell_text(source->machine);
    cells[KEY_FILE] = tl_cell_text(source->name);
    cells[KEY_FIELDS] = tl_cell_json(texts[KEY_FIELDS]->str);
    cells[KEY_MESSAGE] = tl_cell_text(has_message ? texts[KEY_MESSAGE]->str : NULL);
    cells[KEY_MISMATCH] = tl_cell_text(tl_record_get_mismatch(record));
}

const TlCell *tl_event_format_get_cells(TlEventFormat *format, TlEventReader *reader, guint worker)
{
    Row *row = &format->rows[worker];
    if (row->cells == NULL) {
        row->cells = g_new(TlCell, format->n_cells);
        row->texts = g_new(GString *, format->n_cells);
        for (guint i = 0; i < format->n_cells; i++)
            row->texts[i] = g_string_new(NULL);
    }
    for (guint i = 0; i < format->n_cells; i++) {
        g_string_truncate(row->texts[i], 0);
        if (format->format != TL_FORMAT_JSONL) {
            TlDatum datum = tl_event_column_get(format->columns->columns[i], reader);
            row->cells[i] = make_cell(&datum, row->texts[i], format->format);
        }
    }
    if (format->format == TL_FORMAT_JSONL)
        fill_json_row(format, reader, row->cells, row->texts);
    return row->cells;
}
