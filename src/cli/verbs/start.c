#include "cli/collecting.h"
#include "collect/process-list.h"

static gboolean serve(TlRun *run, const char *mode, GError **error)
{
    g_autofree char *answer = tl_process_list_dup_answer(mode);
    return answer != NULL ? tl_run_print(run, answer, error) : tl_control_serve(mode, error);
}

static gboolean run_start(TlRun *run, GError **error)
{
    if (tl_collecting_get_serve_mode() != NULL)
        return serve(run, tl_collecting_get_serve_mode(), error);
    g_autoptr(TlCollectOptions) options =
        tl_run_check_operands(run, 1, 1, error) ? tl_collecting_dup_options(run, run->operands[0], error) : NULL;
    g_autoptr(TlSessionStatus) status = options != NULL ? tl_control_start(options, NULL, run->task, error) : NULL;
    if (status == NULL)
        return tl_collecting_fail(error);
    for (char **warning = status->warnings; *warning != NULL; warning++)
        tl_run_warn("%s", *warning);
    g_autofree char *quoted = g_shell_quote(status->name);
    tl_run_tell(_("Recording %s. To end it: tracelark-cli stop %s"), status->target, quoted);
    return TRUE;
}

const TlVerb tl_verb_start = {
    .name = "start",
    .operands = "NAME -o OUT.tlark [-- COMMAND...]",
    .summary = N_("Start a named session in the background"),
    .description = N_("It returns when the session is recording, and the session outlives the terminal. logman's "
                      "spelling works too: start NAME -p PROVIDER [FLAGS [LEVEL]] -o FILE -ets"),
    .flags = TL_VERB_COMMAND,
    .options = tl_collecting_options,
    .respell = tl_collecting_respell,
    .run = run_start,
};
