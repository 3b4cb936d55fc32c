#include "analysis/registry.h"
#include "cli/console.h"
#include "cli/frame.h"
#include "cli/table-verb.h"
#include "verb-list.h"

#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#define EXIT_USAGE 2
#define PIPE_SIZE (1 << 20)

#define TL_VERB(name) extern const TlVerb tl_verb_##name;
TL_VERBS
#undef TL_VERB

#define TL_VERB(name) &tl_verb_##name,
static const TlVerb *const verbs_with_files[] = {TL_VERBS};
#undef TL_VERB

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(((const TlVerb *)a)->name, ((const TlVerb *)b)->name);
}

/* The verbs of verbs/ and one for each table, in the order of their names. */
static GArray *list_verbs(void)
{
    GArray *verbs = g_array_new(FALSE, FALSE, sizeof(TlVerb));
    for (guint i = 0; i < G_N_ELEMENTS(verbs_with_files); i++)
        if (verbs_with_files[i]->name != NULL)
            g_array_append_vals(verbs, verbs_with_files[i], 1);
    for (const TlTableDefinition *const *table = tl_tables; *table != NULL; table++) {
        TlVerb additions = {0};
        for (guint i = 0; i < G_N_ELEMENTS(verbs_with_files); i++)
            if (verbs_with_files[i]->table == *table)
                additions = *verbs_with_files[i];
        TlVerb verb = tl_table_verb_make(*table, &additions);
        g_array_append_val(verbs, verb);
    }
    g_array_sort(verbs, compare_names);
    return verbs;
}

static char *dup_help(const GArray *verbs)
{
    GString *help = g_string_new(_("Usage:\n"
                                   "  tracelark-cli VERB [FILE...] [OPTION...]\n\n"
                                   "Reads ETW, .NET and perf traces, heap dumps, and IIS, PerfMon and event logs,\n"
                                   "also from zip, tar, gzip, zstd and xz files.\n"
                                   "Several files are merged on one time axis, and - is standard input.\n\n"
                                   "Verbs:\n"));
    for (guint i = 0; i < verbs->len; i++) {
        const TlVerb *verb = &g_array_index(verbs, TlVerb, i);
        g_string_append_printf(help, "  %-14s %s\n", verb->name, _(verb->summary));
    }
    g_string_append(help, _("\ntracelark-cli VERB --help lists a verb's options, and --version gives the version.\n\n"
                            "Exit code 0: Success, also if a trace opens only in part or a filter matches nothing.\n"
                            "Exit code 1: Failure, or cancelled.\n"
                            "Exit code 2: Wrong usage, such as an unknown option or field, or a faulty query.\n"));
    return g_string_free(help, FALSE);
}

static const TlVerb *find_verb(const GArray *verbs, const char *name, GError **error)
{
    for (guint i = 0; i < verbs->len; i++)
        if (strcmp(g_array_index(verbs, TlVerb, i).name, name) == 0)
            return &g_array_index(verbs, TlVerb, i);
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
        tl_fail(error, TL_ERROR_USAGE, _("A verb must come first, as in: tracelark-cli info %s"), name);
    else
        tl_fail(error, TL_ERROR_USAGE, _("“%s” is not a verb. See tracelark-cli --help"), name);
    return NULL;
}

static gboolean dispatch(char *const *words, const TlTask *task, GError **error)
{
    TlRun run = {.task = task, .fd = STDOUT_FILENO, .output_name = _("standard output")};
    g_autoptr(GArray) verbs = list_verbs();
    g_autofree char *help = dup_help(verbs);
    if (words[0] == NULL) {
        tl_console_write(help);
        return tl_fail(error, TL_ERROR_USAGE, _("No verb was given"));
    }
    if (strcmp(words[0], "--version") == 0)
        return tl_run_print(&run, "tracelark-cli " TL_VERSION "\n", error);
    gboolean helps = g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, words[0]);
    if (helps && words[1] == NULL)
        return tl_run_print(&run, help, error);
    const TlVerb *verb = find_verb(verbs, words[helps], error);
    return verb != NULL && tl_frame_run(verb, helps ? (char *[]){"--help", NULL} : words + 1, task, error);
}

/* Or a file of ours would take the number of a closed one, and results be written into it. */
static void fill_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

static int report(const GError *error)
{
    if (error == NULL || g_error_matches(error, G_IO_ERROR, G_IO_ERROR_BROKEN_PIPE))
        return EXIT_SUCCESS;
    tl_run_tell("%s", g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED) ? _("Cancelled") : error->message);
    return g_error_matches(error, TL_ERROR, TL_ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    /* With the usual 64 KiB, the workers of an export wait for its reader. This fails harmlessly if it is no pipe. */
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE);
    /* Output is UTF-8 and English whatever the locale, so that scripts can rely on it. */
    setlocale(LC_CTYPE, "C.UTF-8");
    g_autoptr(GError) error = NULL;
    dispatch(argv + (argc > 0), tl_console_start(), &error);
    tl_console_stop();
    return report(error);
}
