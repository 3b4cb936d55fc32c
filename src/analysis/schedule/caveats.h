/* Sentences that tell the user why figures of a schedule are missing. */
#pragma once

#include "analysis/schedule/schedule.h"

/* What the trace lacks although one would expect it. The list ends in NULL; free it with g_free(). */
const char **tl_schedule_list_warnings(const TlSchedule *schedule);

/* What this kind of recording cannot tell, or NULL. */
const char *tl_schedule_get_note(const TlSchedule *schedule);
