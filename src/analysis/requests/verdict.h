/* A request in words. The sentences are translated, are on one line, and quote text from the trace. */
#pragma once

#include "analysis/requests/stack-names.h"

/* Writes verdicts, and caches the names of their stacks. Only one thread at a time may use it, and not the main one. */
typedef struct TlVerdictWriter TlVerdictWriter;

/* Keeps a reference to the trace, and works out its requests if need be. */
TlVerdictWriter *tl_verdict_writer_new(TlTrace *trace, const TlTask *task, GError **error);
void tl_verdict_writer_free(TlVerdictWriter *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlVerdictWriter, tl_verdict_writer_free)

/* All of it is lent until the writer's next call. */
typedef struct {
    const TlWaterfall *waterfall;
    const char *sentence;     /* "2,004 of 2,006 ms in Lookup, which usually takes 1 ms." */
    const char *advice;       /* a sentence on what to collect to learn more, or NULL */
    const char *culprit;      /* the module, activity, command, URL, hot method or waiting method; or NULL */
    const char *exception;    /* "Type: message" of its last, or NULL */
    const char *const *stack; /* where it was blocked or awaited, innermost first; it ends in NULL and may be empty */
    GStrv throw_stack;        /* where the exception that it failed with was thrown, innermost first; or NULL */
    guint32 blocked_by;       /* the number of the request that held it up, or 0 */
} TlVerdict;

const TlVerdict *tl_verdict_writer_write(TlVerdictWriter *writer, guint32 number, GError **error);

/* The advice to show once above a list: that of the slowest request that the trace does not explain; or NULL. Like a
 * verdict, it is work for a worker thread. */
char *tl_requests_dup_advice(TlTrace *trace, const TlTask *task);

const TlRequests *tl_verdict_writer_get_requests(const TlVerdictWriter *writer);
TlStackNames *tl_verdict_writer_get_names(const TlVerdictWriter *writer);
