/* The plain LZ77 "Xpress" of MS-XCA, which compressed ETL buffers use. */
#pragma once

#include <glib.h>

/* Expands until `out` is full, the input ends, or a match points before the start. Returns how many bytes of `out`
 * are good; the others may have been overwritten. So a prefix of a stream gives a prefix of its text. */
gsize tl_xpress_expand(const guint8 *in, gsize in_size, guint8 *out, gsize out_size);
