/* Fetches files within one time limit. For the thread that made it. */
#pragma once

#include "base/task.h"

typedef struct TlHttp TlHttp;

TlHttp *tl_http_new(GCancellable *cancellable, guint seconds);
void tl_http_free(TlHttp *http);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlHttp, tl_http_free)

gboolean tl_http_is_out_of_time(const TlHttp *http);

/* Writes the body to `fd`, telling `task` how far it is. Fails with G_IO_ERROR_NOT_FOUND if the server has no such
 * file, G_IO_ERROR_TIMED_OUT if it does not answer in time, TL_ERROR_DAMAGED if this one transfer went wrong, and
 * otherwise if the server is of no use. Errors are phrases. */
gboolean tl_http_get(TlHttp *http, const char *url, int fd, const TlTask *task, GError **error);
