#include "analysis/modules/modules.h"

#include "analysis/requests/request-column.h"
#include "facts/walk.h"
#include "import/clr-code.h"
#include "model/value-text.h"
#include "query/events/event-table.h"

/* Old versions of perf give the kernel all of the address space above its start. */
#define MAX_BYTES ((guint64)1 << 40)
#define MAX_REUSES 64 /* how many earlier modules with the same id are searched */
#define VERSION_PREFIX ", Version="

enum {
    IMAGE,
    MAPPING,
    ASSEMBLY,
    IMAGE_VERSION,
    ASSEMBLY_VERSION,
    N_KINDS
};

#define MODULE_KINDS (TL_KIND(IMAGE) | TL_KIND(MAPPING) | TL_KIND(ASSEMBLY))

enum {
    CHANGE,
    ID,
    PATH,
    BYTES,
    END,
    OFFSET,
    EXECUTABLE,
    TIMESTAMP,
    ASSEMBLY_ID,
    VERSION,
    FULL_NAME,
    N_MEMBERS
};

typedef enum {
    LOAD,
    UNLOAD,
    PRESENT
} Change;

static const char *const changes[] = {[LOAD] = "load", [UNLOAD] = "unload", [PRESENT] = "present", NULL};
static const char *const kinds[N_KINDS] = {
    [IMAGE] = "module.image",
    [MAPPING] = "module.mapping",
    [ASSEMBLY] = "module.assembly",
    [IMAGE_VERSION] = "module.image.version",
    [ASSEMBLY_VERSION] = "module.assembly.version",
};
static const TlFactMember members[N_MEMBERS] = {
    [CHANGE] = {"change", changes},
    [ID] = {"id"},
    [PATH] = {"path"},
    [BYTES] = {"bytes"},
    [END] = {"end"},
    [OFFSET] = {"offset"},
    [EXECUTABLE] = {"executable"},
    [TIMESTAMP] = {"timestamp"},
    [ASSEMBLY_ID] = {"assembly"},
    [VERSION] = {"version"},
    [FULL_NAME] = {"full_name"},
};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

enum {
    COLUMN_NAME,
    COLUMN_KIND,
    COLUMN_VERSION,
    COLUMN_LOAD,
    COLUMN_UNLOAD,
    COLUMN_BYTES,
    COLUMN_PATH,
    COLUMN_TID,
    N_ROW_COLUMNS
};

static const TlTableColumn columns[] = {
    [COLUMN_NAME] = {"module", N_("Module"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_KIND] = {"kind", N_("Kind"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_VERSION] = {"version", N_("Version"), TL_CELL_TEXT},
    [COLUMN_LOAD] = {"load_ms", N_("Loaded At MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    [COLUMN_UNLOAD] = {"unload_ms", N_("Unloaded At MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    [COLUMN_BYTES] = {"bytes", N_("Bytes"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES},
    [COLUMN_PATH] = {"path", N_("Path"), TL_CELL_TEXT},
    [COLUMN_TID] = {"tid", N_("Thread ID"), TL_CELL_INTEGER},
    {"process", N_("Process"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS},
    {"pid", N_("Process ID"), TL_CELL_INTEGER},
    {"machine", N_("Machine"), TL_CELL_TEXT},
    {"request", N_("Request"), TL_CELL_INTEGER},
};

/* What the trace does not tell is NULL, 0 or TL_NO_TIME. */
typedef struct {
    TlEventRow row; /* its span is the moment of loading, or TL_NO_TIME, which lies before all others */
    gint64 unloaded;
    gint64 tid; /* of the thread that loaded it, or -1 */
    guint64 bytes;
    guint64 offset; /* of mappings: where the first part lies in the file, and the addresses of all */
    struct {
        guint64 start;
        guint64 end;
    } addresses;
    guint64 version_key;
    const char *path;
    const char *name;
    const char *version;
    guint32 previous; /* the number of the module that had its key before */
    gboolean is_assembly;
} Module;

/* A module's number is its index + 1. */
struct TlModules {
    TlLongArray rows; /* Module */
    TlIdMap latest;   /* get_key() -> a number */
    GStringChunk *texts;
};

typedef struct {
    TlTrace *trace;
    TlModules *modules;
    TlVolumes *volumes;
    GString *text;
    GPtrArray *versions;
    GHashTable *names;       /* a path from keep() -> its module's name */
    TlIdMap version_numbers; /* get_version_key() -> 1 + an index of `versions` */
    TlIdMap mapped_before;   /* get_key() of each address that was mapped before the trace */
} Builder;

static Module *get_module(const TlModules *modules, guint32 number)
{
    return number != 0 ? tl_event_rows_get(&modules->rows, number - 1) : NULL;
}

static guint64 get_key(guint kind, guint32 process, guint64 id)
{
    return tl_hash_mix(tl_hash_mix(kind, (guint64)process << 8), id);
}

static guint32 get_process(const Builder *builder, const TlFact *fact)
{
    return tl_catalog_get_thread(tl_trace_get_catalog(builder->trace), fact->event->thread)->process;
}

/* An image's version is that of its file, in whatever process. */
static guint64 get_version_key(const Builder *builder, const TlFact *fact)
{
    if (fact->kind == ASSEMBLY || fact->kind == ASSEMBLY_VERSION)
        return get_key(ASSEMBLY, get_process(builder, fact), tl_fact_get_uint(fact, ASSEMBLY_ID, 0));
    guint64 timestamp = tl_fact_get_uint(fact, TIMESTAMP, 0);
    return timestamp != 0 ? get_key(IMAGE, (guint32)timestamp, tl_fact_get_uint(fact, BYTES, 0)) : 0;
}

static GString *read_text(Builder *builder, const TlFact *fact, guint member)
{
    g_string_truncate(builder->text, 0);
    if (tl_fact_get(fact, member) != NULL)
        tl_value_append_text(builder->text, tl_fact_get(fact, member));
    return builder->text;
}

/* Equal texts get the same address. */
static const char *keep(const Builder *builder, const char *text)
{
    return *text != '\0' ? g_string_chunk_insert_const(builder->modules->texts, text) : NULL;
}

static void add_version(Builder *builder, const TlFact *fact)
{
    char *version = read_text(builder, fact, fact->kind == IMAGE_VERSION ? VERSION : FULL_NAME)->str;
    if (fact->kind == ASSEMBLY_VERSION) {
        if ((version = strstr(version, VERSION_PREFIX)) == NULL)
            return;
        version += strlen(VERSION_PREFIX);
        version[strcspn(version, ",")] = '\0';
    }
    guint64 key = get_version_key(builder, fact);
    guint32 number = tl_id_map_get(&builder->version_numbers, key);
    if (key == 0 || (number != 0 && g_strcmp0(builder->versions->pdata[number - 1], version) == 0))
        return;
    g_ptr_array_add(builder->versions, (gpointer)keep(builder, version));
    tl_id_map_set(&builder->version_numbers, key, builder->versions->len);
}

static void find_version(const Builder *builder, Module *module)
{
    guint32 number = tl_id_map_get(&builder->version_numbers, module->version_key);
    if (module->version == NULL && number != 0)
        module->version = builder->versions->pdata[number - 1];
}

static const char *read_path(Builder *builder, const TlFact *fact)
{
    GString *path = read_text(builder, fact, PATH);
    tl_volumes_use_drive(builder->volumes, fact->event->source, path, 0);
    return keep(builder, path->str);
}

/* `path` comes from keep(). */
static const char *get_name(const Builder *builder, const char *path)
{
    const char *name = g_hash_table_lookup(builder->names, path);
    if (name == NULL && path != NULL) {
        g_autofree char *text = tl_clr_dup_module_name(path);
        name = keep(builder, text);
        g_hash_table_insert(builder->names, (gpointer)path, (gpointer)name);
    }
    return name;
}

static Module *add_module(Builder *builder, const TlFact *fact, guint64 position, guint64 key, const char *path,
                          gboolean is_load)
{
    Module module = {
        .row = tl_event_row_new(builder->trace, fact->event, position),
        .unloaded = TL_NO_TIME,
        .tid = is_load ? tl_catalog_get_thread(tl_trace_get_catalog(builder->trace), fact->event->thread)->tid : -1,
        .path = path,
        .name = get_name(builder, path),
        .previous = tl_id_map_get(&builder->modules->latest, key),
        .is_assembly = fact->kind == ASSEMBLY,
    };
    if (!is_load)
        module.row.span = (TlStretch){TL_NO_TIME, TL_NO_TIME};
    guint32 number = (guint32)tl_long_array_append(&builder->modules->rows, &module) + 1;
    tl_id_map_set(&builder->modules->latest, key, number);
    return get_module(builder->modules, number);
}

/* Providers spell the folders of one file in different ways. */
static gboolean has_same_name(const Builder *builder, const Module *module, const char *path)
{
    const char *name = get_name(builder, path);
    return module->path == path ||
           (name != NULL && module->name != NULL && g_ascii_strcasecmp(name, module->name) == 0);
}

static void follow_change(Builder *builder, const TlFact *fact, guint64 position)
{
    Change change = (Change)tl_fact_get_uint(fact, CHANGE, PRESENT);
    const char *path = read_path(builder, fact);
    guint64 key = get_key(fact->kind, get_process(builder, fact), tl_fact_get_uint(fact, ID, 0));
    Module *module = get_module(builder->modules, tl_id_map_get(&builder->modules->latest, key));
    if (module == NULL || !has_same_name(builder, module, path) || (change == LOAD && module->unloaded != TL_NO_TIME)) {
        module = add_module(builder, fact, position, key, path, change == LOAD);
        module->bytes = tl_fact_get_uint(fact, BYTES, 0);
        module->version_key = get_version_key(builder, fact);
    }
    if (change == UNLOAD && module->unloaded == TL_NO_TIME) {
        module->unloaded = fact->event->time;
        /* A later assembly may get the same id. */
        find_version(builder, module);
    }
}

/* A file's mappings are parts of one module, until its first part is mapped again at a new address. */
static void follow_mapping(Builder *builder, const TlFact *fact, guint64 position)
{
    if (!tl_fact_get_uint(fact, EXECUTABLE, 1))
        return;
    const char *path = read_path(builder, fact);
    guint32 process = get_process(builder, fact);
    guint64 address = tl_fact_get_uint(fact, ID, 0), offset = tl_fact_get_uint(fact, OFFSET, 0);
    guint64 size = tl_fact_get(fact, END) != NULL ? tl_fact_get_uint(fact, END, 0) - address + 1
                                                  : tl_fact_get_uint(fact, BYTES, 0);
    guint64 key = get_key(MAPPING, process, (guintptr)path);
    Module *module = get_module(builder->modules, tl_id_map_get(&builder->modules->latest, key));
    gboolean is_known = module != NULL && address >= module->addresses.start && address < module->addresses.end;
    if (!is_known && (module == NULL || offset <= module->offset)) {
        gboolean is_load = tl_id_map_get(&builder->mapped_before, get_key(MAPPING, process, address)) == 0;
        module = add_module(builder, fact, position, key, path, is_load);
        module->offset = offset;
        module->addresses.start = address;
    }
    if (!is_known) {
        module->bytes += size;
        module->addresses.end = address + size;
    }
}

static void note_earlier_mapping(const TlModule *module, gpointer mapped_before)
{
    if (module->start == TL_NO_TIME)
        tl_id_map_set(mapped_before, get_key(MAPPING, module->process, module->address), TRUE);
}

static void free_modules(gpointer data)
{
    TlModules *modules = data;
    tl_long_array_clear(&modules->rows);
    tl_id_map_clear(&modules->latest);
    g_string_chunk_free(modules->texts);
    g_free(modules);
}

static gboolean read_modules(Builder *builder, TlFactKinds wanted, const TlTask *task, GError **error)
{
    if (tl_binder_has_events(tl_binder_get(builder->trace, &facts), wanted & TL_KIND(MAPPING)))
        tl_trace_read_modules(builder->trace, note_earlier_mapping, &builder->mapped_before);
    g_autoptr(TlFactWalk) walk =
        tl_fact_walk_new(builder->trace, &facts, wanted, TL_BLOCK_THREAD | TL_BLOCK_SOURCE, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        if (fact->kind == MAPPING)
            follow_mapping(builder, fact, tl_fact_walk_get_position(walk));
        else if (fact->kind == IMAGE || fact->kind == ASSEMBLY)
            follow_change(builder, fact, tl_fact_walk_get_position(walk));
        else
            add_version(builder, fact);
    }
    for (gsize i = 0; i < builder->modules->rows.len; i++) {
        if (!tl_event_rows_step(&builder->modules->rows, i, task, error))
            return FALSE;
        find_version(builder, tl_event_rows_get(&builder->modules->rows, i));
    }
    return tl_task_check(task, error);
}

static TlModules *find_modules(TlTrace *trace, TlFactKinds wanted, const TlTask *task, GError **error)
{
    TlModules *modules = g_new(TlModules, 1);
    *modules = (TlModules){.rows.item_size = sizeof(Module), .texts = g_string_chunk_new(1 << 16)};
    g_autoptr(TlVolumes) volumes = tl_volumes_new(tl_trace_get_catalog(trace));
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) versions = g_ptr_array_new();
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    Builder builder = {trace, modules, volumes, text, versions, names};
    if (!read_modules(&builder, wanted, task, error))
        g_clear_pointer(&modules, free_modules);
    tl_id_map_clear(&builder.version_numbers);
    tl_id_map_clear(&builder.mapped_before);
    return modules;
}

static gpointer find_all_modules(TlTrace *trace, const TlTask *task, GError **error)
{
    return find_modules(trace, TL_ALL_KINDS, task, error);
}

static gpointer find_assemblies(TlTrace *trace, const TlTask *task, GError **error)
{
    return find_modules(trace, TL_KIND(ASSEMBLY), task, error);
}

const TlModules *tl_modules_get_assemblies(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {find_assemblies, free_modules};
    return tl_trace_get_memo(trace, &memo, task, error);
}

const char *tl_modules_find_assembly(const TlModules *modules, guint32 process, guint64 id, gint64 time)
{
    const Module *module = get_module(modules, tl_id_map_get(&modules->latest, get_key(ASSEMBLY, process, id)));
    for (guint i = 0; module != NULL && module->previous != 0 && module->row.span.start > time; i++)
        module = i < MAX_REUSES ? get_module(modules, module->previous) : NULL;
    return module != NULL ? module->name : NULL;
}

void tl_modules_add_assembly_events(const TlModules *modules, GArray *positions)
{
    for (guint32 number = 1; number <= modules->rows.len; number++)
        g_array_append_val(positions, get_module(modules, number)->row.position);
}

static const TlLongArray *get_rows(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {find_all_modules, free_modules};
    const TlModules *modules = tl_trace_get_memo(trace, &memo, task, error);
    return modules != NULL ? &modules->rows : NULL;
}

static TlCell get_cell(gconstpointer row, guint column, GString *text)
{
    const Module *module = row;
    switch (column) {
    case COLUMN_NAME:
        return tl_cell_text(module->name);
    case COLUMN_KIND:
        return tl_cell_text(module->is_assembly ? "assembly" : "image");
    case COLUMN_VERSION:
        return tl_cell_text(module->version);
    case COLUMN_LOAD:
        return tl_cell_ms(module->row.span.start);
    case COLUMN_UNLOAD:
        return tl_cell_ms(module->unloaded);
    case COLUMN_BYTES:
        return module->bytes != 0 && module->bytes <= MAX_BYTES ? tl_cell_count(module->bytes) : tl_cell_null();
    case COLUMN_PATH:
        return tl_cell_text(module->path);
    default:
        return tl_cell_id(module->tid);
    }
}

static const TlEventTable events = {
    .computed = TL_COMPUTED_COLUMNS(), .get_rows = get_rows, .get_cell = get_cell, .n_row_columns = N_ROW_COLUMNS};

const TlTableDefinition tl_modules_table = {
    .name = "modules",
    .title = N_("Modules"),
    .summary = N_("List the native images and .NET assemblies that processes had loaded"),
    .description = N_("load_ms is the time of loading, and is empty for a module that was loaded before the trace. "
                      "--start and --end choose by that time."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .facts = &facts,
    .row_kinds = MODULE_KINDS,
    .no_rows = N_("This trace lists no modules"),
    .events = &events,
    .stacks = {.title = N_("Module Load Stacks"), .leaf = "module"},
    .group_by = "module version path",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
