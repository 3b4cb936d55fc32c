/* Telling and asking the user. `widget` is anything in the window concerned, or NULL for the active one.
 * All text is plain, never markup. */
#pragma once

#include "model/catalog.h"

#include <gtk/gtk.h>

/* A passing note, such as "Saved 1,204 events". */
void tl_show_toast(GtkWidget *widget, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, with a button that opens the file unless `path` is NULL. */
void tl_show_saved_toast(GtkWidget *widget, const char *path, const char *text);

/* For TlJobKind.failed, where a failure needs only a passing note. It says nothing of a cancellation. */
void tl_show_failure_toast(gpointer widget, const GError *error, gpointer input);

/* Where file choosers start unless they are told otherwise: the current trace's folder. May be NULL. */
void tl_set_chooser_folder(const char *folder);

/* A message that stays until it is dismissed. `heading` may be NULL. */
void tl_show_error(GtkWidget *widget, const char *heading, const char *message);

/* Called only if something was chosen and `widget` is still in its window. `paths` is lent, and ends in NULL. */
typedef void (*TlChosenFunc)(GtkWidget *widget, const char *const *paths);

/* One path, which starts as `name`. The chooser has asked before giving that of an existing file. */
void tl_choose_save_path(GtkWidget *widget, const char *title, const char *name, TlChosenFunc chosen);

typedef struct {
    const char *title;
    const char *name;
    gboolean asks_masking; /* for a file that is made to be passed on: also asks what it may contain */
} TlSaveDialog;

/* The same, with data that is freed when the chooser closes. widgets/saving.h also writes the file. */
typedef void (*TlSavePathFunc)(GtkWidget *widget, const char *path, TlMasking masking, gpointer data);
void tl_choose_save_path_full(GtkWidget *widget, const TlSaveDialog *dialog, TlSavePathFunc chosen, gpointer data,
                              GDestroyNotify free_data);

/* `patterns` ("*.man", any case) are offered as `kind`, beside all files. Both may be NULL, like `folder`. */
void tl_choose_files(GtkWidget *widget, const char *title, const char *folder, const char *kind,
                     const char *const *patterns, TlChosenFunc chosen);
void tl_choose_folder(GtkWidget *widget, const char *title, TlChosenFunc chosen);
