/* The container of a PDB: numbered streams, each a list of the file's blocks. */
#pragma once

#include "base/errors.h"

/* Bytes in memory, or else a descriptor. */
typedef struct {
    const guint8 *data;
    int fd;
    guint64 size;
} TlMsfInput;

typedef struct TlMsf TlMsf;

gboolean tl_msf_sniff(const void *head, gsize size);

/* The input's bytes or descriptor are lent. The error is a phrase about "it". */
TlMsf *tl_msf_new(const TlMsfInput *input, GError **error);
void tl_msf_free(TlMsf *msf);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlMsf, tl_msf_free)

/* NULL if there is no such stream or it cannot be read. Each is given once, which bounds the work on any file. */
GBytes *tl_msf_take_stream(TlMsf *msf, guint index);
