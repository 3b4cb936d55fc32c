/* Deflate64, method 9 of zip, which Windows Explorer uses for large files and no packaged library reads. It is the
 * Deflate of RFC 1951 with a window of 64 KiB, two more distance codes, and 16 extra bits for length code 285. */
#pragma once

#include "import/byte-stream.h"

typedef struct TlDeflate64 TlDeflate64;

/* Borrows `input`, which stands at the first compressed byte. `crc` is the checksum of the zip's local header, or
 * NULL if a data descriptor follows the compressed bytes. */
TlDeflate64 *tl_deflate64_new(TlByteStream *input, const guint32 *crc);
void tl_deflate64_free(TlDeflate64 *self);

/* Lends the next bytes until the next call. 0 at the end, also an early one. */
gsize tl_deflate64_read(TlDeflate64 *self, const void **data);

/* Why it ended badly, or NULL. `cut` says whether the input ran out. */
const char *tl_deflate64_get_failure(const TlDeflate64 *self, gboolean *cut);
