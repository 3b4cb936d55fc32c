#include "symbols/names.h"

#include "base/search.h"

#include <string.h>

#define MAX_NAME_BYTES 4096
#define LONG_NAME_BYTES 256
#define MAX_NESTED 16 /* functions that may lie between an offset and the start of the one that encloses them */

struct TlNames {
    GArray *all; /* TlName */
    GStringChunk *strings;
};

TlNames *tl_names_new(void)
{
    TlNames *names = g_new(TlNames, 1);
    *names = (TlNames){g_array_new(FALSE, FALSE, sizeof(TlName)), g_string_chunk_new(1 << 14)};
    return names;
}

void tl_names_free(TlNames *names)
{
    if (names == NULL)
        return;
    g_array_unref(names->all);
    g_string_chunk_free(names->strings);
    g_free(names);
}

/* A file can give one name to any number of pieces, at a few bytes each. So a long one is kept only once. */
static const char *keep_name(TlNames *names, const char *name)
{
    gsize length = strnlen(name, MAX_NAME_BYTES);
    if (length < LONG_NAME_BYTES)
        return g_string_chunk_insert_len(names->strings, name, (gssize)length);
    g_autofree char *cut = g_strndup(name, length);
    return g_string_chunk_insert_const(names->strings, cut);
}

void tl_names_add(TlNames *names, const TlName *name)
{
    if (name->end <= name->start || name->name == NULL || name->name[0] == '\0')
        return;
    TlName copy = *name;
    copy.name = keep_name(names, name->name);
    copy.module = name->module != NULL ? g_string_chunk_insert_const(names->strings, name->module) : NULL;
    g_array_append_val(names->all, copy);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    const TlName *first = a, *second = b;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return (first->rank < second->rank) - (first->rank > second->rank);
}

void tl_names_sort(TlNames *names)
{
    g_array_sort(names->all, compare_names);
    TlName *all = (TlName *)(gpointer)names->all->data;
    guint kept = 0;
    for (guint i = 0; i < names->all->len; i++) {
        TlName *last = kept > 0 ? &all[kept - 1] : NULL;
        if (last != NULL && (last->start == all[i].start || (all[i].open && !last->open && all[i].start < last->end)))
            continue; /* an alias, or a label inside a function */
        if (last != NULL && last->open)
            last->end = MIN(last->end, all[i].start);
        all[kept++] = all[i];
    }
    g_array_set_size(names->all, kept);
}

const TlName *tl_names_find(const TlNames *names, guint64 offset)
{
    guint count = names != NULL ? names->all->len : 0;
    guint after = (guint)TL_PARTITION_POINT(count, i, tl_names_get(names, (guint)i)->start <= offset);
    for (guint i = after; i > 0 && after - i < MAX_NESTED; i--)
        if (offset < tl_names_get(names, i - 1)->end)
            return tl_names_get(names, i - 1);
    return NULL;
}

guint tl_names_get_count(const TlNames *names)
{
    return names->all->len;
}

const TlName *tl_names_get(const TlNames *names, guint index)
{
    return &g_array_index(names->all, TlName, index);
}
