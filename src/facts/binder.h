/* Facts say what events mean, whatever their format. data/bindings/ lists which events are which kinds of fact, and
 * which of their fields give each member of the fact (docs/bindings.md).
 *
 * An analysis declares the kinds and members that it reads, and from then on uses its own numbers for them:
 *
 *     enum { THROW, N_KINDS };
 *     enum { TYPE, MESSAGE, N_MEMBERS };
 *     static const char *const kinds[N_KINDS] = {[THROW] = "exception"};
 *     static const TlFactMember members[N_MEMBERS] = {[TYPE] = {"type"}, [MESSAGE] = {"message"}};
 *     static const TlFactSet facts = TL_FACT_SET(kinds, members);
 *
 * A binder has resolved these for each event type of one trace. facts/walk.h goes through the facts in time order.
 */
#pragma once

#include "store/trace.h"

typedef struct {
    const char *name;

    /* NULL, or a list of words that ends in NULL. Each constant and map entry that the bindings give for the member
     * must then be one of them, and is read as its index in the list. */
    const char *const *choices;
} TlFactMember;

/* Each set is a static constant. A name in it that the bindings do not declare ends the program at its first use. */
typedef struct {
    const char *const *kinds; /* at most 64; an entry may be NULL, for a number that the caller keeps for itself */
    guint n_kinds;
    const TlFactMember *members; /* of all the kinds together */
    guint n_members;
} TlFactSet;

#define TL_FACT_SET(kinds, members)                                                                                    \
    {                                                                                                                  \
        kinds, G_N_ELEMENTS(kinds), members, G_N_ELEMENTS(members)                                                     \
    }

/* Some kinds of one set. */
typedef guint64 TlFactKinds;

#define TL_KIND(kind) ((TlFactKinds)1 << (kind))
#define TL_ALL_KINDS G_MAXUINT64

typedef struct TlBinder TlBinder;
typedef struct TlBoundMember TlBoundMember;

/* An event as a fact. It points to the event and its record, and is valid as long as they are. */
typedef struct {
    guint kind;
    const TlEvent *event;
    const TlRecord *record; /* may be NULL, or end after the last field that the bindings read */
    const TlBoundMember *members;
} TlFact;

/* Lends the binder, which is kept with the trace and which any thread may use. It reads no events. The call takes a
 * lock, so keep the result while going through events. */
const TlBinder *tl_binder_get(const TlTrace *trace, const TlFactSet *set);

/* A new, translated message: the sentence `problem`, and then how to record these kinds, if the bindings say. */
char *tl_fact_set_dup_advice(const TlFactSet *set, TlFactKinds kinds, const char *problem);

/* The kinds that events of the type can be; 0 if none. There are several only where bindings have conditions. */
TlFactKinds tl_binder_get_kinds(const TlBinder *binder, guint32 type);

/* Whether the trace has events of types that can be these kinds; whether the recording had, even if this is a saved
 * selection without them; and whether a selection left some out of the time and processes that it kept. */
gboolean tl_binder_has_events(const TlBinder *binder, TlFactKinds kinds);
gboolean tl_binder_was_recorded(const TlBinder *binder, TlFactKinds kinds);
gboolean tl_binder_lacks_events(const TlBinder *binder, TlFactKinds kinds);

/* A new array with a flag for each type that can be one of these kinds, as tl_walk_new() takes it. */
guint8 *tl_binder_dup_types(const TlBinder *binder, TlFactKinds kinds);

/* Whether a condition or a member of the type's facts reads a field. */
gboolean tl_binder_needs_record(const TlBinder *binder, guint32 type);

/* Decodes the payload into `record` only as far as those fields, and returns that. NULL if the type needs none. */
const TlRecord *tl_binder_decode(const TlBinder *binder, const TlEvent *event, TlRecord *record);

/* Finds the fact that an event is: the first binding of the set whose conditions hold. FALSE if there is none.
 * `record` is the decoded payload, and may be NULL unless the type needs it. */
gboolean tl_binder_match(const TlBinder *binder, const TlEvent *event, const TlRecord *record, TlFact *fact);

/* The type's first binding, as a fact without an event. Its constants, fields and maps can be asked for. */
gboolean tl_binder_match_type(const TlBinder *binder, guint32 type, TlFact *fact);

/* NULL if the binding does not give the member, or the event lacks it. */
const TlValue *tl_fact_get(const TlFact *fact, guint member);
guint64 tl_fact_get_uint(const TlFact *fact, guint member, guint64 fallback);
char *tl_fact_dup_text(const TlFact *fact, guint member);

/* A member that counts ns, as at most TL_MAX_TIME; 0 if it is missing. */
gint64 tl_fact_get_duration(const TlFact *fact, guint member);

/* The text of a member that is a constant or comes from a map, which lasts for ever. Otherwise NULL. */
const char *tl_fact_get_label(const TlFact *fact, guint member);

/* The field that the member is read from, or NULL. */
const TlField *tl_fact_get_field(const TlFact *fact, guint member);

/* What the member's map gives for a number that the caller has unpacked from the payload itself, or NULL. */
const TlValue *tl_fact_map_number(const TlFact *fact, guint member, guint64 number);
