/* The error domain of every layer. A message is one sentence for the user that names the thing and the cause. */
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

/* Sets the error and returns FALSE, so that a failing function can end in one statement. */
gboolean tl_fail(GError **error, TlErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same for a failed system call: "WHAT: No such file or directory", from errno. */
gboolean tl_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
