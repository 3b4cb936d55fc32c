/* Trace Info: what a trace and each of its sources say about themselves. */
#pragma once

#include "analysis/info/health.h"

/* For people: the text columns `section`, `name` and `value`, all translated. The whole trace's rows come first, then
 * each source's under its file's name; a lone source shares the first section. What is not known is left out. */
TlTable *tl_info_list_facts(const TlTrace *trace);

/* For programs: one row, with the health, and with the sources and faults nested. docs/reference.md has the keys.
 * `matching_events` is all of them; a caller that has a filter sets it. */
TlTable *tl_info_summarize(const TlTrace *trace);
