#include "cli/frame.h"

#include "analysis/activities/query.h"
#include "analysis/info/health.h"
#include "analysis/requests/routes/clock-skew.h"
#include "base/files.h"
#include "cli/console.h"
#include "cli/filter-options.h"
#include "cli/symbol-options.h"
#include "cli/table-options.h"
#include "import/open.h"
#include "import/shift/shift.h"
#include "import/user-schemas.h"

#include <unistd.h>

#define MAX_WARNINGS 20

static char *format_name;
static char *member;
static char **schema_paths;
static char **shifts;

static const GOptionEntry reading_options[] = {
    {"member", 0, 0, G_OPTION_ARG_FILENAME, &member, N_("Of an archive of several traces, read this one alone"),
     N_("NAME")},
    {"shift", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &shifts,
     N_("Move this file on the time axis, later or with a minus earlier; repeatable"), N_("FILE=MS")},
    {"schemas", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &schema_paths,
     N_("Decode with these manifests or TMF files: a file or a folder; repeatable"), N_("PATH")},
    G_OPTION_ENTRY_NULL,
};

static char *dup_formats(const TlVerb *verb)
{
    GString *formats = g_string_new(verb->flags & TL_VERB_OWN_FORMATS ? "" : "table|csv|jsonl");
    for (guint i = 0; verb->formats != NULL && verb->formats[i] != NULL; i++)
        g_string_append_printf(formats, "%s%s", formats->len > 0 ? "|" : "", verb->formats[i]);
    return g_string_free(formats, FALSE);
}

/* GOption would keep the last of two values, and a filter would be dropped in silence. So they are gathered here. */
typedef struct {
    const GOptionEntry *entry;
    GStrv values;
} Single;

static void free_single(gpointer data)
{
    Single *single = data;
    g_strfreev(single->values);
    g_free(single);
}

/* `singles` is NULL where the last value may win. */
static void add_options(GOptionContext *context, const GOptionEntry *entries, GPtrArray *singles)
{
    for (; entries != NULL && entries->long_name != NULL; entries++) {
        GOptionEntry one[] = {*entries, G_OPTION_ENTRY_NULL};
        if (singles != NULL && entries->arg == G_OPTION_ARG_FILENAME) {
            Single *single = g_memdup2(&(Single){entries}, sizeof(Single));
            g_ptr_array_add(singles, single);
            one->arg = G_OPTION_ARG_FILENAME_ARRAY;
            one->arg_data = (gpointer)&single->values;
        }
        g_option_context_add_main_entries(context, one, GETTEXT_PACKAGE);
    }
}

static gboolean take_singles(const GPtrArray *singles, GError **error)
{
    for (guint i = 0; i < singles->len; i++) {
        const Single *single = singles->pdata[i];
        if (single->values == NULL)
            continue;
        if (single->values[1] != NULL)
            return tl_fail(error, TL_ERROR_USAGE, _("--%s can be given only once"), single->entry->long_name);
        *(char **)single->entry->arg_data = g_strdup(single->values[0]);
    }
    return TRUE;
}

/* The end of the verb's --help, or NULL. */
static char *dup_description(const TlVerb *verb)
{
    if (verb->table == NULL)
        return g_strdup(verb->description);
    GString *text = g_string_new(verb->description);
    g_string_append(g_string_append(text, text->len > 0 ? "\n" : ""), _("Columns:"));
    for (guint i = 0; i < verb->table->n_columns; i++)
        g_string_append_printf(text, " %s", verb->table->columns[i].key);
    return g_string_free(text, FALSE);
}

/* Leaves the operands in `words`, after the verb's name. */
static gboolean parse_options(const TlVerb *verb, GStrv *words, GError **error)
{
    g_autofree char *program = g_strconcat("tracelark-cli ", verb->name, NULL);
    g_set_prgname(program);
    g_autofree char *formats = dup_formats(verb);
    const GOptionEntry format_options[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name, N_("How to print the result"), formats},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GPtrArray) singles = g_ptr_array_new_with_free_func(free_single);
    g_autoptr(GOptionContext) context = g_option_context_new(verb->operands);
    g_option_context_set_translation_domain(context, GETTEXT_PACKAGE);
    g_option_context_set_summary(context, verb->summary);
    g_autofree char *description = dup_description(verb);
    g_option_context_set_description(context, description);
    add_options(context, verb->options, verb->flags & TL_VERB_READS ? singles : NULL);
    if (verb->flags & TL_VERB_TABLE)
        add_options(context, tl_table_options_get_entries(), singles);
    if (verb->flags & (TL_VERB_TABLE | TL_VERB_OUTPUT))
        add_options(context, tl_table_options_get_output_entries(), singles);
    if (verb->flags & (TL_VERB_READS | TL_VERB_PRINTS))
        add_options(context, format_options, NULL);
    if (verb->flags & TL_VERB_READS) {
        add_options(context, tl_filter_options_get_entries(), singles);
        add_options(context, reading_options, singles);
        add_options(context, tl_symbol_options_get_entries(), singles);
    }
    g_autoptr(GError) fault = NULL;
    if (!g_option_context_parse_strv(context, words, &fault))
        return tl_fail(error, TL_ERROR_USAGE, _("%s. See tracelark-cli %s --help"), fault->message, verb->name);
    return take_singles(singles, error);
}

static gboolean choose_format(const TlVerb *verb, TlRun *run, GError **error)
{
    run->has_format = format_name != NULL;
    if (format_name == NULL || tl_run_choose_format(run, format_name))
        return TRUE;
    g_autofree char *formats = dup_formats(verb);
    return tl_fail(error, TL_ERROR_USAGE, _("--format takes %s, not “%s”"), formats, format_name);
}

/* The result owns the operands. */
static GStrv parse(const TlVerb *verb, char *const *words, TlRun *run, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, verb->name);
    for (; *words != NULL && strcmp(*words, "--") != 0; words++)
        g_strv_builder_add(builder, *words);
    const char **rest = (const char **)words + (*words != NULL);
    g_auto(GStrv) before = g_strv_builder_end(builder);
    if (!parse_options(verb, &before, error) || !choose_format(verb, run, error))
        return NULL;
    g_strv_builder_addv(builder, (const char **)before + 1);
    if (!(verb->flags & TL_VERB_COMMAND))
        g_strv_builder_addv(builder, rest);
    else if (*rest != NULL)
        run->command = rest;
    return g_strv_builder_end(builder);
}

static gboolean check_files(const TlRun *run, GError **error)
{
    guint n_standard = 0;
    for (guint i = 0; run->operands[i] != NULL; i++)
        n_standard += strcmp(run->operands[i], "-") == 0;
    if (n_standard > 1)
        return tl_fail(error, TL_ERROR_USAGE, _("Standard input, “-”, can be read only once"));
    gint64 ns;
    for (guint i = 0; shifts != NULL && shifts[i] != NULL; i++)
        if (!tl_shift_parse(shifts[i], NULL, &ns, error))
            return FALSE;
    return tl_run_check_operands(run, run->verb->flags & TL_VERB_ARGUMENT ? 2 : 1, G_MAXUINT, error);
}

static TlTrace *open_trace(TlRun *run, GError **error)
{
    tl_console_set_label(_("Opening"));
    g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func(g_free);
    TlSchemas *schemas = run->schemas =
        tl_user_schemas_load((const char *const *)schema_paths, problems, run->task, error);
    if (schemas == NULL)
        return NULL;
    for (guint i = 0; i < problems->len; i++)
        tl_run_warn("%s", (const char *)problems->pdata[i]);
    return tl_symbol_options_open_trace(run, run->operands, member, (const char *const *)shifts, error);
}

static void warn_of_health(const TlTrace *trace)
{
    g_autoptr(TlHealth) health = tl_health_new(trace);
    guint count = g_strv_length(health->warnings);
    for (guint i = 0; i < MIN(count, MAX_WARNINGS); i++)
        tl_run_warn("%s", health->warnings[i]);
    if (count > MAX_WARNINGS)
        tl_run_warn(_("tracelark-cli info lists all %u warnings."), count);
}

static void warn_of_damage(const TlTrace *trace)
{
    g_autofree char *damage = tl_health_dup_damage(trace);
    tl_run_warn("%s", damage);
    if (tl_open_forget(trace))
        tl_run_warn(_("The damage was in the cached index, not in the trace. Run the command again to rebuild it."));
}

static void warn_of_reused_id(const TlRun *run)
{
    const char *key = run->filter->activity;
    guint count = key != NULL ? tl_activity_key_count_owners(run->trace, key, run->task) : 0;
    if (count > 1)
        tl_run_warn(
            ngettext("%u activity has the id %s. For one alone, add @ and a time in ms just after its start.",
                     "%u activities have the id %s. For one alone, add @ and a time in ms just after its start.",
                     count),
            count, key);
}

/* Only after a verb that has followed the requests, since that takes a pass over the events. */
static void suggest_shifts(const TlRun *run)
{
    g_autoptr(GArray) skews =
        tl_requests_peek(run->trace) != NULL ? tl_requests_find_clock_skews(run->trace, run->task, NULL) : NULL;
    for (guint i = 0; skews != NULL && i < skews->len; i++) {
        const TlClockSkew *skew = &g_array_index(skews, TlClockSkew, i);
        g_autofree char *text =
            tl_shift_dup_text(skew->file, skew->shift + tl_shift_find((const char *const *)shifts, skew->file));
        g_autofree char *word = g_shell_quote(text);
        tl_run_warn(_("%s --shift=%s corrects that."), skew->sentence, word);
    }
}

static gboolean run_into_file(TlRun *run, GError **error)
{
    g_autoptr(TlNewFile) file = tl_new_file_create(run->output, 0666, run->overwrite, error);
    if (file == NULL)
        return FALSE;
    run->fd = file->fd;
    run->output_name = run->output;
    return run->verb->run(run, error) && tl_task_check(run->task, error) && tl_new_file_commit(file, TRUE, error);
}

static gboolean run_on_trace(const TlVerb *verb, TlRun *run, GError **error)
{
    g_autoptr(TlTrace) trace = open_trace(run, error);
    g_autoptr(TlSchemas) schemas = run->schemas;
    g_autoptr(TlFilter) filter =
        trace != NULL ? tl_filter_options_dup_filter(trace, !(verb->flags & TL_VERB_OWN_QUERY), error) : NULL;
    if (filter == NULL)
        return FALSE;
    warn_of_health(trace);
    guint n_damaged = tl_trace_get_n_damaged(trace);
    run->trace = trace;
    run->filter = filter;
    tl_console_set_label(_("Working"));
    warn_of_reused_id(run);
    gboolean ok = run->output != NULL ? run_into_file(run, error) : verb->run(run, error);
    if (ok)
        suggest_shifts(run);
    tl_symbol_options_warn(trace);
    if (tl_trace_get_n_damaged(trace) > n_damaged)
        warn_of_damage(trace);
    return ok;
}

static gboolean run_verb(const TlVerb *verb, char *const *words, const TlTask *task, GError **error)
{
    TlRun run = {.verb = verb, .task = task, .fd = STDOUT_FILENO, .output_name = _("standard output")};
    g_auto(GStrv) operands = parse(verb, words, &run, error);
    run.operands = (const char *const *)operands;
    gboolean reads = (verb->flags & TL_VERB_READS) != 0;
    if (operands == NULL || (reads && !check_files(&run, error)))
        return FALSE;
    g_autofree char *argument = NULL;
    if (verb->flags & TL_VERB_ARGUMENT)
        argument = g_steal_pointer(&operands[g_strv_length(operands) - 1]);
    run.argument = argument;
    if ((reads && !(tl_filter_options_check(error) && tl_symbol_options_apply(error))) ||
        (verb->flags & (TL_VERB_TABLE | TL_VERB_OUTPUT) && !tl_table_options_check(&run, error)) ||
        (verb->check != NULL && !verb->check(&run, error)))
        return FALSE;
    tl_console_set_label(_("Working"));
    return reads ? run_on_trace(verb, &run, error) : verb->run(&run, error);
}

gboolean tl_frame_run(const TlVerb *verb, char *const *words, const TlTask *task, GError **error)
{
    g_auto(GStrv) respelled = verb->respell != NULL ? verb->respell(words) : NULL;
    gboolean ok = run_verb(verb, respelled != NULL ? respelled : words, task, error);
    tl_filter_options_clear();
    return ok;
}
