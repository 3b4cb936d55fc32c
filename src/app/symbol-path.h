/* The user's symbol path, which is remembered and applies to every trace. For the main thread. */
#pragma once

#include <glib-object.h>

/* Hands what was remembered to the symbolizers, when the program starts. */
void tl_symbol_path_load(void);

/* Folders, files and URLs, with semicolons between. */
char *tl_symbol_path_dup(void);
void tl_symbol_path_set(const char *path);

/* Makes the symbolizers of all traces search again, as a new path does. */
void tl_symbol_path_apply(void);

/* Calls `changed` with the GObject `watcher`, for as long as that lasts, each time that the path is set. */
void tl_symbol_path_watch(gpointer watcher, GCallback changed);
