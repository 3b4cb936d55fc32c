/* Finds on this machine the file that has an image's names, and says why when there is none. It never uses the
 * network. For one thread at a time.
 *
 * A file must have the image's identity. Where the trace gives none, the file at the recorded path serves if this is
 * the recorded machine and the file is older than the recording; and else only one that the user pointed to.
 */
#pragma once

#include "model/catalog.h"
#include "symbols/elf/elf-file.h"
#include "symbols/image.h"
#include "symbols/search-path.h"

typedef struct {
    const TlCatalog *catalog; /* lent */
    TlSearchPath *path;
    GStrv origins;
    GPtrArray *near;      /* folders beside the trace */
    GHashTable *listings; /* a folder or container -> its names in lower case -> as spelled */
    GPtrArray *refusals;  /* a sentence for each file that was not what it should be */
    gboolean has_read_kallsyms;
    TlNames *kallsyms; /* the running kernel's, or NULL */
    guint64 kallsyms_text;
} TlFinder;

/* Starts out zeroed. */
typedef struct {
    TlNames *names; /* or NULL */
    char *file;
    char *build_id; /* of that file, if the trace tells none */
    char *reason;   /* why an address may still have no name */
    gboolean refused;
    gboolean has_code; /* the program or library itself is here */
    gboolean complete; /* no better file can exist */
} TlFound;

void tl_found_clear(TlFound *found);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlFound, tl_found_clear)

TlFinder *tl_finder_new(const TlCatalog *catalog, const char *const *origins);
void tl_finder_free(TlFinder *finder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlFinder, tl_finder_free)

void tl_finder_load(TlFinder *finder, const TlImage *image, TlFound *found);

/* The program or library itself, or NULL. */
TlElf *tl_finder_open_code(TlFinder *finder, const TlImage *image);

/* A descriptor of the process's perf-PID.map, or -1. */
int tl_finder_open_perf_map(TlFinder *finder, const TlProcess *process);

/* The rest is for the finder's own files. */
void tl_finder_load_elf(TlFinder *finder, const TlImage *image, TlFound *found);
void tl_finder_load_kernel(TlFinder *finder, const TlImage *image, TlFound *found);
void tl_finder_load_pdb(TlFinder *finder, const TlImage *image, TlFound *found);

/* The debug file of a sound build id in the user's and the system's folders, or NULL. */
TlElf *tl_finder_open_debug(TlFinder *finder, const TlImage *image, const char *build_id, const TlElf *code,
                            TlFound *found);

/* Lends the names in a folder or container, from lower case to their spelling. A container's have no spelling. */
GHashTable *tl_finder_get_listing(TlFinder *finder, const char *path);

/* `why` is a phrase about "it". */
void tl_finder_refuse(TlFinder *finder, const TlImage *image, const char *file, const char *why, TlFound *found);
gboolean tl_finder_is_recorded_here(const TlFinder *finder, guint32 source);

/* Whether something of that date, in seconds, was there before the recording ended. */
gboolean tl_finder_predates(const TlFinder *finder, guint32 source, gint64 date);
