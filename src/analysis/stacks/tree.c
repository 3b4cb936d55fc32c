#include "analysis/stacks/code/generated-methods.h"
#include "analysis/stacks/tree-private.h"
#include "query/filter/regex.h"

#include <math.h>

/* A place is a path of the tree being built, with TL_ENTRY_FOLDED if frames were folded into its end; or else this. */
#define DROPPED G_MAXUINT32
#define PATHS_PER_CHECK 65536

typedef struct {
    gboolean is_known;
    gboolean is_folded;
    gboolean is_excluded;
    guint32 included;
    guint32 name;
} Rule;

static TlTreeName *get_name(const TlStackTree *tree, guint32 name)
{
    return &g_array_index(tree->names, TlTreeName, name);
}

/* The text of `name` must last. */
static guint32 add_name(TlStackTree *tree, TlStackName name)
{
    guint32 id = tl_stack_tree_find_name(tree, name.text);
    /* A group that is called like the root is still not the root. */
    if (id == 0) {
        name.text = "(" TL_STACK_ROOT ")";
        return add_name(tree, name);
    }
    if (id != TL_NO_STACK_NAME)
        return id;
    g_array_append_vals(tree->names, &(TlTreeName){name}, 1);
    g_hash_table_insert(tree->name_ids, (gpointer)name.text, GUINT_TO_POINTER(tree->names->len));
    return tree->names->len - 1;
}

static gboolean make_rule(TlStackTree *tree, const TlStackPatterns *patterns, guint32 id, Rule *rule, GError **error)
{
    const TlStackFrame *frame = tl_stack_samples_get_frame(tree->samples, id);
    g_auto(TlFrameTreatment) treatment = {0};
    if (!tl_stack_patterns_match(patterns, frame->name, frame->full_name, frame->is_framework, &treatment, error))
        return FALSE;
    *rule = (Rule){TRUE, treatment.is_folded, treatment.is_excluded, treatment.included};
    TlStackName name = {frame->name, frame->name, frame->module, frame->kind, frame->is_framework};
    if (treatment.group == NULL) {
        rule->name = add_name(tree, name);
        if (frame->kind == TL_STACK_FRAME_UNRESOLVED)
            get_name(tree, rule->name)->group = rule->name;
        return TRUE;
    }
    const char *text = g_string_chunk_insert_const(tree->strings, treatment.group);
    guint32 group = add_name(tree, (TlStackName){text, NULL, frame->module, frame->kind, frame->is_framework});
    if (g_strcmp0(get_name(tree, group)->name.module, frame->module) != 0)
        get_name(tree, group)->name = (TlStackName){get_name(tree, group)->name.text};
    name.text = g_string_chunk_insert_const(tree->strings, treatment.name);
    rule->name = add_name(tree, name);
    get_name(tree, rule->name)->group = group;
    return TRUE;
}

static guint32 descend(const TlStackTree *tree, TlPaths *paths, guint32 place, guint32 name, gboolean is_folded)
{
    guint32 path = place & ~TL_ENTRY_FOLDED, group = get_name(tree, name)->group;
    if (is_folded)
        return path | TL_ENTRY_FOLDED;
    if (group != 0 && group == get_name(tree, paths->nodes[path].label)->group)
        return path;
    return tl_paths_extend(paths, path, name);
}

/* Sets the flag of every path that is, or leads to, the path of an entry that is not dropped. */
static guint8 *dup_needed(const TlStackSamples *samples, const guint32 *places)
{
    guint8 *needed = g_new0(guint8, samples->paths.count);
    for (guint i = 0; i < samples->entries->len; i++)
        if (places[i] != DROPPED)
            needed[g_array_index(samples->entries, TlStackEntry, i).path] = TRUE;
    for (guint32 i = samples->paths.count - 1; i > 0; i--)
        needed[samples->paths.nodes[i].parent] |= needed[i];
    return needed;
}

/* Makes the rules of the frames in use, and drops the entries that IncPats and ExcPats do not let through. */
static gboolean choose_entries(TlStackTree *tree, const TlStackPatterns *patterns, Rule *rules, guint32 *places,
                               const TlTask *task, GError **error)
{
    const TlStackSamples *samples = tree->samples;
    g_autofree guint8 *is_open = dup_needed(samples, places);
    guint32 required = tl_stack_patterns_get_required(patterns);
    g_autofree guint32 *included = required != 0 ? g_new0(guint32, samples->paths.count) : NULL;
    for (guint32 i = 1; i < samples->paths.count; i++) {
        TlPathNode node = samples->paths.nodes[i];
        Rule *rule = &rules[node.label];
        is_open[i] &= is_open[node.parent];
        if (!is_open[i])
            continue;
        if (!rule->is_known && !(tl_task_check(task, error) && make_rule(tree, patterns, node.label, rule, error)))
            return FALSE;
        is_open[i] = !rule->is_excluded;
        if (included != NULL)
            included[i] = included[node.parent] | rule->included;
    }
    for (guint i = 0; i < samples->entries->len; i++) {
        guint32 path = g_array_index(samples->entries, TlStackEntry, i).path;
        if (!is_open[path] || (included != NULL && included[path] != required))
            places[i] = DROPPED;
    }
    return TRUE;
}

static gboolean apply_rules(TlStackTree *tree, const Rule *rules, TlPaths *paths, guint32 *places, const TlTask *task,
                            GError **error)
{
    const TlStackSamples *samples = tree->samples;
    g_autofree guint8 *needed = dup_needed(samples, places);
    g_autofree guint32 *moved = g_new0(guint32, samples->paths.count);
    for (guint32 i = 1; i < samples->paths.count; i++) {
        TlPathNode node = samples->paths.nodes[i];
        if (i % PATHS_PER_CHECK == 0 && !tl_task_step(task, i, samples->paths.count, error))
            return FALSE;
        if (needed[i])
            moved[i] = descend(tree, paths, moved[node.parent], rules[node.label].name, rules[node.label].is_folded);
    }
    for (guint i = 0; i < samples->entries->len; i++)
        if (places[i] != DROPPED)
            places[i] = moved[g_array_index(samples->entries, TlStackEntry, i).path];
    return TRUE;
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer tree)
{
    return strcmp(get_name(tree, *(const guint32 *)a)->name.text, get_name(tree, *(const guint32 *)b)->name.text);
}

/* The paths from 1 on, ordered by their last names. */
static guint32 *dup_paths_by_name(TlStackTree *tree, const TlPaths *paths)
{
    guint n_names = tree->names->len;
    g_autofree guint32 *names = g_new(guint32, n_names);
    g_autofree guint32 *starts = g_new0(guint32, n_names);
    for (guint32 i = 0; i < n_names; i++)
        names[i] = i;
    g_qsort_with_data(names, (gint)n_names, sizeof *names, compare_names, tree);
    for (guint32 i = 1; i < paths->count; i++)
        starts[paths->nodes[i].label]++;
    for (guint32 i = 0, at = 0; i < n_names; i++) {
        guint32 count = starts[names[i]];
        starts[names[i]] = at;
        at += count;
    }
    guint32 *order = g_new0(guint32, paths->count);
    for (guint32 i = 1; i < paths->count; i++)
        order[starts[paths->nodes[i].label]++] = i;
    return order;
}

static gboolean lay_out(TlStackTree *tree, TlPaths *paths, const guint32 *places, const TlTask *task, GError **error)
{
    tl_paths_seal(paths);
    guint32 count = paths->count, n_entries = tree->samples->entries->len;
    g_autofree guint32 *below = g_new0(guint32, count);
    g_autofree guint32 *number = g_new0(guint32, count);
    for (guint32 i = count - 1; i > 0; i--)
        below[paths->nodes[i].parent] += below[i] + 1;
    {
        g_autofree guint32 *order = dup_paths_by_name(tree, paths);
        g_autofree guint32 *taken = g_new0(guint32, count);
        for (guint32 i = 0; i + 1 < count; i++) {
            if (i % PATHS_PER_CHECK == 0 && !tl_task_check(task, error))
                return FALSE;
            guint32 path = order[i], parent = paths->nodes[path].parent;
            number[path] = taken[parent] + 1;
            taken[parent] += below[path] + 1;
        }
    }
    g_free(tree->nodes);
    TlTreeNode *nodes = tree->nodes = g_new0(TlTreeNode, count + 1);
    tree->n_nodes = nodes[0].end = count;
    for (guint32 i = 1; i < count; i++) {
        if (i % PATHS_PER_CHECK == 0 && !tl_task_check(task, error))
            return FALSE;
        guint32 parent = number[paths->nodes[i].parent];
        number[i] += parent;
        nodes[number[i]] = (TlTreeNode){parent, paths->nodes[i].label, number[i] + below[i] + 1};
    }

    for (guint32 i = 0; i < n_entries; i++)
        if (places[i] != DROPPED)
            nodes[number[places[i] & ~TL_ENTRY_FOLDED]].first_entry++;
    for (guint32 i = 1; i <= count; i++)
        nodes[i].first_entry += nodes[i - 1].first_entry;
    tree->entries = g_renew(guint32, tree->entries, nodes[count].first_entry + 1);
    for (guint32 i = n_entries; i-- > 0;)
        if (places[i] != DROPPED)
            tree->entries[--nodes[number[places[i] & ~TL_ENTRY_FOLDED]].first_entry] =
                i | (places[i] & TL_ENTRY_FOLDED);
    return tl_task_check(task, error);
}

/* Flags the names whose inclusive share is below `percent`; in a comparison, on both sides. */
static guint8 *dup_small_names(const TlStackTree *tree, double percent)
{
    guint n_names = tree->names->len;
    guint8 *is_small = memset(g_new(guint8, n_names), TRUE, n_names);
    for (guint side = 0; side <= (guint)tree->samples->facts.is_diff; side++) {
        g_autofree double *sums = g_new0(double, tree->n_nodes);
        for (guint32 i = tree->n_nodes; i-- > 0;) {
            TlStackAmount own[2];
            tl_stack_tree_get_own(tree, i, own);
            sums[i] += own[side].metric;
            sums[tree->nodes[i].parent] += i > 0 ? sums[i] : 0;
        }
        g_autofree double *inclusive = g_new0(double, n_names);
        g_autofree guint32 *counted_to = g_new0(guint32, n_names);
        for (guint32 i = 0; i < tree->n_nodes; i++) {
            guint32 name = tree->nodes[i].name;
            if (i >= counted_to[name]) {
                inclusive[name] += sums[i];
                counted_to[name] = tree->nodes[i].end;
            }
        }
        for (guint i = 0; i < n_names && sums[0] != 0; i++)
            is_small[i] &= fabs(inclusive[i]) * 100 < fabs(sums[0]) * percent;
    }
    return is_small;
}

static gboolean fold_small_names(TlStackTree *tree, double percent, guint32 *places, const TlTask *task, GError **error)
{
    g_autofree guint8 *is_small = dup_small_names(tree, percent);
    g_autofree guint32 *moved = g_new0(guint32, tree->n_nodes);
    g_auto(TlPaths) paths;
    tl_paths_init(&paths);
    for (guint32 i = 0; i < tree->n_nodes; i++) {
        const TlTreeNode *node = &tree->nodes[i];
        if (i % PATHS_PER_CHECK == 0 && !tl_task_check(task, error))
            return FALSE;
        if (i > 0)
            moved[i] = descend(tree, &paths, moved[node->parent], node->name, is_small[node->name]);
        for (guint32 at = node->first_entry; at < tl_stack_tree_get_own_end(tree, i); at++)
            places[tree->entries[at] & ~TL_ENTRY_FOLDED] = moved[i] | (tree->entries[at] & TL_ENTRY_FOLDED);
    }
    return lay_out(tree, &paths, places, task, error);
}

TlStackTree *tl_stack_tree_new(TlStackSamples *samples, const TlStackPatterns *patterns, const TlTask *task,
                               GError **error)
{
    g_autoptr(TlStackTree) tree = g_atomic_rc_box_new0(TlStackTree);
    tree->samples = tl_stack_samples_ref(samples);
    tree->names = g_array_new(FALSE, FALSE, sizeof(TlTreeName));
    tree->name_ids = g_hash_table_new(g_str_hash, g_str_equal);
    tree->strings = g_string_chunk_new(1 << 14);
    add_name(tree, (TlStackName){TL_STACK_ROOT});

    g_autofree Rule *rules = g_new0(Rule, samples->frames->len);
    g_autofree guint32 *places = g_new0(guint32, samples->entries->len + 1);
    g_auto(TlPaths) paths;
    tl_paths_init(&paths);
    if (!choose_entries(tree, patterns, rules, places, task, error) ||
        !apply_rules(tree, rules, &paths, places, task, error) || !lay_out(tree, &paths, places, task, error))
        return NULL;
    tl_paths_clear(&paths);
    double percent = tl_stack_patterns_get_fold_percent(patterns);
    if (percent > 0 && !fold_small_names(tree, percent, places, task, error))
        return NULL;
    tl_stack_tree_summarize(tree);
    return tl_task_check(task, error) ? g_steal_pointer(&tree) : NULL;
}

TlStackTree *tl_stack_tree_ref(TlStackTree *tree)
{
    return g_atomic_rc_box_acquire(tree);
}

static void clear_tree(gpointer data)
{
    TlStackTree *tree = data;
    g_array_unref(tree->names);
    g_hash_table_unref(tree->name_ids);
    g_string_chunk_free(tree->strings);
    g_free(tree->nodes);
    g_free(tree->entries);
    tl_stack_samples_unref(tree->samples);
}

void tl_stack_tree_unref(TlStackTree *tree)
{
    if (tree != NULL)
        g_atomic_rc_box_release_full(tree, clear_tree);
}

const TlStackFacts *tl_stack_tree_get_facts(const TlStackTree *tree)
{
    return &tree->samples->facts;
}

gboolean tl_stack_tree_is_empty(const TlStackTree *tree)
{
    return tl_stack_tree_get_entries_end(tree, 0) == 0;
}

const TlStackName *tl_stack_tree_get_name(const TlStackTree *tree, guint32 name)
{
    return &get_name(tree, name)->name;
}

guint32 tl_stack_tree_find_name(const TlStackTree *tree, const char *text)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(tree->name_ids, text)) - 1;
}

char *tl_stack_name_dup_short(const TlStackName *name, glong room)
{
    if (g_str_has_prefix(name->text, "Event ")) {
        const char *end = name->text;
        while (g_utf8_strlen(end, -1) > room && strchr(end, '/') != NULL)
            end = strchr(end, '/') + 1;
        return g_strdup(end);
    }
    if (name->text != name->frame || name->module == NULL || name->kind == TL_STACK_FRAME_UNRESOLVED ||
        g_utf8_strlen(name->text, -1) <= room)
        return g_strdup(name->text);
    const char *start = name->text + strlen(name->module) + 1;
    if (g_utf8_strlen(start, -1) <= room || *start == '\0')
        return g_strdup(start);
    const char *end = start + 1 + strcspn(start + 1, "(");
    int nesting = 0;
    for (const char *at = start; at + 2 < end && g_utf8_strlen(start, end - start) > room; at++) {
        nesting += (*at == '<' || *at == '[') - (*at == '>' || *at == ']');
        if (nesting == 0 && name->kind == TL_STACK_FRAME_MANAGED && at[0] == '.' && at > start)
            start = at + 1;
        else if (nesting == 0 && at[0] == ':' && at[1] == ':')
            start = at + 2;
    }
    /* Every async method is called MoveNext. Its own name stands in that of its class, as in Cart+<Add>d__3. */
    if (g_str_has_prefix(start, "MoveNext") && tl_method_is_async(name->text)) {
        start = tl_method_find_state_machine(name->text);
        start += strspn(start, "<");
        end = start + strcspn(start, ">");
    }
    return g_strndup(start, (gsize)(end - start));
}

guint8 *tl_stack_tree_dup_matches(const TlStackTree *tree, const char *text, GError **error)
{
    g_autoptr(TlRegex) regex = tl_regex_new(text, TL_INPUT_FIND, NULL, error);
    if (regex == NULL)
        return NULL;
    g_autofree guint8 *matches = g_new(guint8, tree->names->len);
    for (guint i = 0; i < tree->names->len; i++)
        matches[i] = (guint8)tl_regex_match(regex, get_name(tree, i)->name.text, -1);
    return tl_regex_check(regex, error) ? g_steal_pointer(&matches) : NULL;
}

static void mark_chain(const TlStackTree *tree, GStrv chain, gboolean exclusive, guint8 *keep)
{
    guint length = g_strv_length(chain);
    g_autofree guint32 *names = g_new(guint32, length);
    for (guint i = 0; i < length; i++)
        names[i] = tl_stack_tree_find_name(tree, chain[length - 1 - i]);
    for (guint32 i = 0; i < tree->n_nodes; i++) {
        guint matched = 0;
        for (guint32 node = i; matched < length && tree->nodes[node].name == names[matched]; matched++)
            node = tree->nodes[node].parent;
        if (matched < length)
            continue;
        guint32 end = exclusive ? tl_stack_tree_get_own_end(tree, i) : tl_stack_tree_get_entries_end(tree, i);
        for (guint32 at = tree->nodes[i].first_entry; at < end; at++)
            keep[tree->entries[at] & ~TL_ENTRY_FOLDED] = TRUE;
        if (!exclusive)
            i = tree->nodes[i].end - 1;
    }
}

TlStackSamples *tl_stack_tree_drill(const TlStackTree *tree, const GPtrArray *chains, gboolean exclusive)
{
    g_autofree guint8 *keep = g_new0(guint8, tree->samples->entries->len + 1);
    for (guint i = 0; i < chains->len; i++)
        mark_chain(tree, chains->pdata[i], exclusive, keep);
    return tl_stack_samples_new_subset(tree->samples, keep);
}
