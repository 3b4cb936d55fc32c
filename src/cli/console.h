/* What the program shares with its terminal: signals, and the progress line on standard error. */
#pragma once

#include "base/task.h"

/* Lends the program's task, which Ctrl+C, SIGTERM and SIGHUP cancel. A second signal has its usual effect. */
const TlTask *tl_console_start(void);
void tl_console_stop(void);

/* Takes the line away. Progress that is reported from now on shows under `label`, a constant, or with NULL not at all.
 */
void tl_console_set_label(const char *label);

/* Writes to standard error in the line's place. */
void tl_console_write(const char *text);
