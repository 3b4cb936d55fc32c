/* Finds the methods of a stack that a verdict names. */
#pragma once

#include "analysis/requests/waterfall.h"

/* Methods are without their arguments. Any may be NULL. */
typedef struct {
    const char *innermost;  /* the innermost named method in user mode */
    const char *managed;    /* the innermost managed one */
    const char *caller;     /* the innermost method of the app, unless the framework's own code runs inside that */
    const char *api;        /* the method of .NET or of a library that `caller` called */
    const char *outer;      /* the app's method that called `caller`; if there is a choice, one of another class */
    gboolean is_middleware; /* `caller` may only be waiting for the code that it passed the request to */
    guint roles;            /* a bit for the TlMethodRole of each managed method inside `caller` */
    guint all_roles;        /* and for that of each one in the stack */
    gboolean is_idle;       /* it is that of a thread that waits for work */
    gboolean is_cut;        /* its walk ended before any managed code, and before the start of the thread */
    const char **frames;    /* ends in NULL */
} TlNamedStack;

typedef struct TlStackNames TlStackNames;

/* The caller keeps a reference to the trace. `log` is NULL, or as in builder/resolved-stacks.h. */
TlStackNames *tl_stack_names_new(TlTrace *trace, GArray *log, const TlTask *task, GError **error);
void tl_stack_names_free(TlStackNames *names);

/* Lent until the next call. Its strings last as long as `names`. */
const TlNamedStack *tl_stack_names_get(TlStackNames *names, TlStackAt at);

/* The same for a GArray of TlMethodNames, innermost first. It has no `frames`. */
TlNamedStack tl_stack_names_describe(const GArray *methods);

typedef struct {
    const char *method; /* the app's, if it has one in those stacks; NULL if there are too few to tell */
    const char *api;    /* what that method mostly called, or NULL */
    guint percent;      /* of the total */
    guint64 total;
} TlHotMethod;

/* The method that has the most of a request's samples or allocations. */
TlHotMethod tl_stack_names_find_hottest(TlStackNames *names, const TlWaterfall *waterfall, const GArray *counts);

/* Whether a thread with this function in its stack is waiting for work. */
gboolean tl_frame_is_idle(const char *function);
