#include "query/table/table-output.h"

#include "base/hash.h"
#include "base/text.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define FLUSH_SIZE (64 << 10)
#define SAMPLE_ROWS 1000
#define SAMPLE_SIZE (4 << 20)
#define MAX_WIDTH 100 /* a wider cell pushes the rest of its own row along, not every row */
#define GAP 2
#define REMEMBERED_CELLS 256
#define COPY_SIZE 32

typedef struct {
    char *label; /* the title, the CSV heading or the JSON key with its colon */
    gboolean shown;
    gboolean optional;
    gboolean right;
    gboolean any_kind;
    gsize width;
} Column;

/* A stretch of the template's text, and then the cell of a column. */
typedef struct {
    gsize size;
    guint column; /* the last step has none */
} Step;

/* What all the rows of a batch have in common: separators, keys, and the cells that are the same in each. */
typedef struct {
    GString *text;
    Step *steps;
    guint n_cells;
} Template;

/* A formatted row of a table is not aligned yet: each cell ends in a tab and the row in a line break, neither of which
 * can occur in a cell. */
struct TlTableOutput {
    int fd;
    char *name;
    TlFormat format;
    gboolean terminal;
    Column *columns;
    guint n_columns;
    Template template; /* for single rows, like the next two */
    const TlCell **row_cells;
    GString *row;
    GString *sample; /* a table's first rows; NULL once the widths are settled */
    guint n_sampled;
    GString *pending;
};

/* Where a cell was formatted earlier in the same buffer. */
typedef struct {
    const char *text;
    gsize start;
    gsize size;
} Formatted;

gboolean tl_format_parse(const char *name, TlFormat *format)
{
    static const char *const names[] = {
        [TL_FORMAT_TABLE] = "table", [TL_FORMAT_CSV] = "csv", [TL_FORMAT_JSONL] = "jsonl"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *format = i;
            return TRUE;
        }
    }
    return FALSE;
}

gboolean tl_output_write(int fd, const char *name, const char *data, gsize size, GError **error)
{
    for (gsize done = 0; done < size;) {
        gssize count = write(fd, data + done, size - done);
        if (count >= 0) {
            done += (gsize)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno == EPIPE) {
            g_set_error(error, G_IO_ERROR, G_IO_ERROR_BROKEN_PIPE, _("Nothing reads %s any more"), name);
            return FALSE;
        } else if (errno != EINTR) {
            return tl_fail_errno(error, _("Cannot write %s"), name);
        }
    }
    return TRUE;
}

static void append_csv_text(const TlTableOutput *output, GString *out, const char *text)
{
    g_autoptr(GString) visible = output->terminal ? g_string_new(NULL) : NULL;
    if (visible != NULL) {
        tl_text_append_visible(visible, text, -1);
        text = visible->str;
    }
    /* Semicolons and tabs separate cells in some locales. An empty text is quoted to tell it from null. */
    gsize plain = strcspn(text, "\",;\t\r\n"), size = plain + strlen(text + plain);
    gboolean quoted = size == 0 || plain < size;
    char *to = tl_text_reserve(out, 2 * size + 4);
    if (quoted)
        *to++ = '"';
    if (tl_text_is_formula(text))
        *to++ = '\'';
    to = mempcpy(to, text, plain);
    for (gsize at = plain; at < size; at++) {
        char byte = text[at];
        to[0] = byte;
        to[1] = '"'; /* kept only after a quote. A branch would be slower, since quotes are frequent and irregular */
        to += 1 + (byte == '"');
    }
    if (quoted)
        *to++ = '"';
    tl_text_set_end(out, to);
}

/* Formats the cell in place, since few need quotes or a guard. */
static void append_csv_cell(const TlTableOutput *output, GString *out, const TlCell *cell)
{
    gsize start = out->len;
    if (cell->kind == TL_CELL_TEXT || cell->kind == TL_CELL_JSON) {
        append_csv_text(output, out, cell->text);
        return;
    }
    (cell->as_recorded && cell->kind != TL_CELL_MS ? tl_cell_append_plain : tl_cell_append_exact)(out, cell);
    if (cell->kind == TL_CELL_LIST ||
        (cell->field != NULL && (cell->field->map != NULL || cell->kind == TL_CELL_REAL))) {
        g_autofree char *text = g_strdup(out->str + start);
        append_csv_text(output, g_string_truncate(out, start), text);
    }
}

static void append_table_cell(GString *out, const TlCell *cell)
{
    if (tl_cell_holds_text(cell)) {
        tl_text_append_visible(out, cell->text, -1);
    } else if (cell->kind == TL_CELL_LIST || (cell->field != NULL && cell->field->map != NULL)) {
        g_autoptr(GString) text = g_string_new(NULL);
        tl_cell_append_text(text, cell);
        tl_text_append_visible(out, text->str, -1);
    } else {
        tl_cell_append_text(out, cell);
    }
}

/* Copies whole pieces of COPY_SIZE bytes, which needs no call. That many bytes after the text must be readable. */
static inline void append_in_pieces(GString *out, const GString *from, gsize start, gsize size)
{
    char *to = tl_text_reserve(out, size + COPY_SIZE), piece[COPY_SIZE];
    const char *text = from->str + start; /* only now, since `from` may be `out` */
    for (gsize at = 0; at < size; at += COPY_SIZE)
        memcpy(to + at, memcpy(piece, text + at, COPY_SIZE), COPY_SIZE);
    tl_text_set_end(out, to + size);
}

/* Text that has the same address as in an earlier row is copied from there, with its quotes and escapes. */
static inline void append_cell(const TlTableOutput *output, GString *out, const TlCell *cell, Formatted *remembered)
{
    Formatted *earlier = remembered != NULL && cell->kind == TL_CELL_TEXT && cell->forms == NULL
                             ? &remembered[tl_hash_mix(0, cell->count) % REMEMBERED_CELLS]
                             : NULL;
    gsize start = out->len;
    if (earlier != NULL && earlier->text == cell->text) {
        append_in_pieces(out, out, earlier->start, earlier->size);
        return;
    }
    if (cell->kind == TL_CELL_INTEGER && cell->field == NULL)
        tl_text_append_int(out, cell->integer);
    else if (cell->kind == TL_CELL_NULL)
        tl_text_append(out, "null", output->format == TL_FORMAT_JSONL ? strlen("null") : 0);
    else if (output->format == TL_FORMAT_JSONL)
        tl_cell_append_json(out, cell);
    else if (output->format == TL_FORMAT_CSV)
        append_csv_cell(output, out, cell);
    else
        append_table_cell(out, cell);
    if (earlier != NULL)
        *earlier = (Formatted){cell->text, start, out->len - start};
}

/* An optional key is written with its value, since it is left out where that is null. */
static inline void append_keyed_cell(const TlTableOutput *output, GString *out, const Column *column,
                                     const TlCell *cell, Formatted *remembered)
{
    if (column->optional && cell->kind == TL_CELL_NULL)
        return;
    append_cell(output, column->optional ? g_string_append(out, column->label) : out, cell, remembered);
}

static gboolean are_all_identical(const TlCell *cells, guint count)
{
    for (guint i = 1; i < count; i++)
        if (!tl_cell_is_identical(&cells[i], &cells[0]))
            return FALSE;
    return TRUE;
}

/* `columns` is NULL for a template that serves any row. */
static Template make_template(const TlTableOutput *output, const TlCell *const *columns, guint n_rows)
{
    static const char *const endings[] = {
        [TL_FORMAT_TABLE] = "\n", [TL_FORMAT_CSV] = "\r\n", [TL_FORMAT_JSONL] = "}\n"};
    GString *text = g_string_new(output->format == TL_FORMAT_JSONL ? "{" : "");
    Template template = {text, g_new(Step, output->n_columns + 1)};
    gsize start = 0;
    for (guint i = 0; i < output->n_columns; i++) {
        const Column *column = &output->columns[i];
        if (output->format == TL_FORMAT_TABLE && !column->shown)
            continue;
        if (output->format == TL_FORMAT_JSONL && !column->optional)
            g_string_append(text, column->label);
        else if (output->format == TL_FORMAT_CSV && i > 0)
            g_string_append_c(text, ',');
        if (columns != NULL && are_all_identical(columns[i], n_rows)) {
            append_keyed_cell(output, text, column, columns[i], NULL);
        } else {
            template.steps[template.n_cells++] = (Step){text->len - start, i};
            start = text->len;
        }
        if (output->format == TL_FORMAT_TABLE)
            g_string_append_c(text, '\t');
    }
    template.steps[template.n_cells].size = g_string_append(text, endings[output->format])->len - start;
    tl_text_reserve(text, COPY_SIZE);
    return template;
}

static void clear_template(Template *template)
{
    g_string_free(template->text, TRUE);
    g_free(template->steps);
}

static inline void format_row(const TlTableOutput *output, const Template *template, GString *out,
                              const TlCell *const *columns, guint row, Formatted *remembered)
{
    gsize start = out->len, at = 0;
    const Step *step = template->steps;
    for (const Step *last = step + template->n_cells; step != last; at += step++->size) {
        append_in_pieces(out, template->text, at, step->size);
        append_keyed_cell(output, out, &output->columns[step->column], &columns[step->column][row], remembered);
    }
    append_in_pieces(out, template->text, at, step->size);
    if (output->format == TL_FORMAT_CSV && out->len - start == strlen("\r\n"))
        g_string_insert(out, (gssize)start, "\"\""); /* readers skip an empty line */
}

void tl_table_output_format_rows(const TlTableOutput *output, GString *rows, const TlCell *const *columns, guint n_rows,
                                 gsize *ends)
{
    Formatted remembered[REMEMBERED_CELLS] = {0};
    Template template = make_template(output, n_rows > 0 ? columns : NULL, n_rows);
    for (guint row = 0; row < n_rows; row++) {
        format_row(output, &template, rows, columns, row, remembered);
        if (ends != NULL)
            ends[row] = rows->len;
    }
    clear_template(&template);
}

static char *dup_label(const TlTableOutput *output, const TlTableColumn *column, guint index)
{
    GString *label = g_string_new(index > 0 && output->format != TL_FORMAT_TABLE ? "," : "");
    if (output->format == TL_FORMAT_TABLE) {
        tl_text_append_visible(label, tl_table_column_get_title(column), -1);
    } else if (output->format == TL_FORMAT_CSV) {
        append_csv_text(output, label, column->key);
    } else {
        tl_text_append_json(label, column->key, -1);
        g_string_append_c(label, ':');
    }
    return g_string_free(label, FALSE);
}

static void add_heading(TlTableOutput *output)
{
    if (output->format == TL_FORMAT_CSV) {
        for (guint i = 0; i < output->n_columns; i++)
            g_string_append(output->pending, output->columns[i].label);
        g_string_append(output->pending, "\r\n");
    } else if (output->format == TL_FORMAT_TABLE) {
        output->sample = g_string_new(NULL);
        for (guint i = 0; i < output->n_columns; i++)
            if (output->columns[i].shown)
                g_string_append_printf(output->sample, "%s\t", output->columns[i].label);
        g_string_append_c(output->sample, '\n');
    }
}

TlTableOutput *tl_table_output_new(int fd, const char *name, TlFormat format, const TlTableColumn *columns,
                                   guint n_columns)
{
    TlTableOutput *output = g_new(TlTableOutput, 1);
    *output = (TlTableOutput){
        .fd = fd,
        .name = g_strdup(name),
        .format = format,
        .terminal = isatty(fd),
        .columns = g_new(Column, n_columns),
        .n_columns = n_columns,
        .row_cells = g_new(const TlCell *, n_columns),
        .row = g_string_new(NULL),
        .pending = g_string_new(NULL),
    };
    for (guint i = 0; i < n_columns; i++) {
        output->columns[i] = (Column){
            .label = dup_label(output, &columns[i], i),
            .shown = !columns[i].hidden,
            .optional = columns[i].optional && i > 0 && format == TL_FORMAT_JSONL,
            .right = tl_cell_kind_is_numeric(columns[i].kind),
            .any_kind = columns[i].kind == TL_CELL_NULL,
        };
    }
    output->template = make_template(output, NULL, 0);
    add_heading(output);
    return output;
}

void tl_table_output_free(TlTableOutput *output)
{
    for (guint i = 0; i < output->n_columns; i++)
        g_free(output->columns[i].label);
    g_free(output->columns);
    g_free(output->name);
    clear_template(&output->template);
    g_free(output->row_cells);
    g_string_free(output->row, TRUE);
    g_string_free(output->pending, TRUE);
    if (output->sample != NULL)
        g_string_free(output->sample, TRUE);
    g_free(output);
}

/* In terminal cells. */
static gsize get_width(const char *text, const char *end)
{
    gsize width = 0;
    for (; text < end; text = g_utf8_next_char(text)) {
        gunichar c = (guchar)*text < 0x80 ? 0 : g_utf8_get_char(text);
        width += c == 0 ? 1 : g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
    }
    return width;
}

static void append_blanks(GString *out, gsize count)
{
    gsize start = out->len;
    memset(g_string_set_size(out, start + count)->str + start, ' ', count);
}

/* Blanks are written only when text follows them, so that no line ends in any. */
static void align_rows(TlTableOutput *output, const char *at)
{
    for (; *at != '\0'; at++) {
        gsize n_blanks = 0;
        for (guint i = 0; i < output->n_columns; i++) {
            const Column *column = &output->columns[i];
            if (!column->shown)
                continue;
            const char *end = strchr(at, '\t');
            gsize width = get_width(at, end);
            gsize spare = column->width - MIN(column->width, width);
            n_blanks += column->right ? spare : 0;
            if (end > at) {
                append_blanks(output->pending, n_blanks);
                g_string_append_len(output->pending, at, end - at);
                n_blanks = 0;
            }
            n_blanks += GAP + (column->right ? 0 : spare);
            at = end + 1;
        }
        g_string_append_c(output->pending, '\n');
    }
}

static void measure_column(Column *column, const char *text, const char *end, gboolean heading)
{
    gsize width = get_width(text, end);
    column->width = MAX(column->width, MIN(width, MAX_WIDTH));
    if (column->any_kind)
        column->right = heading || (column->right && text + strspn(text, "0123456789,.-") == end);
}

static void settle_widths(TlTableOutput *output)
{
    g_autoptr(GString) sample = g_steal_pointer(&output->sample);
    gboolean heading = TRUE;
    for (const char *at = sample->str; *at != '\0'; at++, heading = FALSE) {
        for (guint i = 0; i < output->n_columns; i++) {
            if (output->columns[i].shown) {
                const char *end = strchr(at, '\t');
                measure_column(&output->columns[i], at, end, heading);
                at = end + 1;
            }
        }
    }
    align_rows(output, sample->str);
}

static gboolean flush(TlTableOutput *output, GError **error)
{
    gboolean ok = tl_output_write(output->fd, output->name, output->pending->str, output->pending->len, error);
    g_string_truncate(output->pending, 0);
    return ok;
}

gboolean tl_table_output_add_formatted(TlTableOutput *output, const GString *rows, GError **error)
{
    if (output->sample != NULL) {
        g_string_append_len(output->sample, rows->str, (gssize)rows->len);
        for (const char *at = rows->str; (at = strchr(at, '\n')) != NULL; at++)
            output->n_sampled++;
        if (output->n_sampled >= SAMPLE_ROWS || output->sample->len >= SAMPLE_SIZE)
            settle_widths(output);
    } else if (output->format == TL_FORMAT_TABLE) {
        align_rows(output, rows->str);
    } else if (rows->len >= FLUSH_SIZE) {
        return flush(output, error) && tl_output_write(output->fd, output->name, rows->str, rows->len, error);
    } else {
        g_string_append_len(output->pending, rows->str, (gssize)rows->len);
    }
    return output->pending->len < FLUSH_SIZE || flush(output, error);
}

gboolean tl_table_output_add_row(TlTableOutput *output, const TlCell *cells, GError **error)
{
    for (guint i = 0; i < output->n_columns; i++)
        output->row_cells[i] = &cells[i];
    format_row(output, &output->template, g_string_truncate(output->row, 0), output->row_cells, 0, NULL);
    return tl_table_output_add_formatted(output, output->row, error);
}

gboolean tl_table_output_finish(TlTableOutput *output, GError **error)
{
    if (output->sample != NULL)
        settle_widths(output);
    return flush(output, error);
}

gboolean tl_table_write_rows(const TlTable *table, const guint32 *rows, guint n_rows, int fd, const char *name,
                             TlFormat format, const TlTask *task, GError **error)
{
    guint n_columns = tl_table_get_n_columns(table);
    g_autoptr(TlTableOutput) output = tl_table_output_new(fd, name, format, tl_table_get_columns(table), n_columns);
    g_autofree TlCell *cells = g_new(TlCell, n_columns);
    for (guint row = 0; row < n_rows; row++) {
        for (guint i = 0; i < n_columns; i++)
            cells[i] = tl_table_get_cell(table, rows != NULL ? rows[row] : row, i);
        if ((row % 1024 == 0 && !tl_task_step(task, row, n_rows, error)) ||
            !tl_table_output_add_row(output, cells, error))
            return FALSE;
    }
    return tl_table_output_finish(output, error);
}

gboolean tl_table_write(const TlTable *table, int fd, const char *name, TlFormat format, const TlTask *task,
                        GError **error)
{
    return tl_table_write_rows(table, NULL, tl_table_get_n_rows(table), fd, name, format, task, error);
}
