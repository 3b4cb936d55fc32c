/* The file that a collection writes in place, and the room that is left for it. */
#pragma once

#include "base/files.h"

typedef struct {
    char *path;         /* absolute; it follows the file when that is moved */
    TlNewFile *unnamed; /* NULL once the file has its name */
    int fd;             /* from then on */
    gint64 size;
    gint64 growth; /* about the most that it has lately grown between two looks */
} TlOutput;

/* An empty file of mode 0600, to be opened as `unnamed->temporary`. Without `overwrite`, an existing one is
 * G_IO_ERROR_EXISTS. */
TlOutput *tl_output_create(const char *path, gboolean overwrite, GError **error);

/* Gives the file its name. Unless this is called, freeing it removes the file, and an older one is unharmed. */
gboolean tl_output_keep(TlOutput *output, GError **error);

/* Renews `path`. Fails if the file has been deleted. */
gboolean tl_output_follow(TlOutput *output, GError **error);
void tl_output_free(TlOutput *output);

/* For a path that has just been given to an archive. A journal that a killed collector of format 1 left there would
 * be rolled back into it. */
void tl_output_remove_journal(const char *path);

typedef enum {
    TL_ROOM_ENOUGH,
    TL_ROOM_LIMIT, /* the file is about to reach its limit, or the system's */
    TL_ROOM_DISK,  /* or the disk is about to be full */
} TlRoom;

/* Takes the file's present size. Either answer comes early enough for what is on its way, and the names, to be written.
 */
TlRoom tl_output_measure(TlOutput *output, gint64 size, gint64 limit, gboolean circular);

/* Once its writer is finished. Where there is room for a second copy, the file is rewritten with its catalog first, so
 * that it still opens if it is cut short in transfer. It does not grow beyond `limit` bytes. */
gboolean tl_output_finish(TlOutput *output, gint64 limit, GError **error);

/* OUT.tlark for round 1, OUT.2.tlark for round 2. */
char *tl_output_dup_round_path(const char *path, guint round);
