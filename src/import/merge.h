/* Imports the parts of a trace, whatever their formats, into one sink. */
#pragma once

#include "base/files.h"
#include "import/parts.h"
#include "store/trace.h"

/* A format that yields nothing is a warning, or the error if that is so of all. The sink has the first `n_known` parts
 * already. If the others turn out to contradict those, it fails with an error that is not for the user. */
gboolean tl_merge_parts(const TlParts *parts, guint n_known, TlSink *sink, const TlTask *task, GError **error);

/* Whether adding the other parts to `known`, which an import of the first `n_known` made, gives the same trace as
 * importing them all. */
gboolean tl_merge_can_add(const TlParts *parts, guint n_known, const TlCatalog *known);

/* Names the machines of logs as tl_merge_parts() does, for parts that came into the sink by another way. */
void tl_merge_name_machines(const TlParts *parts, TlSink *sink);

/* Opens a part that is a .tlark. */
TlTrace *tl_part_open_archive(const TlPart *part, TlSchemas *schemas, const TlTask *task, GError **error);

/* What errors call the file in the cache that is being made from `given`. */
char *tl_merge_dup_index_name(const TlGivenFile *given, const TlNewFile *index);

/* Whether an error is the fault of one file, so that the others are still worth reading. */
gboolean tl_merge_blames_file(const GError *error);

/* Whether the parts must be merged by store/overlap/overlap.h and not by tl_merge_parts(): an archive among them may
 * hold events that another part has too, or has derived values. */
gboolean tl_merge_needs_overlap(const TlParts *parts, const TlTask *task);
