/* Writes all rows of an Events view to a file: as CSV, as JSON lines, or as an archive. */
#include "app/events/events-private.h"

#include "app/widgets/dialogs.h"
#include "base/files.h"
#include "base/text.h"
#include "query/events/export.h"
#include "query/save/save.h"

typedef struct {
    TlEventsResult *result;
    char *path;
    TlMasker *masker; /* for an archive; else NULL */
    TlFormat format;
} Export;

static void free_export(gpointer data)
{
    Export *export = data;

    tl_events_result_unref(export->result);
    g_free(export->path);
    g_clear_pointer(&export->masker, tl_masker_free);
    g_free(export);
}

static gboolean save_groups(const Export *export, const TlTask *task, GError **error)
{
    g_autoptr(TlNewFile) file = tl_new_file_create(export->path, 0666, TRUE, error);

    return file && tl_result_write(export->result->groups, export->format, file->fd, export->path, task, error) &&
           tl_new_file_commit(file, TRUE, error);
}

static gpointer run_export(gpointer input, const TlTask *task, GError **error)
{
    const Export *export = input;
    const TlEventsResult *result = export->result;

    if (export->masker)
        tl_save_rows(result->matched, export->path, TRUE, export->masker, task, error);
    else if (result->groups)
        save_groups(export, task, error);
    else
        tl_export_save(&(TlExport){result->rows, result->columns, export->format, TL_NO_LIMIT}, export->path, TRUE,
                       task, error);
    return NULL;
}

static void finish_export(gpointer owner, gpointer unused, gpointer input)
{
    const Export *export = input;
    gboolean has_groups = export->result->groups && !export->masker;
    guint64 count =
        has_groups ? tl_result_get_count(export->result->groups) : tl_row_set_get_count(export->result->rows);
    g_autofree char *number = tl_text_dup_count(count);
    g_autofree char *name = g_filename_display_basename(export->path);
    g_autofree char *masked = export->masker ? tl_masker_dup_summary(export->masker) : NULL;

    if (has_groups)
        tl_show_toast(owner, ngettext("Saved %s group to %s", "Saved %s groups to %s", count), number, name);
    else if (export->masker)
        tl_show_toast(owner, ngettext("Saved %s event to %s. %s", "Saved %s events to %s. %s", count), number, name,
                      masked);
    else
        tl_show_toast(owner, ngettext("Saved %s event to %s", "Saved %s events to %s", count), number, name);
}

static const TlJobKind export_job = {.run = run_export, .done = finish_export, .free_input = free_export};

static void start(GtkWidget *widget, const char *path, TlMasker *masker, TlFormat format)
{
    Export export = {tl_events_result_ref(TL_EVENTS_VIEW(widget)->result), g_strdup(path), masker, format};

    tl_job_add(widget, &export_job, _("Saving…"), g_memdup2(&export, sizeof export));
}

static void on_csv_chosen(GtkWidget *widget, const char *const *paths)
{
    start(widget, paths[0], NULL, TL_FORMAT_CSV);
}

static void on_json_chosen(GtkWidget *widget, const char *const *paths)
{
    start(widget, paths[0], NULL, TL_FORMAT_JSONL);
}

static void on_archive_chosen(GtkWidget *widget, const char *path, TlMasking masking)
{
    start(widget, path, tl_masker_new(masking), 0);
}

static void choose(TlEventsView *self, const char *title, const char *ending, TlChosenFunc chosen)
{
    g_autofree char *name = tl_document_dup_file_name(tl_events_get_document(self), ending);

    tl_choose_save_path(GTK_WIDGET(self), title, name, chosen);
}

static void export_csv(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    choose(self, _("Save View as CSV"), ".events.csv", on_csv_chosen);
}

static void export_json(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    choose(self, _("Save View as JSON Lines"), ".events.jsonl", on_json_chosen);
}

static void save_as(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    g_autofree char *name = tl_document_dup_file_name(tl_events_get_document(self), ".events.tlark");

    tl_choose_masked_save_path(self, _("Save Matching Events As"), name, on_archive_chosen);
}

void tl_events_init_export(TlEventsView *self)
{
    static const GActionEntry entries[] = {{"export", export_csv}, {"export-json", export_json}, {"save-as", save_as}};

    tl_events_add_actions(self, entries, G_N_ELEMENTS(entries));
}
