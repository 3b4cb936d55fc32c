#include "model/layout/layout-lexer.h"

#include "base/errors.h"

gboolean tl_lexer_fail(TlLexer *lexer, const char *format, ...)
{
    if (lexer->fault == NULL) {
        va_list args;
        va_start(args, format);
        lexer->fault = g_strdup_vprintf(format, args);
        va_end(args);
        lexer->fault_at = lexer->at;
    }
    return FALSE;
}

char tl_lexer_peek(TlLexer *lexer)
{
    gboolean in_comment = FALSE;
    for (const char *at = lexer->at; lexer->fault == NULL && at < lexer->end; at++) {
        in_comment = *at == '#' || (in_comment && *at != '\n');
        if (!in_comment && !g_ascii_isspace(*at)) {
            lexer->at = at;
            return *at;
        }
    }
    return '\0';
}

gboolean tl_lexer_accept(TlLexer *lexer, char sign)
{
    if (tl_lexer_peek(lexer) != sign)
        return FALSE;
    lexer->at++;
    return TRUE;
}

gboolean tl_lexer_expect(TlLexer *lexer, char sign)
{
    return tl_lexer_accept(lexer, sign) || tl_lexer_fail(lexer, _("“%c” is missing"), sign);
}

static void read_quoted(TlLexer *lexer)
{
    while (lexer->at < lexer->end && *lexer->at != '\n') {
        char c = *lexer->at++;
        if (c == '"')
            return;
        if (c == '\\' && lexer->at < lexer->end) {
            c = *lexer->at++;
            c = (char)(c == 'n' ? '\n' : c == 'r' ? '\r' : c == 't' ? '\t' : c);
        }
        g_string_append_c(lexer->word, c);
    }
    tl_lexer_fail(lexer, _("a quotation is not closed"));
}

static const char *read_word(TlLexer *lexer, const char *enders)
{
    g_string_truncate(lexer->word, 0);
    char first = tl_lexer_peek(lexer);
    if (first == '"') {
        lexer->at++;
        read_quoted(lexer);
        return lexer->word->str;
    }
    gsize size = first != '\0' ? MIN(strcspn(lexer->at, enders), (gsize)(lexer->end - lexer->at)) : 0;
    if (size == 0)
        tl_lexer_fail(lexer, _("a word is missing"));
    g_string_append_len(lexer->word, lexer->at, (gssize)size);
    lexer->at += size;
    return lexer->word->str;
}

const char *tl_lexer_word(TlLexer *lexer)
{
    return read_word(lexer, " \t\r\n\f" TL_LAYOUT_SIGNS);
}

const char *tl_lexer_name(TlLexer *lexer)
{
    return read_word(lexer, " \t\r\n\f");
}

guint64 tl_lexer_number(TlLexer *lexer, const char *word, guint64 max)
{
    gboolean negative = *word == '-' && max == G_MAXUINT64;
    const char *digits = word + negative;
    gboolean hex = g_ascii_strncasecmp(digits, "0x", 2) == 0;
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(digits + (hex ? 2 : 0), hex ? 16 : 10, 0, max, &value, NULL))
        tl_lexer_fail(lexer, _("“%s” is not a number in range"), word);
    return negative ? 0 - value : value;
}
