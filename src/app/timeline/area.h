/* The drawn part of a timeline: overview, ruler, and tracks with their names. It follows its view's document and time
 * selection by itself.
 *
 * Tracks are reduced and painted by a worker, a picture for each row in sight. The main thread only places them, or
 * stretches the old ones if new ones are slow to come, so the cost of a frame does not depend on the trace.
 *
 * Signals:
 *   timeline-changed ()
 *   range-changed ()            what is in sight has come to rest somewhere else
 *   pick-changed ()
 *   event-chosen (TlTarget *)   a click on the mark of an event
 */
#pragma once

#include "analysis/timeline/pick.h"
#include "app/view.h"

#define TL_TYPE_TIMELINE_AREA (tl_timeline_area_get_type())
G_DECLARE_FINAL_TYPE(TlTimelineArea, tl_timeline_area, TL, TIMELINE_AREA, GtkWidget)

/* A compact one has lower tracks and no overview, and has the keys below installed. */
GtkWidget *tl_timeline_area_new(TlView *view, gboolean is_compact);

/* Its commands, which it has under the prefix "timeline", and their keys. */
GActionGroup *tl_timeline_area_get_actions(TlTimelineArea *self);
extern const TlShortcut tl_timeline_shortcuts[];

/* Each is NULL while there is none. */
TlTimeline *tl_timeline_area_get_timeline(TlTimelineArea *self);
const TlPick *tl_timeline_area_get_pick(TlTimelineArea *self);

TlStretch tl_timeline_area_get_range(TlTimelineArea *self);

/* A time as the ruler has it, with digits enough for times `precision` ns apart. */
char *tl_timeline_area_dup_time(TlTimelineArea *self, gint64 time, gint64 precision);

/* A pick's times, then its facts: a name and a value in turn. */
GStrv tl_timeline_area_list_facts(TlTimelineArea *self, const TlPick *pick);

/* Shows only the tracks whose names hold this text, and what they contain. */
void tl_timeline_area_search(TlTimelineArea *self, const char *text);

/* For the state of a view: what is in sight, and whether the ruler shows clock times. */
void tl_timeline_area_save_state(TlTimelineArea *self, GVariantDict *state);
void tl_timeline_area_restore_state(TlTimelineArea *self, GVariantDict *state);

/* Brings the target's range and its thread or process into sight, as soon as there is a timeline. If its first type is
 * one of counters, it shows their tracks instead. */
void tl_timeline_area_go_to(TlTimelineArea *self, const TlTarget *target);
