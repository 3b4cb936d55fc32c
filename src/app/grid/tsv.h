/* Tab-separated text, as spreadsheets take it from the clipboard. */
#pragma once

#include <glib.h>

/* One cell. It is quoted if it would otherwise spill into others, and text that would run as a formula gets a leading
 * apostrophe; negative numbers do not. */
void tl_tsv_append_cell(GString *out, const char *text);
