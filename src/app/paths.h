/* File names as people read and type them. */
#pragma once

#include <glib.h>

/* A path for people, with ~ for the home folder. */
char *tl_path_dup_display(const char *path);

/* The reverse: the absolute path for what the user typed, which may be relative to `folder`. */
char *tl_path_dup_typed(const char *text, const char *folder);
