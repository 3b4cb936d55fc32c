/* Shows a TlChart, to drag a box on or to pick a point from. The wheel zooms its time axis with Ctrl, and pans it with
 * Shift.
 *
 * Signals:
 *   box-chosen (const TlScatterBox *)   it is shown only once the owner sets it
 *   point-chosen (guint id)
 *   describe-point (guint id) -> char * for its tooltip
 */
#pragma once

#include "analysis/chart.h"

#include <gtk/gtk.h>

#define TL_TYPE_SCATTER (tl_scatter_get_type())
G_DECLARE_FINAL_TYPE(TlScatter, tl_scatter, TL, SCATTER, GtkWidget)

/* Both ends are included, and TL_NO_TIME is no bound. */
typedef struct {
    gint64 start;
    gint64 end;
    gint64 low;
    gint64 high;
} TlScatterBox;

#define TL_SCATTER_NO_BOX ((TlScatterBox){TL_NO_TIME, TL_NO_TIME, TL_NO_TIME, TL_NO_TIME})

/* `title` is drawn above it, and is its accessible name. Without `bounds_values` a drag chooses times alone. */
GtkWidget *tl_scatter_new(const char *title, gboolean bounds_values);

void tl_scatter_set_chart(TlScatter *self, TlChart *chart); /* takes it */
void tl_scatter_set_box(TlScatter *self, const TlScatterBox *box);
void tl_scatter_set_time_zero(TlScatter *self, gint64 zero);

/* Rings the point with this id; -1 for none. */
void tl_scatter_set_chosen(TlScatter *self, gint64 id);
