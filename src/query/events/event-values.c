/* Reads the values of a column of events: for one event, or for a batch at a time. */
#include "query/events/event-column-private.h"

#include "base/text.h"
#include "model/activity-path.h"
#include "model/message.h"
#include "model/value-text.h"
#include "query/save/derived-values.h"

#define REMEMBERED_VALUES 128

typedef enum {
    READ_NOTHING,
    READ_INTEGER,      /* a field that lies at a fixed offset */
    READ_ONE_FIELD,    /* likewise, and the decoder is given that field alone */
    READ_WHOLE_RECORD, /* any other field */
    READ_OWN_VALUE,    /* built in or computed */
} ReadMethod;

struct TlReadPlan {
    ReadMethod method;
    guint32 offset;
    guint32 size;    /* of an integer */
    TlCellKind kind; /* likewise */
    const TlField *field;
};

/* The values of a field that is an array or lies in one. Start with NULL; gives NULL at the end. */
static const TlValue *next_element(const TlRecord *record, const TlField *field, const TlValue *value)
{
    for (value = value != NULL ? tl_value_next(value) : record->values; value != tl_record_end(record); value++)
        if (value->field == field)
            return value;
    return NULL;
}

/* A field inside an array of structs is the list of its values. */
static const char *append_list(GString *out, const TlRecord *record, const TlField *field, gboolean as_json)
{
    const char *separator = "";
    g_string_append_c(out, '[');
    for (const TlValue *value = NULL; (value = next_element(record, field, value)) != NULL;) {
        (as_json ? tl_value_append_json : tl_value_append_text)(g_string_append(out, separator), value);
        separator = as_json ? "," : ", ";
    }
    return g_string_append_c(out, ']')->str;
}

static gboolean is_left_out(const TlBoundColumn *column, gconstpointer what)
{
    return tl_id_map_get(&column->left_out, (guintptr)what) != 0;
}

static GString *separate(GString *text)
{
    return text->len > 0 ? g_string_append_c(text, ' ') : text;
}

static void append_message_pair(const TlBoundColumn *column, const TlRecord *record, GString *text)
{
    if (record->layout->message == NULL || is_left_out(column, column))
        return;
    tl_record_append_message(g_string_append(separate(text), "FormattedMessage=\""), record);
    g_string_append_c(text, '"');
}

static TlCell get_rest(const TlBoundColumn *column, TlEventReader *reader, GString *text)
{
    const TlRecord *record = tl_event_reader_decode(reader);
    /* This comes first, where it is seen. A payload that is too long shows that by the bytes at its end. */
    if (record->cut)
        g_string_append_printf(text, "%s=\"%s\"", tl_event_column_get_built_in_name(TL_EVENT_COLUMN_MISMATCH),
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
    return tl_cell_text(text->str);
}

static TlCell get_guid(const TlGuid *guid, GString *text)
{
    if (tl_guid_is_none(guid))
        return tl_cell_null();
    tl_guid_append(text, guid);
    return tl_cell_text(text->str);
}

static TlCell get_activity(const TlBoundColumn *column, const TlEventReader *reader, guint32 index, GString *text)
{
    const TlBlock *block = reader->block;
    if (index == 0)
        return tl_cell_null();
    if (column->guid_text != NULL)
        return tl_cell_text(tl_guid_equal(&block->guids[index], &column->guid) ? column->guid_text : "");
    const TlProcess *process =
        tl_catalog_get_process_of(tl_trace_get_catalog(reader->trace), block->thread[reader->row]);
    tl_activity_id_append(text, &block->guids[index], process->pid);
    return tl_cell_text(text->str);
}

static inline TlCell get_time(const TlBoundColumn *column, gint64 time)
{
    return (TlCell){.kind = TL_CELL_MS, .count = (guint64)time - (guint64)column->style.zero};
}

G_ALWAYS_INLINE static inline TlCell get_date(const TlBoundColumn *column, const TlSource *source, gint64 time)
{
    gint64 start = tl_trace_get_start_utc(column->trace), utc;
    if (start == TL_NO_TIME || source->start_utc == TL_NO_TIME || __builtin_add_overflow(start, time, &utc))
        return tl_cell_null();
    return (TlCell){
        .kind = TL_CELL_DATE, .integer = utc, .zone = (gint16)tl_zone_get_offset(column->style.zone, source, utc)};
}

G_ALWAYS_INLINE static inline TlCell get_built_in(const TlBoundColumn *column, TlEventReader *reader, GString *text)
{
    const TlCatalog *catalog = tl_trace_get_catalog(column->trace);
    const TlBlock *block = reader->block;
    guint row = reader->row;
    const TlType *type = tl_trace_get_type(column->trace, block->type[row]);
    switch (column->shown.kind) {
    case TL_EVENT_COLUMN_NAME:
        return tl_cell_text(type->name);
    case TL_EVENT_COLUMN_PROVIDER:
        return tl_cell_text(type->provider);
    case TL_EVENT_COLUMN_GUID:
        return get_guid(&type->stored->guid, text);
    case TL_EVENT_COLUMN_ID:
        return tl_cell_id(type->stored->id);
    case TL_EVENT_COLUMN_OPCODE:
        return tl_cell_id(type->stored->opcode);
    case TL_EVENT_COLUMN_SAMPLE:
        return tl_cell_boolean((type->stored->flags & TL_TYPE_SAMPLE) != 0);
    case TL_EVENT_COLUMN_TIMESTAMP:
        return get_date(column, tl_catalog_get_source(catalog, block->source[row]), block->time[row]);
    case TL_EVENT_COLUMN_TIME:
        return get_time(column, block->time[row]);
    case TL_EVENT_COLUMN_PROCESS:
        tl_process_append_label(text, tl_catalog_get_process_of(catalog, block->thread[row]));
        return tl_cell_text(text->len > 0 ? text->str : NULL);
    case TL_EVENT_COLUMN_PROCESS_NAME:
        return tl_cell_text(tl_catalog_get_process_of(catalog, block->thread[row])->name);
    case TL_EVENT_COLUMN_PID:
        return tl_cell_id(tl_catalog_get_process_of(catalog, block->thread[row])->pid);
    case TL_EVENT_COLUMN_TID:
        return tl_cell_id(tl_catalog_get_thread(catalog, block->thread[row])->tid);
    case TL_EVENT_COLUMN_THREAD_NAME:
        return tl_cell_text(tl_catalog_get_thread(catalog, block->thread[row])->name);
    case TL_EVENT_COLUMN_CPU:
        return tl_cell_id(block->cpu[row] != TL_NO_CPU ? (gint64)block->cpu[row] : -1);
    case TL_EVENT_COLUMN_HAS_STACK:
        return tl_cell_boolean(block->stack[row] != 0);
    case TL_EVENT_COLUMN_ACTIVITY:
        return get_activity(column, reader, block->activity[row], text);
    case TL_EVENT_COLUMN_RELATED:
        return get_activity(column, reader, block->related[row], text);
    case TL_EVENT_COLUMN_ACTIVITY_GUID:
        return get_guid(&block->guids[block->activity[row]], text);
    case TL_EVENT_COLUMN_RELATED_GUID:
        return get_guid(&block->guids[block->related[row]], text);
    case TL_EVENT_COLUMN_MESSAGE:
        return type->layout != NULL && type->layout->message != NULL &&
                       tl_record_append_message(text, tl_event_reader_decode(reader))
                   ? tl_cell_text(text->str)
                   : tl_cell_null();
    case TL_EVENT_COLUMN_LENGTH:
        return tl_cell_count(block->size[row]);
    case TL_EVENT_COLUMN_MACHINE:
        return tl_cell_text(tl_catalog_get_source(catalog, block->source[row])->machine);
    case TL_EVENT_COLUMN_FILE:
        return tl_cell_text(tl_catalog_get_source(catalog, block->source[row])->name);
    case TL_EVENT_COLUMN_CONTAINER:
        return tl_cell_text(tl_catalog_get_process_of(catalog, block->thread[row])->container);
    case TL_EVENT_COLUMN_MISMATCH:
        return tl_cell_text(tl_record_get_mismatch(tl_event_reader_decode(reader)));
    case TL_EVENT_COLUMN_PAYLOAD:
        tl_record_append_json(text, tl_event_reader_decode(reader));
        return tl_cell_json(text->str);
    case TL_EVENT_COLUMN_REST:
        return get_rest(column, reader, text);
    default:
        return tl_cell_null();
    }
}

/* Cells are written in place on the hot paths, since copying one that was just written stalls the processor. */
static void read_own_value(const TlBoundColumn *column, TlEventReader *reader, TlCell *cell)
{
    tl_text_set_end(reader->text, reader->text->str);
    if (column->computed == NULL)
        *cell = get_built_in(column, reader, reader->text);
    else if (!tl_derived_values_find(reader, column->computed->name, cell))
        *cell = column->computed->get(__atomic_load_n(&column->state, __ATOMIC_ACQUIRE), reader);
    cell->as_recorded = !column->is_declared;
}

TlCell tl_event_column_get_stored(const TlEventColumn *shown, TlEventReader *reader)
{
    const TlBoundColumn *column = (const TlBoundColumn *)shown;
    guint32 type = tl_event_reader_get_type(reader);
    const TlField *field = tl_event_column_get_field(shown, type);
    if (field == NULL) {
        TlCell cell = tl_cell_null();
        if (column->stood_in != NULL ? column->stood_in[type] : shown->kind != TL_EVENT_COLUMN_FIELD)
            read_own_value(column, reader, &cell);
        return cell;
    }
    const TlRecord *record = tl_event_reader_decode(reader);
    return column->repeated[type] ? tl_cell_text(append_list(g_string_truncate(reader->text, 0), record, field, FALSE))
                                  : tl_cell_from_value(tl_record_get(record, field), reader->text);
}

/* If the cell holds paths on a device, makes its text with their drive letters in `reader->text`. */
static gboolean make_drive_path(const TlBoundColumn *column, TlEventReader *reader, const TlCell *cell)
{
    if (reader->volumes == NULL || !column->shows_drives || cell->kind != TL_CELL_TEXT ||
        strchr(cell->text, '\\') == NULL)
        return FALSE;
    return tl_event_reader_use_drive(reader, g_string_assign(reader->text, cell->text), 0);
}

TlCell tl_event_column_get(const TlEventColumn *shown, TlEventReader *reader)
{
    TlCell cell = tl_event_column_get_stored(shown, reader);
    return make_drive_path((const TlBoundColumn *)shown, reader, &cell) ? tl_cell_text(reader->text->str) : cell;
}

void tl_event_column_append_json(const TlEventColumn *shown, TlEventReader *reader, GString *out)
{
    guint32 type = tl_event_reader_get_type(reader);
    const TlField *field = tl_event_column_get_field(shown, type);
    const TlValue *value = field != NULL ? tl_record_get(tl_event_reader_decode(reader), field) : NULL;
    if (field != NULL && ((const TlBoundColumn *)shown)->repeated[type]) {
        append_list(out, tl_event_reader_decode(reader), field, TRUE);
    } else if (value != NULL) {
        tl_value_append_json(out, value);
    } else {
        TlCell cell = tl_event_column_get_stored(shown, reader);
        tl_cell_append_json(out, &cell);
    }
}

static TlReadPlan make_plan(const TlBoundColumn *column, guint32 type)
{
    const TlType *bound = tl_trace_get_type(column->trace, type);
    TlReadPlan plan = {READ_WHOLE_RECORD, .field = tl_event_column_get_field(&column->shown, type)};
    if (!tl_event_column_applies(&column->shown, type))
        return (TlReadPlan){READ_NOTHING};
    if (plan.field == NULL)
        return (TlReadPlan){READ_OWN_VALUE};
    if (!tl_layout_find_offset(bound->layout, plan.field, bound->stored->pointer_size, &plan.offset))
        return plan;
    TlFieldType stored = plan.field->type;
    plan.method =
        stored <= TL_FIELD_U64 || stored == TL_FIELD_PTR || stored == TL_FIELD_SIZE ? READ_INTEGER : READ_ONE_FIELD;
    plan.size = tl_field_get_fixed_size(plan.field, bound->stored->pointer_size);
    plan.kind = stored <= TL_FIELD_I64 ? TL_CELL_INTEGER : TL_CELL_COUNT;
    return plan;
}

static const TlReadPlan *get_plans(const TlBoundColumn *column)
{
    TlReadPlan **plans = (TlReadPlan **)&column->plans;
    if (g_once_init_enter(plans)) {
        guint n_types = tl_trace_get_n_types(column->trace);
        TlReadPlan *made = g_new(TlReadPlan, n_types + 1);
        for (guint32 type = 0; type < n_types; type++)
            made[type] = make_plan(column, type);
        g_once_init_leave(plans, made);
    }
    return *plans;
}

gboolean tl_event_column_reads_payload(const TlEventColumn *shown, guint32 type)
{
    const TlBoundColumn *column = (const TlBoundColumn *)shown;
    ReadMethod method = get_plans(column)[type].method;
    return method == READ_OWN_VALUE ? (column->own_needs & TL_BLOCK_PAYLOAD) != 0 : method != READ_NOTHING;
}

/* An earlier row of the batch, and what its value was made from. */
typedef struct {
    const TlCell *cell;
    guint64 key;
    const TlField *field;
    const guint8 *bytes;
} Remembered;

typedef struct {
    const TlBoundColumn *column;
    TlEventReader *reader;
    TlVector *vector;
    TlRecord record; /* of one field */
    Remembered remembered[REMEMBERED_VALUES];
} Filling;

/* Moves the text of a lent cell into the vector, with its drive letters. */
static inline void keep_text(const Filling *filling, TlCell *cell)
{
    if (!tl_cell_holds_text(cell))
        return;
    cell->text = tl_vector_keep_text(filling->vector, cell->text);
    if (make_drive_path(filling->column, filling->reader, cell)) {
        cell->forms =
            tl_vector_keep_bytes(filling->vector, &(TlCellForms){.device_path = cell->text}, sizeof(TlCellForms));
        cell->text = tl_vector_keep_text(filling->vector, filling->reader->text->str);
    }
}

static TlCell keep_value(const Filling *filling, const TlValue *value)
{
    GString *text = filling->reader->text;
    TlCell cell = tl_cell_from_value(value, text);
    keep_text(filling, &cell);
    if (cell.kind != TL_CELL_REAL || value->kind != TL_VALUE_BYTES)
        return cell;
    TlCellForms forms = {.digits = tl_vector_keep_text(filling->vector, text->str)};
    tl_value_append_json(g_string_truncate(text, 0), value);
    forms.json = tl_vector_keep_text(filling->vector, text->str);
    cell.forms = tl_vector_keep_bytes(filling->vector, &forms, sizeof forms);
    return cell;
}

/* An array, a struct, or a field that lies in an array of structs. */
static TlCell keep_compound(const Filling *filling, const TlField *field, gboolean is_array)
{
    TlEventReader *reader = filling->reader;
    TlCell cell = tl_event_column_get_stored(&filling->column->shown, reader);
    keep_text(filling, &cell);
    if (!filling->vector->wants_forms)
        return cell;
    tl_event_column_append_json(&filling->column->shown, reader, g_string_truncate(reader->text, 0));
    TlCellForms forms = {.json = tl_vector_keep_text(filling->vector, reader->text->str)};
    const TlRecord *record = tl_event_reader_decode(reader);
    TlCell *elements = is_array ? g_new(TlCell, record->n_values + 1) : NULL;
    for (const TlValue *value = record->values; is_array && value != tl_record_end(record); value++)
        if (value->field == field && value->kind != TL_VALUE_ARRAY)
            elements[forms.n_elements++] = keep_value(filling, value);
    g_ptr_array_add(filling->vector->blocks, elements);
    forms.elements = elements;
    cell.forms = tl_vector_keep_bytes(filling->vector, &forms, sizeof forms);
    return cell;
}

static void fill_field(Filling *filling, const TlReadPlan *plan, TlCell *cell)
{
    TlEventReader *reader = filling->reader;
    const TlBlock *block = reader->block;
    guint32 row = reader->row, type = block->type[row];
    const TlValue *value = NULL;
    if (plan->method == READ_WHOLE_RECORD)
        value = tl_record_get(tl_event_reader_decode(reader), plan->field);
    else if (plan->offset <= block->size[row])
        value = tl_record_decode_field(
            &filling->record, plan->field, tl_trace_get_type(reader->trace, type)->stored->pointer_size,
            block->payload + block->offset[row] + plan->offset, block->size[row] - plan->offset);

    if (filling->column->repeated[type] || (value != NULL && value->kind >= TL_VALUE_ARRAY)) {
        *cell = keep_compound(filling, plan->field, filling->column->repeated[type] || value->kind == TL_VALUE_ARRAY);
    } else if (value == NULL || value->kind <= TL_VALUE_REAL) {
        *cell = tl_cell_from_value(value, NULL);
    } else {
        /* Equal bytes give equal text, but for the drive letters of different machines. */
        guint64 key = (guint64)(reader->volumes != NULL ? block->source[row] : 0) << 32 | value->size;
        Remembered *earlier = &filling->remembered[tl_hash_bytes(value->data, value->size) % REMEMBERED_VALUES];
        gboolean same = earlier->field == plan->field && earlier->key == key &&
                        (value->size == 0 || memcmp(earlier->bytes, value->data, value->size) == 0);
        *cell = same ? *earlier->cell : keep_value(filling, value);
        if (!same)
            *earlier = (Remembered){cell, key, plan->field, value->data};
    }
}

/* The block's columns that decide a built-in value which many events share. `second` may be NULL. */
typedef struct {
    const guint32 *first;
    const guint32 *second;
} SharedKey;

/* `first` is NULL if the column has no such value. */
static SharedKey find_shared_key(const TlBoundColumn *column, const TlBlock *block)
{
    TlEventColumnKind kind = column->shown.kind;
    TlBlockColumns needs = column->computed == NULL ? column->own_needs : 0;
    if (needs & TL_BLOCK_ACTIVITY)
        return (SharedKey){kind == TL_EVENT_COLUMN_ACTIVITY || kind == TL_EVENT_COLUMN_ACTIVITY_GUID ? block->activity
                                                                                                     : block->related,
                           needs & TL_BLOCK_THREAD ? block->thread : NULL};
    return (SharedKey){needs == TL_BLOCK_TYPE     ? block->type
                       : needs == TL_BLOCK_THREAD ? block->thread
                       : needs == TL_BLOCK_SOURCE ? block->source
                       : needs == TL_BLOCK_CPU    ? block->cpu
                                                  : NULL};
}

static void fill_own_value(Filling *filling, guint row, guint index)
{
    TlCell *cell = &filling->vector->cells[index];
    tl_event_reader_set_row_in_batch(filling->reader, row, index);
    read_own_value(filling->column, filling->reader, cell);
    keep_text(filling, cell);
}

static inline void fill_shared_value(Filling *filling, SharedKey shared, guint row, guint index)
{
    guint32 second = shared.second != NULL ? shared.second[row] : 0;
    guint64 key = (guint64)second << 32 | shared.first[row];
    Remembered *earlier = &filling->remembered[(shared.first[row] + second * 31) % REMEMBERED_VALUES];
    if (earlier->cell != NULL && earlier->key == key && earlier->field == NULL) {
        filling->vector->cells[index] = *earlier->cell;
    } else {
        fill_own_value(filling, row, index);
        *earlier = (Remembered){&filling->vector->cells[index], key};
    }
}

/* For the built-in columns that every event has, and that need no payload. FALSE for any other. */
static gboolean fill_header_column(Filling *filling, SharedKey shared, const guint16 *rows, guint count)
{
    const TlBoundColumn *column = filling->column;
    const TlBlock *block = filling->reader->block;
    const TlCatalog *catalog = tl_trace_get_catalog(column->trace);
    TlCell *cells = filling->vector->cells;
    TlEventColumnKind kind = column->shown.kind;
    if (column->fields != NULL || column->scope != NULL ||
        (shared.first == NULL && kind != TL_EVENT_COLUMN_TIME && kind != TL_EVENT_COLUMN_TIMESTAMP))
        return FALSE;
    for (guint i = 0; shared.first != NULL && i < count; i++)
        fill_shared_value(filling, shared, rows[i], i);
    for (guint i = 0; shared.first == NULL && i < count; i++) {
        gint64 time = block->time[rows[i]];
        cells[i] = kind == TL_EVENT_COLUMN_TIME
                       ? get_time(column, time)
                       : get_date(column, tl_catalog_get_source(catalog, block->source[rows[i]]), time);
        cells[i].as_recorded = !column->is_declared;
    }
    return TRUE;
}

/* The cell is null so far. Payloads are followed by enough bytes for a wide load. */
static inline void fill_integer(const TlReadPlan *plan, const TlBlock *block, guint row, TlCell *cell)
{
    if (G_UNLIKELY(plan->offset + plan->size > block->size[row]))
        return;
    guint64 bits;
    guint unused = 64 - 8 * plan->size;
    memcpy(&bits, block->payload + block->offset[row] + plan->offset, sizeof bits);
    bits = GUINT64_FROM_LE(bits) << unused;
    bits = plan->kind == TL_CELL_INTEGER ? (guint64)((gint64)bits >> unused) : bits >> unused;
    cell->kind = plan->kind;
    cell->as_recorded = true;
    cell->count = bits;
    cell->field = plan->field;
}

static TlCell convert(const Filling *filling, const TlCell *cell, TlCellKind kind)
{
    long double number;
    if (kind == TL_CELL_TEXT) {
        tl_cell_append_plain(g_string_truncate(filling->reader->text, 0), cell);
        return tl_cell_text(tl_vector_keep_text(filling->vector, filling->reader->text->str));
    }
    if (!tl_cell_get_number(cell, &number))
        return tl_cell_null();
    if (kind == TL_CELL_REAL)
        return tl_cell_real((double)number);
    if (kind == TL_CELL_BOOLEAN)
        return tl_cell_boolean(number != 0);
    if (kind == TL_CELL_COUNT)
        return number >= 0 && number < 0x1p64L ? tl_cell_count((guint64)number) : tl_cell_null();
    return number > -0x1p63L && number < 0x1p63L ? (TlCell){.kind = kind, .integer = (gint64)number} : tl_cell_null();
}

gboolean tl_event_column_fill(const TlColumn *base, const TlBatch *batch, TlVector *vector, GError **error)
{
    const TlBoundColumn *column = (const TlBoundColumn *)base;
    const TlReadPlan *plans = get_plans(column);
    Filling filling = {column, batch->cursor, vector};
    const TlBlock *block = filling.reader->block;
    const guint16 *rows = batch->rows;
    const guint32 *types = block->type;
    guint count = batch->count;
    SharedKey shared = find_shared_key(column, block);
    if (fill_header_column(&filling, shared, rows, count))
        return TRUE;
    memset(vector->cells, 0, count * sizeof *vector->cells);
    for (guint i = 0; i < count; i++) {
        const TlReadPlan *plan = &plans[types[rows[i]]];
        if (plan->method == READ_INTEGER) {
            fill_integer(plan, block, rows[i], &vector->cells[i]);
        } else if (plan->method == READ_OWN_VALUE && shared.first != NULL) {
            fill_shared_value(&filling, shared, rows[i], i);
        } else if (plan->method == READ_OWN_VALUE) {
            fill_own_value(&filling, rows[i], i);
        } else if (plan->method != READ_NOTHING) {
            tl_event_reader_set_row_in_batch(filling.reader, rows[i], i);
            fill_field(&filling, plan, &vector->cells[i]);
        }
    }
    TlCellKind kind = base->declared.kind;
    gboolean converts =
        column->is_declared && kind != TL_CELL_NULL && (column->fields != NULL || column->computed != NULL);
    for (TlCell *cell = vector->cells; converts && cell != vector->cells + batch->count; cell++)
        if (cell->kind != TL_CELL_NULL && (cell->kind != kind || cell->field != NULL))
            *cell = convert(&filling, cell, kind);
    tl_record_clear(&filling.record);
    return TRUE;
}
