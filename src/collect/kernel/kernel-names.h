/* Puts the names of the kernel's functions in the trace, each when a stack first meets it. Its addresses change with
 * every boot, so no other machine, and no later day, could find them. */
#pragma once

#include "base/cursor.h"
#include "collect/source.h"

typedef struct TlKernelNames TlKernelNames;

TlKernelNames *tl_kernel_names_new(const TlSourceContext *context, GError **error);
void tl_kernel_names_free(TlKernelNames *names);

/* `stack` is the call chain of a sample. */
void tl_kernel_names_note(TlKernelNames *names, TlCursor stack);
