#include "app/stacks/stacks-settings.h"

static void clear_drill(gpointer data)
{
    TlDrill *drill = data;
    tl_stack_patterns_unref(drill->patterns);
    g_ptr_array_unref(drill->chains);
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

TlStacksSettings *tl_stacks_settings_new(TlStacksKind kind, TlTrace *trace)
{
    TlStacksSettings *settings = g_new(TlStacksSettings, 1);
    *settings = (TlStacksSettings){kind, tl_filter_new(), .drills = g_ptr_array_new_with_free_func(release_drill)};
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        settings->patterns[box] = g_strdup("");
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    if (catalog->sources->len > 0 && g_strcmp0(tl_catalog_get_source(catalog, 0)->format, "etl") == 0)
        replace(&settings->patterns[TL_PATTERNS_FOLD], g_strdup("ntoskrnl!%ServiceCopyEnd"));
    for (guint32 i = 1; kind == TL_STACKS_SAMPLES && i < catalog->processes->len; i++) {
        const TlProcess *process = tl_catalog_get_process(catalog, i);
        if (process->pid == 0 && g_strcmp0(process->name, "Idle") == 0)
            replace(&settings->patterns[TL_PATTERNS_EXCLUDE], g_strdup("^Process% Idle"));
        else if (process->pid == 0 && process->name && g_str_has_prefix(process->name, "swapper"))
            replace(&settings->patterns[TL_PATTERNS_EXCLUDE], g_strdup("^Process% swapper"));
    }
    return settings;
}

TlStacksSettings *tl_stacks_settings_copy(const TlStacksSettings *settings)
{
    TlStacksSettings *copy = g_memdup2(settings, sizeof *settings);
    copy->filter = tl_filter_copy(settings->filter);
    copy->weight = g_strdup(settings->weight);
    copy->baseline_title = g_strdup(settings->baseline_title);
    copy->baseline = settings->baseline ? tl_trace_ref(settings->baseline) : NULL;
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
    g_free(settings->baseline_title);
    g_clear_pointer(&settings->baseline, tl_trace_unref);
    g_ptr_array_unref(settings->drills);
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        g_free(settings->patterns[box]);
    g_free(settings);
}

gboolean tl_stacks_settings_share_samples(const TlStacksSettings *a, const TlStacksSettings *b)
{
    return tl_filter_equal(a->filter, b->filter) && g_strcmp0(a->weight, b->weight) == 0 &&
           a->by_activity == b->by_activity && a->has_event == b->has_event && a->position == b->position &&
           g_strcmp0(a->baseline_title, b->baseline_title) == 0 && a->baseline == b->baseline &&
           a->baseline_start == b->baseline_start && a->baseline_end == b->baseline_end;
}

gboolean tl_stacks_settings_equal(const TlStacksSettings *a, const TlStacksSettings *b)
{
    gboolean equal = tl_stacks_settings_share_samples(a, b) && a->drills->len == b->drills->len;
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
    g_auto(GStrv) parts = g_strsplit(*text, ";", -1);
    for (char **part = parts; *part; part++)
        if (g_regex_match_simple("^@?\\^Process ", g_strstrip(*part), 0, 0))
            replace(text, tl_stack_pattern_dup_removed(*text, *part));
    g_autofree char *pattern = frame ? tl_stack_pattern_dup_for_names((const char *[]){frame, NULL}) : NULL;
    if (pattern)
        replace(text, tl_stack_pattern_dup_added(*text, pattern, TRUE));
}

void tl_stacks_settings_set_baseline(TlStacksSettings *settings, const char *title, TlTrace *trace, gint64 start,
                                     gint64 end)
{
    /* A comparison has no ids in its frames, so patterns and drills that name one would leave nothing. */
    g_autoptr(GRegex) process = g_regex_new("(\\^Process [^;|]*) \\([0-9]+\\)", 0, 0, NULL);
    for (TlPatternBox box = TL_PATTERNS_FOLD; title && box < TL_N_PATTERN_BOXES; box++)
        replace(&settings->patterns[box], g_regex_replace(process, settings->patterns[box], -1, 0, "\\1", 0, NULL));
    if (!title != !settings->baseline_title)
        g_ptr_array_set_size(settings->drills, 0);

    replace(&settings->baseline_title, g_strdup(title));
    g_clear_pointer(&settings->baseline, tl_trace_unref);
    settings->baseline = trace ? tl_trace_ref(trace) : NULL;
    settings->baseline_start = start;
    settings->baseline_end = end;
}

void tl_stacks_settings_add_drill(TlStacksSettings *settings, TlDrill drill)
{
    g_ptr_array_add(settings->drills, g_atomic_rc_box_dup(sizeof drill, &drill));
}
