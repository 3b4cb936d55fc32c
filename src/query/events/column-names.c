#include "query/events/column-names.h"

#include "query/events/event-column.h"

#define MAX_COMPARED 64

typedef struct {
    GPtrArray *paths;
    GArray *counts;      /* guint: how many layouts have each */
    GHashTable *by_fold; /* from a path in lower case to 1 + its index */
    GHashTable *by_path;
    gboolean nested;
} Listing;

static char *dup_column_name(TlTrace *trace, const char *path)
{
    return g_strconcat(tl_event_column_is_reserved(trace, path) ? TL_FIELD_PREFIX : "", path, NULL);
}

static void list_path(Listing *listing, const TlLayout *layout, const TlField *field, const char *path)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(listing->by_path, path));
    if (number == 0) {
        /* One column shows both Id and ID, unless a layout has the two. */
        char *fold = g_ascii_strdown(path, -1);
        number = GPOINTER_TO_UINT(g_hash_table_lookup(listing->by_fold, fold));
        if (number == 0 || tl_layout_find_field(layout, listing->paths->pdata[number - 1]) != field) {
            g_ptr_array_add(listing->paths, g_strdup(path));
            number = listing->paths->len;
            g_array_set_size(listing->counts, number);
            g_hash_table_insert(listing->by_path, listing->paths->pdata[number - 1], GUINT_TO_POINTER(number));
        }
        g_hash_table_insert(listing->by_fold, fold, GUINT_TO_POINTER(number));
    }
    g_array_index(listing->counts, guint, number - 1)++;
}

static void list_fields(Listing *listing, const TlLayout *layout, const TlField *fields, guint n_fields, GString *path)
{
    gsize start = path->len;
    for (const TlField *field = fields; n_fields-- > 0; field++) {
        if (field->type == TL_FIELD_PAD)
            continue;
        list_path(listing, layout, field, g_string_append(path, field->name)->str);
        if (listing->nested)
            list_fields(listing, layout, field->members, field->n_members, g_string_append_c(path, '.'));
        g_string_truncate(path, start);
    }
}

static gboolean is_selected(TlTrace *trace, const guint8 *types, guint32 type)
{
    return (types == NULL || types[type]) && tl_trace_get_type(trace, type)->count > 0;
}

GPtrArray *tl_column_names_list_fields(TlTrace *trace, const guint8 *types, gboolean nested, gboolean shared)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) counts = g_array_new(FALSE, TRUE, sizeof(guint));
    g_autoptr(GHashTable) by_fold = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) path = g_string_new(NULL);
    Listing listing = {paths, counts, by_fold, by_path, nested};
    guint n_selected = 0;
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++) {
        const TlLayout *layout = tl_trace_get_type(trace, type)->layout;
        if (!is_selected(trace, types, type))
            continue;
        n_selected++;
        if (layout != NULL)
            list_fields(&listing, layout, layout->fields, layout->n_fields, path);
    }

    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < paths->len; i++)
        if (!shared || g_array_index(counts, guint, i) >= n_selected)
            g_ptr_array_add(names, dup_column_name(trace, paths->pdata[i]));
    return names;
}

gboolean tl_column_names_applies(const TlComputedColumn *column, TlTrace *trace, const guint8 *types)
{
    gboolean applies = column->applies == NULL;
    for (guint type = 0; !applies && type < tl_trace_get_n_types(trace); type++)
        applies = is_selected(trace, types, type) && column->applies(trace, type);
    return applies;
}

GPtrArray *tl_column_names_list_all(TlTrace *trace, const guint8 *types)
{
    GPtrArray *names = tl_column_names_list_fields(trace, types, TRUE, FALSE);
    for (const TlComputedColumn *const *column = tl_query_get_extensions(trace)->columns; *column != NULL; column++)
        if (tl_column_names_applies(*column, trace, types) &&
            !g_ptr_array_find_with_equal_func(names, (*column)->name, g_str_equal, NULL))
            g_ptr_array_add(names, g_strdup((*column)->name));
    for (guint kind = TL_EVENT_COLUMN_REST + 1; kind < TL_EVENT_COLUMN_FIELD; kind++)
        g_ptr_array_add(names, g_strdup(tl_event_column_get_built_in_name(kind)));
    for (guint kind = 0; kind <= TL_EVENT_COLUMN_REST; kind++)
        g_ptr_array_add(names, g_strdup(tl_event_column_get_built_in_name(kind)));
    return names;
}

/* Edits from one text to the other, a swap of neighbours being one. */
static guint count_edits(const char *a, const char *b)
{
    guint8 cost[MAX_COMPARED + 1][MAX_COMPARED + 1];
    gsize n = strnlen(a, MAX_COMPARED), m = strnlen(b, MAX_COMPARED);
    for (gsize i = 0; i <= n; i++) {
        for (gsize j = 0; j <= m; j++) {
            guint best = i + j;
            if (i > 0 && j > 0)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (guint8)best;
        }
    }
    return cost[n][m];
}

char *tl_column_names_dup_nearest(TlTrace *trace, const guint8 *types, const char *name)
{
    g_autofree char *typed = g_ascii_strdown(name, -1);
    g_autoptr(GPtrArray) names = tl_column_names_list_all(trace, types);
    g_ptr_array_extend_and_steal(names, tl_column_names_list_all(trace, NULL));
    const char *nearest = NULL;
    gsize least = strlen(typed) / 3 + 2;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *known = g_ascii_strdown(names->pdata[i], -1);
        /* A part of a name, such as the member without its struct, is as near as two slips. */
        gsize edits = MIN(count_edits(typed, known), strlen(typed) > 2 && strstr(known, typed) != NULL ? 2 : G_MAXUINT);
        if (edits < least && edits < strlen(typed)) {
            least = edits;
            nearest = names->pdata[i];
        }
    }
    return g_strdup(nearest);
}
