/* Where a user's sessions are found: $XDG_RUNTIME_DIR/tracelark, or tracelark-UID in the temporary folder, which must
 * be the user's own and closed to others. A session has three files there: NAME.lock, which it holds while it lives,
 * NAME.status and NAME.socket. */
#pragma once

#include "collect/session/status.h"

#include <sys/un.h>

typedef struct TlRegistry TlRegistry;

gboolean tl_registry_check_name(const char *name, GError **error);

TlRegistry *tl_registry_open(GError **error);

/* Lets go of the name that it has claimed. */
void tl_registry_free(TlRegistry *registry);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlRegistry, tl_registry_free)

/* Takes one name, which no living session may have. */
gboolean tl_registry_claim(TlRegistry *registry, const char *name, GError **error);

/* These two are for the name that it has claimed. A status that cannot be written leaves the last one. */
void tl_registry_publish(TlRegistry *registry, const TlSessionStatus *status);
void tl_registry_remove(TlRegistry *registry);

/* Whether a client would still come to the name that it has claimed. */
gboolean tl_registry_is_found(const TlRegistry *registry);

/* Whether they are one folder. */
gboolean tl_registry_is_same(const TlRegistry *a, const TlRegistry *b);

gboolean tl_registry_is_alive(TlRegistry *registry, const char *name);
TlSessionStatus *tl_registry_read(TlRegistry *registry, const char *name, GError **error);

/* TlSessionStatus, by name. */
GPtrArray *tl_registry_list(TlRegistry *registry);

/* Good in this process, and while the registry is open. */
struct sockaddr_un tl_registry_get_address(const TlRegistry *registry, const char *name);
