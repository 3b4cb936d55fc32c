/* The user's investigations, a file for each trace under $XDG_STATE_HOME/tracelark/investigations.
 *
 * A file is named by a hash of which recordings the trace holds, so it is found again when the trace has been moved,
 * renamed or imported anew. These functions block.
 */
#pragma once

#include "query/save/investigation.h"

gboolean tl_state_file_exists(const TlTrace *trace);

/* The user's investigation, or else the one that the trace carries, resolved; or NULL. `error` is set if something
 * damaged was ignored, even if there is a result. A damaged file is renamed, so that no later write replaces it. */
GVariant *tl_state_file_load(TlTrace *trace, GError **error);

/* The same recording may be open twice. So the file keeps those of its notes whose tl_note_dup_identity() is not among
 * `known_notes`. Nothing is written once the task is cancelled. */
gboolean tl_state_file_save(TlTrace *trace, GVariant *investigation, const char *const *known_notes, const TlTask *task,
                            GError **error);

char *tl_note_dup_identity(GVariant *packed);
