/* Starts a session in a process of its own. The options go to it over a socket, its first status or its error comes
 * back, and the socket stays open if the session is to end with its starter. */
#include "collect/access.h"
#include "collect/session/control.h"
#include "collect/session/host.h"
#include "collect/session/message.h"
#include "collect/session/session.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#define PROGRAM "tracelark-cli"
#define STARTER_FD 3
#define HELPER_FD 4
#define ATTACHED "attached"
#define DETACHED "detached"

/* The collector is this program itself, or lies beside it when installed, or in a sibling folder of the build. */
static char *find_program(void)
{
    static const char *const places[] = {PROGRAM, "../cli/" PROGRAM};
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (g_get_prgname() != NULL && g_str_has_prefix(g_get_prgname(), PROGRAM) && self != NULL &&
        g_file_test(self, G_FILE_TEST_IS_EXECUTABLE))
        return g_steal_pointer(&self);
    g_autofree char *folder = self != NULL ? g_path_get_dirname(self) : NULL;
    for (guint i = 0; folder != NULL && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], NULL);
        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    return g_strdup(PROGRAM);
}

/* Takes `fd`. A detached collector holds none of its starter's streams, or whoever reads those would wait for it. */
static gboolean spawn(const TlCollectOptions *options, int fd, gboolean attached, GError **error)
{
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(
        attached ? G_SUBPROCESS_FLAGS_NONE : G_SUBPROCESS_FLAGS_STDOUT_SILENCE | G_SUBPROCESS_FLAGS_STDERR_SILENCE);
    g_subprocess_launcher_take_fd(launcher, fd, STARTER_FD);
    int inherited = tl_access_get_inherited_fd();
    int helper = inherited >= 0 ? fcntl(inherited, F_DUPFD_CLOEXEC, HELPER_FD + 1) : -1;
    if (helper >= 0) {
        g_subprocess_launcher_take_fd(launcher, helper, HELPER_FD);
        g_subprocess_launcher_setenv(launcher, TL_HELPER_FD_VARIABLE, G_STRINGIFY(HELPER_FD), TRUE);
    }
    g_autoptr(GSubprocess) process = NULL;
    if (tl_host_is_sandboxed()) {
        g_auto(GStrv) command = tl_host_dup_serve_command(attached ? ATTACHED : DETACHED, options->folder, STARTER_FD);
        process = g_subprocess_launcher_spawnv(launcher, (const char *const *)command, error);
    } else {
        if (options->folder != NULL)
            g_subprocess_launcher_set_cwd(launcher, options->folder);
        g_autofree char *program = find_program();
        process = g_subprocess_launcher_spawn(launcher, error, program, "start",
                                              attached ? "--serve=" ATTACHED : "--serve=" DETACHED, NULL);
    }
    return process != NULL;
}

TlSessionStatus *tl_control_start(const TlCollectOptions *options, int *owner_fd, const TlTask *task, GError **error)
{
    int ends[2];
    if (!tl_collect_options_check(options, error))
        return NULL;
    if (tl_host_is_sandboxed() && (!tl_host_check(error) || !tl_host_check_output(options->output, error)))
        return NULL;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        tl_fail_errno(error, _("Cannot start the collector"));
        return NULL;
    }
    g_autoptr(GBytes) request = tl_collect_options_pack(options);
    g_autoptr(GBytes) reply = NULL;
    if (!tl_message_send(ends[0], request)) {
        tl_fail_errno(error, _("Cannot start the collector"));
        close(ends[1]);
    } else if (spawn(options, ends[1], owner_fd != NULL, error)) {
        reply = tl_message_receive(ends[0], -1, task, error);
    }
    TlSessionStatus *status = reply != NULL ? tl_reply_parse(reply, error) : NULL;
    if (status != NULL && owner_fd != NULL)
        *owner_fd = ends[0];
    else
        close(ends[0]);
    return status;
}

typedef struct {
    TlSessionHost host;
    gboolean attached;
    gboolean started;
} Serving;

static void announce_start(const TlSessionStatus *status, gpointer data)
{
    Serving *serving = data;
    if (serving->started)
        return;
    serving->started = TRUE;
    setsid();
    /* It must not keep a file system busy. All its paths are absolute by now. */
    if (chdir("/") != 0)
        g_debug("The collector stays in its folder");
    g_autoptr(GBytes) reply = tl_reply_pack(status, NULL);
    if (tl_message_send(STARTER_FD, reply) && !serving->attached) {
        serving->host.owner_fd = -1;
        close(STARTER_FD);
    }
}

gboolean tl_control_serve(const char *mode, GError **error)
{
    g_autoptr(GBytes) request =
        fcntl(STARTER_FD, F_SETFD, FD_CLOEXEC) == 0 ? tl_message_receive(STARTER_FD, 0, NULL, NULL) : NULL;
    if (request == NULL)
        return tl_fail(error, TL_ERROR_USAGE, _("--serve is for Tracelark's own use"));
    g_autoptr(TlCollectOptions) options = tl_collect_options_unpack(request);
    Serving serving = {{.owner_fd = STARTER_FD, .leaves_status = TRUE, .on_start = announce_start, .data = &serving},
                       strcmp(mode, ATTACHED) == 0};
    /* A password may be asked for on the terminal, so one that might need it stays there until it is recording. */
    if (serving.attached || !options->may_ask || geteuid() == 0)
        setsid();
    g_autoptr(GError) failure = NULL;
    if (!tl_session_run(options, &serving.host, &failure) && !serving.started) {
        g_autoptr(GBytes) reply = tl_reply_pack(NULL, failure);
        tl_message_send(STARTER_FD, reply);
    }
    return TRUE;
}
