#include "import/etl/images.h"

#include "base/hash.h"
#include "model/value-text.h"

#define MAX_WAITING 256
#define IDLE_PID 0
#define SYSTEM_PID 4

/* An image's records all have its time and base, in no promised order. They wait here until the time moves on. */
typedef struct {
    TlEtlRole role; /* of the Image record, or NONE while there is none */
    guint32 process;
    guint64 base;
    guint64 size;
    char *path;
    char *build_id;
    char *pdb_name;
} Image;

struct TlEtlImages {
    TlSink *sink;
    guint32 source;
    gint64 time;
    GArray *waiting;
    TlIdMap mapped; /* process and base -> the fingerprint of the module there */
};

enum {
    HAS_PDB = 1,
    IS_MAPPED = 2
}; /* the low bits of a fingerprint; the others are from the size */

static void clear_image(Image *image)
{
    g_free(image->path);
    g_free(image->build_id);
    g_free(image->pdb_name);
}

TlEtlImages *tl_etl_images_new(TlSink *sink, guint32 source)
{
    TlEtlImages *images = g_new0(TlEtlImages, 1);
    images->sink = sink;
    images->source = source;
    images->waiting = g_array_new(FALSE, TRUE, sizeof(Image));
    g_array_set_clear_func(images->waiting, (GDestroyNotify)clear_image);
    return images;
}

void tl_etl_images_free(TlEtlImages *images)
{
    g_array_unref(images->waiting);
    tl_id_map_clear(&images->mapped);
    g_free(images);
}

/* Rundowns and unloads repeat what is known, but they are all that there is of an image loaded before the trace. */
static void add_module(TlEtlImages *images, const Image *image)
{
    guint64 place = tl_hash_mix(image->base, image->process);
    guint32 known = tl_id_map_get(&images->mapped, place);
    guint32 fingerprint = (guint32)tl_hash_mix(0, image->size) << 2 | IS_MAPPED | (image->build_id != NULL);
    gboolean same = (known | HAS_PDB) == (fingerprint | HAS_PDB);
    if (image->role == TL_ETL_ROLE_IMAGE_LOAD || !same || fingerprint > known) {
        gboolean from_now = image->role == TL_ETL_ROLE_IMAGE_LOAD || (known != 0 && !same);
        tl_sink_add_module(images->sink, &(TlModule){.source = images->source,
                                                     .process = image->process,
                                                     .start = from_now ? images->time : TL_NO_TIME,
                                                     .address = image->base,
                                                     .size = image->size,
                                                     .path = image->path,
                                                     .build_id = image->build_id,
                                                     .pdb_name = image->pdb_name});
        known = fingerprint;
    }
    tl_id_map_set(&images->mapped, place, image->role == TL_ETL_ROLE_IMAGE_UNLOAD ? 0 : known);
}

void tl_etl_images_flush(TlEtlImages *images)
{
    for (guint i = 0; i < images->waiting->len; i++) {
        const Image *image = &g_array_index(images->waiting, Image, i);
        if (image->role != TL_ETL_ROLE_NONE)
            add_module(images, image);
    }
    g_array_set_size(images->waiting, 0);
}

static Image *get_image(TlEtlImages *images, guint32 process, guint64 base, gint64 time)
{
    if (time != images->time)
        tl_etl_images_flush(images);
    images->time = time;
    for (guint i = images->waiting->len; i-- > 0;) {
        Image *image = &g_array_index(images->waiting, Image, i);
        if (image->process == process && image->base == base)
            return image;
    }
    if (images->waiting->len == MAX_WAITING)
        tl_etl_images_flush(images);
    g_array_append_vals(images->waiting, &(Image){.process = process, .base = base}, 1);
    return &g_array_index(images->waiting, Image, images->waiting->len - 1);
}

/* As symbol servers spell it. */
static char *dup_build_id(const TlRecord *record)
{
    TlGuid guid = tl_value_get_guid(tl_record_find(record, "GuidSig"));
    if (tl_guid_is_none(&guid))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    tl_guid_append(text, &guid);
    g_string_replace(text, "-", "", 0);
    g_string_append_printf(text, "%x", (guint)tl_value_get_uint(tl_record_find(record, "Age"), 0));
    return g_ascii_strup(text->str, -1);
}

/* Drivers are listed under Idle, but loaded by System or by whoever asked for them. */
static gboolean is_kernel(const TlEtlImages *images, guint32 process, guint64 base)
{
    gint64 pid = tl_catalog_get_process(images->sink->catalog, process)->pid;
    return base >> 63 != 0 || pid == IDLE_PID || (pid == SYSTEM_PID && base >> 31 == 1);
}

void tl_etl_images_add(TlEtlImages *images, TlEtlRole role, const TlRecord *record, guint32 process, gint64 time)
{
    guint64 base = tl_value_get_uint(tl_record_find(record, "ImageBase"), 0);
    gboolean in_kernel = is_kernel(images, process, base);
    if (base == 0 || (process == 0 && !in_kernel))
        return;

    Image *image = get_image(images, in_kernel ? 0 : process, base, time);
    if (role == TL_ETL_ROLE_IMAGE_PDB) {
        g_free(image->build_id);
        g_free(image->pdb_name);
        image->build_id = dup_build_id(record);
        image->pdb_name = tl_value_dup_text(tl_record_find(record, "PDBFileName"));
    } else {
        g_free(image->path);
        image->role = role;
        image->size = tl_value_get_uint(tl_record_find(record, "ImageSize"), 0);
        image->path = tl_etl_dup_image_path(record);
    }
}

char *tl_etl_dup_image_path(const TlRecord *record)
{
    static const char *const names[] = {"FileName", "ImageFileName", "ImageName"};
    const TlValue *value = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(names) && value == NULL; i++)
        value = tl_record_find(record, names[i]);
    return tl_value_dup_text(value);
}
