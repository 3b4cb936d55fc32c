/* Faults in what the user typed. Their errors are TL_ERROR_USAGE and name the box and the place. A function that takes
 * a TlInputPlace, which may be NULL, also says there what to mark. */
#pragma once

#include "base/errors.h"

typedef enum {
    TL_INPUT_NONE, /* the failure has another cause */
    TL_INPUT_TYPE,
    TL_INPUT_PROCESS,
    TL_INPUT_TEXT,
    TL_INPUT_WHERE,
    TL_INPUT_START,
    TL_INPUT_END,
    TL_INPUT_ACTIVITY,
    TL_INPUT_COLUMNS,
    TL_INPUT_SORT,
    TL_INPUT_GROUP,
    TL_INPUT_MEASURE,
    TL_INPUT_FIND,
    TL_INPUT_PATTERN, /* any other regular expression */
} TlInputBox;

/* Starts out zeroed. */
typedef struct {
    TlInputBox box;
    guint start; /* in characters of the box's text, as GtkEditable counts; equal where something is missing */
    guint end;
} TlInputPlace;

/* The whole text of a box, for a parser that works on a part of it. */
typedef struct TlInput {
    TlInputBox box;
    const char *text;
    TlInputPlace *place; /* may be NULL */

    /* If `text` is one word that was taken from another input: faults are then reported at these bytes of that one. */
    const struct TlInput *whole;
    gsize at;
    gsize size;
} TlInput;

/* Fails with "Text Filter, at character 5 of “(abc”: REASON". `at` and `size` are bytes of the input's text. */
gboolean tl_input_fail(const TlInput *input, gsize at, gsize size, GError **error, const char *reason, ...)
    G_GNUC_PRINTF(5, 6);

/* Fails unless the text is valid UTF-8. */
gboolean tl_input_check_encoding(const TlInput *input, GError **error);

/* The ASCII character that a typographic quote, dash or space stands for. ASCII gives itself, and anything else \0. */
char tl_input_get_ascii_form(gunichar character);

/* The bytes of white space, no-break spaces included, that `text` starts with. */
gsize tl_input_measure_space(const char *text);

/* Whether `text` is NULL or only white space. */
gboolean tl_input_is_blank(const char *text);

/* Whether `text` starts with a plain or typographic quote. */
gboolean tl_input_is_quote(const char *text);

/* Reads the quoted text that starts at `*at` and steps over it. A backslash before the quote or a backslash is an
 * escape. So are \n, \r and \t, unless the text is a Windows path. Any other backslash stays, so that a regular
 * expression needs no doubling. `verbatim`, which may be NULL, gets a copy of all that stood between the quotes. */
char *tl_input_read_quoted(const TlInput *input, gsize *at, char **verbatim, GError **error);

/* The same for a name: quoted, one of the built-in columns whose names hold a space, or all up to white space, "::"
 * or one of `stops`. It may be empty. */
char *tl_input_read_name(const TlInput *input, gsize *at, const char *stops, GError **error);

/* 1240, 1,240, -12.5, 1e6 or 0x4d8, and nothing else. Integers of 64 bits are exact. */
gboolean tl_input_parse_number(const char *text, long double *number);

/* Text in quotes; and a name as it must be typed, quoted only if need be. */
void tl_input_append_quoted(GString *out, const char *text);
void tl_input_append_name(GString *out, const char *name);
