#include "query/save/derived-values.h"

#include "base/cursor.h"
#include "base/search.h"
#include "query/events/event-column.h"
#include "query/events/extensions.h"
#include "store/derived.h"

#define MAX_TEXT_BYTES 4000 /* so that a full chunk stays within its bound */

/* The kinds of value as stored. */
static const TlCellKind kinds[] = {TL_CELL_NULL, TL_CELL_MS,      TL_CELL_REAL,
                                   TL_CELL_TEXT, TL_CELL_INTEGER, TL_CELL_COUNT};

typedef struct {
    guint64 row; /* within the chunk */
    const char *column;
    TlCell cell;
} Value;

static void put_value(TlWriter *writer, GByteArray *bytes, guint64 row, const char *column, const TlCell *cell)
{
    guint kind = G_N_ELEMENTS(kinds) - 1;
    while (kind > 0 && kinds[kind] != cell->kind)
        kind--;
    if (cell->kind == TL_CELL_TEXT && strlen(cell->text) > MAX_TEXT_BYTES)
        return;
    tl_bytes_put_varuint(bytes, row);
    tl_bytes_put_astr(bytes, column);
    tl_bytes_put_uint(bytes, kind, 1);
    if (cell->kind == TL_CELL_TEXT) {
        const char *text = cell->text;
        g_autofree char *edited = tl_writer_edit_text(writer, column, text);
        tl_bytes_put_astr(bytes, edited != NULL ? edited : text);
    } else if (kind > 0) {
        tl_bytes_put_varuint(bytes, cell->count);
    }
}

static gboolean is_wanted(const TlComputedColumn *computed, TlRowSet *rows)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    const guint8 *types = tl_matcher_get_types(tl_row_set_get_matcher(rows));
    for (guint32 type = 0; computed->automatic && type < tl_trace_get_n_types(trace); type++)
        if (types[type] && (computed->applies == NULL || computed->applies(trace, type)))
            return TRUE;
    return FALSE;
}

static GPtrArray *prepare_columns(TlRowSet *rows, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func((GDestroyNotify)tl_event_column_free);
    for (const TlComputedColumn *const *each = tl_query_get_extensions(tl_row_set_get_trace(rows))->columns;
         *each != NULL; each++) {
        TlEventColumn *column =
            is_wanted(*each, rows) ? tl_event_column_find(tl_row_set_get_trace(rows), (*each)->name, NULL, NULL) : NULL;
        if (column == NULL)
            continue;
        g_ptr_array_add(columns, column);
        if (!tl_event_column_prepare(column, task, error))
            return NULL;
    }
    return g_steal_pointer(&columns);
}

static void put_row(TlWriter *writer, GByteArray *bytes, guint64 row, const GPtrArray *columns, TlEventReader *reader)
{
    guint32 type = tl_event_reader_get_type(reader);
    for (guint i = 0; i < columns->len; i++) {
        const TlEventColumn *column = columns->pdata[i];
        if (tl_event_column_applies(column, type) && tl_event_column_get_field(column, type) == NULL) {
            TlCell cell = tl_event_column_get_stored(column, reader);
            put_value(writer, bytes, row, column->name, &cell);
        }
    }
}

static gboolean flush(TlWriter *writer, guint64 position, GByteArray *bytes, GError **error)
{
    gboolean ok = bytes->len == 0 || tl_writer_add_derived(writer, position / TL_DERIVED_CHUNK_EVENTS, bytes, error);
    g_byte_array_set_size(bytes, 0);
    return ok;
}

gboolean tl_derived_values_write(TlRowSet *rows, const TlSelection *selection, TlWriter *writer, const TlTask *task,
                                 GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    if (tl_row_set_get_count(rows) == tl_trace_get_n_events(trace) && !tl_trace_has_derived(trace))
        return TRUE;
    g_autoptr(GPtrArray) columns = prepare_columns(rows, task, error);
    if (columns == NULL)
        return FALSE;
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_autofree guint16 *block_rows = g_new(guint16, TL_BLOCK_EVENTS);
    guint64 position = 0;
    for (guint block = 0; columns->len > 0 && block < tl_trace_get_n_blocks(trace); block++) {
        guint count = selection->choose(block, block_rows, selection->data);
        if (count > 0 && !tl_event_reader_load(reader, block, TL_BLOCK_ALL))
            continue;
        for (guint i = 0; i < count; i++, position++) {
            tl_event_reader_set_row(reader, block_rows[i]);
            put_row(writer, bytes, position % TL_DERIVED_CHUNK_EVENTS, columns, reader);
            if ((position + 1) % TL_DERIVED_CHUNK_EVENTS == 0 && !flush(writer, position, bytes, error))
                return FALSE;
        }
        if (!tl_task_check(task, error))
            return FALSE;
    }
    return flush(writer, position, bytes, error);
}

/* NULL unless it is valid and ends within the chunk. */
static const char *read_text(TlCursor *cursor, gsize *size)
{
    const char *text = (const char *)cursor->at;
    *size = strnlen(text, tl_cursor_left(cursor));
    return tl_cursor_take(cursor, *size + 1) != NULL && g_utf8_validate_len(text, *size, NULL) ? text : NULL;
}

static gboolean read_value(TlCursor *cursor, Value *value)
{
    gsize size;
    *value = (Value){tl_cursor_varuint(cursor)};
    value->column = read_text(cursor, &size);
    guint kind = tl_cursor_u8(cursor);
    if (value->column == NULL || kind >= G_N_ELEMENTS(kinds))
        return FALSE;
    value->cell.kind = kinds[kind];
    if (value->cell.kind == TL_CELL_TEXT)
        return (value->cell.text = read_text(cursor, &size)) != NULL;
    value->cell.count = kind > 0 ? tl_cursor_varuint(cursor) : 0;
    return !cursor->failed;
}

static void load_chunk(TlEventReader *reader, guint64 chunk)
{
    if (reader->derived_values == NULL) {
        reader->derived_bytes = g_byte_array_sized_new(64);
        reader->derived_values = g_array_new(FALSE, FALSE, sizeof(Value));
    } else if (reader->derived_chunk == chunk) {
        return;
    }
    reader->derived_chunk = chunk;
    tl_trace_read_derived(reader->trace, chunk, reader->derived_bytes);
    g_array_set_size(reader->derived_values, 0);
    TlCursor cursor = tl_cursor(reader->derived_bytes->data, reader->derived_bytes->len);
    for (Value value; tl_cursor_left(&cursor) > 0 && read_value(&cursor, &value);)
        g_array_append_val(reader->derived_values, value);
}

gboolean tl_derived_values_find(TlEventReader *reader, const char *column, TlCell *cell)
{
    if (!tl_trace_has_derived(reader->trace))
        return FALSE;
    guint64 position = tl_event_reader_get_position(reader), row = position % TL_DERIVED_CHUNK_EVENTS;
    load_chunk(reader, position / TL_DERIVED_CHUNK_EVENTS);
    const Value *values = (const Value *)(void *)reader->derived_values->data;
    guint count = reader->derived_values->len;
    for (gsize at = TL_PARTITION_POINT(count, i, values[i].row < row); at < count && values[at].row == row; at++) {
        if (strcmp(values[at].column, column) == 0) {
            *cell = values[at].cell;
            return TRUE;
        }
    }
    return FALSE;
}
