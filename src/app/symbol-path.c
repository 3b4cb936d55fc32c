#include "app/symbol-path.h"

#include "app/settings.h"
#include "symbols/symbolizer.h"

void tl_symbol_path_watch(gpointer watcher, GCallback changed)
{
    g_signal_connect_object(tl_settings_get(), "changed::symbol-paths", changed, watcher, G_CONNECT_SWAPPED);
}

void tl_symbol_path_apply(void)
{
    g_auto(GStrv) paths = tl_settings_dup_paths("symbol-paths");
    tl_symbols_set_paths((const char *const *)paths);
}

void tl_symbol_path_load(void)
{
    /* Connected first, so it runs before the watchers. */
    g_signal_connect(tl_settings_get(), "changed::symbol-paths", G_CALLBACK(tl_symbol_path_apply), NULL);
    tl_symbol_path_apply();
}

char *tl_symbol_path_dup(void)
{
    g_auto(GStrv) paths = tl_settings_dup_paths("symbol-paths");
    g_autofree char *joined = g_strjoinv(";", paths);
    return g_utf8_make_valid(joined, -1);
}

void tl_symbol_path_set(const char *path)
{
    tl_settings_set_paths("symbol-paths", (const char *[]){*path ? path : NULL, NULL});
}
