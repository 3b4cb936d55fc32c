#include "app/widgets/saving.h"

#include "app/job.h"
#include "app/widgets/dialogs.h"

/* The file chooser and the job each have a reference. */
typedef struct {
    TlSaving saving;
    gboolean asks_masking;
    TlWriteFunc write;
    gpointer data;
    GDestroyNotify free_data;
} Save;

int tl_saving_open(TlSaving *saving, GError **error)
{
    saving->file = tl_new_file_create(saving->path, 0666, TRUE, error);
    return saving->file ? saving->file->fd : -1;
}

static void clear_save(gpointer data)
{
    Save *save = data;
    save->free_data(save->data);
    g_clear_pointer(&save->saving.masker, tl_masker_free);
    g_free(save->saving.path);
    g_free(save->saving.name);
    g_free(save->saving.notice);
}

static void release_save(gpointer save)
{
    g_rc_box_release_full(save, clear_save);
}

static gpointer write_file(gpointer input, const TlTask *task, GError **error)
{
    Save *save = input;
    if (save->write(save->data, &save->saving, task, error) && save->saving.file)
        tl_new_file_commit(save->saving.file, TRUE, error);
    g_clear_pointer(&save->saving.file, tl_new_file_free);
    return NULL;
}

static void show_notice(gpointer widget, gpointer unused, gpointer input)
{
    const TlSaving *saving = &((const Save *)input)->saving;
    g_autofree char *notice = saving->notice ? g_strdup(saving->notice) : g_strdup_printf(_("Saved %s"), saving->name);
    g_autofree char *masked = saving->masker ? tl_masker_dup_summary(saving->masker) : NULL;
    g_autofree char *text = g_strjoin(". ", notice, masked, NULL);
    tl_show_saved_toast(widget, saving->path, text);
}

static void start_job(GtkWidget *widget, const char *path, TlMasking masking, gpointer data)
{
    static const TlJobKind job = {.run = write_file, .done = show_notice, .free_input = release_save};
    Save *save = data;
    save->saving = (TlSaving){.path = g_strdup(path),
                              .name = g_filename_display_basename(path),
                              .masker = save->asks_masking ? tl_masker_new(masking) : NULL};
    tl_job_add(widget, &job, _("Saving…"), g_rc_box_acquire(save));
}

void tl_save_file(gpointer widget, const TlSaveDialog *dialog, TlWriteFunc write, gpointer data,
                  GDestroyNotify free_data)
{
    Save save = {.asks_masking = dialog->asks_masking, .write = write, .data = data, .free_data = free_data};
    tl_choose_save_path_full(widget, dialog, start_job, g_rc_box_dup(sizeof save, &save), release_save);
}
