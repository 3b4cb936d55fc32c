#include "analysis/heap/dominators.h"

#include "analysis/heap/large-array.h"

#define UNSEEN G_MAXUINT32
#define NODES_PER_CHECK (1 << 20)

/* A vertex is a node's number in depth-first order. The arrays from `node` on have an entry for each vertex. */
typedef struct {
    guint32 n_nodes;
    const guint32 *first_edge;
    const guint32 *edges;
    guint32 *vertex; /* of each node, or UNSEEN */
    guint32 n_vertices;
    guint32 *node;
    guint32 *ancestor;   /* at first the parent; paths are then compressed */
    guint32 *semi;       /* the semidominator */
    guint32 *least;      /* the vertex with the least `semi` on the way to `ancestor` */
    guint32 *first_back; /* in `back` */
    guint32 *back;       /* the sources of the edges that come from a later vertex */
} Search;

static void number_vertices(Search *search)
{
    guint32 *next_edge = search->semi; /* which is not needed yet */
    memset(search->vertex, 0xFF, (gsize)search->n_nodes * sizeof(guint32));
    search->vertex[0] = search->node[0] = search->ancestor[0] = next_edge[0] = 0;
    search->n_vertices = 1;
    for (guint32 at = 0; at != 0 || next_edge[0] < search->first_edge[1];) {
        if (next_edge[at] == search->first_edge[search->node[at] + 1]) {
            at = search->ancestor[at];
            continue;
        }
        guint32 target = search->edges[next_edge[at]++];
        if (search->vertex[target] != UNSEEN)
            continue;
        guint32 added = search->vertex[target] = search->n_vertices++;
        search->node[added] = target;
        search->ancestor[added] = at;
        next_edge[added] = search->first_edge[target];
        at = added;
    }
}

/* An edge from an earlier vertex only bounds the semidominator, so it need not be stored. The first call counts the
 * others, and the second stores them. */
static void sort_edges(Search *search)
{
    for (guint32 node = 0; node < search->n_nodes; node++) {
        guint32 from = search->vertex[node];
        for (guint32 edge = search->first_edge[node]; from != UNSEEN && edge < search->first_edge[node + 1]; edge++) {
            guint32 to = search->vertex[search->edges[edge]];
            if (to >= from)
                search->semi[to] = MIN(search->semi[to], from);
            else if (to != 0 && search->back == NULL)
                search->first_back[to]++;
            else if (to != 0)
                search->back[--search->first_back[to]] = from;
        }
    }
}

/* Of the vertices after `limit` on the path from `from` to the root, the one with the least semidominator. The path's
 * links are reversed on the way up, so that it can be compressed on the way down. */
static guint32 evaluate(Search *search, guint32 from, guint32 limit)
{
    guint32 *ancestor = search->ancestor, *least = search->least;
    guint32 at = from, below = 0;
    while (ancestor[at] > limit) {
        guint32 above = ancestor[at];
        ancestor[at] = below;
        below = at;
        at = above;
    }
    while (below != 0) {
        guint32 next = ancestor[below];
        if (search->semi[least[at]] < search->semi[least[below]])
            least[below] = least[at];
        ancestor[below] = ancestor[at];
        at = below;
        below = next;
    }
    return least[from];
}

/* An entry of `dominator` has three uses in turn: the head of the list of vertices that have this semidominator, the
 * link in such a list, and the result. */
static gboolean find_dominators(Search *search, guint32 *dominator, const TlTask *task, GError **error)
{
    guint32 *semi = search->semi;
    for (guint32 vertex = search->n_vertices; vertex-- > 0;) {
        if (vertex % NODES_PER_CHECK == 0 && !tl_task_check(task, error))
            return FALSE;
        for (guint32 listed = dominator[vertex], next; listed != 0; listed = next) {
            guint32 least = evaluate(search, listed, vertex);
            next = dominator[listed];
            dominator[listed] = semi[least] < vertex ? least : vertex;
        }
        for (guint32 edge = search->first_back[vertex]; edge < search->first_back[vertex + 1]; edge++) {
            guint32 least = evaluate(search, search->back[edge], vertex);
            semi[vertex] = MIN(semi[vertex], semi[least]);
        }
        dominator[vertex] = dominator[semi[vertex]];
        dominator[semi[vertex]] = vertex;
    }
    for (guint32 vertex = 1; vertex < search->n_vertices; vertex++)
        if (dominator[vertex] != semi[vertex])
            dominator[vertex] = dominator[dominator[vertex]];
    return TRUE;
}

guint32 *tl_dominators_find(guint32 n_nodes, const guint32 *first_edge, const guint32 *edges, const TlTask *task,
                            GError **error)
{
    g_autofree guint32 *vertex = TL_NEW_LARGE(guint32, n_nodes), *node = TL_NEW_LARGE(guint32, n_nodes);
    g_autofree guint32 *ancestor = TL_NEW_LARGE(guint32, n_nodes), *semi = TL_NEW_LARGE(guint32, n_nodes);
    g_autofree guint32 *first_back = TL_NEW_LARGE(guint32, (gsize)n_nodes + 1), *least = TL_NEW_LARGE(guint32, n_nodes);
    Search search = {n_nodes, first_edge, edges, vertex, 0, node, ancestor, semi, least, first_back};
    number_vertices(&search);
    for (guint32 i = 0; i < search.n_vertices; i++)
        semi[i] = least[i] = i;
    sort_edges(&search);
    for (guint32 i = 1; i <= search.n_vertices; i++)
        first_back[i] += first_back[i - 1];
    g_autofree guint32 *back = search.back = TL_NEW_LARGE(guint32, (gsize)first_back[search.n_vertices] + 1);
    sort_edges(&search);

    /* Two arrays that are no longer needed hold the dominators: first by vertex, and then by node. */
    guint32 *dominator = memset(vertex, 0, (gsize)n_nodes * sizeof(guint32));
    if (!find_dominators(&search, dominator, task, error))
        return NULL;
    memset(ancestor, 0xFF, (gsize)n_nodes * sizeof(guint32));
    for (guint32 i = 0; i < search.n_vertices; i++)
        ancestor[node[i]] = node[dominator[i]];
    return g_steal_pointer(&ancestor);
}
