/* The messages of the .NET diagnostics protocol (dotnet/diagnostics, ipc-protocol.md). A connection takes one command
 * and gives one reply; after the reply to a collect command it carries the trace. */
#pragma once

#include "collect/profile/provider.h"

#define TL_IPC_HEADER_SIZE 20
#define TL_IPC_UNKNOWN_COMMAND 0x80131385u

/* The forms of the collect command, by their numbers. A runtime refuses those that are newer than it. */
typedef enum {
    TL_IPC_COLLECT_OLDEST = 2, /* always with stacks and rundown */
    TL_IPC_COLLECT_RUNDOWN,
    TL_IPC_COLLECT_STACKS,           /* from .NET 9 on */
    TL_IPC_COLLECT_RUNDOWN_KEYWORDS, /* chooses what a rundown holds */
    TL_IPC_COLLECT_NEWEST,           /* from .NET 10 on: filters events by id */
} TlIpcCollectForm;

typedef struct {
    const GPtrArray *providers; /* TlProviderSpec */
    guint buffer_mb;
    gboolean stacks;
    gboolean rundown;
} TlIpcSession;

/* NULL if the providers do not fit in a message. */
GBytes *tl_ipc_build_collect(const TlIpcSession *session, TlIpcCollectForm form);
GBytes *tl_ipc_build_stop(guint64 session_id);

typedef enum {
    TL_IPC_PENDING,
    TL_IPC_ACCEPTED, /* `value` is the session's id */
    TL_IPC_REFUSED,  /* `value` is an HRESULT */
    TL_IPC_BROKEN,
} TlIpcOutcome;

/* A command on its way, on a non-blocking connection. It owns both. */
typedef struct {
    int fd;
    GBytes *request; /* NULL if there is no call */
    gsize n_sent;
    guint8 reply[TL_IPC_HEADER_SIZE + 64];
    gsize n_received;
    guint64 value;
} TlIpcCall;

/* Goes as far as it can without waiting, and never reads past the reply. */
TlIpcOutcome tl_ipc_call_step(TlIpcCall *call);
short tl_ipc_call_get_poll_events(const TlIpcCall *call);
void tl_ipc_call_clear(TlIpcCall *call);
