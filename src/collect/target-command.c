#include "collect/target-command.h"

#include "collect/access.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_NOT_RUN 127
#define ROOM_FOR_ADDED (1 << 18) /* bytes of environment, beyond those inherited */
#define MAX_ADDED 256

struct TlHeldCommand {
    pid_t pid;
    int channel; /* to the child until its exec, or -1 */
    char *program;
    GStrv environment;
    int wait_status;
};

/* What the child needs, allocated before the fork: in a program with threads it may not allocate afterwards. */
typedef struct {
    const char *const *argv;
    char *text;
    gsize text_size;
    char **environment;
    gsize n_variables;
    int helper_fd;
    gboolean detaches;
} Child;

static gboolean receive(int fd, void *data, gsize size)
{
    for (gsize done = 0; done < size;) {
        gssize count = recv(fd, (char *)data + done, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return FALSE;
        done += (gsize)MAX(count, 0);
    }
    return TRUE;
}

static gboolean transmit(int fd, const void *data, gsize size)
{
    for (gsize done = 0; done < size;) {
        gssize count = send(fd, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return FALSE;
        done += (gsize)MAX(count, 0);
    }
    return TRUE;
}

/* The word to go on is the environment, as its size and then its strings. The answer is an errno, or a closed socket.
 */
static G_GNUC_NORETURN void run_child(const Child *child, int channel)
{
    for (int number = 1; number < NSIG; number++)
        if (signal(number, SIG_DFL) == SIG_IGN && number == SIGHUP)
            signal(number, SIG_IGN); /* nohup is meant for the command too */
    if (child->detaches)
        setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (child->helper_fd > STDERR_FILENO)
        close(child->helper_fd);

    gsize size, count = 0;
    if (!receive(channel, &size, sizeof size) || size > child->text_size || !receive(channel, child->text, size))
        _exit(EXIT_NOT_RUN);
    for (char *at = child->text; at < child->text + size && count < child->n_variables; at += strlen(at) + 1)
        child->environment[count++] = at;
    execvpe(child->argv[0], (char *const *)child->argv, child->environment);
    int number = errno;
    transmit(channel, &number, sizeof number);
    _exit(EXIT_NOT_RUN);
}

static GString *pack_environment(GStrv environment)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; environment[i] != NULL; i++)
        g_string_append_len(text, environment[i], (gssize)strlen(environment[i]) + 1);
    return text;
}

TlHeldCommand *tl_held_command_new(const char *const *argv, gboolean detaches, GError **error)
{
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), TL_HELPER_FD_VARIABLE);
    g_autoptr(GString) packed = pack_environment(environment);
    gsize n_variables = g_strv_length(environment) + MAX_ADDED;
    g_autofree char *text = g_malloc(packed->len + ROOM_FOR_ADDED);
    g_autofree char **pointers = g_new0(char *, n_variables + 1);
    Child child = {argv,    text, packed->len + ROOM_FOR_ADDED, pointers, n_variables, tl_access_get_inherited_fd(),
                   detaches};

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        tl_fail_errno(error, _("Cannot run %s"), argv[0]);
        return NULL;
    }
    /* Until the child has dropped our handlers, a signal must not run them there. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_child(&child, ends[1]);
    }
    if (pid < 0)
        tl_fail_errno(error, _("Cannot run %s"), argv[0]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    TlHeldCommand *command = g_new(TlHeldCommand, 1);
    *command = (TlHeldCommand){pid, ends[0], g_strdup(argv[0]), g_steal_pointer(&environment), -1};
    return command;
}

void tl_held_command_free(TlHeldCommand *command)
{
    gboolean is_held = tl_held_command_is_held(command);
    if (is_held) {
        kill(command->pid, SIGKILL);
        close(command->channel);
    }
    while (waitpid(command->pid, NULL, is_held ? 0 : WNOHANG) < 0 && errno == EINTR)
        continue;
    g_free(command->program);
    g_strfreev(command->environment);
    g_free(command);
}

pid_t tl_held_command_get_pid(const TlHeldCommand *command)
{
    return command->pid;
}

gboolean tl_held_command_is_held(const TlHeldCommand *command)
{
    return command->channel >= 0;
}

void tl_held_command_setenv(TlHeldCommand *command, const char *name, const char *value)
{
    command->environment = g_environ_setenv(command->environment, name, value, TRUE);
}

gboolean tl_held_command_release(TlHeldCommand *command, GError **error)
{
    g_autoptr(GString) packed = pack_environment(command->environment);
    int number = 0;
    if (!transmit(command->channel, &packed->len, sizeof packed->len) ||
        !transmit(command->channel, packed->str, packed->len))
        number = errno;
    else
        receive(command->channel, &number, sizeof number);
    close(command->channel);
    command->channel = -1;
    errno = number;
    return number == 0 || tl_fail_errno(error, _("Cannot run %s"), command->program);
}

int tl_held_command_poll(TlHeldCommand *command)
{
    siginfo_t info = {0};
    if (command->wait_status != -1)
        return command->wait_status;
    if (waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
        /* Where SIGCHLD is ignored, the kernel keeps no status. */
        if (errno == ECHILD)
            command->wait_status = 0;
    } else if (info.si_pid != 0) {
        command->wait_status = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
    }
    return command->wait_status;
}
