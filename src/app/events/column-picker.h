/* The Cols popover: a searchable list of column names, picked in the order in which they are to stand.
 *
 * Signal: picked (const char *text, gboolean applies)   for the Columns box; Enter applies it, and Tab only fills it in
 */
#pragma once

#include <gtk/gtk.h>

#define TL_TYPE_COLUMN_PICKER (tl_column_picker_get_type())
G_DECLARE_FINAL_TYPE(TlColumnPicker, tl_column_picker, TL, COLUMN_PICKER, GtkPopover)

/* The columns in `picked` are selected at first, if they are offered. */
void tl_column_picker_offer(TlColumnPicker *self, const char *const *names, const char *const *picked);
