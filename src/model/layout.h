/* A layout: the name of an event and the table of its fields. docs/layouts.md gives the text form.
 *
 * Layouts are made only by parsing that text (model/schemas.h), so each has passed the same checks: nesting and
 * size are bounded, and a length or count names an earlier integer field. They are read-only.
 */
#pragma once

#include "base/guid.h"

typedef enum {
    TL_FIELD_I8,
    TL_FIELD_I16,
    TL_FIELD_I32,
    TL_FIELD_I64,
    TL_FIELD_U8,
    TL_FIELD_U16,
    TL_FIELD_U32,
    TL_FIELD_U64,
    TL_FIELD_VARINT,
    TL_FIELD_VARUINT,
    TL_FIELD_SIZE,
    TL_FIELD_PORT,
    TL_FIELD_PTR,
    TL_FIELD_BOOL8,
    TL_FIELD_BOOL32,
    TL_FIELD_F32,
    TL_FIELD_F64,
    TL_FIELD_DECIMAL,
    TL_FIELD_CHAR8,
    TL_FIELD_CHAR16,
    TL_FIELD_ASTR,
    TL_FIELD_WSTR,
    TL_FIELD_ASTR16,
    TL_FIELD_WSTR16,
    TL_FIELD_BIN,
    TL_FIELD_BIN16,
    TL_FIELD_GUID,
    TL_FIELD_FILETIME,
    TL_FIELD_SYSTEMTIME,
    TL_FIELD_SID,
    TL_FIELD_TOKENSID,
    TL_FIELD_IPV4,
    TL_FIELD_IPV6,
    TL_FIELD_SOCKADDR,
    TL_FIELD_PAD,
    TL_FIELD_STRUCT,
} TlFieldType;

typedef enum {
    TL_STYLE_PLAIN,
    TL_STYLE_HEX,
    TL_STYLE_HRESULT,
    TL_STYLE_NTSTATUS,
    TL_STYLE_WINERROR,
    TL_STYLE_TIMEDELTA,
    TL_STYLE_WAITTIME, /* a date if positive, and else a time from now */
} TlFieldStyle;

typedef enum {
    TL_EXTENT_NONE,
    TL_EXTENT_FIXED,
    TL_EXTENT_FIELD,
    TL_EXTENT_REST,
    TL_EXTENT_U16,
    TL_EXTENT_U32,
    TL_EXTENT_LOC,
    TL_EXTENT_REL,
} TlExtentKind;

typedef struct TlField TlField;

/* A length or a count. */
typedef struct {
    TlExtentKind kind;
    guint32 number;       /* of FIXED; for FIELD, that field's slot */
    const TlField *field; /* of FIELD */
} TlExtent;

typedef struct {
    guint64 value;
    const char *label;
} TlMapEntry;

typedef struct {
    const char *name;
    gboolean bits;
    guint n_entries;
    const TlMapEntry *entries;
} TlValueMap;

struct TlField {
    const char *name; /* unique among its siblings: a repeated one gets _2, _3 */
    TlFieldType type;
    TlFieldStyle style;
    TlExtent length;
    TlExtent count;        /* NONE unless it is an array */
    const TlValueMap *map; /* or NULL */
    guint n_members;       /* of a struct */
    const TlField *members;
    guint slot; /* 1 and up if a later field takes its length or count from this one */
};

/* What an event's number is. */
typedef enum {
    TL_KEY_ID,      /* manifest, EventSource and perf events */
    TL_KEY_OPCODE,  /* kernel and classic ETW records */
    TL_KEY_MESSAGE, /* WPP */
} TlKeyKind;

/* The number of a layout that is found by its name, because its provider gives out ids at run time. No id is as high.
 */
static inline guint32 tl_layout_number_from_name(const char *name)
{
    return g_str_hash(name) | 1U << 31;
}

#define TL_OPCODE_START 1
#define TL_OPCODE_STOP 2

typedef struct {
    TlKeyKind kind;
    TlGuid guid; /* may be none */
    const char *provider;
    guint32 number;
    guint32 version;
    const char *name;    /* Task[/Opcode] */
    gint32 opcode;       /* -1 if not known */
    const char *message; /* or NULL, like the four of WPP below */
    const char *source;
    const char *function;
    const char *level;
    const char *flags;
    guint n_fields;
    const TlField *fields;
    guint n_slots;
} TlLayout;

/* The field at `path`: a name, or names joined by dots to reach into structs. Letter case matters only where it
 * tells two fields apart. NULL if there is none or `layout` is NULL. */
const TlField *tl_layout_find_field(const TlLayout *layout, const char *path);

/* The value that has this name, in any case. `map` may be NULL. */
gboolean tl_value_map_find(const TlValueMap *map, const char *label, guint64 *value);

/* Whether its values are numbers (pointers and booleans too), leaving aside that it may be an array. */
gboolean tl_field_is_numeric(const TlField *field);

/* How badly it suits events of `version`: 0 if it is for that one, more for older layouts, and most for newer ones. */
guint64 tl_layout_get_distance(const TlLayout *layout, guint32 version);

/* Appends text that defines this layout, with its provider and maps. */
void tl_layout_print(const TlLayout *layout, GString *out);

/* For translators that write layout text: a name or value, quoted if it must be; and the word for a type or style. */
void tl_layout_append_word(GString *out, const char *word);
const char *tl_field_type_get_word(TlFieldType type);
const char *tl_field_style_get_word(TlFieldStyle style);
