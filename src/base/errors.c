#include "base/errors.h"

#include <errno.h>

GQuark tl_error_quark(void)
{
    return g_quark_from_static_string("tl-error");
}

gboolean tl_fail(GError **error, TlErrorCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(TL_ERROR, code, format, args));
    va_end(args);
    return FALSE;
}

gboolean tl_fail_errno(GError **error, const char *format, ...)
{
    int saved = errno;
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    return tl_fail(error, TL_ERROR_IO, "%s: %s", what, g_strerror(saved));
}
