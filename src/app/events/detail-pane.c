#include "app/events/detail-pane.h"

#include "analysis/stacks/event-stack.h"
#include "app/job.h"
#include "app/view.h"
#include "app/widgets/palette.h"
#include "base/text.h"
#include "model/value-text.h"

#define MAX_LABEL_WIDTH 220
#define LABEL_GAP 18
#define LINE_SEPARATOR "\xe2\x80\xa8" /* breaks a line within its paragraph, and so keeps the indent */

struct _TlDetailPane {
    AdwBin parent_instance;

    GtkLabel *title;
    GtkStack *pages;
    GtkTextView *fields;
    GtkTextView *header;
    GtkTextView *stack;
    GtkTextView *bytes;

    TlEventDetail *detail;
    GStrv frames; /* NULL until they are read, which can take a search for symbols */
};

G_DEFINE_FINAL_TYPE(TlDetailPane, tl_detail_pane, ADW_TYPE_BIN)

static void insert(GtkTextView *view, const char *text, const char *tag)
{
    GtkTextBuffer *buffer = gtk_text_view_get_buffer(view);
    GtkTextIter end;

    gtk_text_buffer_get_end_iter(buffer, &end);
    gtk_text_buffer_insert_with_tags_by_name(buffer, &end, text, -1, tag, NULL);
}

static void start_line(GtkTextView *view)
{
    if (gtk_text_buffer_get_char_count(gtk_text_view_get_buffer(view)) > 0)
        insert(view, "\n", NULL);
}

static char *dup_wrappable(const char *value)
{
    GString *text = g_string_new(NULL);

    while (*value) {
        gsize length = strcspn(value, "\n");

        tl_text_append_visible(text, value,
                               (gssize)(length - (length > 0 && value[length] && value[length - 1] == '\r')));
        value += length;
        if (*value) {
            g_string_append(text, LINE_SEPARATOR);
            value++;
        }
    }
    return g_string_free(text, FALSE);
}

/* Returns the width of the label. */
static int add_line(GtkTextView *view, const TlDetailLine *line)
{
    g_autoptr(GString) label = g_string_new(NULL);
    g_autofree char *value = dup_wrappable(line->value);
    int width;

    g_string_printf(label, "%*s", (int)line->depth * 4, "");
    tl_text_append_visible(label, line->label, -1);
    start_line(view);
    insert(view, label->str, "dim");
    insert(view, "\t", NULL);
    insert(view, value, NULL);

    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(view), label->str);
    pango_layout_get_pixel_size(layout, &width, NULL);
    return width;
}

static void show_lines(GtkTextView *view, const char *message, const GPtrArray *lines)
{
    int width = message ? add_line(view, &(TlDetailLine){.label = _("Message"), .value = (char *)message}) : 0;

    for (guint i = 0; i < lines->len; i++) {
        int line_width = add_line(view, g_ptr_array_index(lines, i));

        width = MAX(width, line_width);
    }
    width = MIN(width, MAX_LABEL_WIDTH) + LABEL_GAP;

    PangoTabArray *tabs = pango_tab_array_new_with_positions(1, TRUE, PANGO_TAB_LEFT, width);
    gtk_text_view_set_tabs(view, tabs);
    gtk_text_view_set_indent(view, -width);
    pango_tab_array_free(tabs);
}

static void add_note(GtkTextView *view, const char *note)
{
    start_line(view);
    insert(view, note, "dim");
}

static void fill_stack(TlDetailPane *self)
{
    g_autoptr(GString) text = g_string_new(NULL);

    gtk_text_buffer_set_text(gtk_text_view_get_buffer(self->stack), "", 0);
    for (char **frame = self->frames; frame && *frame; frame++)
        tl_text_append_visible(g_string_append(text, text->len > 0 ? "\n" : ""), *frame, -1);
    if (!self->detail)
        add_note(self->stack, _("Select an event to see all of it."));
    else if (text->len > 0)
        insert(self->stack, text->str, NULL);
    else
        add_note(self->stack, self->frames ? _("This event was recorded without a stack.") : _("Reading the stack…"));
}

static void fill(GtkWidget *widget)
{
    TlDetailPane *self = TL_DETAIL_PANE(widget);
    const TlEventDetail *detail = self->detail;
    GtkTextView *views[] = {self->fields, self->header, self->stack, self->bytes};
    GdkRGBA dim = adw_style_manager_get_dark(adw_style_manager_get_default()) ? (GdkRGBA){0.68F, 0.68F, 0.68F, 1}
                                                                              : (GdkRGBA){0.4F, 0.4F, 0.4F, 1};

    for (guint i = 0; i < G_N_ELEMENTS(views); i++) {
        GtkTextBuffer *buffer = gtk_text_view_get_buffer(views[i]);

        g_object_set(gtk_text_tag_table_lookup(gtk_text_buffer_get_tag_table(buffer), "dim"), "foreground-rgba", &dim,
                     NULL);
        gtk_text_buffer_set_text(buffer, "", 0);
        if (!detail)
            add_note(views[i], _("Select an event to see all of it."));
    }
    fill_stack(self);
    gtk_label_set_text(self->title, detail ? detail->name : "");
    if (!detail)
        return;

    g_autofree char *bytes = tl_event_detail_dup_bytes(detail);
    if (detail->shortened) {
        add_note(self->fields, tl_event_detail_get_shortened_note());
        add_note(self->bytes, tl_event_detail_get_shortened_note());
    }
    show_lines(self->fields, detail->message, detail->fields);
    show_lines(self->header, NULL, detail->header);
    start_line(self->bytes);
    insert(self->bytes, bytes, NULL);
    if (detail->layout_note)
        add_note(self->fields, detail->layout_note);
    if (detail->event.size == 0) {
        add_note(self->fields, _("This event has no payload."));
        add_note(self->bytes, _("This event has no payload."));
    }
}

typedef struct {
    TlTrace *trace;
    guint64 position;
    TlTimeStyle style;
} Request;

static Request *new_request(TlTrace *trace, guint64 position, const TlTimeStyle *style)
{
    return g_memdup2(&(Request){tl_trace_ref(trace), position, *style}, sizeof(Request));
}

static void free_request(gpointer request)
{
    tl_trace_unref(((Request *)request)->trace);
    g_free(request);
}

static gpointer read_detail(gpointer input, const TlTask *task, GError **error)
{
    const Request *request = input;

    TlEventDetail *detail = tl_event_detail_read(request->trace, request->position, &request->style, task, error);
    if (detail)
        tl_event_detail_shorten(detail);
    return detail;
}

static void show_detail(gpointer owner, gpointer detail, gpointer input)
{
    TlDetailPane *self = owner;

    g_clear_pointer(&self->detail, tl_event_detail_free);
    self->detail = detail;
    fill(owner);
}

static void show_failure(gpointer owner, const GError *error, gpointer input)
{
    show_detail(owner, NULL, input);
    gtk_label_set_text(TL_DETAIL_PANE(owner)->title, error->message);
}

static gpointer read_stack(gpointer input, const TlTask *task, GError **error)
{
    const Request *request = input;

    return tl_event_stack_dup_frames(request->trace, request->position, task, error);
}

static void show_stack(gpointer owner, gpointer frames, gpointer input)
{
    TlDetailPane *self = owner;

    g_strfreev(self->frames);
    self->frames = frames;
    fill_stack(self);
}

static void show_dump(gpointer owner, gpointer result, gpointer input)
{
    g_autoptr(TlEventDetail) detail = result;
    g_autofree char *text = tl_event_detail_dup_dump(detail);
    g_autoptr(GtkBuilder) builder = gtk_builder_new_from_resource(TL_UI("events-dump.ui"));
    GtkWindow *window = GTK_WINDOW(gtk_builder_get_object(builder, "window"));

    gtk_text_buffer_set_text(GTK_TEXT_BUFFER(gtk_builder_get_object(builder, "text")), text, -1);
    adw_window_title_set_subtitle(ADW_WINDOW_TITLE(gtk_builder_get_object(builder, "title")), detail->name);
    gtk_window_set_transient_for(window, GTK_WINDOW(gtk_widget_get_root(owner)));
    gtk_window_present(window);
}

static const TlJobKind detail_job = {read_detail, show_detail, show_failure, free_request,
                                     (GDestroyNotify)tl_event_detail_free};
static const TlJobKind stack_job = {read_stack, show_stack, show_failure, free_request, (GDestroyNotify)g_strfreev};
static const TlJobKind dump_job = {read_detail, show_dump, NULL, free_request, (GDestroyNotify)tl_event_detail_free};

void tl_detail_pane_show(TlDetailPane *self, TlTrace *trace, guint64 position, const TlTimeStyle *style)
{
    tl_job_start(self, &detail_job, NULL, new_request(trace, position, style));
    tl_job_start(self, &stack_job, NULL, new_request(trace, position, style));
    g_clear_pointer(&self->frames, g_strfreev);
}

void tl_detail_pane_dump(TlDetailPane *self, TlTrace *trace, guint64 position, const TlTimeStyle *style)
{
    tl_job_start(self, &dump_job, NULL, new_request(trace, position, style));
}

void tl_detail_pane_clear(TlDetailPane *self)
{
    tl_job_drop(self, &detail_job);
    tl_job_drop(self, &stack_job);
    show_detail(self, NULL, NULL);
}

static void dispose(GObject *object)
{
    gtk_widget_dispose_template(GTK_WIDGET(object), TL_TYPE_DETAIL_PANE);
    g_clear_pointer(&TL_DETAIL_PANE(object)->detail, tl_event_detail_free);
    g_clear_pointer(&TL_DETAIL_PANE(object)->frames, g_strfreev);
    G_OBJECT_CLASS(tl_detail_pane_parent_class)->dispose(object);
}

static void tl_detail_pane_class_init(TlDetailPaneClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->dispose = dispose;
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("events-detail.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlDetailPane, title);
    gtk_widget_class_bind_template_child(widget_class, TlDetailPane, pages);
    gtk_widget_class_bind_template_child(widget_class, TlDetailPane, fields);
    gtk_widget_class_bind_template_child(widget_class, TlDetailPane, header);
    gtk_widget_class_bind_template_child(widget_class, TlDetailPane, stack);
    gtk_widget_class_bind_template_child(widget_class, TlDetailPane, bytes);
}

static GtkTextView *set_up(GtkTextView *view)
{
    g_object_set(view, "editable", FALSE, "cursor-visible", FALSE, "accepts-tab", FALSE, "left-margin", 10,
                 "right-margin", 10, "top-margin", 4, "bottom-margin", 6, "pixels-below-lines", 2, NULL);
    gtk_text_buffer_set_enable_undo(gtk_text_view_get_buffer(view), FALSE);
    gtk_text_buffer_create_tag(gtk_text_view_get_buffer(view), "dim", NULL);
    return view;
}

static void tl_detail_pane_init(TlDetailPane *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    gtk_text_view_set_wrap_mode(set_up(self->fields), GTK_WRAP_WORD_CHAR);
    gtk_text_view_set_wrap_mode(set_up(self->header), GTK_WRAP_WORD_CHAR);
    set_up(self->stack);
    gtk_text_view_set_monospace(set_up(self->bytes), TRUE);
    tl_palette_watch(GTK_WIDGET(self), fill);
    fill(GTK_WIDGET(self));
}
