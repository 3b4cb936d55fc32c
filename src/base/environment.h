/* Settings that the environment may give. */
#pragma once

#include <glib.h>

/* The whole number in the variable `name`, brought within `least` and `most`; `fallback` if it holds none. */
guint64 tl_environment_get_number(const char *name, guint64 least, guint64 most, guint64 fallback);
