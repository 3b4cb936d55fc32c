/* The modules and methods of a trace, indexed by process, address and time. It reads no file but the archive, and
 * never changes once made. */
#pragma once

#include "store/trace.h"
#include "symbols/image.h"
#include "symbols/names.h"
#include "symbols/ranges.h"

/* The addresses of a process, or of a host's kernel. */
typedef struct TlSpace {
    guint32 index;
    guint32 source;
    guint32 process; /* 0 for a kernel */
    const struct TlSpace *kernel;
    TlRanges modules; /* items index `images` */
    TlRanges methods; /* and `methods` */
    TlRanges listed;  /* likewise, from a perf map. A runtime's own events go before it */
    GArray *changes;  /* gint64: when each of its contexts but the first begins. NULL if it has one */
    gboolean has_modules;
    guint32 first_context;
    guint64 kernel_address; /* of a Linux kernel: where it began, or 0 */
} TlSpace;

typedef struct {
    const char *module; /* or NULL */
    const char *name;
    gboolean managed;
} TlMethod;

typedef struct {
    const TlCatalog *catalog;
    GPtrArray *spaces;    /* TlSpace: first a kernel for each source */
    TlSpace **of_process; /* NULL for process 0 */
    GArray *images;       /* TlImage; the first stands for memory that belongs to no file */
    GArray *methods;      /* TlMethod */
    GHashTable *stored;   /* an image's identity -> the TlNames that the trace has for it */
    GStringChunk *strings;
} TlCodeMap;

/* Lends the trace's. */
const TlCodeMap *tl_code_map_get(TlTrace *trace, const TlTask *task, GError **error);

guint32 tl_code_map_get_context(const TlCodeMap *map, guint32 source, guint32 thread, gint64 time);

/* The context's space, and a time in it. */
const TlSpace *tl_code_map_open_context(const TlCodeMap *map, guint32 context, gint64 *time);
