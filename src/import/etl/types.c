#include "import/etl/types.h"

#include "base/bounds.h"
#include "base/hash.h"
#include "import/clr-code.h"
#include "import/etl/layouts/field-text.h"
#include "import/etl/layouts/tracelogging.h"

#define MAX_METADATA_IN_ALL (64 << 20)

typedef struct {
    TlEtlType type;
    TlEtlKey key;
    guint32 metadata_size;
    guint8 metadata[]; /* TraceLogging's, which tells such types apart where their ids do not */
} Entry;

struct TlEtlTypes {
    TlCatalog *catalog;
    GPtrArray *entries;
    TlIdMap by_hash; /* -> index in `entries`, plus 1. Types whose hashes collide take the next free number */
    gsize metadata_size;
};

TlEtlTypes *tl_etl_types_new(TlCatalog *catalog)
{
    TlEtlTypes *types = g_new0(TlEtlTypes, 1);
    types->catalog = catalog;
    types->entries = g_ptr_array_new_with_free_func(g_free);
    return types;
}

void tl_etl_types_free(TlEtlTypes *types)
{
    g_ptr_array_unref(types->entries);
    tl_id_map_clear(&types->by_hash);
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

static const TlEtlType *add_type(TlEtlTypes *types, const TlEtlRecord *record, TlEtlBytes metadata, guint64 hash)
{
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

    Entry *entry = g_malloc0(sizeof(Entry) + metadata.size);
    entry->key = record->key;
    entry->metadata_size = metadata.size;
    if (metadata.size > 0)
        memcpy(entry->metadata, metadata.data, metadata.size);
    entry->type.meaning = tl_etl_get_meaning(&type);
    type.flags = get_flags(entry->type.meaning.role);
    entry->type.tells_code = tl_clr_code_wants(&type);
    entry->type.index = tl_catalog_add_type(types->catalog, &type);
    g_ptr_array_add(types->entries, entry);
    tl_id_map_set(&types->by_hash, hash, types->entries->len);
    return &entry->type;
}

/* The parser has only just stored the members one by one, and a wider load would have to wait for them all. */
static inline guint64 hash_key(const TlEtlKey *key)
{
    guint64 guid;
    memcpy(&guid, &key->guid, sizeof guid);
    const volatile TlEtlKey *members = key;
    return tl_hash_mix(guid + key->keywords, (guint64)members->id << 32 | (guint64)members->version << 16 |
                                                 members->opcode << 8 | members->group);
}

const TlEtlType *tl_etl_types_get(TlEtlTypes *types, const TlEtlRecord *record)
{
    guint64 hash = hash_key(&record->key);
    TlEtlBytes metadata = {0};
    if (tl_etl_record_has_item(record, TL_ETL_ITEM_METADATA)) {
        metadata = tl_etl_record_find_item(record, TL_ETL_ITEM_METADATA);
        hash = tl_hash_mix(hash, tl_hash_bytes(metadata.data, metadata.size));
    }
    for (guint32 found; (found = tl_id_map_get(&types->by_hash, hash)) != 0; hash++) {
        const Entry *entry = g_ptr_array_index(types->entries, found - 1);
        if (G_LIKELY(memcmp(&entry->key, &record->key, sizeof record->key) == 0 &&
                     entry->metadata_size == metadata.size &&
                     (metadata.size == 0 || memcmp(entry->metadata, metadata.data, metadata.size) == 0)))
            return &entry->type;
    }
    return add_type(types, record, metadata, hash);
}
