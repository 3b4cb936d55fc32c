/* The one viewer behind all stack views, and how it follows its document. */
#include "app/stacks/stacks-view.h"

#include "analysis/heap/snapshots.h"
#include "app/filter-parts.h"
#include "app/stacks/stacks-private.h"
#include "app/widgets/menus.h"

G_DEFINE_FINAL_TYPE(TlStacksView, tl_stacks_view, TL_TYPE_VIEW)

/* Takes the settings, and gives them the view's range. */
static void add_step_in_range(TlStacksView *self, TlStacksSettings *settings, gboolean replaces)
{
    tl_view_get_range(TL_VIEW(self), &settings->filter->start, &settings->filter->end);
    tl_stacks_add_step(self, settings, replaces);
}

/* A step that was never seen is not worth going back to. So one drag over the timeline is one step. */
static gboolean is_step_unseen(TlStacksView *self)
{
    return tl_view_is_updating(TL_VIEW(self)) && (self->step > 0 || !tl_view_get_result(TL_VIEW(self)));
}

static void range_changed(TlView *view)
{
    TlStacksView *self = TL_STACKS_VIEW(view);
    add_step_in_range(self, tl_stacks_settings_copy(tl_stacks_get_settings(self)), is_step_unseen(self));
}

static void set_types(TlStacksSettings *settings, const char *const *names)
{
    g_clear_pointer(&settings->filter->type_patterns, g_strfreev);
    g_strfreev(settings->filter->type_names);
    settings->filter->type_names = names && *names ? g_strdupv((GStrv)names) : NULL;
}

static void types_changed(TlStacksView *self)
{
    if (tl_stacks_get_settings(self)->drills->len > 0)
        return;
    TlStacksSettings *settings = tl_stacks_settings_copy(tl_stacks_get_settings(self));
    settings->has_event = FALSE;
    set_types(settings, tl_document_get_types(tl_stacks_get_document(self)));
    add_step_in_range(self, settings, is_step_unseen(self));
}

static void start(TlView *view)
{
    TlStacksView *self = TL_STACKS_VIEW(view);
    TlDocument *document = tl_view_get_document(view);
    const TlViewInfo *info = tl_view_get_info(view);
    TlStacksKind kind = info->table                             ? TL_STACKS_TABLE
                        : g_str_equal(info->id, "cpu-stacks")   ? TL_STACKS_SAMPLES
                        : g_str_equal(info->id, "any-stacks")   ? TL_STACKS_EVENTS
                        : g_str_equal(info->id, "heap-stacks")  ? TL_STACKS_HEAP
                        : g_str_equal(info->id, "async-stacks") ? TL_STACKS_ASYNC
                                                                : TL_STACKS_THREAD_TIME;
    TlStacksSettings *settings = tl_stacks_settings_new(kind, info->table, tl_view_get_trace(view));
    /* Any Stacks follows the types chosen in Events, whichever process they are of. */
    settings->wants_busiest = kind != TL_STACKS_EVENTS;
    if (info->table && info->table->stacks.weight)
        g_object_set(self->weight, "hint", info->table->stacks.weight, NULL);
    if (info->table && info->table->get_opening_query)
        tl_filter_add_query(settings->filter, info->table->get_opening_query(tl_view_get_trace(view)));
    tl_action_enable(self->actions, "open-events", kind != TL_STACKS_ASYNC && kind != TL_STACKS_HEAP);
    set_types(settings, kind == TL_STACKS_EVENTS ? tl_document_get_types(document) : NULL);
    add_step_in_range(self, settings, FALSE);
    if (kind == TL_STACKS_HEAP)
        gtk_stack_set_visible_child_name(self->pages, "call-tree");
    if (kind == TL_STACKS_EVENTS)
        g_signal_connect_object(document, "types-changed", G_CALLBACK(types_changed), self, G_CONNECT_SWAPPED);
}

static void aim_at_events(TlStacksSettings *settings, const TlTarget *target)
{
    if (target->filter) {
        tl_filter_free(settings->filter);
        settings->filter = tl_filter_copy(target->filter);
    } else {
        set_types(settings, target->type_names);
    }
    settings->has_event = target->has_event;
    settings->position = target->position;
    g_clear_pointer(&settings->weight, g_free);
}

/* A target says anew which stacks are wanted. How they are grouped and folded stays. */
static void go_to(TlView *view, const TlTarget *target)
{
    TlStacksView *self = TL_STACKS_VIEW(view);
    if (!target->process && !target->thread && !target->activity && !target->has_event && !target->type_names &&
        !target->filter && !target->frame)
        return;
    TlStacksSettings *settings = tl_stacks_settings_copy(tl_stacks_get_settings(self));
    tl_filter_free(settings->filter);
    settings->filter = tl_filter_new();
    settings->by_activity = target->by_activity;
    settings->wants_busiest = FALSE;
    g_ptr_array_set_size(settings->drills, 0);
    g_clear_pointer(&settings->baseline_process, g_free);
    tl_stacks_settings_take_pattern(settings, TL_PATTERNS_INCLUDE, g_strdup(""));
    if (settings->kind == TL_STACKS_EVENTS || settings->table)
        aim_at_events(settings, target);

    if (target->thread && !settings->has_event) {
        settings->filter->thread = target->thread;
    } else if (target->process && !settings->has_event) {
        g_autofree char *frame =
            tl_stacks_dup_process_frame(tl_trace_get_catalog(tl_view_get_trace(view)), target->process);
        tl_stacks_settings_set_process(settings, frame);
    }
    if (target->activity && !tl_guid_is_none(target->activity)) {
        g_free(settings->filter->activity);
        settings->filter->activity = tl_target_dup_activity_key(target);
    }
    if (target->frame) {
        gtk_stack_set_visible_child_name(self->pages, "callers");
        g_free(self->focus);
        self->focus = g_strdup(target->frame);
    }
    if (settings->has_event)
        gtk_stack_set_visible_child_name(self->pages, "call-tree");
    add_step_in_range(self, settings, is_step_unseen(self));
}

static void save_state(TlView *view, GVariantDict *state)
{
    TlStacksView *self = TL_STACKS_VIEW(view);
    const TlStacksSettings *settings = tl_stacks_get_settings(self);
    g_autofree char *chosen = self->restored_frame ? g_strdup(self->restored_frame) : tl_stacks_dup_chosen_name(self);
    tl_filter_save_state(settings->filter, state);
    tl_stacks_settings_save_drills(settings, state);
    g_variant_dict_insert(state, "options", "(bb)", settings->by_activity, settings->wants_busiest);
    g_variant_dict_insert(state, "frames", "(msms)", self->focus, chosen);
    if (settings->has_event)
        g_variant_dict_insert(state, "event", "(xt)", TL_NO_TIME, settings->position);
}

static void restore_state(TlView *view, GVariantDict *state)
{
    TlStacksView *self = TL_STACKS_VIEW(view);
    TlStacksSettings *settings = tl_stacks_read_boxes(self);
    if (!settings)
        return;
    tl_filter_restore_state(settings->filter, tl_view_get_trace(view), state);
    tl_stacks_settings_restore_drills(settings, state);
    g_variant_dict_lookup(state, "options", "(bb)", &settings->by_activity, &settings->wants_busiest);
    settings->has_event = g_variant_dict_lookup(state, "event", "(xt)", NULL, &settings->position);
    g_clear_pointer(&self->focus, g_free);
    g_clear_pointer(&self->restored_frame, g_free);
    g_variant_dict_lookup(state, "frames", "(msms)", &self->focus, &self->restored_frame);
    add_step_in_range(self, settings, TRUE);
}

static char *dup_subject(TlView *view, TlNote *note)
{
    return tl_stacks_dup_chosen_name(TL_STACKS_VIEW(view));
}

static gboolean grab_focus(GtkWidget *widget)
{
    TlStacksView *self = TL_STACKS_VIEW(widget);
    if (tl_stacks_get_table(self))
        return gtk_widget_grab_focus(GTK_WIDGET(tl_stacks_get_table(self)));
    return gtk_widget_grab_focus(g_str_equal(self->page, "flame")
                                     ? GTK_WIDGET(self->flame)
                                     : GTK_WIDGET(tl_table_view_get_grid(self->unresolved)));
}

static void dispose(GObject *object)
{
    TlStacksView *self = TL_STACKS_VIEW(object);
    if (self->actions) {
        g_signal_handlers_disconnect_by_data(self->pages, self);
        gtk_widget_insert_action_group(GTK_WIDGET(self), "stacks", NULL);
    }
    g_clear_object(&self->actions);
    G_OBJECT_CLASS(tl_stacks_view_parent_class)->dispose(object);
}

static void finalize(GObject *object)
{
    TlStacksView *self = TL_STACKS_VIEW(object);
    g_ptr_array_unref(self->history);
    g_free(self->page);
    g_free(self->focus);
    g_free(self->restored_frame);
    G_OBJECT_CLASS(tl_stacks_view_parent_class)->finalize(object);
}

static void bind_children(GtkWidgetClass *class, const char *const *ids, gssize offset)
{
    for (; *ids; ids++, offset += sizeof(gpointer))
        gtk_widget_class_bind_template_child_full(class, *ids, FALSE, offset);
}

static void tl_stacks_view_class_init(TlStacksViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->dispose = dispose;
    G_OBJECT_CLASS(class)->finalize = finalize;
    widget_class->grab_focus = grab_focus;
    TL_VIEW_CLASS(class)->start = start;
    TL_VIEW_CLASS(class)->range_changed = range_changed;
    TL_VIEW_CLASS(class)->save_state = save_state;
    TL_VIEW_CLASS(class)->restore_state = restore_state;
    TL_VIEW_CLASS(class)->dup_subject = dup_subject;
    TL_VIEW_CLASS(class)->go_to = go_to;
    tl_stacks_class_init_updating(TL_VIEW_CLASS(class));
    g_type_ensure(TL_TYPE_HISTORY_BOX);
    g_type_ensure(TL_TYPE_STACK_TABLE);
    g_type_ensure(TL_TYPE_FLAME_VIEW);
    g_type_ensure(TL_TYPE_TABLE_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("stacks-view.ui"));
    bind_children(widget_class, (const char *[]){"group", "fold_percent", "fold", "include", "exclude", NULL},
                  G_STRUCT_OFFSET(TlStacksView, patterns));
    bind_children(widget_class,
                  (const char *[]){"by_name", "call_tree", "callers", "callees", "near_callers", "near_callees", NULL},
                  G_STRUCT_OFFSET(TlStacksView, tables));
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, start);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, end);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, find);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, types);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, where);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, weight);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, frame_fields);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, event_row);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, chips);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, fault);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, warning);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, symbol_banner);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, symbol_label);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, symbol_button);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, pages);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, switcher);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, flame);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, flame_label);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, legend);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, unresolved);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, frame_menu);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, preset_menu);
    gtk_widget_class_bind_template_child(widget_class, TlStacksView, process_menu);
}

static void tl_stacks_view_init(TlStacksView *self)
{
    self->actions = g_simple_action_group_new();
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_stacks_init_updating(self);
    tl_stacks_init_boxes(self);
    tl_stacks_init_pages(self);
    tl_view_keep_property(TL_VIEW(self), "page", self->pages, "visible-child-name");
    tl_stacks_init_flame(self);
    tl_stacks_init_actions(self);
    tl_stacks_init_presets(self);
    tl_stacks_init_files(self);
    tl_stacks_init_symbols(self);
    gtk_widget_insert_action_group(GTK_WIDGET(self), "stacks", G_ACTION_GROUP(self->actions));
}

static gboolean has_cpu_samples(TlTrace *trace)
{
    return tl_stacks_is_offered(trace, TL_STACKS_SAMPLES);
}

static gboolean has_thread_time(TlTrace *trace)
{
    return tl_stacks_is_offered(trace, TL_STACKS_THREAD_TIME);
}

static gboolean has_awaits(TlTrace *trace)
{
    return tl_stacks_is_offered(trace, TL_STACKS_ASYNC);
}

static gboolean has_stacks(TlTrace *trace)
{
    return tl_stacks_is_offered(trace, TL_STACKS_EVENTS);
}

static const TlShortcut shortcuts[] = {
    {N_("Update"), "F5", "stacks.update"},
    {N_("Back"), "<Alt>Left", "stacks.back"},
    {N_("Forward"), "<Alt>Right", "stacks.forward"},
    {N_("Find"), "<Control>f", "stacks.find"},
    {N_("Find next"), "F3", "stacks.find-next"},
    {N_("Show in By Name"), "<Control>1 <Alt>n", "stacks.page::by-name"},
    {N_("Show in Caller-Callee"), "<Control>2", "stacks.page::caller-callee"},
    {N_("Show in CallTree"), "<Control>3", "stacks.page::call-tree"},
    {N_("Show the callers"), "<Control>4 <Alt>Up", "stacks.page::callers"},
    {N_("Show the callees"), "<Control>5 <Alt>Down", "stacks.page::callees"},
    {N_("Show in the flame graph"), "<Control>6", "stacks.page::flame"},
    {N_("Open a row, or step into it"), "space", NULL},
    {N_("Close a row, or step out of it"), "<Shift>space", NULL},
    {N_("Expand the hot path"), "<Control>h", "stacks.expand::hot"},
    {N_("Expand all"), "<Control><Shift>h", "stacks.expand::all"},
    {N_("Zoom the flame graph out"), "BackSpace Home", NULL},
    {N_("Include the item"), "<Alt>v <Alt>i", "stacks.item::include"},
    {N_("Exclude the item"), "<Alt>x", "stacks.item::exclude"},
    {N_("Fold the item"), "<Control><Alt>f", "stacks.item::fold"},
    {N_("Fold its module"), "<Alt>m", "stacks.module::fold"},
    {N_("Raise Fold%"), "F7", "stacks.fold-more(true)"},
    {N_("Lower Fold%"), "<Shift>F7", "stacks.fold-more(false)"},
    {N_("Clear all folding"), "<Alt><Shift>x", "stacks.clear-folding"},
    {N_("Group its module"), "<Alt>g", "stacks.module::group"},
    {N_("Group its module’s entries"), "<Alt>h", "stacks.module::group-entries"},
    {N_("Ungroup the item"), "<Alt>u", "stacks.item::ungroup"},
    {N_("Ungroup its module"), "<Alt>w", "stacks.module::ungroup"},
    {N_("Put stacks under their activities"), "<Alt>y", "stacks.by-activity"},
    {N_("Drill into its samples"), "<Control>d", "stacks.drill(false)"},
    {N_("Drill into its exclusive samples"), "<Control><Shift>d", "stacks.drill(true)"},
    {N_("Select a range in the When column"), "<Shift>Right <Shift>Left", NULL},
    {N_("Zoom to the selected range"), "<Alt>r", "stacks.set-range"},
    {N_("Show the whole trace"), "<Alt>Home <Alt><Shift>r", "stacks.remove::range"},
    {N_("Copy the time range"), "<Alt><Shift>t", "stacks.copy-range"},
    {N_("Open the events"), "<Alt>e", "stacks.open-events"},
    {N_("Look up symbols"), "<Control><Alt>s", "stacks.look-up-symbols"},
    {N_("Set the symbol path"), "<Control><Alt>p", "stacks.edit-symbol-path"},
    {N_("Save the table or the flame graph"), "<Control>s", "stacks.save::page"},
    {N_("Open another tab"), "<Control>n", "stacks.new-tab"},
    {0},
};

TL_DEFINE_VIEWS(stacks) = {
    {"cpu-stacks", N_("CPU Stacks"), "tl-cpu-stacks-symbolic", 50, has_cpu_samples, tl_stacks_view_get_type, shortcuts,
     TL_TARGET_ANY & ~TL_TARGET_FILTER},
    {"thread-time-stacks", N_("Thread Time Stacks"), "tl-thread-time-stacks-symbolic", 60, has_thread_time,
     tl_stacks_view_get_type, shortcuts, TL_TARGET_ANY & ~TL_TARGET_FILTER},
    {"async-stacks", N_("Async Stacks"), "tl-thread-time-stacks-symbolic", 65, has_awaits, tl_stacks_view_get_type,
     shortcuts, TL_TARGET_RANGE | TL_TARGET_PROCESS | TL_TARGET_REQUEST},
    {"heap-stacks", N_("Heap Stacks"), "tl-heap-symbolic", 92, tl_heap_has_snapshots, tl_stacks_view_get_type,
     shortcuts, TL_TARGET_RANGE | TL_TARGET_PROCESS},
    {"any-stacks", N_("Any Stacks"), "tl-any-stacks-symbolic", 70, has_stacks, tl_stacks_view_get_type, shortcuts,
     TL_TARGET_ANY},
    {0},
};

const char *tl_stacks_view_get_id(const TlTableDefinition *table)
{
    g_autofree char *id = g_strconcat(table->name, "-stacks", NULL);
    return g_intern_string(id);
}

const TlViewInfo *tl_stacks_view_new_info(const TlViewInfo *of_table)
{
    const TlTableDefinition *table = of_table->table;
    TlViewInfo info = {
        .id = tl_stacks_view_get_id(table),
        .title = table->stacks.title,
        .icon = "tl-any-stacks-symbolic",
        .order = of_table->order,
        .get_type = tl_stacks_view_get_type,
        .shortcuts = shortcuts,
        .accepts = TL_TARGET_RANGE,
        .table = table,
    };
    return g_memdup2(&info, sizeof info);
}
