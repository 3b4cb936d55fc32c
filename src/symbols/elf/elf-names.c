#include "base/cursor.h"
#include "base/hash.h"
#include "symbols/elf/elf-file.h"

#include <archive.h>

#define MAX_EMBEDDED_BYTES (64 << 20)
#define MAX_SEGMENTS 16

typedef struct {
    TlNames *names;
    const GArray *segments;
    GString *text;
} Reading;

static void add_name(Reading *reading, guint64 address, guint64 size, TlName name)
{
    for (guint i = 0; i < MIN(reading->segments->len, MAX_SEGMENTS); i++) {
        const TlElfSegment *segment = &g_array_index(reading->segments, TlElfSegment, i);
        if (address - segment->address < segment->size) {
            name.start = address - segment->address + segment->offset;
            name.end = name.start + size;
            tl_names_add(reading->names, &name);
            return;
        }
    }
}

/* Of aliases, the one that perf would show: sized, then not weak, then global, then the plainest and longest. */
static guint32 get_rank(const GElf_Sym *symbol, const GString *name)
{
    guint binding = GELF_ST_BIND(symbol->st_info);
    return (guint32)(symbol->st_size != 0) << 20 | (guint32)(binding != STB_WEAK) << 19 |
           (guint32)(binding == STB_GLOBAL) << 18 | (15 - (guint32)MIN(strspn(name->str, "_"), 15)) << 12 |
           (guint32)MIN(name->len, 4095);
}

static void add_symbol(Reading *reading, const TlElf *file, GElf_Sym *symbol, const char *name, gboolean complete)
{
    guint type = GELF_ST_TYPE(symbol->st_info);
    gboolean is_label = type == STT_NOTYPE && name[0] != '$' && name[0] != '.';
    GElf_Shdr section;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && !is_label) || symbol->st_shndx == SHN_UNDEF ||
        symbol->st_shndx >= SHN_LORESERVE || gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) == NULL ||
        !(section.sh_flags & SHF_EXECINSTR))
        return;
    if (file->machine == EM_ARM && type == STT_FUNC)
        symbol->st_value &= ~(guint64)1; /* marks Thumb code */

    /* Among exports alone, the next symbol does not tell where one without a size ends. */
    guint64 into = symbol->st_value - section.sh_addr;
    gboolean open = symbol->st_size == 0;
    if (into >= section.sh_size || symbol->st_size > section.sh_size - into || (open && !complete))
        return;
    GString *text = g_string_append_len(g_string_truncate(reading->text, 0), name, (gssize)strnlen(name, 4096));
    g_string_truncate(text, strcspn(text->str, "@"));
    add_name(reading, symbol->st_value, open ? section.sh_size - into : symbol->st_size,
             (TlName){.name = text->str, .rank = get_rank(symbol, text), .open = open});
}

static Elf_Scn *find_table(const TlElf *file, guint type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;)
        if (gelf_getshdr(section, header) != NULL && header->sh_type == type)
            return section;
    return NULL;
}

static Elf_Data *find_section(const TlElf *file, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        if (strcmp(tl_elf_read_section(file, section, header), name) == 0) {
            Elf_Data *data = elf_getdata(section, NULL);
            return data != NULL && data->d_buf != NULL ? data : NULL;
        }
    }
    return NULL;
}

static gboolean read_table(Reading *reading, const TlElf *file, guint type)
{
    GElf_Shdr header;
    Elf_Scn *section = find_table(file, type, &header);
    Elf_Data *data = section != NULL ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data != NULL && gelf_getsym(data, i, &symbol) != NULL; i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (name == NULL)
            return FALSE;
        add_symbol(reading, file, &symbol, name, type == SHT_SYMTAB);
    }
    return section == NULL || data != NULL;
}

/* Fedora and its kin keep the symbols that are not exported in a small ELF file, packed with xz. */
static void read_embedded(Reading *reading, const TlElf *file)
{
    GElf_Shdr header;
    const Elf_Data *data = find_section(file, ".gnu_debugdata", &header);
    if (data == NULL)
        return;
    struct archive *reader = archive_read_new();
    struct archive_entry *entry;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    guint8 buffer[1 << 14];
    la_ssize_t size = -1;
    archive_read_support_format_raw(reader);
    if (archive_read_support_filter_xz(reader) == ARCHIVE_OK &&
        archive_read_open_memory(reader, data->d_buf, data->d_size) == ARCHIVE_OK &&
        archive_read_next_header(reader, &entry) == ARCHIVE_OK)
        while ((size = archive_read_data(reader, buffer, sizeof buffer)) > 0 && bytes->len < MAX_EMBEDDED_BYTES)
            g_byte_array_append(bytes, buffer, (guint)size);
    archive_read_free(reader);
    g_autoptr(TlElf) inner = size == 0 ? tl_elf_new_from_bytes(bytes->data, bytes->len, file->path, NULL) : NULL;
    if (inner != NULL)
        read_table(reading, inner, SHT_SYMTAB);
}

static void read_slots(const TlElf *file, const char *name, TlIdMap *slots)
{
    GElf_Shdr header;
    Elf_Data *data = find_section(file, name, &header);
    GElf_Rela relocation;
    for (int i = 0; data != NULL && gelf_getrela(data, i, &relocation) != NULL; i++)
        tl_id_map_set(slots, relocation.r_offset, (guint32)GELF_R_SYM(relocation.r_info));
}

/* An x86-64 stub jumps through a slot whose relocation names the function. Prefixes may come before the jump. */
static void read_stubs(Reading *reading, const TlElf *file)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    GElf_Shdr table_header, header;
    Elf_Data *table = elf_getdata(find_table(file, SHT_DYNSYM, &table_header), NULL);
    g_auto(TlIdMap) slots = {0};
    read_slots(file, ".rela.plt", &slots);
    read_slots(file, ".rela.dyn", &slots);
    for (gsize i = 0; table != NULL && i < G_N_ELEMENTS(sections); i++) {
        const Elf_Data *data = find_section(file, sections[i], &header);
        gsize size = data != NULL && header.sh_entsize == 8 ? 8 : 16;
        for (gsize at = 0; data != NULL && at + size <= data->d_size; at += size) {
            const guint8 *stub = (const guint8 *)data->d_buf + at, *jump = memmem(stub, size - 4, "\xff\x25", 2);
            if (jump == NULL || jump - stub > 5)
                continue;
            TlCursor operand = tl_cursor(jump + 2, 4);
            guint64 slot = header.sh_addr + at + (guint64)(jump + 6 - stub) + (guint64)(gint32)tl_cursor_u32(&operand);
            GElf_Sym symbol;
            const char *name = gelf_getsym(table, (int)tl_id_map_get(&slots, slot), &symbol) != NULL
                                   ? elf_strptr(file->elf, table_header.sh_link, symbol.st_name)
                                   : NULL;
            if (name != NULL && name[0] != '\0') {
                g_string_printf(reading->text, "%.4000s@plt", name);
                add_name(reading, header.sh_addr + at, size, (TlName){.name = reading->text->str});
            }
        }
    }
}

TlNames *tl_elf_read_names(const TlElf *code, const TlElf *debug, GError **error)
{
    g_autoptr(TlNames) names = tl_names_new();
    g_autoptr(GString) text = g_string_new(NULL);
    const TlElf *symbols = debug != NULL ? debug : code;
    Reading reading = {names, (code != NULL ? code : debug)->segments, text};
    if (!read_table(&reading, symbols, symbols->has_symtab ? SHT_SYMTAB : SHT_DYNSYM)) {
        tl_fail(error, TL_ERROR_DAMAGED, _("its symbol table is damaged"));
        return NULL;
    }
    if (!symbols->has_symtab)
        read_embedded(&reading, symbols);
    if (code != NULL && code->machine == EM_X86_64)
        read_stubs(&reading, code);
    tl_names_sort(names);
    return g_steal_pointer(&names);
}

TlNames *tl_elf_read_kernel_names(TlElf *file, GError **error)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(find_table(file, SHT_SYMTAB, &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; data != NULL && gelf_getsym(data, i, &symbol) != NULL; i++) {
        if (g_strcmp0(elf_strptr(file->elf, header.sh_link, symbol.st_name), "_text") == 0) {
            g_array_append_vals(g_array_set_size(file->segments, 0), &(TlElfSegment){symbol.st_value, G_MAXUINT32}, 1);
            return tl_elf_read_names(NULL, file, error);
        }
    }
    tl_fail(error, TL_ERROR_FORMAT, _("it is not a kernel with symbols"));
    return NULL;
}
