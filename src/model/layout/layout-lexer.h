/* The words and signs of one statement of layout text, or of bindings. */
#pragma once

#include <glib.h>

/* These end a word that is not quoted. */
#define TL_LAYOUT_SIGNS "\"#:=@/,&()[]{}"

typedef struct {
    const char *at;
    const char *end;
    GString *word; /* the last one read */
    char *fault;   /* the first one; nothing more is read after it */
    const char *fault_at;
} TlLexer;

/* Always FALSE. */
gboolean tl_lexer_fail(TlLexer *lexer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The next character after spaces and comments, or 0 at the end or after a fault. */
char tl_lexer_peek(TlLexer *lexer);

/* Steps over `sign` if it is next; and the same, but a fault if it is not. */
gboolean tl_lexer_accept(TlLexer *lexer, char sign);
gboolean tl_lexer_expect(TlLexer *lexer, char sign);

/* Lends the next word until the next call; "" after a fault. A name runs up to a space, whatever signs it holds. */
const char *tl_lexer_word(TlLexer *lexer);
const char *tl_lexer_name(TlLexer *lexer);

/* `word` as a decimal or 0x number, which may be negative if `max` is G_MAXUINT64. */
guint64 tl_lexer_number(TlLexer *lexer, const char *word, guint64 max);
