/* A button that lists a trace's counters. Those that the user ticks are pinned to the top of the timeline. */
#pragma once

#include "app/timeline/area.h"

/* It is visible only while the trace has counters of PerfMon or of a program. */
GtkWidget *tl_counter_picker_new(TlTimelineArea *area);
