/* Works out the drive letters of a trace that was never merged, and so has no VolumeMapping events.
 *
 * A program's image is recorded by device, as \Device\HarddiskVolume2\Shop\shop.exe, and its command line usually
 * begins with the same path by drive, C:\Shop\shop.exe.
 */
#pragma once

#include "model/catalog.h"

typedef struct TlEtlDrives TlEtlDrives;

TlEtlDrives *tl_etl_drives_new(void);
void tl_etl_drives_free(TlEtlDrives *drives);

/* An image, with the command line of its process, which may be NULL. */
void tl_etl_drives_add_image(TlEtlDrives *drives, const char *path, const char *command_line);

/* Adds the volumes (model/volumes.h) that the source does not have yet. */
void tl_etl_drives_finish(TlEtlDrives *drives, TlCatalog *catalog, guint32 source);
