/* Names are by offset from the start of the kernel's or a module's code, since both move from boot to boot. */
#include "symbols/finder.h"
#include "symbols/listings.h"
#include "symbols/regular-file.h"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static gboolean is_core(const TlImage *image)
{
    return strcmp(image->name, "kernel") == 0;
}

static void take_part(const TlNames *all, const TlImage *image, guint64 base, const char *file, TlFound *found)
{
    found->names = tl_names_new();
    for (guint i = 0; i < tl_names_get_count(all); i++) {
        const TlName *name = tl_names_get(all, i);
        if (name->start >= base && strcmp(name->module, image->name) == 0)
            tl_names_add(found->names, &(TlName){name->start - base, name->end - base, name->name});
    }
    found->file = g_utf8_make_valid(file, -1);
}

/* A copy has no build id. The address of _text, which is drawn anew at each boot, stands in for one. */
static void try_copy(TlFinder *finder, const TlImage *image, const char *path, gboolean same_build, TlFound *found)
{
    int fd = found->names == NULL ? tl_regular_file_open(path) : -1;
    if (fd < 0)
        return;
    guint64 text;
    g_autoptr(TlNames) all = tl_kallsyms_read(fd, &text);
    close(fd);
    if (all == NULL || text == 0)
        tl_finder_refuse(finder, image, path, _("it has no addresses of kernel symbols"), found);
    else if (!same_build && text != image->kernel_address)
        tl_finder_refuse(finder, image, path, _("it is of another kernel or another boot"), found);
    else
        take_part(all, image, is_core(image) ? text : image->address, path, found);
}

static void try_copies(TlFinder *finder, const TlImage *image, const char *folder, TlFound *found)
{
    const char *id = image->build_id;
    if (is_core(image) && tl_build_id_is_sound(id)) {
        g_autofree char *path = g_strdup_printf("%s/.build-id/%.2s/%s/kallsyms", folder, id, id + 2);
        try_copy(finder, image, path, TRUE, found);
    }
    g_autofree char *path = g_build_filename(folder, "kallsyms", NULL);
    try_copy(finder, image, path, FALSE, found);
}

static gboolean is_running_build(const TlImage *image)
{
    g_autofree char *notes = NULL;
    gsize size;
    if (!is_core(image) || !g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL))
        return FALSE;
    g_autofree char *running = tl_build_id_dup_from_notes(notes, size);
    return tl_build_id_equal(image->build_id, running);
}

static gboolean is_this_boot(const TlFinder *finder, const TlImage *image)
{
    struct sysinfo system;
    return tl_finder_is_recorded_here(finder, image->source) && sysinfo(&system) == 0 &&
           tl_finder_predates(finder, image->source, time(NULL) - system.uptime);
}

/* FALSE if it is the right kernel, but hides its addresses. */
static gboolean try_running(TlFinder *finder, const TlImage *image, TlFound *found)
{
    gboolean same_build = is_running_build(image);
    if (!same_build && ((is_core(image) && image->build_id != NULL) || !is_this_boot(finder, image)))
        return TRUE;
    int fd = finder->has_read_kallsyms ? -1 : open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    finder->has_read_kallsyms = TRUE;
    if (fd >= 0) {
        finder->kallsyms = tl_kallsyms_read(fd, &finder->kallsyms_text);
        close(fd);
    }
    if (finder->kallsyms == NULL || finder->kallsyms_text == 0)
        return FALSE;
    if (same_build || finder->kallsyms_text == image->kernel_address)
        take_part(finder->kallsyms, image, is_core(image) ? finder->kallsyms_text : image->address, "/proc/kallsyms",
                  found);
    return TRUE;
}

static void try_vmlinux(TlFinder *finder, const TlImage *image, TlFound *found)
{
    g_autoptr(TlElf) file = tl_finder_open_debug(finder, image, image->build_id, NULL, found);
    g_autoptr(GError) error = NULL;
    if (file != NULL && (found->names = tl_elf_read_kernel_names(file, &error)) != NULL)
        found->file = g_strdup(file->path);
    else if (file != NULL)
        tl_finder_refuse(finder, image, file->path, error->message, found);
}

void tl_finder_load_kernel(TlFinder *finder, const TlImage *image, TlFound *found)
{
    const TlSearchPath *given = finder->path;
    if (image->kernel_address == 0) {
        found->reason =
            g_strdup(_("The recording has kernel samples but no kernel map, because the recorder was not allowed to "
                       "see the kernel's addresses. Record as root, or set kernel.kptr_restrict to 0."));
        return;
    }
    for (guint i = 0; i < given->files->len; i++)
        if (strstr(tl_path_get_last_step(given->files->pdata[i]), "kallsyms") != NULL)
            try_copy(finder, image, given->files->pdata[i], FALSE, found);
    for (guint i = 0; i < given->folders->len; i++)
        try_copies(finder, image, given->folders->pdata[i], found);
    g_autofree char *perf = g_build_filename(g_get_home_dir(), ".debug", NULL);
    try_copies(finder, image, perf, found);
    gboolean hidden = found->names == NULL && !try_running(finder, image, found);
    if (found->names == NULL && is_core(image) && image->build_id != NULL)
        try_vmlinux(finder, image, found);

    found->complete = found->names != NULL;
    if (found->refused && !found->complete)
        return;
    g_free(found->reason);
    if (found->complete)
        found->reason = g_strdup_printf(_("%s has no function at these addresses."), found->file);
    else if (hidden)
        found->reason =
            g_strdup(_("/proc/kallsyms hides its addresses from this user (see the setting kernel.kptr_restrict)."));
    else
        found->reason =
            g_strdup(_("The recorded kernel is not running here, and no copy of its kallsyms or vmlinux was found."));
}
