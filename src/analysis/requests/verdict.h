/* A request in words. The sentences are translated, are on one line, and quote text from the trace. */
#pragma once

#include "analysis/requests/waterfall.h"

/* It names stacks, and remembers their names. One thread at a time uses it, and not the main thread. */
typedef struct TlJudge TlJudge;

/* Keeps a reference to the trace, and works out its requests if need be. */
TlJudge *tl_judge_new(TlTrace *trace, const TlTask *task, GError **error);
void tl_judge_free(TlJudge *judge);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlJudge, tl_judge_free)

/* All of it is lent until the judge's next call. */
typedef struct {
    const TlWaterfall *waterfall;
    const char *sentence;     /* "2,004 of 2,006 ms in Lookup, which usually takes 1 ms." */
    const char *advice;       /* a sentence on what to collect to learn more, or NULL. If the cause is unexplained,
                                 `sentence` says it too */
    const char *culprit;      /* the module, activity, command, URL, hot method or waiting method; or NULL */
    const char *exception;    /* "Type: message" of its last, or NULL */
    const char *const *stack; /* where it was blocked or awaited, innermost first; it ends in NULL and may be empty */
} TlVerdict;

const TlVerdict *tl_judge_get_verdict(TlJudge *judge, guint32 number, GError **error);

const TlRequests *tl_judge_get_requests(const TlJudge *judge);
