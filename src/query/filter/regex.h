/* Search patterns as users type or paste them: PCRE2 regular expressions or plain text (query/filter/pattern.h), in any
 * case, matching anywhere. Any thread may use one. */
#pragma once

#include "query/filter/query-syntax.h"

typedef struct TlRegex TlRegex;

TlRegex *tl_regex_new(const char *pattern, TlInputBox box, TlInputPlace *place, GError **error);

/* The same for a pattern that starts at byte `at` of a longer input. */
TlRegex *tl_regex_new_within(const char *pattern, const TlInput *input, gsize at, GError **error);

/* What the value of a query's ==, Contains or ~ term matches. */
TlRegex *tl_regex_new_for_term(const TlQueryNode *term, const TlInput *input, GError **error);
void tl_regex_free(TlRegex *regex);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlRegex, tl_regex_free)

/* The regular expression that the pattern was compiled to. */
const char *tl_regex_get_source(const TlRegex *regex);

/* `text` is valid UTF-8, and `size` may be -1. The effort is bounded: once a match has been given up this one and
 * all later ones say FALSE at once, so ask tl_regex_check() before trusting the answers. */
gboolean tl_regex_match(TlRegex *regex, const char *text, gssize size);

/* Fails with TL_ERROR_LIMIT if a match was given up. `regex` may be NULL. */
gboolean tl_regex_check(const TlRegex *regex, GError **error);
