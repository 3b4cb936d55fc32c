/* The Universal.System and Universal.Events providers, with which version 6 records a whole machine. Their events are
 * known by name and have fixed fields, whatever the metadata says. */
#pragma once

#include "import/nettrace/metadata.h"
#include "model/tracker.h"

typedef enum {
    TL_UNIVERSAL_NONE,
    TL_UNIVERSAL_EXISTING_PROCESS,
    TL_UNIVERSAL_PROCESS_CREATE,
    TL_UNIVERSAL_PROCESS_EXIT,
    TL_UNIVERSAL_MAPPING,
    TL_UNIVERSAL_MAPPING_METADATA,
    TL_UNIVERSAL_SYMBOL,
} TlUniversalRole;

TlUniversalRole tl_universal_get_role(const TlNettraceMetadata *metadata);
gboolean tl_universal_is_cpu_sample(const TlNettraceMetadata *metadata);

/* The fields as layout text, or NULL for an event that must describe itself. */
const char *tl_universal_get_fields(const TlNettraceMetadata *metadata);

/* Turns the events into the sink's processes, modules and symbols. */
typedef struct TlUniversal TlUniversal;

TlUniversal *tl_universal_new(TlSink *sink);
void tl_universal_free(TlUniversal *universal);

void tl_universal_add_event(TlUniversal *universal, TlTracker *tracker, TlUniversalRole role, const TlEvent *event);
