#include "collect/access.h"

#include "base/sort/compare.h"
#include "collect/helper/operations.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define HELPER_NAME "tracelark-helper"
#define HELPER_PATH TL_LIBEXECDIR "/" HELPER_NAME
#define PKEXEC_DISMISSED 126
#define ANSWER_TIMEOUT_MS 5000
#define SOCKET_TABLE_LIFE_US 200000
#define MAX_TEXT (64 << 20)

typedef enum {
    HELPER_UNTRIED,
    HELPER_RUNNING,
    HELPER_NOT_ASKED,
    HELPER_NO_POLKIT,
    HELPER_NOT_INSTALLED,
    HELPER_DECLINED,
    HELPER_NOT_AUTHORIZED,
    HELPER_BROKEN,
} HelperState;

struct TlAccess {
    TlAccessMode mode;
    HelperState state;
    gboolean is_held_back;
    int channel; /* or -1 */
    GPid pkexec; /* or 0 */

    GHashTable *socket_tables; /* the inode of a network namespace's net/unix -> its lines that concern .NET */
    gint64 tables_read_at;
};

int tl_access_get_inherited_fd(void)
{
    const char *text = g_getenv(TL_HELPER_FD_VARIABLE);
    guint64 fd;
    int type = 0;
    if (text == NULL || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &fd, NULL) ||
        getsockopt((int)fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0)
        return -1;
    return type == SOCK_SEQPACKET ? (int)fd : -1;
}

TlAccess *tl_access_new(TlAccessMode mode)
{
    TlAccess *access = g_new0(TlAccess, 1);
    access->mode = mode;
    access->channel = -1;
    access->socket_tables = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return access;
}

static gpointer reap(gpointer pid)
{
    TEMP_FAILURE_RETRY(waitpid(GPOINTER_TO_INT(pid), NULL, 0));
    return NULL;
}

static void drop_helper(TlAccess *access, HelperState state)
{
    tl_helper_close(&access->channel);
    access->channel = -1;
    access->state = state;
    /* It runs as root, so we could not end one that is stuck, and must not wait for it. */
    if (access->pkexec != 0)
        g_thread_unref(g_thread_new("reaper", reap, GINT_TO_POINTER(access->pkexec)));
    access->pkexec = 0;
}

void tl_access_free(TlAccess *access)
{
    drop_helper(access, HELPER_UNTRIED);
    g_hash_table_unref(access->socket_tables);
    g_free(access);
}

void tl_access_hold_back(TlAccess *access, gboolean is_held_back)
{
    access->is_held_back = is_held_back;
}

static const char *get_advice(const TlAccess *access)
{
    if (geteuid() == 0 || access->state == HELPER_RUNNING)
        return N_("Even root is refused here: a container needs CAP_PERFMON, CAP_SYS_PTRACE and CAP_SYSLOG, and the "
                  "kernel must not be locked down.");
    switch (access->state) {
    case HELPER_NO_POLKIT:
        return N_("To get the rights, run tracelark-cli with sudo, or install polkit's pkexec.");
    case HELPER_NOT_INSTALLED:
        return N_("To get the rights, run tracelark-cli with sudo, or install Tracelark with its tracelark-helper.");
    case HELPER_DECLINED:
        return N_("The request for an administrator's password was dismissed. To get the rights, collect again and "
                  "give it.");
    case HELPER_NOT_AUTHORIZED:
        return N_("polkit did not grant the rights. To get them, give an administrator's password, or run "
                  "tracelark-cli with sudo.");
    case HELPER_BROKEN:
        return N_("tracelark-helper has stopped answering, or is of another version. To get the rights, run "
                  "tracelark-cli with sudo.");
    default:
        return N_("To get the rights, let Tracelark ask for an administrator's password, or run tracelark-cli with "
                  "sudo.");
    }
}

char *tl_access_dup_advice(const TlAccess *access)
{
    return tl_phrase_new("%s", get_advice(access));
}

/* FALSE if the helper does not answer. `result` is a descriptor or a negative errno, or 0 for a hello. */
static gboolean exchange(TlAccess *access, const TlHelperRequest *request, int cgroup_fd, int timeout_ms, int *result)
{
    struct pollfd answered = {access->channel, POLLIN};
    gint32 answer;
    int fd = -1;
    unsigned n_fds;
    if (tl_helper_send(access->channel, request, sizeof *request, cgroup_fd) != 0 ||
        TEMP_FAILURE_RETRY(poll(&answered, 1, timeout_ms)) != 1 ||
        tl_helper_receive(access->channel, &answer, sizeof answer, &fd, &n_fds) != sizeof answer) {
        tl_helper_close(&fd);
        return FALSE;
    }
    *result = fd >= 0 ? fd : answer > 0 ? -answer : request->operation == TL_HELPER_HELLO ? 0 : -EMFILE;
    return TRUE;
}

/* The one that was built beside this program, or else the installed one; NULL if there is neither. */
static char *find_helper(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = program != NULL ? g_path_get_dirname(program) : NULL;
    if (folder != NULL && (g_str_has_suffix(folder, "/src/cli") || g_str_has_suffix(folder, "/src/app"))) {
        g_autofree char *built = g_canonicalize_filename("../collect/" HELPER_NAME, folder);
        if (g_file_test(built, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&built);
    }
    return g_file_test(HELPER_PATH, G_FILE_TEST_EXISTS) ? g_strdup(HELPER_PATH) : NULL;
}

static HelperState run_pkexec(TlAccess *access)
{
    g_autofree char *helper = find_helper();
    g_autofree char *pkexec = g_find_program_in_path("pkexec");
    int ends[2];
    if (pkexec == NULL)
        return HELPER_NO_POLKIT;
    if (helper == NULL)
        return HELPER_NOT_INSTALLED;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return HELPER_BROKEN;
    const char *argv[] = {pkexec, helper, NULL};
    gboolean is_started = g_spawn_async_with_fds(
        NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
        NULL, NULL, &access->pkexec, ends[1], -1, -1, NULL);
    close(ends[1]);
    access->channel = ends[0];
    return is_started ? HELPER_RUNNING : HELPER_NO_POLKIT;
}

static HelperState find_why_helper_failed(TlAccess *access)
{
    int status = 0;
    if (access->pkexec == 0)
        return HELPER_BROKEN;
    shutdown(access->channel, SHUT_RDWR);
    TEMP_FAILURE_RETRY(waitpid(access->pkexec, &status, 0));
    access->pkexec = 0;
    return WIFEXITED(status) && WEXITSTATUS(status) == PKEXEC_DISMISSED ? HELPER_DECLINED : HELPER_NOT_AUTHORIZED;
}

static void start_helper(TlAccess *access)
{
    int inherited = tl_access_get_inherited_fd();
    if (inherited >= 0) {
        access->channel = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
        access->state = access->channel >= 0 ? HELPER_RUNNING : HELPER_BROKEN;
    } else {
        access->state = access->mode == TL_ACCESS_MAY_ASK && geteuid() != 0 ? run_pkexec(access) : HELPER_NOT_ASKED;
    }
    TlHelperRequest hello = {TL_HELPER_MAGIC, TL_HELPER_HELLO};
    int result;
    if (access->state != HELPER_RUNNING)
        drop_helper(access, access->state);
    else if (!exchange(access, &hello, -1, inherited >= 0 ? ANSWER_TIMEOUT_MS : -1, &result))
        drop_helper(access, find_why_helper_failed(access));
    else if (result != 0)
        drop_helper(access, HELPER_BROKEN);
    g_debug("More rights are needed; the privileged helper is %s",
            access->state == HELPER_RUNNING ? "running" : "not available");
}

static gboolean is_refusal(int result)
{
    return result == -EACCES || result == -EPERM;
}

static int ask_helper(TlAccess *access, const TlHelperRequest *request, int cgroup_fd)
{
    int result = -EACCES;
    if (access->state == HELPER_UNTRIED && (!access->is_held_back || tl_access_get_inherited_fd() >= 0))
        start_helper(access);
    if (access->state == HELPER_RUNNING && !exchange(access, request, cgroup_fd, ANSWER_TIMEOUT_MS, &result))
        drop_helper(access, HELPER_BROKEN);
    return result;
}

/* A descriptor or a negative errno. */
static int obtain(TlAccess *access, TlHelperRequest request, int cgroup_fd)
{
    TlHelperRequest checked;
    request.magic = TL_HELPER_MAGIC;
    int result = -tl_helper_parse_request(&request, sizeof request, cgroup_fd >= 0, &checked);
    if (result == 0)
        result = tl_helper_perform(&checked, cgroup_fd);
    if (!is_refusal(result))
        return result;
    if (request.operation == TL_HELPER_DIAGNOSTICS && !tl_access_has_diagnostics(access, request.pid))
        return -ENOENT;
    return ask_helper(access, &checked, cgroup_fd);
}

static G_GNUC_PRINTF(3, 4) int check(int result, GError **error, const char *format, ...)
{
    if (result >= 0 || error == NULL)
        return MAX(result, -1);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    GIOErrorEnum code = result == -ESRCH                         ? G_IO_ERROR_NOT_FOUND
                        : result == -ENODEV || result == -ENOSYS ? G_IO_ERROR_NOT_SUPPORTED
                                                                 : g_io_error_from_errno(-result);
    g_set_error(error, G_IO_ERROR, (int)code, "%s: %s", what, g_strerror(-result));
    return -1;
}

/* Reads and closes it. NULL for -1. */
static char *read_all(int fd)
{
    if (fd < 0)
        return NULL;
    GString *text = g_string_new(NULL);
    char buffer[16384];
    for (gssize size; text->len < MAX_TEXT && (size = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer))) > 0;)
        g_string_append_len(text, buffer, size);
    close(fd);
    return g_string_free(text, FALSE);
}

int tl_access_open_perf_event(TlAccess *access, const TlPerfEventSpec *spec, int cgroup_fd, GError **error)
{
    int result = obtain(access, (TlHelperRequest){.operation = TL_HELPER_PERF_EVENT, .event = *spec}, cgroup_fd);
    return check(result, error, "perf_event_open");
}

int tl_access_connect_diagnostics(TlAccess *access, pid_t pid, GError **error)
{
    int result = obtain(access, (TlHelperRequest){.operation = TL_HELPER_DIAGNOSTICS, .pid = pid}, -1);
    return check(result, error, _("Cannot connect to the diagnostics socket of process %d"), pid);
}

/* Anyone may read which sockets are bound in a process's network namespace. */
gboolean tl_access_has_diagnostics(TlAccess *access, pid_t pid)
{
    if (g_get_monotonic_time() - access->tables_read_at > SOCKET_TABLE_LIFE_US) {
        g_hash_table_remove_all(access->socket_tables);
        access->tables_read_at = g_get_monotonic_time();
    }
    char path[64], name[96];
    struct stat info;
    g_snprintf(path, sizeof path, "/proc/%d/net/unix", pid);
    if (stat(path, &info) != 0)
        return FALSE;
    char *table = g_hash_table_lookup(access->socket_tables, GSIZE_TO_POINTER(info.st_ino));
    if (table == NULL) {
        g_autofree char *all = read_all(open(path, O_RDONLY | O_CLOEXEC));
        if (all == NULL)
            return FALSE;
        GString *names = g_string_new(NULL);
        for (const char *at = all; (at = strstr(at, "dotnet-diagnostic-")) != NULL; at++)
            g_string_append_len(names, at, strchrnul(at, '\n') - at);
        table = g_string_free(names, FALSE);
        g_hash_table_insert(access->socket_tables, GSIZE_TO_POINTER(info.st_ino), table);
    }
    return table[0] != '\0' && tl_helper_name_diagnostics(pid, name, sizeof name) && strstr(table, name) != NULL;
}

char *tl_access_read_maps(TlAccess *access, pid_t pid, GError **error)
{
    int result = obtain(access, (TlHelperRequest){.operation = TL_HELPER_MAPS, .pid = pid}, -1);
    return read_all(check(result, error, _("Cannot read the memory map of process %d"), pid));
}

static int check_tracefs(int result, GError **error)
{
    if (result != -ENODEV)
        return check(result, error, _("Cannot read the kernel's tracepoints"));
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED, _("tracefs is not mounted, and cannot be mounted here"));
    return -1;
}

char *tl_access_read_tracepoint_format(TlAccess *access, const char *system, const char *name, GError **error)
{
    TlHelperRequest request = {.operation = TL_HELPER_FORMAT};
    gboolean fits = g_strlcpy(request.system, system, sizeof request.system) < sizeof request.system &&
                    g_strlcpy(request.name, name, sizeof request.name) < sizeof request.name;
    int result = fits ? obtain(access, request, -1) : -EINVAL;
    if (result == -EINVAL || result == -ENOENT || result == -ENOTDIR) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND, _("This kernel has no tracepoint %s:%s"), system, name);
        return NULL;
    }
    return read_all(check_tracefs(result, error));
}

GStrv tl_access_list_tracepoints(TlAccess *access, GError **error)
{
    int result = obtain(access, (TlHelperRequest){.operation = TL_HELPER_TRACEPOINT_LIST}, -1);
    g_autofree char *text = read_all(check_tracefs(result, error));
    if (text == NULL)
        return NULL;
    GStrv names = g_strsplit(g_strchomp(text), "\n", -1);
    qsort(names, g_strv_length(names), sizeof *names, tl_compare_strings);
    return names;
}

int tl_access_open_kallsyms(TlAccess *access, GError **error)
{
    int result = obtain(access, (TlHelperRequest){.operation = TL_HELPER_KALLSYMS}, -1);
    return check(result, error, _("Cannot read the addresses in /proc/kallsyms"));
}
