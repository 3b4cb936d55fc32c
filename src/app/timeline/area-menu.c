/* The context menu. It is about the selection if it opens within that, and else about what lies under the pointer. */
#include "app/timeline/area-private.h"

#include "app/widgets/context-menu.h"
#include "app/widgets/menus.h"

static void add_if_enabled(TlTimelineArea *self, GMenu *section, const char *label, const char *name)
{
    g_autofree char *action = g_strconcat("timeline.", name, NULL);
    if (g_action_group_get_action_enabled(G_ACTION_GROUP(self->actions), name))
        g_menu_append(section, label, action);
}

static void add_view(TlTimelineArea *self, GMenu *section, const char *id)
{
    if (tl_view_is_offered(id, tl_document_get_trace(self->document))) {
        /* Translators: %s is a view, such as Events. */
        g_autofree char *label = g_strdup_printf(_("Show %s"), _(tl_view_info_find(id)->title));
        g_autofree char *action = g_strconcat("timeline.show::", id, NULL);
        g_menu_append(section, label, action);
    }
}

static void choose_subject(TlTimelineArea *self, double x, double y)
{
    gint64 start, end, time = tl_area_get_time(self, x);
    gboolean is_in_plot = x >= tl_area_get_plot(self).x;
    gboolean is_on_pick = self->pick != NULL && tl_area_find_row_at(self, y) == self->current && is_in_plot &&
                          time >= self->pick->start && time <= self->pick->end;
    gboolean is_selected = tl_area_get_selection(self, &start, &end) && time >= start && time <= end;
    g_autoptr(TlPick) pick = tl_area_pick_at(self, x, y);
    self->menu_time = is_in_plot ? time : TL_NO_TIME;
    tl_area_set_current(self, tl_area_find_row_at(self, y), FALSE);
    if (!is_on_pick)
        tl_area_set_pick(self, pick != NULL && pick->is_item && (!is_selected || pick->start == pick->end)
                                   ? g_steal_pointer(&pick)
                                   : NULL);
}

static GMenuModel *new_menu(GtkWidget *widget, double *x, double *y, gpointer unused)
{
    TlTimelineArea *self = TL_TIMELINE_AREA(widget);
    if (self->timeline == NULL)
        return NULL;
    gtk_widget_grab_focus(widget);
    self->menu_time = TL_NO_TIME;
    if (*x >= 0) {
        choose_subject(self, *x, *y);
    } else if (self->current >= 0) {
        tl_area_set_current(self, self->current, TRUE);
        *x = tl_area_get_plot(self).x;
        *y = tl_area_get_row_y(self, self->current) + TL_RULER_HEIGHT;
    }
    const TlTimelineTrack *track = tl_area_get_current_track(self);
    gboolean has_span = tl_area_has_span(self);
    GMenu *menu = g_menu_new(), *section = tl_menu_add_section(menu);
    gboolean has_request = self->pick != NULL && self->pick->has_request;
    const char *own = has_request ? "requests" : track != NULL ? track->view : NULL;
    TlTargetKinds kind = has_request                            ? TL_TARGET_REQUEST
                         : track != NULL && track->thread != 0  ? TL_TARGET_THREAD
                         : track != NULL && track->process != 0 ? TL_TARGET_PROCESS
                                                                : TL_TARGET_RANGE;
    if (has_request)
        g_menu_append(section, _("Show Request"), "timeline.show::requests");
    else if (own != NULL)
        add_view(self, section, own);
    for (const TlViewInfo *const *info = tl_view_info_get_all(); *info != NULL; info++)
        if ((*info)->accepts & kind && g_strcmp0((*info)->id, own) != 0 && !g_str_equal((*info)->id, "timeline"))
            add_view(self, section, (*info)->id);

    section = tl_menu_add_section(menu);
    add_if_enabled(self, section, _("Go to Waker"), "waker");
    add_if_enabled(self, section, has_span ? _("Select This Span") : _("Select All in View"), "select");
    add_if_enabled(self, section, has_span ? _("Zoom to This Span") : _("Zoom to Selection"), "zoom-to-selection");
    add_if_enabled(self, section, _("Clear Selection"), "clear-selection");
    add_if_enabled(self, section, _("Show Whole Trace"), "fit");

    section = tl_menu_add_section(menu);
    add_if_enabled(self, section, _("Add Mark"), "mark");
    g_menu_append(section, _("Add _Note…"), "win.add-note");
    if (track != NULL) {
        add_if_enabled(self, section,
                       tl_area_find_flame_chart(self, track->thread) >= 0 ? _("Hide Flame Chart")
                                                                          : _("Show Flame Chart"),
                       "flame-chart");
        add_if_enabled(self, section, tl_area_is_pinned(self, track) ? _("Unpin Track") : _("Pin Track"), "pin");
        add_if_enabled(self, section, track->kind == TL_TRACK_PLOT ? _("Remove Plot") : _("Remove Mark"), "remove");
    }
    return G_MENU_MODEL(menu);
}

void tl_area_init_menu(TlTimelineArea *self)
{
    tl_context_menu_attach(GTK_WIDGET(self), new_menu, NULL);
}
