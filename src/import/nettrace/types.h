/* The event types of all the NetTrace streams that go into one sink. Equal types share one catalog entry. */
#pragma once

#include "model/sink.h"

typedef struct TlNettraceTypes TlNettraceTypes;
typedef struct TlNettraceMetadata TlNettraceMetadata;

/* `sink` is lent. */
TlNettraceTypes *tl_nettrace_types_new(TlSink *sink);
void tl_nettrace_types_free(TlNettraceTypes *types);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlNettraceTypes, tl_nettrace_types_free)

TlSink *tl_nettrace_types_get_sink(const TlNettraceTypes *types);

/* The catalog index for events of this description. `first` is one of them: its payload settles what the description
 * leaves open. FALSE if the catalog is full. */
gboolean tl_nettrace_types_get(TlNettraceTypes *types, const TlNettraceMetadata *metadata, guint pointer_size,
                               const TlEvent *first, guint32 *index);
