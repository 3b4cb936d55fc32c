#include "symbols/elf/elf-file.h"

#include "base/cursor.h"
#include "base/text.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_BUILD_ID_BYTES 64
#define MAX_NOTE_BYTES (64 << 10)

void tl_elf_free(TlElf *file)
{
    if (file == NULL)
        return;
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->memory);
    g_free(file->path);
    g_free(file->build_id);
    g_free(file->debug_link);
    g_array_unref(file->segments);
    g_free(file);
}

gboolean tl_build_id_equal(const char *recorded, const char *actual)
{
    if (recorded == NULL || actual == NULL)
        return FALSE;
    gsize size = strlen(actual);
    if (size > 40 && strlen(recorded) == 40) /* perf keeps 20 bytes */
        return g_ascii_strncasecmp(recorded, actual, 40) == 0;
    return g_ascii_strncasecmp(recorded, actual, size) == 0 && recorded[size + strspn(recorded + size, "0")] == '\0';
}

char *tl_build_id_dup_from_notes(const void *notes, gsize size)
{
    for (TlCursor cursor = tl_cursor(notes, size); tl_cursor_left(&cursor) >= sizeof(Elf32_Nhdr);) {
        Elf32_Nhdr note;
        memcpy(&note, tl_cursor_take(&cursor, sizeof note), sizeof note);
        const guint8 *name = tl_cursor_take(&cursor, ((guint64)note.n_namesz + 3) / 4 * 4);
        const guint8 *id = tl_cursor_take(&cursor, note.n_descsz);
        if (!cursor.failed && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && memcmp(name, "GNU", 4) == 0 &&
            note.n_descsz >= 2 && note.n_descsz <= MAX_BUILD_ID_BYTES) {
            GString *hex = g_string_new(NULL);
            tl_text_append_hex(hex, id, note.n_descsz);
            return g_string_free(hex, FALSE);
        }
        tl_cursor_take(&cursor, -note.n_descsz % 4);
    }
    return NULL;
}

static void read_notes(TlElf *file, const Elf_Data *data)
{
    if (file->build_id == NULL && data != NULL && data->d_buf != NULL)
        file->build_id = tl_build_id_dup_from_notes(data->d_buf, data->d_size);
}

const char *tl_elf_read_section(const TlElf *file, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    if (gelf_getshdr(section, header) == NULL)
        *header = (GElf_Shdr){0};
    const char *name = elf_getshdrstrndx(file->elf, &names) == 0 ? elf_strptr(file->elf, names, header->sh_name) : NULL;
    return name != NULL ? name : "";
}

static void read_debug_link(TlElf *file, const Elf_Data *data)
{
    if (data == NULL || data->d_buf == NULL || file->debug_link != NULL)
        return;
    file->debug_link = g_strndup(data->d_buf, MIN(data->d_size, NAME_MAX));
    if (strchr(file->debug_link, '/') != NULL)
        g_clear_pointer(&file->debug_link, g_free);
}

static gboolean read_sections(TlElf *file, guint64 size)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        GElf_Shdr header;
        const char *name = tl_elf_read_section(file, section, &header);
        if (header.sh_type == SHT_NOBITS)
            file->has_code &= !(header.sh_flags & SHF_EXECINSTR);
        else if (header.sh_offset > size || header.sh_size > size - header.sh_offset)
            return FALSE;
        else if (header.sh_type == SHT_NOTE && header.sh_size <= MAX_NOTE_BYTES)
            read_notes(file, elf_getdata(section, NULL));
        else if (strcmp(name, ".gnu_debuglink") == 0)
            read_debug_link(file, elf_getdata(section, NULL));
        file->has_symtab |= header.sh_type == SHT_SYMTAB;
    }
    return TRUE;
}

static gboolean read_segments(TlElf *file)
{
    size_t count;
    if (elf_getphdrnum(file->elf, &count) != 0)
        return FALSE;
    for (int i = 0; i < (int)MIN(count, PN_XNUM); i++) {
        GElf_Phdr header;
        if (gelf_getphdr(file->elf, i, &header) == NULL)
            return FALSE;
        if (header.p_type == PT_LOAD && header.p_flags & PF_X)
            g_array_append_vals(file->segments, &(TlElfSegment){header.p_vaddr, header.p_memsz, header.p_offset}, 1);
        else if (header.p_type == PT_NOTE && file->build_id == NULL && header.p_filesz <= MAX_NOTE_BYTES && i < 64)
            read_notes(file, elf_getdata_rawchunk(file->elf, (int64_t)header.p_offset, header.p_filesz, ELF_T_NHDR));
    }
    return TRUE;
}

/* libelf takes a file that ends before its section headers for one that has none. */
static gboolean read_headers(TlElf *file, guint64 size, GError **error)
{
    GElf_Ehdr header;
    if (file->elf == NULL || gelf_getehdr(file->elf, &header) == NULL)
        return tl_fail(error, TL_ERROR_FORMAT, _("it is not an ELF file"));
    file->machine = header.e_machine;
    if (header.e_shoff > size || (guint64)header.e_shnum * header.e_shentsize > size - header.e_shoff ||
        !read_sections(file, size) || !read_segments(file))
        return tl_fail(error, TL_ERROR_DAMAGED, _("it is cut short or damaged"));
    return TRUE;
}

static TlElf *create(int fd, const char *path)
{
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        elf_version(EV_CURRENT);
        g_once_init_leave(&ready, 1);
    }
    TlElf *file = g_new(TlElf, 1);
    *file = (TlElf){.fd = fd, .path = g_utf8_make_valid(path, -1), .has_code = TRUE};
    file->segments = g_array_new(FALSE, FALSE, sizeof(TlElfSegment));
    return file;
}

TlElf *tl_elf_new(int fd, const char *path, GError **error)
{
    g_autoptr(TlElf) file = create(fd, path);
    struct stat status = {0};
    if (fstat(fd, &status) == 0)
        file->elf = elf_begin(fd, ELF_C_READ, NULL);
    return read_headers(file, (guint64)status.st_size, error) ? g_steal_pointer(&file) : NULL;
}

TlElf *tl_elf_new_from_bytes(const void *data, gsize size, const char *path, GError **error)
{
    g_autoptr(TlElf) file = create(-1, path);
    file->memory = g_memdup2(data, size);
    file->elf = elf_memory(file->memory, size);
    return read_headers(file, size, error) ? g_steal_pointer(&file) : NULL;
}

TlElf *tl_elf_new_vdso(void)
{
    const ElfW(Ehdr) *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (header == NULL)
        return NULL;
    return tl_elf_new_from_bytes(header, header->e_shoff + (gsize)header->e_shnum * header->e_shentsize, "[vdso]",
                                 NULL);
}

gboolean tl_elf_place_segment(TlElf *file, guint64 offset, guint64 size)
{
    if (file->segments->len != 1)
        return FALSE;
    TlElfSegment *segment = &g_array_index(file->segments, TlElfSegment, 0);
    for (guint64 page = 4096; page <= 65536; page *= 4) {
        guint64 lead = segment->address % page;
        if ((lead + segment->size + page - 1) / page * page == size) {
            segment->offset = offset + lead;
            return TRUE;
        }
    }
    return FALSE;
}

gboolean tl_elf_find_address(const TlElf *file, guint64 offset, guint64 *address)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const TlElfSegment *segment = &g_array_index(file->segments, TlElfSegment, i);
        if (offset - segment->offset < segment->size) {
            *address = offset - segment->offset + segment->address;
            return TRUE;
        }
    }
    return FALSE;
}
