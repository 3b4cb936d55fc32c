#include "base/text-file.h"

#include "base/errors.h"

#include <gio/gio.h>
#include <uchardet.h>

#define CTRL_Z 0x1a
#define BYTE_ORDER_MARK 0xfeff

/* uchardet is sure of UTF-8 only once it has seen six characters outside ASCII, and a file may have just one. */
#define DETECTOR_PASSES 6

static char *dup_encoding(const guint8 *data, gsize size)
{
    /* uchardet knows UTF-16 only by its byte order mark. Without the zeros it can name the letters of such text. */
    g_autoptr(GString) bytes = g_string_sized_new(size);
    for (gsize i = 0; i < size; i++)
        if (data[i] != 0)
            g_string_append_c(bytes, (char)data[i]);
    uchardet_t detector = uchardet_new();
    for (guint pass = 0; pass < DETECTOR_PASSES; pass++)
        uchardet_handle_data(detector, bytes->str, bytes->len);
    uchardet_data_end(detector);
    char *encoding = g_strdup(uchardet_get_charset(detector));
    uchardet_delete(detector);
    return encoding;
}

/* A byte that the encoding does not define is spelled \81, and a character that the end of the file cuts is left out.
 */
static GString *convert(GConverter *converter, const guint8 *data, gsize size)
{
    GString *text = g_string_sized_new(size);
    char piece[16384];
    gsize n_read, n_written;
    while (size > 0 && g_converter_convert(converter, data, size, piece, sizeof piece, G_CONVERTER_INPUT_AT_END,
                                           &n_read, &n_written, NULL) != G_CONVERTER_ERROR) {
        g_string_append_len(text, piece, (gssize)n_written);
        data += n_read;
        size -= n_read;
    }
    return text;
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
    g_autofree char *encoding = dup_encoding(data, size);
    g_autoptr(GCharsetConverter) converter =
        *encoding != '\0' ? g_charset_converter_new("UTF-8", encoding, NULL) : NULL;
    if (converter == NULL) {
        tl_fail(error, TL_ERROR_FORMAT, _("it is not text in a known encoding; save it as UTF-8"));
        return NULL;
    }
    g_charset_converter_set_use_fallback(converter, TRUE);
    g_autoptr(GString) text = convert(G_CONVERTER(converter), data, size);
    return dup_plain_lines(text);
}
