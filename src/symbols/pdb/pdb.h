/* The procedures and public symbols of a Windows PDB. */
#pragma once

#include "symbols/names.h"
#include "symbols/pdb/msf.h"

/* Sorted names by offset from the image's base. It fails, with a phrase about "it", for a file whose GUID and age are
 * not `build_id` (NULL accepts any) and for one with any damage that shows. `image_size` is that of the image in
 * memory, which a PDB without section headers is checked against; 0 if it is not known. */
TlNames *tl_pdb_read_names(const TlMsfInput *input, const char *build_id, guint64 image_size, GError **error);
