#include "import/nettrace/universal.h"

#include "base/hash.h"
#include "base/text.h"

#define SYSTEM_PROVIDER "Universal.System"
#define EVENTS_PROVIDER "Universal.Events"
#define PROCESS_FIELDS " NamespaceId:varuint Name:astr16 NamespaceName:astr16"
#define RANGE_FIELDS " StartAddress:varuint/hex EndAddress:varuint/hex"

static const struct {
    const char *name;
    const char *fields;
} system_events[] = {
    [TL_UNIVERSAL_EXISTING_PROCESS] = {"ExistingProcess", PROCESS_FIELDS},
    [TL_UNIVERSAL_PROCESS_CREATE] = {"ProcessCreate", PROCESS_FIELDS},
    [TL_UNIVERSAL_PROCESS_EXIT] = {"ProcessExit", NULL},
    [TL_UNIVERSAL_MAPPING] = {"ProcessMapping",
                              " Id:varuint" RANGE_FIELDS " FileOffset:varuint/hex FileName:astr16 MetadataId:varuint"},
    [TL_UNIVERSAL_MAPPING_METADATA] = {"ProcessMappingMetadata",
                                       " Id:varuint SymbolMetadata:astr16 VersionMetadata:astr16"},
    [TL_UNIVERSAL_SYMBOL] = {"ProcessSymbol", " Id:varuint MappingId:varuint" RANGE_FIELDS " Name:astr16"},
};

typedef struct {
    gint64 start;
    const char *name; /* without folder or extension */
} Mapping;

typedef struct {
    const char *build_id;
    const char *pdb_name;
} Identity;

struct TlUniversal {
    TlSink *sink;
    GStringChunk *strings;
    GArray *mappings;
    TlIdMap mapping_positions; /* hash of process and id -> position + 1 */
    GArray *identities;
    TlIdMap identity_positions; /* id -> position + 1 */
};

TlUniversalRole tl_universal_get_role(const TlNettraceMetadata *metadata)
{
    if (g_str_equal(metadata->provider, SYSTEM_PROVIDER))
        for (guint role = 1; role < G_N_ELEMENTS(system_events); role++)
            if (g_str_equal(metadata->name, system_events[role].name))
                return role;
    return TL_UNIVERSAL_NONE;
}

gboolean tl_universal_is_cpu_sample(const TlNettraceMetadata *metadata)
{
    return g_str_equal(metadata->provider, EVENTS_PROVIDER) && g_str_equal(metadata->name, "cpu");
}

const char *tl_universal_get_fields(const TlNettraceMetadata *metadata)
{
    if (g_str_equal(metadata->provider, EVENTS_PROVIDER) && metadata->fields == NULL)
        return " Value:varuint";
    return system_events[tl_universal_get_role(metadata)].fields;
}

TlUniversal *tl_universal_new(TlSink *sink)
{
    TlUniversal *universal = g_new0(TlUniversal, 1);
    universal->sink = sink;
    universal->strings = g_string_chunk_new(4096);
    universal->mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    universal->identities = g_array_new(FALSE, FALSE, sizeof(Identity));
    return universal;
}

void tl_universal_free(TlUniversal *universal)
{
    g_string_chunk_free(universal->strings);
    g_array_unref(universal->mappings);
    g_array_unref(universal->identities);
    tl_id_map_clear(&universal->mapping_positions);
    tl_id_map_clear(&universal->identity_positions);
    g_free(universal);
}

static char *dup_text(TlCursor *payload)
{
    TlCursor text = tl_cursor_sub(payload, tl_cursor_u16(payload));
    return tl_text_dup_8bit(text.at, tl_cursor_left(&text));
}

static const char *keep(TlUniversal *universal, const char *text)
{
    return text != NULL && *text != '\0' ? g_string_chunk_insert_const(universal->strings, text) : NULL;
}

/* The value of a key in a flat JSON object whose values need no escapes, or NULL. */
static char *dup_json_value(const char *json, const char *key)
{
    g_autofree char *quoted = g_strdup_printf("\"%s\"", key);
    const char *value = strstr(json, quoted);
    if (value == NULL)
        return NULL;
    value += strlen(quoted);
    value += strspn(value, ": ");
    return *value == '"' ? g_strndup(value + 1, strcspn(value + 1, "\"")) : g_strndup(value, strcspn(value, ",} "));
}

static char *dup_build_id(const char *json)
{
    g_autofree char *elf = dup_json_value(json, "build_id");
    g_autofree char *signature = dup_json_value(json, "signature"), *age = dup_json_value(json, "age");
    if (elf != NULL || signature == NULL || age == NULL)
        return elf != NULL ? g_ascii_strdown(elf, -1) : NULL;
    GString *id = g_string_new(NULL);
    for (const char *at = signature; *at != '\0'; at++)
        if (g_ascii_isxdigit(*at))
            g_string_append_c(id, g_ascii_toupper(*at));
    g_string_append_printf(id, "%X", (guint)g_ascii_strtoull(age, NULL, 10));
    return g_string_free(id, FALSE);
}

static void add_identity(TlUniversal *universal, TlCursor *payload)
{
    guint64 id = tl_cursor_varuint(payload);
    g_autofree char *json = dup_text(payload), *build_id = dup_build_id(json);
    g_autofree char *pdb_name = strstr(json, "\"signature\"") != NULL ? dup_json_value(json, "name") : NULL;
    Identity identity = {keep(universal, build_id), keep(universal, pdb_name)};
    g_array_append_val(universal->identities, identity);
    tl_id_map_set(&universal->identity_positions, id, universal->identities->len);
}

static char *dup_module_name(const char *path)
{
    const char *slash = strrchr(path, '/'), *base = slash != NULL ? slash + 1 : path;
    const char *library = strstr(base, ".so");
    if (library != NULL && (library[3] == '\0' || library[3] == '.'))
        return g_strndup(base, (gsize)(library - base));
    return g_strndup(base, strlen(base) - (g_str_has_suffix(base, ".dll") || g_str_has_suffix(base, ".exe") ? 4 : 0));
}

static guint64 get_mapping_key(guint32 process, guint64 id)
{
    return tl_hash_mix(tl_hash_mix(0, process), id);
}

/* The end address is the last byte's. */
static gboolean read_range(TlCursor *payload, guint64 *address, guint64 *size)
{
    *address = tl_cursor_varuint(payload);
    guint64 last = tl_cursor_varuint(payload);
    *size = last - *address + (last != G_MAXUINT64);
    return last >= *address;
}

static void add_mapping(TlUniversal *universal, guint32 process, const TlEvent *event, TlCursor *payload)
{
    const TlCatalog *catalog = universal->sink->catalog;
    gboolean from_before = event->time <= tl_catalog_get_source(catalog, event->source)->start;
    TlModule module = {event->source, process, from_before ? TL_NO_TIME : event->time};
    guint64 id = tl_cursor_varuint(payload);
    gboolean sound = read_range(payload, &module.address, &module.size);
    module.file_offset = tl_cursor_varuint(payload);
    g_autofree char *path = dup_text(payload), *name = dup_module_name(path);
    if (!sound || payload->failed)
        return;
    guint32 position = tl_id_map_get(&universal->identity_positions, tl_cursor_varuint(payload));
    if (position != 0) {
        module.build_id = g_array_index(universal->identities, Identity, position - 1).build_id;
        module.pdb_name = g_array_index(universal->identities, Identity, position - 1).pdb_name;
    }
    module.path = path;
    if (*path != '\0')
        tl_sink_add_module(universal->sink, &module);

    Mapping mapping = {module.start, keep(universal, name)};
    g_array_append_val(universal->mappings, mapping);
    tl_id_map_set(&universal->mapping_positions, get_mapping_key(process, id), universal->mappings->len);
}

static void add_symbol(TlUniversal *universal, guint32 process, const TlEvent *event, TlCursor *payload)
{
    TlSymbol symbol = {event->source, process, TL_NO_TIME};
    tl_cursor_varuint(payload);
    guint32 position =
        tl_id_map_get(&universal->mapping_positions, get_mapping_key(process, tl_cursor_varuint(payload)));
    gboolean sound = read_range(payload, &symbol.address, &symbol.size);
    g_autofree char *name = dup_text(payload);
    if (!sound || payload->failed)
        return;
    if (position != 0) {
        symbol.start = g_array_index(universal->mappings, Mapping, position - 1).start;
        symbol.module = g_array_index(universal->mappings, Mapping, position - 1).name;
    }
    symbol.name = name;
    tl_sink_add_symbol(universal->sink, &symbol);
}

static void name_process(TlCatalog *catalog, guint32 process, TlCursor *payload)
{
    tl_cursor_varuint(payload);
    g_autofree char *name = dup_text(payload);
    if (process != 0 && *name != '\0')
        tl_catalog_get_process(catalog, process)->name = tl_catalog_intern(catalog, name);
}

void tl_universal_add_event(TlUniversal *universal, TlTracker *tracker, TlUniversalRole role, const TlEvent *event)
{
    TlCatalog *catalog = universal->sink->catalog;
    guint32 process = tl_catalog_get_thread(catalog, event->thread)->process;
    TlCursor payload = tl_cursor(event->payload, event->size);
    /* A recorder of a whole machine always walks stacks. */
    tl_catalog_get_source(catalog, event->source)->flags |= TL_SOURCE_HAS_CALL_CHAINS;
    if (role == TL_UNIVERSAL_MAPPING_METADATA)
        add_identity(universal, &payload);
    else if (role == TL_UNIVERSAL_MAPPING)
        add_mapping(universal, process, event, &payload);
    else if (role == TL_UNIVERSAL_SYMBOL)
        add_symbol(universal, process, event, &payload);
    else if (role == TL_UNIVERSAL_EXISTING_PROCESS)
        name_process(catalog, process, &payload);
    else if (role == TL_UNIVERSAL_PROCESS_CREATE && process != 0)
        name_process(catalog,
                     tl_tracker_start_process(tracker, tl_catalog_get_process(catalog, process)->pid, event->time),
                     &payload);
    else if (role == TL_UNIVERSAL_PROCESS_EXIT && process != 0)
        tl_catalog_get_process(catalog, process)->end = event->time;
}
