/* Keys. One table both binds them and lists them in the shortcuts window. */
#pragma once

#include <gtk/gtk.h>

/* A table of these ends in {0}. */
typedef struct {
    const char *title;  /* marked with N_(); NULL to leave it out of the list */
    const char *keys;   /* "<Control>f", or several with spaces between */
    const char *action; /* a detailed name, such as "events.find"; NULL if the widget handles the key itself */
} TlShortcut;

/* The keys work while the focus is inside `widget`, and win over those of the widgets around it. */
void tl_shortcuts_install(GtkWidget *widget, const TlShortcut *shortcuts);

/* One key, or several with | between, for what a table cannot say: a callback, or with GTK_PHASE_CAPTURE a key that
 * wins over the widgets inside. Takes `action`. */
void tl_shortcuts_add(GtkWidget *widget, const char *keys, GtkPropagationPhase phase, GtkShortcutAction *action);
