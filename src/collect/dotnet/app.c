#include "collect/dotnet/app.h"

#include "collect/dotnet/assembly.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_ASSEMBLIES 2000

static gboolean is_assembly_name(const char *name)
{
    gsize length = strlen(name);
    return length > 4 && g_ascii_strcasecmp(name + length - 4, ".dll") == 0;
}

/* The app of `dotnet [exec] [--option value]... app.dll`; for another program, the program with `*hosted` false. */
static char *dup_entry_path(pid_t pid, gboolean *hosted)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid), *line = NULL;
    gsize size;
    *hosted = FALSE;
    if (!g_file_get_contents(path, &line, &size, NULL) || size == 0)
        return NULL;
    g_autofree char *program = g_path_get_basename(line);
    gboolean is_value = FALSE;
    for (const char *at = line; g_str_equal(program, "dotnet") && (at += strlen(at) + 1) < line + size;) {
        if (!is_value && *at != '-' && !g_str_equal(at, "exec")) {
            *hosted = is_assembly_name(at);
            return *hosted ? g_strdup(at) : NULL;
        }
        is_value = !is_value && *at == '-';
    }
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    char *exe = g_file_read_link(link, NULL);
    return exe != NULL ? exe : g_strdup(line);
}

char *tl_dotnet_app_dup_name(pid_t pid)
{
    gboolean hosted;
    g_autofree char *path = dup_entry_path(pid, &hosted);
    if (!hosted)
        return NULL;
    path[strlen(path) - strlen(".dll")] = '\0';
    g_autofree char *name = g_path_get_basename(path);
    return g_utf8_make_valid(name, -1);
}

int tl_dotnet_app_open_folder(pid_t pid)
{
    gboolean hosted;
    g_autofree char *entry = dup_entry_path(pid, &hosted);
    if (entry == NULL)
        return -1;
    g_autofree char *folder = g_path_get_dirname(entry);
    g_autofree char *path = g_strdup_printf("/proc/%d/%s/%s", pid, *entry == '/' ? "root" : "cwd", folder);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Another user's root is closed to us, but is usually our own. */
    return fd < 0 && errno == EACCES && *entry == '/' ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : fd;
}

static void search_folder(int folder, GHashTable *declared, const char *wanted, GHashTable *spellings)
{
    int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = own >= 0 ? fdopendir(own) : NULL;
    if (entries == NULL)
        return;
    guint count = 0;
    for (const struct dirent *entry; count < MAX_ASSEMBLIES && (entry = readdir(entries)) != NULL;) {
        struct stat info;
        if (!is_assembly_name(entry->d_name) || fstatat(folder, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(info.st_mode))
            continue;
        int fd = openat(folder, entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0) {
            tl_assembly_find_event_sources(fd, declared, wanted, spellings);
            close(fd);
        }
        count++;
    }
    closedir(entries);
}

GStrv tl_dotnet_app_list_event_sources(int folder)
{
    g_autoptr(GHashTable) declared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    search_folder(folder, declared, NULL, NULL);
    g_autofree gpointer *names = g_hash_table_get_keys_as_array(declared, NULL);
    return g_strdupv((GStrv)names);
}

static gboolean is_spelling(gpointer key, gpointer value, gpointer name)
{
    return g_ascii_strcasecmp(key, name) == 0 && !g_str_equal(key, name);
}

char *tl_dotnet_app_dup_spelling(int folder, const char *name)
{
    g_autoptr(GHashTable) declared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    search_folder(folder, declared, name, strings);
    if (g_hash_table_contains(declared, name))
        return NULL;
    const char *found = g_hash_table_find(declared, is_spelling, (gpointer)name);
    if (found == NULL && !g_hash_table_contains(strings, name))
        found = g_hash_table_find(strings, is_spelling, (gpointer)name);
    return g_strdup(found);
}
