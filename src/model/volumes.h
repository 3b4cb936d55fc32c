/* The drive letters of a Windows machine. Its kernel records paths by device, as in \Device\HarddiskVolume2\Windows,
 * and people know them by drive, as in C:\Windows.
 *
 * Each volume is a property of its source, with the device for a key and the drive for a value, both ending in a
 * backslash. So Trace Info lists the volumes, and a saved selection keeps them.
 */
#pragma once

#include "model/catalog.h"

#define TL_DEVICE_PREFIX "\\Device\\"

/* Does nothing if the source's machine has that device already. */
void tl_volumes_add(TlCatalog *catalog, guint32 source, const char *device, const char *drive);

/* Adds what a SysConfig/VolumeMapping event tells. */
void tl_volumes_add_event(TlCatalog *catalog, guint32 source, const TlLayout *layout, const guint8 *payload,
                          gsize size);

/* The volumes of a finished catalog, which must outlive them. */
typedef struct TlVolumes TlVolumes;

/* NULL if it has none. The other functions accept that. */
TlVolumes *tl_volumes_new(const TlCatalog *catalog);
void tl_volumes_free(TlVolumes *volumes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlVolumes, tl_volumes_free)

/* Puts the drive in the device's place in every path of that source's machine that `text` holds from byte `start` on.
 * Returns whether there was one. */
gboolean tl_volumes_use_drive(const TlVolumes *volumes, guint32 source, GString *text, gsize start);

/* Whether `piece`, in any case, may occur in a path with its drive although it does not in the path as stored. */
gboolean tl_volumes_may_add_text(const TlVolumes *volumes, const char *piece);
