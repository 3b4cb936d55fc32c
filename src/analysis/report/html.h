/* The pieces of a report. Each appends to `out`. */
#pragma once

#include "analysis/chart.h"
#include "analysis/requests/outline.h"
#include "query/table/table.h"

extern const char tl_html_style[];

/* Escaped, with control characters spelled, and shortened if it is very long. */
void tl_html_append_text(GString *out, const char *text);

/* <tag class="style">text</tag>. `style` may be NULL. The second takes `text`. */
void tl_html_append_element(GString *out, const char *tag, const char *style, const char *text);
void tl_html_take_element(GString *out, const char *tag, const char *style, char *text);

/* An attribute with a space before it, whatever the locale: x="12.5", or with a `unit` x="12.5%". */
void tl_html_append_number(GString *out, const char *name, double value, const char *unit);

/* The first `most` rows, and a note if there are more. */
void tl_html_append_table(GString *out, const TlTable *table, guint most);

/* As SVG whose text has its natural size when it is `width` pixels wide. */
void tl_html_append_chart(GString *out, const TlChart *chart, const char *title, int width);

/* Its verdict, split and waterfall; folded away unless `is_open`. */
void tl_html_append_request(GString *out, const TlOutline *outline, gboolean is_open);
