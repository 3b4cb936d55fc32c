/* Between the boxes of the Events view and a query. */
#include "app/events/events-private.h"

#include "app/filter-parts.h"
#include "app/widgets/chips.h"

static const TlInputBox inputs[TL_N_BOXES] = {
    [TL_BOX_START] = TL_INPUT_START, [TL_BOX_END] = TL_INPUT_END,         [TL_BOX_PROCESS] = TL_INPUT_PROCESS,
    [TL_BOX_TEXT] = TL_INPUT_TEXT,   [TL_BOX_WHERE] = TL_INPUT_WHERE,     [TL_BOX_COLUMNS] = TL_INPUT_COLUMNS,
    [TL_BOX_GROUP] = TL_INPUT_GROUP, [TL_BOX_MEASURE] = TL_INPUT_MEASURE, [TL_BOX_FIND] = TL_INPUT_FIND,
};

void tl_events_init_boxes(TlEventsView *self)
{
    for (TlEventsBox box = 0; box < TL_N_BOXES; box++)
        tl_view_add_box(TL_VIEW(self), gtk_buildable_get_buildable_id(GTK_BUILDABLE(self->boxes[box])), inputs[box],
                        self->boxes[box]);
    tl_view_keep_property(TL_VIEW(self), "is-grouped", self->group_bar, "visible");
    tl_view_set_fault_label(TL_VIEW(self), self->fault);
}

static TlZone get_zone(TlEventsView *self)
{
    return tl_document_get_zone(tl_events_get_document(self));
}

static gboolean check_query(TlEventsView *self, TlSavedView *query, TlInputPlace *place, GError **error)
{
    TlTrace *trace = tl_view_get_trace(TL_VIEW(self));
    TlFilter *filter = query->filter;

    if (filter->type_names && !filter->type_names[0])
        return tl_fail(error, TL_ERROR_USAGE, _("Select one or more event types first. Ctrl+A in the list takes all."));
    if (!tl_time_input_parse_range(trace, tl_events_get_text(self, TL_BOX_START), tl_events_get_text(self, TL_BOX_END),
                                   get_zone(self), &filter->start, &filter->end, place, error))
        return FALSE;

    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, filter, place, error);
    return matcher != NULL;
}

TlSavedView *tl_events_read_boxes(TlEventsView *self)
{
    g_autoptr(TlSavedView) query = tl_saved_view_copy(self->query);
    g_autoptr(GError) error = NULL;
    TlInputPlace place = {0};
    gboolean groups = gtk_widget_get_visible(self->group_bar);

    g_clear_pointer(&query->filter->type_patterns, g_strfreev);
    g_strfreev(query->filter->type_names);
    query->filter->type_names = tl_type_list_dup_selected(self->types);
    tl_events_replace_text(&query->filter->process, tl_history_box_dup_text(self->boxes[TL_BOX_PROCESS]));
    tl_events_replace_text(&query->filter->text, tl_history_box_dup_text(self->boxes[TL_BOX_TEXT]));
    tl_events_replace_text(&query->filter->where, tl_history_box_dup_text(self->boxes[TL_BOX_WHERE]));
    tl_events_replace_text(&query->columns, tl_history_box_dup_text(self->boxes[TL_BOX_COLUMNS]));
    tl_events_replace_text(&query->group_by, groups ? tl_history_box_dup_text(self->boxes[TL_BOX_GROUP]) : NULL);
    tl_events_replace_text(&query->measure, groups ? tl_history_box_dup_text(self->boxes[TL_BOX_MEASURE]) : NULL);
    query->zone = get_zone(self);
    if (g_strcmp0(query->group_by, self->query->group_by) != 0 || g_strcmp0(query->measure, self->query->measure) != 0)
        g_clear_pointer(&query->sort, g_free);
    if (check_query(self, query, &place, &error))
        return g_steal_pointer(&query);
    tl_view_show_fault(TL_VIEW(self), error->message, &place);
    return NULL;
}

/* A clock time that the user typed stays as typed. */
static void fill_time(TlEventsView *self, TlEventsBox box, gint64 time)
{
    TlInput input = {inputs[box], tl_events_get_text(self, box)};
    g_autofree char *text = tl_time_input_dup_text(time);
    gint64 shown;

    if (!tl_time_input_parse(tl_view_get_trace(TL_VIEW(self)), &input, get_zone(self), &shown, NULL) || shown != time)
        tl_history_box_set_text(self->boxes[box], text);
}

void tl_events_fill_range(TlEventsView *self, gint64 start, gint64 end)
{
    fill_time(self, TL_BOX_START, start);
    fill_time(self, TL_BOX_END, end);
}

void tl_events_fill_boxes(TlEventsView *self, const TlSavedView *query)
{
    tl_type_list_select(self->types, (const char *const *)query->filter->type_names);
    tl_events_fill_range(self, query->filter->start, query->filter->end);
    tl_history_box_set_text(self->boxes[TL_BOX_PROCESS], query->filter->process);
    tl_history_box_set_text(self->boxes[TL_BOX_TEXT], query->filter->text);
    tl_history_box_set_text(self->boxes[TL_BOX_WHERE], query->filter->where);
    tl_history_box_set_text(self->boxes[TL_BOX_COLUMNS], query->columns);
    tl_history_box_set_text(self->boxes[TL_BOX_GROUP], query->group_by);
    if (query->group_by) {
        tl_history_box_set_text(self->boxes[TL_BOX_MEASURE], query->measure);
        gtk_widget_set_visible(self->group_bar, TRUE);
    }
}

void tl_events_show_chips(TlEventsView *self)
{
    tl_chips_clear(self->chips);
    tl_filter_add_chips(self->query->filter, TL_FILTER_THREAD | TL_FILTER_ACTIVITY, tl_view_get_trace(TL_VIEW(self)),
                        self->chips, "events.remove-filter");
    tl_chips_add_times(self->chips, FALSE);
}
