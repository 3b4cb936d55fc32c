/* The flame graph of a tree. A box is a node of the call tree, 0 being the root, and siblings are ordered by name.
 * In a comparison each stack is as wide as its larger side, so what has vanished still shows.
 * A flame never changes, and any thread may use it. */
#pragma once

#include "analysis/stacks/tree.h"

typedef struct TlFlame TlFlame;

TlFlame *tl_flame_new(TlStackTree *tree);
void tl_flame_free(TlFlame *flame);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlFlame, tl_flame_free)

TlStackTree *tl_flame_get_tree(const TlFlame *flame);

typedef struct {
    guint32 node;
    guint32 depth;
    double left; /* as fractions of the width */
    double width;
} TlFlameBox;

/* TlFlameBox, depth first: `zoom` and its callers at full width, and what is below it as far as that is at least
 * `narrowest`. The cost follows the boxes and their siblings, not the tree. */
GArray *tl_flame_lay_out(const TlFlame *flame, guint32 zoom, double narrowest);

guint32 tl_flame_get_name(const TlFlame *flame, guint32 node);
guint32 tl_flame_get_parent(const TlFlame *flame, guint32 node);

/* "NAME: 12.000 ms, 3.4%". */
char *tl_flame_dup_description(const TlFlame *flame, guint32 node);

/* Red, green and blue from 0 to 1: by the kind of frame, with the app's own code apart; in a comparison red for more
 * and blue for less. */
void tl_flame_get_colour(const TlFlame *flame, guint32 node, gboolean dark, float rgb[3]);
void tl_flame_get_name_colour(const TlStackName *name, gboolean dark, float rgb[3]);
void tl_flame_get_change_colour(double change, gboolean dark, float rgb[3]); /* from -1 to 1 */

/* The names from the root to the node, and the deepest node that such a chain leads to. */
GStrv tl_flame_dup_chain(const TlFlame *flame, guint32 node);
guint32 tl_flame_follow_chain(const TlFlame *flame, const char *const *chain);

/* The share, from 0 to 1, of the stacks that hold a name flagged in `matches`. */
double tl_flame_get_matched_share(const TlFlame *flame, const guint8 *matches);

/* Of the nodes with such a name, the next narrower than `node`, or else the widest; FALSE if there is none. */
gboolean tl_flame_find(const TlFlame *flame, const guint8 *matches, guint32 *node);
