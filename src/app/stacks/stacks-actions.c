/* What can be done with the selected frames: patterns made from them, Drill Into, ranges and Open Events. */
#include "app/stacks/stacks-private.h"

#include "analysis/stacks/origin.h"
#include "app/compare/baseline-bar.h"
#include "app/widgets/dialogs.h"
#include "query/filter/time-input.h"

#define FOLD_FACTOR 1.6

static void add_pattern(TlStacksSettings *settings, TlPatternBox box, const char *pattern, const char *tail)
{
    g_autofree char *whole = g_strconcat(pattern, tail, NULL);
    tl_stacks_settings_take_pattern(
        settings, box, tl_stack_pattern_dup_added(settings->patterns[box], whole, box == TL_PATTERNS_GROUP));
}

/* One pattern for all the chosen names, or with `ungrouped` for the frames behind them; NULL if there are none. */
static char *dup_names_pattern(const TlStacksChoice *choice, gboolean ungrouped)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = 0; i < choice->names->len; i++) {
        const TlStackName *name = choice->names->pdata[i];
        if (name->frame || (!ungrouped && !g_str_equal(name->text, TL_STACK_ROOT)))
            g_ptr_array_add(texts, (gpointer)(ungrouped ? name->frame : name->text));
    }
    g_ptr_array_add(texts, NULL);
    return texts->len > 1 ? tl_stack_pattern_dup_for_names((const char *const *)texts->pdata) : NULL;
}

static void edit_by_names(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    const char *how = g_variant_get_string(parameter, NULL);
    gboolean ungroups = g_str_equal(how, "ungroup");
    g_auto(TlStacksChoice) choice;
    if (!tl_stacks_get_choice(self, &choice, TRUE))
        return;
    g_autofree char *pattern = dup_names_pattern(&choice, ungroups);
    if (!pattern) {
        tl_show_toast(self, "%s",
                      ungroups ? _("This is no single frame: ungroup its module, or edit GroupPats")
                               : _("The root is in every stack"));
        return;
    }
    TlStacksSettings *settings = tl_stacks_read_boxes(self);
    TlPatternBox box = ungroups                      ? TL_PATTERNS_GROUP
                       : g_str_equal(how, "include") ? TL_PATTERNS_INCLUDE
                       : g_str_equal(how, "exclude") ? TL_PATTERNS_EXCLUDE
                                                     : TL_PATTERNS_FOLD;
    if (settings)
        add_pattern(settings, box, pattern, ungroups ? "->" : "");
    tl_stacks_apply(self, settings);
}

static void edit_module(TlStacksSettings *settings, const char *module, const char *how)
{
    gboolean folds = g_str_equal(how, "fold");
    g_autofree char *pattern = tl_stack_pattern_dup_for_module(module, folds);
    if (folds) {
        add_pattern(settings, TL_PATTERNS_FOLD, pattern, "");
        return;
    }
    /* The name of a group is a template, and ends at a semicolon. */
    g_autofree char *name = g_strdelimit(g_strdup(module), ";$>", '_');
    const char *ways[] = {"group", "group-entries", "ungroup"};
    g_auto(GStrv) rules = g_new0(char *, G_N_ELEMENTS(ways) + 1);
    rules[0] = g_strconcat(pattern, "->module ", name, NULL);
    rules[1] = g_strconcat(pattern, "=>module ", name, NULL);
    rules[2] = g_strconcat(pattern, "->", NULL);
    for (guint i = 0; i < G_N_ELEMENTS(ways); i++) {
        const char *text = settings->patterns[TL_PATTERNS_GROUP];
        tl_stacks_settings_take_pattern(settings, TL_PATTERNS_GROUP,
                                        g_str_equal(how, ways[i]) ? tl_stack_pattern_dup_added(text, rules[i], TRUE)
                                                                  : tl_stack_pattern_dup_removed(text, rules[i]));
    }
}

static void edit_by_modules(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    g_auto(TlStacksChoice) choice;
    g_autoptr(TlStacksSettings) settings =
        tl_stacks_get_choice(self, &choice, TRUE) ? tl_stacks_read_boxes(self) : NULL;
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; settings && i < choice.names->len; i++) {
        const TlStackName *name = choice.names->pdata[i];
        if (name->module && g_hash_table_add(done, (gpointer)name->module))
            edit_module(settings, name->module, g_variant_get_string(parameter, NULL));
    }
    if (g_hash_table_size(done) > 0)
        tl_stacks_apply(self, g_steal_pointer(&settings));
    else if (settings)
        tl_show_toast(self, _("This frame is in no one module"));
}

static void clear_folding(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    TlStacksSettings *settings = tl_stacks_settings_copy(tl_stacks_get_settings(self));
    tl_stacks_settings_take_pattern(settings, TL_PATTERNS_FOLD, g_strdup(""));
    tl_stacks_settings_take_pattern(settings, TL_PATTERNS_FOLD_PERCENT, g_strdup(""));
    tl_stacks_apply(self, settings);
}

static void scale_fold_percent(GSimpleAction *action, GVariant *more, gpointer self)
{
    TlStacksSettings *settings = tl_stacks_read_boxes(self);
    if (!settings)
        return;
    double percent = g_ascii_strtod(settings->patterns[TL_PATTERNS_FOLD_PERCENT], NULL);
    if (g_variant_get_boolean(more))
        percent = percent > 0 ? MIN(percent * FOLD_FACTOR, 100) : 1;
    else
        percent /= FOLD_FACTOR;
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "";
    if (percent >= 0.01)
        g_ascii_formatd(text, sizeof text, "%.3g", percent);
    tl_stacks_settings_take_pattern(settings, TL_PATTERNS_FOLD_PERCENT, g_strdup(text));
    tl_stacks_apply(self, settings);
}

static void choose_process(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    const char *frame = g_variant_get_string(parameter, NULL);
    TlStacksSettings *settings = tl_stacks_read_boxes(self);
    if (settings)
        tl_stacks_settings_set_process(settings, *frame ? frame : NULL);
    tl_stacks_apply(self, settings);
}

/* Takes the settings. */
static void open_tab(TlStacksView *self, TlStacksSettings *settings)
{
    TlStacksView *other = TL_STACKS_VIEW(tl_view_duplicate(TL_VIEW(self)));
    g_clear_pointer(&other->restored_frame, g_free);
    g_clear_pointer(&other->focus, g_free);
    gtk_stack_set_visible_child_name(other->pages, "by-name");
    tl_stacks_add_step(other, settings, TRUE);
}

static void drill(GSimpleAction *action, GVariant *exclusive, gpointer data)
{
    TlStacksView *self = data;
    g_auto(TlStacksChoice) choice;
    if (!tl_stacks_get_choice(self, &choice, TRUE) || !tl_stacks_get_result(self)->settings)
        return;
    const char *name = ((const TlStackName *)choice.names->pdata[0])->text;
    g_autofree char *names = choice.names->len > 1 ? g_strconcat(name, ", …", NULL) : g_strdup(name);
    g_autofree char *label =
        g_strdup_printf(g_variant_get_boolean(exclusive) ? _("Samples ending in %s") : _("Samples with %s"), names);
    /* The drill has done the choosing, so the new tab is free to regroup. */
    TlStacksSettings *settings = tl_stacks_settings_copy(tl_stacks_get_result(self)->settings);
    tl_stacks_settings_add_drill(settings, (const char *const *)settings->patterns, choice.chains,
                                 g_variant_get_boolean(exclusive), label);
    tl_stacks_settings_take_pattern(settings, TL_PATTERNS_INCLUDE, g_strdup(""));
    tl_stacks_settings_take_pattern(settings, TL_PATTERNS_EXCLUDE, g_strdup(""));
    open_tab(self, settings);
}

static void new_tab(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    open_tab(self, tl_stacks_settings_copy(tl_stacks_get_settings(self)));
}

/* The range selected in When, or else from First to Last of the selected rows. */
static gboolean get_range(TlStacksView *self, gint64 *start, gint64 *end)
{
    if (tl_stacks_get_when(self, start, end))
        return TRUE;
    g_auto(TlStacksChoice) choice;
    tl_stacks_get_choice(self, &choice, FALSE);
    *start = choice.first;
    *end = choice.last;
    if (*start == TL_NO_TIME)
        tl_show_toast(GTK_WIDGET(self), _("Select a row, or a range in the When column, first"));
    return *start != TL_NO_TIME;
}

static void set_range(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    gint64 start, end;
    TlStacksSettings *settings = get_range(self, &start, &end) ? tl_stacks_read_boxes(self) : NULL;
    if (settings) {
        settings->filter->start = start;
        settings->filter->end = end;
    }
    tl_stacks_apply(self, settings);
}

static void copy_range(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    gint64 start, end;
    if (get_range(self, &start, &end))
        tl_view_copy_range(self, start, end);
}

static void set_range_as_baseline(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    gint64 start, end;
    if (!tl_stacks_get_when(self, &start, &end))
        tl_view_get_selection(self, &start, &end);
    tl_baseline_choose_range(self, start, end);
}

/* The events that have the frame, within the process and thread that its chain names. The stacks of a table lead to its
 * rows. */
static void open_events(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlStacksView *self = data;
    if (!tl_stacks_get_result(self)->tree)
        return;
    g_auto(TlStacksChoice) choice;
    gboolean has_frame = tl_stacks_get_choice(self, &choice, FALSE);
    g_autoptr(TlFilter) filter = tl_stack_tree_dup_event_filter(
        has_frame ? choice.tree : tl_stacks_get_result(self)->tree, tl_stacks_get_result(self)->base.trace,
        tl_stacks_get_result(self)->settings->filter, has_frame ? choice.chains->pdata[0] : NULL,
        has_frame ? choice.names->pdata[0] : NULL);
    const TlTableDefinition *table = tl_stacks_get_settings(self)->table;
    if (table)
        g_clear_pointer(&filter->type_names, g_strfreev);
    TlTarget target = {.type_names = (const char *const *)filter->type_names, .filter = filter};
    target.has_range = tl_stacks_get_when(self, &target.start, &target.end) ||
                       tl_view_get_selection(TL_VIEW(self), &target.start, &target.end);
    tl_document_show_view(tl_stacks_get_document(self), table ? table->name : "events", &target);
}

void tl_stacks_init_actions(TlStacksView *self)
{
    static const GActionEntry entries[] = {
        {"item", edit_by_names, "s"},
        {"module", edit_by_modules, "s"},
        {"clear-folding", clear_folding},
        {"fold-more", scale_fold_percent, "b"},
        {"choose-process", choose_process, "s"},
        {"drill", drill, "b"},
        {"new-tab", new_tab},
        {"set-range", set_range},
        {"copy-range", copy_range},
        {"baseline-range", set_range_as_baseline},
        {"open-events", open_events},
    };
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
}
