#include "analysis/stacks/code/own-code.h"

#include "analysis/stacks/code/code-resources.h"

#include <string.h>

#define LIBRARY_LIST "/org/tracelark/Tracelark/code/dotnet-libraries.txt"

/* A self-contained app has the runtime in its own folder. */
static const char *const native_prefixes[] = {
    "?",       "[",      "System.", "libSystem.", "libcoreclr", "libclr", "libhostfxr", "libhostpolicy",
    "coreclr", "clrjit", "clrgc",   "hostfxr",    "hostpolicy", "ntdll",  "vdso",       NULL,
};

/* In lower case, and with slashes. */
static const char *const system_folders[] = {
    "/lib/", "/lib32/", "/lib64/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/", "/usr/share/dotnet/", NULL};
static const char *const platform_folders[] = {"/windows/", "/systemroot/", "/microsoft.netcore.app/",
                                               "/microsoft.aspnetcore.app/", NULL};

static gboolean starts_with_any(const char *text, const char *const *prefixes)
{
    for (; text != NULL && *prefixes != NULL; prefixes++)
        if (g_ascii_strncasecmp(text, *prefixes, strlen(*prefixes)) == 0)
            return TRUE;
    return FALSE;
}

static gboolean is_platform_path(const char *path)
{
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(path, -1), "\\", '/');
    for (const char *const *folder = platform_folders; *folder != NULL; folder++)
        if (strstr(plain, *folder) != NULL)
            return TRUE;
    return starts_with_any(plain, system_folders);
}

/* A GPtrArray with the words of each line, which lasts for ever. */
static gpointer load_libraries(gpointer unused)
{
    tl_code_register_resource();
    g_autoptr(GBytes) text = g_resources_lookup_data(LIBRARY_LIST, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(text, NULL), "\n", -1);
    GPtrArray *libraries = g_ptr_array_new();
    for (char **line = lines; *line != NULL; line++)
        if (**line != '#' && **line != '\0')
            g_ptr_array_add(libraries, g_strsplit(*line, " ", 3));
    return libraries;
}

const char *tl_method_find_library_role(const char *method)
{
    static GOnce once = G_ONCE_INIT;
    const GPtrArray *libraries = g_once(&once, load_libraries, NULL);
    for (guint i = 0; method != NULL && i < libraries->len; i++) {
        char **words = libraries->pdata[i];
        const char *prefix = words[0], *role = words[1], *part = role != NULL ? words[2] : NULL;
        if (g_ascii_strncasecmp(method, prefix, strlen(prefix)) == 0 &&
            (part == NULL || g_strstr_len(method, (gssize)strcspn(method, "(["), part) != NULL))
            return role != NULL ? role : "library";
    }
    return NULL;
}

gboolean tl_method_is_framework(const char *module, const char *method)
{
    return tl_method_find_library_role(method) != NULL || tl_method_find_library_role(module) != NULL ||
           (module != NULL && g_ascii_strcasecmp(module, "System") == 0);
}

/* Managed code goes by its name, since IIS compiles an app into a folder under \Windows. */
gboolean tl_frame_is_framework(TlSymbolizer *symbolizer, const TlFrame *frame)
{
    if (frame->flags & TL_FRAME_KERNEL)
        return TRUE;
    if (frame->flags & TL_FRAME_MANAGED)
        return tl_method_is_framework(frame->module, frame->function);
    if (starts_with_any(frame->module, native_prefixes))
        return TRUE;
    const char *path = tl_symbolizer_describe_file(symbolizer, frame->file).path;
    return path != NULL && is_platform_path(path);
}
