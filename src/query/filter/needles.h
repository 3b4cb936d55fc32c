/* What a regular expression cannot match without: one literal run for each of its alternatives. Looking for those in
 * stored bytes rules out most events far more cheaply than decoding them. */
#pragma once

#include <glib.h>

#define TL_MAX_NEEDLES 16

typedef struct {
    char *text;  /* UTF-8, with ASCII in lower case; never empty */
    char *ascii; /* the longest stretch of it that is ASCII, which may be empty */
} TlNeedle;

typedef struct {
    guint count; /* 0 if nothing is known */
    TlNeedle needles[TL_MAX_NEEDLES];
} TlNeedles;

/* `pattern` compiles. With `words`, runs also end at every ASCII character that is no letter or digit. */
void tl_needles_init(TlNeedles *needles, const char *pattern, gboolean words);
void tl_needles_clear(TlNeedles *needles);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlNeedles, tl_needles_clear)

/* Whether some needle may lie in `text`; and in text made only of the characters of `alphabet`, in lower case. */
gboolean tl_needles_occur_in(const TlNeedles *needles, const char *text);
gboolean tl_needles_fit_alphabet(const TlNeedles *needles, const char *alphabet);

/* Whether some needle may hold this byte of UTF-8. */
gboolean tl_needles_hold(const TlNeedles *needles, char byte);

/* The first offset from `from` on where the needle's ASCII stands, in any case, as 8-bit or UTF-16 text; or `size`. */
gsize tl_needle_find(const TlNeedle *needle, const guint8 *data, gsize from, gsize size);
