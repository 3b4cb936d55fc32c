/* What can be told about a .NET app from outside, without its diagnostics socket. All of it reads files. */
#pragma once

#include "base/errors.h"

#include <sys/types.h>

/* "shop" for `dotnet shop.dll`. NULL for a process that is not started through the dotnet command. */
char *tl_dotnet_app_dup_name(pid_t pid);

/* The folder that holds the app's assemblies, which stays readable after the process has ended, or -1. */
int tl_dotnet_app_open_folder(pid_t pid);

/* The names of the EventSources that the assemblies in that folder declare, in no order. */
GStrv tl_dotnet_app_list_event_sources(int folder);

/* One of those, or a string in the code of an assembly that uses EventSource, which differs from `name` in letter
 * case only. NULL if there is none, or if `name` itself is declared. */
char *tl_dotnet_app_dup_spelling(int folder, const char *name);
