/* The choice of what a file may contain, for every dialog that writes one to be passed on. */
#pragma once

#include "model/catalog.h"

#include <gtk/gtk.h>

/* A drop-down list, with a sentence beneath that says what the file will contain. It starts on masked credentials. */
GtkWidget *tl_masking_choice_new(void);
TlMasking tl_masking_choice_get(GtkWidget *choice);

/* The same choice inside a file chooser. */
void tl_masking_choice_add_to_chooser(GtkFileChooser *chooser);
TlMasking tl_masking_choice_get_from_chooser(GtkFileChooser *chooser);
