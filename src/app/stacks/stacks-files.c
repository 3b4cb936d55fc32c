/* Saving what a stack view shows, and opening a baseline. */
#include "app/stacks/stacks-private.h"

#include "analysis/info/health.h"
#include "analysis/stacks/export.h"
#include "app/job.h"
#include "app/widgets/dialogs.h"
#include "base/files.h"
#include "import/open.h"
#include "query/table/table-output.h"
#include "symbols/unwind/unwinder.h"

typedef struct {
    char *path;
    char *title;
    TlStackExport export;
    GArray *rows; /* for CSV, or NULL */
    gboolean is_outline;
} Saving;

static void free_saving(gpointer data)
{
    Saving *saving = data;
    g_free(saving->path);
    g_free(saving->title);
    tl_stack_tree_unref(saving->export.tree);
    g_clear_pointer(&saving->rows, g_array_unref);
    g_free(saving);
}

static gpointer write_file(gpointer input, const TlTask *task, GError **error)
{
    const Saving *saving = input;
    g_autofree char *name = g_filename_display_name(saving->path);
    g_autoptr(TlNewFile) file = tl_new_file_create(saving->path, 0666, TRUE, error);
    g_autoptr(TlTable) table =
        saving->rows ? tl_stack_rows_to_table(saving->export.tree, saving->rows, G_MAXUINT, saving->is_outline, FALSE)
                     : NULL;
    if (file && (table ? tl_table_write(table, file->fd, name, TL_FORMAT_CSV, task, error)
                       : tl_stack_export_write(&saving->export, file->fd, name, task, error)))
        tl_new_file_commit(file, FALSE, error);
    return NULL;
}

static void written(gpointer owner, gpointer result, gpointer input)
{
    g_autofree char *name = g_filename_display_basename(((const Saving *)input)->path);
    tl_show_toast(owner, _("Saved %s"), name);
}

static const TlJobKind save_job = {write_file, written, NULL, free_saving};

/* What is saved is what showed when the user asked, whatever a live trace has done since. */
static void path_chosen(GtkWidget *widget, const char *const *paths)
{
    Saving *saving = g_object_steal_data(G_OBJECT(widget), "saving");
    if (!saving)
        return;
    saving->path = g_strdup(paths[0]);
    tl_job_add(widget, &save_job, _("Saving…"), saving);
}

static void save(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    static const char *const formats[] = {"folded", "speedscope", "svg"};
    static const char *const names[] = {"stacks.folded", "stacks.speedscope.json", "flame-graph.svg"};
    TlStacksView *self = data;
    const char *format = g_variant_get_string(parameter, NULL);
    if (g_str_equal(format, "page") && g_str_equal(self->page, "unresolved")) {
        gtk_widget_activate_action(GTK_WIDGET(self->unresolved), "table.export", NULL);
        return;
    }
    TlStackTable *table = g_str_equal(format, "page") ? tl_stacks_get_table(self) : NULL;
    TlStackTree *tree = table ? tl_stack_table_get_tree(table) : self->tree;
    if (!tree) {
        tl_show_toast(data, _("There are no stacks to save"));
        return;
    }
    Saving saving = {.title = g_strdup(tl_document_get_title(tl_stacks_get_document(self)))};
    saving.export = (TlStackExport){tl_stack_tree_ref(tree), 0, saving.title, tl_flame_view_get_zoom(self->flame)};
    while (saving.export.format < TL_STACK_FORMAT_SVG && !g_str_equal(format, formats[saving.export.format]))
        saving.export.format++;
    if (table) {
        saving.rows = g_array_ref(tl_stack_table_get_rows(table));
        saving.is_outline = tl_stack_table_is_outline(table);
    }
    g_object_set_data_full(data, "saving", g_memdup2(&saving, sizeof saving), free_saving);
    tl_choose_save_path(data, _("Save Stacks"), table ? "stacks.csv" : names[saving.export.format], path_chosen);
}

static gpointer open_baseline(gpointer paths, const TlTask *task, GError **error)
{
    return tl_open_trace(&(TlOpenRequest){paths, .step = &tl_unwinding_step}, task, error);
}

static void baseline_opened(gpointer self, gpointer result, gpointer paths)
{
    g_autoptr(TlTrace) trace = result;
    g_autofree char *title = g_filename_display_basename(((GStrv)paths)[0]);
    g_autofree char *warning = tl_health_dup_banner(trace, FALSE);
    if (warning)
        tl_show_toast(self, "%s%s", _("In the baseline: "), warning);
    TlStacksSettings *settings = tl_stacks_settings_copy(tl_stacks_get_settings(self));
    tl_stacks_settings_set_baseline(settings, title, trace, TL_NO_TIME, TL_NO_TIME);
    tl_stacks_apply(self, settings);
}

static const TlJobKind baseline_job = {open_baseline, baseline_opened, NULL, (GDestroyNotify)g_strfreev,
                                       (GDestroyNotify)tl_trace_unref};

static void baseline_chosen(GtkWidget *widget, const char *const *paths)
{
    tl_job_start(widget, &baseline_job, _("Opening the baseline…"), g_strdupv((GStrv)paths));
}

static void choose_baseline(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    tl_choose_files(self, _("Choose the Baseline"), NULL, NULL, NULL, baseline_chosen);
}

void tl_stacks_init_files(TlStacksView *self)
{
    static const GActionEntry entries[] = {{"save", save, "s"}, {"baseline-trace", choose_baseline}};
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
}
