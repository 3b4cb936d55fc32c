#include "app/timeline/counter-picker.h"

#include "app/timeline/area-private.h"
#include "app/widgets/widgets.h"

#define MOST_CHOICES 100

G_DECLARE_FINAL_TYPE(TlCounterPicker, tl_counter_picker, TL, COUNTER_PICKER, AdwBin)

struct _TlCounterPicker {
    AdwBin parent;
    TlTimelineArea *area;
    GtkWidget *popover;
    GtkEditable *search;
    GtkBox *choices;
    GtkLabel *footer;
    guint n_counters; /* when the choices were listed */
};

G_DEFINE_FINAL_TYPE(TlCounterPicker, tl_counter_picker, ADW_TYPE_BIN)

/* A choice outlives the timeline that it was made from, so it keeps its track's key. */
static void choice_toggled(GtkCheckButton *choice, TlCounterPicker *self)
{
    const guint64 *key = g_object_get_data(G_OBJECT(choice), "key");
    for (guint i = 0; i < tl_timeline_get_n_tracks(self->area->timeline); i++) {
        const TlTimelineTrack *track = tl_timeline_get_track(self->area->timeline, i);
        if (track->key == *key && tl_area_is_pinned(self->area, track) != gtk_check_button_get_active(choice))
            tl_area_toggle_pin(self->area, track);
    }
}

static void add_choice(TlCounterPicker *self, const TlTimelineTrack *track, const char *name)
{
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "label", name, "xalign", 0.0, "ellipsize", PANGO_ELLIPSIZE_MIDDLE,
                                    "max-width-chars", 60, NULL);
    GtkWidget *choice =
        g_object_new(GTK_TYPE_CHECK_BUTTON, "child", label, "active", tl_area_is_pinned(self->area, track), NULL);
    tl_widget_set_label(choice, name);
    g_object_set_data_full(G_OBJECT(choice), "key", g_memdup2(&track->key, sizeof track->key), g_free);
    g_signal_connect(choice, "toggled", G_CALLBACK(choice_toggled), self);
    gtk_box_append(self->choices, choice);
}

static gboolean has_all_words(const char *name, char **words)
{
    g_autofree char *folded = g_utf8_casefold(name, -1);
    while (*words != NULL && strstr(folded, *words) != NULL)
        words++;
    return *words == NULL;
}

static guint count_counters(const TlTimeline *timeline)
{
    guint count = 0;
    for (guint i = 0; i < tl_timeline_get_n_tracks(timeline); i++)
        count += tl_timeline_get_track(timeline, i)->kind == TL_TRACK_COUNTER;
    return count;
}

static void list_choices(TlCounterPicker *self)
{
    const TlTimeline *timeline = self->area->timeline;
    g_autofree char *text = g_utf8_casefold(gtk_editable_get_text(self->search), -1);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    guint n_matches = 0;
    tl_widget_remove_children(self->choices);
    for (guint i = 0; i < tl_timeline_get_n_tracks(timeline); i++) {
        const TlTimelineTrack *track = tl_timeline_get_track(timeline, i);
        if (track->kind != TL_TRACK_COUNTER)
            continue;
        const TlTimelineTrack *owner = tl_timeline_find_owner(timeline, track->process, 0);
        g_autofree char *name = g_strjoin(", ", track->name, owner != NULL ? owner->name : NULL, NULL);
        if (has_all_words(name, words) && n_matches++ < MOST_CHOICES)
            add_choice(self, track, name);
    }
    self->n_counters = count_counters(timeline);
    gtk_label_set_text(self->footer, n_matches > MOST_CHOICES ? _("Type to find the others.")
                                     : n_matches == 0         ? _("No counter matches.")
                                                              : _("Ticked counters stay at the top."));
}

/* The tracks of counters exist only once their providers have read them. */
static void opened(TlCounterPicker *self)
{
    TlTimelineArea *area = self->area;
    TlProviders before = area->providers;
    area->providers |= tl_timeline_get_counter_providers();
    if (area->providers != before)
        tl_area_update(area);
    list_choices(self);
}

static void timeline_changed(TlCounterPicker *self)
{
    TlTrace *trace = tl_document_get_trace(self->area->document);
    gboolean has_counters = FALSE;
    for (guint i = 0; i < tl_trace_get_n_names(trace) && !has_counters; i++)
        has_counters = tl_timeline_is_counter_type(trace, tl_trace_get_name(trace, i)->name);
    gtk_widget_set_visible(GTK_WIDGET(self), has_counters);
    if (gtk_widget_get_visible(self->popover) && count_counters(self->area->timeline) != self->n_counters)
        list_choices(self);
}

static void tl_counter_picker_class_init(TlCounterPickerClass *class)
{
}

static void tl_counter_picker_init(TlCounterPicker *self)
{
    GtkBox *content = g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "spacing", 6, NULL);
    self->search = g_object_new(GTK_TYPE_SEARCH_ENTRY, "placeholder-text", _("Find counters"), NULL);
    self->choices = g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, NULL);
    self->footer = g_object_new(GTK_TYPE_LABEL, "xalign", 0.0, NULL);
    self->popover = g_object_new(GTK_TYPE_POPOVER, "child", content, NULL);
    tl_widget_set_label(self->search, _("Find Counters"));
    gtk_widget_add_css_class(GTK_WIDGET(self->footer), "dim-label");
    gtk_box_append(content, GTK_WIDGET(self->search));
    gtk_box_append(content, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->choices, "hscrollbar-policy",
                                         GTK_POLICY_NEVER, "width-request", 440, "height-request", 320, NULL));
    gtk_box_append(content, GTK_WIDGET(self->footer));
    adw_bin_set_child(ADW_BIN(self),
                      g_object_new(GTK_TYPE_MENU_BUTTON, "label", _("Counters"), "popover", self->popover, NULL));
    g_signal_connect_object(self->popover, "show", G_CALLBACK(opened), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->search, "changed", G_CALLBACK(list_choices), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->search, "stop-search", G_CALLBACK(gtk_popover_popdown), self->popover,
                            G_CONNECT_SWAPPED);
}

GtkWidget *tl_counter_picker_new(TlTimelineArea *area)
{
    TlCounterPicker *self = g_object_new(tl_counter_picker_get_type(), "visible", FALSE, NULL);
    self->area = area;
    g_signal_connect_object(area, "timeline-changed", G_CALLBACK(timeline_changed), self, G_CONNECT_SWAPPED);
    return GTK_WIDGET(self);
}
