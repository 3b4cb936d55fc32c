#include "import/text-file.h"

#include "base/text.h"

#include <string.h>

#define CTRL_Z 0x1a

static gboolean skip_mark(const guint8 **data, gsize *size, const char *mark)
{
    gsize length = strlen(mark);
    if (*size < length || memcmp(*data, mark, length) != 0)
        return FALSE;
    *data += length;
    *size -= length;
    return TRUE;
}

static void append_utf16(GString *out, const guint8 *data, gsize size, gboolean big_endian)
{
    g_autofree guint8 *swapped = big_endian ? g_malloc0(size + 1) : NULL;
    for (gsize i = 0; big_endian && i < (size & ~(gsize)1); i++)
        swapped[i] = data[i ^ 1];
    if (big_endian)
        data = swapped;
    size &= ~(gsize)1;
    while (size >= 2 && data[size - 1] == 0 && data[size - 2] == 0)
        size -= 2;
    tl_text_append_utf16(out, data, size);
}

static void unify_line_ends(GString *text)
{
    gsize kept = 0;
    for (gsize i = 0; i < text->len; i++) {
        if (text->str[i] != '\r')
            text->str[kept++] = text->str[i];
        else if (text->str[i + 1] != '\n' && text->str[i + 1] != '\r')
            text->str[kept++] = '\n';
    }
    while (kept > 0 && text->str[kept - 1] == CTRL_Z)
        kept--;
    g_string_truncate(text, kept);
}

char *tl_text_file_decode(const guint8 *data, gsize size)
{
    GString *text = g_string_sized_new(size);
    if (skip_mark(&data, &size, "\xff\xfe") || (size >= 2 && data[0] != 0 && data[1] == 0)) {
        append_utf16(text, data, size, FALSE);
    } else if (skip_mark(&data, &size, "\xfe\xff") || (size >= 2 && data[0] == 0 && data[1] != 0)) {
        append_utf16(text, data, size, TRUE);
    } else {
        skip_mark(&data, &size, "\xef\xbb\xbf");
        while (size > 0 && data[size - 1] == 0)
            size--;
        tl_text_append_8bit(text, data, size);
    }
    unify_line_ends(text);
    return g_string_free(text, FALSE);
}
