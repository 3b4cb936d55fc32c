#include "privacy/payload.h"

#include "base/bounds.h"
#include "base/text.h"
#include "privacy/stand-in.h"

/* Shorter runs of readable characters come about by chance among numbers. */
#define MIN_RUN 8
#define MAX_KEY_BYTES 256
#define MAX_REMEMBERED_BYTES 240

/* The last bytes of about one size that were searched, and the rules that they call for. */
typedef struct {
    gsize size;
    guint64 rules;
    guint8 bytes[MAX_REMEMBERED_BYTES];
} Remembered;

struct TlPayloadEditor {
    TlTextEditor *text_editor;
    gboolean redacts;
    TlRecord record;
    GByteArray *copy;  /* of the payload, which the record points into; edits that keep the size are made here */
    GByteArray *text;  /* one edited text */
    GByteArray *moved; /* the payload up to `moved_from`, once a text has changed its size */
    GString *key;
    const guint8 *moved_from;
    guint n_replaced;
    Remembered remembered[MAX_REMEMBERED_BYTES / 2 + 1];
};

TlPayloadEditor *tl_payload_editor_new(TlTextEditor *text_editor, gboolean redacts)
{
    TlPayloadEditor *editor = g_new(TlPayloadEditor, 1);
    *editor = (TlPayloadEditor){text_editor,
                                redacts,
                                .copy = g_byte_array_sized_new(256),
                                .text = g_byte_array_new(),
                                .moved = g_byte_array_new(),
                                .key = g_string_new(NULL)};
    return editor;
}

void tl_payload_editor_free(TlPayloadEditor *editor)
{
    tl_record_clear(&editor->record);
    g_byte_array_unref(editor->copy);
    g_byte_array_unref(editor->text);
    g_byte_array_unref(editor->moved);
    g_string_free(editor->key, TRUE);
    g_free(editor);
}

static void describe_fields(TlPayloadEditor *editor, TlPayloadType *type, const TlField *fields, guint count)
{
    for (const TlField *field = fields; count-- > 0; field++) {
        gboolean is_byte_array =
            (field->type == TL_FIELD_U8 || field->type == TL_FIELD_I8) && field->count.kind != TL_EXTENT_NONE;
        type->has_offsets |= field->count.kind == TL_EXTENT_LOC || field->count.kind == TL_EXTENT_REL;
        if (field->type == TL_FIELD_STRUCT) {
            describe_fields(editor, type, field->members, field->n_members);
        } else if (!tl_field_is_numeric(field) || is_byte_array) {
            type->has_only_numbers = FALSE;
            type->has_named_rules |= tl_text_editor_find_rules_by_name(editor->text_editor, field->name) != 0;
        }
    }
}

/* The size of a single integer of 32 or 64 bits, and 0 for any other field. */
static guint32 measure_integer(const TlField *field)
{
    if (field->count.kind != TL_EXTENT_NONE)
        return 0;
    return field->type == TL_FIELD_I32 || field->type == TL_FIELD_U32   ? 4
           : field->type == TL_FIELD_I64 || field->type == TL_FIELD_U64 ? 8
                                                                        : 0;
}

TlPayloadType tl_payload_editor_describe(TlPayloadEditor *editor, const TlLayout *layout, guint pointer_size)
{
    TlPayloadType type = {layout, pointer_size, .has_only_numbers = TRUE};
    if (layout != NULL)
        describe_fields(editor, &type, layout->fields, layout->n_fields);
    for (guint i = 0;
         layout != NULL && !type.has_offsets && i < layout->n_fields && measure_integer(&layout->fields[i]) > 0; i++)
        type.leading_size += measure_integer(&layout->fields[i]);
    type.numbers_size = type.leading_size;
    return type;
}

static guint8 *get_writable(const TlPayloadEditor *editor, const guint8 *data)
{
    return editor->copy->data + (data - editor->copy->data);
}

static void edit_in_place(TlPayloadEditor *editor, TlRawText text, guint64 rules)
{
    guint count = tl_text_editor_edit(editor->text_editor, text, rules, TRUE, g_byte_array_set_size(editor->text, 0));
    if (count > 0)
        memcpy(get_writable(editor, text.data), editor->text->data, text.size);
    editor->n_replaced += count;
}

static gboolean is_readable(const guint8 *character, guint unit)
{
    return unit == 1 ? g_ascii_isprint(*character) || g_ascii_isspace(*character)
                     : character[1] == 0 && is_readable(character, 1);
}

static void edit_runs(TlPayloadEditor *editor, TlRawText bytes, guint64 rules)
{
    gsize start = 0;
    for (gsize at = 0; at <= bytes.size; at += bytes.unit) {
        if (at + bytes.unit <= bytes.size && is_readable(bytes.data + at, bytes.unit))
            continue;
        if (at - start >= (gsize)MIN_RUN * bytes.unit)
            edit_in_place(editor, (TlRawText){bytes.data + start, at - start, bytes.unit}, rules);
        start = at + bytes.unit;
    }
}

/* Bytes that may hold text in either encoding, at any offset. */
static void edit_bytes(TlPayloadEditor *editor, const guint8 *start, const guint8 *end, guint64 rules)
{
    if (end - start < MIN_RUN || rules == 0)
        return;
    gsize size = (gsize)(end - start);
    edit_runs(editor, (TlRawText){start, size, 1}, rules);
    edit_runs(editor, (TlRawText){start, size, 2}, rules);
    edit_runs(editor, (TlRawText){start + 1, size - 1, 2}, rules);
}

static TlRawText get_text(const TlValue *value)
{
    return (TlRawText){value->data, value->size, value->kind == TL_VALUE_TEXT16 ? 2 : 1};
}

/* In a list of keys and values, such as headers, a value's name is the text before it. */
static guint64 find_rules_by_name(TlPayloadEditor *editor, const TlValue *value, const TlValue *text_before)
{
    const char *name = value->field->name;
    if (text_before == NULL || text_before->size > MAX_KEY_BYTES ||
        !(g_str_has_suffix(name, "Value") || g_str_has_suffix(name, "value")))
        return tl_text_editor_find_rules_by_name(editor->text_editor, name);
    (text_before->kind == TL_VALUE_TEXT16 ? tl_text_append_utf16 : tl_text_append_8bit)(
        g_string_truncate(editor->key, 0), text_before->data, text_before->size);
    return tl_text_editor_find_rules_by_name(editor->text_editor, editor->key->str);
}

static void edit_text(TlPayloadEditor *editor, const TlPayloadType *type, const TlValue *value, guint64 rules)
{
    const TlField *field = value->field;
    gboolean is_counted = field->type == TL_FIELD_ASTR16 || field->type == TL_FIELD_WSTR16;
    gboolean is_terminated =
        (field->type == TL_FIELD_ASTR || field->type == TL_FIELD_WSTR) && field->length.kind == TL_EXTENT_NONE;
    if (type->has_offsets || !(is_counted || is_terminated)) {
        edit_in_place(editor, get_text(value), rules);
        return;
    }
    GByteArray *text = g_byte_array_set_size(editor->text, 0);
    guint count = tl_text_editor_edit(editor->text_editor, get_text(value), rules, FALSE, text);
    if (count == 0)
        return;
    const guint8 *after = value->data + value->size;
    guint8 *prefix = is_counted ? get_writable(editor, value->data - 2) : NULL;
    gsize counted = is_counted ? (gsize)(prefix[0] | prefix[1] << 8) - value->size + text->len : 0;
    gsize unmoved = (gsize)(editor->copy->data + editor->copy->len - editor->moved_from);
    if (counted > G_MAXUINT16 || editor->moved->len + unmoved - value->size + text->len > TL_MAX_PAYLOAD) {
        edit_in_place(editor, get_text(value), rules);
        return;
    }
    if (is_counted) {
        prefix[0] = (guint8)counted;
        prefix[1] = (guint8)(counted >> 8);
    }
    g_byte_array_append(editor->moved, editor->moved_from, (guint)(value->data - editor->moved_from));
    g_byte_array_append(editor->moved, text->data, text->len);
    editor->moved_from = after;
    editor->n_replaced += count;
}

static void edit_binary(TlPayloadEditor *editor, const TlValue *value)
{
    guint8 *data = get_writable(editor, value->data);
    if (tl_stand_in_applies_to(value->field->type))
        editor->n_replaced += editor->redacts && tl_stand_in_overwrite(value->field->type, data, value->size);
    else
        editor->n_replaced += tl_text_editor_overwrite_binary(editor->text_editor, data, value->size,
                                                              find_rules_by_name(editor, value, NULL));
}

static void edit_values(TlPayloadEditor *editor, const TlPayloadType *type, guint64 rules)
{
    const TlRecord *record = &editor->record;
    const guint8 *done = editor->copy->data;
    const TlValue *text_before = NULL;
    for (const TlValue *value = record->values; value != tl_record_end(record); value++) {
        if (value->kind == TL_VALUE_BYTES && value->size > 0)
            edit_binary(editor, value);
        if (value->kind != TL_VALUE_TEXT8 && value->kind != TL_VALUE_TEXT16)
            continue;
        if (value->size > 0) {
            edit_bytes(editor, done, value->data, rules);
            edit_text(editor, type, value, rules | find_rules_by_name(editor, value, text_before));
            done = MAX(done, value->data + value->size);
        }
        text_before = value;
    }
    edit_bytes(editor, done, editor->copy->data + editor->copy->len, rules);
    /* Nothing tells what the text beyond the fields is, so it counts as a message. */
    if (record->rest_size > 0 && record->rest >= done)
        edit_bytes(editor, record->rest, record->rest + record->rest_size,
                   tl_text_editor_find_rules_by_name(editor->text_editor, "message"));
}

/* Events repeat their texts, such as a SQL command, and comparing costs less than searching. */
static guint64 find_rules_by_content(TlPayloadEditor *editor, const guint8 *data, gsize size)
{
    if (size > MAX_REMEMBERED_BYTES)
        return tl_text_editor_find_rules_by_content(editor->text_editor, data, size);
    Remembered *last = &editor->remembered[size / 2];
    if (last->size != size || memcmp(last->bytes, data, size) != 0) {
        last->size = size;
        last->rules = tl_text_editor_find_rules_by_content(editor->text_editor, data, size);
        memcpy(last->bytes, data, size);
    }
    return last->rules;
}

guint tl_payload_editor_edit(TlPayloadEditor *editor, TlPayloadType *type, TlEvent *event)
{
    guint64 rules =
        find_rules_by_content(editor, event->payload + type->leading_size, event->size - type->leading_size);
    if (rules == 0 && !type->has_named_rules &&
        !(type->has_only_numbers && type->numbers_size == type->leading_size && type->layout))
        return 0;

    g_byte_array_append(g_byte_array_set_size(editor->copy, 0), event->payload, event->size);
    tl_record_decode(&editor->record, type->layout, type->pointer_size, editor->copy->data, event->size);
    if (type->has_only_numbers) {
        type->numbers_size = MAX(type->numbers_size, event->size - (guint32)editor->record.rest_size);
        if (editor->record.rest_size == 0)
            return 0;
    }
    g_byte_array_set_size(editor->moved, 0);
    editor->moved_from = editor->copy->data;
    editor->n_replaced = 0;
    tl_text_editor_forget_secrets(editor->text_editor);
    edit_values(editor, type, rules);
    if (editor->n_replaced > 0) {
        g_byte_array_append(editor->moved, editor->moved_from,
                            (guint)(editor->copy->data + editor->copy->len - editor->moved_from));
        event->payload = editor->moved->data;
        event->size = editor->moved->len;
    }
    return editor->n_replaced;
}
