#include "analysis/stacks/origin.h"

#include "analysis/stacks/event-stack.h"
#include "query/filter/matcher.h"

#define EVENT_PREFIX "Event "
#define THREAD_PREFIX "Thread ("

static GStrv dup_source_types(TlTrace *trace, const TlFilter *filter, TlStackBasis basis)
{
    TlTypeFlags flag = basis == TL_STACK_BASIS_CPU_SAMPLES    ? TL_TYPE_CPU_SAMPLE
                       : basis == TL_STACK_BASIS_WALL_SAMPLES ? TL_TYPE_WALL_SAMPLE
                                                              : 0;
    g_autofree guint8 *chosen = tl_filter_dup_types(filter, trace, NULL, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; chosen != NULL && i < tl_trace_get_n_names(trace); i++) {
        const TlTypeName *name = tl_trace_get_name(trace, i);
        if (chosen[name->types[0]] && (flag == 0 || tl_trace_get_type(trace, name->types[0])->stored->flags & flag))
            g_strv_builder_add(names, name->name);
    }
    return g_strv_builder_end(names);
}

static void keep_process(TlFilter *filter, const TlCatalog *catalog, const char *frame)
{
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        g_autofree char *own = tl_stacks_dup_process_frame(catalog, i);
        const TlProcess *process = tl_catalog_get_process(catalog, i);
        if (process->pid != -1 && g_str_equal(own, frame)) {
            g_autofree char *name = g_regex_escape_string(process->name != NULL ? process->name : "", -1);
            g_free(filter->process);
            filter->process = g_strchug(g_strdup_printf("%s (%" G_GINT64_FORMAT ")", name, process->pid));
            return;
        }
    }
}

/* Ids are used again, and one frame stands for all the lives of one. */
static void keep_thread(TlFilter *filter, const TlCatalog *catalog, const char *frame)
{
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        g_autofree char *own = tl_stacks_dup_thread_frame(catalog, i);
        if (g_str_equal(own, frame)) {
            filter->tid = tl_catalog_get_thread(catalog, i)->tid;
            return;
        }
    }
}

static void keep_frame(TlFilter *filter, const char *frame)
{
    g_autofree char *query = tl_event_stack_dup_query(frame);
    tl_filter_add_query(filter, query);
}

static void keep_label(TlFilter *filter, const TlCatalog *catalog, const TlStackName *name)
{
    if (name->kind == TL_STACK_FRAME_PROCESS) {
        keep_process(filter, catalog, name->frame);
    } else if (g_str_has_prefix(name->frame, THREAD_PREFIX)) {
        keep_thread(filter, catalog, name->frame);
    } else if (g_str_equal(name->frame, TL_STACK_BROKEN)) {
        keep_frame(filter, name->frame);
    } else if (g_str_has_prefix(name->frame, EVENT_PREFIX)) {
        g_strfreev(filter->type_names);
        filter->type_names = g_strdupv((char *[]){(char *)name->frame + strlen(EVENT_PREFIX), NULL});
    }
}

TlFilter *tl_stack_tree_dup_event_filter(const TlStackTree *tree, TlTrace *trace, const TlFilter *filter,
                                         const char *const *chain, const TlStackName *chosen)
{
    TlFilter *events = tl_filter_copy(filter);
    g_clear_pointer(&events->type_patterns, g_strfreev);
    g_strfreev(events->type_names);
    events->type_names = dup_source_types(trace, filter, tl_stack_tree_get_facts(tree)->basis);
    for (; chain != NULL && *chain != NULL; chain++) {
        const TlStackName *name = tl_stack_tree_get_name(tree, tl_stack_tree_find_name(tree, *chain));
        if (name->frame != NULL && name->module == NULL)
            keep_label(events, tl_trace_get_catalog(trace), name);
    }
    if (chosen != NULL && chosen->frame != NULL && chosen->module != NULL)
        keep_frame(events, chosen->frame);
    return events;
}
