#include "cli/collecting.h"

static gboolean run_mark(TlRun *run, GError **error)
{
    if (!tl_run_check_operands(run, 2, G_MAXUINT, error))
        return FALSE;
    g_autofree char *text = g_strjoinv(" ", (char **)run->operands + 1);
    return tl_control_mark(run->operands[0], text, error);
}

const TlVerb tl_verb_mark = {
    .name = "mark",
    .operands = "NAME TEXT",
    .summary = N_("Write a Tracelark/Mark event into a session"),
    .run = run_mark,
};
