/* An investigation: the notes, marks, tabs and time selection that a user has made on a trace. It is a dictionary
 * (base/variant.h) with the keys that docs/format.md lists.
 *
 * At any depth, the keys "event" (a time and a position), "thread" and "process" (indexes of the catalog) hold for one
 * TlTrace only. So a stored investigation has anchors in their place: ids, names and times, by which the same things
 * are found in a saved selection or after a new import.
 */
#pragma once

#include "base/variant.h"
#include "query/filter/filter.h"
#include "store/trace.h"

#define TL_NO_POSITION G_MAXUINT64

/* A note, or a mark: a named moment or bookmarked event. The members are lent from the dictionary that they are of. */
typedef struct {
    gint64 start;        /* TL_NO_TIME if it is about no time */
    gint64 end;          /* TL_NO_TIME unless it is about a range */
    guint64 position;    /* of its event, or TL_NO_POSITION */
    const char *subject; /* what a note is about: an event's name, a request, a frame or a view */
    const char *text;    /* of a mark, its name */
    gboolean is_mark;
} TlNote;

/* What is missing or of a wrong type becomes TL_NO_TIME, TL_NO_POSITION or empty text. */
TlNote tl_note_read(GVariant *dictionary);

/* A new reference. `tab` is the state of the view in which the note was made, and may be NULL, like the texts. */
GVariant *tl_note_pack(const TlNote *note, GVariant *tab);

/* "12.500 ms", "12.500 to 80.000 ms" or "", counted from `zero`. */
char *tl_note_dup_times(const TlNote *note, gint64 zero);

/* Both read events, and give a new reference. Resolving leaves an anchor as it is if the trace lacks its subject. */
GVariant *tl_investigation_anchor(GVariant *investigation, TlTrace *trace);
GVariant *tl_investigation_resolve(GVariant *investigation, TlTrace *trace);

/* Carries an investigation over to a trace of the same files with other shifts. A note on an event follows that event,
 * and any other note keeps its date. Reads events, and gives a new reference. */
GVariant *tl_investigation_move(GVariant *investigation, TlTrace *from, TlTrace *to);

/* Reads stored text, and brings its times within the bounds of a trace's. */
GVariant *tl_investigation_parse(const char *text, GError **error);

/* What the trace's archives carry, with anchors; or NULL. `error` is set if some of it is damaged, even if there is a
 * result. Of an archive that has moved on the time axis, only the notes are taken. */
GVariant *tl_investigation_dup_carried(const TlTrace *trace, GError **error);

/* The text to store in a selection that `filter` makes of the trace, or NULL if there is nothing to store. With a NULL
 * `investigation`, the trace's own is passed on. */
char *tl_investigation_dup_for_selection(GVariant *investigation, TlTrace *trace, const TlFilter *filter);

/* Makes `text`, which may be NULL, the only investigation in a catalog that is being written. */
void tl_investigation_store(const char *text, TlCatalog *catalog);
