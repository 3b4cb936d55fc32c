/* An ELF file: its identity, and where its code lies. For one thread at a time. Errors are phrases about "it". */
#pragma once

#include "base/errors.h"
#include "symbols/names.h"

#include <gelf.h>

typedef struct {
    guint64 address;
    guint64 size;
    guint64 offset;
} TlElfSegment;

typedef struct {
    Elf *elf;
    int fd;           /* or -1 */
    char *memory;     /* or NULL */
    char *path;       /* for people */
    char *build_id;   /* lower-case hex, or NULL */
    char *debug_link; /* the name, without folders, of its separate debug file; or NULL */
    guint machine;
    gboolean has_code;   /* FALSE for a separate debug file, whose segments have no true offsets */
    gboolean has_symtab; /* FALSE once stripped */
    GArray *segments;    /* TlElfSegment: the executable ones */
} TlElf;

/* Takes the descriptor, also when it fails. */
TlElf *tl_elf_new(int fd, const char *path, GError **error);
TlElf *tl_elf_new_from_bytes(const void *data, gsize size, const char *path, GError **error);

/* This process's, or NULL. */
TlElf *tl_elf_new_vdso(void);
void tl_elf_free(TlElf *file);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlElf, tl_elf_free)

/* Either may be NULL, which equals nothing. Old recorders pad a short id with zeros. */
gboolean tl_build_id_equal(const char *recorded, const char *actual);

/* The build id among ELF notes of this machine's byte order, or NULL. */
char *tl_build_id_dup_from_notes(const void *notes, gsize size);

/* Gives a debug file's segment the offset at which a process mapped `size` bytes. FALSE if that is not the segment. */
gboolean tl_elf_place_segment(TlElf *file, guint64 offset, guint64 size);

/* FALSE outside the code. */
gboolean tl_elf_find_address(const TlElf *file, guint64 offset, guint64 *address);

/* The name is lent, and "" if it is unreadable. */
const char *tl_elf_read_section(const TlElf *file, Elf_Scn *section, GElf_Shdr *header);

/* The sorted functions of `code` and of its debug file, by offset in the file. One of the two may be NULL. */
TlNames *tl_elf_read_names(const TlElf *code, const TlElf *debug, GError **error);

/* The same for vmlinux, by offset from _text. */
TlNames *tl_elf_read_kernel_names(TlElf *file, GError **error);
