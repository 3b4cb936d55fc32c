/* Parts of the sentences of findings. Each is kept with the search. */
#pragma once

#include "analysis/findings/search.h"

/* In characters. */
#define TL_FINDING_LONGEST_NAME 80
#define TL_FINDING_LONGEST_SENTENCE 300

/* Text from the trace, as tl_text_dup_line() gives it. */
const char *tl_search_format_line(TlSearch *search, const char *text, glong most);

const char *tl_search_format_count(TlSearch *search, guint64 count);

/* Unlike tl_duration_dup_text(), it uses seconds from one second on. */
const char *tl_search_format_duration(TlSearch *search, gint64 ns);

/* "4.1 of 13 s", or "640 ms of 13 s". */
const char *tl_search_format_share(TlSearch *search, gint64 part, gint64 whole);

/* Its name, with its id if the name alone does not tell which process it is. */
const char *tl_search_format_process(TlSearch *search, guint32 index);
