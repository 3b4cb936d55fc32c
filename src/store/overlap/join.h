/* Joins the catalog entries of two files of one recording, such as two slices, or a snapshot and the final file.
 * Entries that are given already have the catalog's indexes and times. Private to store/. */
#pragma once

#include "base/hash.h"
#include "model/catalog.h"

/* Finds the processes and threads that a catalog had when this was made. */
typedef struct {
    TlIdMap processes;
    TlIdMap threads;
} TlLifeIndex;

void tl_life_index_init(TlLifeIndex *index, const TlCatalog *catalog);
void tl_life_index_clear(TlLifeIndex *index);

/* The entry for the same life of the same id, or 0. It learns its end if only the given one knows that. */
guint32 tl_join_process(const TlLifeIndex *index, TlCatalog *catalog, const TlProcess *process);
guint32 tl_join_thread(const TlLifeIndex *index, TlCatalog *catalog, const TlThread *thread);

/* A source of another file, which is to be joined with one of the catalog. */
typedef struct {
    TlSource source;
    const GArray *gaps;      /* TlGap */
    const guint8 *processes; /* for each process of the catalog, whether that file lists it */
    guint32 n_known;         /* the catalog had this many processes before that file's were added */
} TlJoinedSource;

/* Makes the source, and each of its processes, cover the time that either file covers. Both know their ends. */
void tl_join_source(TlCatalog *catalog, guint32 index, const TlJoinedSource *joined);

/* Adds the fault, unless the catalog has it already or the joined source no longer suffers from it. */
void tl_join_fault(TlCatalog *catalog, const TlFault *fault);
