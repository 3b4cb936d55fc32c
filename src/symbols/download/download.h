/* The only use of the network, and only for a user who has asked. Hosts come from the search path alone: a trace gives
 * just the file's name and identity, and a download is kept under its identity once it has proved to have it. */
#pragma once

#include "store/trace.h"

#define TL_DOWNLOAD_SECONDS 300 /* the usual limit */

/* Starts out zeroed, and adds up over calls. */
typedef struct {
    guint n_fetched;
    guint n_missing;     /* modules that no server had symbols for, at the last call */
    GPtrArray *problems; /* sentences: servers that failed, files refused, time that ran out */
} TlDownloads;

void tl_downloads_clear(TlDownloads *downloads);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlDownloads, tl_downloads_clear)

/* Fails with TL_ERROR_USAGE, and says how to name one, if the search path has no server. */
gboolean tl_symbols_check_servers(GError **error);

/* Fetches into the cache the symbols of the modules that leave stacks of the trace unresolved, the most used first, for
 * at most `seconds`. If any came, the trace gets a new symbolizer. It fails only as the check above, or if cancelled.
 */
gboolean tl_symbols_download(TlTrace *trace, guint seconds, TlDownloads *downloads, const TlTask *task, GError **error);
