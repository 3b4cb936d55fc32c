/* The text filter. An event matches if the pattern is found in its name, its process, its message or any one value of
 * its payload. A pattern with = is also tried on the Name="value" pairs, and one like 12.5 on Time MSec.
 *
 * Names and processes are tested once each. For most types the pattern's needles (query/filter/needles.h) can only come
 * from stored text, and then only events whose bytes hold one are decoded. Any thread may use a search.
 */
#pragma once

#include "query/events/event-reader.h"
#include "query/filter/input.h"

typedef struct TlTextSearch TlTextSearch;

/* A leading ! inverts the pattern. `types` flags those that will be searched. */
TlTextSearch *tl_text_search_new(TlTrace *trace, const guint8 *types, const TlInput *input, GError **error);
void tl_text_search_free(TlTextSearch *search);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTextSearch, tl_text_search_free)

/* Call it before the next. `search` may be NULL. */
gboolean tl_text_search_prepare(TlTextSearch *search, const TlTask *task, GError **error);

/* Keeps those of the `count` rows of the reader's block that match, and returns their number. */
guint tl_text_search_keep(const TlTextSearch *search, TlEventReader *reader, guint16 *rows, guint count);

/* As tl_regex_check(). `search` may be NULL. */
gboolean tl_text_search_check(const TlTextSearch *search, GError **error);

/* Whether it searches a computed column too. `search` may be NULL. */
gboolean tl_text_search_has_computed_column(const TlTextSearch *search);
