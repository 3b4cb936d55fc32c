/* Finds the async method that a task's name stands for. The compiler turns Shop.Cart.Add into the method
 * Shop.Cart+<Add>d__3.MoveNext, and .NET's task events give only "<Add>d__3", without the class. */
#pragma once

#include "symbols/code-map.h"

typedef struct TlAsyncMethods TlAsyncMethods;

/* Lends the trace's, working them out on first use. Any thread may use them. */
const TlAsyncMethods *tl_async_methods_get(TlTrace *trace, const TlTask *task, GError **error);

/* `name` is such as "<Add>d__3". NULL if the trace names no such method, or names one in several classes. */
const TlMethod *tl_async_methods_find(const TlAsyncMethods *methods, const char *name);

/* Where "<Add>d__3" starts in a function, or in a frame's whole name. NULL if that is no async method. */
const char *tl_method_find_state_machine(const char *method);

static inline gboolean tl_method_is_async(const char *method)
{
    return tl_method_find_state_machine(method) != NULL;
}
