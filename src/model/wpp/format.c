#include "model/wpp/format.h"

#include "base/text.h"
#include "model/message-spec.h"
#include "model/value-text.h"
#include "model/wpp/status.h"

#define FIRST_ARGUMENT 10
#define TICKS_PER_MS 10000

static void append_status(GString *out, TlFieldStyle style, guint32 code)
{
    if (style == TL_STYLE_WINERROR)
        tl_text_append_uint(out, code);
    else
        g_string_append_printf(out, "0x%08x", code);
    g_string_append_c(out, '(');
    if (tl_status_append_name(out, style, code))
        g_string_append_c(out, ')');
    else
        g_string_truncate(out, out->len - 1);
}

static void append_time_delta(GString *out, gint64 ticks)
{
    guint64 ms = (ticks < 0 ? 0 - (guint64)ticks : (guint64)ticks) / TICKS_PER_MS;
    guint days = (guint)(ms / 86400000), rest = (guint)(ms % 86400000);
    g_string_append(out, ticks < 0 ? "-" : "");
    if (days > 0)
        g_string_append_printf(out, "%u~", days);
    g_string_append_printf(out, "%u:%02u:%02u.%03u", rest / 3600000, rest / 60000 % 60, rest / 1000 % 60, rest % 1000);
}

/* 0x00000001(true) */
static void append_list(GString *out, const TlValue *value)
{
    g_string_append_printf(out, "0x%08x(", (guint32)value->number);
    if (!tl_value_append_label(out, value))
        g_string_append_c(out, '?');
    g_string_append_c(out, ')');
}

/* [Read,Write]. Bits with no name follow as a number, so that none is hidden. */
static void append_set(GString *out, const TlValue *value)
{
    const TlValueMap *map = value->field->map;
    guint64 rest = value->number;
    g_string_append_c(out, '[');
    for (guint i = 0; i < map->n_entries; i++) {
        if ((rest & map->entries[i].value) == 0)
            continue;
        rest &= ~map->entries[i].value;
        g_string_append(out, map->entries[i].label);
        g_string_append(out, rest != 0 ? "," : "");
    }
    if (rest != 0)
        tl_text_append_address(out, rest);
    g_string_append_c(out, ']');
}

static void append_bytes(GString *out, const TlValue *value, char separator)
{
    for (guint32 i = 0; i < value->size; i++) {
        if (i > 0)
            g_string_append_c(out, separator);
        g_string_append_printf(out, "%02X", value->data[i]);
    }
}

/* What %s gives. The TMF reader (import/tmf/) says which field each Item type becomes. */
static void append_as_text(GString *out, const TlValue *value)
{
    const TlField *field = value->field;
    gboolean is_integer = value->kind == TL_VALUE_INT || value->kind == TL_VALUE_UINT;
    if (value->kind == TL_VALUE_BYTES && (field->type == TL_FIELD_BIN || field->type == TL_FIELD_BIN16))
        append_bytes(out, value, field->type == TL_FIELD_BIN ? ':' : ' ');
    else if (!is_integer || field->style == TL_STYLE_PLAIN || tl_value_is_due_date(value) ||
             (field->style == TL_STYLE_HEX && field->map == NULL))
        tl_value_append_text(out, value);
    else if (field->style == TL_STYLE_TIMEDELTA || field->style == TL_STYLE_WAITTIME)
        append_time_delta(out, (gint64)value->number);
    else if (field->style != TL_STYLE_HEX)
        append_status(out, field->style, (guint32)value->number);
    else if (field->map->bits)
        append_set(out, value);
    else
        append_list(out, value);
}

static void append_argument(GString *out, const TlValue *value, TlMessageSpec spec)
{
    gsize start = out->len;
    if (tl_message_spec_append_number(out, &spec, value))
        return;
    append_as_text(out, value);
    tl_message_spec_fit_text(out, &spec, start);
}

/* The digits that end a message's tag: 40 in Driver_c40. */
static const char *find_line(const char *tag)
{
    const char *digits = tag + strlen(tag);
    while (digits > tag && g_ascii_isdigit(digits[-1]))
        digits--;
    return digits;
}

/* FALSE if `name` is none of the variables that a TMF file defines. */
static gboolean append_variable(GString *out, const TlLayout *layout, const char *name)
{
    const struct {
        const char *name;
        const char *text;
    } variables[] = {
        {"FUNC", layout->function},
        {"LEVEL", layout->level},
        {"FLAGS", layout->flags},
        {"FILE", layout->source},
        {"LINE", find_line(layout->name)},
        {"COMPNAME", layout->provider},
        {"SUBCOMP", NULL},
        {"STDPREFIX", NULL},
        {"SPACE", " "},
        {"BANG", "!"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(variables); i++) {
        if (g_ascii_strcasecmp(name, variables[i].name) == 0) {
            g_string_append(out, variables[i].text != NULL ? variables[i].text : "");
            return TRUE;
        }
    }
    return FALSE;
}

typedef struct {
    GString *out;
    const TlRecord *record;
    const char *text; /* just after a % */
    guint next;       /* the argument that an insert without a number takes */
} Formatter;

/* %!FUNC! is a variable. %!STATUS! and its kin take the next argument, and name its type. */
static gboolean append_named(Formatter *formatter)
{
    const char *start = formatter->text + 1, *end = start;
    while (g_ascii_isalnum(*end) || *end == '_')
        end++;
    char name[32];
    if (*end != '!' || end == start || (gsize)(end - start) >= sizeof name)
        return FALSE;
    g_strlcpy(name, start, (gsize)(end - start) + 1);
    formatter->text = end + 1;
    if (append_variable(formatter->out, formatter->record->layout, name))
        return TRUE;

    const TlValue *value = tl_message_get_argument(formatter->record, formatter->next++);
    if (value == NULL)
        return FALSE;
    TlFieldStyle style = g_str_equal(name, "STATUS")     ? TL_STYLE_NTSTATUS
                         : g_str_equal(name, "HRESULT")  ? TL_STYLE_HRESULT
                         : g_str_equal(name, "WINERROR") ? TL_STYLE_WINERROR
                                                         : TL_STYLE_PLAIN;
    if (style != TL_STYLE_PLAIN && (value->kind == TL_VALUE_INT || value->kind == TL_VALUE_UINT))
        append_status(formatter->out, style, (guint32)value->number);
    else
        append_as_text(formatter->out, value);
    return TRUE;
}

/* Numbers below ten are parts of the prefix, of which a layout knows the module (1) and the tag (2). */
static gboolean append_numbered(Formatter *formatter)
{
    const TlLayout *layout = formatter->record->layout;
    if (*formatter->text == '0') { /* the message itself may start with a digit */
        formatter->text++;
        return TRUE;
    }
    guint number = tl_message_take_number(&formatter->text);
    TlMessageSpec spec = tl_message_spec_take(&formatter->text);
    if (number < FIRST_ARGUMENT) {
        g_string_append(formatter->out, number == 1 ? layout->provider : number == 2 ? layout->name : "");
        return TRUE;
    }
    formatter->next = number - FIRST_ARGUMENT + 1;
    const TlValue *value = tl_message_get_argument(formatter->record, number - FIRST_ARGUMENT);
    if (value != NULL)
        append_argument(formatter->out, value, spec);
    return value != NULL;
}

void tl_wpp_append_message(GString *out, const TlRecord *record)
{
    Formatter formatter = {out, record, record->layout->message};
    for (gsize start = out->len; out->len - start < TL_MAX_MESSAGE_SIZE;) {
        const char *percent = formatter.text + strcspn(formatter.text, "%");
        g_string_append_len(out, formatter.text, percent - formatter.text);
        if (*percent == '\0')
            break;
        formatter.text = percent + 1;
        if (percent[1] == '%')
            g_string_append_c(out, *formatter.text++);
        else if (!(percent[1] == '!' ? append_named(&formatter)
                                     : g_ascii_isdigit(percent[1]) && append_numbered(&formatter)))
            g_string_append_len(out, percent, formatter.text - percent);
    }
}
