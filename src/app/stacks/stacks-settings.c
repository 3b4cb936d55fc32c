#include "app/stacks/stacks-settings.h"

#include "analysis/stacks/processes.h"

static void clear_drill(gpointer data)
{
    TlDrill *drill = data;
    tl_stack_patterns_unref(drill->patterns);
    g_ptr_array_unref(drill->chains);
    g_strfreev(drill->pattern_texts);
    g_free(drill->label);
}

static void release_drill(gpointer drill)
{
    g_atomic_rc_box_release_full(drill, clear_drill);
}

static void replace(char **text, char *taken)
{
    g_free(*text);
    *text = taken;
}

TlStacksSettings *tl_stacks_settings_new(TlStacksKind kind, const TlTableDefinition *table, TlTrace *trace)
{
    TlStacksSettings *settings = g_new(TlStacksSettings, 1);
    *settings = (TlStacksSettings){kind, table, .filter = tl_filter_new(),
                                   .drills = g_ptr_array_new_with_free_func(release_drill)};
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        settings->patterns[box] = g_strdup("");
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    if (catalog->sources->len > 0 && tl_catalog_get_source(catalog, 0)->stack_walkers & TL_WALKER_ETW)
        replace(&settings->patterns[TL_PATTERNS_FOLD], g_strdup("ntoskrnl!%ServiceCopyEnd"));
    const char *idle = tl_stacks_get_idle_pattern(trace, kind);
    if (idle)
        replace(&settings->patterns[TL_PATTERNS_EXCLUDE], g_strdup(idle));
    return settings;
}

TlStacksSettings *tl_stacks_settings_copy(const TlStacksSettings *settings)
{
    TlStacksSettings *copy = g_memdup2(settings, sizeof *settings);
    copy->filter = tl_filter_copy(settings->filter);
    copy->frame_fields = g_strdup(settings->frame_fields);
    copy->weight = g_strdup(settings->weight);
    copy->baseline_process = g_strdup(settings->baseline_process);
    copy->drills = g_ptr_array_new_with_free_func(release_drill);
    for (guint i = 0; i < settings->drills->len; i++)
        g_ptr_array_add(copy->drills, g_atomic_rc_box_acquire((TlDrill *)settings->drills->pdata[i]));
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        copy->patterns[box] = g_strdup(settings->patterns[box]);
    return copy;
}

void tl_stacks_settings_free(TlStacksSettings *settings)
{
    if (!settings)
        return;
    tl_filter_free(settings->filter);
    g_free(settings->weight);
    g_free(settings->frame_fields);
    g_free(settings->baseline_process);
    g_ptr_array_unref(settings->drills);
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        g_free(settings->patterns[box]);
    g_free(settings);
}

gboolean tl_stacks_settings_share_samples(const TlStacksSettings *a, const TlStacksSettings *b)
{
    return tl_filter_equal(a->filter, b->filter) && g_strcmp0(a->weight, b->weight) == 0 &&
           g_strcmp0(a->frame_fields, b->frame_fields) == 0 && a->by_activity == b->by_activity &&
           a->has_event == b->has_event && a->position == b->position &&
           g_strcmp0(a->baseline_process, b->baseline_process) == 0;
}

gboolean tl_stacks_settings_equal(const TlStacksSettings *a, const TlStacksSettings *b)
{
    gboolean equal = tl_stacks_settings_share_samples(a, b) && a->drills->len == b->drills->len &&
                     a->wants_busiest == b->wants_busiest;
    for (guint i = 0; equal && i < a->drills->len; i++)
        equal = a->drills->pdata[i] == b->drills->pdata[i];
    for (TlPatternBox box = 0; equal && box < TL_N_PATTERN_BOXES; box++)
        equal = g_str_equal(a->patterns[box], b->patterns[box]);
    return equal;
}

void tl_stacks_settings_take_pattern(TlStacksSettings *settings, TlPatternBox box, char *text)
{
    replace(&settings->patterns[box], text);
}

void tl_stacks_settings_set_process(TlStacksSettings *settings, const char *frame)
{
    char **text = &settings->patterns[TL_PATTERNS_INCLUDE];
    settings->wants_busiest = FALSE;
    g_auto(GStrv) parts = g_strsplit(*text, ";", -1);
    for (char **part = parts; *part; part++)
        if (g_regex_match_simple("^@?\\^Process ", g_strstrip(*part), 0, 0))
            replace(text, tl_stack_pattern_dup_removed(*text, *part));
    g_autofree char *pattern = frame ? tl_stack_pattern_dup_for_names((const char *[]){frame, NULL}) : NULL;
    if (pattern)
        replace(text, tl_stack_pattern_dup_added(*text, pattern, TRUE));
    g_clear_pointer(&settings->baseline_process, g_free);
    char **exclude = &settings->patterns[TL_PATTERNS_EXCLUDE];
    if (frame && g_str_has_suffix(frame, " (0)"))
        replace(exclude, tl_stack_pattern_dup_removed(*exclude, TL_STACK_IDLE_PATTERN));
}

gboolean tl_stacks_settings_add_drill(TlStacksSettings *settings, const char *const *patterns, GPtrArray *chains,
                                      gboolean exclusive, const char *label)
{
    TlStackPatterns *compiled = tl_stack_patterns_new(patterns, NULL, NULL);
    if (!compiled)
        return FALSE;
    TlDrill drill = {compiled, g_new0(char *, TL_N_PATTERN_BOXES + 1), g_ptr_array_ref(chains), exclusive,
                     g_strdup(label)};
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        drill.pattern_texts[box] = g_strdup(patterns[box]);
    g_ptr_array_add(settings->drills, g_atomic_rc_box_dup(sizeof drill, &drill));
    return TRUE;
}

void tl_stacks_settings_save_drills(const TlStacksSettings *settings, GVariantDict *state)
{
    GVariantBuilder drills = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(asaasbs)"));
    for (guint i = 0; i < settings->drills->len; i++) {
        const TlDrill *drill = settings->drills->pdata[i];
        GVariantBuilder chains = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aas"));
        for (guint k = 0; k < drill->chains->len; k++)
            g_variant_builder_add(&chains, "^as", drill->chains->pdata[k]);
        g_variant_builder_add(&drills, "(^asaasbs)", drill->pattern_texts, &chains, drill->exclusive, drill->label);
    }
    g_variant_dict_insert_value(state, "drills", g_variant_builder_end(&drills));
}

void tl_stacks_settings_restore_drills(TlStacksSettings *settings, GVariantDict *state)
{
    g_autoptr(GVariant) drills = g_variant_dict_lookup_value(state, "drills", G_VARIANT_TYPE("a(asaasbs)"));
    g_ptr_array_set_size(settings->drills, 0);
    for (gsize i = 0; drills && i < g_variant_n_children(drills); i++) {
        g_auto(GStrv) patterns = NULL;
        g_autoptr(GVariantIter) saved_chains = NULL;
        g_autofree char *label = NULL;
        gboolean exclusive;
        g_variant_get_child(drills, i, "(^asaasbs)", &patterns, &saved_chains, &exclusive, &label);
        g_autoptr(GPtrArray) chains = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
        gboolean is_valid = g_strv_length(patterns) == TL_N_PATTERN_BOXES;
        for (GStrv chain; g_variant_iter_next(saved_chains, "^as", &chain);) {
            g_ptr_array_add(chains, chain);
            is_valid &= chain[0] != NULL;
        }
        if (is_valid)
            tl_stacks_settings_add_drill(settings, (const char *const *)patterns, chains, exclusive, label);
    }
}
