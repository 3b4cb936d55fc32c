/* A metadata row: how a stream describes one type of event. */
#pragma once

#include "base/guid.h"
#include "import/nettrace/fields.h"
#include "import/nettrace/types.h"

struct TlNettraceMetadata {
    guint32 number; /* by which the stream's events refer to it */
    char *provider;
    TlGuid guid;
    char *name; /* empty for the runtime's own events */
    gint32 id;
    guint32 version;
    gint32 level;  /* or -1 */
    gint32 opcode; /* or -1 */
    guint64 keywords;
    char *message;  /* or NULL */
    GBytes *fields; /* the field list as stored, or NULL */
    TlFieldListFormat format;
};

/* The payload of a metadata event of versions 3 to 5, and a row of version 6 without its size. NULL if damaged. */
TlNettraceMetadata *tl_nettrace_metadata_parse_event(TlCursor payload);
TlNettraceMetadata *tl_nettrace_metadata_parse_row(TlCursor row);

void tl_nettrace_metadata_free(TlNettraceMetadata *metadata);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlNettraceMetadata, tl_nettrace_metadata_free)
