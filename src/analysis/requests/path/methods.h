/* Tells the app's methods from those of .NET and of libraries, and finds the method that a task's name stands for. */
#pragma once

#include "analysis/requests/store.h"
#include "analysis/stacks/code/generated-methods.h"

/* `function` is a managed method as stacks have it, with its arguments. */
TlMethodRole tl_method_find_role(const char *function);

typedef enum {
    TL_TASK_METHOD,   /* an async method, or the delegate of Task.Run */
    TL_TASK_DELAY,    /* Task.Delay */
    TL_TASK_COMBINED, /* Task.WhenAll or Task.WhenAny */
    TL_TASK_OTHER,
} TlTaskKind;

typedef struct {
    TlTaskKind kind;
    TlMethodName method; /* its name is interned */
} TlTaskName;

typedef struct TlTaskNames TlTaskNames;

TlTaskNames *tl_task_names_new(TlTrace *trace, TlRequests *requests, const TlTask *task);
void tl_task_names_free(TlTaskNames *names);

/* The number, from 1, of what the task library calls a task, such as "Async: <Add>d__3". That lacks the class, which
 * comes from the methods that the trace lists for the process. */
guint32 tl_task_names_add(TlTaskNames *names, guint32 process, const TlValue *operation);

/* Number 0 gives a method without a name. Lent until the next tl_task_names_add(). */
const TlTaskName *tl_task_names_get(const TlTaskNames *names, guint32 number);
