#include "import/etl/layouts/manifests.h"

#include "base/hash.h"
#include "import/etl/layouts/field-text.h"
#include "import/manifest/manifest.h"
#include "model/schemas.h"

#define FORMAT_XML 1
#define MAGIC 0x5b
#define MAX_WAITING (64 << 20) /* bytes that manifests which are not whole yet may take */

/* The chunks so far from one process, which may be writing its manifest at the same time as another. */
typedef struct {
    gint64 writer;
    GPtrArray *chunks; /* GBytes, or NULL for one still to come */
    guint n_present;
    gsize size;
} Partial;

typedef struct {
    TlGuid guid;
    guint32 source;
    GHashTable *partials; /* by `writer` */
    gboolean loaded;
    char *problem;
} Provider;

struct TlEtlManifests {
    TlCatalog *catalog;
    GHashTable *providers; /* by `guid` */
    TlIdMap seen;          /* hashes of the XML, which every process and rundown repeats */
    gsize waiting;
};

static void free_partial(Partial *partial)
{
    g_ptr_array_unref(partial->chunks);
    g_free(partial);
}

static void free_provider(Provider *provider)
{
    g_hash_table_unref(provider->partials);
    g_free(provider->problem);
    g_free(provider);
}

TlEtlManifests *tl_etl_manifests_new(TlCatalog *catalog)
{
    TlEtlManifests *manifests = g_new0(TlEtlManifests, 1);
    manifests->catalog = catalog;
    manifests->providers = g_hash_table_new_full(tl_guid_hash, tl_guid_equal, NULL, (GDestroyNotify)free_provider);
    return manifests;
}

void tl_etl_manifests_free(TlEtlManifests *manifests)
{
    g_hash_table_unref(manifests->providers);
    tl_id_map_clear(&manifests->seen);
    g_free(manifests);
}

static Provider *get_provider(TlEtlManifests *manifests, const TlEtlEntry *entry)
{
    Provider *provider = g_hash_table_lookup(manifests->providers, &entry->record.key.guid);
    if (provider == NULL) {
        provider = g_new0(Provider, 1);
        provider->guid = entry->record.key.guid;
        provider->source = entry->file->source;
        provider->partials = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)free_partial);
        g_hash_table_insert(manifests->providers, &provider->guid, provider);
    }
    return provider;
}

/* No manifest describes the records that carry it. */
static char *dup_with_chunk_layout(const char *layouts, const TlGuid *guid)
{
    g_autoptr(TlSchemas) schemas = tl_schemas_new();
    tl_schemas_add_text(schemas, layouts, NULL);
    GString *text = g_string_new(layouts);
    tl_etl_append_heading(text, "provider", tl_schemas_find_provider(schemas, guid), guid);
    g_string_append(text, "event 65534 v1 ManifestData Format:u8 MajorVersion:u8 MinorVersion:u8 Magic:u8"
                          " TotalChunks:u16 ChunkNumber:u16 Manifest:astr\n");
    return g_string_free(text, FALSE);
}

static void load(TlEtlManifests *manifests, Provider *provider, const GPtrArray *chunks)
{
    g_autoptr(GByteArray) xml = g_byte_array_new();
    for (guint i = 0; i < chunks->len; i++)
        g_byte_array_append(xml, g_bytes_get_data(chunks->pdata[i], NULL), g_bytes_get_size(chunks->pdata[i]));
    guint64 hash = tl_hash_mix(tl_hash_bytes(xml->data, xml->len), tl_guid_hash(&provider->guid));
    if (tl_id_map_get(&manifests->seen, hash) != 0)
        return;
    tl_id_map_set(&manifests->seen, hash, TRUE);

    g_autoptr(GError) error = NULL;
    g_autofree char *layouts = tl_manifest_translate(xml->data, xml->len, NULL, &error);
    if (layouts == NULL) {
        g_free(provider->problem);
        provider->problem = tl_error_dup_phrase(error);
        return;
    }
    g_autofree char *text = dup_with_chunk_layout(layouts, &provider->guid);
    tl_catalog_add_layouts(manifests->catalog, TL_ORIGIN_PROVIDER, text);
    provider->loaded = TRUE;
}

static void drop_partial(TlEtlManifests *manifests, Provider *provider, Partial *partial)
{
    manifests->waiting -= partial->size;
    g_hash_table_remove(provider->partials, &partial->writer);
}

void tl_etl_manifests_add_chunk(TlEtlManifests *manifests, const TlEtlEntry *entry)
{
    TlCursor cursor = tl_etl_bytes_read(entry->record.payload);
    guint format = tl_cursor_u8(&cursor);
    tl_cursor_u16(&cursor); /* its version */
    guint magic = tl_cursor_u8(&cursor), count = tl_cursor_u16(&cursor), index = tl_cursor_u16(&cursor);
    gsize size = tl_cursor_left(&cursor);
    if (format != FORMAT_XML || magic != MAGIC || index >= count || size == 0)
        return;

    Provider *provider = get_provider(manifests, entry);
    gint64 writer = (gint64)entry->file->host << 32 | (guint32)entry->record.pid;
    Partial *partial = g_hash_table_lookup(provider->partials, &writer);
    /* Chunks are written in order, so the first begins afresh: what came before it had lost a part. */
    if (partial != NULL && (index == 0 || partial->chunks->len != count || partial->chunks->pdata[index] != NULL)) {
        drop_partial(manifests, provider, partial);
        partial = NULL;
    }
    if (manifests->waiting > MAX_WAITING && count > 1)
        return;
    if (partial == NULL) {
        partial = g_new(Partial, 1);
        *partial = (Partial){writer, g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
        g_ptr_array_set_size(partial->chunks, (int)count);
        g_hash_table_insert(provider->partials, &partial->writer, partial);
        size += count * sizeof(gpointer);
    }

    partial->chunks->pdata[index] = g_bytes_new(cursor.at, tl_cursor_left(&cursor));
    partial->size += size;
    manifests->waiting += size;
    if (++partial->n_present == count) {
        load(manifests, provider, partial->chunks);
        drop_partial(manifests, provider, partial);
    }
}

void tl_etl_manifests_finish(TlEtlManifests *manifests)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, manifests->providers);
    for (Provider *provider; g_hash_table_iter_next(&iter, NULL, (gpointer *)&provider);) {
        if (provider->loaded)
            continue;
        g_autofree char *guid = tl_guid_dup_text(&provider->guid);
        g_autofree char *problem =
            tl_phrase_new("%s", provider->problem != NULL ? provider->problem : N_("a part of it is missing"));
        tl_catalog_note_fault(manifests->catalog, TL_FAULT_WARNING, provider->source, 0,
                              N_("The manifest of provider %s cannot be read, so its events are not decoded: %s."),
                              guid, problem);
    }
}
