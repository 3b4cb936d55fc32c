#include "query/filter/filter.h"

#include "query/filter/input.h"

TlFilter *tl_filter_new(void)
{
    return g_memdup2(&(TlFilter){.start = TL_NO_TIME, .end = TL_NO_TIME, .tid = -1}, sizeof(TlFilter));
}

TlFilter *tl_filter_copy(const TlFilter *filter)
{
    TlFilter *copy = g_memdup2(filter, sizeof *filter);
    copy->type_names = g_strdupv(filter->type_names);
    copy->type_patterns = g_strdupv(filter->type_patterns);
    copy->process = g_strdup(filter->process);
    copy->text = g_strdup(filter->text);
    copy->where = g_strdup(filter->where);
    copy->activity = g_strdup(filter->activity);
    return copy;
}

void tl_filter_free(TlFilter *filter)
{
    if (filter == NULL)
        return;
    g_strfreev(filter->type_names);
    g_strfreev(filter->type_patterns);
    g_free(filter->process);
    g_free(filter->text);
    g_free(filter->where);
    g_free(filter->activity);
    g_free(filter);
}

static gboolean same_text(const char *a, const char *b)
{
    return (tl_input_is_blank(a) && tl_input_is_blank(b)) || g_strcmp0(a, b) == 0;
}

static gboolean same_list(GStrv a, GStrv b)
{
    return a == NULL || b == NULL ? a == b : g_strv_equal((const char *const *)a, (const char *const *)b);
}

gboolean tl_filter_equal(const TlFilter *a, const TlFilter *b)
{
    return same_list(a->type_names, b->type_names) && same_list(a->type_patterns, b->type_patterns) &&
           same_text(a->process, b->process) && same_text(a->text, b->text) && same_text(a->where, b->where) &&
           same_text(a->activity, b->activity) && a->start == b->start && a->end == b->end && a->thread == b->thread &&
           a->tid == b->tid;
}

gboolean tl_filter_is_empty(const TlFilter *filter)
{
    g_autoptr(TlFilter) empty = tl_filter_new();
    return tl_filter_equal(filter, empty);
}

static char *dup_operand(const char *query)
{
    return strstr(query, "||") != NULL ? g_strconcat("(", query, ")", NULL) : g_strdup(query);
}

void tl_filter_add_query(TlFilter *filter, const char *query)
{
    if (tl_input_is_blank(query))
        return;
    g_autofree char *old = g_steal_pointer(&filter->where);
    if (tl_input_is_blank(old)) {
        filter->where = g_strdup(query);
        return;
    }
    g_autofree char *left = dup_operand(old), *right = dup_operand(query);
    filter->where = g_strconcat(left, " && ", right, NULL);
}
