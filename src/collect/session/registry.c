#include "collect/session/registry.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_NAME_BYTES 64
#define STATUS ".status"

struct TlRegistry {
    int folder;
    int lock; /* or -1 */
    char *name;
};

gboolean tl_registry_check_name(const char *name, GError **error)
{
    gboolean is_valid = *name != '\0' && strlen(name) <= MAX_NAME_BYTES && g_utf8_validate(name, -1, NULL);
    for (const char *at = name; *at != '\0'; at++)
        is_valid &= *at != '/' && !g_ascii_iscntrl(*at);
    return is_valid ||
           tl_fail(error, TL_ERROR_USAGE, _("A session's name is 1 to %d bytes of text without “/”"), MAX_NAME_BYTES);
}

/* su and sudo may leave another user's $XDG_RUNTIME_DIR in place. */
static char *dup_folder(void)
{
    const char *runtime = g_getenv("XDG_RUNTIME_DIR");
    struct stat status;
    if (runtime != NULL && g_path_is_absolute(runtime) && stat(runtime, &status) == 0 && status.st_uid == geteuid())
        return g_build_filename(runtime, "tracelark", NULL);
    return g_strdup_printf("%s/tracelark-%u", g_get_tmp_dir(), (guint)geteuid());
}

TlRegistry *tl_registry_open(GError **error)
{
    g_autofree char *path = dup_folder();
    int folder = mkdir(path, 0700) == 0 || errno == EEXIST ? open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (folder < 0) {
        tl_fail_errno(error, _("Cannot keep sessions in %s"), path);
        return NULL;
    }
    struct stat status;
    if (fstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & 077) == 0)
        return g_memdup2(&(TlRegistry){folder, -1}, sizeof(TlRegistry));
    close(folder);
    tl_fail(error, TL_ERROR_IO, _("Cannot keep sessions in %s: it is not a folder that is yours alone"), path);
    return NULL;
}

void tl_registry_free(TlRegistry *registry)
{
    if (registry->lock >= 0)
        close(registry->lock);
    close(registry->folder);
    g_free(registry->name);
    g_free(registry);
}

static char *dup_path(const TlRegistry *registry, const char *name, const char *suffix)
{
    return g_strdup_printf("/proc/self/fd/%d/%s%s", registry->folder, name, suffix);
}

struct sockaddr_un tl_registry_get_address(const TlRegistry *registry, const char *name)
{
    struct sockaddr_un address = {AF_UNIX};
    g_autofree char *path = dup_path(registry, name, ".socket");
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    return address;
}

static void remove_file(const TlRegistry *registry, const char *suffix)
{
    g_autofree char *path = dup_path(registry, registry->name, suffix);
    unlink(path);
}

gboolean tl_registry_claim(TlRegistry *registry, const char *name, GError **error)
{
    g_autofree char *path = dup_path(registry, name, ".lock");
    while (registry->lock < 0) {
        int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0)
            return tl_fail_errno(error, _("Cannot register the session “%s”"), name);
        if (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
            close(fd);
            return tl_fail(error, TL_ERROR_IO, _("A session named “%s” is running already"), name);
        }
        /* Its last holder may have removed the file meanwhile. */
        struct stat status;
        if (fstat(fd, &status) == 0 && status.st_nlink == 0)
            close(fd);
        else
            registry->lock = fd;
    }
    registry->name = g_strdup(name);
    remove_file(registry, ".socket");
    remove_file(registry, STATUS);
    return TRUE;
}

void tl_registry_publish(TlRegistry *registry, const TlSessionStatus *status)
{
    g_autofree char *draft = dup_path(registry, registry->name, ".draft");
    g_autofree char *path = dup_path(registry, registry->name, STATUS);
    g_autoptr(GBytes) bytes = tl_session_status_pack(status);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    if (!tl_file_write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) || rename(draft, path) != 0)
        unlink(draft);
    close(fd);
}

void tl_registry_remove(TlRegistry *registry)
{
    static const char *const suffixes[] = {".socket", STATUS, ".draft", ".lock"};
    for (guint i = 0; i < G_N_ELEMENTS(suffixes); i++)
        remove_file(registry, suffixes[i]);
}

gboolean tl_registry_is_found(const TlRegistry *registry)
{
    g_autofree char *folder = dup_folder();
    g_autofree char *path = g_strdup_printf("%s/%s.lock", folder, registry->name);
    struct stat ours, there;
    return fstat(registry->lock, &ours) == 0 && stat(path, &there) == 0 && ours.st_dev == there.st_dev &&
           ours.st_ino == there.st_ino;
}

gboolean tl_registry_is_same(const TlRegistry *a, const TlRegistry *b)
{
    struct stat first, second;
    return fstat(a->folder, &first) == 0 && fstat(b->folder, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

gboolean tl_registry_is_alive(TlRegistry *registry, const char *name)
{
    g_autofree char *path = dup_path(registry, name, ".lock");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FALSE;
    struct flock lock = {.l_type = F_RDLCK};
    gboolean held = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    return held;
}

TlSessionStatus *tl_registry_read(TlRegistry *registry, const char *name, GError **error)
{
    if (!tl_registry_check_name(name, error))
        return NULL;
    /* Asked on both sides of the reading, so that a session that starts or ends just then is not taken for dead. */
    gboolean was_alive = tl_registry_is_alive(registry, name);
    g_autofree char *path = dup_path(registry, name, STATUS);
    char *data;
    gsize size;
    if (!g_file_get_contents(path, &data, &size, NULL)) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND, _("You have no session named “%s”"), name);
        return NULL;
    }
    g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
    TlSessionStatus *status = tl_session_status_unpack(bytes);
    g_free(status->name);
    status->name = g_strdup(name);
    if (!tl_session_status_has_ended(status) && !was_alive && !tl_registry_is_alive(registry, name)) {
        status->state = TL_SESSION_DEAD;
        status->events_per_second = status->cpu_percent = status->target_cost_percent = 0;
        g_free(status->reason);
        status->reason = g_strdup(_("The collector was killed; its file holds all but the last second"));
    }
    return status;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp((*(TlSessionStatus *const *)a)->name, (*(TlSessionStatus *const *)b)->name);
}

GPtrArray *tl_registry_list(TlRegistry *registry)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)tl_session_status_free);
    g_autofree char *path = dup_path(registry, "", "");
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *entry; folder != NULL && (entry = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *name =
            g_str_has_suffix(entry, STATUS) ? g_strndup(entry, strlen(entry) - strlen(STATUS)) : NULL;
        TlSessionStatus *status = name != NULL ? tl_registry_read(registry, name, NULL) : NULL;
        if (status != NULL)
            g_ptr_array_add(all, status);
    }
    g_ptr_array_sort(all, compare_names);
    return all;
}
