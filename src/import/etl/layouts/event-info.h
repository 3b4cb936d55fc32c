/* Translates the schemas that a merge copies from the recording machine (TRACE_EVENT_INFO and EVENT_MAP_INFO) to layout
 * text. A map may come after the events that use it, so all are kept until the end. */
#pragma once

#include "import/etl/record.h"
#include "model/catalog.h"

typedef struct TlEtlEventInfo TlEtlEventInfo;

TlEtlEventInfo *tl_etl_event_info_new(void);
void tl_etl_event_info_free(TlEtlEventInfo *info);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEtlEventInfo, tl_etl_event_info_free)

void tl_etl_event_info_add_event(TlEtlEventInfo *info, TlEtlBytes payload);
void tl_etl_event_info_add_map(TlEtlEventInfo *info, TlEtlBytes payload);

/* Adds the layouts to the catalog. Each ends before the first field that cannot be understood. */
void tl_etl_event_info_finish(TlEtlEventInfo *info, TlCatalog *catalog);
