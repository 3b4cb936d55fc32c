/* What is remembered between runs. The keys are in data/org.tracelark.Tracelark.gschema.xml. For the main thread. */
#pragma once

#include <gtk/gtk.h>

/* Call it once, before the others. FALSE if the schema is in neither `schema_folder` nor the system's folders. */
gboolean tl_settings_load(const char *schema_folder);

/* Lends the settings. Changes are saved half a second later, or by tl_settings_flush(). */
GSettings *tl_settings_get(void);
void tl_settings_flush(void);

/* For keys of type "ay" and "aay". The getters never give NULL. */
char *tl_settings_dup_path(const char *key);
void tl_settings_set_path(const char *key, const char *path);
GStrv tl_settings_dup_paths(const char *key);
void tl_settings_set_paths(const char *key, const char *const *paths);

/* For keys of type "a{sas}", which hold lists by name. The getter never gives NULL; setting NULL removes the list. */
GStrv tl_settings_dup_list(const char *key, const char *name);
void tl_settings_set_list(const char *key, const char *name, const char *const *list);

/* The size of a part of a view, or whether it is shown. All are entries of the key "layout", so a new view needs no
 * change to the schema. */
int tl_settings_get_int(const char *view, const char *part, int fallback);
void tl_settings_set_int(const char *view, const char *part, int value);

/* Restores an integer or boolean property, such as a pane's "position", from the layout, and remembers its changes. */
void tl_settings_bind(const char *view, const char *part, gpointer object, const char *property);

/* Copies $XDG_CONFIG_HOME/tracelark/settings.ini, where release 0.1.0 kept everything, into the settings. It does so
 * only once, and does not change the file. */
void tl_settings_migrate(void);
