/* One row of the window's tree. Whoever changes one calls tl_tree_update(). */
#pragma once

#include "app/view.h"

typedef enum {
    TL_NODE_FOLDER,
    TL_NODE_TRACE, /* a file, a member of a container, or several files as one */
    TL_NODE_VIEW,
} TlNodeKind;

#define TL_TYPE_NODE (tl_node_get_type())
G_DECLARE_FINAL_TYPE(TlNode, tl_node, TL, NODE, GObject)

struct _TlNode {
    GObject parent;
    TlNodeKind kind;
    char *title;
    GStrv paths;  /* absolute; NULL for a view */
    char *member; /* or NULL */
    gint64 size;  /* of the file; -1 if not known */
    guint depth;
    gboolean expanded;
    gboolean opening;
    TlDocument *document;     /* of an open trace, and of its views */
    const TlViewInfo *view;   /* of a view */
    const TlViewInfo *stacks; /* of a table's view: the view of its stacks, which has no row of its own; or NULL */
    GPtrArray *views;         /* TlNode: what an open trace offers */
    GPtrArray *children;      /* TlNode: a folder's entries or a container's members */
};

TlNode *tl_node_new_folder(const char *path);
TlNode *tl_node_new_trace(const char *const *paths, const char *member);

gboolean tl_node_is(const TlNode *self, const char *const *paths, const char *member);

/* Makes `views` agree with the document. */
void tl_node_update_views(TlNode *self);

/* Emits "changed". */
void tl_node_changed(TlNode *self);

/* The folders and traces in a folder, as new nodes, sorted with the folders first. It blocks. */
GPtrArray *tl_node_list_folder(const char *path, const TlTask *task, GError **error);
