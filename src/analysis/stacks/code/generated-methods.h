/* The methods that the C# compiler generates, and the names that their authors know them by.
 *
 * The compiler names what it generates after the method that holds it: <Add>d__3 is the state machine of the async
 * method Add, <Add>b__3_0 a lambda in it, <Add>g__Sum|3_0 its local function Sum, and <<Add>b__3_0>d the state machine
 * of an async lambda. Stacks have Shop.Cart+<Add>d__3.MoveNext, but task events give only <Add>d__3, without the class.
 */
#pragma once

#include "symbols/code-map.h"

/* The name of an async method's task is this, followed by the generated name. */
#define TL_ASYNC_TASK_PREFIX "Async: "

/* The name as its author knows it, without arguments: Shop.Cart.Add for Shop.Cart+<Add>d__3.MoveNext(). */
char *tl_method_dup_name(const char *function);

/* The same for a generated name, or NULL if it is none. `owner` is the class with a final dot, or empty. */
char *tl_generated_name_dup_source(const char *owner, const char *generated);

/* Finds the methods of a trace by their generated names. It is for one thread, and borrows the trace and task. */
typedef struct TlGeneratedMethods TlGeneratedMethods;

TlGeneratedMethods *tl_generated_methods_new(TlTrace *trace, const TlTask *task);
void tl_generated_methods_free(TlGeneratedMethods *methods);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlGeneratedMethods, tl_generated_methods_free)

/* Lends the process's TlMethods with this generated name, or gives NULL if there are none. */
const GPtrArray *tl_generated_methods_find(TlGeneratedMethods *methods, guint32 process, const char *generated);

/* The first of those; NULL also if they lie in several classes. */
const TlMethod *tl_generated_methods_find_only(TlGeneratedMethods *methods, guint32 process, const char *generated);

/* Where "<Add>d__3" starts in a function, or in a frame's whole name. NULL if that is no async method. */
const char *tl_method_find_state_machine(const char *method);

static inline gboolean tl_method_is_async(const char *method)
{
    return tl_method_find_state_machine(method) != NULL;
}
