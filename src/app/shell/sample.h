/* The sample trace, which is built into the program. An archive must be a file, so it is copied to the cache folder. */
#pragma once

#include "app/shell/window.h"

void tl_sample_open(TlWindow *window);

/* Whether that is the copy. */
gboolean tl_sample_is_at(const char *path);
