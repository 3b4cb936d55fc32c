#include "cli/collecting.h"

static gboolean run_stop(TlRun *run, GError **error)
{
    g_autoptr(TlSessionStatus) status =
        tl_run_check_operands(run, 1, 1, error) ? tl_control_stop(run->operands[0], run->task, error) : NULL;
    if (status == NULL)
        return FALSE;
    for (char **warning = status->warnings; *warning != NULL; warning++)
        tl_run_warn("%s", *warning);
    if (status->state == TL_SESSION_FAILED)
        return tl_fail(error, TL_ERROR_IO, _("The session “%s” had failed: %s"), status->name, status->reason);
    if (status->state == TL_SESSION_DEAD)
        tl_run_warn(_("The session “%s” was dead: its collector had been killed. %s holds all but its last second."),
                    status->name, status->output);
    else
        tl_collecting_tell_end(status);
    return TRUE;
}

const TlVerb tl_verb_stop = {
    .name = "stop",
    .operands = "NAME",
    .summary = N_("Stop a session, and wait until its file is whole"),
    .description = N_("A session that has ended by itself, or is dead, is reported and forgotten."),
    .respell = tl_collecting_respell,
    .run = run_stop,
};
