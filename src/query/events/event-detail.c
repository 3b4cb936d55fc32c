#include "query/events/event-detail.h"

#include "base/text.h"
#include "model/message.h"
#include "model/value-text.h"
#include "query/events/extensions.h"

#define BYTES_PER_LINE 16
#define MAX_ELEMENTS 1000 /* of an array of structs that get lines of their own; the array's line has them all */

#define MIN_STRING_LENGTH 4 /* of text that is shown from bytes that no field covers */
#define REST_TEXT_LABEL "_text"

#define MAX_SHOWN_BYTES 65536 /* of a value, and of the payload */
#define MAX_SHOWN_TEXT (4 * MAX_SHOWN_BYTES)
#define MAX_SHOWN_LINES 5000

static void free_line(gpointer data)
{
    TlDetailLine *line = data;
    g_free(line->label);
    g_free(line->value);
    g_free(line);
}

/* Takes `value`. */
static void add_line(GPtrArray *lines, const char *label, char *value, guint depth)
{
    g_ptr_array_add(lines, g_memdup2(&(TlDetailLine){g_strdup(label), value, depth}, sizeof(TlDetailLine)));
}

/* Takes `text`. A path on a device gets its drive letter. */
static void add_field(GPtrArray *lines, const TlEventReader *reader, const char *label, GString *text, guint depth)
{
    tl_event_reader_use_drive(reader, text, 0);
    add_line(lines, label, g_string_free(text, FALSE), depth);
}

static void add_values(GPtrArray *lines, const TlEventReader *reader, const TlValue *first, const TlValue *end,
                       gboolean elements, guint depth)
{
    guint index = 0;
    for (const TlValue *value = first; value != end && !(elements && index == MAX_ELEMENTS);
         value = tl_value_next(value), index++) {
        g_autofree char *label = elements ? g_strdup_printf("[%u]", index) : g_strdup(value->field->name);
        GString *text = g_string_new(NULL);
        tl_value_append_text(text, value);
        add_field(lines, reader, label, text, depth);
        if (value->field->type == TL_FIELD_STRUCT)
            add_values(lines, reader, value + 1, tl_value_next(value), value->kind == TL_VALUE_ARRAY, depth + 1);
    }
}

/* Any bytes can be read as some characters, so only strings that are mostly ASCII are shown. */
static gboolean add_rest_string(const GString *string, gpointer lines)
{
    gsize n_ascii = 0;
    for (gsize i = 0; i < string->len; i++)
        n_ascii += g_ascii_isprint(string->str[i]);
    if (n_ascii >= MIN_STRING_LENGTH && 2 * n_ascii > string->len)
        add_line(lines, REST_TEXT_LABEL, g_strdup(string->str), 0);
    return FALSE;
}

static void add_fields(TlEventDetail *detail, TlEventReader *reader)
{
    const TlRecord *record = tl_event_reader_decode(reader);
    add_values(detail->fields, reader, record->values, tl_record_end(record), FALSE, 0);
    if (record->rest_size > 0) {
        GString *hex = g_string_new(NULL);
        tl_text_append_hex(hex, record->rest, record->rest_size);
        add_line(detail->fields, TL_REST_FIELD_NAME, g_string_free(hex, FALSE), 0);
        tl_record_find_rest_string(record, reader->text, add_rest_string, detail->fields);
    }
    detail->cut = record->cut;
    if (record->cut)
        detail->layout_note = _("The payload does not fit its layout: it ends before the last field. If an earlier "
                                "field is missing, the values after it are under the wrong names.");
    else if (record->rest_size > 0 && record->layout != NULL)
        detail->layout_note = _("The payload does not fit its layout: it has more bytes than its fields take.");
    else if (record->rest_size > 0)
        detail->layout_note =
            _("No layout describes these bytes. Give the provider’s manifest or TMF file to Add Schemas.");
    GString *message = g_string_new(NULL);
    gboolean has_message = record->layout != NULL && tl_record_append_message(message, record);
    tl_event_reader_use_drive(reader, message, 0);
    detail->message = g_string_free(message, !has_message);
}

static void add_cell(GPtrArray *lines, const TlEventReader *reader, const char *label, const TlCell *cell)
{
    if (cell->kind == TL_CELL_NULL)
        return;
    GString *text = g_string_new(NULL);
    tl_cell_append_plain(text, cell);
    add_field(lines, reader, label, text, 0);
}

static void add_built_ins(GPtrArray *lines, TlEventReader *reader, const TlTimeStyle *style)
{
    /* No type is selected, so these loose spellings mean our columns even where a payload has a field of the name. */
    g_autofree guint8 *no_types = g_malloc0(tl_trace_get_n_types(reader->trace));
    for (guint kind = 0; kind < TL_EVENT_COLUMN_FIELD; kind++) {
        if (kind == TL_EVENT_COLUMN_REST || kind == TL_EVENT_COLUMN_MESSAGE || kind == TL_EVENT_COLUMN_PROCESS_NAME ||
            kind == TL_EVENT_COLUMN_PID)
            continue;
        const char *name = tl_event_column_get_built_in_name(kind);
        g_autofree char *loose = g_ascii_strdown(name, -1);
        g_autoptr(TlEventColumn) column = tl_event_column_find(reader->trace, loose, no_types, style);
        TlCell cell = tl_event_column_get(column, reader);
        add_cell(lines, reader, name, &cell);
    }
}

static gboolean stands_in(const TlComputedColumn *column, const TlEventReader *reader)
{
    return column->stands_in && column->applies(reader->trace, tl_event_reader_get_type(reader));
}

static void add_stand_ins(GPtrArray *lines, TlEventReader *reader)
{
    for (const TlComputedColumn *const *each = tl_query_get_extensions(reader->trace)->columns; *each != NULL; each++) {
        const TlComputedColumn *column = *each;
        if (!stands_in(column, reader))
            continue;
        gconstpointer state = column->prepare(reader->trace, NULL, NULL);
        TlCell cell = state != NULL ? column->get(state, reader) : tl_cell_null();
        add_cell(lines, reader, column->name, &cell);
    }
}

static void add_number(GPtrArray *lines, const char *label, gint64 number)
{
    if (number != -1)
        add_line(lines, label, g_strdup_printf("%" G_GINT64_FORMAT, number), 0);
}

static void add_type(GPtrArray *lines, const TlType *type)
{
    const TlEventType *stored = type->stored;
    const TlLayout *layout = type->layout;
    if (!tl_guid_is_none(&stored->guid))
        add_line(lines, "ProviderGUID", tl_guid_dup_text(&stored->guid), 0);
    add_number(lines, "EventID", stored->id);
    add_number(lines, "Opcode", type->opcode);
    add_number(lines, "Version", stored->version);
    add_number(lines, "Level", stored->level);
    if (stored->keywords != 0)
        add_line(lines, "Keywords", g_strdup_printf("0x%" G_GINT64_MODIFIER "x", stored->keywords), 0);
    add_number(lines, "PointerSize", stored->pointer_size != 0 ? (gint64)stored->pointer_size : -1);
    if (layout == NULL)
        return;
    const char *const wpp[][2] = {{"Source", layout->source},
                                  {"Function", layout->function},
                                  {"TraceLevel", layout->level},
                                  {"Flags", layout->flags}};
    for (guint i = 0; i < G_N_ELEMENTS(wpp); i++)
        if (wpp[i][1] != NULL)
            add_line(lines, wpp[i][0], g_strdup(wpp[i][1]), 0);
}

TlEventDetail *tl_event_detail_read(TlTrace *trace, guint64 position, const TlTimeStyle *style, const TlTask *task,
                                    GError **error)
{
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    if (!tl_event_reader_seek(reader, position, TL_BLOCK_ALL)) {
        tl_fail(error, TL_ERROR_DAMAGED, _("This event lies in a damaged part of the trace"));
        return NULL;
    }
    for (const TlComputedColumn *const *each = tl_query_get_extensions(reader->trace)->columns; *each != NULL; each++)
        if (stands_in(*each, reader) && (*each)->prepare(trace, task, error) == NULL)
            return NULL;
    return tl_event_detail_new(reader, style);
}

TlEventDetail *tl_event_detail_new(TlEventReader *reader, const TlTimeStyle *style)
{
    TlEventDetail *detail = g_new0(TlEventDetail, 1);
    TlEvent *event = &detail->event;
    tl_block_get_event(reader->block, reader->row, event);
    event->activity = g_memdup2(event->activity, sizeof(TlGuid));
    event->related = g_memdup2(event->related, sizeof(TlGuid));
    event->payload = g_memdup2(event->payload, event->size);

    const TlType *type = tl_trace_get_type(reader->trace, event->type);
    detail->name = g_strdup(type->name);
    detail->fields = g_ptr_array_new_with_free_func(free_line);
    detail->header = g_ptr_array_new_with_free_func(free_line);
    add_fields(detail, reader);
    add_stand_ins(detail->fields, reader);
    add_built_ins(detail->header, reader, style);
    add_type(detail->header, type);
    return detail;
}

void tl_event_detail_free(TlEventDetail *detail)
{
    if (detail == NULL)
        return;
    g_free((gpointer)detail->event.activity);
    g_free((gpointer)detail->event.related);
    g_free((gpointer)detail->event.payload);
    g_ptr_array_unref(detail->fields);
    g_ptr_array_unref(detail->header);
    g_free(detail->message);
    g_free(detail->name);
    g_free(detail);
}

static gsize shorten_text(TlEventDetail *detail, char *text)
{
    gsize size = text != NULL ? strlen(text) : 0;
    if (size <= MAX_SHOWN_BYTES)
        return size;
    detail->shortened = TRUE;
    g_strlcpy(g_utf8_find_prev_char(text, text + MAX_SHOWN_BYTES - strlen("…")), "…", sizeof "…");
    return MAX_SHOWN_BYTES;
}

void tl_event_detail_shorten(TlEventDetail *detail)
{
    gsize total = shorten_text(detail, detail->message);
    guint count = 0;
    while (count < MIN(detail->fields->len, MAX_SHOWN_LINES) && total < MAX_SHOWN_TEXT)
        total += shorten_text(detail, ((TlDetailLine *)detail->fields->pdata[count++])->value);
    detail->shortened |= count < detail->fields->len || detail->event.size > MAX_SHOWN_BYTES;
    g_ptr_array_set_size(detail->fields, (int)count);
    detail->event.size = MIN(detail->event.size, MAX_SHOWN_BYTES);
}

const char *tl_event_detail_get_shortened_note(void)
{
    return _("This event is too large to show whole. A copy or an export has all of it.");
}

char *tl_event_detail_dup_bytes(const TlEventDetail *detail)
{
    GString *out = g_string_new(NULL);
    for (gsize start = 0; start < detail->event.size; start += BYTES_PER_LINE) {
        const guint8 *bytes = detail->event.payload + start;
        gsize count = MIN(detail->event.size - start, BYTES_PER_LINE);
        g_string_append_printf(out, "%04x ", (guint)start);
        for (gsize i = 0; i < BYTES_PER_LINE; i++) {
            g_string_append(out, i < count ? " " : "   ");
            if (i < count)
                tl_text_append_hex(out, bytes + i, 1);
        }
        g_string_append(out, "  ");
        for (gsize i = 0; i < count; i++)
            g_string_append_c(out, g_ascii_isprint(bytes[i]) ? (char)bytes[i] : '.');
        g_string_append_c(out, '\n');
    }
    return g_string_free(out, FALSE);
}

static void append_line(GString *out, guint depth, const char *label, const char *value)
{
    g_string_append_printf(out, "%*s", 2 * (int)depth, "");
    tl_text_append_visible(out, label, -1);
    tl_text_append_visible(g_string_append(out, ": "), value, -1);
    g_string_append_c(out, '\n');
}

static void append_lines(GString *out, const GPtrArray *lines, guint depth)
{
    for (guint i = 0; i < lines->len; i++) {
        const TlDetailLine *line = lines->pdata[i];
        append_line(out, depth + line->depth, line->label, line->value);
    }
}

char *tl_event_detail_dup_dump(const TlEventDetail *detail)
{
    GString *out = g_string_new(NULL);
    if (detail->shortened)
        g_string_append_printf(out, "%s\n", tl_event_detail_get_shortened_note());
    append_lines(out, detail->header, 0);
    if (detail->message != NULL)
        append_line(out, 0, tl_event_column_get_built_in_name(TL_EVENT_COLUMN_MESSAGE), detail->message);
    if (detail->fields->len > 0 || detail->cut)
        g_string_append_printf(out, "%s\n", detail->cut ? _("Fields (the payload ends early):") : _("Fields:"));
    append_lines(out, detail->fields, 1);
    g_autofree char *bytes = tl_event_detail_dup_bytes(detail);
    return g_string_free(g_string_append(out, bytes), FALSE);
}
