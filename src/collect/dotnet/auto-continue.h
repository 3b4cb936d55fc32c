/* Keeps a stopped collector (SIGSTOP, Ctrl+Z) from blocking .NET processes.
 *
 * A runtime that is starting, listing its methods or exiting waits until the collector answers or reads its socket. So
 * while runtimes depend on it, the collector keeps restarting a timer whose signal is SIGCONT. If the collector is
 * stopped, the timer expires and the kernel continues it. The timer and the signal handlers belong to the process. */
#pragma once

#include <glib.h>
#include <signal.h>

/* A file lease (startup-hold.h) that is given this signal continues the collector and starts the timer. */
#define TL_AUTO_CONTINUE_SIGNAL SIGCONT

/* Call it before the others; later calls do nothing. If the collector `shares_job` with the command that it launched,
 * Ctrl+Z stops both, and both stay stopped until the shell continues them. */
void tl_auto_continue_init(gboolean shares_job);

/* Starts the timer again from its full time. */
void tl_auto_continue_restart(void);
void tl_auto_continue_cancel(void);
