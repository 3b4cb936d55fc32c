/* The names that belong to files: those that the trace stores and, for the rest, those of symbol files and perf maps,
 * which are read when first needed. For one thread at a time. Names are as stored, and last as long as it does. */
#pragma once

#include "model/sink.h"
#include "symbols/code-map.h"
#include "symbols/finder.h"
#include "symbols/symbolizer.h"

typedef struct TlFileNames TlFileNames;

/* `keep` is as for tl_symbolizer_new(). */
TlFileNames *tl_file_names_new(const TlCodeMap *map, const char *const *origins, TlSink *keep);
void tl_file_names_free(TlFileNames *files);

const char *tl_file_names_find(TlFileNames *files, guint32 file, guint64 offset);
const char *tl_file_names_find_compiled(TlFileNames *files, const TlSpace *space, guint64 address);

const TlFound *tl_file_names_get_found(const TlFileNames *files, guint32 file);
TlCodeFile tl_file_names_describe(const TlFileNames *files, guint32 file);
GStrv tl_file_names_dup_refusals(const TlFileNames *files);
