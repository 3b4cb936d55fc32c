#include "collect/dotnet/auto-continue.h"

#include <errno.h>
#include <time.h>

#define LONGEST_STOP_SECONDS 3

static timer_t timer;
static volatile sig_atomic_t has_timer;
static volatile sig_atomic_t is_running;

/* Signal handlers call it too. */
static void set_timer(time_t seconds)
{
    int saved = errno;
    is_running = seconds != 0;
    if (has_timer)
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {seconds}, .it_interval = {seconds}}, NULL);
    errno = saved;
}

static void on_continue(int number, siginfo_t *info, void *context)
{
    if (info->si_code == POLL_MSG)
        set_timer(LONGEST_STOP_SECONDS);
}

/* A shell that saw the collector run again would take the whole job to be running, and never continue the command. */
static void on_terminal_stop(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_KERNEL)
        set_timer(0);
    raise(SIGSTOP);
}

static void set_handler(int number, void (*handler)(int, siginfo_t *, void *))
{
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
}

void tl_auto_continue_init(gboolean shares_job)
{
    if (has_timer)
        return;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    set_handler(SIGCONT, on_continue);
    if (shares_job)
        set_handler(SIGTSTP, on_terminal_stop);
}

void tl_auto_continue_restart(void)
{
    set_timer(LONGEST_STOP_SECONDS);
}

void tl_auto_continue_cancel(void)
{
    if (is_running)
        set_timer(0);
}
