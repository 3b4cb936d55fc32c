/* What the files of a TlTimelineArea share. */
#pragma once

#include "app/chart/ruler.h"
#include "app/job.h"
#include "app/timeline/area.h"
#include "app/timeline/painter.h"

#define TL_RULER_HEIGHT 22
#define TL_INDENT 14
#define TL_ICON_SPACE 22

typedef struct {
    const TlTimelineTrack *track;
    int top; /* from that of the first row */
    int height;
} TlAreaRow;

/* A track as it was last painted. */
typedef struct {
    guint64 key;
    TlTimeline *timeline; /* a reference */
    const TlTimelineTrack *track;
    int height;
    guint style_serial;
    TlStrip *strip;
    GskRenderNode *node;
} TlRowPicture;

typedef enum {
    TL_DRAG_NONE,
    TL_DRAG_SELECT,
    TL_DRAG_PAN,
    TL_DRAG_FRAME,    /* the frame in the overview is moved */
    TL_DRAG_OVERVIEW, /* a new frame is drawn in the overview */
    TL_DRAG_NAMES,    /* the column of names is resized */
} TlDragKind;

struct _TlTimelineArea {
    GtkWidget parent;
    TlView *view; /* that it is in; weak */
    TlDocument *document;
    gboolean is_compact;
    GSimpleActionGroup *actions;

    TlTimeline *timeline;
    gboolean is_stale;
    char *fault;                 /* why there is no timeline */
    gboolean has_pending_target; /* `pending_target` is to be shown once there is a timeline */
    TlTarget pending_target;
    TlStretch restored_range; /* unless it is empty, it comes into sight together with that target */
    gboolean seeks_counters;
    TlProviders providers;   /* those whose tracks have been in sight */
    GArray *charted_threads; /* guint32: those that have a flame chart */
    guint layout_idle;
    guint n_plots; /* of the timeline */

    TlStretch range;              /* in sight */
    TlStretch next;               /* what is being painted, and comes into sight when that is done */
    TlStretch destination;        /* where the animation of `next` ends */
    guint repaint_timeout;        /* a timeout, after which `next` is shown with the old pictures */
    gboolean pictures_are_behind; /* the pictures being painted are of an older range than `range` */
    guint animation;              /* a tick callback */
    gint64 animation_time;
    guint settle_timeout; /* a timeout that emits range-changed once the range stops changing */
    gboolean shows_clock;

    GArray *rows; /* TlAreaRow: the pinned ones, then the tree */
    guint n_pinned;
    guint n_fixed;     /* of the pinned ones, those that fit above the rows that scroll */
    GArray *pins;      /* keys, in the order pinned */
    GHashTable *folds; /* from a key to 1 + whether the user has unfolded it */
    char *search;      /* case-folded, or NULL */
    int current;       /* the row that has the keyboard focus, or -1 */
    int names_width;   /* as the user wants it */
    GtkAdjustment *scroll;
    gulong scroll_handler;
    GtkWidget *scrollbar;
    GPtrArray *proxies; /* a widget for each row in sight, for screen readers */

    GHashTable *pictures; /* TlRowPicture by key */
    TlRowPicture *overview;
    guint style_serial;
    GskRenderNode *names; /* or NULL */

    TlPick *pick;
    double pointer_x; /* below 0 while it is elsewhere */
    double pointer_y;
    int hovered;      /* a row, or -1 */
    gint64 menu_time; /* where the menu was opened, or TL_NO_TIME */
    TlDragKind drag;
    gboolean has_dragged;
    gint64 anchor;
    gint64 reach;
    TlStretch range_before; /* the range when a drag or a pinch began */
    double scroll_before;
};

/* area.c */
void tl_area_update(TlTimelineArea *self);
void tl_area_set_pick(TlTimelineArea *self, TlPick *pick); /* takes it; may be NULL */
gboolean tl_area_get_selection(TlTimelineArea *self, gint64 *start, gint64 *end);
void tl_area_refresh_times(TlTimelineArea *self);
void tl_area_set_names_width(TlTimelineArea *self, int width);

/* area-range.c */
TlColumns tl_area_get_columns(TlTimelineArea *self);
double tl_area_get_x(TlTimelineArea *self, gint64 time);
gint64 tl_area_get_time(TlTimelineArea *self, double x);
void tl_area_set_range(TlTimelineArea *self, TlStretch range, gboolean animates);
void tl_area_show_painted_range(TlTimelineArea *self, TlStretch painted);
void tl_area_zoom(TlTimelineArea *self, TlStretch from, double factor, double share, gboolean animates);
void tl_area_pan(TlTimelineArea *self, TlStretch from, double share, gboolean animates);
void tl_area_frame(TlTimelineArea *self, gint64 start, gint64 end);
void tl_area_reveal_time(TlTimelineArea *self, gint64 time);
gboolean tl_area_is_at_end(TlTimelineArea *self);
void tl_area_follow(TlTimelineArea *self, TlStretch old_whole);

/* area-rows.c. The plot is the rectangle of the rows' pictures. */
GdkRectangle tl_area_get_plot(TlTimelineArea *self);
void tl_area_list_rows(TlTimelineArea *self);
void tl_area_place_rows(TlTimelineArea *self);
int tl_area_get_row_y(TlTimelineArea *self, int row);
int tl_area_get_scroll_top(TlTimelineArea *self);
int tl_area_find_row_at(TlTimelineArea *self, double y);                /* or -1 */
int tl_area_find_row(TlTimelineArea *self, guint64 key);                /* or -1 */
GArray *tl_area_dup_rows_in_sight(TlTimelineArea *self, int margin);    /* of int */
const TlTimelineTrack *tl_area_get_current_track(TlTimelineArea *self); /* or NULL */
gboolean tl_area_is_current_in_sight(TlTimelineArea *self);
void tl_area_set_current(TlTimelineArea *self, int row, gboolean scrolls);
void tl_area_reveal_track(TlTimelineArea *self, const TlTimelineTrack *track);
gboolean tl_area_is_unfolded(TlTimelineArea *self, const TlTimelineTrack *track);
void tl_area_set_unfolded(TlTimelineArea *self, const TlTimelineTrack *track, gboolean unfolded);
gboolean tl_area_is_pinned(TlTimelineArea *self, const TlTimelineTrack *track);
void tl_area_toggle_pin(TlTimelineArea *self, const TlTimelineTrack *track);

static inline const TlAreaRow *tl_area_get_row(TlTimelineArea *self, int row)
{
    return &g_array_index(self->rows, TlAreaRow, row);
}

static inline gboolean tl_area_can_fold(const TlTimelineTrack *track)
{
    return track->n_below > 0 || track->n_lanes > 1;
}

static inline gboolean tl_area_has_span(TlTimelineArea *self)
{
    return self->pick != NULL && self->pick->end > self->pick->start;
}

static inline int tl_area_get_overview_height(TlTimelineArea *self)
{
    return self->is_compact ? 0 : 36;
}

/* area-pictures.c */
void tl_row_picture_free(TlRowPicture *picture); /* takes NULL */
void tl_area_repaint(TlTimelineArea *self);

/* area-draw.c. Pictures go between the other two. */
void tl_area_draw_background(TlTimelineArea *self, GtkSnapshot *snapshot);
void tl_area_draw_pictures(TlTimelineArea *self, GtkSnapshot *snapshot);
void tl_area_draw_overlay(TlTimelineArea *self, GtkSnapshot *snapshot, gboolean with_pointer);
PangoLayout *tl_area_new_layout(TlTimelineArea *self, const char *text, gboolean is_small);

/* area-names.c */
void tl_area_draw_names(TlTimelineArea *self, GtkSnapshot *snapshot);
void tl_area_redraw_names(TlTimelineArea *self);

/* area-input.c */
void tl_area_init_input(TlTimelineArea *self);
TlPick *tl_area_pick_at(TlTimelineArea *self, double x, double y); /* or NULL */

/* area-actions.c and area-menu.c */
void tl_area_init_actions(TlTimelineArea *self);
void tl_area_update_actions(TlTimelineArea *self);
int tl_area_find_flame_chart(TlTimelineArea *self, guint32 thread); /* in `charted_threads`, or -1 */
void tl_area_init_menu(TlTimelineArea *self);

/* area-export.c */
void tl_area_export(TlTimelineArea *self, gboolean as_svg);
