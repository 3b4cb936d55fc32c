/* Saves a set of events as an archive that stands alone (store/copy.h says what it holds). */
#pragma once

#include "privacy/masker.h"
#include "query/rows/row-set.h"

/* Only its owner can read the file. It appears whole or not at all, and without `overwrite` an existing one is
 * G_IO_ERROR_EXISTS. It carries `investigation` (investigation.h) or, if that is NULL, the one that the trace does. */
gboolean tl_save_rows(TlRowSet *rows, GVariant *investigation, const char *path, gboolean overwrite, TlMasker *masker,
                      const TlTask *task, GError **error);

/* The whole trace, masked, in a scratch file that goes with the result. */
TlTrace *tl_save_masked_copy(TlTrace *trace, GVariant *investigation, TlMasker *masker, const TlTask *task,
                             GError **error);
