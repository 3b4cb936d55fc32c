#include "model/volumes.h"

#include "model/value-text.h"

typedef struct {
    guint32 host;
    const char *device;
    gsize device_length;
    const char *drive;
} Volume;

struct TlVolumes {
    const TlCatalog *catalog;
    GArray *list; /* Volume, with the longest devices first */
};

static guint32 get_host(const TlCatalog *catalog, guint32 source)
{
    return tl_catalog_get_source(catalog, source)->host;
}

static char *dup_with_backslash(const char *path)
{
    return g_strconcat(path, g_str_has_suffix(path, "\\") ? "" : "\\", NULL);
}

void tl_volumes_add(TlCatalog *catalog, guint32 source, const char *device, const char *drive)
{
    /* Mappings also list prefixes that are no device, such as \??\ and \SystemRoot\, and devices without a drive. */
    if (!g_str_has_prefix(device, TL_DEVICE_PREFIX) || *drive == '\0' || g_str_has_prefix(drive, "\\\\?\\"))
        return;
    g_autofree char *key = dup_with_backslash(device), *value = dup_with_backslash(drive);
    for (guint i = 0; i < catalog->properties->len; i++) {
        const TlSourceProperty *property = catalog->properties->pdata[i];
        if (get_host(catalog, property->source) == get_host(catalog, source) &&
            g_ascii_strcasecmp(property->key, key) == 0)
            return;
    }
    tl_catalog_set_property(catalog, source, key, "%s", value);
}

void tl_volumes_add_event(TlCatalog *catalog, guint32 source, const TlLayout *layout, const guint8 *payload, gsize size)
{
    g_auto(TlRecord) record = {0};
    tl_record_decode(&record, layout, 8, payload, size);
    g_autofree char *device = tl_value_dup_text(tl_record_find(&record, "NtPath"));
    g_autofree char *drive = tl_value_dup_text(tl_record_find(&record, "DosPath"));
    if (device != NULL && drive != NULL)
        tl_volumes_add(catalog, source, device, drive);
}

static int compare_longest_first(gconstpointer a, gconstpointer b)
{
    return (int)((const Volume *)b)->device_length - (int)((const Volume *)a)->device_length;
}

TlVolumes *tl_volumes_new(const TlCatalog *catalog)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Volume));
    for (guint i = 0; i < catalog->properties->len; i++) {
        const TlSourceProperty *property = catalog->properties->pdata[i];
        if (property->key == NULL || property->value == NULL || !g_str_has_prefix(property->key, TL_DEVICE_PREFIX))
            continue;
        Volume volume = {.host = get_host(catalog, property->source),
                         .device = property->key,
                         .device_length = strlen(property->key),
                         .drive = property->value};
        g_array_append_val(list, volume);
    }
    if (list->len == 0)
        return NULL;
    g_array_sort(list, compare_longest_first);
    return g_memdup2(&(TlVolumes){catalog, g_steal_pointer(&list)}, sizeof(TlVolumes));
}

void tl_volumes_free(TlVolumes *volumes)
{
    if (volumes == NULL)
        return;
    g_array_unref(volumes->list);
    g_free(volumes);
}

/* How many bytes at `text` name the volume, or 0. The path of the volume itself lacks the last backslash. */
static gsize match_device(const Volume *volume, const char *text)
{
    gsize length = volume->device_length - 1;
    if (g_ascii_strncasecmp(text, volume->device, length) != 0)
        return 0;
    return text[length] == '\\' ? length + 1 : strchr("\"' ", text[length]) != NULL ? length : 0;
}

gboolean tl_volumes_use_drive(const TlVolumes *volumes, guint32 source, GString *text, gsize start)
{
    gboolean changed = FALSE;
    for (gsize at = start; volumes != NULL && at < text->len; at++) {
        /* A device in the middle of a path, as in \\?\GLOBALROOT\Device\..., stays. */
        if (text->str[at] != '\\' || (at > start && strchr("\"'=:,;([< \t\n", text->str[at - 1]) == NULL))
            continue;
        guint32 host = get_host(volumes->catalog, source);
        for (guint i = 0; i < volumes->list->len; i++) {
            const Volume *volume = &g_array_index(volumes->list, Volume, i);
            gsize length = volume->host == host ? match_device(volume, text->str + at) : 0;
            /* So does a volume's own name, as in the event that maps it to its drive. */
            if (length > 0 && (at > start || g_ascii_strcasecmp(text->str + at, volume->device) != 0)) {
                g_string_insert(g_string_erase(text, (gssize)at, (gssize)length), (gssize)at, volume->drive);
                changed = TRUE;
                break;
            }
        }
    }
    return changed;
}

gboolean tl_volumes_may_add_text(const TlVolumes *volumes, const char *piece)
{
    for (guint i = 0; volumes != NULL && i < volumes->list->len; i++) {
        const char *drive = g_array_index(volumes->list, Volume, i).drive;
        /* The drive's last backslash is the device's too. */
        for (const char *at = drive; at[0] != '\0' && at[1] != '\0'; at++)
            if (g_ascii_strncasecmp(at, piece, MIN(strlen(at), strlen(piece))) == 0)
                return TRUE;
    }
    return FALSE;
}
