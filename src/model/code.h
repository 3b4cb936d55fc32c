/* What a trace says about the code at an address: the modules mapped, and methods named by a runtime. */
#pragma once

#include "base/timestamp.h"

/* Both kinds belong to a process of the catalog, or with process 0 to the kernel of `source`. They hold from `start`,
 * or with TL_NO_TIME from before the trace, until a later one takes their addresses. Strings may be NULL. */

typedef struct {
    guint32 source;
    guint32 process;
    gint64 start;
    guint64 address;
    guint64 size;
    guint64 file_offset;  /* of `address`, for ELF */
    const char *path;     /* on the recorded machine: never trusted as a path of this one */
    const char *build_id; /* ELF: lower-case hex. PE: the PDB's GUID and age as symbol servers spell them */
    const char *pdb_name;
} TlModule;

typedef struct {
    guint32 source;
    guint32 process;
    gint64 start;
    guint64 address;
    guint64 size;
    const char *module; /* without folder or extension */
    const char *name;   /* Namespace.Method(arguments), or a function */
    gboolean managed;

    /* If set, this is a function of the module with that build id or, for one that has none, that path, wherever and
     * whenever it is mapped. `address` is then an offset in an ELF file or from the base of a PE image. */
    const char *file;
} TlSymbol;
