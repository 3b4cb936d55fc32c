/* What is remembered between runs: one key file, $XDG_CONFIG_HOME/tracelark/settings.ini, with a group for each part
 * of the window. For the main thread. */
#pragma once

#include <gtk/gtk.h>

/* Lends the settings. Call tl_settings_changed() after writing to them, and they are saved soon, on a worker. */
GKeyFile *tl_settings_get(void);
void tl_settings_changed(void);

int tl_settings_get_int(const char *group, const char *key, int fallback);
void tl_settings_set_int(const char *group, const char *key, int value);

/* File names, which need not be UTF-8. The getter never gives NULL. */
GStrv tl_settings_dup_paths(const char *group, const char *key);
void tl_settings_set_paths(const char *group, const char *key, const char *const *paths);

/* Restores an integer or boolean property, such as a pane's "position", and remembers its changes. */
void tl_settings_bind(const char *group, const char *key, gpointer object, const char *property);

/* Saves now, when the program ends. */
void tl_settings_flush(void);
