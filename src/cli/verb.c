#include "cli/verb.h"

#include "base/text.h"
#include "cli/console.h"

#include <sys/stat.h>
#include <unistd.h>

#define OUTPUT_NAME _("standard output")

void tl_run_begin_output(TlRun *run)
{
    /* A pipe may lead to the terminal too. */
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) != 0 || !S_ISREG(status.st_mode))
        tl_console_set_label(NULL);
}

gboolean tl_run_print_table(TlRun *run, const TlTable *table, GError **error)
{
    tl_run_begin_output(run);
    return tl_table_write(table, STDOUT_FILENO, OUTPUT_NAME, run->format, run->task, error);
}

gboolean tl_run_print(TlRun *run, const char *text, GError **error)
{
    tl_run_begin_output(run);
    return tl_output_write(STDOUT_FILENO, OUTPUT_NAME, text, strlen(text), error);
}

TlTableOutput *tl_run_new_output(TlRun *run, const TlTableColumn *columns, guint n_columns)
{
    tl_run_begin_output(run);
    return tl_table_output_new(STDOUT_FILENO, OUTPUT_NAME, run->format, columns, n_columns);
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

void tl_run_resume(TlRun *run)
{
    tl_console_resume();
}
