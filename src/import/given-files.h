/* The files that a request stands for, opened and recognised: those named, those at any depth in a named folder, and
 * the rest of an unmerged PerfView set. */
#pragma once

#include "import/sniff.h"

#include <sys/stat.h>

typedef struct {
    char *path; /* NULL for a pipe or standard input */
    char *name; /* for people: the path as given, in valid UTF-8 */
    int fd;     /* for a pipe, of a scratch copy */
    struct stat status;
    TlContent content;  /* a trace or a container, unless there is a problem */
    gboolean companion; /* it was found beside a named file */
    char *folder;       /* the name of the given folder that it was found in, or NULL */
    char *problem;      /* why a file that was found cannot be read, or NULL */
} TlGivenFile;

/* TlGivenFiles, each once however often it is named. A named one that is neither trace nor container is the error. */
GPtrArray *tl_given_files_open(const char *const *paths, const TlTask *task, GError **error);

/* Call it when `n_open` files or members are open. Each stays so until the import ends. */
void tl_given_files_allow_descriptors(guint n_open);

/* Text that differs whenever the files, their names or their contents do; NULL if one is a pipe. */
char *tl_given_files_dup_identity(const GPtrArray *files);

/* Call it before reading them through: waits, for a moment at most, until any further write would show. */
void tl_given_files_settle(const GPtrArray *files);

/* The first that has been written to since it was opened, or NULL. */
const TlGivenFile *tl_given_files_find_changed(const GPtrArray *files);
