/* Imports the parts of a trace, whatever their formats, into one sink. */
#pragma once

#include "base/files.h"
#include "import/parts.h"
#include "store/trace.h"

/* A format that yields nothing is a warning, or the error if that is so of all. */
gboolean tl_merge_parts(const TlParts *parts, TlSink *sink, const TlTask *task, GError **error);

/* Opens a part that is a .tlark. */
TlTrace *tl_part_open_archive(const TlPart *part, TlSchemas *schemas, const TlTask *task, GError **error);

/* What errors call the file in the cache that is being made from `given`. */
char *tl_merge_dup_index_name(const TlGivenFile *given, const TlNewFile *index);

/* Whether an error is the fault of one file, so that the others are still worth reading. */
gboolean tl_merge_blames_file(const GError *error);

/* Whether an archive among the parts may hold events that another part has too. tl_merge_parts() would then copy them
 * twice; store/overlap/overlap.h does not. */
gboolean tl_merge_may_overlap(const TlParts *parts, const TlTask *task);
