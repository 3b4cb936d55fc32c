#include "import/etl/types.h"

#include "base/bounds.h"
#include "import/clr-code.h"
#include "import/etl/layouts/field-text.h"
#include "import/etl/layouts/tracelogging.h"

#define MAX_METADATA_IN_ALL (64 << 20)

struct TlEtlTypes {
    TlCatalog *catalog;
    TlEtlKinds kinds;
    GPtrArray *types; /* TlEtlType */
    gsize metadata_size;
};

TlEtlTypes *tl_etl_types_new(TlCatalog *catalog)
{
    TlEtlTypes *types = g_new0(TlEtlTypes, 1);
    types->catalog = catalog;
    types->types = g_ptr_array_new_with_free_func(g_free);
    return types;
}

void tl_etl_types_free(TlEtlTypes *types)
{
    g_ptr_array_unref(types->types);
    tl_etl_kinds_clear(&types->kinds);
    g_free(types);
}

static char *dup_provider_name(const TlEtlRecord *record)
{
    TlCursor traits = tl_etl_bytes_read(tl_etl_record_find_item(record, TL_ETL_ITEM_TRAITS));
    tl_cursor_u16(&traits);
    return tl_cursor_left(&traits) > 0 && *traits.at != '\0' ? tl_cursor_dup_astr(&traits) : NULL;
}

static char *dup_string_layout(const TlEventType *type)
{
    GString *text = g_string_new(NULL);
    tl_etl_append_heading(text, "provider", type->provider, &type->guid);
    g_string_append_printf(text, "event %d v%u EventWriteString message=\"%%1\" Message:wstr\n", type->id,
                           type->version);
    return g_string_free(text, FALSE);
}

static TlEventType describe(const TlEtlKey *key)
{
    TlEventType type = {.kind = TL_KEY_ID,
                        .guid = key->guid,
                        .id = key->id,
                        .opcode = key->opcode,
                        .version = key->version,
                        .level = key->level,
                        .keywords = key->keywords,
                        .pointer_size = key->pointer_size};
    if (key->family == TL_ETL_KERNEL || key->family == TL_ETL_CLASSIC) {
        type.kind = TL_KEY_OPCODE;
        type.id = -1;
    }
    if (key->family == TL_ETL_KERNEL) {
        type.guid = tl_etl_get_kernel_class(key->group, key->opcode);
        type.level = -1;
    } else if (key->family == TL_ETL_MESSAGE) {
        type.kind = TL_KEY_MESSAGE;
        type.opcode = type.level = -1;
    }
    return type;
}

static TlTypeFlags get_flags(TlEtlRole role)
{
    switch (role) {
    case TL_ETL_ROLE_CPU_SAMPLE:
        return TL_TYPE_SAMPLE | TL_TYPE_CPU_SAMPLE;
    case TL_ETL_ROLE_COUNTER_SAMPLE:
        return TL_TYPE_SAMPLE;
    case TL_ETL_ROLE_STACK:
    case TL_ETL_ROLE_STACK_KEY:
    case TL_ETL_ROLE_KEY_DEFINITION:
    case TL_ETL_ROLE_CLR_STACK:
        return TL_TYPE_STACK_RECORD;
    default:
        return 0;
    }
}

static const TlEtlType *add_type(TlEtlTypes *types, const TlEtlRecord *record)
{
    TlEtlBytes metadata = tl_etl_record_find_item(record, TL_ETL_ITEM_METADATA);
    if (types->catalog->types->len >= TL_MAX_TYPES || types->metadata_size + metadata.size > MAX_METADATA_IN_ALL)
        return NULL;
    types->metadata_size += metadata.size;

    TlEventType type = describe(&record->key);
    g_autofree char *provider = dup_provider_name(record), *name = NULL, *layout = NULL;
    type.provider = provider;
    if (metadata.data != NULL) {
        type.layout = layout = tl_tracelogging_translate(&type, metadata.data, metadata.size);
    } else if (record->key.family == TL_ETL_STRING) {
        type.layout = layout = dup_string_layout(&type);
    } else if (record->key.family == TL_ETL_KERNEL && tl_guid_is_none(&type.guid)) {
        type.provider = "Windows Kernel";
        type.name = name = g_strdup_printf("Group(%u)/Opcode(%u)", record->key.group, record->key.opcode);
    }

    TlEtlType *added = g_new0(TlEtlType, 1);
    added->meaning = tl_etl_get_meaning(&type);
    type.flags = get_flags(added->meaning.role);
    added->tells_code = tl_clr_code_wants(&type);
    added->index = tl_catalog_add_type(types->catalog, &type);
    g_ptr_array_add(types->types, added);
    return added;
}

const TlEtlType *tl_etl_types_find(TlEtlTypes *types, const TlEtlRecord *record)
{
    TlEtlKind *kind = tl_etl_kinds_get(&types->kinds, record);
    if (kind->type == NULL)
        kind->type = add_type(types, record);
    return kind->type;
}

/* Read one by one: the parser has only just stored them so, and a wider load would have to wait for them all. */
static inline guint64 join_small_members(const volatile TlEtlKey *key)
{
    return key->id | (guint64)key->version << 16 | (guint64)key->family << 32 | (guint64)key->pointer_size << 40 |
           (guint64)key->opcode << 48 | (guint64)key->group << 56;
}

static inline gboolean has_key(const TlEtlKind *kind, const TlEtlKey *key, guint64 small_members)
{
    return kind->small_members == small_members && kind->key.keywords == key->keywords &&
           tl_guid_equal(&kind->key.guid, &key->guid);
}

static G_NO_INLINE TlEtlKind *find_or_add_kind(TlEtlKinds *kinds, const TlEtlRecord *record, guint64 hash)
{
    guint64 small_members = join_small_members(&record->key);
    TlEtlBytes metadata = {0};
    if (tl_etl_record_has_item(record, TL_ETL_ITEM_METADATA)) {
        metadata = tl_etl_record_find_item(record, TL_ETL_ITEM_METADATA);
        hash = tl_hash_mix(hash, tl_hash_bytes(metadata.data, metadata.size));
    }
    for (guint32 found; (found = tl_id_map_get(&kinds->by_hash, hash)) != 0; hash++) {
        TlEtlKind *kind = g_ptr_array_index(kinds->kinds, found - 1);
        if (has_key(kind, &record->key, small_members) && kind->metadata_size == metadata.size &&
            (metadata.size == 0 || memcmp(kind->metadata, metadata.data, metadata.size) == 0))
            return kind;
    }
    TlEtlKind *kind = g_malloc0(sizeof(TlEtlKind) + metadata.size);
    kind->key = record->key;
    kind->small_members = small_members;
    kind->metadata_size = metadata.size;
    if (metadata.size > 0)
        memcpy(kind->metadata, metadata.data, metadata.size);
    if (kinds->kinds == NULL)
        kinds->kinds = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(kinds->kinds, kind);
    tl_id_map_set(&kinds->by_hash, hash, kinds->kinds->len);
    return kind;
}

TlEtlKind *tl_etl_kinds_get(TlEtlKinds *kinds, const TlEtlRecord *record)
{
    const TlEtlKey *key = &record->key;
    guint64 guid, small_members = join_small_members(key);
    memcpy(&guid, &key->guid, sizeof guid);
    guint64 hash = tl_hash_mix(guid + key->keywords, small_members);
    if (tl_etl_record_has_item(record, TL_ETL_ITEM_METADATA))
        return find_or_add_kind(kinds, record, hash);
    TlEtlKind **recent = &kinds->recent[hash % G_N_ELEMENTS(kinds->recent)];
    if (G_UNLIKELY(*recent == NULL || !has_key(*recent, key, small_members)))
        *recent = find_or_add_kind(kinds, record, hash);
    return *recent;
}

void tl_etl_kinds_clear(TlEtlKinds *kinds)
{
    g_clear_pointer(&kinds->kinds, g_ptr_array_unref);
    tl_id_map_clear(&kinds->by_hash);
    memset(kinds->recent, 0, sizeof kinds->recent);
}
