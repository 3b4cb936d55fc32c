/* The boxes above the pages, and chips for the settings that have no box. */
#include "app/stacks/stacks-private.h"

#include "app/widgets/chips.h"
#include "model/activity-path.h"
#include "query/filter/time-input.h"

void tl_stacks_show_fault(TlStacksView *self, TlHistoryBox *box, const char *message)
{
    gtk_label_set_text(self->fault, message ? message : "");
    gtk_widget_set_visible(GTK_WIDGET(self->fault), message != NULL);
    if (box)
        tl_history_box_mark_fault(box, 0, g_utf8_strlen(tl_history_box_get_text(box), -1));
}

void tl_stacks_show_input_fault(TlStacksView *self, const TlInputPlace *place, const char *message)
{
    TlHistoryBox *boxes[TL_INPUT_PATTERN + 1] = {
        [TL_INPUT_START] = self->start, [TL_INPUT_END] = self->end,        [TL_INPUT_TYPE] = self->types,
        [TL_INPUT_WHERE] = self->where, [TL_INPUT_MEASURE] = self->weight,
    };
    tl_stacks_show_fault(self, NULL, message);
    if (boxes[place->box])
        tl_history_box_mark_fault(boxes[place->box], place->start, place->end);
}

TlStacksSettings *tl_stacks_read_boxes(TlStacksView *self)
{
    g_autoptr(TlStacksSettings) settings = tl_stacks_settings_copy(tl_stacks_get_settings(self));
    g_autoptr(GError) error = NULL;
    TlFilter *filter = settings->filter;
    TlInputPlace place = {0};
    if (!tl_time_input_parse_range(
            tl_view_get_trace(TL_VIEW(self)), tl_history_box_get_text(self->start), tl_history_box_get_text(self->end),
            tl_document_get_zone(tl_stacks_get_document(self)), &filter->start, &filter->end, &place, &error)) {
        tl_stacks_show_input_fault(self, &place, error->message);
        return NULL;
    }
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        tl_stacks_settings_take_pattern(settings, box, g_strdup(tl_history_box_get_text(self->patterns[box])));
    TlPatternBox culprit;
    g_autoptr(TlStackPatterns) patterns =
        tl_stack_patterns_new((const char *const *)settings->patterns, &culprit, &error);
    if (!patterns) {
        tl_stacks_show_fault(self, self->patterns[culprit], error->message);
        return NULL;
    }

    g_autofree char *types = tl_history_box_dup_text(self->types);
    g_strfreev(filter->type_patterns);
    filter->type_patterns = types ? g_strdupv((char *[]){types, NULL}) : NULL;
    if (types)
        g_clear_pointer(&filter->type_names, g_strfreev);
    g_free(filter->where);
    filter->where = tl_history_box_dup_text(self->where);
    g_free(settings->weight);
    settings->weight = tl_history_box_dup_text(self->weight);
    return g_steal_pointer(&settings);
}

static void fill_chips(TlStacksView *self, const TlStacksSettings *settings)
{
    const TlFilter *filter = settings->filter;
    tl_chips_clear(self->chips);
    guint n_types = filter->type_names ? g_strv_length(filter->type_names) : 0;
    if (settings->has_event)
        tl_chips_add(self->chips, "stacks.remove::event", _("One event"));
    else if (n_types == 1)
        tl_chips_add(self->chips, "stacks.remove::types", "%s", filter->type_names[0]);
    else if (filter->type_names)
        tl_chips_add(self->chips, "stacks.remove::types", ngettext("%u event type", "%u event types", n_types),
                     n_types);
    if (!tl_input_is_blank(filter->process))
        tl_chips_add(self->chips, "stacks.remove::process", _("Process Filter: %s"), filter->process);
    if (!tl_input_is_blank(filter->text))
        tl_chips_add(self->chips, "stacks.remove::text", _("Text Filter: %s"), filter->text);
    if (filter->thread || filter->tid != -1) {
        const TlCatalog *catalog = tl_trace_get_catalog(tl_view_get_trace(TL_VIEW(self)));
        g_autofree char *tid = g_strdup_printf(
            "%" G_GINT64_FORMAT, filter->thread ? tl_catalog_get_thread(catalog, filter->thread)->tid : filter->tid);
        tl_chips_add(self->chips, "stacks.remove::thread", _("Thread %s"), tid);
    }
    if (filter->activity) {
        g_autofree char *activity = tl_activity_key_dup_text(filter->activity);
        tl_chips_add(self->chips, "stacks.remove::activity", _("Activity %s"), activity);
    }
    if (settings->drills->len > 0)
        tl_chips_add(self->chips, "stacks.remove::drill", "%s",
                     ((const TlDrill *)settings->drills->pdata[settings->drills->len - 1])->label);
    if (settings->baseline_title)
        tl_chips_add(self->chips, "stacks.remove::baseline", _("Baseline: %s"), settings->baseline_title);
    if (settings->baseline_process)
        tl_chips_add(self->chips, "stacks.remove::baseline-process", _("Baseline Process: %s"),
                     settings->baseline_process);
}

static void set_text(TlHistoryBox *box, const char *text)
{
    tl_history_box_clear_fault(box);
    tl_history_box_set_text(box, text);
}

void tl_stacks_fill_boxes(TlStacksView *self)
{
    const TlStacksSettings *settings = tl_stacks_get_settings(self);
    g_autofree char *start = tl_time_input_dup_text(settings->filter->start);
    g_autofree char *end = tl_time_input_dup_text(settings->filter->end);
    g_autofree char *types = settings->filter->type_patterns ? g_strjoinv("|", settings->filter->type_patterns) : NULL;
    set_text(self->start, start);
    set_text(self->end, end);
    set_text(self->types, types);
    set_text(self->where, settings->filter->where);
    set_text(self->weight, settings->weight);
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        set_text(self->patterns[box], settings->patterns[box]);
    gtk_widget_set_visible(self->event_row, settings->kind == TL_STACKS_EVENTS);
    fill_chips(self, settings);
    tl_stacks_show_fault(self, NULL, NULL);
}

static void remove_setting(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    const char *id = g_variant_get_string(parameter, NULL);
    TlStacksSettings *settings = tl_stacks_settings_copy(tl_stacks_get_settings(self));
    TlFilter *filter = settings->filter;
    if (g_str_equal(id, "event")) {
        settings->has_event = FALSE;
    } else if (g_str_equal(id, "types")) {
        g_clear_pointer(&filter->type_names, g_strfreev);
    } else if (g_str_equal(id, "process")) {
        g_clear_pointer(&filter->process, g_free);
    } else if (g_str_equal(id, "text")) {
        g_clear_pointer(&filter->text, g_free);
    } else if (g_str_equal(id, "activity")) {
        g_clear_pointer(&filter->activity, g_free);
    } else if (g_str_equal(id, "thread")) {
        filter->thread = 0;
        filter->tid = -1;
    } else if (g_str_equal(id, "range")) {
        filter->start = filter->end = TL_NO_TIME;
    } else if (g_str_equal(id, "baseline")) {
        tl_stacks_settings_set_baseline(settings, NULL, NULL, 0, 0);
    } else if (g_str_equal(id, "baseline-process")) {
        g_clear_pointer(&settings->baseline_process, g_free);
    } else if (g_str_equal(id, "drill") && settings->drills->len > 0) {
        g_ptr_array_set_size(settings->drills, (int)settings->drills->len - 1);
    }
    tl_stacks_apply(self, settings);
}

static void enter(TlStacksView *self, TlHistoryBox *box)
{
    TlStacksSettings *settings = tl_stacks_read_boxes(self);
    if (settings)
        tl_history_box_remember(box);
    tl_stacks_apply(self, settings);
}

void tl_stacks_init_boxes(TlStacksView *self)
{
    TlHistoryBox *boxes[] = {self->start, self->end, self->types, self->where, self->weight};
    for (guint i = 0; i < G_N_ELEMENTS(boxes); i++)
        g_signal_connect_swapped(boxes[i], "activate", G_CALLBACK(enter), self);
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        g_signal_connect_swapped(self->patterns[box], "activate", G_CALLBACK(enter), self);
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), &(GActionEntry){"remove", remove_setting, "s"}, 1,
                                    self);
}
