#include "symbols/image.h"

#include <string.h>

#define DELETED " (deleted)"

const char *tl_path_get_last_step(const char *path)
{
    for (const char *at = path; *at != '\0'; at++)
        if (*at == '/' || *at == '\\')
            path = at + 1;
    return path;
}

static gboolean cut_suffix(char *text, const char *suffix)
{
    gsize length = strlen(text), size = strlen(suffix);
    if (length <= size || g_ascii_strcasecmp(text + length - size, suffix) != 0)
        return FALSE;
    text[length - size] = '\0';
    return TRUE;
}

static gboolean cut_windows_suffix(char *name)
{
    return cut_suffix(name, ".dll") || cut_suffix(name, ".exe") || cut_suffix(name, ".sys");
}

TlImageKind tl_image_get_kind(const TlModule *module)
{
    static const char *const anonymous[] = {"//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "["};
    const char *path = module->path;
    if (path == NULL)
        return TL_IMAGE_NONE;
    g_autofree char *name = g_strdup(tl_path_get_last_step(path));
    if (module->pdb_name != NULL || (path[0] != '/' && strchr(path, '\\') != NULL) || cut_windows_suffix(name))
        return TL_IMAGE_PE;
    if (module->process == 0)
        return TL_IMAGE_LINUX;
    if (strcmp(path, "[vdso]") == 0)
        return TL_IMAGE_VDSO;
    for (gsize i = 0; i < G_N_ELEMENTS(anonymous); i++)
        if (g_str_has_prefix(path, anonymous[i]))
            return TL_IMAGE_NONE;
    return TL_IMAGE_ELF;
}

/* libc.so.6 is libc, and ext4.ko.xz is ext4. */
static void cut_from(char *name, const char *extension)
{
    gsize size = strlen(extension);
    for (char *at = name; *at != '\0' && (at = strstr(at + 1, extension)) != NULL;) {
        if (at[size] == '\0' || at[size] == '.') {
            *at = '\0';
            return;
        }
    }
}

static const char *keep(GStringChunk *strings, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(strings, text) : NULL;
}

TlImage tl_image_from_module(const TlModule *module, GStringChunk *strings)
{
    TlImage image = {tl_image_get_kind(module), module->source, "?"};
    if (image.kind == TL_IMAGE_NONE)
        return image;
    image.address = module->address;
    image.size = module->size;
    image.file_offset = module->file_offset;
    image.path = image.shown_path = keep(strings, module->path);
    image.build_id = keep(strings, module->build_id);
    image.pdb_name = keep(strings, module->pdb_name);

    g_autofree char *name = g_strdup(tl_path_get_last_step(module->path));
    cut_suffix(name, DELETED);
    if (image.kind == TL_IMAGE_PE) {
        /* Outside Windows, only .NET maps such files. */
        image.managed = (cut_windows_suffix(name) && cut_suffix(name, ".ni")) || module->path[0] == '/';
    } else {
        cut_from(name, image.kind == TL_IMAGE_LINUX ? ".ko" : ".so");
    }
    gboolean bracketed = name[0] == '[' && cut_suffix(name, "]");
    if (image.kind == TL_IMAGE_LINUX) {
        cut_from(name, ".kallsyms");
        g_strdelimit(name, "-", '_'); /* as kallsyms spells modules */
    }
    if (name[bracketed] != '\0')
        image.name = keep(strings, name + bracketed);
    return image;
}
