#pragma once

#include "app/chart/scatter.h"

struct _TlScatter {
    GtkWidget parent_instance;

    char *title;
    gboolean bounds_values;
    TlChart *chart;
    gint64 start; /* what is in sight */
    gint64 end;
    gint64 zero; /* the time that the axis calls 0 */
    TlScatterBox box;
    TlScatterBox selection; /* while `is_selecting` */
    gboolean is_selecting;
    double anchor; /* the two ends of a selection made by keys, from 0 to 1 */
    double moving_end;
    double pointer_x;
    gint64 chosen_id;
    const TlChartPoint *chosen;

    graphene_rect_t plot;
    GArray *drawn;          /* TlChartPoint; this and the next are NULL once out of date */
    GskRenderNode *picture; /* all that a drag or a choice leaves alone */
};

/* Drops the picture. */
void tl_scatter_redraw(GtkWidget *widget);
graphene_point_t tl_scatter_locate(TlScatter *self, const TlChartPoint *point);

void tl_scatter_init_input(TlScatter *self);
gboolean tl_scatter_query_tooltip(GtkWidget *widget, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip);
