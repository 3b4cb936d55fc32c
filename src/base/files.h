/* Files that we make: results that appear whole or not at all, and scratch space. */
#pragma once

#include "base/errors.h"

/* A file that gets its name only when it is whole. Until then it has none, so a job that fails, is cancelled or is
 * killed leaves nothing behind and never harms an existing file. A file system that has no nameless files holds it
 * under a hidden name instead, which only a kill leaves behind.
 *
 * Only its owner may read it (mode 0600), and it never gets a permission that the file it replaces lacked. */
typedef struct {
    char *path;
    char *temporary; /* a path that opens it until the commit, such as /proc/self/fd/7 */
    int fd;          /* -1 once committed */
    gboolean overwrite;
    gboolean has_hidden_name;
} TlNewFile;

#define TL_HIDDEN_FILE_PREFIX ".tracelark-"

/* Without `overwrite`, an existing `path` is refused, both now and at the commit. So is, in any case, a file that a
 * running collection is writing. */
TlNewFile *tl_new_file_create(const char *path, int mode, gboolean overwrite, GError **error);

/* Gives the file its name. A `durable` one is on the disk first. */
gboolean tl_new_file_commit(TlNewFile *file, gboolean durable, GError **error);
void tl_new_file_free(TlNewFile *file);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlNewFile, tl_new_file_free)

/* Scratch files go to the first of these that can be written and is not full: the cache folder, the temporary folder
 * and /dev/shm. */
#define TL_N_SCRATCH_FOLDERS 3

/* One that a commit would give `name` in its folder. */
TlNewFile *tl_new_file_create_scratch(const char *name, GError **error);

/* A descriptor of a nameless one, or -1. */
int tl_file_open_scratch(GError **error);

/* Sets the error for a failed write to one, from errno, and names its folder. Always FALSE. */
gboolean tl_file_fail_scratch(int fd, GError **error);

/* Passes over `count` more of the folders, for work that did not fit there. Undo it with the negative count. */
void tl_file_skip_scratch_folders(int count);

/* These finish short transfers. They return FALSE with errno set, which is ENODATA for a file that ends early. */
gboolean tl_file_write_all(int fd, const void *data, gsize size);
gboolean tl_file_write_at(int fd, const void *data, gsize size, guint64 offset);
gboolean tl_file_read_at(int fd, void *data, gsize size, guint64 offset);

/* $XDG_CACHE_HOME/tracelark, which need not exist. */
char *tl_file_dup_cache_folder(void);
