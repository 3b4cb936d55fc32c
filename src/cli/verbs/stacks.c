#include "analysis/baseline.h"
#include "analysis/stacks/export.h"
#include "analysis/stacks/processes.h"
#include "analysis/stacks/rows.h"
#include "analysis/table-query.h"
#include "cli/filter-options.h"
#include "cli/table-options.h"
#include "cli/table-verb.h"
#include "query/engine/table-source.h"

#define NOTABLE_IDLE_SHARE 0.05

static char *kind_word, *weight, *fold_percent, *callers, *callees;
static GStrv frame_fields, groups, folds, includes, excludes;
static gboolean by_activity, as_tree, unresolved, with_idle;
static char *depth_text;
static guint64 depth = G_MAXUINT64;

static const GOptionEntry options[] = {
    {"kind", 0, 0, G_OPTION_ARG_FILENAME, &kind_word,
     N_("What to add up; samples by default. The tables network, jit and modules have stacks too"),
     "samples|thread-time|events|async|heap|allocations|exceptions|locks|io"},
    {"weight", 0, 0, G_OPTION_ARG_FILENAME, &weight, N_("For events and tables: sum this field"), N_("FIELD")},
    {"frame", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &frame_fields, N_("Add this field's value as the innermost frame"),
     N_("FIELD")},
    {"by-activity", 0, 0, G_OPTION_ARG_NONE, &by_activity, N_("Put each stack under its activity"), NULL},
    {"group", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &groups, N_("GroupPats, as in '{%}!=>module $1'"), N_("PATTERNS")},
    {"fold", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &folds, N_("FoldPats: give these frames' cost to their callers"),
     N_("PATTERNS")},
    {"fold-percent", 0, 0, G_OPTION_ARG_FILENAME, &fold_percent, N_("Fold the names with a smaller inclusive share"),
     "N"},
    {"include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &includes, N_("IncPats: keep the stacks that match every pattern"),
     N_("PATTERNS")},
    {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &excludes, N_("ExcPats: drop the stacks that match any"),
     N_("PATTERNS")},
    {"with-idle", 0, 0, G_OPTION_ARG_NONE, &with_idle, N_("Keep the samples of idle processors"), NULL},
    {"tree", 0, 0, G_OPTION_ARG_NONE, &as_tree, N_("Print the call tree"), NULL},
    {"callers", 0, 0, G_OPTION_ARG_FILENAME, &callers, N_("Print the callers of this frame"), N_("NAME")},
    {"callees", 0, 0, G_OPTION_ARG_FILENAME, &callees, N_("Print what this frame calls"), N_("NAME")},
    {"depth", 0, 0, G_OPTION_ARG_FILENAME, &depth_text, N_("Print this many levels of a tree"), "N"},
    {"unresolved", 0, 0, G_OPTION_ARG_NONE, &unresolved, N_("List the modules with unnamed code, and why"), NULL},
    G_OPTION_ENTRY_NULL,
};

static const char *const formats[] = {"folded", "speedscope", "svg", NULL};

static char *dup_joined(GStrv parts)
{
    return parts != NULL ? g_strjoinv(";", parts) : NULL;
}

/* `idle` is one more pattern to exclude, or NULL. */
static TlStackPatterns *dup_patterns(const char *idle, GError **error)
{
    static const char *const names[TL_N_PATTERN_BOXES] = {"group", "fold-percent", "fold", "include", "exclude"};
    g_autofree char *group = dup_joined(groups);
    g_autofree char *fold = dup_joined(folds);
    g_autofree char *include = dup_joined(includes);
    g_autofree char *given = dup_joined(excludes);
    g_autofree char *exclude = g_strjoin(";", idle != NULL ? idle : "", given, NULL);
    TlPatternBox culprit = 0;
    TlStackPatterns *patterns =
        tl_stack_patterns_new((const char *[]){group, fold_percent, fold, include, exclude}, &culprit, error);
    if (patterns == NULL)
        g_prefix_error(error, "--%s: ", names[culprit]);
    return patterns;
}

static gboolean check_stacks(TlRun *run, GError **error)
{
    TlStacksKind kind = TL_STACKS_SAMPLES;
    const TlTableDefinition *table;
    if (kind_word != NULL && !tl_stacks_kind_parse(kind_word, &kind, &table)) {
        g_autofree char *words = tl_stacks_dup_kind_words();
        return tl_fail(error, TL_ERROR_USAGE, _("--kind takes one of %s, not “%s”"), words, kind_word);
    }
    if (weight != NULL && kind != TL_STACKS_EVENTS && kind != TL_STACKS_TABLE)
        return tl_fail(error, TL_ERROR_USAGE, _("--weight needs --kind=events, or a kind that is a table"));
    if (frame_fields != NULL && (kind == TL_STACKS_THREAD_TIME || kind == TL_STACKS_ASYNC))
        return tl_fail(error, TL_ERROR_USAGE, _("--frame needs events, and --kind=%s is made of time"), kind_word);
    if (frame_fields != NULL && kind == TL_STACKS_HEAP)
        return tl_fail(error, TL_ERROR_USAGE, _("--frame needs events, and --kind=heap is made of objects"));
    int n_outlines = as_tree + (callers != NULL) + (callees != NULL);
    if (n_outlines + unresolved + (run->own_format != NULL) > 1)
        return tl_fail(error, TL_ERROR_USAGE,
                       _("Give only one of --tree, --callers, --callees, --unresolved and a format of whole stacks"));
    if (depth_text != NULL && n_outlines == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("--depth needs --tree, --callers or --callees"));
    const TlQuery *query = &run->query;
    if (run->own_format != NULL &&
        (query->has_limit || query->per_second || query->per_request || query->columns != NULL || query->sort != NULL ||
         query->group_by != NULL || query->measure != NULL))
        return tl_fail(error, TL_ERROR_USAGE,
                       _("--limit, --columns, --sort, --group-by, --measure, --per-second and --per-request apply only "
                         "to tables"));
    if (!tl_run_read_number("--depth", depth_text, 1, G_MAXUINT64, &depth, error))
        return FALSE;
    g_autoptr(TlStackPatterns) patterns = dup_patterns(NULL, error);
    return patterns != NULL;
}

/* NULL if the user has chosen the idle process, or already excludes it. */
static const char *choose_idle_pattern(const TlStackRequest *request, const TlStackSamples *samples)
{
    const char *pattern = with_idle ? NULL : tl_stacks_get_idle_pattern(request->trace, request->kind);
    if (pattern == NULL || (excludes != NULL && g_strv_contains((const char *const *)excludes, pattern)))
        return NULL;
    double share = tl_stack_samples_get_idle_share(samples);
    gboolean is_filtered = !tl_input_is_blank(request->filter->process) || request->filter->tid != -1;
    if ((is_filtered && share == 1) ||
        tl_catalog_get_process(tl_trace_get_catalog(request->trace), request->included_process)->pid == 0)
        return NULL;
    if (share >= NOTABLE_IDLE_SHARE && includes == NULL)
        tl_run_tell(_("%.1f%% is of idle processors, and is left out as by --exclude='%s'. --with-idle keeps it."),
                    share * 100, pattern);
    return pattern;
}

static TlStackTree *dup_tree(TlRun *run, GError **error)
{
    TlStackRequest request = {TL_STACKS_SAMPLES, run->trace, run->filter, weight, by_activity};
    if (kind_word != NULL)
        tl_stacks_kind_parse(kind_word, &request.kind, &request.table);
    g_autofree char *fields = frame_fields != NULL ? g_strjoinv(",", frame_fields) : NULL;
    request.frame_fields = fields;
    g_autofree char *include = dup_joined(includes);
    request.included_process = tl_stacks_find_included_process(run->trace, include);
    request.baseline_process = tl_table_options_get_baseline_process();
    request.scales_baseline = run->query.per_second;
    g_autoptr(TlFilter) baseline_filter = tl_filter_copy(run->filter);
    g_autoptr(TlTrace) baseline = NULL;
    if (tl_table_options_has_baseline() &&
        (baseline = tl_table_options_open_baseline(run, baseline_filter, error)) == NULL)
        return NULL;
    request.baseline = baseline;
    request.baseline_filter = baseline_filter;
    if (baseline != NULL && run->query.per_request) {
        if (!tl_baseline_compare_load(&(TlBaseline){baseline, baseline_filter->start, baseline_filter->end}, run->trace,
                                      run->filter, &request.load_ratio, run->task, error))
            return NULL;
        if (request.load_ratio == 0) {
            tl_fail(error, TL_ERROR_USAGE, _("--per-request needs requests in both the trace and the baseline"));
            return NULL;
        }
    }

    TlInputPlace place = {0};
    g_autoptr(TlStackSamples) samples = tl_stack_samples_new(&request, &place, run->task, error);
    if (samples == NULL && place.box == TL_INPUT_MEASURE)
        g_prefix_error(error, "--weight: ");
    else if (samples == NULL && place.box == TL_INPUT_COLUMNS)
        g_prefix_error(error, "--frame: ");
    else if (samples == NULL)
        tl_filter_options_blame(&place, error);
    if (samples == NULL)
        return NULL;
    g_autoptr(TlStackPatterns) patterns = dup_patterns(choose_idle_pattern(&request, samples), error);
    return patterns != NULL ? tl_stack_tree_new(samples, patterns, run->task, error) : NULL;
}

static void warn_of_gaps(const TlRun *run, const TlStackTree *tree)
{
    if (tl_stack_tree_get_facts(tree)->basis == TL_STACK_BASIS_WALL_SAMPLES && g_strcmp0(kind_word, "thread-time") != 0)
        tl_run_tell(_("These samples were taken of waiting threads too: they show thread time, not CPU time."));
    if (tl_stack_tree_is_empty(tree) && run->filter->type_patterns != NULL && kind_word == NULL)
        tl_run_tell(_("No sample matches. For the stacks of other events, add --kind=events."));
    g_auto(GStrv) warnings = tl_stack_tree_dup_warnings(tree, unresolved ? NULL : _("--unresolved says why."));
    for (char **warning = warnings; *warning != NULL; warning++)
        tl_run_warn("%s", *warning);
}

/* `limit` only saves work: the table may have more rows. */
static TlTable *dup_table(TlRun *run, const TlStackTree *tree, guint64 limit, GError **error)
{
    if (unresolved)
        return tl_stack_tree_list_unresolved(tree);
    const char *frame = callers != NULL ? callers : callees;
    gboolean is_outline = as_tree || frame != NULL;
    TlStackOutline outline = {tree, callers != NULL ? TL_STACK_CALLERS : TL_STACK_CALLEES, 0,
                              depth_text != NULL || as_tree ? (guint)MIN(depth, G_MAXUINT) : 1};
    if (frame != NULL && !tl_stack_tree_choose_name(tree, frame, &outline.name, run->task, error))
        return NULL;
    g_autoptr(GArray) rows =
        is_outline ? tl_stack_outline_list(&outline, run->task, error) : tl_stack_rows_by_name(tree, run->task, error);
    return rows != NULL ? tl_stack_rows_to_table(tree, rows, (guint)MIN(limit, rows->len), is_outline,
                                                 run->format == TL_FORMAT_TABLE)
                        : NULL;
}

/* Takes the terms on the printed rows out of the run's filter. The columns depend on the trace and the options, so
 * these are all that the chosen kind of output can have. */
static gboolean take_row_query(TlRun *run, char **on_rows, GError **error)
{
    static const TlTableColumn of_modules[] = {
        {"module"}, {"reason"}, {"path"}, {"exclusive_percent"}, {"inclusive_percent"}};
    static const TlTableColumn of_frames[] = {
        {"name"},
        {"exclusive_percent"},
        {"exclusive_ms"},
        {"exclusive_weight"},
        {"exclusive_count"},
        {"inclusive_percent"},
        {"inclusive_ms"},
        {"inclusive_weight"},
        {"inclusive_count"},
        {"folded_ms"},
        {"folded_weight"},
        {"folded_count"},
        {"baseline_exclusive_percent"},
        {"baseline_inclusive_percent"},
        {"when"},
        {"first_ms"},
        {"last_ms"},
        {"depth"},
    };
    gboolean has_depth = as_tree || callers != NULL || callees != NULL;
    guint n_columns = unresolved ? G_N_ELEMENTS(of_modules) : G_N_ELEMENTS(of_frames) - !has_depth;
    g_autofree char *whole = g_steal_pointer(&run->filter->where);
    TlInputPlace place = {0};
    return tl_query_split(unresolved ? of_modules : of_frames, n_columns, &(TlInput){TL_INPUT_WHERE, whole, &place},
                          on_rows, &run->filter->where, error) ||
           tl_filter_options_blame(&place, error);
}

static gboolean print_rows(TlRun *run, const TlStackTree *tree, const char *where, GError **error)
{
    TlQuery *query = &run->query;
    gboolean keeps_order =
        tl_input_is_blank(where) && query->sort == NULL && query->group_by == NULL && query->measure == NULL;
    g_autoptr(TlTable) table = dup_table(run, tree, keeps_order ? query->limit : TL_NO_LIMIT, error);
    if (table == NULL)
        return FALSE;
    guint64 n_requests = 0;
    if (query->per_request && !tl_table_count_requests(run->trace, run->filter, &n_requests, run->task, error))
        return FALSE;
    query->covered = query->per_request ? (gint64)n_requests : tl_stack_tree_get_facts(tree)->covered;
    g_autoptr(TlRowSource) source = tl_table_source_new(run->trace, table);
    return tl_table_verb_print_source(run, source, where, error);
}

static gboolean run_stacks(TlRun *run, GError **error)
{
    g_autofree char *on_rows = NULL;
    if (run->own_format == NULL && !take_row_query(run, &on_rows, error))
        return FALSE;
    g_autoptr(TlStackTree) tree = dup_tree(run, error);
    if (tree == NULL)
        return FALSE;
    warn_of_gaps(run, tree);
    if (run->own_format == NULL)
        return print_rows(run, tree, on_rows, error);
    g_autofree char *title = g_filename_display_basename(run->operands[0]);
    TlStackExport export = {tree, .title = title};
    while (!g_str_equal(run->own_format, formats[export.format]))
        export.format++;
    tl_run_begin_output(run);
    return tl_stack_export_write(&export, run->fd, run->output_name, run->task, error);
}

const TlVerb tl_verb_stacks = {
    .name = "stacks",
    .operands = "FILE...",
    .summary = N_("Show where time went, or where events came from, by stack frame"),
    .description = N_("Patterns are PerfView's: * is any text, % a word, ^ the start, | or, {} a capture, and ; "
                      "separates them. A leading @ makes one a regular expression. Nothing is grouped or folded "
                      "unless asked. --unresolved says why code has no names."),
    .flags = TL_VERB_READS | TL_VERB_OWN_QUERY | TL_VERB_TABLE,
    .options = options,
    .formats = formats,
    .check = check_stacks,
    .run = run_stacks,
};
