#include "base/environment.h"

guint64 tl_environment_get_number(const char *name, guint64 least, guint64 most, guint64 fallback)
{
    const char *text = g_getenv(name);
    guint64 number;
    if (text == NULL || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &number, NULL))
        return fallback;
    return CLAMP(number, least, most);
}
