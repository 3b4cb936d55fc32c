/* The first page of Trace Info: the verdict on a trace's health, and then its facts. */
#pragma once

#include "store/trace.h"

#include <gtk/gtk.h>

GtkWidget *tl_summary_new(TlTrace *trace);

/* The same as plain text. */
char *tl_summary_dup_text(TlTrace *trace);
