/* The boxes above the pages, and chips for the settings that have no box. */
#include "app/stacks/stacks-private.h"

#include "app/filter-parts.h"
#include "app/widgets/chips.h"
#include "query/filter/time-input.h"

TlStacksSettings *tl_stacks_read_boxes(TlStacksView *self)
{
    g_autoptr(TlStacksSettings) settings = tl_stacks_settings_copy(tl_stacks_get_settings(self));
    g_autoptr(GError) error = NULL;
    TlFilter *filter = settings->filter;
    TlInputPlace place = {0};
    if (!tl_time_input_parse_range(
            tl_view_get_trace(TL_VIEW(self)), tl_history_box_get_text(self->start), tl_history_box_get_text(self->end),
            tl_document_get_zone(tl_stacks_get_document(self)), &filter->start, &filter->end, &place, &error)) {
        tl_view_show_fault(TL_VIEW(self), error->message, &place);
        return NULL;
    }
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        tl_stacks_settings_take_pattern(settings, box, g_strdup(tl_history_box_get_text(self->patterns[box])));
    TlPatternBox culprit;
    g_autoptr(TlStackPatterns) patterns =
        tl_stack_patterns_new((const char *const *)settings->patterns, &culprit, &error);
    if (!patterns) {
        tl_view_show_fault(TL_VIEW(self), error->message, NULL);
        tl_history_box_mark_fault(self->patterns[culprit], 0, g_utf8_strlen(settings->patterns[culprit], -1));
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
    g_free(settings->frame_fields);
    settings->frame_fields = tl_history_box_dup_text(self->frame_fields);
    settings->wants_busiest &= tl_input_is_blank(settings->patterns[TL_PATTERNS_INCLUDE]);
    return g_steal_pointer(&settings);
}

static void fill_chips(TlStacksView *self, const TlStacksSettings *settings)
{
    TlFilterParts parts = TL_FILTER_ALL & ~TL_FILTER_WHERE & ~(settings->has_event ? TL_FILTER_TYPES : 0);
    tl_chips_clear(self->chips);
    if (settings->has_event)
        tl_chips_add(self->chips, "stacks.remove::event", _("One event"));
    tl_filter_add_chips(settings->filter, parts, tl_view_get_trace(TL_VIEW(self)), self->chips, "stacks.remove-filter");
    if (settings->drills->len > 0)
        tl_chips_add(self->chips, "stacks.remove::drill", "%s",
                     ((const TlDrill *)settings->drills->pdata[settings->drills->len - 1])->label);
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
    set_text(self->frame_fields, settings->frame_fields);
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        set_text(self->patterns[box], settings->patterns[box]);
    gtk_widget_set_visible(self->event_row, settings->kind == TL_STACKS_EVENTS || settings->table);
    gtk_widget_set_visible(GTK_WIDGET(self->types), !settings->table);
    fill_chips(self, settings);
    tl_view_show_fault(TL_VIEW(self), NULL, NULL);
}

static void remove_setting(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    const char *id = g_variant_get_string(parameter, NULL);
    TlStacksSettings *settings = tl_stacks_settings_copy(tl_stacks_get_settings(self));
    if (g_str_equal(id, "event")) {
        settings->has_event = FALSE;
    } else if (g_str_equal(id, "range")) {
        tl_filter_clear_parts(settings->filter, TL_FILTER_RANGE);
    } else if (g_str_equal(id, "baseline-process")) {
        g_clear_pointer(&settings->baseline_process, g_free);
    } else if (g_str_equal(id, "drill") && settings->drills->len > 0) {
        g_ptr_array_set_size(settings->drills, (int)settings->drills->len - 1);
    }
    tl_stacks_apply(self, settings);
}

static void remove_filter(GSimpleAction *action, GVariant *part, gpointer self)
{
    TlStacksSettings *settings = tl_stacks_settings_copy(tl_stacks_get_settings(self));
    tl_filter_clear_parts(settings->filter, g_variant_get_int32(part));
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
    static const GActionEntry entries[] = {{"remove", remove_setting, "s"}, {"remove-filter", remove_filter, "i"}};
    const struct {
        const char *key;
        TlInputBox input;
        TlHistoryBox *box;
    } boxes[] = {
        {"start", TL_INPUT_START, self->start},
        {"end", TL_INPUT_END, self->end},
        {"types", TL_INPUT_TYPE, self->types},
        {"where", TL_INPUT_WHERE, self->where},
        {"weight", TL_INPUT_MEASURE, self->weight},
        {"frame", TL_INPUT_COLUMNS, self->frame_fields},
        {"group", TL_INPUT_NONE, self->patterns[TL_PATTERNS_GROUP]},
        {"fold-percent", TL_INPUT_NONE, self->patterns[TL_PATTERNS_FOLD_PERCENT]},
        {"fold", TL_INPUT_NONE, self->patterns[TL_PATTERNS_FOLD]},
        {"include", TL_INPUT_NONE, self->patterns[TL_PATTERNS_INCLUDE]},
        {"exclude", TL_INPUT_NONE, self->patterns[TL_PATTERNS_EXCLUDE]},
    };
    for (guint i = 0; i < G_N_ELEMENTS(boxes); i++) {
        tl_view_add_box(TL_VIEW(self), boxes[i].key, boxes[i].input, boxes[i].box);
        g_signal_connect_swapped(boxes[i].box, "activate", G_CALLBACK(enter), self);
    }
    tl_view_add_box(TL_VIEW(self), "find", TL_INPUT_FIND, self->find);
    tl_view_set_fault_label(TL_VIEW(self), self->fault);
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
}
