#include "app/compare/baseline-bar.h"

#include "analysis/requests/requests.h"
#include "app/widgets/chips.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/menus.h"
#include "app/widgets/widgets.h"

G_DECLARE_FINAL_TYPE(TlBaselineBar, tl_baseline_bar, TL, BASELINE_BAR, GtkBox)

struct _TlBaselineBar {
    GtkBox parent;
    TlDocument *document;
    GtkBox *chips;
    GtkWidget *scales[TL_N_SCALES];
    GSimpleActionGroup *actions;
};

G_DEFINE_FINAL_TYPE(TlBaselineBar, tl_baseline_bar, GTK_TYPE_BOX)

static char *dup_title(TlDocument *document)
{
    const TlBaseline *baseline = tl_document_get_baseline(document);
    if (tl_document_get_baseline_title(document))
        return g_strdup(tl_document_get_baseline_title(document));
    gint64 zero = tl_document_get_time_zero(document);
    g_autoptr(GString) start = g_string_new(NULL), end = g_string_new(NULL);
    tl_time_append_ms(start, baseline->start - zero, 3);
    tl_time_append_ms(end, baseline->end - zero, 3);
    return g_strdup_printf(_("%s to %s ms"), start->str, end->str);
}

static void update(TlBaselineBar *self)
{
    const TlBaseline *baseline = tl_document_get_baseline(self->document);
    gtk_widget_set_visible(GTK_WIDGET(self), baseline->trace != NULL);
    if (!baseline->trace)
        return;
    g_autofree char *title = dup_title(self->document);
    tl_chips_clear(self->chips);
    tl_chips_add(self->chips, "baseline.remove", _("Baseline: %s"), title);
    tl_action_set_state(self->actions, "scale", g_variant_new_int32(baseline->scale));
    gtk_widget_set_visible(
        self->scales[TL_SCALE_PER_REQUEST],
        baseline->scale == TL_SCALE_PER_REQUEST ||
            (tl_requests_has_data(baseline->trace) && tl_requests_has_data(tl_document_get_trace(self->document))));
}

static void set_scale(GSimpleAction *action, GVariant *scale, gpointer document)
{
    TlBaseline baseline = *tl_document_get_baseline(document);
    baseline.scale = CLAMP(g_variant_get_int32(scale), 0, TL_N_SCALES - 1);
    tl_document_set_baseline(document, &baseline, tl_document_get_baseline_title(document));
}

static void remove_baseline(GSimpleAction *action, GVariant *unused, gpointer document)
{
    tl_document_set_baseline(document, &(TlBaseline){0}, NULL);
}

GtkWidget *tl_baseline_bar_new(TlView *view)
{
    static const GActionEntry entries[] = {{"scale", set_scale, "i", "0"}, {"remove", remove_baseline}};
    TlBaselineBar *self = g_object_new(tl_baseline_bar_get_type(), "visible", FALSE, NULL);
    self->document = g_object_ref(tl_view_get_document(view));
    if (!TL_VIEW_GET_CLASS(view)->shows_change)
        return GTK_WIDGET(self);
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self->document);
    gtk_widget_insert_action_group(GTK_WIDGET(self), "baseline", G_ACTION_GROUP(self->actions));
    tl_view_connect(self, self->document, "baseline-changed", G_CALLBACK(update));
    tl_view_connect(self, self->document, "clock-changed", G_CALLBACK(update));
    update(self);
    return GTK_WIDGET(self);
}

void tl_baseline_choose_range(TlView *view, gint64 start, gint64 end)
{
    TlDocument *document = tl_view_get_document(view);
    TlBaseline baseline = {tl_view_get_trace(view), start, end, tl_document_get_baseline(document)->scale};
    tl_document_set_baseline(document, &baseline, NULL);
    tl_show_toast(GTK_WIDGET(view), _("Now choose the range to compare with it"));
}

static void finalize(GObject *object)
{
    g_clear_object(&TL_BASELINE_BAR(object)->actions);
    g_clear_object(&TL_BASELINE_BAR(object)->document);
    G_OBJECT_CLASS(tl_baseline_bar_parent_class)->finalize(object);
}

static void tl_baseline_bar_class_init(TlBaselineBarClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    gtk_widget_class_set_accessible_role(GTK_WIDGET_CLASS(class), GTK_ACCESSIBLE_ROLE_GROUP);
}

static void tl_baseline_bar_init(TlBaselineBar *self)
{
    static const char *const labels[TL_N_SCALES] = {N_("Per Second"), N_("Per Request"), N_("Totals")};
    self->actions = g_simple_action_group_new();
    self->chips = g_object_new(GTK_TYPE_BOX, "hexpand", TRUE, "css-classes", (const char *[]){"chips", NULL}, NULL);
    GtkBox *scales = g_object_new(GTK_TYPE_BOX, "css-classes",
                                  (const char *[]){"horizontal", "linked", "page-switcher", NULL}, NULL);
    for (TlScale scale = 0; scale < TL_N_SCALES; scale++) {
        self->scales[scale] = gtk_toggle_button_new_with_label(_(labels[scale]));
        gtk_actionable_set_action_target(GTK_ACTIONABLE(self->scales[scale]), "i", scale);
        gtk_actionable_set_action_name(GTK_ACTIONABLE(self->scales[scale]), "baseline.scale");
        gtk_box_append(scales, self->scales[scale]);
    }
    gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->chips));
    gtk_box_append(GTK_BOX(self), GTK_WIDGET(scales));
    gtk_widget_add_css_class(GTK_WIDGET(self), "baseline-bar");
    tl_widget_set_label(self, _("Comparison"));
}
