#include "symbols/unwind/unwinder.h"

#include "base/bounds.h"
#include "base/hash.h"
#include "symbols/code-map.h"
#include "symbols/finder.h"
#include "symbols/live/sink-filter.h"
#include "symbols/unwind/cfi.h"

#define MAX_OPEN_FILES 200
#define MAX_LISTED 100
#define NONE 0xff
#define PC 0xfe

/* For each of perf's register numbers, DWARF's. */
typedef struct {
    TlArchitecture architecture;
    guint8 numbers[TL_MAX_REGISTERS];
} Convention;

static const Convention x86_64 = {
    {EM_X86_64, 8, 16, 7, 6, G_MAXUINT64},
    {0, 3, 2, 1, 4, 5, 6, 7, PC, NONE, NONE, NONE, NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13, 14, 15},
};
static const Convention x86 = {
    {EM_386, 4, 8, 4, 5, G_MAXUINT32},
    {0,    3,    1,    2,    6,    7,    5,    4,    PC,   NONE, NONE, NONE,
     NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE},
};
static const Convention arm64 = {
    {EM_AARCH64, 8, 32, 31, 29, G_MAXUINT64 >> 16},
    {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
     17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC},
};

typedef struct {
    TlImage image;
    gboolean tried;
    TlCfi *cfi; /* NULL if it was not found */
} File;

typedef struct {
    guint64 address;
    guint64 size;
    guint64 bias;
    File *file; /* NULL for code that has no ELF file */
} Mapping;

typedef struct {
    gboolean known;
    const TlLayout *layout; /* NULL unless its samples hold a stack */
    const TlField *abi, *mask, *registers, *stack;
} Type;

typedef struct {
    TlSinkFilter filter;
    TlFinder *finder;
    GArray *types;       /* Type */
    GPtrArray *schemas;  /* that their layouts belong to */
    GPtrArray *mappings; /* by process: its Mappings in order, or NULL */
    GHashTable *files;   /* "source identity" -> File */
    guint n_open;
    GStringChunk *strings;
    GPtrArray *lacking; /* the identities of files that were not found */
    guint32 lacking_source;
    gboolean met_unknown_machine;
    TlRecord record;
    guint n_frames;
    guint64 frames[TL_MAX_STACK_DEPTH]; /* starts with the kernel's part of the last stack added */
} Unwinder;

/* One that has its end already is being copied from an archive, with the stacks that it was given before. */
static gboolean is_perf(const Unwinder *unwinder, guint32 index)
{
    const TlSource *source = tl_catalog_get_source(unwinder->filter.sink.catalog, index);
    return source->stack_walkers == TL_WALKER_PERF && source->end == TL_NO_TIME;
}

static void see_stack(TlSinkFilter *filter, const guint64 *frames, guint n_frames)
{
    Unwinder *unwinder = (Unwinder *)filter;
    guint count = 0;
    for (; count < MIN(n_frames, TL_MAX_STACK_DEPTH - 1) && frames[count] >> 63 != 0; count++)
        unwinder->frames[count] = frames[count];
    unwinder->n_frames = count;
}

static File *get_file(Unwinder *unwinder, const TlModule *module)
{
    TlImageKind kind = tl_image_get_kind(module);
    if (kind != TL_IMAGE_ELF && kind != TL_IMAGE_VDSO)
        return NULL;
    g_autofree char *key =
        g_strdup_printf("%u %s", module->source, module->build_id != NULL ? module->build_id : module->path);
    File *file = g_hash_table_lookup(unwinder->files, key);
    if (file == NULL) {
        file = g_memdup2(&(File){tl_image_from_module(module, unwinder->strings)}, sizeof(File));
        g_hash_table_insert(unwinder->files, g_steal_pointer(&key), file);
    }
    return file;
}

static void add_module(TlSinkFilter *filter, const TlModule *module)
{
    Unwinder *unwinder = (Unwinder *)filter;
    tl_sink_add_module(filter->next, module);
    if (module->process == 0 || !is_perf(unwinder, module->source))
        return;
    if (module->process >= unwinder->mappings->len)
        g_ptr_array_set_size(unwinder->mappings, (gint)module->process + 1);
    gpointer *list = &unwinder->mappings->pdata[module->process];
    if (*list == NULL)
        *list = g_array_new(FALSE, FALSE, sizeof(Mapping));
    Mapping mapping = {module->address, module->size, module->file_offset - module->address,
                       get_file(unwinder, module)};
    g_array_append_val(*list, mapping);
}

static const Mapping *find_mapping(const Unwinder *unwinder, guint32 process, guint64 address)
{
    const GArray *list = process < unwinder->mappings->len ? unwinder->mappings->pdata[process] : NULL;
    for (guint i = list != NULL ? list->len : 0; i-- > 0;)
        if (address - g_array_index(list, Mapping, i).address < g_array_index(list, Mapping, i).size)
            return &g_array_index(list, Mapping, i);
    return NULL;
}

static void close_file(gpointer key, gpointer value, gpointer data)
{
    File *file = value;
    file->tried &= file->cfi == NULL;
    g_clear_pointer(&file->cfi, tl_cfi_free);
}

static TlCfi *get_cfi(Unwinder *unwinder, File *file)
{
    if (file->tried)
        return file->cfi;
    if (unwinder->n_open == MAX_OPEN_FILES) {
        g_hash_table_foreach(unwinder->files, close_file, NULL);
        unwinder->n_open = 0;
    }
    TlElf *code = tl_finder_open_code(unwinder->finder, &file->image);
    file->tried = TRUE;
    if (code != NULL) {
        unwinder->n_open++;
        file->cfi = tl_cfi_new(code);
    } else if (unwinder->lacking->len < MAX_LISTED) {
        unwinder->lacking_source = file->image.source;
        const char *identity = tl_image_get_identity(&file->image);
        g_ptr_array_add(unwinder->lacking, (gpointer)identity);
        tl_catalog_add_fault(unwinder->filter.sink.catalog, &(TlFault){TL_FAULT_CODE_LACKING, file->image.source, 1,
                                                                       TL_NO_TIME, TL_NO_TIME, identity});
    }
    return file->cfi;
}

/* The mask tells the processor: perf asks for all of its registers, but for x86's segments. */
static const Convention *find_convention(guint64 abi, guint64 mask)
{
    if ((guint32)mask == G_MAXUINT32 && (mask >> 32 & 0x3fff) == 1 && abi == 2)
        return &arm64;
    if ((mask & 0xf1c0) == 0x1c0 || mask == 0xffff)
        return (mask >> 24 & 0xff) != 0 || (mask == 0xffff && abi != 1) ? NULL : abi == 1 ? &x86 : &x86_64;
    return NULL;
}

static gboolean read_state(Unwinder *unwinder, const Type *type, const TlEvent *event, TlFrameState *state)
{
    TlRecord *record = &unwinder->record;
    tl_record_decode(record, type->layout, 8, event->payload, event->size);
    const TlValue *registers = tl_record_get(record, type->registers), *stack = tl_record_get(record, type->stack);
    guint64 mask = tl_value_get_uint(tl_record_get(record, type->mask), 0);
    if (registers == NULL || registers->kind != TL_VALUE_ARRAY || registers->size == 0 || stack == NULL ||
        stack->kind != TL_VALUE_BYTES)
        return FALSE;
    const Convention *convention = find_convention(tl_value_get_uint(tl_record_get(record, type->abi), 0), mask);
    unwinder->met_unknown_machine |= convention == NULL;
    if (convention == NULL)
        return FALSE;

    *state = (TlFrameState){&convention->architecture, .exact = TRUE, .stack = tl_cursor(stack->data, stack->size)};
    guint limit = convention == &arm64 ? TL_MAX_REGISTERS : 24;
    for (guint bit = 0, taken = 0; bit < limit && taken < registers->size; bit++) {
        if (!(mask >> bit & 1))
            continue;
        guint64 value = tl_value_get_uint(&registers[++taken], 0);
        guint number = convention->numbers[bit];
        if (number == PC) {
            state->pc = value;
        } else if (number != NONE) {
            state->registers[number] = value;
            state->known |= G_GUINT64_CONSTANT(1) << number;
        }
    }
    state->stack_address = state->registers[convention->architecture.stack_pointer];
    return state->pc != 0;
}

static guint32 unwind(Unwinder *unwinder, guint32 process, TlFrameState *state)
{
    guint count = unwinder->n_frames;
    const Mapping *mapping = find_mapping(unwinder, process, state->pc);
    unwinder->frames[count++] = state->pc;
    while (mapping != NULL && count < TL_MAX_STACK_DEPTH) {
        TlCfi *cfi = mapping->file != NULL ? get_cfi(unwinder, mapping->file) : NULL;
        if ((mapping->file != NULL && cfi == NULL) ||
            !tl_cfi_step(cfi, state->pc - !state->exact + mapping->bias, state))
            break;
        if (state->exact && count > unwinder->n_frames + 1) /* a handler returns to the start of the signal's stub */
            unwinder->frames[count - 1]++;
        mapping = find_mapping(unwinder, process, state->pc - !state->exact);
        if (mapping != NULL) /* readers take it for a return address */
            unwinder->frames[count++] = state->pc + (guint64)state->exact;
    }
    return tl_sink_add_stack(unwinder->filter.next, unwinder->frames, count);
}

static Type read_type(Unwinder *unwinder, const TlEvent *event)
{
    const char *text = tl_catalog_get_type(unwinder->filter.sink.catalog, event->type)->layout;
    if (text == NULL || strstr(text, " user_stack:") == NULL || !is_perf(unwinder, event->source))
        return (Type){TRUE};
    TlSchemas *schemas = tl_schemas_new();
    g_ptr_array_add(unwinder->schemas, schemas);
    if (!tl_schemas_add_text(schemas, text, NULL) || tl_schemas_get_n_layouts(schemas) == 0)
        return (Type){TRUE};
    const TlLayout *layout = tl_schemas_get_layout(schemas, 0);
    return (Type){TRUE,
                  layout,
                  tl_layout_find_field(layout, "user_regs_abi"),
                  tl_layout_find_field(layout, "user_regs_mask"),
                  tl_layout_find_field(layout, "user_regs"),
                  tl_layout_find_field(layout, "user_stack")};
}

static void add_event(TlSinkFilter *filter, const TlEvent *event)
{
    Unwinder *unwinder = (Unwinder *)filter;
    if (G_UNLIKELY(event->type >= unwinder->types->len))
        g_array_set_size(unwinder->types, event->type + 1);
    Type *type = &g_array_index(unwinder->types, Type, event->type);
    if (G_UNLIKELY(!type->known))
        *type = read_type(unwinder, event);
    TlFrameState state;
    if (G_LIKELY(type->layout == NULL) || !read_state(unwinder, type, event, &state)) {
        tl_sink_add_event(filter->next, event);
        return;
    }
    TlEvent unwound = *event;
    unwinder->n_frames = event->stack != 0 ? unwinder->n_frames : 0;
    unwound.stack = unwind(unwinder, tl_catalog_get_thread(filter->sink.catalog, event->thread)->process, &state);
    tl_sink_add_event(filter->next, &unwound);
}

static void free_file(gpointer file)
{
    tl_cfi_free(((File *)file)->cfi);
    g_free(file);
}

static void free_mappings(gpointer list)
{
    if (list != NULL)
        g_array_unref(list);
}

static TlSink *begin(TlSink *next, const char *const *paths)
{
    Unwinder *unwinder = g_new0(Unwinder, 1);
    unwinder->filter = (TlSinkFilter){.see_stack = see_stack, .add_event = add_event, .add_module = add_module};
    tl_sink_filter_init(&unwinder->filter, next);
    unwinder->finder = tl_finder_new(next->catalog, paths);
    unwinder->types = g_array_new(FALSE, TRUE, sizeof(Type));
    unwinder->schemas = g_ptr_array_new_with_free_func((GDestroyNotify)tl_schemas_unref);
    unwinder->mappings = g_ptr_array_new_with_free_func(free_mappings);
    unwinder->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file);
    unwinder->strings = g_string_chunk_new(4096);
    unwinder->lacking = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    return &unwinder->filter.sink;
}

static void end(TlSink *sink)
{
    Unwinder *unwinder = (Unwinder *)sink;
    if (unwinder->lacking->len > 0) {
        g_autofree char *list = g_strjoinv(", ", (GStrv)unwinder->lacking->pdata);
        tl_catalog_set_property(sink->catalog, unwinder->lacking_source, N_("Lacking for Unwinding"), "%s", list);
        tl_catalog_note_fault(
            sink->catalog, TL_FAULT_NOTE, unwinder->lacking_source, 0, "%s",
            N_("Some stacks end early, because a program or library that is needed to unwind them was "
               "not found. Add its folder to the symbol paths, and open the trace again."));
    }
    if (unwinder->met_unknown_machine)
        tl_catalog_note_fault(sink->catalog, TL_FAULT_NOTE, 0, 0, "%s",
                              N_("DWARF stacks are unwound only for x86-64, x86 and ARM64, so these have no callers."));
    tl_finder_free(unwinder->finder);
    g_array_unref(unwinder->types);
    g_ptr_array_unref(unwinder->schemas);
    g_ptr_array_unref(unwinder->mappings);
    g_hash_table_unref(unwinder->files);
    g_string_chunk_free(unwinder->strings);
    g_ptr_array_unref(unwinder->lacking);
    tl_record_clear(&unwinder->record);
    g_free(unwinder);
}

static gboolean was_lacking(const TlCatalog *catalog, const TlImage *image)
{
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        if (fault->kind == TL_FAULT_CODE_LACKING && g_strcmp0(fault->detail, tl_image_get_identity(image)) == 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean is_outdated(TlTrace *trace)
{
    if (tl_trace_get_catalog(trace)->n_faults[TL_FAULT_CODE_LACKING] == 0)
        return FALSE;
    const TlCodeMap *map = tl_code_map_get(trace, NULL, NULL);
    g_autoptr(TlFinder) finder = tl_finder_new(map->catalog, tl_trace_get_origins(trace));
    for (guint i = 1; i < map->images->len; i++) {
        const TlImage *image = &g_array_index(map->images, TlImage, i);
        g_autoptr(TlElf) code = was_lacking(map->catalog, image) ? tl_finder_open_code(finder, image) : NULL;
        if (code != NULL) {
            g_debug("The stacks must be unwound again, since %s can now be found", image->name);
            return TRUE;
        }
    }
    return FALSE;
}

const TlImportStep tl_unwinding_step = {&tl_importer_perf, begin, end, is_outdated};
