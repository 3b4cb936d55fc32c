#include "base/text-file.h"

#include "base/errors.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#define CTRL_Z 0x1a
#define BYTE_ORDER_MARK 0xfeff
#define MAX_FILE_SIZE (256 << 20)
#define MAX_UTF8_PER_BYTE 3

/* ICU is sure of UTF-8 only once it has seen four characters outside ASCII, and a file may have just one. */
#define COPIES_TO_DETECT 4

/* NULL if there is no likely one. */
static char *dup_encoding(const guint8 *data, gsize size)
{
    g_autoptr(GString) copies = g_string_sized_new(size * COPIES_TO_DETECT);
    for (guint i = 0; i < COPIES_TO_DETECT; i++)
        g_string_append_len(copies, (const char *)data, (gssize)size);
    UErrorCode status = U_ZERO_ERROR;
    UCharsetDetector *detector = ucsdet_open(&status);
    ucsdet_setText(detector, copies->str, (int32_t)copies->len, &status);
    const UCharsetMatch *match = ucsdet_detect(detector, &status);
    char *encoding = match != NULL ? g_strdup(ucsdet_getName(match, &status)) : NULL;
    ucsdet_close(detector);
    return encoding;
}

/* Bytes that the encoding does not define become U+FFFD. */
static gboolean convert(GString *text, const char *encoding, const guint8 *data, gsize size)
{
    UErrorCode status = U_ZERO_ERROR;
    g_string_set_size(text, size * MAX_UTF8_PER_BYTE);
    int32_t length =
        ucnv_convert("UTF-8", encoding, text->str, (int32_t)text->len, (const char *)data, (int32_t)size, &status);
    g_string_truncate(text, U_SUCCESS(status) ? (gsize)length : 0);
    return U_SUCCESS(status);
}

static char *dup_plain_lines(const GString *text)
{
    GString *lines = g_string_sized_new(text->len);
    gboolean after_return = FALSE;
    for (const char *at = text->str; at < text->str + text->len; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == 0 || character == CTRL_Z || character == BYTE_ORDER_MARK)
            continue;
        if (!after_return || (character != '\n' && character != '\r'))
            g_string_append_unichar(lines, character == '\r' ? '\n' : character);
        after_return = character == '\r';
    }
    return g_string_free(lines, FALSE);
}

char *tl_text_file_to_utf8(const guint8 *data, gsize size, GError **error)
{
    if (size == 0)
        return g_strdup("");
    g_autofree char *encoding = size <= MAX_FILE_SIZE ? dup_encoding(data, size) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    if (encoding == NULL || !convert(text, encoding, data, size)) {
        tl_fail(error, TL_ERROR_FORMAT, _("it is not text in a known encoding; save it as UTF-8"));
        return NULL;
    }
    return dup_plain_lines(text);
}
