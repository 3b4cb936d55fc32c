/* Archives that tests build event by event. */
#pragma once

#include "store/trace.h"
#include "store/write/writer.h"

typedef struct {
    char *path;
    TlWriter *writer;
    TlSink *sink;
    TlCatalog *catalog; /* with one source, of four processors */
} TlTestArchive;

TlTestArchive *tl_test_archive_new(TlWriterMode mode);

/* Removes the file too. */
void tl_test_archive_free(TlTestArchive *archive);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTestArchive, tl_test_archive_free)

/* A type that describes itself, such as "provider P\nevent 1 v0 E n:u32". */
guint32 tl_test_archive_add_type(TlTestArchive *archive, const char *layout, TlTypeFlags flags);

TlTrace *tl_test_archive_finish(TlTestArchive *archive);
