#include "store/binding.h"

static guint32 get_number(const TlEventType *stored)
{
    return (guint32)(stored->kind == TL_KEY_OPCODE ? stored->opcode : stored->id);
}

static const TlLayout *find_in(const TlSchemas *schemas, const TlEventType *stored)
{
    return schemas == NULL ? NULL
                           : tl_schemas_find(schemas, stored->kind, &stored->guid, stored->provider, get_number(stored),
                                             stored->version);
}

static const TlLayout *parse_own_layout(TlBinding *binding, const char *text)
{
    guint before = tl_schemas_get_n_layouts(binding->own);
    tl_schemas_add_text(binding->own, text, NULL);
    return tl_schemas_get_n_layouts(binding->own) > before ? tl_schemas_get_layout(binding->own, before) : NULL;
}

static const char *keep_printf(TlBinding *binding, const char *format, ...) G_GNUC_PRINTF(2, 3);

static const char *keep_printf(TlBinding *binding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return g_string_chunk_insert_const(binding->strings, text);
}

static void name_unknown_type(TlBinding *binding, TlType *type, const TlSchemas *const *sets, guint n_sets)
{
    static const char *const words[] = {"EventID", "Opcode", "Message"};
    const TlEventType *stored = type->stored;
    type->provider = stored->provider;
    for (guint i = 0; type->provider == NULL && i < n_sets; i++)
        type->provider = sets[i] != NULL ? tl_schemas_find_provider(sets[i], &stored->guid) : NULL;
    if (type->provider == NULL) {
        g_autofree char *guid = tl_guid_dup_text(&stored->guid);
        type->provider = keep_printf(binding, "Provider(%s)", guid);
    }
    type->event_name = stored->name != NULL && *stored->name != '\0'
                           ? stored->name
                           : keep_printf(binding, "%s(%u)", words[stored->kind], get_number(stored));
}

static void bind_type(TlBinding *binding, TlType *type)
{
    const TlEventType *stored = type->stored;
    const TlSchemas *sets[] = {binding->user, binding->carried[TL_ORIGIN_PROVIDER], tl_schemas_get_builtin(),
                               binding->carried[TL_ORIGIN_MERGE]};
    const TlLayout *namer = NULL;
    if (stored->layout != NULL) {
        type->layout = parse_own_layout(binding, stored->layout);
    } else {
        for (guint i = 0; i < G_N_ELEMENTS(sets); i++) {
            const TlLayout *found = find_in(sets[i], stored);
            if (type->layout == NULL ||
                (found != NULL && found->version == stored->version && type->layout->version != stored->version))
                type->layout = found;
        }
        /* An event that we know keeps PerfView's name, which filters and analyses rely on, whoever lays it out. */
        namer = find_in(tl_schemas_get_builtin(), stored);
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

int tl_binding_compare_names(const char *a, const char *b)
{
    int order = g_ascii_strcasecmp(a, b);
    return order != 0 ? order : strcmp(a, b);
}

static int compare_types(gconstpointer a, gconstpointer b, gpointer data)
{
    const TlType *types = data;
    return tl_binding_compare_names(types[*(const guint32 *)a].name, types[*(const guint32 *)b].name);
}

static void list_names(TlBinding *binding, guint n_types)
{
    guint32 *order = binding->types_by_name = g_new(guint32, n_types);
    guint n_used = 0;
    for (guint32 i = 0; i < n_types; i++)
        if (binding->types[i].count > 0)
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

void tl_binding_init(TlBinding *binding, const TlCatalog *catalog, const guint64 *counts, TlSchemas *user)
{
    *binding = (TlBinding){
        .types = g_new0(TlType, catalog->types->len),
        .user = user != NULL ? tl_schemas_ref(user) : NULL,
        .own = tl_schemas_new(),
        .carried = {tl_schemas_new(), tl_schemas_new()},
        .strings = g_string_chunk_new(4096),
    };
    /* A faulty statement leaves its type without a layout, which Trace Info reports. */
    for (guint i = 0; i < catalog->layouts->len; i++) {
        const TlLayoutText *layouts = g_ptr_array_index(catalog->layouts, i);
        tl_schemas_add_text(binding->carried[layouts->origin], layouts->text, NULL);
    }
    for (guint32 i = 0; i < catalog->types->len; i++) {
        binding->types[i] = (TlType){tl_catalog_get_type(catalog, i), .name_index = TL_NO_NAME, .count = counts[i]};
        bind_type(binding, &binding->types[i]);
    }
    list_names(binding, catalog->types->len);
}

void tl_binding_clear(TlBinding *binding)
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
