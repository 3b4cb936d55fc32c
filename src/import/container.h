/* Goes through the files inside a zip, tar, gzip, zstd, xz or bzip2 file, and inside those that it holds in turn.
 *
 * A member's name is only ever a label. Nothing is unpacked unless the visitor asks, and then to a nameless scratch
 * file. Nesting and the bytes unpacked are bounded. To get at a trace's other members, such as its PDBs, walk the
 * paths of tl_trace_get_origins() with tl_container_walk_path().
 */
#pragma once

#include "import/sniff.h"

/* Lent for the call. */
typedef struct {
    const char *name; /* its folders and enclosing members joined by /, and unique; "" in a merely compressed file */
    const guint8 *head;
    gsize head_size; /* as for tl_sniff() */
    TlContent content;
    gboolean encrypted; /* it then has no bytes */
    struct TlByteStream *stream;
} TlMember;

typedef struct {
    /* Gets every file that is no container itself. FALSE ends the walk, with the error or, if none is set, well. */
    gboolean (*visit)(TlMember *member, gpointer data, GError **error);

    /* May be NULL. The member or enclosing member `name` ("" for the file) could not be read to its end. The kind is
     * TL_FAULT_CUT or TL_FAULT_DAMAGED, and `detail` a phrase (base/errors.h) that names it. This follows the member's
     * visit. */
    void (*fault)(const char *name, TlFaultKind kind, const char *detail, gpointer data);
    gpointer data;
} TlContainerVisitor;

/* A file that is no container has no members. Damage is no failure: the walk goes as far as it can. */
gboolean tl_container_walk(const TlTraceFile *file, const TlContainerVisitor *visitor, const TlTask *task,
                           GError **error);

/* The same for a path. Only a regular file has members, since a pipe can be read but once. */
gboolean tl_container_walk_path(const char *path, const TlContainerVisitor *visitor, const TlTask *task,
                                GError **error);

/* Unpacks as much of the member as can be read, and returns a new descriptor, or -1. Call it at most once per visit. */
int tl_member_unpack(TlMember *member, guint64 *size, GError **error);
