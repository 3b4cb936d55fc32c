/* The label, progress and Cancel button of a scope's jobs (job.h). It hides itself while none is slow. */
#pragma once

#include <gtk/gtk.h>

#define TL_TYPE_JOB_BAR (tl_job_bar_get_type())
G_DECLARE_FINAL_TYPE(TlJobBar, tl_job_bar, TL, JOB_BAR, GtkBox)

/* Holds `scope` weakly. */
GtkWidget *tl_job_bar_new(gpointer scope);
gpointer tl_job_bar_get_scope(TlJobBar *self); /* NULL once it is gone */
