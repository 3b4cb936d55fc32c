/* The ways in which the figures of a tree may mislead, as sentences for the window and the command line. */
#include "analysis/stacks/tree-private.h"

#define NOTABLE_SHARE 0.05 /* of unnamed code or broken stacks, from which the user is warned */
#define FEW_SAMPLES 20
#define MODULES_TOLD 3

static void add_count_warnings(const TlStackTree *tree, GPtrArray *warnings)
{
    const TlStackFacts *facts = &tree->samples->facts;
    const gint64 *counts = tree->summary.counts;
    for (guint side = 0; side < 2 && tl_stack_basis_is_sampled(facts->basis); side++)
        if (counts[side] > 0 && counts[side] < FEW_SAMPLES)
            g_ptr_array_add(warnings,
                            g_strdup_printf(ngettext("%sThere is only %d sample, which is too few for reliable shares. "
                                                     "Record for longer, or at a higher rate.",
                                                     "%sThere are only %d samples, which is too few for reliable "
                                                     "shares. Record for longer, or at a higher rate.",
                                                     counts[side]),
                                            side == 1 ? _("In the baseline: ") : "", (int)counts[side]));
    if (facts->is_diff && counts[0] > 0 && counts[1] == 0)
        g_ptr_array_add(warnings, g_strdup(_("Nothing in the baseline passes the filters and patterns, so these "
                                             "figures are the trace's alone and have no percentages.")));
    if (facts->is_diff && counts[0] == 0 && counts[1] > 0)
        g_ptr_array_add(
            warnings,
            g_strdup(
                _("Nothing in the trace passes the filters and patterns, so these figures are the baseline's alone.")));
}

static void add_broken_warning(const TlStackSummary *summary, GPtrArray *warnings)
{
    if (summary->broken < NOTABLE_SHARE)
        return;
    GString *text = g_string_new(NULL);
    g_string_printf(text, _("%.1f%% of the stacks end before the start of their thread, and are under BROKEN."),
                    summary->broken * 100);
    if (summary->one_frame >= NOTABLE_SHARE)
        g_string_append_printf(g_string_append_c(text, ' '),
                               _("%.1f%% have only one frame, as happens in code without frame pointers. Build it with "
                                 "-fno-omit-frame-pointer, or use perf record --call-graph dwarf."),
                               summary->one_frame * 100);
    g_ptr_array_add(warnings, g_string_free(text, FALSE));
}

static void add_unresolved_warnings(const TlStackTree *tree, const char *hint, GPtrArray *warnings)
{
    if (tree->summary.unresolved < NOTABLE_SHARE || hint == NULL)
        return;
    g_autoptr(TlTable) modules = tl_stack_tree_list_unresolved(tree);
    g_autoptr(GString) names = g_string_new(NULL);
    const char *kernel_reason = NULL;
    for (guint i = 0; i < MIN(tl_table_get_n_rows(modules), MODULES_TOLD); i++) {
        const char *module = tl_table_get_cell(modules, i, 0).text;
        if (tl_table_get_cell(modules, i, 1).real == 0)
            break;
        g_string_append_printf(names, "%s%s!?", i > 0 ? ", " : "", module);
        if (g_str_equal(module, "kernel"))
            kernel_reason = tl_table_get_cell(modules, i, 3).text;
    }
    g_ptr_array_add(warnings, g_strdup_printf(_("%.1f%% is in code without names, chiefly in %s. %s"),
                                              tree->summary.unresolved * 100, names->str, hint));
    if (kernel_reason != NULL)
        g_ptr_array_add(warnings, g_strdup(kernel_reason));
}

GStrv tl_stack_tree_dup_warnings(const TlStackTree *tree, const char *unresolved_hint)
{
    GPtrArray *warnings = g_ptr_array_new();
    for (guint i = 0; i < tree->samples->warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(tree->samples->warnings->pdata[i]));
    add_count_warnings(tree, warnings);
    add_broken_warning(&tree->summary, warnings);
    add_unresolved_warnings(tree, unresolved_hint, warnings);
    g_ptr_array_add(warnings, NULL);
    return (GStrv)g_ptr_array_free(warnings, FALSE);
}
