/* Messages for the user: the error domain of every layer, and phrases, which are messages that can be stored.
 * An error's message is one sentence that names the thing and the cause. */
#pragma once

#include "config.h"

#include <gio/gio.h>
#include <glib/gi18n.h>

#define TL_ERROR (tl_error_quark())

typedef enum {
    TL_ERROR_IO,          /* the system refused */
    TL_ERROR_FORMAT,      /* not what it was taken for */
    TL_ERROR_DAMAGED,     /* the right format, but unreadable */
    TL_ERROR_UNSUPPORTED, /* recognised, but not something that we read or do */
    TL_ERROR_LIMIT,       /* past one of base/bounds.h */
    TL_ERROR_USAGE,       /* the user's own input is wrong: exit code 2 */
} TlErrorCode;

GQuark tl_error_quark(void);

/* Sets the error and returns FALSE, so that a failing function can end in one statement. It translates `format`, and
 * its arguments may be phrases. Mark the format with N_() if the error may be stored (tl_error_dup_phrase()). */
gboolean tl_fail(GError **error, TlErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same for a failed system call: "WHAT: No such file or directory", from errno. */
gboolean tl_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A phrase is a string that holds an English printf format, marked with N_(), and its arguments as text, so that it can
 * be translated later. An argument may be a phrase too, and plain text is a phrase that is never translated. With the
 * format "%s", the argument itself is the message to translate. docs/format.md gives the encoding. */
char *tl_phrase_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
char *tl_phrase_new_valist(const char *format, va_list args) G_GNUC_PRINTF(1, 0);

/* Its text, in the user's language or in English. The phrase may come from an untrusted file. */
char *tl_phrase_translate(const char *phrase);
char *tl_phrase_dup_english(const char *phrase);

/* The error's message as a phrase. */
char *tl_error_dup_phrase(const GError *error);
