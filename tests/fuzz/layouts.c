#include "targets.h"

#include "base/text-files/text-file.h"
#include "import/manifest/manifest.h"
#include "import/tmf/tmf.h"
#include "model/message.h"
#include "model/value-text.h"

#define LAYOUTS_TO_TRY 32

static void decode(const TlLayout *layout, guint pointer_size, const guint8 *payload, gsize size)
{
    g_auto(TlRecord) record = {0};
    g_autoptr(GString) text = g_string_new(NULL);
    tl_record_decode(&record, layout, pointer_size, payload, size);
    tl_record_append_json(text, &record);
    g_assert(g_utf8_validate_len(text->str, text->len, NULL));
    for (gsize i = 0; i < text->len; i++)
        g_assert((guchar)text->str[i] >= ' ');
    tl_record_append_pairs(text, &record);
    tl_record_append_message(text, &record);
    g_assert(g_utf8_validate(text->str, -1, NULL));
}

/* The text ends with the first line break that a zero byte follows. */
static gsize measure_text(const guint8 *data, gsize size)
{
    const guint8 *end = size > 0 ? memmem(data, size, "\n", 2) : NULL;
    return end != NULL ? (gsize)(end + 1 - data) : size;
}

static void try_layouts(const char *text, const guint8 *data, gsize size)
{
    gsize skipped = MIN(size, measure_text(data, size) + 1);
    g_autoptr(TlSchemas) schemas = tl_schemas_new();
    if (text != NULL)
        tl_schemas_add_text(schemas, text, NULL);
    for (guint i = 0; i < MIN(tl_schemas_get_n_layouts(schemas), LAYOUTS_TO_TRY); i++)
        decode(tl_schemas_get_layout(schemas, i), size % 2 != 0 ? 4 : 8, data + skipped, size - skipped);
}

void tl_fuzz_payload(const guint8 *data, gsize size)
{
    g_autofree char *text = g_utf8_make_valid((const char *)data, (gssize)measure_text(data, size));
    try_layouts(text, data, size);
    const TlSchemas *built_in = tl_schemas_get_builtin();
    if (size >= 2)
        decode(tl_schemas_get_layout(built_in, (guint)(data[0] | data[1] << 8) % tl_schemas_get_n_layouts(built_in)), 8,
               data + 2, size - 2);
}

void tl_fuzz_manifest(const guint8 *data, gsize size)
{
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text = tl_manifest_translate(data, measure_text(data, size), faults, NULL);
    try_layouts(text, data, size);
}

void tl_fuzz_tmf(const guint8 *data, gsize size)
{
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *file = tl_text_file_to_utf8(data, measure_text(data, size), NULL);
    g_autofree char *text = file != NULL && tl_tmf_sniff(file) ? tl_tmf_translate(file, faults) : NULL;
    try_layouts(text, data, size);
}
