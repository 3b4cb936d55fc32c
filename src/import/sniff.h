/* Tells what a file is by its first bytes. Its name plays no part. */
#pragma once

#include "import/importer.h"

typedef enum {
    TL_CONTENT_UNKNOWN,
    TL_CONTENT_OTHER,   /* known, and no recording: a program or a PDB */
    TL_CONTENT_FOREIGN, /* a recording or a container that we do not read */
    TL_CONTENT_TRACE,
    TL_CONTENT_ARCHIVE, /* a .tlark */
    TL_CONTENT_ZIP,     /* from here on, containers */
    TL_CONTENT_TAR,
    TL_CONTENT_GZIP,
    TL_CONTENT_ZSTD,
    TL_CONTENT_XZ,
    TL_CONTENT_BZIP2,
} TlContentKind;

typedef struct {
    TlContentKind kind;
    const TlImporter *importer; /* of a TRACE */
    const char *description;    /* of OTHER and FOREIGN, marked with N_(): "a pcap network capture" */
    const char *advice;         /* a sentence on what to do instead, or NULL */
} TlContent;

/* `size` is below TL_SNIFF_SIZE only for a smaller file. */
TlContent tl_sniff(const guint8 *head, gsize size);

/* The same for an open file. One that cannot be read is UNKNOWN, with errno set; errno is 0 otherwise. */
TlContent tl_sniff_file(int fd);

static inline gboolean tl_content_is_trace(const TlContent *content)
{
    return content->kind == TL_CONTENT_TRACE || content->kind == TL_CONTENT_ARCHIVE;
}

static inline gboolean tl_content_is_container(const TlContent *content)
{
    return content->kind >= TL_CONTENT_ZIP;
}

/* Fails with the sentence that says what `name` is instead of a trace. */
gboolean tl_content_refuse(const TlContent *content, const char *name, GError **error);

/* Whether the name ends as those of traces do, compressed or not. */
gboolean tl_name_suggests_trace(const char *name);

/* Whether PerfView writes `other` beside `name` before it merges them: X.kernel.etl, X.clrRundown.etl or
 * X.userHeap.etl for X.etl. */
gboolean tl_name_is_companion(const char *name, const char *other);

/* The X.etl whose companion `name` would be, or else `name` itself. */
char *tl_name_dup_main(const char *name);
