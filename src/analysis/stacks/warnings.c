/* The ways in which the figures of a tree may mislead, as sentences for the window and the command line. */
#include "analysis/stacks/tree-private.h"

#include "symbols/listings.h"

#include <math.h>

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

/* The kinds of code that a stack passes through. */
enum {
    IN_NODE = 1 << 0,
    IN_JAVA = 1 << 1,
    IN_PYTHON = 1 << 2,
    IN_NO_MODULE = 1 << 3,
    IN_PERF_MAP = 1 << 4,
};

static guint8 classify_code(const TlStackFrame *frame)
{
    const char *module = frame->module;
    if (module == NULL)
        return 0;
    if (g_str_equal(module, "?") || g_str_equal(module, TL_COMPILED_MODULE))
        return module[0] == '?' ? IN_NO_MODULE : IN_PERF_MAP;
    if (frame->full_name[0] != '/') /* the switches are for Linux */
        return 0;
    module += g_str_has_prefix(module, "lib") ? strlen("lib") : 0;
    return g_str_equal(module, "node")          ? IN_NODE
           : g_str_equal(module, "jvm")         ? IN_JAVA
           : g_str_has_prefix(module, "python") ? IN_PYTHON
                                                : 0;
}

/* These runtimes name their own functions only in a perf map, which they write when told to. */
static void add_runtime_hints(const TlStackTree *tree, GPtrArray *warnings)
{
    static const struct {
        guint8 runtime;
        guint8 symptom; /* what its stacks show without the switch */
        const char *hint;
    } hints[] = {
        {IN_NODE, IN_NO_MODULE, N_("To name JavaScript functions, start Node with --perf-basic-prof.")},
        {IN_JAVA, IN_NO_MODULE,
         N_("To name Java methods, start Java with -XX:+PreserveFramePointer, and run jcmd PID Compiler.perfmap before "
            "the recording ends.")},
        {IN_PYTHON, IN_PYTHON, N_("To name Python functions, start Python 3.12 or later with -X perf.")},
    };
    const TlStackSamples *samples = tree->samples;
    g_autofree guint8 *of_frame = g_new0(guint8, samples->frames->len);
    guint8 in_any = 0;
    for (guint32 i = 1; i < samples->frames->len; i++)
        in_any |= of_frame[i] = classify_code(tl_stack_samples_get_frame(samples, i));
    if (!(in_any & (IN_NODE | IN_JAVA | IN_PYTHON)))
        return;
    g_autofree guint8 *of_path = g_new0(guint8, samples->paths.count);
    for (guint32 i = 1; i < samples->paths.count; i++)
        of_path[i] = of_path[samples->paths.nodes[i].parent] | of_frame[samples->paths.nodes[i].label];

    for (guint h = 0; h < G_N_ELEMENTS(hints); h++) {
        double total = 0, with_symptom = 0;
        guint8 beside_runtime = 0;
        for (guint32 at = 0; at < tl_stack_tree_get_entries_end(tree, 0); at++) {
            const TlStackEntry *entry = tl_stack_tree_get_entry(tree, at);
            total += fabs(entry->metric);
            with_symptom += of_path[entry->path] & hints[h].symptom ? fabs(entry->metric) : 0;
            beside_runtime |= of_path[entry->path] & hints[h].runtime ? of_path[entry->path] : 0;
        }
        if (beside_runtime != 0 && !(beside_runtime & IN_PERF_MAP) && with_symptom > NOTABLE_SHARE * total)
            g_ptr_array_add(warnings, g_strdup(_(hints[h].hint)));
    }
}

GStrv tl_stack_tree_dup_warnings(const TlStackTree *tree, const char *unresolved_hint)
{
    GPtrArray *warnings = g_ptr_array_new();
    for (guint i = 0; i < tree->samples->warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(tree->samples->warnings->pdata[i]));
    add_count_warnings(tree, warnings);
    add_broken_warning(&tree->summary, warnings);
    add_unresolved_warnings(tree, unresolved_hint, warnings);
    if (unresolved_hint != NULL)
        add_runtime_hints(tree, warnings);
    g_ptr_array_add(warnings, NULL);
    return (GStrv)g_ptr_array_free(warnings, FALSE);
}
