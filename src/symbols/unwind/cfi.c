#include "symbols/unwind/cfi.h"

#include "base/hash.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#define X86_64_RIP 16
#define MAX_OPERANDS 16
#define MAX_CACHED_RULES 8192

struct TlCfi {
    TlElf *file;
    Dwarf_CFI *eh_frame; /* or NULL, like the next */
    Dwarf *dwarf;
    gboolean has_tried_dwarf;
    TlIdMap positions; /* offset -> 1 + its place in `rules` */
    GPtrArray *rules;  /* Dwarf_Frame, or NULL */
};

TlCfi *tl_cfi_new(TlElf *file)
{
    TlCfi *cfi = g_new(TlCfi, 1);
    *cfi = (TlCfi){file, dwarf_getcfi_elf(file->elf), .rules = g_ptr_array_new_with_free_func(free)};
    return cfi;
}

void tl_cfi_free(TlCfi *cfi)
{
    if (cfi == NULL)
        return;
    g_ptr_array_unref(cfi->rules);
    tl_id_map_clear(&cfi->positions);
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->dwarf);
    tl_elf_free(cfi->file);
    g_free(cfi);
}

/* Go, for one, has .debug_frame in place of .eh_frame. */
static Dwarf_Frame *read_rules(TlCfi *cfi, guint64 offset)
{
    guint64 address;
    Dwarf_Frame *rules;
    if (!tl_elf_find_address(cfi->file, offset, &address))
        return NULL;
    if (dwarf_cfi_addrframe(cfi->eh_frame, address, &rules) == 0)
        return rules;
    if (!cfi->has_tried_dwarf)
        cfi->dwarf = dwarf_begin_elf(cfi->file->elf, DWARF_C_READ, NULL);
    cfi->has_tried_dwarf = TRUE;
    return dwarf_cfi_addrframe(dwarf_getcfi(cfi->dwarf), address, &rules) == 0 ? rules : NULL;
}

static Dwarf_Frame *get_rules(TlCfi *cfi, guint64 offset)
{
    guint32 position = tl_id_map_get(&cfi->positions, offset);
    if (position == 0) {
        if (cfi->rules->len == MAX_CACHED_RULES) {
            g_ptr_array_set_size(cfi->rules, 0);
            tl_id_map_empty(&cfi->positions);
        }
        g_ptr_array_add(cfi->rules, read_rules(cfi, offset));
        position = cfi->rules->len;
        tl_id_map_set(&cfi->positions, offset, position);
    }
    return cfi->rules->pdata[position - 1];
}

static gboolean read_word(const TlFrameState *state, guint64 address, guint64 *value)
{
    TlCursor stack = state->stack;
    tl_cursor_take(&stack, address - state->stack_address);
    *value = tl_cursor_pointer(&stack, state->architecture->word_size);
    return !stack.failed;
}

static gboolean read_register(const TlFrameState *state, guint64 number, guint64 addend, guint64 *value)
{
    if (number >= TL_MAX_REGISTERS || !(state->known >> number & 1))
        return FALSE;
    *value = state->registers[number] + addend;
    return TRUE;
}

static gboolean read_operand(const TlFrameState *state, const Dwarf_Op *op, guint64 cfa, guint64 *value)
{
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return read_register(state, op->atom - DW_OP_breg0, op->number, value);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return read_register(state, op->number, op->atom == DW_OP_bregx ? op->number2 : 0, value);
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *value = op->atom - DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *value = op->number;
    else if (op->atom == DW_OP_call_frame_cfa)
        *value = cfa;
    else
        return FALSE;
    return TRUE;
}

static gboolean combine(guint atom, guint64 *left, guint64 right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return TRUE;
    case DW_OP_minus:
        *left -= right;
        return TRUE;
    case DW_OP_mul:
        *left *= right;
        return TRUE;
    case DW_OP_and:
        *left &= right;
        return TRUE;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return TRUE;
    case DW_OP_ge:
        *left = (gint64)*left >= (gint64)right;
        return TRUE;
    case DW_OP_drop:
        return TRUE;
    default:
        return FALSE;
    }
}

/* The operations that compilers, linkers and the C library put into unwind tables. */
static gboolean evaluate(const TlFrameState *state, const Dwarf_Op *ops, gsize count, guint64 cfa, guint64 *result)
{
    guint64 stack[MAX_OPERANDS];
    guint depth = 0;
    for (const Dwarf_Op *op = ops; op != ops + count; op++) {
        if (depth < MAX_OPERANDS && read_operand(state, op, cfa, &stack[depth])) {
            depth++;
        } else if (depth > 0 && op->atom == DW_OP_plus_uconst) {
            stack[depth - 1] += op->number;
        } else if (depth > 0 && op->atom == DW_OP_deref) {
            if (!read_word(state, stack[depth - 1], &stack[depth - 1]))
                return FALSE;
        } else if (depth > 1 && combine(op->atom, &stack[depth - 2], stack[depth - 1])) {
            depth--;
        } else if (op->atom != DW_OP_stack_value) {
            return FALSE;
        }
    }
    *result = depth > 0 ? stack[depth - 1] : 0;
    return depth > 0;
}

/* A register without a rule keeps its value, but for the return address, whose lack marks the start of a thread. One
 * saved below the stack pointer has been restored already. */
static gboolean recover(const TlFrameState *state, Dwarf_Frame *rules, guint number, gboolean returns, guint64 cfa,
                        guint64 *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(rules, (int)number, room, &ops, &count) != 0)
        return FALSE;
    if (count == 0)
        return (ops == NULL || !returns) && read_register(state, number, 0, value);
    if (!evaluate(state, ops, count, cfa, value))
        return FALSE;
    if (ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx)
        return TRUE;
    return *value < state->stack_address ? !returns && read_register(state, number, 0, value)
                                         : read_word(state, *value, value);
}

static gboolean follow_rules(Dwarf_Frame *rules, const TlFrameState *state, TlFrameState *caller)
{
    const TlArchitecture *architecture = state->architecture;
    bool is_signal;
    int column = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    Dwarf_Op *ops;
    size_t count;
    guint64 cfa;
    if (column < 0 || column >= TL_MAX_REGISTERS || dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !evaluate(state, ops, count, 0, &cfa) || !recover(state, rules, (guint)column, TRUE, cfa, &caller->pc))
        return FALSE;
    caller->known = 0;
    for (guint i = 0; i < architecture->n_registers; i++)
        if (!(architecture->ignored >> i & 1))
            caller->known |= (guint64)recover(state, rules, i, FALSE, cfa, &caller->registers[i]) << i;
    caller->registers[architecture->stack_pointer] = cfa;
    caller->known |= G_GUINT64_CONSTANT(1) << architecture->stack_pointer;
    caller->exact = is_signal;
    return TRUE;
}

static gboolean follow_frame_pointer(const TlFrameState *state, TlFrameState *caller)
{
    const TlArchitecture *architecture = state->architecture;
    guint64 frame;
    if (!read_register(state, architecture->frame_pointer, 0, &frame))
        return FALSE;
    caller->registers[architecture->stack_pointer] = frame + 2 * (guint64)architecture->word_size;
    caller->known = G_GUINT64_CONSTANT(1) << architecture->stack_pointer | G_GUINT64_CONSTANT(1)
                                                                               << architecture->frame_pointer;
    caller->exact = FALSE;
    return read_word(state, frame, &caller->registers[architecture->frame_pointer]) &&
           read_word(state, frame + architecture->word_size, &caller->pc);
}

gboolean tl_cfi_step(TlCfi *cfi, guint64 offset, TlFrameState *state)
{
    const TlArchitecture *architecture = state->architecture;
    Dwarf_Frame *rules = cfi != NULL && cfi->file->machine == architecture->machine ? get_rules(cfi, offset) : NULL;
    if (architecture->machine == EM_X86_64) { /* the rule of a PLT stub reads the instruction pointer */
        state->registers[X86_64_RIP] = state->pc;
        state->known |= 1 << X86_64_RIP;
    }
    TlFrameState caller = *state;
    if (!(rules != NULL ? follow_rules(rules, state, &caller) : follow_frame_pointer(state, &caller)))
        return FALSE;
    caller.pc &= architecture->code_mask;

    /* Only a function that was interrupted before it used the stack shares its caller's stack pointer. */
    guint64 before = state->registers[architecture->stack_pointer],
            after = caller.registers[architecture->stack_pointer];
    if (caller.pc == 0 || after < before || (after == before && (!state->exact || caller.pc == state->pc)))
        return FALSE;
    *state = caller;
    return TRUE;
}
