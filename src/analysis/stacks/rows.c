#include "analysis/stacks/rows.h"

#include "analysis/sort.h"
#include "analysis/stacks/tree-private.h"

#include <math.h>

static guint64 make_key(const TlStackTree *tree, guint64 parent, guint32 name)
{
    const char *text = tl_stack_tree_get_name(tree, name)->text;
    return tl_hash_mix(tl_hash_mix(0, parent), tl_hash_bytes(text, strlen(text))) | 1;
}

static void add_amount(TlStackAmount *amount, const TlStackEntry *entry)
{
    amount->metric += entry->is_baseline ? -entry->metric : entry->metric;
    amount->count += entry->is_baseline ? -entry->count : entry->count;
}

static void add_exclusive(const TlStackTree *tree, guint32 node, TlStackRow *row)
{
    for (guint32 at = tree->nodes[node].first_entry; at < tl_stack_tree_get_own_end(tree, node); at++) {
        const TlStackEntry *entry = tl_stack_tree_get_entry(tree, at);
        add_amount(&row->exclusive, entry);
        row->baseline_exclusive += entry->is_baseline ? entry->metric : 0;
        if (tree->entries[at] & TL_ENTRY_FOLDED)
            add_amount(&row->folded, entry);
    }
}

static void widen(TlStackRow *row, gint64 first, gint64 last)
{
    row->first = row->first == TL_NO_TIME ? first : MIN(row->first, first);
    row->last = row->last == TL_NO_TIME ? last : MAX(row->last, last);
}

static void add_inclusive(const TlStackTree *tree, guint32 first, guint32 end, TlStackRow *row)
{
    for (guint32 at = first; at < end; at++) {
        const TlStackEntry *entry = tl_stack_tree_get_entry(tree, at);
        add_amount(&row->inclusive, entry);
        row->when[entry->bucket] += (float)(entry->is_baseline ? -entry->metric : entry->metric);
        if (entry->is_baseline)
            row->baseline_inclusive += entry->metric;
        else
            widen(row, entry->first, entry->last);
    }
}

static void merge_inclusive(TlStackRow *restrict row, const TlStackRow *restrict part)
{
    row->inclusive.metric += part->inclusive.metric;
    row->inclusive.count += part->inclusive.count;
    row->baseline_inclusive += part->baseline_inclusive;
    for (guint i = 0; i < TL_WHEN_BUCKETS; i++)
        row->when[i] += part->when[i];
    if (part->first != TL_NO_TIME)
        widen(row, part->first, part->last);
}

static int compare_sizes(double a, double b)
{
    return (fabs(a) < fabs(b)) - (fabs(a) > fabs(b));
}

static int compare_inclusive(const TlStackRow *a, const TlStackRow *b, const TlStackTree *tree)
{
    int order = compare_sizes(a->inclusive.metric, b->inclusive.metric);
    return order != 0
               ? order
               : strcmp(tl_stack_tree_get_name(tree, a->name)->text, tl_stack_tree_get_name(tree, b->name)->text);
}

static int compare_exclusive(gconstpointer one, gconstpointer other, gpointer tree)
{
    const TlStackRow *a = one, *b = other;
    int order = compare_sizes(a->exclusive.metric, b->exclusive.metric);
    return order != 0 ? order : compare_inclusive(a, b, tree);
}

/* Goes through the nodes backwards, so that each comes after those below it. `sums` holds a row for each node that
 * has some of its children done, the deepest last. A node takes over the row of its last child,
 * so most nodes cost one merge, into their name. */
GArray *tl_stack_rows_by_name(const TlStackTree *tree, const TlTask *task, GError **error)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(TlStackRow));
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(TlStackRow));
    g_autofree guint32 *row_ids = g_new0(guint32, tree->names->len);
    g_autofree guint32 *counted_to = g_new0(guint32, tree->names->len);
    g_autofree guint8 *is_outermost = g_new0(guint8, tree->n_nodes);
    guint32 n_nodes = tl_stack_tree_is_empty(tree) ? 0 : tree->n_nodes;
    for (guint32 i = 0; i < n_nodes; i++) {
        guint32 name = tree->nodes[i].name;
        is_outermost[i] = i >= counted_to[name];
        counted_to[name] = MAX(counted_to[name], tree->nodes[i].end);
        if (row_ids[name] == 0) {
            TlStackRow row = {name, .key = make_key(tree, 0, name), .first = TL_NO_TIME, .last = TL_NO_TIME};
            row_ids[name] = g_array_append_val(rows, row)->len;
        }
    }
    for (guint32 i = n_nodes; i-- > 0;) {
        const TlTreeNode *node = &tree->nodes[i];
        if (i % 65536 == 0 && !tl_task_step(task, n_nodes - i, n_nodes, error))
            return NULL;
        if (node->end == i + 1)
            g_array_append_vals(sums, &(TlStackRow){.first = TL_NO_TIME, .last = TL_NO_TIME}, 1);
        TlStackRow *sum = &g_array_index(sums, TlStackRow, sums->len - 1);
        TlStackRow *row = &g_array_index(rows, TlStackRow, row_ids[node->name] - 1);
        add_inclusive(tree, node->first_entry, tl_stack_tree_get_own_end(tree, i), sum);
        add_exclusive(tree, i, row);
        if (is_outermost[i])
            merge_inclusive(row, sum);
        if (i > 0 && node->end != tree->nodes[node->parent].end) {
            merge_inclusive(sum - 1, sum);
            g_array_set_size(sums, sums->len - 1);
        }
    }
    if (!tl_sort(rows->data, rows->len, sizeof(TlStackRow), compare_exclusive, (gpointer)tree, task, error))
        return NULL;
    return g_steal_pointer(&rows);
}

gboolean tl_stack_tree_choose_name(const TlStackTree *tree, const char *text, guint32 *name, const TlTask *task,
                                   GError **error)
{
    *name = tl_stack_tree_find_name(tree, text);
    if (*name != TL_NO_STACK_NAME)
        return TRUE;
    g_autofree guint8 *matches = tl_stack_tree_dup_matches(tree, text, error);
    g_autoptr(GArray) rows = matches != NULL ? tl_stack_rows_by_name(tree, task, error) : NULL;
    if (rows == NULL)
        return FALSE;
    double largest = -1;
    for (guint i = 0; i < rows->len; i++) {
        const TlStackRow *row = &g_array_index(rows, TlStackRow, i);
        if (matches[row->name] && ABS(row->inclusive.metric) > largest) {
            largest = ABS(row->inclusive.metric);
            *name = row->name;
        }
    }
    return *name != TL_NO_STACK_NAME ||
           tl_fail(error, TL_ERROR_USAGE, _("No frame of these stacks matches “%s”"), text);
}

/* One occurrence of a chain. */
typedef struct {
    guint32 innermost;
    guint32 tip; /* the end at which the outline grows */
} Place;

typedef struct {
    TlStackRow row;
    GArray *places; /* Place, in the order of `innermost` */
} Branch;

static void clear_branch(gpointer data)
{
    g_array_unref(((Branch *)data)->places);
}

static void sum_branch(const TlStackOutline *outline, Branch *branch)
{
    const TlStackTree *tree = outline->tree;
    guint32 counted_to = 0;
    for (guint i = 0; i < branch->places->len; i++) {
        Place place = g_array_index(branch->places, Place, i);
        const TlTreeNode *node = &tree->nodes[place.innermost];
        branch->row.has_children |= outline->direction == TL_STACK_CALLERS ? place.tip != 0 : node->end > place.tip + 1;
        add_exclusive(tree, place.innermost, &branch->row);
        if (place.innermost >= counted_to)
            add_inclusive(tree, node->first_entry, tl_stack_tree_get_entries_end(tree, place.innermost), &branch->row);
        counted_to = MAX(counted_to, node->end);
    }
}

static Branch make_branch(const TlStackTree *tree, const TlStackRow *parent, guint32 name)
{
    return (Branch){
        {name, parent ? parent->depth + 1 : 0, make_key(tree, parent ? parent->key : 0, name), .first = TL_NO_TIME,
         .last = TL_NO_TIME},
        g_array_new(FALSE, FALSE, sizeof(Place)),
    };
}

static Branch make_root_branch(const TlStackOutline *outline)
{
    const TlStackTree *tree = outline->tree;
    Branch root = make_branch(tree, NULL, outline->name);
    for (guint32 i = 0; i < tree->n_nodes && !tl_stack_tree_is_empty(tree); i++)
        if (tree->nodes[i].name == outline->name)
            g_array_append_vals(root.places, &(Place){i, i}, 1);
    sum_branch(outline, &root);
    return root;
}

static void add_place(const TlStackTree *tree, const Branch *parent, Place place, GArray *branches, TlIdMap *ids)
{
    guint32 name = tree->nodes[place.tip].name;
    if (tl_id_map_get(ids, name) == 0) {
        Branch branch = make_branch(tree, &parent->row, name);
        tl_id_map_set(ids, name, g_array_append_val(branches, branch)->len);
    }
    g_array_append_val(g_array_index(branches, Branch, tl_id_map_get(ids, name) - 1).places, place);
}

static int compare_places(gconstpointer one, gconstpointer other)
{
    const Place *a = one, *b = other;
    return (a->innermost > b->innermost) - (a->innermost < b->innermost);
}

static int compare_branches(gconstpointer a, gconstpointer b, gpointer tree)
{
    return compare_inclusive(&((const Branch *)a)->row, &((const Branch *)b)->row, tree);
}

static GArray *dup_children(const TlStackOutline *outline, const Branch *parent)
{
    const TlStackTree *tree = outline->tree;
    GArray *branches = g_array_new(FALSE, FALSE, sizeof(Branch));
    g_array_set_clear_func(branches, clear_branch);
    g_auto(TlIdMap) ids = {0};
    for (guint i = 0; i < parent->places->len; i++) {
        Place place = g_array_index(parent->places, Place, i);
        const TlTreeNode *tip = &tree->nodes[place.tip];
        if (outline->direction == TL_STACK_CALLEES) {
            for (guint32 child = place.tip + 1; child < tip->end; child = tree->nodes[child].end)
                add_place(tree, parent, (Place){child, child}, branches, &ids);
        } else if (place.tip != 0) {
            add_place(tree, parent, (Place){place.innermost, tip->parent}, branches, &ids);
        }
    }
    for (guint i = 0; i < branches->len; i++) {
        Branch *branch = &g_array_index(branches, Branch, i);
        if (outline->direction == TL_STACK_CALLEES)
            g_array_sort(branch->places, compare_places);
        sum_branch(outline, branch);
    }
    g_array_sort_with_data(branches, compare_branches, (gpointer)tree);
    return branches;
}

/* `state` is what the row has unless it has its own. Stacks have a bounded depth, and so has this recursion. */
static gboolean list_branch(const TlStackOutline *outline, Branch *branch, TlStackRowState state, GArray *rows,
                            const TlTask *task, GError **error)
{
    TlStackRow *row = &branch->row;
    if (outline->max_depth != 0)
        state = row->depth < outline->max_depth ? TL_ROW_OPEN : TL_ROW_CLOSED;
    else if (tl_id_map_get(&outline->states, row->key) != 0)
        state = tl_id_map_get(&outline->states, row->key);
    row->is_open = row->has_children && state != TL_ROW_CLOSED;
    g_array_append_vals(rows, row, 1);
    if (!row->is_open)
        return TRUE;
    if (!tl_task_check(task, error))
        return FALSE;
    g_autoptr(GArray) children = dup_children(outline, branch);
    for (guint i = 0; i < children->len; i++) {
        gboolean inherits = state == TL_ROW_OPEN_ALL || (state == TL_ROW_OPEN_HOT && i == 0);
        TlStackRowState usual = children->len == 1 ? TL_ROW_OPEN : TL_ROW_CLOSED;
        if (!list_branch(outline, &g_array_index(children, Branch, i), inherits ? state : usual, rows, task, error))
            return FALSE;
    }
    return TRUE;
}

GArray *tl_stack_outline_list(const TlStackOutline *outline, const TlTask *task, GError **error)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(TlStackRow));
    Branch root = make_root_branch(outline);
    gboolean ok = root.places->len == 0 || list_branch(outline, &root, TL_ROW_OPEN, rows, task, error);
    clear_branch(&root);
    return ok ? g_steal_pointer(&rows) : NULL;
}

typedef struct {
    TlStackOutline *outline;
    const guint8 *matches;
    guint8 *leads; /* for each node: whether there is a match beyond it, in the outline's direction */
    const GArray *path;
    gboolean is_past; /* the row to start after */
    const TlTask *task;
} Search;

static guint64 search_branch(Search *search, const Branch *branch)
{
    const TlStackRow *row = &branch->row;
    if (search->is_past && search->matches[row->name])
        return row->key;
    if (!search->is_past && row->key != g_array_index(search->path, guint64, row->depth))
        return 0;
    search->is_past |= row->depth + 1 == search->path->len;

    gboolean leads = FALSE;
    for (guint i = 0; i < branch->places->len && !leads; i++)
        leads = search->leads[g_array_index(branch->places, Place, i).tip];
    guint64 found = 0;
    if (leads && tl_task_check(search->task, NULL)) {
        g_autoptr(GArray) children = dup_children(search->outline, branch);
        for (guint i = 0; i < children->len && found == 0; i++)
            found = search_branch(search, &g_array_index(children, Branch, i));
    }
    search->is_past = TRUE;
    if (found != 0 && tl_id_map_get(&search->outline->states, row->key) < TL_ROW_OPEN)
        tl_id_map_set(&search->outline->states, row->key, TL_ROW_OPEN);
    return found;
}

gboolean tl_stack_outline_find(TlStackOutline *outline, const guint8 *matches, const GArray *path, guint64 *found,
                               const TlTask *task, GError **error)
{
    const TlStackTree *tree = outline->tree;
    g_autofree guint8 *leads = g_new0(guint8, tree->n_nodes);
    for (guint32 step = 1; step < tree->n_nodes; step++) {
        gboolean is_down = outline->direction == TL_STACK_CALLEES;
        guint32 node = is_down ? tree->n_nodes - step : step, parent = tree->nodes[node].parent;
        guint32 beyond = is_down ? node : parent;
        leads[is_down ? parent : node] |= leads[beyond] | matches[tree->nodes[beyond].name];
    }
    Search search = {outline, matches, leads, path, path->len == 0, task};
    Branch root = make_root_branch(outline);
    *found = search_branch(&search, &root);
    search.is_past = TRUE;
    if (*found == 0)
        *found = search_branch(&search, &root);
    clear_branch(&root);
    return tl_task_check(task, error);
}

int tl_stack_rows_find_parent(const GArray *rows, guint row)
{
    guint depth = g_array_index(rows, TlStackRow, row).depth;
    while (depth > 0 && row-- > 0)
        if (g_array_index(rows, TlStackRow, row).depth < depth)
            return (int)row;
    return -1;
}

GStrv tl_stack_rows_dup_chain(const TlStackTree *tree, const GArray *rows, guint index, TlStackDirection direction)
{
    guint depth = g_array_index(rows, TlStackRow, index).depth;
    GStrv chain = g_new0(char *, depth + 2);
    for (int at = (int)index; at >= 0; at = tl_stack_rows_find_parent(rows, (guint)at)) {
        const TlStackRow *row = &g_array_index(rows, TlStackRow, at);
        chain[direction == TL_STACK_CALLEES ? row->depth : depth - row->depth] =
            g_strdup(tl_stack_tree_get_name(tree, row->name)->text);
    }
    return chain;
}
