/* An event, whatever format it came from. Its numbers index the catalog (model/catalog.h). */
#pragma once

#include "base/guid.h"
#include "base/timestamp.h"

#define TL_NO_CPU G_MAXUINT16

typedef struct {
    gint64 time;
    guint32 type;
    guint32 thread; /* 0 if it has neither thread nor process */
    guint32 stack;  /* 0 if it has none */
    guint16 cpu;    /* or TL_NO_CPU */
    guint16 source;
    const TlGuid *activity; /* NULL, or all zero when adding, if it has none */
    const TlGuid *related;
    const guint8 *payload;
    guint32 size;
} TlEvent;
