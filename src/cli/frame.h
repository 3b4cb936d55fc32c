/* Runs one verb: the part of verb.h's contract that lies between the words and the error. */
#pragma once

#include "cli/verb.h"

/* `words` are those after the verb's name, and end in NULL. --help prints, and ends the program. */
gboolean tl_frame_run(const TlVerb *verb, char *const *words, const TlTask *task, GError **error);
