/* EventSource packs the path of an activity, such as //1/3/1/, into its GUID. */
#pragma once

#include "base/guid.h"

/* `pid` is that of the process that made the id, or -1. */
gboolean tl_activity_id_is_path(const TlGuid *id, gint64 pid);

/* The path or, for any other id, the GUID. */
void tl_activity_id_append(GString *out, const TlGuid *id, gint64 pid);

/* The same for a filter's key, "ID" or "ID@TIME", less the time. */
char *tl_activity_key_dup_text(const char *key);
