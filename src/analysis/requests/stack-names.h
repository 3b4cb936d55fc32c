/* Finds the methods of a stack that a verdict names. */
#pragma once

#include "analysis/requests/waterfall.h"

/* Methods are without their arguments. Either may be NULL. */
typedef struct {
    const char *innermost; /* the innermost named method in user mode */
    const char *caller;    /* the innermost that is not of .NET or the system, if there is managed code */
    const char *api;       /* the method of .NET that `caller` called */
    gboolean is_idle;      /* it is that of a thread that waits for work */
    gboolean has_managed;  /* it has a managed frame with a name */
    gboolean is_in_http;   /* one of them is HttpClient's */
    gboolean is_cut;       /* its walk ended before any managed code, and before the start of the thread */
    const char **frames;   /* ends in NULL */
} TlNamedStack;

typedef struct TlStackNames TlStackNames;

/* The caller keeps a reference to the trace. */
TlStackNames *tl_stack_names_new(TlTrace *trace, const TlTask *task, GError **error);
void tl_stack_names_free(TlStackNames *names);

/* Lent until the next call. Its strings last as long as `names`. */
const TlNamedStack *tl_stack_names_get(TlStackNames *names, TlStackAt at);

/* The method that most of a request's samples were in, or NULL, and its share of them in percent. */
const char *tl_stack_names_find_hottest(TlStackNames *names, const TlWaterfall *waterfall, guint *percent);

/* Whether a thread with this function in its stack is waiting for work. */
gboolean tl_frame_is_idle(const char *function);
