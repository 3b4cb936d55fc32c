/* What to record: chosen processes, a command, or the whole machine. */
#pragma once

#include "collect/profile/options.h"

#include <adwaita.h>

#define TL_TYPE_TARGET_CHOOSER (tl_target_chooser_get_type())
G_DECLARE_FINAL_TYPE(TlTargetChooser, tl_target_chooser, TL, TARGET_CHOOSER, AdwBin)

/* Turns to the command, or away from it, reads the processes again, and takes the focus. */
void tl_target_chooser_prepare(TlTargetChooser *self, gboolean for_command);

/* The processes (pid_t) that are chosen; none for the other kinds of target. */
GArray *tl_target_chooser_dup_pids(TlTargetChooser *self);

/* Sets the target in `options`. If there is none yet, it fails and moves the focus to where one is missing. */
gboolean tl_target_chooser_apply(TlTargetChooser *self, TlCollectOptions *options, GError **error);
