/* From settings to a tree, in a job; and Back and Forward. The trace is read again only if more than patterns changed.
 */
#include "app/stacks/stacks-private.h"

#include "analysis/stacks/processes.h"
#include "app/symbol-path.h"
#include "app/widgets/menus.h"
#include "symbols/search-path.h"

#define MAX_STEPS 200
#define MAX_PROCESSES 30

static void clear_update(gpointer data)
{
    TlStacksUpdate *update = data;
    tl_stacks_settings_free(update->settings);
    tl_stack_samples_unref(update->samples);
    tl_stack_tree_unref(update->tree);
    tl_flame_free(update->flame);
    g_clear_pointer(&update->by_name, g_array_unref);
    g_clear_pointer(&update->unresolved, tl_table_unref);
    g_clear_pointer(&update->processes, g_array_unref);
    g_strfreev(update->warnings);
    tl_symbol_offer_clear(&update->offer);
}

static TlStackSamples *read_samples(TlStacksUpdate *update, const TlTask *task, GError **error)
{
    const TlStacksSettings *settings = update->settings;
    TlStackRequest request = {settings->kind,        update->base.trace,  settings->filter,  settings->weight,
                              settings->by_activity, settings->has_event, settings->position};
    request.table = settings->table;
    request.frame_fields = settings->frame_fields;
    g_autofree char *baseline_process =
        settings->baseline_process ? tl_stacks_dup_process_filter(settings->baseline_process) : NULL;
    request.baseline_process = baseline_process;
    request.included_process = update->included_process =
        tl_stacks_find_included_process(update->base.trace, settings->patterns[TL_PATTERNS_INCLUDE]);
    const TlBaseline *baseline = &update->base.baseline;
    if (!settings->has_event && tl_baseline_applies(baseline, settings->filter, update->base.notes)) {
        g_autoptr(TlFilter) filter = tl_baseline_dup_filter(baseline, request.trace, settings->filter, NULL);
        g_autoptr(GError) failure = NULL;
        TlStackRequest compared = request;
        compared.baseline = baseline->trace;
        compared.baseline_filter = filter;
        compared.scales_baseline = baseline->scale != TL_SCALE_TOTALS;
        if (baseline->scale == TL_SCALE_PER_REQUEST &&
            !tl_baseline_compare_load(baseline, request.trace, settings->filter, &compared.load_ratio, task, error))
            return NULL;
        TlStackSamples *samples = tl_stack_samples_new(&compared, &update->base.place, task, &failure);
        if (samples)
            return samples;
        /* A baseline without such stacks must not hide the trace's own. Any other failure comes again below. */
        g_ptr_array_add(update->base.notes, g_strdup_printf(_("Not compared. %s"), failure->message));
    }
    return tl_stack_samples_new(&request, &update->base.place, task, error);
}

static gboolean run(TlUpdate *base, const TlTask *task, GError **error)
{
    TlStacksUpdate *update = (TlStacksUpdate *)base;
    if (!update->samples) {
        if (!(update->samples = read_samples(update, task, error)))
            return FALSE;
        update->processes = tl_stack_samples_list_processes(update->samples);
    }
    if (update->settings->wants_busiest && update->processes) {
        const char *busiest =
            tl_stacks_find_busiest_process(base->trace, tl_stack_samples_get_facts(update->samples), update->processes);
        tl_stacks_settings_set_process(update->settings, busiest);
        /* The baseline's own process is chosen as the samples are read. */
        if (busiest && base->baseline.trace) {
            g_clear_pointer(&update->processes, g_array_unref);
            g_clear_pointer(&update->samples, tl_stack_samples_unref);
            g_ptr_array_set_size(base->notes, 0);
            return run(base, task, error);
        }
    }
    g_autoptr(TlStackSamples) samples = tl_stack_samples_ref(update->samples);
    for (guint i = 0; i < update->settings->drills->len; i++) {
        const TlDrill *drill = update->settings->drills->pdata[i];
        g_autoptr(TlStackTree) tree = tl_stack_tree_new(samples, drill->patterns, task, error);
        if (!tree)
            return FALSE;
        tl_stack_samples_unref(samples);
        samples = tl_stack_tree_drill(tree, drill->chains, drill->exclusive);
    }
    g_autoptr(TlStackPatterns) patterns =
        tl_stack_patterns_new((const char *const *)update->settings->patterns, NULL, error);
    if (!patterns || !(update->tree = tl_stack_tree_new(samples, patterns, task, error)) ||
        !(update->by_name = tl_stack_rows_by_name(update->tree, task, error)))
        return FALSE;
    update->flame = tl_flame_new(update->tree);
    update->unresolved = tl_stack_tree_list_unresolved(update->tree);
    update->warnings = tl_stack_tree_dup_warnings(update->tree, _("The page Unresolved says why."));
    tl_stacks_find_symbol_offer(update);
    return TRUE;
}

static void add_process_item(GMenu *menu, const char *label, const char *action, const char *target)
{
    g_autoptr(GMenuItem) item = g_menu_item_new(label, NULL);
    g_menu_item_set_action_and_target(item, action, "s", target);
    g_menu_append_item(menu, item);
}

static void fill_process_menu(TlStacksView *self, const GArray *processes)
{
    g_menu_remove_all(self->process_menu);
    add_process_item(self->process_menu, _("All Processes"), "stacks.choose-process", "");
    for (guint i = 0; i < MIN(processes->len, MAX_PROCESSES); i++) {
        const TlStackProcess *process = &g_array_index(processes, TlStackProcess, i);
        g_autofree char *name = tl_menu_dup_label(process->frame + strlen("Process "));
        g_autofree char *label = g_strdup_printf("%s · %.1f%%", name, process->share * 100);
        add_process_item(self->process_menu, label, "stacks.choose-process", process->frame);
    }
}

/* Offers the baseline's processes that have the name of the chosen one. */
static void add_baseline_processes(TlStacksView *self, const TlStacksUpdate *update)
{
    TlTrace *baseline = update->base.baseline.trace;
    if (!baseline || !update->included_process)
        return;
    g_autoptr(GPtrArray) namesakes = tl_stacks_list_namesakes(
        tl_trace_get_catalog(baseline),
        tl_catalog_get_process(tl_trace_get_catalog(update->base.trace), update->included_process));
    g_autoptr(GMenu) menu = g_menu_new();
    for (guint i = 0; i < namesakes->len; i++) {
        g_autoptr(GString) process = g_string_new(NULL);
        tl_process_append_label(process, namesakes->pdata[i]);
        g_autofree char *name = tl_menu_dup_label(process->str);
        g_autofree char *label = g_strdup_printf(_("Baseline: %s"), name);
        add_process_item(menu, label, "stacks.choose-baseline-process", process->str);
    }
    g_menu_append_section(self->process_menu, NULL, G_MENU_MODEL(menu));
}

static void show_warnings(TlStacksView *self, GStrv warnings)
{
    g_autofree char *text = warnings ? g_strjoinv(" ", warnings) : g_strdup("");
    gtk_label_set_text(self->warning, text);
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->warning), text);
    gtk_widget_set_visible(GTK_WIDGET(self->warning), *text != '\0');
}

static void show(TlView *view, TlUpdate *base, const TlUpdate *previous)
{
    TlStacksView *self = TL_STACKS_VIEW(view);
    TlStacksUpdate *update = (TlStacksUpdate *)base;
    TlStacksSettings *step = self->history->pdata[self->step];
    if (step->wants_busiest) {
        step->wants_busiest = FALSE;
        tl_stacks_settings_take_pattern(step, TL_PATTERNS_INCLUDE,
                                        g_strdup(update->settings->patterns[TL_PATTERNS_INCLUDE]));
        if (tl_input_is_blank(tl_history_box_get_text(self->patterns[TL_PATTERNS_INCLUDE])))
            tl_history_box_set_text(self->patterns[TL_PATTERNS_INCLUDE], step->patterns[TL_PATTERNS_INCLUDE]);
    }
    gboolean is_same =
        previous && tl_stacks_settings_equal(((const TlStacksUpdate *)previous)->settings, update->settings);
    for (guint i = 0; i < TL_N_STACK_TABLES; i++)
        tl_stack_table_set_keeps_place(self->tables[i], is_same);
    if (update->processes) {
        fill_process_menu(self, update->processes);
        add_baseline_processes(self, update);
    }
    show_warnings(self, update->warnings);
    tl_stacks_show_symbol_offer(self, self->is_offer_dismissed ? NULL : &update->offer);
    tl_stacks_fill_pages(self, g_steal_pointer(&update->flame), update->unresolved, NULL);
}

/* The old result goes, since it is not what the boxes say. The pages give the reason in its place. */
static void failed(TlView *view, const TlUpdate *update, const GError *error)
{
    gboolean is_cancelled = g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
    if (g_error_matches(error, TL_ERROR, TL_ERROR_UNSUPPORTED))
        tl_view_show_fault(view, NULL, NULL);
    tl_view_drop_result(view);
    show_warnings(TL_STACKS_VIEW(view), NULL);
    tl_stacks_show_symbol_offer(TL_STACKS_VIEW(view), NULL);
    tl_stacks_fill_pages(TL_STACKS_VIEW(view), NULL, NULL, is_cancelled ? _("They were not read.") : error->message);
}

/* A comparison shows no ids, so the names that a drill went through change when one begins or ends. */
static void adapt_to_baseline(TlStacksView *self, TlTrace *old, TlTrace *baseline)
{
    TlStacksSettings *step = self->history->pdata[self->step];
    gboolean drops_drills = !old != !baseline && step->drills->len > 0;
    if (!drops_drills && (baseline || !step->baseline_process))
        return;
    if (drops_drills)
        g_ptr_array_set_size(step->drills, 0);
    g_clear_pointer(&step->baseline_process, g_free);
    tl_stacks_fill_boxes(self);
}

static gboolean prepare(TlView *view, TlUpdate *base)
{
    const TlStacksUpdate *last = tl_stacks_get_result(TL_STACKS_VIEW(view));
    TlStacksUpdate *update = (TlStacksUpdate *)base;
    if (last->base.trace)
        adapt_to_baseline(TL_STACKS_VIEW(view), last->base.baseline.trace, base->baseline.trace);
    update->settings = tl_stacks_settings_copy(tl_stacks_get_settings(TL_STACKS_VIEW(view)));
    update->symbols_age = tl_search_path_get_version();
    update->offer = tl_stacks_begin_symbol_offer();
    if (last->base.trace == base->trace && last->symbols_age == update->symbols_age &&
        tl_stacks_settings_share_samples(last->settings, update->settings) &&
        tl_baseline_equal(&last->base.baseline, &base->baseline) &&
        /* In a comparison IncPats also chooses the baseline's process. */
        (!base->baseline.trace ||
         g_str_equal(last->settings->patterns[TL_PATTERNS_INCLUDE], update->settings->patterns[TL_PATTERNS_INCLUDE]))) {
        update->samples = tl_stack_samples_ref(last->samples);
        g_ptr_array_extend(base->notes, last->base.notes, (GCopyFunc)(GCallback)g_strdup, NULL);
    }
    return TRUE;
}

void tl_stacks_class_init_updating(TlViewClass *class)
{
    class->update_size = sizeof(TlStacksUpdate);
    class->clear_update = clear_update;
    class->update_label = N_("Reading the stacks…");
    class->shows_change = TRUE;
    class->prepare = prepare;
    class->run = run;
    class->show = show;
    class->failed = failed;
}

static void show_step(TlStacksView *self)
{
    const TlStacksSettings *settings = tl_stacks_get_settings(self);
    tl_action_enable(self->actions, "back", self->step > 0);
    tl_action_enable(self->actions, "forward", self->step + 1 < self->history->len);
    tl_action_set_state(self->actions, "by-activity", g_variant_new_boolean(settings->by_activity));
    tl_stacks_fill_boxes(self);
    tl_view_update(TL_VIEW(self));
}

static void select_range_of_step(TlStacksView *self)
{
    const TlFilter *filter = tl_stacks_get_settings(self)->filter;
    tl_view_select_range(TL_VIEW(self), filter->start, filter->end);
}

void tl_stacks_add_step(TlStacksView *self, TlStacksSettings *settings, gboolean replaces)
{
    if (self->history->len > 0 && tl_stacks_settings_equal(settings, tl_stacks_get_settings(self))) {
        tl_stacks_settings_free(settings);
    } else {
        g_ptr_array_set_size(self->history, (int)MIN(self->history->len, self->step + !replaces));
        if (self->history->len == MAX_STEPS)
            g_ptr_array_remove_index(self->history, 0);
        g_ptr_array_add(self->history, settings);
        self->step = self->history->len - 1;
    }
    show_step(self);
}

void tl_stacks_apply(TlStacksView *self, TlStacksSettings *settings)
{
    if (settings) {
        tl_stacks_add_step(self, settings, FALSE);
        select_range_of_step(self);
    }
}

static void update_now(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    tl_stacks_apply(self, tl_stacks_read_boxes(self));
}

static void take_step(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlStacksView *self = data;
    self->step += g_str_equal(g_action_get_name(G_ACTION(action)), "back") ? -1 : 1;
    show_step(self);
    select_range_of_step(self);
}

static void set_by_activity(GSimpleAction *action, GVariant *state, gpointer self)
{
    TlStacksSettings *settings = tl_stacks_read_boxes(self);
    if (settings)
        settings->by_activity = g_variant_get_boolean(state);
    tl_stacks_apply(self, settings);
}

static void choose_baseline_process(GSimpleAction *action, GVariant *label, gpointer self)
{
    TlStacksSettings *settings = tl_stacks_read_boxes(self);
    if (settings) {
        g_free(settings->baseline_process);
        settings->baseline_process = g_variant_dup_string(label, NULL);
    }
    tl_stacks_apply(self, settings);
}

/* Another tab may have looked up symbols meanwhile. */
static void on_mapped(TlStacksView *self)
{
    if (tl_stacks_get_result(self)->tree && tl_stacks_get_result(self)->symbols_age != tl_search_path_get_version())
        tl_view_update(TL_VIEW(self));
}

void tl_stacks_init_updating(TlStacksView *self)
{
    static const GActionEntry entries[] = {
        {"update", update_now},
        {"back", take_step},
        {"forward", take_step},
        {"by-activity", NULL, NULL, "false", set_by_activity},
        {"choose-baseline-process", choose_baseline_process, "s"},
    };
    self->history = g_ptr_array_new_with_free_func((GDestroyNotify)tl_stacks_settings_free);
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
    g_signal_connect(self, "map", G_CALLBACK(on_mapped), NULL);
    tl_symbol_path_watch(self, G_CALLBACK(tl_view_update));
}
