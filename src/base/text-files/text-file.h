/* Text files in whatever encoding an editor or a Windows tool saved them. XML files go to libxml2 instead. */
#pragma once

#include <glib.h>

/* The text of a whole file as new, valid UTF-8, or NULL if ICU cannot tell its encoding. Every line ends in \n.
 * Byte order marks, zero characters and Ctrl+Z are left out. */
char *tl_text_file_to_utf8(const guint8 *data, gsize size, GError **error);

/* For telling formats apart: the ASCII characters of a file's first bytes, as a new string without leading space. */
char *tl_text_file_dup_head(const guint8 *head, gsize size);

/* Reads a file of any size line by line. UTF-16 and code pages become UTF-8, but lines are not validated. Zeros end a
 * line as CR and LF do. Empty lines, byte order marks and Ctrl+Z are left out, and a line of megabytes is split. */
typedef struct TlLineReader TlLineReader;

TlLineReader *tl_line_reader_new(int fd, guint64 size);
void tl_line_reader_free(TlLineReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlLineReader, tl_line_reader_free)

/* Lends the next line, which ends in a zero and may be changed. NULL at the end, or if reading has failed. */
char *tl_line_reader_next(TlLineReader *reader, gsize *length);

/* Whether the last line that was returned lacked its CR or LF. */
gboolean tl_line_reader_lacks_line_end(const TlLineReader *reader);

/* The bytes of the file that have been read, for progress. */
guint64 tl_line_reader_get_offset(const TlLineReader *reader);

/* FALSE if reading has failed. `name` is for the error. */
gboolean tl_line_reader_check(const TlLineReader *reader, const char *name, GError **error);
