/* The cells of PerfMon's text logs: counter paths, and dates and numbers as any locale writes them. */
#pragma once

#include "import/perfmon/values.h"

/* Splits a line in place, and fills `cells` with pointers into it. FALSE if a quote is out of place or never closed:
 * the cells before that one are still given. */
gboolean tl_csv_split(char *line, char delimiter, GPtrArray *cells);

/* Splits \\MACHINE\OBJECT(INSTANCE)\COUNTER in place. FALSE if the text is no such path. */
gboolean tl_csv_parse_path(char *text, TlPerfmonPath *path);

typedef enum {
    TL_MONTH_FIRST,
    TL_DAY_FIRST,
    TL_N_DATE_ORDERS,
} TlDateOrder;

/* The local date and time, as ns from 1970, in either order of day and month; TL_NO_TIME where there is no such date.
 * The two are equal if the text leaves no doubt. FALSE if neither is a date. */
gboolean tl_csv_parse_time(const char *text, gint64 times[TL_N_DATE_ORDERS]);

/* Removes the spaces and apostrophes with which a spreadsheet groups digits in some locales. */
void tl_csv_remove_group_spaces(char *text);

/* The decimal mark that the number must have, or 0 if it has none or could be read both ways, like 1,234. */
char tl_csv_find_decimal_mark(const char *text);

/* Changes the text. The other of point and comma may group the digits. NAN if it is no number. */
double tl_csv_parse_number(char *text, char decimal_mark);
