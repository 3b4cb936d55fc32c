#include "cli/console.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define REDRAW_MS 150
#define QUIET_US 300000 /* shorter work shows no progress */
#define NO_PROGRESS (-1)
#define WAKE_SIGNAL 's'
#define WAKE_QUIT 'q'

/* A signal handler may not cancel, and a blocked signal would stay blocked in the programs that we start. So the
 * handler wakes a thread through a pipe, and that thread draws the progress too. */
static struct {
    TlTask task;
    int wake[2];
    GThread *thread;
    gboolean terminal;
    int percent;

    GMutex mutex; /* for the rest */
    const char *label;
    gint64 since;
    gboolean drawn;
} console;

static void put(const char *text)
{
    tl_file_write_all(STDERR_FILENO, text, strlen(text));
}

static void erase(void)
{
    if (console.drawn)
        put("\r\033[K");
    console.drawn = FALSE;
}

static void draw(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console.mutex);
    int percent = g_atomic_int_get(&console.percent);
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (console.label == NULL || percent == NO_PROGRESS || g_get_monotonic_time() - console.since < QUIET_US ||
        (foreground > 0 && foreground != getpgrp()))
        return;
    g_autofree char *line = g_strdup_printf("\r%s %d%%\033[K", console.label, percent);
    put(line);
    console.drawn = TRUE;
}

static void take_progress(double fraction, gpointer data)
{
    g_atomic_int_set(&console.percent, fraction >= 0 && fraction < 1 ? (int)(fraction * 100) : NO_PROGRESS);
}

static gpointer watch(gpointer data)
{
    for (char reason = 0; reason != WAKE_QUIT;) {
        if (poll(&(struct pollfd){.fd = console.wake[0], .events = POLLIN}, 1, console.terminal ? REDRAW_MS : -1) == 0)
            draw();
        else if (read(console.wake[0], &reason, 1) == 1 && reason == WAKE_SIGNAL)
            g_cancellable_cancel(console.task.cancellable);
    }
    return NULL;
}

static void wake(char reason)
{
    int saved = errno;
    while (write(console.wake[1], &reason, 1) < 0 && errno == EINTR)
        continue;
    errno = saved;
}

static void take_signal(int number)
{
    if (number != SIGPIPE && number != SIGXFSZ)
        wake(WAKE_SIGNAL);
}

static void handle(int number, int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = take_signal, .sa_flags = SA_RESTART | flags}, NULL);
}

static void handle_cancelling_signals(void)
{
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        handle(SIGHUP, SA_RESETHAND);
    handle(SIGINT, SA_RESETHAND);
    handle(SIGTERM, SA_RESETHAND);
}

const TlTask *tl_console_start(void)
{
    console.terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    console.task = (TlTask){g_cancellable_new(), console.terminal ? take_progress : NULL};
    console.percent = NO_PROGRESS;
    if (pipe2(console.wake, O_CLOEXEC | O_NONBLOCK) == 0)
        console.thread = g_thread_try_new("console", watch, NULL, NULL);
    /* These become errors of write(). Ignoring them would do that too, but be inherited. */
    handle(SIGPIPE, 0);
    handle(SIGXFSZ, 0);
    if (console.thread != NULL)
        handle_cancelling_signals();
    return &console.task;
}

void tl_console_stop(void)
{
    tl_console_set_label(NULL);
    if (console.thread != NULL) {
        wake(WAKE_QUIT);
        g_thread_join(g_steal_pointer(&console.thread));
    }
    g_clear_object(&console.task.cancellable);
}

void tl_console_set_label(const char *label)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console.mutex);
    erase();
    console.label = label;
    console.since = g_get_monotonic_time();
    g_atomic_int_set(&console.percent, NO_PROGRESS);
}

void tl_console_write(const char *text)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console.mutex);
    erase();
    put(text);
}
