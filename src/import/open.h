/* From the files that a user names to an open trace. */
#pragma once

#include "import/importer.h"
#include "store/trace.h"

/* What a higher layer does to events on their way into the index. */
typedef struct {
    const TlImporter *importer; /* it is left out unless a file is of this format, or an archive */
    TlSink *(*begin)(TlSink *next, const char *const *paths); /* the sink that importers are to fill */
    void (*end)(TlSink *sink);
    gboolean (*is_outdated)(TlTrace *cached); /* whether it would do better now */
} TlImportStep;

typedef struct {
    const char *const *paths;            /* ends in NULL; "-" is standard input. Several are merged on one UTC axis */
    const char *member;                  /* of a container, to open that trace alone; NULL for all of them */
    TlSchemas *schemas;                  /* the user's layouts, or NULL */
    const TlImportStep *step;            /* or NULL. Programs that share the cache must pass the same one */
    const TlQueryExtensions *extensions; /* for the trace and its preview; or NULL */

    /* May be NULL. Before a long import it is given the trace's beginning (preview.h), on the calling thread. */
    void (*take_preview)(TlTrace *preview, gpointer data);
    gpointer data;

    const char *const *shifts; /* each is FILE=MS (shift/shift.h); ends in NULL, or is NULL */
} TlOpenRequest;

/* A lone .tlark is opened where it is. Anything else is recognised by content and imported into the cache, unless it
 * is there already. The error is one sentence that names the file and the cause. */
TlTrace *tl_open_trace(const TlOpenRequest *request, const TlTask *task, GError **error);

/* The names of the traces inside a container, for TlOpenRequest.member; none for a plain trace. */
GStrv tl_open_list_members(const char *path, const TlTask *task, GError **error);

/* Whether a folder's listing should offer this file: by its name or, failing that, its first bytes. */
gboolean tl_open_looks_like_trace(const char *path);

/* Call it when blocks have failed to load. If the trace came from the cache, that entry goes, so that the next open
 * imports the file again; the result says so. */
gboolean tl_open_forget(const TlTrace *trace);
