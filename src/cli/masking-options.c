#include "cli/masking-options.h"

#include "base/text.h"

gboolean tl_masking_flags_read(const TlMaskingFlags *flags, TlMasking *masking, GError **error)
{
    *masking = flags->redact ? TL_MASKING_REDACTED : flags->keep_secrets ? TL_MASKING_NONE : TL_MASKING_SECRETS;
    return !(flags->redact && flags->keep_secrets) ||
           tl_fail(error, TL_ERROR_USAGE, _("--keep-secrets and --redact cannot be used together"));
}

gboolean tl_run_print_written(TlRun *run, const char *path, const char *sentence, const guint64 *n_events,
                              const TlMasker *masker, GError **error)
{
    if (run->format == TL_FORMAT_TABLE) {
        g_autofree char *summary = tl_masker_dup_summary(masker);
        g_autofree char *valid = g_utf8_make_valid(sentence, -1);
        g_autoptr(GString) line = g_string_new(NULL);
        tl_text_append_visible(line, valid, -1);
        g_string_append_printf(line, "\n%s\n", summary);
        return tl_run_print(run, line->str, error);
    }
    g_autofree char *name = g_utf8_make_valid(path, -1);
    TlTableColumn columns[3] = {{"file"}};
    TlCell cells[3] = {tl_cell_text(name)};
    guint count = 1;
    if (n_events != NULL) {
        columns[count] = (TlTableColumn){"events"};
        cells[count++] = tl_cell_count(*n_events);
    }
    columns[count] = (TlTableColumn){"masked"};
    cells[count++] = tl_cell_count(tl_masker_get_count(masker));
    g_autoptr(TlTable) result = tl_table_new(columns, count);
    tl_table_add_row(result, 0, cells);
    return tl_run_print_table(run, result, error);
}
