/* Saving what a stack view shows. */
#include "app/stacks/stacks-private.h"

#include "analysis/stacks/export.h"
#include "app/widgets/saving.h"
#include "query/table/table-output.h"

typedef struct {
    char *title;
    TlStackExport stacks;
    GArray *rows; /* for CSV, or NULL */
    gboolean is_outline;
} Export;

static void free_export(gpointer data)
{
    Export *export = data;
    g_free(export->title);
    tl_stack_tree_unref(export->stacks.tree);
    g_clear_pointer(&export->rows, g_array_unref);
    g_free(export);
}

static gboolean write_file(gpointer data, TlSaving *saving, const TlTask *task, GError **error)
{
    const Export *export = data;
    int fd = tl_saving_open(saving, error);
    g_autoptr(TlTable) table =
        export->rows ? tl_stack_rows_to_table(export->stacks.tree, export->rows, G_MAXUINT, export->is_outline, FALSE)
                     : NULL;
    return fd >= 0 && (table ? tl_table_write(table, fd, saving->name, TL_FORMAT_CSV, task, error)
                             : tl_stack_export_write(&export->stacks, fd, saving->name, task, error));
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
    TlStackTree *tree = table ? tl_stack_table_get_tree(table) : tl_stacks_get_result(self)->tree;
    if (!tree) {
        tl_show_toast(data, _("There are no stacks to save"));
        return;
    }
    Export export = {.title = g_strdup(tl_document_get_title(tl_stacks_get_document(self)))};
    export.stacks = (TlStackExport){tl_stack_tree_ref(tree), 0, export.title, tl_flame_view_get_zoom(self->flame)};
    while (export.stacks.format < TL_STACK_FORMAT_SVG && !g_str_equal(format, formats[export.stacks.format]))
        export.stacks.format++;
    if (table) {
        export.rows = g_array_ref(tl_stack_table_get_rows(table));
        export.is_outline = tl_stack_table_is_outline(table);
    }
    TlSaveDialog dialog = {_("Save Stacks"), table ? "stacks.csv" : names[export.stacks.format]};
    tl_save_file(self, &dialog, write_file, g_memdup2(&export, sizeof export), free_export);
}

void tl_stacks_init_files(TlStacksView *self)
{
    static const GActionEntry entries[] = {{"save", save, "s"}};
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
}
