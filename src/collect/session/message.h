/* What passes over a session's control socket, which keeps message bounds: one request, and then one reply.
 *
 *     request = kind:u8 text            UTF-8 without zero bytes; only a mark and an update have any
 *     reply   = 0:u8 status | 1:u8 code:u8 message
 */
#pragma once

#include "base/task.h"
#include "collect/session/status.h"

#define TL_MAX_REQUEST_BYTES (32 << 10)

typedef enum {
    TL_REQUEST_STOP = 's',   /* answered when the file is whole */
    TL_REQUEST_MARK = 'm',   /* at once */
    TL_REQUEST_UPDATE = 'u', /* when the providers are on */
    TL_REQUEST_FLUSH = 'f',  /* when all events up to the request are committed */
    TL_REQUEST_HEAP = 'h',   /* when each .NET process has sent a heap snapshot, or cannot */
} TlRequestKind;

/* Gives the text, which may be empty, or NULL. */
char *tl_request_parse(const guint8 *data, gsize size, TlRequestKind *kind, GError **error);

/* One of the two is NULL. */
GBytes *tl_reply_pack(const TlSessionStatus *status, const GError *failure);
TlSessionStatus *tl_reply_parse(GBytes *reply, GError **error);

/* Never waits. */
gboolean tl_message_send(int fd, GBytes *message);

/* Waits for `timeout_ms`, or with -1 for ever. Fails with G_IO_ERROR_TIMED_OUT or G_IO_ERROR_CLOSED. */
GBytes *tl_message_receive(int fd, int timeout_ms, const TlTask *task, GError **error);
