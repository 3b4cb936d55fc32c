#include "app/compare/shift-dialog.h"

#include "analysis/requests/routes/clock-skew.h"
#include "app/investigation/autosave.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/widgets.h"
#include "import/shift/shift.h"

/* Opens a document's files again, with other shifts. */
typedef struct {
    TlWindow *window; /* it outlives the view that owns the job */
    TlDocument *document;
    TlOpenRequest request; /* it owns its member, schemas and shifts */
    TlTrace *old;          /* it lends the request its paths */
} Reopening;

static void free_reopening(gpointer data)
{
    Reopening *reopening = data;
    g_object_unref(reopening->document);
    g_free((char *)reopening->request.member);
    g_strfreev((GStrv)reopening->request.shifts);
    g_clear_pointer(&reopening->request.schemas, tl_schemas_unref);
    tl_trace_unref(reopening->old);
    g_free(reopening);
}

static gpointer reopen(gpointer input, const TlTask *task, GError **error)
{
    return tl_open_trace(&((Reopening *)input)->request, task, error);
}

/* Positions and indexes differ in the new trace, so the tabs are closed and made again from their states. */
static void reopened(gpointer owner, gpointer result, gpointer input)
{
    const Reopening *reopening = input;
    TlDocument *document = reopening->document;
    g_autoptr(TlTrace) trace = result;
    /* The tab may have been closed meanwhile, and its trace with it. */
    if (!gtk_widget_get_root(owner))
        return;
    g_autoptr(GVariant) investigation = tl_autosave_dup_investigation(document);
    g_autoptr(GVariant) moved = tl_investigation_move(investigation, tl_document_get_trace(document), trace);
    TlTabs *tabs = tl_window_get_tabs(reopening->window);
    tl_tabs_close_document(tabs, document);
    tl_document_set_shifts(document, reopening->request.shifts);
    tl_document_complete(document, trace);
    tl_document_restore_state(document, moved);
    tl_autosave_open_restored_tabs(tabs, document);
    tl_show_toast(GTK_WIDGET(reopening->window), _("The files are on their new time axis"));
}

static void apply(TlWindow *window, TlView *view, GStrv shifts)
{
    static const TlJobKind job = {reopen, reopened, NULL, free_reopening, (GDestroyNotify)tl_trace_unref};
    TlDocument *document = tl_view_get_document(view);
    Reopening *reopening = g_new0(Reopening, 1);
    reopening->window = window;
    reopening->document = g_object_ref(document);
    reopening->old = tl_trace_ref(tl_view_get_trace(view));
    reopening->request = tl_window_get_open_request(window, document);
    reopening->request.paths = tl_trace_get_origins(reopening->old);
    reopening->request.member = g_strdup(reopening->request.member);
    reopening->request.shifts = (const char *const *)shifts;
    if (reopening->request.schemas)
        tl_schemas_ref(reopening->request.schemas);
    tl_job_start(view, &job, _("Shifting…"), reopening);
}

/* What the dialog offers. */
typedef struct {
    TlTrace *trace;
    GStrv files;
    GArray *skews; /* TlClockSkew */
} Offer;

static void free_offer(gpointer data)
{
    Offer *offer = data;
    tl_trace_unref(offer->trace);
    g_strfreev(offer->files);
    g_clear_pointer(&offer->skews, g_array_unref);
    g_free(offer);
}

static gpointer find_offer(gpointer input, const TlTask *task, GError **error)
{
    Offer *offer = input;
    offer->files = tl_shift_dup_file_names(offer->trace, task);
    offer->skews = tl_requests_find_clock_skews(offer->trace, task, error);
    return NULL;
}

static char *dup_number(gint64 ns)
{
    g_autofree char *text = tl_shift_dup_text("", ns);
    return g_strdup(text + 1);
}

/* NULL if a box holds no number. */
static GStrv read_boxes(GPtrArray *boxes)
{
    g_autoptr(GStrvBuilder) shifts = g_strv_builder_new();
    gboolean is_valid = TRUE;
    for (guint i = 0; i < boxes->len; i++) {
        g_autofree char *number = g_strstrip(g_strdup(gtk_editable_get_text(boxes->pdata[i])));
        g_autofree char *text = g_strconcat(g_object_get_data(boxes->pdata[i], "file"), "=", number, NULL);
        gint64 ns = 0;
        gboolean is_number = number[0] == '\0' || tl_shift_parse(text, NULL, &ns, NULL);
        (is_number ? gtk_widget_remove_css_class : gtk_widget_add_css_class)(boxes->pdata[i], "error");
        is_valid &= is_number;
        if (ns != 0)
            g_strv_builder_add(shifts, text);
    }
    return is_valid ? g_strv_builder_end(shifts) : NULL;
}

static void check_boxes(AdwMessageDialog *dialog)
{
    g_auto(GStrv) shifts = read_boxes(g_object_get_data(G_OBJECT(dialog), "boxes"));
    adw_message_dialog_set_response_enabled(dialog, "shift", shifts != NULL);
}

static void answered(TlView *view, const char *response, AdwMessageDialog *dialog)
{
    GStrv shifts = read_boxes(g_object_get_data(G_OBJECT(dialog), "boxes"));
    if (shifts && gtk_widget_get_root(GTK_WIDGET(view)))
        apply(g_object_get_data(G_OBJECT(view), "shift-window"), view, shifts);
    else
        g_strfreev(shifts);
}

static void take_suggestion(GtkEditable *box, GtkButton *button)
{
    gtk_editable_set_text(box, g_object_get_data(G_OBJECT(button), "number"));
}

static void add_suggestion(GtkGrid *grid, int row, GtkWidget *box, const TlClockSkew *skew, gint64 current)
{
    char *number = dup_number(current + skew->shift);
    g_autofree char *label = g_strdup_printf(_("Use %s"), number);
    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "label", label, "valign", GTK_ALIGN_START, NULL);
    GtkWidget *reason = tl_paragraph_new(skew->sentence);
    g_object_set_data_full(G_OBJECT(button), "number", number, g_free);
    tl_view_connect(box, button, "clicked", G_CALLBACK(take_suggestion));
    gtk_widget_add_css_class(reason, "dim-label");
    gtk_grid_attach(grid, reason, 0, row, 1, 1);
    gtk_grid_attach(grid, button, 1, row, 1, 1);
}

static void show_dialog(gpointer view, gpointer unused, gpointer input)
{
    const Offer *offer = input;
    if (!gtk_widget_get_root(view))
        return;
    AdwMessageDialog *dialog =
        ADW_MESSAGE_DIALOG(adw_message_dialog_new(GTK_WINDOW(gtk_widget_get_root(view)), _("Shift Clocks"),
                                                  _("A positive number of milliseconds makes a file later, and a "
                                                    "negative one earlier. The files themselves do not change.")));
    GtkGrid *grid = g_object_new(GTK_TYPE_GRID, "row-spacing", 8, "column-spacing", 12, "width-request", 420, NULL);
    GPtrArray *boxes = g_ptr_array_new();
    g_object_set_data_full(G_OBJECT(dialog), "boxes", boxes, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    int row = 0;
    for (GStrv file = offer->files; *file; file++) {
        if (!g_hash_table_add(seen, *file))
            continue;
        gint64 current = tl_shift_find(tl_document_get_shifts(tl_view_get_document(view)), *file);
        g_autofree char *name = g_utf8_make_valid(*file, -1), *number = dup_number(current);
        GtkWidget *box = g_object_new(GTK_TYPE_ENTRY, "text", number, "xalign", 1.0F, "width-chars", 12,
                                      "activates-default", TRUE, NULL);
        g_object_set_data_full(G_OBJECT(box), "file", g_strdup(*file), g_free);
        tl_widget_set_label(box, name);
        tl_view_connect(dialog, box, "changed", G_CALLBACK(check_boxes));
        g_ptr_array_add(boxes, box);
        gtk_grid_attach(grid,
                        g_object_new(GTK_TYPE_LABEL, "label", name, "xalign", 0.0F, "hexpand", TRUE, "ellipsize",
                                     PANGO_ELLIPSIZE_MIDDLE, NULL),
                        0, row, 1, 1);
        gtk_grid_attach(grid, box, 1, row++, 1, 1);
        for (guint i = 0; i < offer->skews->len; i++)
            if (g_str_equal(g_array_index(offer->skews, TlClockSkew, i).file, *file))
                add_suggestion(grid, row++, box, &g_array_index(offer->skews, TlClockSkew, i), current);
    }
    adw_message_dialog_set_extra_child(
        dialog, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", grid, "hscrollbar-policy", GTK_POLICY_NEVER,
                             "propagate-natural-height", TRUE, "max-content-height", 360, NULL));
    adw_message_dialog_add_responses(dialog, "close", _("_Cancel"), "shift", _("_Shift"), NULL);
    adw_message_dialog_set_response_appearance(dialog, "shift", ADW_RESPONSE_SUGGESTED);
    adw_message_dialog_set_default_response(dialog, "shift");
    tl_view_connect(view, dialog, "response::shift", G_CALLBACK(answered));
    gtk_window_present(GTK_WINDOW(dialog));
}

void tl_shift_dialog_show(TlWindow *window, TlView *view)
{
    static const TlJobKind job = {find_offer, show_dialog, NULL, free_offer};
    TlTrace *trace = tl_view_get_trace(view);
    if (tl_document_is_live(tl_view_get_document(view)) ||
        !tl_window_get_open_request(window, tl_view_get_document(view)).paths) {
        tl_show_toast(GTK_WIDGET(view), _("Only files that have been read to their end can be shifted"));
        return;
    }
    g_object_set_data(G_OBJECT(view), "shift-window", window);
    tl_job_start(view, &job, _("Comparing the clocks…"), g_memdup2(&(Offer){tl_trace_ref(trace)}, sizeof(Offer)));
}
