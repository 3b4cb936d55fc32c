#include "collect/dotnet/assembly.h"

#include "base/cursor.h"
#include "base/files.h"
#include "base/text.h"

#define HEADERS_SIZE 1024
#define MAX_METADATA (32 << 20)
#define MAX_PROPERTIES 8 /* of an EventSource attribute, which has three */
#define MAX_NAME_BYTES 256
#define MAX_DECLARED 4096
#define CLI_DIRECTORY 14
#define PE32_PLUS 0x20b
#define METADATA_MAGIC 0x424a5342
#define N_TABLES 64
#define TABLE(number) ((guint64)1 << (number))

enum {
    TYPE_REF = 0x01,
    MEMBER_REF = 0x0a,
    CUSTOM_ATTRIBUTE = 0x0c,
};

/* The columns of the tables up to the one wanted. A digit is a size, s, g and b are places in the heaps, and a capital
 * is a kind of reference. */
static const char *const table_columns[] = {"2sggg", "Rss", "4ssDFM", "F",   "2sb", "M",  "422sbP",
                                            "P",     "22s", "TD",     "Qsb", "2Cb", "AKb"};

static const struct {
    char letter;
    guint tag_bits;
    guint64 tables;
} references[] = {
    {'T', 0, TABLE(0x02)},
    {'F', 0, TABLE(0x04)},
    {'M', 0, TABLE(0x06)},
    {'P', 0, TABLE(0x08)},
    {'R', 2, TABLE(0x00) | TABLE(0x01) | TABLE(0x1a) | TABLE(0x23)},
    {'D', 2, TABLE(0x01) | TABLE(0x02) | TABLE(0x1b)},
    {'Q', 3, TABLE(0x01) | TABLE(0x02) | TABLE(0x06) | TABLE(0x1a) | TABLE(0x1b)},
    {'C', 2, TABLE(0x04) | TABLE(0x08) | TABLE(0x17)},
    {'K', 3, TABLE(0x06) | TABLE(0x0a)},
    {'A', 5, 0x1dc90c924757}, /* the 22 tables whose rows can have attributes */
};

typedef struct {
    TlCursor tables, strings, blobs, user_strings;
    guint wide_heaps;
    guint32 n_rows[N_TABLES];
} Metadata;

static guint64 find_offset(TlCursor sections, guint32 address)
{
    while (tl_cursor_take(&sections, 12) != NULL) {
        guint32 start = tl_cursor_u32(&sections), size = tl_cursor_u32(&sections), offset = tl_cursor_u32(&sections);
        if (address - start < size)
            return (guint64)offset + (address - start);
        tl_cursor_take(&sections, 16);
    }
    return 0;
}

static GBytes *read_metadata(int fd)
{
    guint8 headers[HEADERS_SIZE], cli_header[16];
    if (!tl_file_read_at(fd, headers, sizeof headers, 0) || memcmp(headers, "MZ", 2) != 0)
        return NULL;
    TlCursor file = tl_cursor(headers, sizeof headers), link = tl_cursor(headers + 0x3c, 4);
    tl_cursor_take(&file, (guint64)tl_cursor_u32(&link) + 20);
    guint optional_size = tl_cursor_u32(&file) & 0xffff;
    TlCursor optional = tl_cursor_sub(&file, optional_size);
    tl_cursor_take(&optional, (tl_cursor_u16(&optional) == PE32_PLUS ? 110 : 94) + 8 * CLI_DIRECTORY);
    guint64 offset = find_offset(file, tl_cursor_u32(&optional));
    if (offset == 0 || !tl_file_read_at(fd, cli_header, sizeof cli_header, offset))
        return NULL;
    TlCursor directory = tl_cursor(cli_header + 8, 8);
    offset = find_offset(file, tl_cursor_u32(&directory));
    guint32 size = tl_cursor_u32(&directory);
    g_autofree guint8 *data = offset != 0 && size <= MAX_METADATA ? g_malloc(size) : NULL;
    return data != NULL && tl_file_read_at(fd, data, size, offset) ? g_bytes_new_take(g_steal_pointer(&data), size)
                                                                   : NULL;
}

static TlCursor skip(TlCursor cursor, guint64 size)
{
    tl_cursor_take(&cursor, size);
    return cursor;
}

static gboolean find_streams(Metadata *metadata, GBytes *bytes)
{
    TlCursor whole = tl_cursor(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)), root = whole;
    metadata->tables = metadata->strings = metadata->blobs = metadata->user_strings = tl_cursor(NULL, 0);
    if (tl_cursor_u32(&root) != METADATA_MAGIC)
        return FALSE;
    tl_cursor_take(&root, 8);
    tl_cursor_take(&root, (guint64)tl_cursor_u32(&root) + 2);
    for (guint count = tl_cursor_u16(&root); count > 0 && !root.failed; count--) {
        TlCursor rest = skip(whole, tl_cursor_u32(&root)), stream = tl_cursor_sub(&rest, tl_cursor_u32(&root));
        g_autofree char *name = tl_cursor_dup_astr(&root);
        tl_cursor_take(&root, 3 - strlen(name) % 4);
        if (g_str_equal(name, "#~"))
            metadata->tables = stream;
        else if (g_str_equal(name, "#Strings"))
            metadata->strings = stream;
        else if (g_str_equal(name, "#Blob"))
            metadata->blobs = stream;
        else if (g_str_equal(name, "#US"))
            metadata->user_strings = stream;
    }
    TlCursor *tables = &metadata->tables;
    metadata->wide_heaps = (guint)(tl_cursor_u64(tables) >> 48 & 0xff);
    guint64 present = tl_cursor_u64(tables);
    tl_cursor_take(tables, 8);
    for (guint i = 0; i < N_TABLES; i++)
        metadata->n_rows[i] = (present & TABLE(i)) != 0 ? tl_cursor_u32(tables) : 0;
    return !tables->failed;
}

static guint get_column_size(const Metadata *metadata, char letter)
{
    static const char heaps[] = "sgb";
    if (g_ascii_isdigit(letter))
        return (guint)(letter - '0');
    if (g_ascii_islower(letter))
        return (metadata->wide_heaps >> (strchr(heaps, letter) - heaps) & 1) != 0 ? 4 : 2;
    guint kind = 0;
    while (references[kind].letter != letter)
        kind++;
    for (guint i = 0; i < N_TABLES; i++)
        if ((references[kind].tables & TABLE(i)) != 0 && metadata->n_rows[i] >> (16 - references[kind].tag_bits) != 0)
            return 4;
    return 2;
}

/* One of the three-column tables that are read. */
typedef struct {
    TlCursor rows;
    guint sizes[3];
} Table;

static Table find_table(const Metadata *metadata, guint number)
{
    TlCursor rest = metadata->tables;
    Table table = {0};
    for (guint i = 0; i <= number; i++) {
        guint64 row_size = 0;
        for (const char *letter = table_columns[i]; *letter != '\0'; letter++)
            row_size += get_column_size(metadata, *letter);
        table.rows = tl_cursor_sub(&rest, row_size * metadata->n_rows[i]);
    }
    for (guint i = 0; i < 3; i++)
        table.sizes[i] = get_column_size(metadata, table_columns[number][i]);
    return table;
}

/* Rows count from 1. 0 for one that is not there. */
static guint32 get_cell(const Table *table, guint32 row, guint column)
{
    guint64 offset = (guint64)(row - 1) * (table->sizes[0] + table->sizes[1] + table->sizes[2]);
    for (guint i = 0; i < column; i++)
        offset += table->sizes[i];
    TlCursor cell = skip(table->rows, offset);
    return (guint32)tl_cursor_uint(&cell, table->sizes[column]);
}

/* Bytes after their number, which takes one, two or four bytes, big-endian. */
static TlCursor take_counted(TlCursor *cursor)
{
    guint32 first = tl_cursor_u8(cursor), n_more = first < 0x80 ? 0 : first < 0xc0 ? 1 : 3;
    guint32 size = n_more == 0 ? first : first & 0x3f;
    for (; n_more > 0; n_more--)
        size = size << 8 | tl_cursor_u8(cursor);
    return tl_cursor_sub(cursor, size);
}

static gboolean is_named(const Metadata *metadata, const Table *types, guint32 row, const char *name)
{
    TlCursor text = skip(metadata->strings, get_cell(types, row, 1));
    return tl_cursor_left(&text) > strlen(name) && memcmp(text.at, name, strlen(name) + 1) == 0;
}

/* The attribute has no fixed arguments, and its properties are all strings. */
static void read_attribute(TlCursor value, GHashTable *declared)
{
    tl_cursor_take(&value, 2);
    guint count = tl_cursor_u16(&value);
    for (count = MIN(count, MAX_PROPERTIES); count > 0 && tl_cursor_take(&value, 2) != NULL; count--) {
        TlCursor key = take_counted(&value), text = take_counted(&value);
        if (tl_cursor_left(&key) == 4 && memcmp(key.at, "Name", 4) == 0 && tl_cursor_left(&text) > 0 &&
            tl_cursor_left(&text) <= MAX_NAME_BYTES && g_hash_table_size(declared) < MAX_DECLARED)
            g_hash_table_add(declared, tl_text_dup_8bit(text.at, tl_cursor_left(&text)));
    }
}

static void find_spellings(TlCursor strings, const char *wanted, GHashTable *spellings)
{
    gsize length = (gsize)g_utf8_strlen(wanted, -1);
    while (tl_cursor_left(&strings) > 0) {
        TlCursor units = take_counted(&strings);
        g_autofree char *text = tl_cursor_left(&units) / 2 == length ? tl_text_dup_utf16(units.at, 2 * length) : NULL;
        if (text != NULL && g_ascii_strcasecmp(text, wanted) == 0)
            g_hash_table_add(spellings, g_steal_pointer(&text));
    }
}

void tl_assembly_find_event_sources(int fd, GHashTable *declared, const char *wanted, GHashTable *spellings)
{
    g_autoptr(GBytes) bytes = read_metadata(fd);
    Metadata metadata;
    if (bytes == NULL || !find_streams(&metadata, bytes))
        return;
    Table types = find_table(&metadata, TYPE_REF), members = find_table(&metadata, MEMBER_REF);
    Table attributes = find_table(&metadata, CUSTOM_ATTRIBUTE);
    if (attributes.rows.failed)
        return;
    guint32 attribute_type = 0;
    gboolean has_sources = FALSE;
    for (guint32 row = 1; row <= metadata.n_rows[TYPE_REF]; row++) {
        has_sources |= is_named(&metadata, &types, row, "EventSource");
        if (is_named(&metadata, &types, row, "EventSourceAttribute"))
            attribute_type = row << 3 | 1;
    }
    for (guint32 row = 1; attribute_type != 0 && row <= metadata.n_rows[CUSTOM_ATTRIBUTE]; row++) {
        guint32 constructor = get_cell(&attributes, row, 1);
        TlCursor value = skip(metadata.blobs, get_cell(&attributes, row, 2));
        if ((constructor & 7) == 3 && get_cell(&members, constructor >> 3, 0) == attribute_type)
            read_attribute(take_counted(&value), declared);
    }
    if (has_sources && wanted != NULL)
        find_spellings(metadata.user_strings, wanted, spellings);
}
