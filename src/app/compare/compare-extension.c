/* The window's commands that choose a baseline, and shift clocks. */
#include "analysis/info/health.h"
#include "analysis/registry.h"
#include "app/compare/baseline-bar.h"
#include "app/compare/shift-dialog.h"
#include "app/shell/extension.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/widgets.h"
#include "import/open.h"
#include "symbols/unwind/unwinder.h"

#define FOLLOWED "baseline-document"

static void set_baseline(TlDocument *document, TlTrace *trace, const char *title)
{
    TlBaseline baseline = {trace, TL_NO_TIME, TL_NO_TIME, tl_document_get_baseline(document)->scale};
    tl_document_set_baseline(document, &baseline, title);
}

static void compare_with(TlView *view, TlTrace *trace, const char *title)
{
    g_autofree char *warning = tl_health_dup_banner(trace, FALSE);
    if (warning)
        tl_show_toast(GTK_WIDGET(view), "%s%s", _("In the baseline: "), warning);
    set_baseline(tl_view_get_document(view), trace, title);
    if (!TL_VIEW_GET_CLASS(view)->shows_change)
        tl_document_show_view(tl_view_get_document(view), "overview", NULL);
}

static gpointer open_baseline(gpointer paths, const TlTask *task, GError **error)
{
    return tl_open_trace(&(TlOpenRequest){paths, .step = &tl_unwinding_step, .extensions = &tl_analysis_extensions},
                         task, error);
}

static void baseline_opened(gpointer view, gpointer result, gpointer paths)
{
    g_autoptr(TlTrace) trace = result;
    g_autofree char *title = g_filename_display_basename(((GStrv)paths)[0]);
    compare_with(view, trace, title);
}

static void files_chosen(GtkWidget *view, const char *const *paths)
{
    static const TlJobKind job = {open_baseline, baseline_opened, NULL, (GDestroyNotify)g_strfreev,
                                  (GDestroyNotify)tl_trace_unref};
    tl_job_start(view, &job, _("Opening the baseline…"), g_strdupv((GStrv)paths));
}

static void choose_files(TlView *view)
{
    tl_choose_files(GTK_WIDGET(view), _("Choose the Baseline"), NULL, NULL, NULL, files_chosen);
}

/* An open trace changes while it is still being read or collected, and when schemas are added. */
static void follow_baseline(TlDocument *document, TlTraceChange change, TlDocument *other)
{
    if (g_object_get_data(G_OBJECT(document), FOLLOWED) != other ||
        g_strcmp0(tl_document_get_baseline_title(document), tl_document_get_title(other)) != 0)
        return;
    set_baseline(document, tl_document_get_trace(other), tl_document_get_title(other));
}

static void row_activated(TlView *view, GtkListBoxRow *row)
{
    TlDocument *document = tl_view_get_document(view), *other = g_object_get_data(G_OBJECT(row), FOLLOWED);
    g_object_set_data(G_OBJECT(document), FOLLOWED, other);
    if (other) {
        g_signal_handlers_disconnect_by_func(other, follow_baseline, document);
        tl_view_connect(document, other, "trace-changed", G_CALLBACK(follow_baseline));
        compare_with(view, tl_document_get_trace(other), tl_document_get_title(other));
    }
    gtk_window_destroy(GTK_WINDOW(gtk_widget_get_root(GTK_WIDGET(row))));
    if (!other)
        choose_files(view);
}

static GtkWidget *add_row(GtkListBox *list, const char *title)
{
    GtkWidget *row = tl_text_row_new(title, NULL);
    gtk_list_box_row_set_activatable(GTK_LIST_BOX_ROW(row), TRUE);
    gtk_list_box_append(list, row);
    return row;
}

/* With no other trace open, it goes straight to the file chooser. */
static void choose_trace(GSimpleAction *action, GVariant *unused, gpointer window)
{
    TlView *view = tl_window_require_view(window);
    g_autoptr(GPtrArray) others = tl_window_dup_documents(window);
    if (!view)
        return;
    g_ptr_array_remove(others, tl_view_get_document(view));
    if (others->len == 0) {
        choose_files(view);
        return;
    }
    GtkListBox *list = g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, "css-classes",
                                    (const char *[]){"boxed-list", NULL}, NULL);
    for (guint i = 0; i < others->len; i++)
        g_object_set_data_full(G_OBJECT(add_row(list, tl_document_get_title(others->pdata[i]))), FOLLOWED,
                               g_object_ref(others->pdata[i]), g_object_unref);
    add_row(list, _("Another File…"));
    tl_view_connect(view, list, "row-activated", G_CALLBACK(row_activated));

    g_autofree char *body = g_strdup_printf(_("The views of %s will show the change since this trace."),
                                            tl_document_get_title(tl_view_get_document(view)));
    AdwMessageDialog *dialog = ADW_MESSAGE_DIALOG(
        adw_message_dialog_new(GTK_WINDOW(gtk_widget_get_root(GTK_WIDGET(view))), _("Choose the Baseline"), body));
    adw_message_dialog_set_extra_child(
        dialog, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", list, "hscrollbar-policy", GTK_POLICY_NEVER,
                             "propagate-natural-height", TRUE, "max-content-height", 320, NULL));
    adw_message_dialog_add_response(dialog, "close", _("_Cancel"));
    gtk_window_present(GTK_WINDOW(dialog));
    gtk_widget_grab_focus(GTK_WIDGET(gtk_list_box_get_row_at_index(list, 0)));
}

static void choose_range(GSimpleAction *action, GVariant *unused, gpointer window)
{
    TlView *view = tl_window_require_view(window);
    gint64 start, end;
    if (view && tl_view_get_selection(view, &start, &end))
        tl_baseline_choose_range(view, start, end);
    else if (view)
        tl_show_toast(GTK_WIDGET(view), _("Select a range of time first"));
}

static void shift_clocks(GSimpleAction *action, GVariant *unused, gpointer window)
{
    TlView *view = tl_window_require_view(window);
    if (view)
        tl_shift_dialog_show(window, view);
}

static void add_to_window(TlWindow *window)
{
    static const GActionEntry entries[] = {
        {"baseline-trace", choose_trace}, {"baseline-range", choose_range}, {"shift-clocks", shift_clocks}};
    g_action_map_add_action_entries(G_ACTION_MAP(window), entries, G_N_ELEMENTS(entries), window);
    tl_window_add_menu_item(window, _("Compare With Another Trace…"), "win.baseline-trace");
    tl_window_add_menu_item(window, _("Use Selected Range as Baseline"), "win.baseline-range");
    tl_window_add_menu_item(window, _("Shift Clocks…"), "win.shift-clocks");
}

static const TlShortcut shortcuts[] = {
    {N_("Compare with another trace"), "<Control><Shift>b", "win.baseline-trace"},
    {N_("Use the selected range as the baseline"), "<Control><Alt>b", "win.baseline-range"},
    {0},
};

TL_DEFINE_EXTENSION(compare) = {N_("Comparing"), shortcuts, add_to_window};
