/* Keeps the investigation of each open trace in its state file: a new note at once, and other changes within a second.
 */
#pragma once

#include "app/shell/window.h"

/* Opens the tabs that the document was restored with, and then saves its changes until it or the window closes. */
void tl_autosave_start(TlWindow *window, TlDocument *document);

/* The first of those two steps, for a document whose state has been restored again. */
void tl_autosave_open_restored_tabs(TlTabs *tabs, TlDocument *document);

/* Both save what is left, and wait for that. Call them while the tabs are still there. */
void tl_autosave_stop(TlDocument *document);
void tl_autosave_stop_all(void);

/* The document's investigation as it is now, with its tabs. A new reference. */
GVariant *tl_autosave_dup_investigation(TlDocument *document);
