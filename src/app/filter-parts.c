#include "app/filter-parts.h"

#include "app/widgets/chips.h"
#include "model/activity-path.h"

void tl_filter_add_search(TlFilter *filter, const char *typed)
{
    g_autofree char *text = g_strstrip(g_strdup(typed));
    /* "[45]0" and "[45]" are regular expressions. */
    if (text[0] == '[' && g_str_has_suffix(text, "]") && strpbrk(text, " <>=") != NULL) {
        tl_filter_add_query(filter, text);
    } else {
        g_free(filter->text);
        filter->text = g_steal_pointer(&text);
    }
}

static char *describe_part(const TlFilter *filter, TlFilterParts part, TlTrace *trace)
{
    guint n_types = filter->type_names ? g_strv_length(filter->type_names) : 0;
    gint64 tid = filter->thread ? tl_catalog_get_thread(tl_trace_get_catalog(trace), filter->thread)->tid : filter->tid;
    if (part == TL_FILTER_TYPES && filter->type_names)
        return n_types == 1 ? g_strdup(filter->type_names[0])
                            : g_strdup_printf(ngettext("%u event type", "%u event types", n_types), n_types);
    if (part == TL_FILTER_PROCESS && !tl_input_is_blank(filter->process))
        return g_strdup_printf(_("Process Filter: %s"), filter->process);
    if (part == TL_FILTER_TEXT && !tl_input_is_blank(filter->text))
        return g_strdup_printf(_("Text Filter: %s"), filter->text);
    if (part == TL_FILTER_WHERE && !tl_input_is_blank(filter->where))
        return g_strdup(filter->where);
    if (part == TL_FILTER_THREAD && (filter->thread || tid != -1))
        return g_strdup_printf(_("Only thread %lld"), (long long)tid);
    g_autofree char *activity =
        part == TL_FILTER_ACTIVITY && filter->activity ? tl_activity_key_dup_text(filter->activity) : NULL;
    return activity ? g_strdup_printf(_("Only activity %s"), activity) : NULL;
}

void tl_filter_add_chips(const TlFilter *filter, TlFilterParts parts, TlTrace *trace, GtkBox *row, const char *action)
{
    for (int part = 1; part < TL_FILTER_ALL; part <<= 1) {
        g_autofree char *text = parts & part ? describe_part(filter, part, trace) : NULL;
        g_autofree char *detailed = g_strdup_printf("%s(%d)", action, part);
        if (text)
            tl_chips_add(row, detailed, "%s", text);
    }
}

void tl_filter_clear_parts(TlFilter *filter, TlFilterParts parts)
{
    if (parts & TL_FILTER_TYPES)
        g_clear_pointer(&filter->type_names, g_strfreev);
    if (parts & TL_FILTER_PROCESS)
        g_clear_pointer(&filter->process, g_free);
    if (parts & TL_FILTER_TEXT)
        g_clear_pointer(&filter->text, g_free);
    if (parts & TL_FILTER_WHERE)
        g_clear_pointer(&filter->where, g_free);
    if (parts & TL_FILTER_ACTIVITY)
        g_clear_pointer(&filter->activity, g_free);
    if (parts & TL_FILTER_RANGE)
        filter->start = filter->end = TL_NO_TIME;
    if (parts & TL_FILTER_THREAD) {
        filter->thread = 0;
        filter->tid = -1;
    }
}

/* The parts have keys of their own, because saving anchors the thread and redacting drops the searches. */
void tl_filter_save_state(const TlFilter *filter, GVariantDict *state)
{
    g_variant_dict_insert(state, "event-types", "(m^asm^as)", filter->type_names, filter->type_patterns);
    g_variant_dict_insert(state, "process-filter", "ms", filter->process);
    g_variant_dict_insert(state, "filter", "(msmsms)", filter->text, filter->where, filter->activity);
    g_variant_dict_insert(state, "thread", "u", filter->thread);
    g_variant_dict_insert(state, "tid", "x", filter->tid);
}

void tl_filter_restore_state(TlFilter *filter, TlTrace *trace, GVariantDict *state)
{
    tl_filter_clear_parts(filter, TL_FILTER_ALL & ~TL_FILTER_RANGE);
    g_clear_pointer(&filter->type_patterns, g_strfreev);
    g_variant_dict_lookup(state, "event-types", "(m^asm^as)", &filter->type_names, &filter->type_patterns);
    g_variant_dict_lookup(state, "process-filter", "ms", &filter->process);
    g_variant_dict_lookup(state, "filter", "(msmsms)", &filter->text, &filter->where, &filter->activity);
    g_variant_dict_lookup(state, "thread", "u", &filter->thread);
    g_variant_dict_lookup(state, "tid", "x", &filter->tid);
    if (filter->thread >= tl_trace_get_catalog(trace)->threads->len)
        filter->thread = 0;
}
