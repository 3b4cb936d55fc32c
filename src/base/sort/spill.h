/* Bytes that are appended and later read at any offset: in memory while they are few, and else in a scratch file. */
#pragma once

#include "base/errors.h"

typedef struct TlSpill TlSpill;

/* The memory that one sort may use. TRACELARK_SORT_MEMORY, in bytes, overrides it. */
gsize tl_spill_get_budget(void);

/* It keeps at most about `memory` bytes. */
TlSpill *tl_spill_new(gsize memory);

/* One for reading only, of bytes that lie in a file. It has a descriptor of its own; NULL if it cannot get one. */
TlSpill *tl_spill_new_from_file(int fd, guint64 offset, guint64 size);
void tl_spill_free(TlSpill *spill);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSpill, tl_spill_free)

gboolean tl_spill_append(TlSpill *spill, const void *data, gsize size, GError **error);
guint64 tl_spill_get_size(const TlSpill *spill);

/* Many threads may read while none appends. The bytes must be there. */
gboolean tl_spill_read(const TlSpill *spill, guint64 offset, void *data, gsize size, GError **error);
