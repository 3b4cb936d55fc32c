/* Symbols that come as lines of text: the kernel's, and those that a JIT compiler writes for perf. */
#pragma once

#include "symbols/names.h"

/* Reads kallsyms from the descriptor's position. The names are sorted, by address, and have their modules: "kernel" for
 * its own. `text` gets the address of _text. NULL if it has no addresses, as when the kernel hides them. */
TlNames *tl_kallsyms_read(int fd, guint64 *text);

/* The module of code that only a perf map names. */
#define TL_COMPILED_MODULE "jit"

/* The name is lent. */
typedef void (*TlPerfMapFunc)(guint64 address, guint64 size, const char *name, gpointer data);

/* Reads the whole lines of a perf-PID.map from `*offset`, about `most` bytes of them, and moves the offset on. */
void tl_perf_map_read(int fd, guint64 *offset, guint64 most, TlPerfMapFunc func, gpointer data);

/* If a perf map's name is that of a .NET method, gives Namespace.Method(arguments) and its assembly. Else NULL. */
char *tl_perf_map_dup_managed(const char *name, char **assembly);
