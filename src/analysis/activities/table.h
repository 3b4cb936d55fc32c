/* The table `activities`: a row for each Start/Stop pair (activities.h), other than the lives of processes and threads.
 */
#pragma once

#include "query/engine/definition.h"

extern const TlTableDefinition tl_activities_table;
