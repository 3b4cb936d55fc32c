/* Knows which file each descriptor of a process stands for.
 *
 * A file gets its path in one of two ways. Recent kernels give the name that was passed to open(), which works
 * however soon the file is closed. Otherwise the link in /proc is read at the descriptor's first use. But records
 * arrive late, and by then the descriptor may have been closed and reused. So such a path is valid only once all
 * records up to the time of that reading were seen, and none of them closed the descriptor.
 *
 * The descriptor AT_FDCWD stands for the working directory. All calls must come in the order of the records. */
#pragma once

#include "collect/source.h"

typedef struct TlDescriptors TlDescriptors;
typedef struct TlOpenFile TlOpenFile;

TlDescriptors *tl_descriptors_new(const TlSourceContext *context);
void tl_descriptors_free(TlDescriptors *descriptors);

/* The time of the record that the following calls are about. */
void tl_descriptors_set_time(TlDescriptors *descriptors, gint64 time);

/* A new reference to what the descriptor stands for now. */
TlOpenFile *tl_descriptors_ref_file(TlDescriptors *descriptors, pid_t pid, int fd);

/* A new file that is being opened by `name`, which may be NULL if unknown, or relative to the descriptor `folder`. */
TlOpenFile *tl_descriptors_new_file(TlDescriptors *descriptors, pid_t pid, int folder, const char *name);

/* With a `file` of NULL, closes the descriptor. */
void tl_descriptors_set(TlDescriptors *descriptors, pid_t pid, int fd, TlOpenFile *file);
void tl_descriptors_close_range(TlDescriptors *descriptors, pid_t pid, gint64 first, gint64 last);
void tl_descriptors_fork(TlDescriptors *descriptors, pid_t parent, pid_t child);
void tl_descriptors_exec(TlDescriptors *descriptors, pid_t pid);
void tl_descriptors_exit(TlDescriptors *descriptors, pid_t pid);

/* Records were lost, or will come no more, so any descriptor may have been closed. */
void tl_descriptors_forget(TlDescriptors *descriptors);

TlOpenFile *tl_open_file_ref(TlOpenFile *file);
void tl_open_file_unref(TlOpenFile *file);

/* The time up to which records must have been seen before the next two functions may be called. */
gint64 tl_open_file_get_valid_time(const TlOpenFile *file);

/* FALSE for a socket, pipe or terminal, and for a descriptor of which nothing is known. */
gboolean tl_open_file_is_storage(const TlOpenFile *file);

/* NULL if it is not known. */
char *tl_open_file_dup_path(const TlOpenFile *file);
