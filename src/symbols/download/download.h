/* The only use of the network, and only for a user who has asked. Hosts come from the search path, or are public
 * servers that the user has accepted. A trace gives just the file's name and identity, and a download is kept under its
 * identity once it has proved to have it. */
#pragma once

#include "store/trace.h"

#define TL_DOWNLOAD_SECONDS 300 /* the usual limit */

typedef enum {
    TL_SERVER_MICROSOFT = 1 << 0,
    TL_SERVER_DEBUGINFOD = 1 << 1, /* that of elfutils, which passes requests on to the distributions' servers */
} TlPublicServers;

/* Starts out zeroed, but for the first two fields. The others add up over calls. */
typedef struct {
    const char *const *modules;     /* lent: the names of the modules to look up, or NULL for all */
    TlPublicServers public_servers; /* to ask after those of the search path */
    guint n_fetched;
    guint n_missing;     /* modules that no server had symbols for, at the last call */
    GPtrArray *problems; /* sentences: servers that failed, files refused, time that ran out */
} TlDownloads;

void tl_downloads_clear(TlDownloads *downloads);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlDownloads, tl_downloads_clear)

/* Fails with TL_ERROR_USAGE, and says how to name one, if the search path has no server. */
gboolean tl_symbols_check_servers(GError **error);

/* Fetches into the cache the symbols of the modules that leave stacks of the trace unresolved, the most used first, for
 * at most `seconds`. If any came, the trace gets a new symbolizer. It fails only if it has no server, or if cancelled.
 */
gboolean tl_symbols_download(TlTrace *trace, guint seconds, TlDownloads *downloads, const TlTask *task, GError **error);

/* The hosts that a download of these modules would ask, with commas between; NULL if none could help. Where the search
 * path has no server of the kind that a module needs, a public one out of `servers` is counted in. `servers` is then
 * narrowed to those. It knows only of modules whose addresses have been resolved, and does not use the network. */
char *tl_symbols_dup_hosts(TlTrace *trace, const char *const *modules, TlPublicServers *servers);
