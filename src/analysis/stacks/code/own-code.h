/* The one definition of an app's own code, for the flame graph's colours, Just My App and the verdicts of requests.
 *
 * Code belongs to the framework if it comes with the platform: the kernel, the system's libraries, and .NET's runtime
 * and class libraries. So do widely used .NET packages, and code outside any module. All the rest is the app's own. */
#pragma once

#include "symbols/symbolizer.h"

gboolean tl_frame_is_framework(TlSymbolizer *symbolizer, const TlFrame *frame);

/* The same for a managed method, given as Namespace.Class.Method. `module` may be NULL. */
gboolean tl_method_is_framework(const char *module, const char *method);

/* The role that data/code/dotnet-libraries.txt gives the method, or "library" if it lists it without one. NULL for a
 * method that is not listed. */
const char *tl_method_find_library_role(const char *method);
