#include "store/type-layouts.h"

#include "model/layout/layout-choice.h"

#define MANIFEST_EVENT_ID 65534
#define MAX_COMPLETED_SIZE (16 << 20) /* a manifest could use one huge map in thousands of versions of an event */

static guint32 get_number(const TlEventType *stored)
{
    return (guint32)(stored->kind == TL_KEY_OPCODE ? stored->opcode : stored->id);
}

static const TlLayout *find_in(const TlSchemas *schemas, const TlEventType *stored)
{
    if (schemas == NULL)
        return NULL;
    const TlLayout *named = tl_schemas_find_named(schemas, stored->provider, stored->name);
    return named != NULL ? named
                         : tl_schemas_find(schemas, stored->kind, &stored->guid, stored->provider, get_number(stored),
                                           stored->version);
}

static const TlLayout *parse_own_layout(TlTypeLayouts *binding, const char *text)
{
    guint before = tl_schemas_get_n_layouts(binding->own);
    tl_schemas_add_text(binding->own, text, NULL);
    return tl_schemas_get_n_layouts(binding->own) > before ? tl_schemas_get_layout(binding->own, before) : NULL;
}

static const char *keep_printf(TlTypeLayouts *binding, const char *format, ...) G_GNUC_PRINTF(2, 3);

static const char *keep_printf(TlTypeLayouts *binding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return g_string_chunk_insert_const(binding->strings, text);
}

static void name_unknown_type(TlTypeLayouts *binding, TlType *type, const TlSchemas *const *sets, guint n_sets)
{
    static const char *const words[] = {"EventID", "Opcode", "Message"};
    const TlEventType *stored = type->stored;
    type->provider = stored->provider;
    for (guint i = 0; type->provider == NULL && i < n_sets; i++)
        type->provider = sets[i] != NULL ? tl_schemas_find_provider(sets[i], &stored->guid) : NULL;
    const TlSchemas *windows = type->provider == NULL ? tl_schemas_get_windows_provider(&stored->guid) : NULL;
    if (windows != NULL)
        type->provider = tl_schemas_find_provider(windows, &stored->guid);
    if (type->provider == NULL) {
        g_autofree char *guid = tl_guid_dup_text(&stored->guid);
        type->provider = keep_printf(binding, "Provider(%s)", guid);
    }
    type->event_name = stored->name != NULL && *stored->name != '\0'
                           ? stored->name
                           : keep_printf(binding, "%s(%u)", words[stored->kind], get_number(stored));
}

/* The better of two layouts, with the names of values and the message that only the other has. */
static const TlLayout *combine(TlTypeLayouts *binding, const TlLayout *usual, const TlLayout *other, guint32 version)
{
    const TlLayout *chosen = tl_layout_choose(usual, other, version);
    if (usual == NULL || other == NULL || binding->completed_size > MAX_COMPLETED_SIZE)
        return chosen;
    g_autofree char *text = tl_layout_dup_completed(chosen, chosen == usual ? other : usual);
    if (text == NULL)
        return chosen;
    binding->completed_size += strlen(text);
    const TlLayout *completed = parse_own_layout(binding, text);
    return completed != NULL ? completed : chosen;
}

static gboolean has_version(const TlLayout *layout, const TlEventType *stored)
{
    return layout != NULL && layout->version == stored->version;
}

/* Among the built-in layouts and those that the trace carries. */
static const TlLayout *find_best_layout(TlTypeLayouts *binding, const TlEventType *stored, const TlLayout *builtin)
{
    const TlSchemas *provided = binding->carried[TL_ORIGIN_PROVIDER];
    const TlLayout *carried = find_in(provided, stored);
    /* Without the provider's manifest in the trace, it is the layout that was in use when a selection was saved. That
     * may have been the user's, so it wins a tie. */
    gboolean from_manifest =
        tl_schemas_find(provided, TL_KEY_ID, &stored->guid, stored->provider, MANIFEST_EVENT_ID, 0) != NULL;
    const TlLayout *best = from_manifest ? combine(binding, builtin, carried, stored->version)
                                         : combine(binding, carried, builtin, stored->version);
    const TlLayout *merged = find_in(binding->carried[TL_ORIGIN_MERGE], stored);
    if (best != NULL && (has_version(best, stored) || !has_version(merged, stored)))
        return best;
    return combine(binding, builtin, tl_layout_choose(best, merged, stored->version), stored->version);
}

static void choose_layout(TlTypeLayouts *binding, TlType *type, const TlLayout *builtin)
{
    const TlEventType *stored = type->stored;
    const TlSchemas *users[] = {binding->carried[TL_ORIGIN_USER], binding->user};
    type->layout = find_best_layout(binding, stored, builtin);
    for (guint i = 0; i < G_N_ELEMENTS(users); i++) {
        const TlLayout *found = find_in(users[i], stored);
        if (has_version(found, stored) || (found != NULL && !has_version(type->layout, stored))) {
            type->layout = found;
            type->user_layout = TRUE;
        }
    }
    /* These come last, since a manifest from the recording machine has messages and is of the right build. */
    if (!has_version(type->layout, stored)) {
        const TlLayout *found = find_in(tl_schemas_get_windows_provider(&stored->guid), stored);
        if (has_version(found, stored) || (found != NULL && type->layout == NULL)) {
            type->layout = found;
            type->user_layout = FALSE;
        }
    }
}

void tl_type_layouts_bind_type(TlTypeLayouts *binding, TlType *type)
{
    const TlEventType *stored = type->stored;
    const TlSchemas *sets[] = {binding->user, binding->carried[TL_ORIGIN_USER], binding->carried[TL_ORIGIN_PROVIDER],
                               tl_schemas_get_builtin(), binding->carried[TL_ORIGIN_MERGE]};
    const TlLayout *builtin = find_in(tl_schemas_get_builtin(), stored), *namer = NULL;
    if (stored->layout != NULL) {
        type->layout = parse_own_layout(binding, stored->layout);
        /* The .NET runtime describes the new versions of its events, but without their arrays and names of values.
         * An event log's record has its own layout only if its values are stored as text. */
        if (builtin != NULL && type->layout != NULL && g_str_equal(builtin->name, type->layout->name) &&
            !(stored->flags & TL_TYPE_LOG_RECORD))
            type->layout = combine(binding, type->layout, builtin, stored->version);
    } else {
        choose_layout(binding, type, builtin);
        /* An event that we know keeps PerfView's name, which filters and analyses rely on, whoever lays it out. */
        namer = builtin;
    }
    namer = namer != NULL ? namer : type->layout;
    if (namer != NULL) {
        type->provider = namer->provider;
        type->event_name = namer->name;
    } else {
        name_unknown_type(binding, type, sets, G_N_ELEMENTS(sets));
    }
    type->name = keep_printf(binding, "%s/%s", type->provider, type->event_name);
    type->opcode = stored->opcode < 0 && namer != NULL ? namer->opcode : stored->opcode;
}

int tl_type_layouts_compare_names(const char *a, const char *b)
{
    int order = g_ascii_strcasecmp(a, b);
    return order != 0 ? order : strcmp(a, b);
}

static int compare_types(gconstpointer a, gconstpointer b, gpointer data)
{
    const TlType *types = data;
    return tl_type_layouts_compare_names(types[*(const guint32 *)a].name, types[*(const guint32 *)b].name);
}

static void list_names(TlTypeLayouts *binding, guint n_types)
{
    guint32 *order = binding->types_by_name = g_new(guint32, n_types);
    guint n_used = 0;
    for (guint32 i = 0; i < n_types; i++)
        if (binding->types[i].count > 0 && !(binding->types[i].stored->flags & TL_TYPE_CONTEXT))
            order[n_used++] = i;
    g_qsort_with_data(order, (int)n_used, sizeof *order, compare_types, binding->types);

    GArray *names = binding->names = g_array_new(FALSE, FALSE, sizeof(TlTypeName));
    for (guint i = 0; i < n_used; i++) {
        TlType *type = &binding->types[order[i]];
        if (i == 0 || type->name != binding->types[order[i - 1]].name)
            g_array_append_vals(names, &(TlTypeName){type->name, type->provider, .types = &order[i]}, 1);
        type->name_index = names->len - 1;
        TlTypeName *name = &g_array_index(names, TlTypeName, type->name_index);
        name->count += type->count;
        name->n_types++;
    }
}

void tl_type_layouts_init(TlTypeLayouts *binding, const TlCatalog *catalog, const guint64 *counts, TlSchemas *user)
{
    *binding = (TlTypeLayouts){
        .types = g_new0(TlType, catalog->types->len),
        .user = user != NULL ? tl_schemas_ref(user) : NULL,
        .own = tl_schemas_new(),
        .carried = {tl_schemas_new(), tl_schemas_new(), tl_schemas_new()},
        .strings = g_string_chunk_new(4096),
    };
    /* A faulty statement leaves its type without a layout, which Trace Info reports. */
    for (guint i = 0; i < catalog->layouts->len; i++) {
        const TlLayoutText *layouts = g_ptr_array_index(catalog->layouts, i);
        tl_schemas_add_text(binding->carried[layouts->origin], layouts->text, NULL);
    }
    for (guint32 i = 0; i < catalog->types->len; i++) {
        binding->types[i] = (TlType){tl_catalog_get_type(catalog, i), .name_index = TL_NO_NAME, .count = counts[i]};
        tl_type_layouts_bind_type(binding, &binding->types[i]);
    }
    list_names(binding, catalog->types->len);
}

void tl_type_layouts_clear(TlTypeLayouts *binding)
{
    g_clear_pointer(&binding->user, tl_schemas_unref);
    tl_schemas_unref(binding->own);
    for (guint i = 0; i < G_N_ELEMENTS(binding->carried); i++)
        tl_schemas_unref(binding->carried[i]);
    g_string_chunk_free(binding->strings);
    g_array_unref(binding->names);
    g_free(binding->types_by_name);
    g_free(binding->types);
}
