/* A provider to record, as -p or a profile gives it. */
#pragma once

#include "base/errors.h"

typedef enum {
    TL_PROVIDER_EVENT_SOURCE, /* of a .NET process */
    TL_PROVIDER_TRACEPOINT,   /* of the kernel */
} TlProviderKind;

typedef struct {
    TlProviderKind kind;
    char *name;       /* "Demo-Shop", or "sched:sched_switch" */
    guint64 keywords; /* this and the next two are for EventSources only */
    guint level;      /* 1 critical to 5 verbose */
    char *arguments;  /* key=value;key=value as the runtime takes them, or NULL */
    gboolean stacks;
} TlProviderSpec;
