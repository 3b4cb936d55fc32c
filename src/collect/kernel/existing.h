/* Tells the decoder of a process that was there before its events were: the kernel only reports changes. */
#pragma once

#include "collect/source.h"
#include "import/perf/decoder.h"

typedef struct TlExisting TlExisting;

/* All that is given is lent. */
TlExisting *tl_existing_new(const TlSourceContext *context, TlPerfDecoder *decoder);
void tl_existing_free(TlExisting *existing);

/* Its threads' names, its parent, its command line and its executable maps. FALSE if the maps cannot be read. */
gboolean tl_existing_describe(TlExisting *existing, pid_t pid, GError **error);
