/* The window's commands for an investigation: notes, and Save As of the whole trace. */
#include "app/investigation/autosave.h"
#include "app/investigation/last-investigation.h"
#include "app/investigation/notes.h"
#include "app/shell/extension.h"
#include "app/widgets/saving.h"
#include "query/save/save.h"

typedef struct {
    TlTrace *trace;
    GVariant *investigation;
} Archive;

static void free_archive(gpointer data)
{
    Archive *archive = data;
    tl_trace_unref(archive->trace);
    g_variant_unref(archive->investigation);
    g_free(archive);
}

static gboolean write_archive(gpointer data, TlSaving *saving, const TlTask *task, GError **error)
{
    const Archive *archive = data;
    g_autoptr(TlFilter) everything = tl_filter_new();
    g_autoptr(TlRowSet) rows = tl_row_set_new(archive->trace, everything, NULL, task, error);
    return rows && tl_save_rows(rows, archive->investigation, saving->path, TRUE, saving->masker, task, error);
}

static void save_as(GSimpleAction *action, GVariant *unused, gpointer window)
{
    TlView *view = tl_window_require_view(window);
    if (!view)
        return;
    g_autofree char *name = tl_document_dup_file_name(tl_view_get_document(view), ".investigation.tlark");
    Archive archive = {tl_trace_ref(tl_view_get_trace(view)),
                       tl_autosave_dup_investigation(tl_view_get_document(view))};
    tl_save_file(window, &(TlSaveDialog){_("Save As"), name, .asks_masking = TRUE}, write_archive,
                 g_memdup2(&archive, sizeof archive), free_archive);
}

static void add_note(GSimpleAction *action, GVariant *unused, gpointer window)
{
    TlView *view = tl_window_require_view(window);
    if (view)
        tl_notes_ask_for_new(view);
}

static void list_notes(GSimpleAction *action, GVariant *unused, gpointer button)
{
    gtk_menu_button_popup(button);
}

static void document_opened(TlWindow *window, TlDocument *document)
{
    guint count = 0;
    for (guint i = 0; i < tl_document_get_notes(document)->len; i++)
        count += !tl_note_read(tl_document_get_notes(document)->pdata[i]).is_mark;
    tl_autosave_start(window, document);
    if (count > 0)
        tl_show_toast(GTK_WIDGET(window),
                      ngettext("This trace has %u note. Ctrl+Shift+M shows it.",
                               "This trace has %u notes. Ctrl+Shift+M lists them.", count),
                      count);
}

static void document_closing(TlWindow *window, TlDocument *document)
{
    tl_autosave_stop(document);
}

static void add_to_window(TlWindow *window)
{
    static const GActionEntry entries[] = {{"save-as", save_as}, {"add-note", add_note}};
    GtkWidget *button = tl_notes_button_new(window);
    g_action_map_add_action_entries(G_ACTION_MAP(window), entries, G_N_ELEMENTS(entries), window);
    g_action_map_add_action_entries(G_ACTION_MAP(window), &(GActionEntry){"notes", list_notes}, 1, button);
    tl_window_add_header_widget(window, button);
    tl_window_add_menu_item(window, _("Add _Note…"), "win.add-note");
    tl_window_add_menu_item(window, _("Sa_ve As…"), "win.save-as");
    g_signal_connect(window, "document-opened", G_CALLBACK(document_opened), NULL);
    g_signal_connect(window, "document-closing", G_CALLBACK(document_closing), NULL);
    g_signal_connect(window, "unrealize", G_CALLBACK(tl_autosave_stop_all), NULL);
    tl_last_investigation_add_to_window(window);
}

static const TlShortcut shortcuts[] = {
    {N_("Add a note"), "<Control>m", "win.add-note"},
    {N_("List the notes and marks"), "<Control><Shift>m", "win.notes"},
    {0},
};

TL_DEFINE_EXTENSION(investigation) = {N_("Investigation"), shortcuts, add_to_window};
