/* A child that is forked first and told later to exec, so that it can be recorded from its first instruction. */
#pragma once

#include "base/errors.h"

#include <sys/types.h>

typedef struct TlHeldCommand TlHeldCommand;

TlHeldCommand *tl_held_command_new(const char *const *argv, gboolean detaches, GError **error);
void tl_held_command_free(TlHeldCommand *command);

pid_t tl_held_command_get_pid(const TlHeldCommand *command);
gboolean tl_held_command_is_held(const TlHeldCommand *command);
void tl_held_command_setenv(TlHeldCommand *command, const char *name, const char *value);
gboolean tl_held_command_release(TlHeldCommand *command, GError **error);

/* The wait status, or -1 while it runs. It stays a zombie until it is freed, so /proc still has its last counters. */
int tl_held_command_poll(TlHeldCommand *command);
