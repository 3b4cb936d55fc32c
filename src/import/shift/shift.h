/* Moving files on the time axis, for machines whose clocks differ. A shift is written FILE=MS, as for --shift. */
#pragma once

#include "import/parts.h"
#include "store/trace.h"

/* `file` gets a new string, and may be NULL. */
gboolean tl_shift_parse(const char *text, char **file, gint64 *ns, GError **error);
char *tl_shift_dup_text(const char *file, gint64 ns);

/* The ns by which each part moves, in a new array. FILE is a path, a folder, or the end of the path of one file or
 * member. The files of an unmerged PerfView set move together. A FILE that names nothing is an error. */
gint64 *tl_shift_dup_of_parts(const char *const *shifts, const TlParts *parts, GError **error);

/* The ns by which `shifts`, which may be NULL, move a file of tl_shift_dup_file_names(). */
gint64 tl_shift_find(const char *const *shifts, const char *file);

/* Notes for Trace Info that the sources of a catalog are moved. */
void tl_shift_note(TlCatalog *catalog, gint64 ns);

/* For each source of the trace, the FILE that moves it. It may open the trace's files again. */
GStrv tl_shift_dup_file_names(TlTrace *trace, const TlTask *task);
