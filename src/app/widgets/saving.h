/* Save As, from asking for a file's name to the notice that it is written. */
#pragma once

#include "app/widgets/dialogs.h"
#include "base/files.h"
#include "base/task.h"
#include "privacy/masker.h"

typedef struct {
    char *path;
    char *name;       /* the last part of the path, for messages */
    TlMasker *masker; /* if the dialog asked what the file may contain */
    TlNewFile *file;  /* after tl_saving_open() */
    char *notice;     /* the writer may set it, to say more than "Saved NAME" */
} TlSaving;

/* Called on a worker. */
typedef gboolean (*TlWriteFunc)(gpointer data, TlSaving *saving, const TlTask *task, GError **error);

/* For a writer that needs a descriptor, or -1. The file gets its name only if the writer succeeds. */
int tl_saving_open(TlSaving *saving, GError **error);

/* Takes `data`, so what is saved is what showed when the user asked. */
void tl_save_file(gpointer widget, const TlSaveDialog *dialog, TlWriteFunc write, gpointer data,
                  GDestroyNotify free_data);
