/* One step up a native stack, by a file's call frame information or by the frame pointer. */
#pragma once

#include "base/cursor.h"
#include "symbols/elf/elf-file.h"

#define TL_MAX_REGISTERS 33

/* Registers go by their DWARF numbers. */
typedef struct {
    guint machine; /* EM_X86_64 and the like */
    guint word_size;
    guint n_registers;
    guint stack_pointer;
    guint frame_pointer;
    guint64 code_mask; /* takes a signature off a return address */
    guint64 ignored;   /* a bit for each register that is not recovered for a caller, to save time */
} TlArchitecture;

/* A thread in one frame. */
typedef struct {
    const TlArchitecture *architecture;
    guint64 pc;
    gboolean exact; /* `pc` is no return address */
    guint64 registers[TL_MAX_REGISTERS];
    guint64 known;         /* a bit for each */
    guint64 stack_address; /* of the copy of its stack */
    TlCursor stack;
} TlFrameState;

typedef struct TlCfi TlCfi;

/* Takes the file. */
TlCfi *tl_cfi_new(TlElf *file);
void tl_cfi_free(TlCfi *cfi);

/* Moves to the caller of the instruction at that offset in the file; FALSE at the end, or if it cannot. Where the file
 * tells nothing, or `cfi` is NULL, it follows the frame pointer. */
gboolean tl_cfi_step(TlCfi *cfi, guint64 offset, TlFrameState *state);
