/* The stretches of time that a trace can speak about.
 *
 * A source covers the time from the start of its recording to the end, less what a circular buffer overwrote, what a
 * saved slice left out, and the gaps that the catalog lists. A machine covers what any of its sources does, and a
 * process or thread what its machine covers during its life. Rates divide by covered time, and no span is extended
 * beyond it.
 *
 *     TlCoverage coverage = tl_coverage_of_process(trace, process);
 *     gint64 covered = tl_coverage_get_time(&coverage, start, end);
 *
 * Lost events and damaged parts are losses: stretches within the covered time in which some events are missing and
 * others are not. tl_coverage_without_losses() takes them out too.
 *
 * Ranges run from `start` up to `end`, which may be G_MININT64 and G_MAXINT64.
 */
#pragma once

#include "facts/stretch.h"
#include "store/trace.h"

/* A small value that is valid as long as the trace. Its members are private. */
typedef struct {
    const GArray *stretches; /* TlStretch, in order and apart */
    const GArray *losses;    /* the same; they may reach beyond the stretches */
    const GArray *lossless;  /* the stretches without the losses */
    TlStretch limits;        /* only what lies within these counts */
} TlCoverage;

TlCoverage tl_coverage_of_trace(const TlTrace *trace);
TlCoverage tl_coverage_of_machine(const TlTrace *trace, guint32 source); /* all sources with the same `host` */
TlCoverage tl_coverage_of_process(const TlTrace *trace, guint32 process);
TlCoverage tl_coverage_of_thread(const TlTrace *trace, guint32 thread);

/* That of the sources with none of these flags, or of the whole trace if there is no such source. With TL_SOURCE_LOGS,
 * a result about a trace does not change when a server's logs are opened beside it. */
TlCoverage tl_coverage_without_sources(const TlTrace *trace, TlSourceFlags left_out);

/* From the start of the trace to its end, less the time at either end that only such sources cover. */
TlStretch tl_coverage_get_range_without(const TlTrace *trace, TlSourceFlags left_out);

/* A narrower question: when were these kinds of events recorded, of this processor, process or thread? A gap counts if
 * it lacks all of `events`. The result is not limited to a life. */
typedef struct {
    guint32 source;
    gboolean only_source; /* and not the other sources of its machine */
    TlEventKinds events;
    gint32 cpu; /* or -1 for all processors, so that a gap on any of them counts */
    guint32 process;
    guint32 thread;
    TlSourceFlags left_out; /* sources with one of these count only if there are no others */
} TlCoverageScope;

TlCoverage tl_coverage_of_scope(const TlTrace *trace, const TlCoverageScope *scope);

/* The same for a process, during its life. */
TlCoverage tl_coverage_of_process_events(const TlTrace *trace, guint32 process, TlEventKinds events);

/* What several coverages cover together. Free it with tl_coverage_clear_union(). */
TlCoverage tl_coverage_new_union(const TlCoverage *parts, guint n_parts);
void tl_coverage_add_losses_to_union(TlCoverage *coverage, const GArray *losses);
void tl_coverage_transfer_union(TlMemoFile *file, TlCoverage *coverage); /* reads into one that exists */
void tl_coverage_clear_union(TlCoverage *coverage);

/* The part of a coverage within a range, and the part in which no events were lost. */
TlCoverage tl_coverage_within(const TlCoverage *coverage, gint64 start, gint64 end);
TlCoverage tl_coverage_without_losses(const TlCoverage *coverage);

/* Lends its losses: TlStretch, in order and apart. They are not cut to the covered time. */
static inline const GArray *tl_coverage_get_losses(const TlCoverage *coverage)
{
    return coverage->losses;
}

/* The ns that are covered within a range: what a rate divides by, and how much of a span was seen. */
gint64 tl_coverage_get_time(const TlCoverage *coverage, gint64 start, gint64 end);

/* Finds the first covered stretch within a range. FALSE if there is none. To visit them all:
 *
 *     for (TlStretch part = {.end = start}; tl_coverage_find(&coverage, part.end, end, &part);)
 */
gboolean tl_coverage_find(const TlCoverage *coverage, gint64 start, gint64 end, TlStretch *part);

/* Moves the ends of `span` inwards to its first and last covered moments. FALSE, with `span` unchanged, if none of it
 * is covered. A span that began before the coverage or outlasts it is one whose start or end this moves. */
gboolean tl_coverage_clip(const TlCoverage *coverage, TlStretch *span);

/* The covered stretch that holds `time`, counting both of its ends. Something that is open at `time` and whose end is
 * not in the trace was seen until the end of this stretch. FALSE if `time` is not covered. */
gboolean tl_coverage_find_around(const TlCoverage *coverage, gint64 time, TlStretch *stretch);

/* Whether events may be missing within a range, because some of it is not covered or has losses. */
gboolean tl_coverage_has_gap(const TlCoverage *coverage, gint64 start, gint64 end);

/* The same between the first and the last covered moment of a span. */
gboolean tl_coverage_has_inner_gap(const TlCoverage *coverage, TlStretch span);

/* The same as tl_coverage_find(), for the time that both cover. */
gboolean tl_coverage_find_common(const TlCoverage *first, const TlCoverage *second, gint64 start, gint64 end,
                                 TlStretch *part);

/* Whether this is a saved selection that left out events of the type from the time and processes that it kept. */
static inline gboolean tl_coverage_lacks_type(const TlType *type)
{
    return (type->stored->flags & TL_TYPE_THINNED) != 0;
}

/* The TlStretches of the archive's blocks that have failed to load so far. That is only found out by reading them, so
 * it is not among the losses above. */
GArray *tl_coverage_dup_damaged_blocks(const TlTrace *trace);
