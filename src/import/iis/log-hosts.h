/* Works out which logs are of one machine. Few logs name theirs, so the rest are taken to be of the same one unless
 * something speaks against it: other addresses, or two logs of one site for the same time. */
#pragma once

#include "model/catalog.h"

/* The texts are the catalog's, and NULL where they are not known. */
typedef struct {
    guint32 source;
    const char *path;
    const char *site;
    const char *address; /* of the server; never a loopback address */
    gboolean is_error_log;
    gint64 first_time; /* of its earliest line */
} TlLogOrigin;

/* Sets `host` of the logs' sources, which must have their start and end. `origins` are TlLogOrigins. */
void tl_log_find_hosts(TlCatalog *catalog, const GArray *origins);
