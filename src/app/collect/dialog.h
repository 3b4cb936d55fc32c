/* The Collect dialog. It is not modal, and closing only hides it: a collection runs on, and the form keeps its text. */
#pragma once

#include "app/collect/sessions.h"

#define TL_TYPE_COLLECT_DIALOG (tl_collect_dialog_get_type())
G_DECLARE_FINAL_TYPE(TlCollectDialog, tl_collect_dialog, TL, COLLECT_DIALOG, AdwWindow)

TlCollectDialog *tl_collect_dialog_new(TlWindow *window, TlSessions *sessions);

/* Shows the form, or the collection that is running. `profile` is a file to fill the form from, or NULL. */
void tl_collect_dialog_present(TlCollectDialog *self, gboolean for_command, const char *profile);

/* Writes the mark that is next in its box. */
void tl_collect_dialog_mark(TlCollectDialog *self);
