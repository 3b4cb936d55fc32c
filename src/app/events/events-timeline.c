/* The compact timeline, which can take the histogram's place above the rows of an Events view. */
#include "app/events/events-private.h"

#include "app/settings.h"
#include "app/timeline/area.h"

typedef struct {
    TlEventsResult *result;
    guint64 position;
    GStrv type_names;
    guint64 row;
    gboolean is_listed;
} Search;

static void free_search(gpointer data)
{
    Search *search = data;

    tl_events_result_unref(search->result);
    g_strfreev(search->type_names);
    g_free(search);
}

static gpointer find_row(gpointer input, const TlTask *task, GError **error)
{
    Search *search = input;

    tl_row_set_find_position(search->result->rows, search->position, &search->row, &search->is_listed, task, error);
    return NULL;
}

static void found_row(gpointer owner, gpointer unused, gpointer input)
{
    TlEventsView *self = owner;
    const Search *search = input;

    if (search->is_listed && search->row != TL_NO_ROW && search->result == self->result)
        tl_grid_set_cursor(self->grid, search->row, TL_GRID_NO_COLUMN);
    else
        tl_events_go_to(owner, &(TlTarget){.has_event = TRUE,
                                           .position = search->position,
                                           .type_names = (const char *const *)search->type_names});
}

static const TlJobKind search_job = {find_row, found_row, NULL, free_search};

/* The filters stay if they let the event through. */
static void on_event_chosen(TlEventsView *self, const TlTarget *target)
{
    if (!self->result || self->result->groups) {
        tl_events_go_to(TL_VIEW(self), target);
        return;
    }

    Search search = {tl_events_result_ref(self->result), target->position, g_strdupv((GStrv)target->type_names)};
    tl_job_start(self, &search_job, _("Finding…"), g_memdup2(&search, sizeof search));
}

void tl_events_show_time_axis(TlEventsView *self)
{
    gtk_widget_set_visible(GTK_WIDGET(self->histogram),
                           self->result && !gtk_widget_get_visible(gtk_paned_get_start_child(self->above_rows)));
}

static void change_shown(GSimpleAction *action, GVariant *shown, gpointer data)
{
    TlEventsView *self = data;

    g_simple_action_set_state(action, shown);
    tl_settings_set_int(TL_EVENTS_SETTINGS, "show-timeline", g_variant_get_boolean(shown));
    gtk_widget_set_visible(gtk_paned_get_start_child(self->above_rows), g_variant_get_boolean(shown));
    tl_events_show_time_axis(self);
}

void tl_events_retry_timeline(TlEventsView *self)
{
    GtkWidget *area = gtk_paned_get_start_child(self->above_rows);
    g_action_group_activate_action(tl_timeline_area_get_actions(TL_TIMELINE_AREA(area)), "update", NULL);
}

void tl_events_init_timeline(TlEventsView *self)
{
    GtkWidget *area = tl_timeline_area_new(TL_VIEW(self), TRUE);
    gboolean shown = tl_settings_get_int(TL_EVENTS_SETTINGS, "show-timeline", FALSE);

    gtk_widget_set_visible(area, shown);
    gtk_paned_set_start_child(self->above_rows, area);
    tl_events_add_actions(self, &(GActionEntry){"timeline", NULL, NULL, shown ? "true" : "false", change_shown}, 1);
    g_signal_connect_object(area, "event-chosen", G_CALLBACK(on_event_chosen), self, G_CONNECT_SWAPPED);
}
