/* The opcodes that all ETW and EventSource providers share. */
#pragma once

#include <glib.h>

/* As PerfView shows it. NULL for Info (0), which names leave out, and for a provider's own opcodes. */
const char *tl_opcode_get_name(guint64 opcode);

/* The number of "Start" or "DC_Start" as a manifest spells it after "win:", or -1. */
gint32 tl_opcode_from_symbol(const char *symbol);
