/* Writes all rows of an Events view to a file: as CSV, as JSON lines, or as an archive. */
#include "app/events/events-private.h"

#include "app/investigation/autosave.h"
#include "app/widgets/saving.h"
#include "base/text.h"
#include "query/events/export.h"
#include "query/save/save.h"

typedef struct {
    TlEventsResult *result;
    TlFormat format;
    GVariant *investigation;
} Export;

static void free_export(gpointer data)
{
    Export *export = data;

    tl_events_result_unref(export->result);
    g_variant_unref(export->investigation);
    g_free(export);
}

static gboolean write_file(gpointer data, TlSaving *saving, const TlTask *task, GError **error)
{
    const Export *export = data;
    const TlEventsResult *result = export->result;
    gboolean has_groups = result->groups && !saving->masker;
    guint64 count = has_groups ? tl_result_get_count(result->groups) : tl_row_set_get_count(result->rows);
    g_autofree char *number = tl_text_dup_count(count);

    saving->notice = g_strdup_printf(has_groups ? ngettext("Saved %s group to %s", "Saved %s groups to %s", count)
                                                : ngettext("Saved %s event to %s", "Saved %s events to %s", count),
                                     number, saving->name);
    if (saving->masker)
        return tl_save_rows(result->matched, export->investigation, saving->path, TRUE, saving->masker, task, error);

    int fd = tl_saving_open(saving, error);
    if (fd >= 0 && has_groups)
        return tl_result_write(result->groups, export->format, fd, saving->name, task, error);
    return fd >= 0 && tl_export_write(&(TlExport){result->rows, result->columns, export->format, TL_NO_LIMIT}, fd,
                                      saving->name, task, error);
}

static void save(TlEventsView *self, TlSaveDialog dialog, const char *ending, TlFormat format)
{
    g_autofree char *name = tl_document_dup_file_name(tl_events_get_document(self), ending);
    Export export = {tl_events_result_ref(self->result), format,
                     tl_autosave_dup_investigation(tl_events_get_document(self))};

    dialog.name = name;
    tl_save_file(self, &dialog, write_file, g_memdup2(&export, sizeof export), free_export);
}

static void export_csv(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    save(self, (TlSaveDialog){_("Save View as CSV")}, ".events.csv", TL_FORMAT_CSV);
}

static void export_json(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    save(self, (TlSaveDialog){_("Save View as JSON Lines")}, ".events.jsonl", TL_FORMAT_JSONL);
}

static void save_as(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    save(self, (TlSaveDialog){_("Save Matching Events As"), .asks_masking = TRUE}, ".events.tlark", 0);
}

void tl_events_init_export(TlEventsView *self)
{
    static const GActionEntry entries[] = {{"export", export_csv}, {"export-json", export_json}, {"save-as", save_as}};

    tl_events_add_actions(self, entries, G_N_ELEMENTS(entries));
}
