/* Files that we make: results that appear whole or not at all, and scratch space. */
#pragma once

#include "base/errors.h"

/* A file that is written under a temporary name beside its final one. Freeing it uncommitted removes it, so a failed
 * or cancelled job leaves nothing behind and never harms an existing file. */
typedef struct {
    char *path;
    char *temporary;
    int fd; /* of `temporary`; -1 once committed */
    gboolean overwrite;
} TlNewFile;

/* Without `overwrite`, an existing `path` is refused, both now and at the commit. */
TlNewFile *tl_new_file_create(const char *path, int mode, gboolean overwrite, GError **error);

/* Gives the file its name. A `durable` one is on the disk first. */
gboolean tl_new_file_commit(TlNewFile *file, gboolean durable, GError **error);
void tl_new_file_free(TlNewFile *file);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlNewFile, tl_new_file_free)

/* A descriptor of a nameless file on disk (in the cache folder, or else the temporary one), or -1. */
int tl_file_open_scratch(GError **error);

/* These finish short transfers. They return FALSE with errno set, which is ENODATA for a file that ends early. */
gboolean tl_file_write_all(int fd, const void *data, gsize size);
gboolean tl_file_read_at(int fd, void *data, gsize size, guint64 offset);

/* $XDG_CACHE_HOME/tracelark, which need not exist. */
char *tl_file_dup_cache_folder(void);
