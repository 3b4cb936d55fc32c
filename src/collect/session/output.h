/* The file that a collection writes in place, and the room that is left for it. */
#pragma once

#include "base/errors.h"

typedef struct {
    char *path;     /* absolute */
    char *replaced; /* where the file that had this path waits until the collection has begun, or NULL */
    gboolean kept;
    gint64 size;
    gint64 growth; /* about the most that it has lately grown between two looks */
} TlOutput;

/* An empty file of mode 0600. Without `overwrite`, an existing one is G_IO_ERROR_EXISTS. */
TlOutput *tl_output_create(const char *path, gboolean overwrite, GError **error);

/* Unless this is called, freeing it removes the file and puts back the one that it replaced. */
void tl_output_keep(TlOutput *output);
void tl_output_free(TlOutput *output);

/* For a path that has just been given to a finished archive. A journal that a killed collector left there would be
 * rolled back into it. */
void tl_output_remove_journal(const char *path);

typedef enum {
    TL_ROOM_ENOUGH,
    TL_ROOM_LIMIT, /* the file is about to reach its limit, or the system's */
    TL_ROOM_DISK,  /* or the disk is about to be full */
} TlRoom;

/* Renews `size`. Either answer comes early enough for what is on its way, and the names, to be written. */
TlRoom tl_output_measure(TlOutput *output, gint64 limit, gboolean circular);

/* OUT.tlark for round 1, OUT.2.tlark for round 2. */
char *tl_output_dup_round_path(const char *path, guint round);
