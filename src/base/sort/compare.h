/* Comparisons for qsort(), g_array_sort() and the like. Each gets pointers to two elements, and sorts upwards. */
#pragma once

#include <glib.h>
#include <string.h>

/* Of times, or of structs that begin with one. */
static inline int tl_compare_times(gconstpointer first, gconstpointer second)
{
    gint64 a = *(const gint64 *)first, b = *(const gint64 *)second;
    return (a > b) - (a < b);
}

static inline int tl_compare_uint64(gconstpointer first, gconstpointer second)
{
    guint64 a = *(const guint64 *)first, b = *(const guint64 *)second;
    return (a > b) - (a < b);
}

static inline int tl_compare_strings(gconstpointer first, gconstpointer second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}
