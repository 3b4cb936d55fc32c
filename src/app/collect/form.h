/* Everything that the user says of a collection before it starts. */
#pragma once

#include "collect/profile/options.h"

#include <adwaita.h>

#define TL_TYPE_COLLECT_FORM (tl_collect_form_get_type())
G_DECLARE_FINAL_TYPE(TlCollectForm, tl_collect_form, TL, COLLECT_FORM, AdwBin)

/* For each showing: the processes are read again, and a file name that the user did not choose is renewed. */
void tl_collect_form_prepare(TlCollectForm *self, gboolean for_command);

/* Reads a profile file, offers it beside the built-in ones, and chooses it. */
void tl_collect_form_load_profile(TlCollectForm *self, const char *path);

/* On a slip it moves the focus to the box that has it. */
TlCollectOptions *tl_collect_form_read(TlCollectForm *self, GError **error);
