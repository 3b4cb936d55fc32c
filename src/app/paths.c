#include "app/paths.h"

char *tl_path_dup_display(const char *path)
{
    const char *home = g_get_home_dir();
    gsize length = strlen(home);
    if (length < 2 || !g_str_has_prefix(path, home) || (path[length] != '/' && path[length] != '\0'))
        return g_filename_display_name(path);
    g_autofree char *rest = g_filename_display_name(path + length);
    return g_strconcat("~", rest, NULL);
}

char *tl_path_dup_typed(const char *text, const char *folder)
{
    g_autofree char *bare = g_strstrip(g_strdup(text));
    gboolean at_home = g_str_equal(bare, "~") || g_str_has_prefix(bare, "~/");
    g_autofree char *path = at_home ? g_strconcat(g_get_home_dir(), bare + 1, NULL) : g_strdup(bare);
    return g_canonicalize_filename(path, folder);
}
