/* One value of a table. Events and analyses share this type, so that they are filtered, sorted and written alike. */
#pragma once

#include "base/timestamp.h"
#include "model/record.h"

#include <stdbool.h>

typedef enum {
    TL_CELL_NULL,    /* not known. As the kind of a column: its cells may be of any kind */
    TL_CELL_TEXT,    /* `text`: valid UTF-8, which may hold control characters */
    TL_CELL_INTEGER, /* `integer`: an id or a code, shown as 1240 */
    TL_CELL_COUNT,   /* `count`: an amount, shown as 1,240 */
    TL_CELL_REAL,    /* `real` */
    TL_CELL_MS,      /* `integer`: a time or a duration in ns, shown and exported as ms */
    TL_CELL_BOOLEAN, /* `integer` */
    TL_CELL_LIST,    /* `list`: texts, ending in NULL */
    TL_CELL_JSON,    /* `text`: one JSON value, nested as it is in JSON lines and text elsewhere */
    TL_CELL_DATE,    /* `integer`: ns from 1970, shown in `zone` */
} TlCellKind;

typedef struct TlCell TlCell;

/* The other forms of the few payload values that have any. Each may be NULL. */
typedef struct {
    const char *digits;      /* of a decimal number, which `real` only approximates */
    const char *json;        /* of an array, a struct or a decimal number */
    const char *device_path; /* a path as it is stored, where `text` has the drive letter */
    const TlCell *elements;  /* of an array, which a query may match one by one */
    guint n_elements;
} TlCellForms;

struct TlCell {
    TlCellKind kind;
    gint16 zone;      /* minutes east of UTC */
    bool as_recorded; /* shown as events are: without separators or rounding, and as true or false */
    union {
        gint64 integer;
        guint64 count;
        double real;
        const char *text;
        const char *const *list;
    };
    const TlField *field;     /* the payload field that a number came from, which may show it in hex or by name */
    const TlCellForms *forms; /* or NULL */
};

static inline TlCell tl_cell_null(void)
{
    return (TlCell){.kind = TL_CELL_NULL};
}

/* Null for NULL. */
static inline TlCell tl_cell_text(const char *text)
{
    return (TlCell){.kind = text != NULL ? TL_CELL_TEXT : TL_CELL_NULL, .text = text};
}

static inline TlCell tl_cell_integer(gint64 value)
{
    return (TlCell){.kind = TL_CELL_INTEGER, .integer = value};
}

/* Null for the catalog's -1. */
static inline TlCell tl_cell_id(gint64 id)
{
    return id != -1 ? tl_cell_integer(id) : tl_cell_null();
}

static inline TlCell tl_cell_count(guint64 value)
{
    return (TlCell){.kind = TL_CELL_COUNT, .count = value};
}

static inline TlCell tl_cell_real(double value)
{
    return (TlCell){.kind = TL_CELL_REAL, .real = value};
}

/* Null for TL_NO_TIME. */
static inline TlCell tl_cell_ms(gint64 ns)
{
    return (TlCell){.kind = ns != TL_NO_TIME ? TL_CELL_MS : TL_CELL_NULL, .integer = ns};
}

static inline TlCell tl_cell_boolean(gboolean value)
{
    return (TlCell){.kind = TL_CELL_BOOLEAN, .integer = value != FALSE};
}

/* NULL is the empty list. */
static inline TlCell tl_cell_list(const char *const *list)
{
    static const char *const empty[] = {NULL};
    return (TlCell){.kind = TL_CELL_LIST, .list = list != NULL ? list : empty};
}

static inline TlCell tl_cell_json(const char *json)
{
    return (TlCell){.kind = json != NULL ? TL_CELL_JSON : TL_CELL_NULL, .text = json};
}

static inline gboolean tl_cell_kind_is_numeric(TlCellKind kind)
{
    return kind >= TL_CELL_INTEGER && kind <= TL_CELL_MS;
}

static inline gboolean tl_cell_holds_text(const TlCell *cell)
{
    return cell->kind == TL_CELL_TEXT || cell->kind == TL_CELL_JSON;
}

/* Quick, and FALSE for equal texts at different addresses. */
static inline gboolean tl_cell_is_identical(const TlCell *a, const TlCell *b)
{
    return a->kind == b->kind && a->count == b->count && a->field == b->field && a->forms == b->forms &&
           a->zone == b->zone && a->as_recorded == b->as_recorded;
}

/* Whether it is an address or a mask. */
static inline gboolean tl_cell_is_hex(const TlCell *cell)
{
    return cell->field != NULL && (cell->field->type == TL_FIELD_PTR || cell->field->style == TL_STYLE_HEX);
}

/* FALSE for null, text and dates. Every 64-bit integer is exact, and a time is in nanoseconds. */
static inline gboolean tl_cell_get_number(const TlCell *cell, long double *number)
{
    if (cell->kind < TL_CELL_INTEGER || cell->kind > TL_CELL_BOOLEAN)
        return FALSE;
    *number = cell->kind == TL_CELL_REAL    ? (long double)cell->real
              : cell->kind == TL_CELL_COUNT ? (long double)cell->count
                                            : (long double)cell->integer;
    return TRUE;
}

/* `value` may be NULL. Text is made in `scratch`, which is emptied first. The cell has no `forms`. */
TlCell tl_cell_from_value(const TlValue *value, GString *scratch);

/* For people: 1,240 and 12.346, and nothing for null. Control characters stay as they are. */
void tl_cell_append_text(GString *out, const TlCell *cell);

/* As events are shown and searched: no separators, enumerations by name, and times with three decimals. */
void tl_cell_append_plain(GString *out, const TlCell *cell);

/* For programs: every digit, no separators, and numbers for enumerations. A list is a JSON array. */
void tl_cell_append_exact(GString *out, const TlCell *cell);
void tl_cell_append_json(GString *out, const TlCell *cell);

/* The name of a value of an enumeration. FALSE if it has none. */
gboolean tl_cell_append_label(GString *out, const TlCell *cell);

/* The query that holds for just the rows whose column `name` has this value. */
void tl_cell_append_query(GString *out, const TlCell *cell, const char *name);

/* Numbers by value, whatever their kinds. Null equals null. */
gboolean tl_cell_equal(const TlCell *a, const TlCell *b);
