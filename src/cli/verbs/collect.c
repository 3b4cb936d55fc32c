#include "cli/collecting.h"
#include "cli/console.h"
#include "collect/session/session.h"

#include <unistd.h>

typedef struct {
    gboolean draws; /* a line of figures: on a terminal that no command is writing to */
    gboolean drawn;
    gboolean told_of_rule;
} Display;

static void erase(Display *display)
{
    if (display->drawn)
        tl_console_write("\r\033[K");
    display->drawn = FALSE;
}

static void show_start(const TlSessionStatus *status, gpointer data)
{
    Display *display = data;
    erase(display);
    display->told_of_rule = FALSE;
    tl_run_tell(_("Recording %s as the session %s. Ctrl+C stops."), status->target, status->name);
}

static void show_progress(const TlSessionStatus *status, gpointer data)
{
    Display *display = data;
    if (status->state == TL_SESSION_TRIGGERED && !display->told_of_rule) {
        erase(display);
        display->told_of_rule = TRUE;
        tl_run_tell(_("%s. Recording what follows."), status->reason);
    }
    if (!display->draws || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    g_autofree char *figures = tl_collecting_dup_figures(status);
    g_autofree char *line = status->state == TL_SESSION_STOPPING
                                ? g_strdup_printf("\r%s\033[K", _("Stopping"))
                                : g_strdup_printf("\r%s, %.0f%% CPU\033[K", figures, status->cpu_percent);
    tl_console_write(line);
    display->drawn = TRUE;
}

static void show_warning(const char *sentence, gpointer display)
{
    erase(display);
    tl_run_warn("%s", sentence);
}

static void show_finish(const TlSessionStatus *status, gpointer display)
{
    erase(display);
    tl_collecting_tell_end(status);
}

static gboolean run_collect(TlRun *run, GError **error)
{
    g_autoptr(TlCollectOptions) options =
        tl_run_check_operands(run, 0, 0, error) ? tl_collecting_dup_options(run, NULL, error) : NULL;
    if (options == NULL)
        return FALSE;
    Display display = {options->command == NULL && g_strcmp0(g_getenv("TERM"), "dumb") != 0};
    TlSessionHost host = {g_cancellable_get_fd(run->task->cancellable),
                          FALSE,
                          show_start,
                          show_progress,
                          show_warning,
                          show_finish,
                          &display};
    gboolean sound = tl_session_run(options, &host, error);
    g_cancellable_release_fd(run->task->cancellable);
    erase(&display);
    return sound || tl_collecting_fail(error);
}

const TlVerb tl_verb_collect = {
    .name = "collect",
    .operands = "-o OUT.tlark [-- COMMAND...]",
    .summary = N_("Record a command, processes or the machine"),
    .description = N_("It records until the target ends, a limit or a rule stops it, or Ctrl+C. A command that is "
                      "still running then is left to run."),
    .flags = TL_VERB_COMMAND,
    .options = tl_collecting_options,
    .respell = tl_collecting_respell,
    .run = run_collect,
};
