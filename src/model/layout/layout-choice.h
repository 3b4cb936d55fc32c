/* Chooses between two layouts of one event, such as the built-in one and that of a manifest in the trace.
 *
 * Manifests that tools rebuild from a machine's registry lack arrays and value maps, so the one in the trace is not
 * always the better. But it may also describe a newer version, or more fields, than the built-in one.
 */
#pragma once

#include "model/layout.h"

/* The better layout for events of `version`. Either may be NULL.
 *
 * One that was written for that version goes before one that was not, unless it is merely the other with fields left
 * off its end. Otherwise the one with more arrays wins, and then the one with more fields. `usual` wins a tie. */
const TlLayout *tl_layout_choose(const TlLayout *usual, const TlLayout *other, guint32 version);

/* Layout text for `chosen`, completed with the names of values and the message that only `rejected` has. NULL if it
 * has nothing to add. */
char *tl_layout_dup_completed(const TlLayout *chosen, const TlLayout *rejected);
