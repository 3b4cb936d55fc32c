/* An entry with its label inside its frame. It remembers past entries between runs (Down lists them), and can mark a
 * fault at its place.
 *
 * Properties: "label", "hint" (the placeholder), "key" (under which entries are remembered) and "chars".
 * Signal: activate ()   Enter, or the choice of a past entry
 */
#pragma once

#include <gtk/gtk.h>

#define TL_TYPE_HISTORY_BOX (tl_history_box_get_type())
G_DECLARE_FINAL_TYPE(TlHistoryBox, tl_history_box, TL, HISTORY_BOX, GtkWidget)

GtkEditable *tl_history_box_get_editable(TlHistoryBox *self);
const char *tl_history_box_get_text(TlHistoryBox *self);
char *tl_history_box_dup_text(TlHistoryBox *self);                  /* NULL if it is blank */
void tl_history_box_set_text(TlHistoryBox *self, const char *text); /* may be NULL */

/* Puts the present text first among the past entries. */
void tl_history_box_remember(TlHistoryBox *self);

/* Underlines characters `start` to `end` and puts the caret there. The mark goes when the text changes. */
void tl_history_box_mark_fault(TlHistoryBox *self, guint start, guint end);
void tl_history_box_clear_fault(TlHistoryBox *self);
