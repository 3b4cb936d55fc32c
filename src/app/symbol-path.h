/* The user's symbol path, which is remembered and applies to every trace. For the main thread. */
#pragma once

#include <glib-object.h>

/* Hands what was remembered to the symbolizers, when the program starts. */
void tl_symbol_path_load(void);

/* Folders, files and URLs, with semicolons between. */
char *tl_symbol_path_dup(void);
void tl_symbol_path_set(const char *path);

/* Grows when names that were resolved earlier may be out of date: with each new path, and each call of the second. */
guint tl_symbol_path_get_age(void);
void tl_symbol_path_outdate(void);

/* Calls `changed` with the GObject `watcher`, for as long as that lasts, each time that the path is set. */
void tl_symbol_path_watch(gpointer watcher, GCallback changed);
