#include "app/widgets/job-bar.h"

#include "app/job.h"
#include "app/widgets/widgets.h"

struct _TlJobBar {
    GtkBox parent;
    GObject *scope; /* weak */
    GtkLabel *label;
    GtkProgressBar *progress;
};

G_DEFINE_FINAL_TYPE(TlJobBar, tl_job_bar, GTK_TYPE_BOX)

static void update(gpointer data)
{
    TlJobBar *self = data;
    TlJobProgress progress;
    gboolean shown = self->scope && tl_job_get_progress(self->scope, &progress);
    gtk_widget_set_visible(GTK_WIDGET(self), shown);
    if (!shown)
        return;
    gtk_label_set_text(self->label, progress.label);
    if (progress.fraction < 0)
        gtk_progress_bar_pulse(self->progress);
    else
        gtk_progress_bar_set_fraction(self->progress, progress.fraction);
}

static void cancel(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_job_cancel_within(TL_JOB_BAR(widget)->scope);
}

GtkWidget *tl_job_bar_new(gpointer scope)
{
    TlJobBar *self = g_object_new(TL_TYPE_JOB_BAR, "spacing", 10, "visible", FALSE, NULL);
    g_set_weak_pointer(&self->scope, scope);
    tl_job_watch(self, update);
    return GTK_WIDGET(self);
}

gpointer tl_job_bar_get_scope(TlJobBar *self)
{
    return self->scope;
}

static void tl_job_bar_dispose(GObject *object)
{
    g_clear_weak_pointer(&TL_JOB_BAR(object)->scope);
    G_OBJECT_CLASS(tl_job_bar_parent_class)->dispose(object);
}

static void tl_job_bar_class_init(TlJobBarClass *class)
{
    G_OBJECT_CLASS(class)->dispose = tl_job_bar_dispose;
    gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(class), "jobbar");
    gtk_widget_class_install_action(GTK_WIDGET_CLASS(class), "job.cancel", NULL, cancel);
}

static void tl_job_bar_init(TlJobBar *self)
{
    self->label = g_object_new(GTK_TYPE_LABEL, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, "max-width-chars", 48, NULL);
    self->progress = g_object_new(GTK_TYPE_PROGRESS_BAR, "valign", GTK_ALIGN_CENTER, NULL);
    tl_widget_set_label(self->progress, _("Progress"));
    GtkWidget *button = tl_icon_button_new("window-close-symbolic", _("Cancel (Esc)"));
    gtk_widget_add_css_class(button, "circular");
    gtk_widget_set_focus_on_click(button, FALSE);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(button), "job.cancel");
    gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->label));
    gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->progress));
    gtk_box_append(GTK_BOX(self), button);
}
