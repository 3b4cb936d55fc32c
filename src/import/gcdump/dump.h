/* Parses a .gcdump file: a GCHeapDump object in the FastSerialization format of PerfView and dotnet-gcdump. */
#pragma once

#include "base/cursor.h"
#include "base/task.h"

typedef struct {
    char *name;
    guint32 module; /* a hash of its path, or 0 */
    gint32 usual_size;
    float multiplier; /* how many objects a node stands for: 1 unless the dump is sampled */
} TlGcdumpType;

/* Starts out zeroed. It points into the file's bytes. */
typedef struct {
    GArray *types; /* TlGcdumpType */
    guint32 n_nodes;
    guint32 root;
    guint64 n_edges;
    gint64 total_size;
    TlCursor offsets; /* of each node in `nodes` */
    TlCursor nodes;

    gboolean is_64_bit;
    gint64 time;   /* in ns since 1970 by the recorder's local clock, or TL_NO_TIME */
    char *machine; /* may be NULL, like the next */
    char *process;
    gint64 pid; /* or -1 */
} TlGcdump;

typedef struct {
    guint32 number;
    guint32 type;
    gint32 size;
    guint32 n_children;
    TlCursor children;
} TlGcdumpNode;

gboolean tl_gcdump_sniff(const guint8 *head, gsize size);

/* Checks the whole file, so that the nodes of a dump that has been parsed need no further checks. */
gboolean tl_gcdump_parse(TlGcdump *dump, const guint8 *data, gsize size, GError **error);
void tl_gcdump_clear(TlGcdump *dump);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlGcdump, tl_gcdump_clear)

TlGcdumpNode tl_gcdump_get_node(const TlGcdump *dump, guint32 number);

/* The number of the node's next child. */
gint64 tl_gcdump_node_read_child(TlGcdumpNode *node);
