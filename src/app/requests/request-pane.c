#include "app/requests/request-pane.h"

#include "analysis/chart.h"
#include "analysis/requests/locate.h"
#include "app/job.h"
#include "app/requests/tones.h"
#include "app/requests/waterfall.h"
#include "app/settings.h"
#include "app/view.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/palette.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"

#define BARS_HEIGHT 80 /* this and the next are rough, and rather too large */
#define ROW_HEIGHT 24
#define MAX_FRAMES 60
#define MAX_LINE_CHARACTERS 4000

struct _TlRequestPane {
    AdwBin parent_instance;

    GtkStack *pages;
    GtkLabel *title;
    GtkLabel *facts;
    GtkPaned *panes;
    GtkLabel *sentence;
    GtkWidget *blocker;
    GtkGrid *split;
    GtkWidget *waiting;
    GtkLabel *frames;
    GtkWidget *thrown;
    GtkLabel *throw_frames;
    GtkLabel *note;
    GtkLabel *key;
    GtkToggleButton *all_steps;
    GtkMenuButton *open;
    GtkButton *enlarge;
    TlGrid *grid;

    TlWaterfallGrid waterfall;
    GMenu *menu;
    TlOutline *outline;
    guint32 wanted; /* the request that is shown, or about to be */
};

G_DEFINE_FINAL_TYPE(TlRequestPane, tl_request_pane, ADW_TYPE_BIN)

/* Hides the label for NULL. */
static void set_line(GtkLabel *label, const char *text)
{
    g_autofree char *line = tl_text_dup_line(text ? text : "", MAX_LINE_CHARACTERS);

    gtk_label_set_text(label, line);
    gtk_widget_set_visible(GTK_WIDGET(label), text != NULL);
}

static void draw_share(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
    const TlOutline *outline =
        TL_REQUEST_PANE(gtk_widget_get_ancestor(GTK_WIDGET(area), TL_TYPE_REQUEST_PANE))->outline;
    TlCause cause = GPOINTER_TO_UINT(data);
    GdkRGBA color = tl_tone_get_color(GTK_WIDGET(area), cause);
    double share = tl_outline_get_share(outline, outline->request->start + outline->waterfall->split[cause]);

    gdk_cairo_set_source_rgba(cr, &color);
    cairo_rectangle(cr, 0, 0, MAX(share * width, 2), height);
    cairo_fill(cr);
}

static void show_split(TlRequestPane *self)
{
    TlCause causes[TL_N_CAUSES];
    guint count = tl_outline_list_causes(self->outline, causes);

    while (gtk_widget_get_first_child(GTK_WIDGET(self->split)))
        gtk_grid_remove_row(self->split, 0);
    for (guint i = 0; i < count; i++) {
        g_autofree char *time = tl_duration_dup_text(self->outline->waterfall->split[causes[i]]);
        GtkWidget *bar = g_object_new(GTK_TYPE_DRAWING_AREA, "content-height", 8, "content-width", 30, "hexpand", TRUE,
                                      "valign", GTK_ALIGN_CENTER, "overflow", GTK_OVERFLOW_HIDDEN, "accessible-role",
                                      GTK_ACCESSIBLE_ROLE_PRESENTATION, NULL);

        gtk_widget_add_css_class(bar, "share");
        gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(bar), draw_share, GUINT_TO_POINTER(causes[i]), NULL);
        gtk_grid_attach(self->split,
                        g_object_new(GTK_TYPE_LABEL, "label", tl_cause_get_label(causes[i]), "xalign", 0.0F, NULL), 0,
                        (int)i, 1, 1);
        gtk_grid_attach(self->split, bar, 1, (int)i, 1, 1);
        gtk_grid_attach(self->split, g_object_new(GTK_TYPE_LABEL, "label", time, "xalign", 1.0F, NULL), 2, (int)i, 1,
                        1);
    }
}

/* `section` holds `label`, and is hidden if there are no frames. */
static void show_frames(GtkWidget *section, GtkLabel *label, GStrv frames)
{
    g_autoptr(GString) text = g_string_new(NULL);

    /* Without their arguments, which would push the names out of sight. */
    for (guint i = 0; frames && frames[i] && i <= MAX_FRAMES; i++) {
        const char *frame = i < MAX_FRAMES ? frames[i] : "…";
        gsize length = strcspn(frame, "(");

        tl_text_append_visible(g_string_append(text, i > 0 ? "\n" : ""), frame, length > 0 ? (gssize)length : -1);
    }
    gtk_label_set_text(label, text->str);
    gtk_widget_set_tooltip_text(GTK_WIDGET(label), text->str);
    gtk_widget_set_visible(section, text->len > 0);
}

static void show_key(TlRequestPane *self)
{
    static const struct {
        TlCause tone;
        const char *glyph;
        const char *name;
    } states[] = {
        {TL_CAUSE_CPU, "█", N_("running")},
        {TL_CAUSE_CPU_WAIT, "■", N_("waiting for a CPU")},
        {TL_CAUSE_BLOCKED, "▬", N_("blocked")},
    };
    g_autoptr(GString) markup = g_string_new(NULL);

    for (guint i = 0; i < G_N_ELEMENTS(states); i++) {
        GdkRGBA color = tl_tone_get_color(GTK_WIDGET(self), states[i].tone);
        g_autofree char *part = g_markup_printf_escaped("    <span color='#%02x%02x%02x'>%s</span> %s",
                                                        (guint)(color.red * 255), (guint)(color.green * 255),
                                                        (guint)(color.blue * 255), states[i].glyph, _(states[i].name));

        g_string_append(markup, part);
    }
    gtk_label_set_markup(self->key, markup->str);
    gtk_widget_set_visible(GTK_WIDGET(self->key),
                           self->outline->waterfall->basis != TL_BASIS_NONE && self->outline->spans->len > 0);
}

/* The first request can arrive before the pane is laid out. It will be as wide as what holds the tabs. */
static int find_width(GtkWidget *widget)
{
    while (gtk_widget_get_width(widget) == 0 && gtk_widget_get_parent(widget))
        widget = gtk_widget_get_parent(widget);
    return gtk_widget_get_width(widget);
}

static void show_rows(TlRequestPane *self)
{
    const TlOutline *outline = self->outline;
    gboolean is_abridged = FALSE;

    if (!outline)
        return;
    for (guint i = 0; i < outline->brief->len; i++)
        is_abridged |= g_array_index(outline->brief, TlOutlineRow, i).kind == TL_OUTLINE_REST;
    gtk_widget_set_visible(GTK_WIDGET(self->all_steps), is_abridged);
    tl_waterfall_grid_show(&self->waterfall, outline,
                           gtk_toggle_button_get_active(self->all_steps) ? outline->rows : outline->brief,
                           find_width(GTK_WIDGET(self)));
}

/* The first that leaves the step which the verdict names in sight. */
static guint find_top_row(TlRequestPane *self)
{
    const GArray *rows = self->waterfall.rows;
    guint n_seen = (guint)MAX((gtk_widget_get_height(GTK_WIDGET(self)) - BARS_HEIGHT) / ROW_HEIGHT, 1);

    for (guint i = n_seen; i < rows->len; i++) {
        if (g_array_index(rows, TlOutlineRow, i).is_culprit)
            return i - n_seen / 2;
    }
    return 0;
}

static void drop_outline(TlRequestPane *self)
{
    tl_waterfall_grid_show(&self->waterfall, NULL, NULL, 0);
    g_clear_pointer(&self->outline, tl_outline_free);
}

typedef struct {
    TlTrace *trace;
    guint32 number;

    /* For leading to a view. The row's strings are not for use. */
    const char *id;
    TlOutlineRow row;
    TlStep step;
    TlBarPlace place;
} Question;

static void free_question(gpointer data)
{
    tl_trace_unref(((Question *)data)->trace);
    g_free(data);
}

static gpointer read_outline(gpointer input, const TlTask *task, GError **error)
{
    const Question *question = input;
    g_autoptr(TlVerdictWriter) writer = tl_verdict_writer_new(question->trace, task, error);

    return writer ? tl_outline_new(question->trace, writer, question->number, error) : NULL;
}

static void show_outline(gpointer owner, gpointer result, gpointer input)
{
    TlRequestPane *self = owner;
    TlOutline *outline = result;
    gboolean is_same = self->outline && self->outline->request->start == outline->request->start &&
                       self->outline->rows->len == outline->rows->len;
    guint64 cursor = tl_grid_get_cursor_row(self->grid), top = tl_grid_get_top_row(self->grid);

    drop_outline(self);
    self->outline = outline;
    set_line(self->title, outline->title);
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->title), gtk_label_get_text(self->title));
    (outline->request->outcome == TL_OUTCOME_FAILURE ? gtk_widget_add_css_class
                                                     : gtk_widget_remove_css_class)(GTK_WIDGET(self->title), "error");
    set_line(self->facts, outline->facts);
    set_line(self->sentence, outline->sentence);
    gtk_widget_set_visible(self->blocker, outline->blocked_by != 0);
    show_split(self);
    show_frames(self->thrown, self->throw_frames, outline->throw_stack);
    show_frames(self->waiting, self->frames, outline->stack);
    show_key(self);
    show_rows(self);

    /* A live trace brings the same request again and again. */
    if (is_same && cursor < tl_grid_get_n_rows(self->grid))
        tl_grid_set_cursor(self->grid, cursor, TL_GRID_NO_COLUMN);
    tl_grid_set_top_row(self->grid, is_same ? top : find_top_row(self));
    tl_view_list_fill_menu(self->menu, "requests.show-bar", outline->trace, TL_TARGET_REQUEST, "requests");
    gtk_stack_set_visible_child_name(self->pages, "request");
}

static const TlJobKind outline_job = {read_outline, show_outline, NULL, free_question, (GDestroyNotify)tl_outline_free};

void tl_request_pane_set(TlRequestPane *self, TlTrace *trace, guint32 number)
{
    if (number == self->wanted && self->outline && self->outline->trace == trace)
        return;
    self->wanted = number;
    if (number != 0) {
        tl_job_start(self, &outline_job, _("Reading the request…"),
                     g_memdup2(&(Question){tl_trace_ref(trace), number}, sizeof(Question)));
    } else {
        tl_job_drop(self, &outline_job);
        gtk_stack_set_visible_child_name(self->pages, "none");
        drop_outline(self);
    }
}

static gpointer locate(gpointer input, const TlTask *task, GError **error)
{
    Question *question = input;

    if (question->row.step)
        question->row.step = &question->step;
    tl_requests_locate_bar(question->trace, question->number, &question->row, &question->place, task, error);
    return NULL;
}

/* Events carry the activity to whichever thread they are on. Samples have none, so stacks go by the thread. */
static void lead(gpointer owner, gpointer result, gpointer input)
{
    const Question *question = input;
    const TlBarPlace *place = &question->place;
    gboolean is_events = g_str_equal(question->id, "events"), is_timeline = g_str_equal(question->id, "timeline");
    gboolean is_timed = g_str_equal(question->id, "cpu-stacks") || g_str_equal(question->id, "thread-time-stacks");
    TlTarget target = {.has_range = TRUE, place->start, place->end};

    if (!tl_guid_is_none(&place->activity) && !is_timeline && !(is_timed && place->thread))
        target.activity = &place->activity;
    else if (place->thread)
        target.thread = place->thread;
    else
        target.process = place->process;
    target.has_event = is_events && place->event != TL_NO_EVENT;
    target.position = place->event;
    target.has_request = TRUE;
    target.request = question->number;
    g_signal_emit_by_name(owner, "show-view", question->id, &target);
}

static const TlJobKind lead_job = {.run = locate, .done = lead, .free_input = free_question};

void tl_request_pane_lead(TlRequestPane *self, const char *id, gboolean of_bar)
{
    if (!self->outline || self->wanted == 0 || !tl_view_is_offered(id, self->outline->trace))
        return;

    const TlOutlineRow *row = tl_waterfall_grid_get_row(&self->waterfall);
    const TlRequest *request = self->outline->request;
    Question question = {tl_trace_ref(self->outline->trace),
                         self->outline->number,
                         tl_view_info_find(id)->id,
                         {TL_OUTLINE_REQUEST, .start = request->start, .end = request->end}};

    if (of_bar && row && row->kind != TL_OUTLINE_REST)
        question.row = *row;
    if (question.row.step)
        question.step = *question.row.step;
    tl_job_start(self, &lead_job, _("Finding its events…"), g_memdup2(&question, sizeof question));
}

guint32 tl_request_pane_get_blocker(TlRequestPane *self, const TlTrace *trace)
{
    return self->outline && self->outline->trace == trace ? self->outline->blocked_by : 0;
}

void tl_request_pane_toggle_all_steps(TlRequestPane *self)
{
    gtk_toggle_button_set_active(self->all_steps, !gtk_toggle_button_get_active(self->all_steps));
}

void tl_request_pane_copy_verdict(TlRequestPane *self)
{
    if (self->outline) {
        g_autofree char *text = g_strjoin("\n", gtk_label_get_text(self->title), gtk_label_get_text(self->facts),
                                          self->outline->sentence, self->outline->advice, NULL);

        tl_widget_copy_text(self, text);
        tl_show_toast(GTK_WIDGET(self), _("Copied the verdict"));
    }
}

void tl_request_pane_set_enlarged(TlRequestPane *self, gboolean is_enlarged)
{
    const char *label = is_enlarged ? _("Show All Requests") : _("Enlarge the Request");

    gtk_button_set_icon_name(self->enlarge, is_enlarged ? "view-restore-symbolic" : "view-fullscreen-symbolic");
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->enlarge), label);
    tl_widget_set_label(self->enlarge, label);
}

static void on_bar_chosen(TlRequestPane *self)
{
    const TlOutlineRow *row = tl_waterfall_grid_get_row(&self->waterfall);
    g_autofree char *own = row && row->own != TL_NO_TIME ? tl_duration_dup_text(row->own) : NULL;
    g_autoptr(GString) text = g_string_new(row ? row->name : "");

    if (own)
        g_string_append_printf(g_string_append(text, " · "), _("%s of its own"), own);
    if (row && row->note)
        g_string_append(g_string_append(text, " · "), row->note);
    set_line(self->note, row && row->kind != TL_OUTLINE_REST ? text->str : NULL);
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->note), gtk_label_get_text(self->note));
}

static void on_bar_activated(TlRequestPane *self, guint64 row)
{
    if (g_array_index(self->waterfall.rows, TlOutlineRow, row).kind == TL_OUTLINE_REST)
        tl_request_pane_toggle_all_steps(self);
    else
        tl_request_pane_lead(self, "events", TRUE);
}

static void restyle(GtkWidget *widget)
{
    TlRequestPane *self = TL_REQUEST_PANE(widget);

    if (self->outline) {
        show_split(self);
        show_key(self);
    }
    tl_grid_refresh(self->grid);
}

static gboolean grab_focus(GtkWidget *widget)
{
    TlRequestPane *self = TL_REQUEST_PANE(widget);

    return self->outline && gtk_widget_grab_focus(GTK_WIDGET(self->grid));
}

static void dispose(GObject *object)
{
    TlRequestPane *self = TL_REQUEST_PANE(object);

    if (self->grid) {
        g_signal_handlers_disconnect_by_data(self->grid, self);
        tl_grid_set_model(self->grid, NULL, NULL);
    }
    adw_bin_set_child(ADW_BIN(self), NULL);
    gtk_widget_dispose_template(GTK_WIDGET(self), TL_TYPE_REQUEST_PANE);
    g_clear_pointer(&self->outline, tl_outline_free);
    g_clear_object(&self->menu);
    G_OBJECT_CLASS(tl_request_pane_parent_class)->dispose(object);
}

static void tl_request_pane_class_init(TlRequestPaneClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->dispose = dispose;
    widget_class->grab_focus = grab_focus;
    g_type_ensure(TL_TYPE_GRID);
    g_signal_new("show-view", TL_TYPE_REQUEST_PANE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 2,
                 G_TYPE_STRING, G_TYPE_POINTER);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("requests-pane.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, pages);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, title);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, facts);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, panes);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, sentence);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, split);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, blocker);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, waiting);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, frames);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, thrown);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, throw_frames);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, note);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, key);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, all_steps);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, open);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, enlarge);
    gtk_widget_class_bind_template_child(widget_class, TlRequestPane, grid);
}

static void tl_request_pane_init(TlRequestPane *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    self->menu = g_menu_new();
    tl_waterfall_grid_init(&self->waterfall, self->grid);
    tl_grid_set_menu(self->grid, G_MENU_MODEL(self->menu));
    gtk_menu_button_set_menu_model(self->open, G_MENU_MODEL(self->menu));
    tl_request_pane_set_enlarged(self, FALSE);
    tl_settings_bind("requests", "verdict-width", self->panes, "position");
    tl_stack_hide_unseen_pages(self->pages);
    tl_palette_watch(GTK_WIDGET(self), restyle);
    g_signal_connect_swapped(self->all_steps, "toggled", G_CALLBACK(show_rows), self);
    g_signal_connect_swapped(self->grid, "selection-changed", G_CALLBACK(on_bar_chosen), self);
    g_signal_connect_swapped(self->grid, "row-activated", G_CALLBACK(on_bar_activated), self);
    g_signal_connect_swapped(self->grid, "row-toggled", G_CALLBACK(tl_request_pane_toggle_all_steps), self);
}
