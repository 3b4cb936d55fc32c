#include "app/shell/page.h"

#include "analysis/info/health.h"
#include "app/compare/baseline-bar.h"
#include "app/job.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/job-bar.h"
#include "app/widgets/widgets.h"
#include "import/open.h"

struct _TlPage {
    GtkBox parent;
    TlView *view;
    char *hidden;    /* the warning that the user has put away; another one shows again */
    guint n_damaged; /* when the warning was written */
    GtkWidget *banner;
    GtkLabel *warning;
    GtkScrolledWindow *scroller;
    GtkWidget *own_selection;
    GtkBox *status_line;
    GtkWidget *live;
    GtkLabel *status;
};

G_DEFINE_FINAL_TYPE(TlPage, tl_page, GTK_TYPE_BOX)

static void update_health(TlPage *self)
{
    TlDocument *document = tl_view_get_document(self->view);
    TlTrace *trace = tl_document_get_trace(document);
    self->n_damaged = tl_trace_get_n_damaged(trace);
    /* Trace Info says all of it at length. */
    g_autofree char *text = g_str_equal(tl_view_get_info(self->view)->id, "info")
                                ? NULL
                                : tl_health_dup_banner(trace, tl_document_is_live(document));
    gtk_label_set_text(self->warning, text ? text : "");
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->warning), text);
    gtk_widget_set_visible(self->banner, text && g_strcmp0(text, self->hidden) != 0);
    gtk_widget_set_visible(self->live, tl_document_is_live(document));
}

/* Damage in the archive comes to light only when a job reads that part. */
static void look_for_damage(gpointer data)
{
    TlPage *self = data;
    TlTrace *trace = tl_view_get_trace(self->view);
    if (tl_trace_get_n_damaged(trace) == self->n_damaged)
        return;
    update_health(self);
    if (tl_open_forget(trace))
        tl_show_toast(GTK_WIDGET(self), _("Only the cached index is damaged. Close the trace and open it again."));
}

static void show_info(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_document_show_view(tl_view_get_document(TL_PAGE(widget)->view), "info", NULL);
}

static void hide_warning(GtkWidget *widget, const char *action, GVariant *unused)
{
    TlPage *self = TL_PAGE(widget);
    g_free(self->hidden);
    self->hidden = g_strdup(gtk_label_get_text(self->warning));
    gtk_widget_grab_focus(GTK_WIDGET(self->view));
    update_health(self);
}

static void update_own_selection(TlPage *self)
{
    gtk_widget_set_visible(self->own_selection, tl_view_has_own_selection(self->view));
}

void tl_page_set_scrolls(TlPage *self, gboolean scrolls)
{
    GtkPolicyType policy = scrolls ? GTK_POLICY_AUTOMATIC : GTK_POLICY_NEVER;
    gtk_scrolled_window_set_policy(self->scroller, policy, policy);
}

TlPage *tl_page_new(TlView *view)
{
    TlPage *self = g_object_new(TL_TYPE_PAGE, NULL);
    TlDocument *document = tl_view_get_document(view);
    g_autofree char *label = g_strdup_printf(_("%s View"), _(tl_view_get_info(view)->title));
    self->view = view;
    tl_widget_set_label(self, label);
    gtk_scrolled_window_set_child(self->scroller, GTK_WIDGET(view));
    g_signal_connect_object(view, "selection-changed", G_CALLBACK(update_own_selection), self, G_CONNECT_SWAPPED);
    gtk_box_insert_child_after(GTK_BOX(self), tl_baseline_bar_new(view), self->banner);
    gtk_box_append(self->status_line, tl_job_bar_new(self));
    g_object_bind_property(view, "status", self->status, "label", G_BINDING_SYNC_CREATE);
    g_signal_connect_object(document, "trace-changed", G_CALLBACK(update_health), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(document, "live-changed", G_CALLBACK(update_health), self, G_CONNECT_SWAPPED);
    tl_job_watch(self, look_for_damage);
    update_health(self);
    return self;
}

TlView *tl_page_get_view(TlPage *self)
{
    return self->view;
}

static void tl_page_finalize(GObject *object)
{
    g_free(TL_PAGE(object)->hidden);
    G_OBJECT_CLASS(tl_page_parent_class)->finalize(object);
}

static void tl_page_class_init(TlPageClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_page_finalize;
    /* From GTK 4.12 on a plain box is "generic", and that role has no name. */
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_GROUP);
    gtk_widget_class_install_action(widget_class, "page.hide-warning", NULL, hide_warning);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("page.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlPage, banner);
    gtk_widget_class_bind_template_child(widget_class, TlPage, warning);
    gtk_widget_class_bind_template_child(widget_class, TlPage, status_line);
    gtk_widget_class_bind_template_child(widget_class, TlPage, scroller);
    gtk_widget_class_bind_template_child(widget_class, TlPage, own_selection);
    gtk_widget_class_bind_template_child(widget_class, TlPage, live);
    gtk_widget_class_bind_template_child(widget_class, TlPage, status);
    gtk_widget_class_install_action(widget_class, "page.show-info", NULL, show_info);
}

static void tl_page_init(TlPage *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
}
