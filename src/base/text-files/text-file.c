#include "base/text-files/text-file.h"

#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#define CTRL_Z 0x1a
#define BYTE_ORDER_MARK 0xfeff
#define MAX_FILE_SIZE (256 << 20)
#define MAX_UTF8_PER_BYTE 3
#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"
#define PIECE_SIZE (256 << 10)
#define MAX_LINE_SIZE (4 << 20)
#define DETECTED_SIZE (64 << 10)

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

char *tl_text_file_dup_head(const guint8 *head, gsize size)
{
    GString *text = g_string_sized_new(size);
    for (gsize i = 0; i < size; i++)
        if (head[i] != 0 && head[i] < 0x80)
            g_string_append_c(text, (char)head[i]);
    return g_strchug(g_string_free(text, FALSE));
}

struct TlLineReader {
    int fd;
    guint64 size;
    guint64 offset;
    int read_errno;
    gboolean is_utf16;
    gboolean is_big_endian;
    char *code_page; /* NULL until a line is not UTF-8 */
    GString *text;   /* what has been read, of which `used` bytes have been returned */
    gsize used;
    GString *converted;
    gboolean lacks_line_end;
};

TlLineReader *tl_line_reader_new(int fd, guint64 size)
{
    TlLineReader reader = {fd, size, .text = g_string_new(NULL), .converted = g_string_new(NULL)};
    guint8 first[2];
    /* Without a byte order mark, the first character is taken to be ASCII. */
    if (size >= sizeof first && tl_file_read_at(fd, first, sizeof first, 0)) {
        reader.is_big_endian = (first[0] == 0xfe && first[1] == 0xff) || (first[0] == 0 && first[1] != 0);
        reader.is_utf16 =
            reader.is_big_endian || (first[0] == 0xff && first[1] == 0xfe) || (first[0] != 0 && first[1] == 0);
    }
    return g_memdup2(&reader, sizeof reader);
}

void tl_line_reader_free(TlLineReader *reader)
{
    g_free(reader->code_page);
    g_string_free(reader->text, TRUE);
    g_string_free(reader->converted, TRUE);
    g_free(reader);
}

/* Converts the `size` bytes at the end of the text, and returns how many it took: it leaves half a surrogate pair. */
static gsize convert_utf16_piece(TlLineReader *reader, gsize size)
{
    gsize kept = reader->text->len - size, n_units = size / 2;
    g_autofree guint16 *units = g_memdup2(reader->text->str + kept, size);
    for (gsize i = 0; i < n_units; i++)
        units[i] = units[i] == 0 ? '\n' : reader->is_big_endian ? GUINT16_SWAP_LE_BE(units[i]) : units[i];
    gboolean is_split = size == PIECE_SIZE && U16_IS_LEAD(units[n_units - 1]);
    tl_text_append_utf16(g_string_truncate(reader->text, kept), (const guint8 *)units, 2 * (n_units - is_split));
    return is_split ? size - 2 : size;
}

static gboolean read_piece(TlLineReader *reader)
{
    gsize size = MIN(PIECE_SIZE, reader->size - reader->offset);
    if (size == 0 || reader->read_errno != 0)
        return FALSE;
    g_string_erase(reader->text, 0, (gssize)reader->used);
    reader->used = 0;
    char *piece = tl_text_reserve(reader->text, size);
    gboolean ok = tl_file_read_at(reader->fd, piece, size, reader->offset);
    reader->read_errno = ok ? 0 : errno;
    tl_text_set_end(reader->text, ok ? piece + size : piece);
    if (ok)
        reader->offset += reader->is_utf16 ? convert_utf16_piece(reader, size) : size;
    return ok;
}

static gboolean is_ascii(const char *text, gsize size)
{
    guint64 bits = 0, word;
    for (; size >= sizeof word; size -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        bits |= word;
    }
    while (size > 0)
        bits |= (guint8)text[--size];
    return (bits & 0x8080808080808080) == 0;
}

/* The code page is told once, from this line and the text after it. */
static char *convert_line(TlLineReader *reader, char *line, gsize *length)
{
    if (reader->code_page == NULL) {
        gsize rest = (gsize)(reader->text->str + reader->text->len - line);
        g_autofree guint8 *sample = g_memdup2(line, MIN(rest, DETECTED_SIZE));
        if (*length < MIN(rest, DETECTED_SIZE))
            sample[*length] = '\n';
        reader->code_page = dup_encoding(sample, strnlen((const char *)sample, MIN(rest, DETECTED_SIZE)));
        reader->code_page = reader->code_page != NULL ? reader->code_page : g_strdup("UTF-8");
    }
    if (g_str_has_prefix(reader->code_page, "UTF") ||
        !convert(reader->converted, reader->code_page, (const guint8 *)line, *length))
        return line;
    *length = reader->converted->len;
    return reader->converted->str;
}

char *tl_line_reader_next(TlLineReader *reader, gsize *length)
{
    for (;;) {
        char *line = reader->text->str + reader->used, *limit = reader->text->str + reader->text->len;
        while (line < limit && (*line == '\n' || *line == '\r' || *line == '\0' || *line == CTRL_Z))
            line++;
        reader->used = (gsize)(line - reader->text->str);
        char *end = line + strcspn(line, "\r\n\x1a");
        if (end == limit && end - line < MAX_LINE_SIZE && read_piece(reader))
            continue;
        if (line == limit || reader->read_errno != 0)
            return NULL;
        reader->used = (gsize)(end - reader->text->str);
        reader->lacks_line_end = *end != '\r' && *end != '\n';
        *end = '\0';
        *length = (gsize)(end - line);
        if (is_ascii(line, *length))
            return line;
        for (; g_str_has_prefix(line, UTF8_BYTE_ORDER_MARK); line += strlen(UTF8_BYTE_ORDER_MARK))
            *length -= strlen(UTF8_BYTE_ORDER_MARK);
        if (*length > 0)
            return g_utf8_validate_len(line, *length, NULL) ? line : convert_line(reader, line, length);
    }
}

gboolean tl_line_reader_lacks_line_end(const TlLineReader *reader)
{
    return reader->lacks_line_end;
}

guint64 tl_line_reader_get_offset(const TlLineReader *reader)
{
    return reader->offset;
}

gboolean tl_line_reader_check(const TlLineReader *reader, const char *name, GError **error)
{
    errno = reader->read_errno;
    return errno == 0 || tl_fail_errno(error, N_("Cannot read %s"), name);
}
