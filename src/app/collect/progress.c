#include "app/collect/progress.h"

#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"

enum {
    ELAPSED,
    EVENTS,
    RATE,
    SIZE,
    LOST,
    CPU,
    TARGET_COST,
    N_FIGURES,
};

static const char *const captions[N_FIGURES] = {
    N_("Elapsed"),
    N_("Events"),
    N_("Events a Second"),
    N_("File Size"),
    N_("Lost Events"),
    N_("Collector CPU"),
    N_("Estimated CPU Cost in the Target"),
};

struct _TlCollectProgress {
    AdwBin parent;
    GtkLabel *summary;
    GtkGrid *tiles;
    GtkEditable *mark_text;
    GtkListBox *warnings;
    GtkLabel *figures[N_FIGURES];
    guint n_warnings;
    guint n_marks;
};

G_DEFINE_FINAL_TYPE(TlCollectProgress, tl_collect_progress, ADW_TYPE_BIN)

/* Takes `text`. */
static void set_figure(TlCollectProgress *self, guint index, char *text)
{
    g_autofree char *spoken = g_strdup_printf(_("%s: %s"), _(captions[index]), text);
    gtk_label_set_text(self->figures[index], text);
    tl_widget_set_label(gtk_widget_get_parent(GTK_WIDGET(self->figures[index])), spoken);
    g_free(text);
}

static void offer_next_mark(TlCollectProgress *self)
{
    g_autofree char *text = g_strdup_printf(_("Mark %u"), self->n_marks + 1);
    gtk_editable_set_text(self->mark_text, text);
}

static char *dup_summary(const TlSessionStatus *status)
{
    g_autofree char *limit = tl_size_dup_text(status->size_limit);
    if (status->reason)
        return g_strdup_printf(status->state == TL_SESSION_TRIGGERED ? _("Recording what follows: %s")
                                                                     : _("Stopping: %s"),
                               _(status->reason));
    return g_strdup_printf(status->circular ? _("Recording %s, and keeping the newest %s")
                                            : _("Recording %s, up to %s"),
                           status->target, limit);
}

void tl_collect_progress_set_status(TlCollectProgress *self, const TlSessionStatus *status)
{
    if (!status) {
        tl_widget_remove_children(self->warnings);
        gtk_widget_hide(GTK_WIDGET(self->warnings));
        self->n_warnings = self->n_marks = 0;
        offer_next_mark(self);
        return;
    }
    g_autofree char *summary = dup_summary(status), *valid = g_utf8_make_valid(summary, -1);
    gtk_label_set_text(self->summary, valid);
    set_figure(self, ELAPSED, tl_session_status_dup_elapsed(status));
    set_figure(self, EVENTS, tl_text_dup_count(status->n_events));
    set_figure(self, RATE, tl_text_dup_count((guint64)(CLAMP(status->events_per_second, 0, 1e15) + 0.5)));
    set_figure(self, SIZE, tl_size_dup_text(status->size));
    set_figure(self, LOST, tl_text_dup_count(status->n_lost));
    set_figure(self, CPU, g_strdup_printf(_("%.1f%%"), status->cpu_percent));
    set_figure(self, TARGET_COST, g_strdup_printf(_("%.1f%%"), status->target_cost_percent));
    (status->n_lost > 0 ? gtk_widget_add_css_class : gtk_widget_remove_css_class)(GTK_WIDGET(self->figures[LOST]),
                                                                                  "error");
    for (guint count = g_strv_length(status->warnings); self->n_warnings < count; self->n_warnings++) {
        g_autofree char *sentence = g_utf8_make_valid(status->warnings[self->n_warnings], -1);
        gtk_list_box_append(self->warnings, tl_paragraph_new(sentence));
        gtk_widget_show(GTK_WIDGET(self->warnings));
    }
}

void tl_collect_progress_mark(TlCollectProgress *self)
{
    if (*gtk_editable_get_text(self->mark_text) == '\0')
        offer_next_mark(self);
    g_signal_emit_by_name(self, "mark", gtk_editable_get_text(self->mark_text));
    self->n_marks++;
    offer_next_mark(self);
}

static void tl_collect_progress_class_init(TlCollectProgressClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("collect-progress.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlCollectProgress, summary);
    gtk_widget_class_bind_template_child(widget_class, TlCollectProgress, tiles);
    gtk_widget_class_bind_template_child(widget_class, TlCollectProgress, mark_text);
    gtk_widget_class_bind_template_child(widget_class, TlCollectProgress, warnings);
    g_signal_new("mark", TL_TYPE_COLLECT_PROGRESS, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                 G_TYPE_STRING);
}

static void tl_collect_progress_init(TlCollectProgress *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    for (int i = 0; i < N_FIGURES; i++) {
        GtkWidget *tile = g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "accessible-role",
                                       GTK_ACCESSIBLE_ROLE_GROUP, NULL);
        GtkWidget *caption = gtk_label_new(_(captions[i]));
        self->figures[i] = GTK_LABEL(gtk_label_new(NULL));
        gtk_widget_add_css_class(tile, "card");
        gtk_widget_add_css_class(GTK_WIDGET(self->figures[i]), "figure");
        gtk_widget_set_css_classes(caption, (const char *[]){"caption", "dim-label", NULL});
        gtk_box_append(GTK_BOX(tile), GTK_WIDGET(self->figures[i]));
        gtk_box_append(GTK_BOX(tile), caption);
        gtk_grid_attach(self->tiles, tile, i % 4, i / 4, i == TARGET_COST ? 2 : 1, 1);
    }
    g_signal_connect_swapped(self->mark_text, "activate", G_CALLBACK(tl_collect_progress_mark), self);
    tl_collect_progress_set_status(self, NULL);
}
