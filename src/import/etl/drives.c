#include "import/etl/drives.h"

#include "model/volumes.h"

#define N_LETTERS ('Z' - 'A' + 1)

struct TlEtlDrives {
    char *devices[N_LETTERS]; /* by drive letter; NULL if not known */
};

TlEtlDrives *tl_etl_drives_new(void)
{
    return g_new0(TlEtlDrives, 1);
}

void tl_etl_drives_free(TlEtlDrives *drives)
{
    for (guint i = 0; i < N_LETTERS; i++)
        g_free(drives->devices[i]);
    g_free(drives);
}

/* The part of a path after its device, or NULL if it is not on one. */
static const char *skip_device(const char *path)
{
    return g_str_has_prefix(path, TL_DEVICE_PREFIX) ? strchr(path + strlen(TL_DEVICE_PREFIX), '\\') : NULL;
}

void tl_etl_drives_add_image(TlEtlDrives *drives, const char *path, const char *command_line)
{
    const char *on_device = skip_device(path);
    if (on_device == NULL)
        return;
    const char *program = command_line != NULL ? command_line + (*command_line == '"') : "";
    if (!g_ascii_isalpha(program[0]) || program[1] != ':' ||
        g_ascii_strncasecmp(program + 2, on_device, strlen(on_device)) != 0)
        return;
    char **device = &drives->devices[g_ascii_toupper(program[0]) - 'A'];
    if (*device == NULL)
        *device = g_strndup(path, (gsize)(on_device - path));
}

void tl_etl_drives_finish(TlEtlDrives *drives, TlCatalog *catalog, guint32 source)
{
    for (guint i = 0; i < N_LETTERS; i++) {
        if (drives->devices[i] != NULL)
            tl_volumes_add(catalog, source, drives->devices[i], (char[]){(char)('A' + i), ':', '\0'});
    }
}
