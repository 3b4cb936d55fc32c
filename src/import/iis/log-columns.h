/* The columns that a #Fields line of a W3C log names, and the events that its lines become.
 *
 * A field is named after its column, without punctuation, as in the events of Microsoft-Windows-IIS-Logging: csuristem
 * for cs-uri-stem. A value of "-" is left out, so there is a type for each set of columns that have values.
 */
#pragma once

#include "model/sink.h"

typedef struct TlLogColumns TlLogColumns;

/* What the importer needs to know of a line. Texts point into the line, and are NULL where it has none. */
typedef struct {
    const char *date;
    const char *time;
    const char *machine;
    const char *server_address;
    const char *site;
    guint64 duration_ms;
} TlLogLine;

/* `names` follows "#Fields:", and `software` "#Software:". That may be NULL, like `site`, which is added to each event
 * if no column names the site. `types` is lent: it maps layout texts, which it owns, to the catalog's types. NULL if
 * there are no names, or too many. */
TlLogColumns *tl_log_columns_new(const char *names, const char *software, const char *site, TlCatalog *catalog,
                                 GHashTable *types);
void tl_log_columns_free(TlLogColumns *columns);

/* Whether they are those of HTTP.sys's error log. */
gboolean tl_log_columns_are_errors(const TlLogColumns *columns);

/* Splits the line in place, and sets the event's type and payload, which last until the next call. FALSE if the line
 * does not fit the columns. */
gboolean tl_log_columns_read(TlLogColumns *columns, char *text, gsize length, TlLogLine *line, TlEvent *event);
