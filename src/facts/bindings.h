/* The text of data/bindings/, parsed. docs/bindings.md gives its syntax. Analyses use facts/binder.h instead. */
#pragma once

#include "model/catalog.h"
#include "model/record.h"

typedef struct {
    guint64 number;
    gboolean is_default; /* it matches every number */
    TlValue result;
} TlFactMapEntry;

/* Translates a field's numbers. The first entry that matches gives the result. */
typedef struct {
    gboolean by_bits; /* an entry matches a number with which it shares a bit */
    GArray *entries;  /* TlFactMapEntry */
} TlFactMap;

/* Where in an event a value is. */
typedef struct {
    GPtrArray *paths; /* of fields, of which the first that the layout has is used; empty if there is no field */
    const char *key;  /* or NULL; the field is then a list of keys and values */
} TlFieldReference;

typedef struct {
    const char *name;
    TlFieldReference field;
    TlValue constant; /* its `field` is NULL if there is none */
    const char *map_name;
    const TlFactMap *map; /* or NULL */
} TlMemberBinding;

typedef struct {
    TlFieldReference field;
    GArray *values;      /* TlValue, of which the field must have one; empty if it only has to be there */
    gboolean is_negated; /* "unless" */
} TlFactCondition;

/* One line, which says that an event is a fact of some kind. */
typedef struct {
    const char *kind;
    const char *provider; /* it may end in * for any text, like the next */
    const char *event;    /* NULL unless it is found by name */
    gint64 id;            /* -1 unless it is found by id */
    TlTypeFlags flag;     /* 0 unless it is found by a flag of its type */
    GArray *members;      /* TlMemberBinding */
    GArray *conditions;   /* TlFactCondition */
    const char *place;    /* "gc.bindings:12" */
} TlBinding;

/* One way to record facts of a kind, or the events of a topic. */
typedef struct {
    const char *kind;
    const char *options;
} TlRecordingAdvice;

typedef struct {
    GPtrArray *list;   /* TlBinding, in the order in which they are tried */
    GHashTable *kinds; /* a kind's name -> a GPtrArray of the names of its members */
    GHashTable *maps;  /* a name -> TlFactMap */
    GArray *advice;    /* TlRecordingAdvice */
    GStringChunk *strings;
} TlBindings;

TlBindings *tl_bindings_new(void);
void tl_bindings_free(TlBindings *bindings);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlBindings, tl_bindings_free)

/* Add every file, and then finish: that checks the names which one file may take from another, and sorts the list. */
gboolean tl_bindings_add_text(TlBindings *bindings, const char *file_name, const char *text, GError **error);
gboolean tl_bindings_finish(TlBindings *bindings, GError **error);

/* Lends those of data/bindings/. A fault in them ends the program. */
const TlBindings *tl_bindings_get_builtin(void);

/* Lends the text of their statement `advice TOPIC`, which must exist. */
const char *tl_bindings_get_advice(const char *topic);

gboolean tl_bindings_kind_has_member(const TlBindings *bindings, const char *kind, const char *member);

/* Slashes in names are ignored, since recorders differ in where they put them. A dash equals a dot, since .NET has
 * renamed providers in that way. */
gboolean tl_binding_matches_provider(const TlBinding *binding, const char *provider);
gboolean tl_binding_matches_event(const TlBinding *binding, const char *name, gint64 id);

/* The field of `layout` that is meant, or NULL. */
const TlField *tl_field_reference_find(const TlFieldReference *reference, const TlLayout *layout);
