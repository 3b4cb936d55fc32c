/* Stream 1 has the GUID. Stream 3, the DBI, has the age, lists a stream of symbols for each object file and one of
 * public symbols, and ends with a list of further streams. Symbols give an address as a section and an offset. */
#include "symbols/pdb/pdb.h"

#include "base/cursor.h"
#include "base/guid.h"

#define INFO_STREAM 1
#define DBI_STREAM 3
#define NO_STREAM 0xffff
#define MACHINE_X86 0x14c
#define SECTION_EXECUTES 0x20000000
#define PUBLIC_IS_CODE 3

enum {
    S_PUB32 = 0x110e,
    S_LPROC32 = 0x110f,
    S_GPROC32 = 0x1110,
    S_SEPCODE = 0x1132,
    S_LPROC32_ID = 0x1146,
    S_GPROC32_ID = 0x1147,
};

/* Places in the DBI's last list. */
enum {
    OMAP_TO_SOURCE = 3,
    SECTION_HEADERS = 5,
    ORIGINAL_SECTION_HEADERS = 10,
};

typedef struct {
    guint64 start;
    guint64 size;
    gboolean executes;
} Section;

typedef struct {
    TlMsf *msf;
    guint32 age;
    guint16 records_stream;
    guint16 machine;
    TlCursor modules;
    TlCursor section_map;
    TlCursor more_streams;
    GArray *sections;
    TlNames *names;
} Pdb;

static TlCursor get_cursor(GBytes *bytes)
{
    TlCursor cursor =
        bytes != NULL ? tl_cursor(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : tl_cursor(NULL, 0);
    cursor.failed = bytes == NULL;
    return cursor;
}

static gboolean read_dbi(Pdb *pdb, TlCursor dbi)
{
    gboolean known = tl_cursor_u32(&dbi) == G_MAXUINT32;
    tl_cursor_take(&dbi, 4);
    pdb->age = tl_cursor_u32(&dbi);
    tl_cursor_take(&dbi, 8);
    pdb->records_stream = (guint16)tl_cursor_u32(&dbi);
    guint64 modules = tl_cursor_u32(&dbi), contributions = tl_cursor_u32(&dbi), section_map = tl_cursor_u32(&dbi);
    guint64 files = tl_cursor_u32(&dbi), type_servers = tl_cursor_u32(&dbi);
    tl_cursor_take(&dbi, 4);
    guint64 more_streams = tl_cursor_u32(&dbi), edits = tl_cursor_u32(&dbi);
    pdb->machine = (guint16)(tl_cursor_u64(&dbi) >> 16);
    pdb->modules = tl_cursor_sub(&dbi, modules);
    tl_cursor_take(&dbi, contributions);
    pdb->section_map = tl_cursor_sub(&dbi, section_map);
    tl_cursor_take(&dbi, files + type_servers + edits);
    pdb->more_streams = tl_cursor_sub(&dbi, more_streams);
    return known && !dbi.failed;
}

/* The DBI's age is the image's. That of stream 1 also goes up when a tool edits the file. */
static char *dup_build_id(const Pdb *pdb, TlCursor info)
{
    tl_cursor_take(&info, 8);
    guint32 age = tl_cursor_u32(&info), first = tl_cursor_u32(&info);
    guint second = tl_cursor_u16(&info), third = tl_cursor_u16(&info);
    guint64 rest = tl_cursor_u64(&info);
    if (info.failed)
        return NULL;
    return g_strdup_printf("%08X%04X%04X%016" G_GINT64_MODIFIER "X%X", first, second, third, GUINT64_SWAP_LE_BE(rest),
                           pdb->age != 0 ? pdb->age : age);
}

static guint get_listed_stream(const Pdb *pdb, guint place)
{
    TlCursor list = pdb->more_streams;
    tl_cursor_take(&list, 2 * (guint64)place);
    guint index = tl_cursor_u16(&list);
    return list.failed ? NO_STREAM : index;
}

static gboolean read_section_headers(Pdb *pdb, guint stream)
{
    g_autoptr(GBytes) bytes = tl_msf_take_stream(pdb->msf, stream);
    TlCursor headers = get_cursor(bytes);
    for (guint64 end = 0; tl_cursor_left(&headers) > 0;) {
        TlCursor header = tl_cursor_sub(&headers, 40);
        tl_cursor_take(&header, 8);
        Section section = {.size = tl_cursor_u32(&header)};
        section.start = tl_cursor_u32(&header);
        tl_cursor_take(&header, 20);
        section.executes = (tl_cursor_u32(&header) & SECTION_EXECUTES) != 0;
        if (section.start < end)
            return FALSE;
        end = section.start + section.size;
        g_array_append_val(pdb->sections, section);
    }
    return !headers.failed;
}

/* Older NGEN PDBs tell only the sections' sizes. They follow one another at an alignment, which the image's size
 * gives away. */
static gboolean lay_out_sections(Pdb *pdb, guint64 image_size)
{
    for (guint64 alignment = 0x1000; alignment <= 0x10000; alignment *= 2) {
        TlCursor map = pdb->section_map;
        guint count = (guint16)tl_cursor_u32(&map);
        guint64 start = alignment;
        g_array_set_size(pdb->sections, 0);
        for (guint i = 0; i < count && !map.failed; i++) {
            tl_cursor_take(&map, 16);
            guint32 size = tl_cursor_u32(&map);
            if (size == G_MAXUINT32) /* stands for absolute symbols */
                break;
            g_array_append_vals(pdb->sections, &(Section){start, size}, 1);
            start += (size + alignment - 1) / alignment * alignment;
        }
        if (!map.failed && (image_size == 0 || start == image_size))
            return TRUE;
    }
    return FALSE;
}

/* NULL for code that the linker left out, and for absolute symbols. */
static const Section *find_section(const Pdb *pdb, guint number, guint64 offset)
{
    const Section *section =
        number - 1 < pdb->sections->len ? &g_array_index(pdb->sections, Section, number - 1) : NULL;
    return section != NULL && offset < section->size ? section : NULL;
}

static const char *take_name(TlCursor *record)
{
    const guint8 *end = memchr(record->at, 0, tl_cursor_left(record));
    return (const char *)tl_cursor_take(record, end != NULL ? (guint64)(end - record->at) + 1 : G_MAXUINT64);
}

/* On x86 a C function is _name, _name@8 or @name@8, by its calling convention. */
static char *dup_plain_name(const char *name)
{
    const char *at = strrchr(name + 1, '@');
    gboolean counted = at != NULL && at[1] != '\0' && at[1 + strspn(at + 1, "0123456789")] == '\0';
    return counted ? g_strndup(name + 1, (gsize)(at - name - 1)) : g_strdup(name + 1);
}

static void read_public(Pdb *pdb, TlCursor *record)
{
    guint32 flags = tl_cursor_u32(record), offset = tl_cursor_u32(record);
    const Section *section = find_section(pdb, tl_cursor_u16(record), offset);
    const char *name = take_name(record);
    if (name == NULL || section == NULL || !(flags & PUBLIC_IS_CODE || section->executes))
        return;
    g_autofree char *plain =
        pdb->machine == MACHINE_X86 && (*name == '_' || *name == '@') ? dup_plain_name(name) : NULL;
    tl_names_add(pdb->names, &(TlName){section->start + offset, section->start + section->size,
                                       plain != NULL ? plain : name, .rank = !!(flags & PUBLIC_IS_CODE), .open = TRUE});
}

static void add_code(Pdb *pdb, guint number, guint64 offset, guint64 size, const char *name)
{
    const Section *section = find_section(pdb, number, offset);
    if (section != NULL && size <= section->size - offset)
        tl_names_add(pdb->names, &(TlName){section->start + offset, section->start + offset + size, name, .rank = 2});
}

typedef struct {
    guint32 offset;
    guint16 section;
    const char *name;
} Procedure;

static Procedure read_procedure(Pdb *pdb, TlCursor *record)
{
    tl_cursor_take(record, 12);
    guint32 size = tl_cursor_u32(record);
    tl_cursor_take(record, 12);
    Procedure procedure = {tl_cursor_u32(record)};
    procedure.section = tl_cursor_u16(record);
    tl_cursor_take(record, 1);
    procedure.name = take_name(record);
    add_code(pdb, procedure.section, procedure.offset, size, procedure.name);
    return procedure;
}

/* A rarely run part of the procedure before it, which the optimizer moved away. */
static void read_separated_code(Pdb *pdb, TlCursor *record, const Procedure *last)
{
    tl_cursor_take(record, 8);
    guint32 size = (guint32)tl_cursor_u64(record), offset = tl_cursor_u32(record), parent = tl_cursor_u32(record);
    guint16 section = tl_cursor_u16(record), parent_section = tl_cursor_u16(record);
    if (parent == last->offset && parent_section == last->section)
        add_code(pdb, section, offset, size, last->name);
}

static gboolean read_records(Pdb *pdb, TlCursor records)
{
    Procedure last = {0};
    while (tl_cursor_left(&records) > 0) {
        guint16 size = tl_cursor_u16(&records);
        TlCursor record = tl_cursor_sub(&records, size);
        guint16 kind = tl_cursor_u16(&record);
        if (kind == S_PUB32)
            read_public(pdb, &record);
        else if (kind == S_LPROC32 || kind == S_GPROC32 || kind == S_LPROC32_ID || kind == S_GPROC32_ID)
            last = read_procedure(pdb, &record);
        else if (kind == S_SEPCODE)
            read_separated_code(pdb, &record, &last);
        if (record.failed)
            return FALSE;
    }
    return !records.failed;
}

static gboolean read_symbols(Pdb *pdb)
{
    for (TlCursor modules = pdb->modules; tl_cursor_left(&modules) > 0;) {
        tl_cursor_take(&modules, 34);
        guint stream = tl_cursor_u16(&modules);
        guint32 size = tl_cursor_u32(&modules);
        tl_cursor_take(&modules, 24);
        take_name(&modules); /* the object file, then its library */
        if (take_name(&modules) == NULL)
            return FALSE;
        tl_cursor_take(&modules, (gsize)(pdb->modules.at - modules.at) % 4);
        if (stream == NO_STREAM || size == 0)
            continue;
        g_autoptr(GBytes) bytes = tl_msf_take_stream(pdb->msf, stream);
        TlCursor whole = get_cursor(bytes), records = tl_cursor_sub(&whole, size);
        tl_cursor_take(&records, 4);
        if (!read_records(pdb, records))
            return FALSE;
    }
    g_autoptr(GBytes) publics = tl_msf_take_stream(pdb->msf, pdb->records_stream);
    return pdb->records_stream == NO_STREAM || read_records(pdb, get_cursor(publics));
}

/* Windows' own binaries were rearranged after linking. The OMAP lists where each piece of the image came from.
 * An entry or a name begins each piece, so there are far more only if the entries claim the same code over and over. */
static TlNames *rearrange(const TlNames *linked, TlCursor omap)
{
    guint64 most = 2 * (tl_cursor_left(&omap) / 8 + tl_names_get_count(linked));
    g_autoptr(TlNames) names = tl_names_new();
    guint64 start = tl_cursor_u32(&omap), from = tl_cursor_u32(&omap);
    while (tl_cursor_left(&omap) > 0) {
        guint64 end = tl_cursor_u32(&omap);
        if (end < start || tl_names_get_count(names) > most)
            return NULL;
        for (const TlName *name; from != 0 && start < end && (name = tl_names_find(linked, from)) != NULL;) {
            guint64 size = MIN(end - start, name->end - from);
            tl_names_add(names, &(TlName){start, start + size, name->name});
            start += size;
            from += size;
        }
        start = end;
        from = tl_cursor_u32(&omap);
    }
    tl_names_sort(names);
    return omap.failed ? NULL : g_steal_pointer(&names);
}

static TlNames *fail_damaged(GError **error)
{
    tl_fail(error, TL_ERROR_DAMAGED, _("it is cut short or damaged"));
    return NULL;
}

TlNames *tl_pdb_read_names(const TlMsfInput *input, const char *build_id, guint64 image_size, GError **error)
{
    g_autoptr(TlMsf) msf = tl_msf_new(input, error);
    if (msf == NULL)
        return NULL;
    g_autoptr(GBytes) info = tl_msf_take_stream(msf, INFO_STREAM), dbi = tl_msf_take_stream(msf, DBI_STREAM);
    g_autoptr(GArray) sections = g_array_new(FALSE, FALSE, sizeof(Section));
    g_autoptr(TlNames) names = tl_names_new();
    Pdb pdb = {msf, .sections = sections, .names = names};
    g_autofree char *actual = read_dbi(&pdb, get_cursor(dbi)) ? dup_build_id(&pdb, get_cursor(info)) : NULL;
    if (actual == NULL)
        return fail_damaged(error);
    if (build_id != NULL && g_ascii_strcasecmp(build_id, actual) != 0) {
        tl_fail(error, TL_ERROR_FORMAT, _("it is of another build, %s"), actual);
        return NULL;
    }

    guint omap_stream = get_listed_stream(&pdb, OMAP_TO_SOURCE);
    guint headers = get_listed_stream(&pdb, omap_stream != NO_STREAM ? ORIGINAL_SECTION_HEADERS : SECTION_HEADERS);
    if (headers == NO_STREAM && !lay_out_sections(&pdb, omap_stream != NO_STREAM ? 0 : image_size)) {
        tl_fail(error, TL_ERROR_UNSUPPORTED, _("its sections do not add up to the size of the image"));
        return NULL;
    }
    if ((headers != NO_STREAM && !read_section_headers(&pdb, headers)) || !read_symbols(&pdb))
        return fail_damaged(error);
    tl_names_sort(names);
    if (omap_stream == NO_STREAM)
        return g_steal_pointer(&names);
    g_autoptr(GBytes) omap = tl_msf_take_stream(msf, omap_stream);
    TlNames *moved = rearrange(names, get_cursor(omap));
    return moved != NULL ? moved : fail_damaged(error);
}
