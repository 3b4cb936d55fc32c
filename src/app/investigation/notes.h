/* Writing a note, and the list of a trace's notes and marks. */
#pragma once

#include "app/shell/window.h"

/* Asks for the text of a new note on what is chosen in the view. */
void tl_notes_ask_for_new(TlView *view);

/* A menu button for the header bar, which lists the notes and marks of the trace in front. */
GtkWidget *tl_notes_button_new(TlWindow *window);
