/* One record of a Windows event log, from the XML that libevtx makes of it. */
#pragma once

#include "model/catalog.h"

#include <libxml/tree.h>

typedef struct {
    char *name; /* NULL if the record does not name it */
    char *text;
} TlEvtxValue;

typedef struct {
    xmlDoc *xml;      /* owns the provider's name and `raw_payload` */
    TlEventType type; /* without a name and a layout */
    gint64 utc;
    gint64 pid; /* -1 if it has none, like the next two */
    gint64 tid;
    gint64 cpu;
    TlGuid activity;
    TlGuid related;
    char *machine; /* may be NULL, like `channel` */
    char *channel;
    const char *raw_payload; /* in hex, if Windows could not decode the event; otherwise NULL */
    GArray *values;          /* TlEvtxValue */
} TlEvtxRecord;

/* FALSE if it lacks an event's id or time. Clear the record in either case. */
gboolean tl_evtx_record_parse(TlEvtxRecord *record, const char *xml);
void tl_evtx_record_clear(TlEvtxRecord *record);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlEvtxRecord, tl_evtx_record_clear)
