/* The traces within some given files, ready to import: each file itself, or its members unpacked to scratch space. */
#pragma once

#include "import/given-files.h"

typedef struct {
    TlTraceFile input; /* its name is a base name, unless it takes more to tell it from another part */
    const TlGivenFile *file;
    char *member;               /* NULL if the part is the file itself */
    const TlImporter *importer; /* NULL for a .tlark */
} TlPart;

typedef struct {
    TlFaultKind kind;
    guint part;   /* the one that it concerns, or the last before it */
    char *detail; /* a phrase */
} TlPartFault;

typedef struct {
    GPtrArray *parts;  /* TlPart; never empty */
    GPtrArray *faults; /* TlPartFault: what was wrong with the containers, or left out of them */
} TlParts;

/* `files` is lent. With `member`, only that one is taken, with the rest of its unmerged set. A file that yields no
 * trace is the error, which says what it holds instead. A copy of another part, or of its beginning, is left out with a
 * note. */
TlParts *tl_parts_gather(const GPtrArray *files, const char *member, const TlTask *task, GError **error);
void tl_parts_free(TlParts *parts);

/* These add a fault of the last part. `detail` is a phrase (base/errors.h). */
void tl_parts_add_fault(const TlParts *parts, TlFaultKind kind, const char *detail);
void tl_parts_add_error(const TlParts *parts, TlFaultKind kind, const GError *error);

/* For TlSource.origin: a hash of the file's beginning, which a copy that is cut short has too. */
TlGuid tl_part_get_origin(const TlPart *part);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlParts, tl_parts_free)
