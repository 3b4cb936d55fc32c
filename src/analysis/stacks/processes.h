/* Which processes a stack view measures: the idle process, the one that IncPats chooses, and the baseline's own.
 *
 * Ids differ from one recording to the next. So if the baseline lacks the chosen process, its counterpart there is the
 * only process of that name, or else the only one with that name and command line. A warning says which was taken, or
 * that there is none. The request's `baseline_process` overrules this.
 */
#pragma once

#include "analysis/stacks/samples.h"

#define TL_STACK_IDLE_PATTERN "^Process*(0)"

/* What views of this kind exclude from the start: that pattern, or NULL if there is no idle process to leave out. */
const char *tl_stacks_get_idle_pattern(TlTrace *trace, TlStacksKind kind);

/* The frame of the process that a view opens on: the one with the largest share, other than the idle process. For
 * thread time, which grows with the number of threads, it is the one that used the most CPU. NULL if there is only one.
 * `processes` is from tl_stack_samples_list_processes(), and lends the frame. */
const char *tl_stacks_find_busiest_process(TlTrace *trace, const TlStackFacts *facts, const GArray *processes);

/* The process whose frame, with its id, is one of the patterns in this text of IncPats; or 0. `include` may be NULL. */
guint32 tl_stacks_find_included_process(TlTrace *trace, const char *include);

/* A process filter that takes "NAME (PID)" and no other. */
char *tl_stacks_dup_process_filter(const char *label);

/* For a process filter that takes one process of `trace` and none of that name in `baseline`: the label of its
 * counterpart there. Otherwise, or if it has none, NULL. */
char *tl_process_filter_dup_counterpart(const char *filter, TlTrace *trace, TlTrace *baseline);

/* Lends the processes of a catalog that have the name of `wanted`. */
GPtrArray *tl_stacks_list_namesakes(const TlCatalog *catalog, const TlProcess *wanted);
