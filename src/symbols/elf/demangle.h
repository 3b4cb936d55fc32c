#pragma once

#include <glib.h>

/* A symbol of C++, Rust or Visual C++ as its qualified name, without parameters, so overloads share a frame. With
 * `managed`, an NGEN symbol without its decorations. Anything else is copied. */
char *tl_demangle(const char *name, gboolean managed);
