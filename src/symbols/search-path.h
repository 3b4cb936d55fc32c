/* Where symbols are sought, as the user has said: tl_symbols_set_paths(), _NT_SYMBOL_PATH and DEBUGINFOD_URLS. */
#pragma once

#include <glib.h>

/* All hold strings. */
typedef struct {
    GPtrArray *files;
    GPtrArray *folders;
    GPtrArray *symbol_servers; /* URLs without a last slash, like the next */
    GPtrArray *debuginfod_servers;
} TlSearchPath;

TlSearchPath *tl_search_path_new(void);
void tl_search_path_free(TlSearchPath *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSearchPath, tl_search_path_free)

/* Changes with each tl_symbols_set_paths(). */
guint tl_search_path_get_version(void);

/* Whether a trace's build id is hex digits of a sane length, and so fit for a path or a URL. NULL is not. */
gboolean tl_build_id_is_sound(const char *build_id);

/* Where a download of that build is kept. The id is sound, and the suffix ".pdb", ".debug" or ".elf". */
char *tl_symbol_cache_dup_path(const char *build_id, const char *suffix);
