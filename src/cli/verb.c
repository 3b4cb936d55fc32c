#include "cli/verb.h"

#include "base/files.h"
#include "base/text.h"
#include "cli/console.h"
#include "query/filter/input.h"

#include <sys/stat.h>

gboolean tl_run_choose_format(TlRun *run, const char *name)
{
    if (!(run->verb->flags & TL_VERB_OWN_FORMATS) && tl_format_parse(name, &run->format))
        return TRUE;
    if (run->verb->formats != NULL && g_strv_contains(run->verb->formats, name))
        run->own_format = name;
    return run->own_format != NULL;
}

void tl_run_begin_output(TlRun *run)
{
    /* A pipe may lead to the terminal too. */
    struct stat status;
    if (fstat(run->fd, &status) != 0 || !S_ISREG(status.st_mode))
        tl_console_set_label(NULL);
}

gboolean tl_run_print_table(TlRun *run, const TlTable *table, GError **error)
{
    tl_run_begin_output(run);
    return tl_table_write(table, run->fd, run->output_name, run->format, run->task, error);
}

gboolean tl_run_print(TlRun *run, const char *text, GError **error)
{
    tl_run_begin_output(run);
    return tl_output_write(run->fd, run->output_name, text, strlen(text), error);
}

TlTableOutput *tl_run_new_output(TlRun *run, const TlTableColumn *columns, guint n_columns)
{
    tl_run_begin_output(run);
    return tl_table_output_new(run->fd, run->output_name, run->format, columns, n_columns);
}

G_GNUC_PRINTF(2, 0)
static void say(const char *kind, const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    g_autoptr(GString) line = g_string_new("tracelark-cli: ");
    tl_text_append_visible(g_string_append(line, kind), text, -1);
    tl_console_write(g_string_append_c(line, '\n')->str);
}

void tl_run_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(_("warning: "), format, arguments);
    va_end(arguments);
}

void tl_run_tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
}

gboolean tl_run_check_operands(const TlRun *run, guint least, guint most, GError **error)
{
    const TlVerb *verb = run->verb;
    guint count = g_strv_length((char **)run->operands);
    if (count > most)
        return tl_fail(error, TL_ERROR_USAGE, _("“%s” is one word too many: the usage is tracelark-cli %s %s"),
                       run->operands[most], verb->name, verb->operands);
    return count >= least || tl_fail(error, TL_ERROR_USAGE, _("Something is missing: the usage is tracelark-cli %s %s"),
                                     verb->name, verb->operands);
}

gboolean tl_run_read_number(const char *option, const char *text, guint64 least, guint64 most, guint64 *number,
                            GError **error)
{
    long double value;
    if (text == NULL)
        return TRUE;
    if (!tl_input_parse_number(text, &value) || value < least || value > G_MAXUINT64 || value != (guint64)value)
        return tl_fail(error, TL_ERROR_USAGE, _("%s takes a whole number from %llu up, not “%s”"), option,
                       (unsigned long long)least, text);
    if (value > most)
        return tl_fail(error, TL_ERROR_USAGE, _("%s takes %llu at most"), option, (unsigned long long)most);
    *number = (guint64)value;
    return TRUE;
}

static gboolean is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

gboolean tl_run_check_output(TlRun *run, const char *output, gboolean overwrite, GError **error)
{
    for (guint i = 0; run->operands[i] != NULL; i++)
        if (is_same_file(run->operands[i], output))
            return tl_fail(error, TL_ERROR_IO, _("Cannot write %s: it is the trace that is being read"), output);
    g_autoptr(GError) refusal = NULL;
    g_autoptr(TlNewFile) trial = tl_new_file_create(output, 0600, overwrite, &refusal);
    if (g_error_matches(refusal, G_IO_ERROR, G_IO_ERROR_EXISTS))
        return tl_fail(error, TL_ERROR_IO, _("%s exists already. Add --overwrite to replace it"), output);
    return trial != NULL || tl_fail(error, TL_ERROR_IO, "%s", refusal->message);
}
