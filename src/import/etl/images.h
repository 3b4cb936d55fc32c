/* Makes modules of one machine's Image records, each once, with the PDB identity that a merge puts beside them. */
#pragma once

#include "import/etl/roles.h"
#include "model/record.h"
#include "model/sink.h"

typedef struct TlEtlImages TlEtlImages;

TlEtlImages *tl_etl_images_new(TlSink *sink, guint32 source);
void tl_etl_images_free(TlEtlImages *images);

/* A record with one of the image roles, about that process of the catalog. */
void tl_etl_images_add(TlEtlImages *images, TlEtlRole role, const TlRecord *record, guint32 process, gint64 time);

/* Adds the modules that still wait for their PDB. Call it when the events end. */
void tl_etl_images_flush(TlEtlImages *images);

/* The file that a Process or Image record names, whichever provider wrote it, or NULL. */
char *tl_etl_dup_image_path(const TlRecord *record);
