/* A session's end of its control socket. It never waits, and hears only its own user. */
#pragma once

#include "collect/session/message.h"
#include "collect/session/registry.h"

typedef struct TlServer TlServer;

/* Acts on a request. If it fails the caller is told why; else the caller waits for tl_server_answer(). */
typedef gboolean (*TlRequestFunc)(TlRequestKind kind, const char *text, gpointer data, GError **error);

TlServer *tl_server_new(const TlRegistry *registry, const char *name, GError **error);
void tl_server_free(TlServer *server);

/* Appends `struct pollfd`s. */
void tl_server_add_fds(const TlServer *server, GArray *fds);
void tl_server_dispatch(TlServer *server, TlRequestFunc func, gpointer data);

/* Answers the waiting requests of a kind. */
void tl_server_answer(TlServer *server, TlRequestKind kind, const TlSessionStatus *status);
