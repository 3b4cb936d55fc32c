#include "query/events/export.h"

#include "base/files.h"
#include "base/text.h"
#include "model/value-text.h"
#include "query/engine/writer.h"
#include "query/events/event-table.h"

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

static TlCell get_named_fields(gconstpointer state, TlEventReader *reader)
{
    const TlEventColumns *columns = state;
    g_autoptr(GString) out = g_string_new("{");
    for (guint i = 0; i < columns->n_columns; i++) {
        const TlEventColumn *column = columns->columns[i];
        if (column->kind == TL_EVENT_COLUMN_REST) {
            append_json_rest(out, columns, reader);
        } else if (column->kind > TL_EVENT_COLUMN_REST) {
            append_json_key(out, column->base.declared.key);
            tl_event_column_append_json(column, reader, out);
        }
    }
    return tl_cell_json(g_string_assign(reader->text, g_string_append_c(out, '}')->str)->str);
}

static GPtrArray *new_json_columns(TlTrace *trace, const TlEventColumns *named)
{
    static const TlComputedColumn named_fields = {"fields", .needs = TL_BLOCK_ALL, .get = get_named_fields};
    GPtrArray *columns = tl_columns_new();
    for (guint i = 0; i < tl_events_table.n_columns; i++) {
        const TlTableColumn *declared = &tl_events_table.columns[i];
        TlEventColumn *column =
            !named->automatic && g_str_equal(declared->key, named_fields.name)
                ? tl_event_column_new_declared(trace, declared, TL_EVENT_COLUMN_COMPUTED, NULL, &named_fields)
                : tl_event_table_new_column(trace, declared, NULL);
        tl_event_column_set_state(column, named);
        g_ptr_array_add(columns, column);
    }
    return columns;
}

gboolean tl_export_write(const TlExport *export, int fd, const char *name, const TlTask *task, GError **error)
{
    gboolean is_json = export->format == TL_FORMAT_JSONL;
    g_autoptr(GPtrArray) columns = is_json ? new_json_columns(tl_row_set_get_trace(export->rows), export->columns)
                                           : g_ptr_array_ref(export->columns->all);
    TlRowWriter writer = {(TlColumn **)columns->pdata, columns->len, export->sort, export->limit, export->format};
    return (!is_json || export->columns->automatic || tl_event_columns_prepare(export->columns, task, error)) &&
           tl_row_writer_write(&writer, export->rows, fd, name, task, error);
}
