/* Looks addresses up in the running processes and kernel. This is the recorder's background work, for one thread at a
 * time. Addresses come without their process: one is sought in every mapping that covers it, since a name too many
 * does no harm. */
#pragma once

#include "symbols/elf/elf-file.h"
#include "symbols/image.h"

typedef struct {
    TlModule module; /* its strings are interned, and last as long as the TlLiveNames */
    TlImageKind kind;
    gint64 pid;
    guint64 inode; /* of the file that was mapped, or 0 */
} TlLiveMapping;

/* What has happened since the last batch, and what comes of it. */
typedef struct {
    GArray *mappings;  /* TlLiveMapping */
    GArray *addresses; /* guint64 */
    GArray *ended;     /* guint32: processes that no later address is of */
    GArray *symbols;   /* TlSymbol: each is given once */
    GStringChunk *strings;
} TlLiveBatch;

TlLiveBatch *tl_live_batch_new(void);
void tl_live_batch_free(TlLiveBatch *batch);

typedef struct TlLiveNames TlLiveNames;

TlLiveNames *tl_live_names_new(guint32 source);
void tl_live_names_free(TlLiveNames *live);

/* Takes the descriptor. */
void tl_live_names_set_kallsyms(TlLiveNames *live, int fd);
void tl_live_names_look_up(TlLiveNames *live, TlLiveBatch *batch);

/* A descriptor of the file that a process has mapped, reached through its own root; or -1. Any thread may call it. */
int tl_live_mapping_open(const TlLiveMapping *mapping);
