/* Manifest templates follow Windows' FormatMessage. */
#include "model/message.h"

#include "model/message-spec.h"
#include "model/value-text.h"
#include "model/wpp/format.h"

/* An insert that the payload has no value for stays as it is written. */
static void append_insert(GString *out, const TlRecord *record, const char **text)
{
    const char *written = *text - 1;
    const TlValue *value = tl_message_get_argument(record, tl_message_take_number(text) - 1);
    TlMessageSpec spec = tl_message_spec_take(text);
    gsize start = out->len;
    if (value == NULL) {
        g_string_append_len(out, written, *text - written);
    } else if (!tl_message_spec_append_number(out, &spec, value)) {
        tl_value_append_text(out, value);
        tl_message_spec_fit_text(out, &spec, start);
    }
}

static void append_escape(GString *out, const char **text)
{
    static const char written[] = "nrtb %.!", meant[] = "\n\r\t  %.!";
    const char *found = **text != '\0' ? strchr(written, **text) : NULL;
    g_string_append_c(out, found != NULL ? meant[found - written] : '%');
    *text += found != NULL;
}

static void append_template(GString *out, const TlRecord *record)
{
    gsize start = out->len;
    for (const char *text = record->layout->message; *text != '\0' && out->len - start < TL_MAX_MESSAGE_SIZE;) {
        gsize plain = strcspn(text, "%");
        g_string_append_len(out, text, (gssize)plain);
        text += plain;
        if (*text == '\0' || *++text == '0')
            break;
        if (g_ascii_isdigit(*text))
            append_insert(out, record, &text);
        else
            append_escape(out, &text);
    }
}

gboolean tl_record_append_message(GString *out, const TlRecord *record)
{
    if (record->layout == NULL || record->layout->message == NULL)
        return FALSE;
    if (record->layout->kind == TL_KEY_MESSAGE)
        tl_wpp_append_message(out, record);
    else
        append_template(out, record);
    return TRUE;
}
