/* The inside of TlVerdictWriter, which verdict.c and wait-clauses.c share. All text that these functions give lasts
 * until the writer's next verdict. */
#pragma once

#include "analysis/requests/stack-names.h"
#include "analysis/requests/store.h"
#include "analysis/requests/verdict.h"

/* The part of a cause's time that its clause does not describe, because the thread was blocked somewhere else or the
 * request awaited another peer. */
typedef struct {
    gint64 time;       /* 0 if it is not notable */
    const char *place; /* words such as "blocked in Thread.Sleep", or NULL */
} TlOtherWaits;

struct TlVerdictWriter {
    TlTrace *trace;
    const TlRequests *requests;
    TlStackNames *names;
    TlWaterfall *waterfall;
    TlWaterfall *other; /* of the request that held it up */
    GString *sentence;
    GPtrArray *pieces; /* the strings made for the verdict at hand */
    GStrv throw_stack;
    TlVerdict verdict;
    const char *cause_clause; /* the part of the sentence that gives the cause, or NULL */
    TlOtherWaits other_waits;
    TlVerdictWriter *callee; /* for the request in the next service; NULL until it is needed */
    guint n_callers;         /* how many writers lead to this one that way */
    GError *error;           /* the first while writing the verdict */
};

#define NOTABLE_PERCENT 20 /* of a request's time */

/* Takes `piece`. */
static inline const char *tl_verdict_keep(TlVerdictWriter *writer, char *piece)
{
    g_ptr_array_add(writer->pieces, piece);
    return piece;
}

#define FORMAT(writer, ...) tl_verdict_keep(writer, g_strdup_printf(__VA_ARGS__))

/* verdict.c */

/* 2,004 or 12.3 or 0.085. */
const char *tl_verdict_format_ms(TlVerdictWriter *writer, gint64 ns);

/* Trace text on one short line. */
const char *tl_verdict_quote(TlVerdictWriter *writer, const char *text);

/* wait-clauses.c */

/* "Thread.Sleep, called from Work.Block". `inner` may be NULL. */
const char *tl_verdict_describe_call(TlVerdictWriter *writer, const char *inner, const char *outer);

/* "GET /orders/{id}". */
const char *tl_verdict_name_request(TlVerdictWriter *writer, guint32 number);

/* The clause for a cause that is some kind of wait. `share` is "300 of 302 ms". It sets the verdict's culprit. */
const char *tl_verdict_describe_wait(TlVerdictWriter *writer, const char *share);

TlOtherWaits tl_verdict_measure_other_waits(TlVerdictWriter *writer);

/* Adds what an activity mostly awaited to its clause, if the trace tells. */
const char *tl_verdict_describe_activity_await(TlVerdictWriter *writer, const char *clause);

/* The clause on who held the request up, or NULL. It sets the verdict's `blocked_by`. */
const char *tl_verdict_describe_blame(TlVerdictWriter *writer);
