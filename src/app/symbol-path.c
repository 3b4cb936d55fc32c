#include "app/symbol-path.h"

#include "app/settings.h"
#include "symbols/symbolizer.h"

static guint age;

/* It only carries the signal. */
static GAction *get_herald(void)
{
    static GSimpleAction *herald;
    if (!herald)
        herald = g_simple_action_new("symbol-path-set", NULL);
    return G_ACTION(herald);
}

void tl_symbol_path_watch(gpointer watcher, GCallback changed)
{
    g_signal_connect_object(get_herald(), "activate", changed, watcher, G_CONNECT_SWAPPED);
}

void tl_symbol_path_load(void)
{
    g_auto(GStrv) paths = tl_settings_dup_paths("symbols", "paths");
    if (*paths || age > 0)
        tl_symbols_set_paths((const char *const *)paths);
}

char *tl_symbol_path_dup(void)
{
    g_auto(GStrv) paths = tl_settings_dup_paths("symbols", "paths");
    g_autofree char *joined = g_strjoinv(";", paths);
    return g_utf8_make_valid(joined, -1);
}

void tl_symbol_path_set(const char *path)
{
    tl_settings_set_paths("symbols", "paths", (const char *[]){*path ? path : NULL, NULL});
    tl_symbol_path_outdate();
    tl_symbol_path_load();
    g_action_activate(get_herald(), NULL);
}

guint tl_symbol_path_get_age(void)
{
    return age;
}

void tl_symbol_path_outdate(void)
{
    age++;
}
