#include "app/investigation/notes.h"

#include "app/widgets/dialogs.h"
#include "app/widgets/widgets.h"
#include "base/text.h"

#define MAX_SUBJECT_CHARACTERS 120

/* A note of a document, for a callback. */
typedef struct {
    TlWindow *window; /* NULL in the editor */
    TlDocument *document;
    GVariant *note;
    GtkTextBuffer *text; /* of the editor */
} Reference;

static void free_reference(gpointer data, GClosure *unused)
{
    Reference *reference = data;
    g_clear_weak_pointer(&reference->document);
    g_variant_unref(reference->note);
    g_free(reference);
}

/* The document is held weakly, so that closing a trace frees it. */
static void connect_with_note(gpointer object, const char *signal, GCallback callback, Reference reference)
{
    Reference *copy = g_new(Reference, 1);
    *copy = (Reference){reference.window, NULL, g_variant_ref(reference.note), reference.text};
    g_set_weak_pointer(&copy->document, reference.document);
    g_signal_connect_data(object, signal, callback, copy, free_reference, G_CONNECT_DEFAULT);
}

static char *dup_caption(TlDocument *document, const TlNote *note)
{
    const char *kind = note->position != TL_NO_POSITION ? _("Bookmark") : _("Mark");
    g_autofree char *subject = tl_text_dup_line(note->is_mark ? kind : note->subject, MAX_SUBJECT_CHARACTERS);
    g_autofree char *times = tl_note_dup_times(note, tl_document_get_time_zero(document));
    return g_strconcat(subject, *subject && *times ? " · " : "", times, NULL);
}

static void editor_answered(AdwMessageDialog *dialog, const char *response, const Reference *edited)
{
    g_autofree char *text = NULL;
    g_object_get(edited->text, "text", &text, NULL);
    gboolean saves = g_str_equal(response, "save") && *g_strstrip(text);
    if (!edited->document || !(saves || g_str_equal(response, "delete")))
        return;
    g_autoptr(GVariant) note = saves ? tl_variant_dup_with(edited->note, "note", g_variant_new_string(text)) : NULL;
    tl_document_replace_note(edited->document, edited->note, note);
}

static gboolean save_on_enter(GtkWidget *text_view, GVariant *unused, gpointer dialog)
{
    return gtk_widget_activate(gtk_window_get_default_widget(dialog));
}

static void edit_note(GtkWidget *parent, TlDocument *document, GVariant *packed, gboolean is_new)
{
    TlNote note = tl_note_read(packed);
    const char *heading = is_new ? _("Add Note") : note.is_mark ? _("Rename Mark") : _("Edit Note");
    g_autofree char *caption = dup_caption(document, &note);
    AdwMessageDialog *dialog =
        ADW_MESSAGE_DIALOG(adw_message_dialog_new(GTK_WINDOW(gtk_widget_get_root(parent)), heading, caption));
    GtkWidget *editor = g_object_new(GTK_TYPE_TEXT_VIEW, "wrap-mode", GTK_WRAP_WORD_CHAR, "accepts-tab", FALSE,
                                     "left-margin", 8, "right-margin", 8, "top-margin", 8, "bottom-margin", 8, NULL);
    GtkTextBuffer *text = gtk_text_view_get_buffer(GTK_TEXT_VIEW(editor));
    gtk_text_buffer_set_text(text, note.text, -1);
    tl_widget_set_label(editor, note.is_mark ? _("Name") : _("Your Note"));
    gtk_widget_set_tooltip_text(editor, _("Enter saves. Shift+Enter starts a new line."));
    tl_shortcuts_add(editor, "Return|KP_Enter", GTK_PHASE_CAPTURE,
                     gtk_callback_action_new(save_on_enter, dialog, NULL));
    adw_message_dialog_set_extra_child(dialog, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", editor, "has-frame",
                                                            TRUE, "min-content-width", 380, "min-content-height",
                                                            note.is_mark ? 40 : 120, NULL));
    adw_message_dialog_add_response(dialog, "close", _("_Cancel"));
    if (!is_new) {
        adw_message_dialog_add_response(dialog, "delete", _("_Delete"));
        adw_message_dialog_set_response_appearance(dialog, "delete", ADW_RESPONSE_DESTRUCTIVE);
    }
    adw_message_dialog_add_response(dialog, "save", _("_Save"));
    adw_message_dialog_set_response_appearance(dialog, "save", ADW_RESPONSE_SUGGESTED);
    adw_message_dialog_set_default_response(dialog, "save");
    connect_with_note(dialog, "response", G_CALLBACK(editor_answered), (Reference){NULL, document, packed, text});
    gtk_window_present(GTK_WINDOW(dialog));
    gtk_widget_grab_focus(editor);
    if (note.is_mark)
        g_signal_emit_by_name(editor, "select-all", TRUE);
}

void tl_notes_ask_for_new(TlView *view)
{
    TlTrace *trace = tl_view_get_trace(view);
    TlNote note = {.position = TL_NO_POSITION};
    tl_view_get_range(view, &note.start, &note.end);
    if (note.start != TL_NO_TIME || note.end != TL_NO_TIME) {
        note.start = note.start != TL_NO_TIME ? note.start : tl_trace_get_start(trace);
        note.end = note.end != TL_NO_TIME ? note.end : tl_trace_get_end(trace);
    }
    g_autofree char *subject =
        TL_VIEW_GET_CLASS(view)->dup_subject ? TL_VIEW_GET_CLASS(view)->dup_subject(view, &note) : NULL;
    note.subject = subject ? subject : _(tl_view_get_info(view)->title);
    g_autoptr(GVariant) packed = tl_note_pack(&note, tl_view_save_state(view));
    edit_note(GTK_WIDGET(view), tl_view_get_document(view), packed, TRUE);
}

/* A tab that the user has changed is left alone, and another is opened. */
static void show_tab(TlTabs *tabs, TlDocument *document, GVariant *tab)
{
    const TlViewInfo *info = tl_view_info_find_saved(tab);
    gint64 start, end;
    if (info->accepts & TL_TARGET_RANGE && !g_variant_lookup(tab, "own-selection", "*", NULL) &&
        g_variant_lookup(tab, "range", "(xx)", &start, &end))
        tl_document_set_selection(document, start, end);
    g_autoptr(GPtrArray) views = tl_tabs_dup_views(tabs);
    TlView *view = NULL;
    for (guint i = 0; i < views->len && !view; i++) {
        g_autoptr(GVariant) state = g_variant_ref_sink(tl_view_save_state(views->pdata[i]));
        view =
            tl_view_get_document(views->pdata[i]) == document && g_variant_equal(state, tab) ? views->pdata[i] : NULL;
    }
    if (!view) {
        view = tl_tabs_add(tabs, info, document, TL_PLACE_MAIN);
        tl_view_restore_state(view, tab);
    }
    tl_tabs_present(tabs, view);
}

static void close_list(GtkWidget *button)
{
    gtk_popover_popdown(GTK_POPOVER(gtk_widget_get_ancestor(button, GTK_TYPE_POPOVER)));
}

static void show_clicked(GtkWidget *button, const Reference *chosen)
{
    TlDocument *document = chosen->document;
    TlNote note = tl_note_read(chosen->note);
    g_autoptr(GVariant) tab = g_variant_lookup_value(chosen->note, "tab", G_VARIANT_TYPE_VARDICT);
    const TlViewInfo *info = tab ? tl_view_info_find_saved(tab) : NULL;
    close_list(button);
    if (!document)
        return;
    TlTrace *trace = tl_document_get_trace(document);
    if (info && tl_view_is_offered(info->id, trace)) {
        show_tab(tl_window_get_tabs(chosen->window), document, tab);
    } else if (note.position != TL_NO_POSITION) {
        tl_document_show_view(document, "events", &(TlTarget){.has_event = TRUE, .position = note.position});
    } else if (note.start != TL_NO_TIME) {
        tl_document_set_cursor(document, note.start);
        tl_document_show_view(document, "timeline", &(TlTarget){note.end != TL_NO_TIME, note.start, note.end});
    } else {
        tl_show_toast(GTK_WIDGET(chosen->window), _("This trace has no data for that view"));
    }
    if (note.position == TL_NO_POSITION && g_variant_lookup(chosen->note, "event", "*", NULL))
        tl_show_toast(GTK_WIDGET(chosen->window), _("The event of this note is not in this file"));
}

static void edit_clicked(GtkWidget *button, const Reference *chosen)
{
    close_list(button);
    if (chosen->document)
        edit_note(GTK_WIDGET(chosen->window), chosen->document, chosen->note, FALSE);
}

static GtkWidget *new_label(const char *text, gboolean is_dim)
{
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "label", text, "xalign", 0.0, "wrap", TRUE, "wrap-mode",
                                    PANGO_WRAP_WORD_CHAR, "width-chars", 44, "max-width-chars", 44, NULL);
    gtk_widget_add_css_class(label, "body");
    if (is_dim)
        gtk_widget_add_css_class(label, "dim-label");
    return label;
}

static GtkWidget *new_row(Reference reference)
{
    TlNote note = tl_note_read(reference.note);
    g_autofree char *caption = dup_caption(reference.document, &note);
    g_autofree char *name = g_strconcat(note.text, " · ", caption, NULL);
    GtkWidget *row = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0), *texts = gtk_box_new(GTK_ORIENTATION_VERTICAL, 2);
    gtk_box_append(GTK_BOX(texts), new_label(note.text, FALSE));
    gtk_box_append(GTK_BOX(texts), new_label(caption, TRUE));
    GtkWidget *show = g_object_new(GTK_TYPE_BUTTON, "child", texts, "has-frame", FALSE, "hexpand", TRUE, NULL);
    GtkWidget *edit = tl_icon_button_new("document-edit-symbolic", note.is_mark ? _("Rename Mark") : _("Edit Note"));
    tl_widget_set_label(show, name);
    connect_with_note(show, "clicked", G_CALLBACK(show_clicked), reference);
    connect_with_note(edit, "clicked", G_CALLBACK(edit_clicked), reference);
    gtk_box_append(GTK_BOX(row), show);
    gtk_box_append(GTK_BOX(row), edit);
    return row;
}

/* The list is made anew each time that it opens. */
static void fill_list(GtkMenuButton *button, gpointer window)
{
    TlDocument *document = tl_window_get_document(window);
    const GPtrArray *notes = document ? tl_document_get_notes(document) : NULL;
    GtkWidget *rows = gtk_box_new(GTK_ORIENTATION_VERTICAL, 2);
    for (guint i = 0; notes && i < notes->len; i++)
        gtk_box_append(GTK_BOX(rows), new_row((Reference){window, document, notes->pdata[i]}));
    if (!notes || notes->len == 0)
        gtk_box_append(GTK_BOX(rows), new_label(document ? _("No notes or marks yet. Choose an event, a time range, a "
                                                             "request or a frame, and press Ctrl+M.")
                                                         : _("Open a trace first"),
                                                TRUE));
    if (!gtk_menu_button_get_popover(button))
        gtk_menu_button_set_popover(button, gtk_popover_new());
    gtk_popover_set_child(gtk_menu_button_get_popover(button),
                          g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", rows, "hscrollbar-policy", GTK_POLICY_NEVER,
                                       "propagate-natural-height", TRUE, "max-content-height", 520, NULL));
}

GtkWidget *tl_notes_button_new(TlWindow *window)
{
    GtkWidget *button = g_object_new(GTK_TYPE_MENU_BUTTON, "label", _("Notes"), "tooltip-text",
                                     _("Notes and Marks (Ctrl+Shift+M)"), NULL);
    tl_widget_set_label(button, _("Notes"));
    gtk_menu_button_set_create_popup_func(GTK_MENU_BUTTON(button), fill_list, window, NULL);
    return button;
}
