#include "collect/kernel/descriptors.h"

#include "collect/proc/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct TlOpenFile {
    char *name;          /* or NULL */
    TlOpenFile *folder;  /* that `name` is relative to, or NULL. It has no folder itself */
    gboolean was_opened; /* by a call of open() that was seen */
    gboolean is_device;

    /* Where and when /proc was read for the name. `pid` is 0 if it was not, or if that descriptor has been closed. */
    pid_t pid;
    int fd;
    gint64 read_at;
};

struct TlDescriptors {
    const TlSourceContext *context;
    GHashTable *processes; /* pid -> GHashTable of descriptor -> TlOpenFile */
    gint64 time;           /* of the latest record */
};

static void clear_file(gpointer data)
{
    TlOpenFile *file = data;
    g_free(file->name);
    g_clear_pointer(&file->folder, tl_open_file_unref);
}

TlOpenFile *tl_open_file_ref(TlOpenFile *file)
{
    return g_rc_box_acquire(file);
}

void tl_open_file_unref(TlOpenFile *file)
{
    g_rc_box_release_full(file, clear_file);
}

TlDescriptors *tl_descriptors_new(const TlSourceContext *context)
{
    GHashTable *processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    return g_memdup2(&(TlDescriptors){context, processes}, sizeof(TlDescriptors));
}

void tl_descriptors_free(TlDescriptors *descriptors)
{
    g_hash_table_unref(descriptors->processes);
    g_free(descriptors);
}

void tl_descriptors_set_time(TlDescriptors *descriptors, gint64 time)
{
    descriptors->time = time;
}

static GHashTable *get_table(TlDescriptors *descriptors, pid_t pid)
{
    GHashTable *table = g_hash_table_lookup(descriptors->processes, GINT_TO_POINTER(pid));
    if (table == NULL) {
        table = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tl_open_file_unref);
        g_hash_table_insert(descriptors->processes, GINT_TO_POINTER(pid), table);
    }
    return table;
}

static void set_name(TlOpenFile *file, char *name)
{
    struct stat status;
    file->name = name;
    file->is_device = name != NULL && g_str_has_prefix(name, "/dev/") && !g_str_has_prefix(name, "/dev/shm/") &&
                      !(stat(name, &status) == 0 && S_ISBLK(status.st_mode));
}

static void read_link(TlDescriptors *descriptors, TlOpenFile *file, pid_t pid, int fd)
{
    g_autofree char *link =
        fd == AT_FDCWD ? g_strdup_printf("/proc/%d/cwd", pid) : g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    g_autoptr(GError) error = NULL;
    TlProcStat process;
    set_name(file, g_file_read_link(link, &error));
    file->pid = pid;
    file->fd = fd;
    file->read_at = tl_source_context_get_now(descriptors->context);
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES) && tl_procfs_read_stat(pid, -1, &process) &&
        !process.has_ended)
        tl_source_context_warn(
            descriptors->context, TL_FAULT_NOTE,
            N_("Some processes' descriptors cannot be read, so the files that they had open already are missing."));
}

TlOpenFile *tl_descriptors_ref_file(TlDescriptors *descriptors, pid_t pid, int fd)
{
    GHashTable *table = get_table(descriptors, pid);
    TlOpenFile *file = g_hash_table_lookup(table, GINT_TO_POINTER(fd));
    if (file == NULL)
        g_hash_table_insert(table, GINT_TO_POINTER(fd), file = g_rc_box_new0(TlOpenFile));
    if (file->name == NULL && file->pid == 0)
        read_link(descriptors, file, pid, fd);
    return g_rc_box_acquire(file);
}

TlOpenFile *tl_descriptors_new_file(TlDescriptors *descriptors, pid_t pid, int folder, const char *name)
{
    TlOpenFile *file = g_rc_box_new0(TlOpenFile);
    file->was_opened = TRUE;
    if (name == NULL || name[0] == '/') {
        set_name(file, g_strdup(name));
        return file;
    }
    TlOpenFile *parent = tl_descriptors_ref_file(descriptors, pid, folder);
    if (parent->folder == NULL) {
        file->name = g_strdup(name);
        file->folder = g_rc_box_acquire(parent);
    } else if (strlen(parent->name) < PATH_MAX) {
        file->name = g_build_filename(parent->name, name, NULL);
        file->folder = g_rc_box_acquire(parent->folder);
    }
    tl_open_file_unref(parent);
    return file;
}

/* If /proc was read for this descriptor after the present record, that showed another file or none. */
static void note_closed(const TlDescriptors *descriptors, TlOpenFile *file, pid_t pid, int fd)
{
    if (file == NULL || file->pid != pid || file->fd != fd)
        return;
    file->pid = 0;
    if (file->read_at >= descriptors->time) {
        g_free(file->name);
        set_name(file, NULL);
    }
}

void tl_descriptors_set(TlDescriptors *descriptors, pid_t pid, int fd, TlOpenFile *file)
{
    GHashTable *table = get_table(descriptors, pid);
    note_closed(descriptors, g_hash_table_lookup(table, GINT_TO_POINTER(fd)), pid, fd);
    if (file != NULL)
        g_hash_table_insert(table, GINT_TO_POINTER(fd), g_rc_box_acquire(file));
    else
        g_hash_table_remove(table, GINT_TO_POINTER(fd));
}

void tl_descriptors_close_range(TlDescriptors *descriptors, pid_t pid, gint64 first, gint64 last)
{
    GHashTableIter iter;
    gpointer key, file;
    g_hash_table_iter_init(&iter, get_table(descriptors, pid));
    while (g_hash_table_iter_next(&iter, &key, &file)) {
        if (GPOINTER_TO_INT(key) < first || GPOINTER_TO_INT(key) > last)
            continue;
        note_closed(descriptors, file, pid, GPOINTER_TO_INT(key));
        g_hash_table_iter_remove(&iter);
    }
}

void tl_descriptors_exit(TlDescriptors *descriptors, pid_t pid)
{
    tl_descriptors_close_range(descriptors, pid, G_MININT, G_MAXINT);
    g_hash_table_remove(descriptors->processes, GINT_TO_POINTER(pid));
}

void tl_descriptors_fork(TlDescriptors *descriptors, pid_t parent, pid_t child)
{
    tl_descriptors_exit(descriptors, child);
    tl_open_file_unref(tl_descriptors_ref_file(descriptors, parent, AT_FDCWD));
    GHashTable *table = get_table(descriptors, child);
    GHashTableIter iter;
    gpointer key, file;
    g_hash_table_iter_init(&iter, get_table(descriptors, parent));
    while (g_hash_table_iter_next(&iter, &key, &file))
        g_hash_table_insert(table, key, g_rc_box_acquire(file));
}

/* Descriptors that stay open beyond the standard ones are looked up again when they are used. */
void tl_descriptors_exec(TlDescriptors *descriptors, pid_t pid)
{
    tl_descriptors_close_range(descriptors, pid, STDERR_FILENO + 1, G_MAXINT);
}

void tl_descriptors_forget(TlDescriptors *descriptors)
{
    g_autoptr(GList) pids = g_hash_table_get_keys(descriptors->processes);
    for (const GList *pid = pids; pid != NULL; pid = pid->next)
        tl_descriptors_exit(descriptors, GPOINTER_TO_INT(pid->data));
}

gint64 tl_open_file_get_valid_time(const TlOpenFile *file)
{
    const TlOpenFile *root = file->folder != NULL ? file->folder : file;
    return root->pid != 0 ? root->read_at : G_MININT64;
}

gboolean tl_open_file_is_storage(const TlOpenFile *file)
{
    if (file->name == NULL)
        return file->was_opened;
    return file->folder != NULL || (file->name[0] == '/' && !file->is_device);
}

char *tl_open_file_dup_path(const TlOpenFile *file)
{
    if (file->name == NULL || (file->folder != NULL && file->folder->name == NULL))
        return NULL;
    g_autofree char *path =
        file->folder != NULL ? g_build_filename(file->folder->name, file->name, NULL) : g_strdup(file->name);
    /* After a symbolic link, ".." does not lead back. */
    return strstr(path, "/..") != NULL ? g_steal_pointer(&path) : g_canonicalize_filename(path, "/");
}
