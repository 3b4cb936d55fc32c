/* A tree in the formats of other tools. */
#pragma once

#include "analysis/stacks/tree.h"

typedef enum {
    /* "a;b;c 12" lines. The figure is a count, a weight, or for measured time microseconds. A comparison has two,
     * the baseline's first. */
    TL_STACK_FORMAT_FOLDED,
    TL_STACK_FORMAT_SPEEDSCOPE, /* which cannot hold a comparison */
    TL_STACK_FORMAT_SVG,        /* the flame graph */
} TlStackFormat;

typedef struct {
    TlStackTree *tree;
    TlStackFormat format;
    const char *title;
    guint32 zoom; /* for the flame graph: as in flame.h */
} TlStackExport;

/* The flame graph as an element of a web page, which gives it its font. */
void tl_stack_tree_append_flame_svg(TlStackTree *tree, GString *out);

/* `fd` is lent, and `name` stands for it in errors. */
gboolean tl_stack_export_write(const TlStackExport *export, int fd, const char *name, const TlTask *task,
                               GError **error);
