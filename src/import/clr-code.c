/* The payloads are read directly: the fields used here have led every version of these events, and so names do not
 * depend on which layouts are at hand. */
#include "import/clr-code.h"

#include "base/hash.h"
#include "base/text.h"

#define RUNTIME "Microsoft-Windows-DotNETRuntime"
#define RUNDOWN "Microsoft-Windows-DotNETRuntimeRundown"

#define METHOD_IS_JIT_HELPER 0x10

static const TlGuid runtime_guid = TL_GUID(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);
static const TlGuid rundown_guid = TL_GUID(0xa669021c, 0xc450, 0x4609, 0xa035, 0x5af59af4df18);

typedef enum {
    ROLE_NONE,
    ROLE_METHOD_LOAD,
    ROLE_METHOD_PRESENT, /* it was compiled at some earlier time */
    ROLE_MODULE,
    ROLE_DOMAIN_MODULE,
} Role;

typedef struct {
    TlSymbol symbol;
    guint64 module_id;
} Method;

struct TlClrCode {
    TlSink *sink;
    GHashTable *modules;   /* "process:module id" -> name */
    TlIdMap loaded;        /* hashes of the methods seen, so that a rundown does not repeat them */
    GArray *waiting;       /* Method, whose module has no name yet */
    GStringChunk *strings; /* names of `waiting` */
    GString *name;
};

static Role get_role(const TlEventType *type)
{
    if (type->kind != TL_KEY_ID)
        return ROLE_NONE;
    if (tl_guid_equal(&type->guid, &runtime_guid) || g_strcmp0(type->provider, RUNTIME) == 0) {
        switch (type->id) {
        case 143:
            return ROLE_METHOD_LOAD;
        case 139: /* DCStartVerbose and DCEndVerbose of CLR 2 */
        case 140:
        case 144: /* UnloadVerbose */
            return ROLE_METHOD_PRESENT;
        case 151:
            return ROLE_DOMAIN_MODULE;
        case 149:
        case 150:
        case 152:
        case 153:
            return ROLE_MODULE;
        default:
            return ROLE_NONE;
        }
    }
    if (!tl_guid_equal(&type->guid, &rundown_guid) && g_strcmp0(type->provider, RUNDOWN) != 0)
        return ROLE_NONE;
    if (type->id == 143 || type->id == 144)
        return ROLE_METHOD_PRESENT;
    if (type->id == 151 || type->id == 152)
        return ROLE_DOMAIN_MODULE;
    return type->id == 153 || type->id == 154 ? ROLE_MODULE : ROLE_NONE;
}

gboolean tl_clr_code_wants(const TlEventType *type)
{
    return get_role(type) != ROLE_NONE;
}

TlClrCode *tl_clr_code_new(TlSink *sink)
{
    TlClrCode *code = g_new0(TlClrCode, 1);
    code->sink = sink;
    code->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    code->waiting = g_array_new(FALSE, FALSE, sizeof(Method));
    code->strings = g_string_chunk_new(1 << 16);
    code->name = g_string_new(NULL);
    return code;
}

void tl_clr_code_free(TlClrCode *code)
{
    g_hash_table_unref(code->modules);
    tl_id_map_clear(&code->loaded);
    g_array_unref(code->waiting);
    g_string_chunk_free(code->strings);
    g_string_free(code->name, TRUE);
    g_free(code);
}

typedef struct {
    char text[32];
} ModuleKey;

static ModuleKey make_module_key(guint32 process, guint64 module_id)
{
    ModuleKey key;
    g_snprintf(key.text, sizeof key.text, "%x:%" G_GINT64_MODIFIER "x", process, module_id);
    return key;
}

static const char *find_module(const TlClrCode *code, const Method *method)
{
    ModuleKey key = make_module_key(method->symbol.process, method->module_id);
    return g_hash_table_lookup(code->modules, key.text);
}

char *tl_clr_dup_module_name(const char *path)
{
    for (const char *at = path; *at != '\0'; at++)
        if (*at == '/' || *at == '\\')
            path = at + 1;
    const char *dot = strrchr(path, '.');
    gboolean is_file = dot != NULL && (g_ascii_strcasecmp(dot, ".dll") == 0 || g_ascii_strcasecmp(dot, ".exe") == 0 ||
                                       g_ascii_strcasecmp(dot, ".winmd") == 0);
    if (!is_file)
        return g_strdup(path);
    gboolean is_native_image = dot - path > 3 && g_ascii_strncasecmp(dot - 3, ".ni", 3) == 0;
    return g_strndup(path, (gsize)(dot - path) - (is_native_image ? 3 : 0));
}

static void add_module(TlClrCode *code, guint32 process, TlCursor *payload, Role role)
{
    ModuleKey key = make_module_key(process, tl_cursor_u64(payload));
    tl_cursor_take(payload, role == ROLE_DOMAIN_MODULE ? 24 : 16); /* assembly, domain, flags and a reserved word */
    g_autofree char *path = tl_cursor_dup_wstr(payload);
    if (!payload->failed && *path != '\0')
        g_hash_table_replace(code->modules, g_strdup(key.text), tl_clr_dup_module_name(path));
}

static void append_wstr(GString *out, TlCursor *payload)
{
    gsize size;
    const guint8 *text = tl_cursor_text(payload, 2, &size);
    tl_text_append_utf16(out, text, size);
}

/* A signature is "RESULT  (ARGUMENTS)", and the result's type can hold parentheses of its own. */
void tl_clr_remove_result_type(GString *out, gsize start)
{
    const char *signature = out->str + start, *gap = strstr(signature, "  (");
    const char *open = gap != NULL ? gap + 2 : strchr(signature, '(');
    g_string_erase(out, (gssize)start, open != NULL ? open - signature : -1);
}

static void add_method(TlClrCode *code, guint32 process, const TlEvent *event, TlCursor *payload, Role role)
{
    Method method = {{event->source, process, role == ROLE_METHOD_LOAD ? event->time : TL_NO_TIME, .managed = TRUE}};
    guint64 id = tl_cursor_u64(payload);
    method.module_id = tl_cursor_u64(payload);
    method.symbol.address = tl_cursor_u64(payload);
    method.symbol.size = tl_cursor_u32(payload);
    tl_cursor_take(payload, 4); /* token */
    gboolean is_helper = (tl_cursor_u32(payload) & METHOD_IS_JIT_HELPER) != 0;
    if (payload->failed || method.symbol.size == 0)
        return;
    guint64 hash = tl_hash_mix(tl_hash_mix(tl_hash_mix(0, process), id), method.symbol.address);
    if (role == ROLE_METHOD_PRESENT && tl_id_map_get(&code->loaded, hash) == method.symbol.size)
        return;
    tl_id_map_set(&code->loaded, hash, (guint32)method.symbol.size);

    GString *name = g_string_truncate(code->name, 0);
    append_wstr(name, payload);
    if (is_helper) /* a stub of the runtime's own, whose namespace is spelled NULL */
        g_string_truncate(name, 0);
    else if (name->len > 0)
        g_string_append_c(name, '.');
    append_wstr(name, payload);
    gsize signature = name->len;
    append_wstr(name, payload);
    tl_clr_remove_result_type(name, signature);

    method.symbol.module = is_helper ? "clr" : find_module(code, &method);
    if (method.symbol.module != NULL) {
        method.symbol.name = name->str;
        tl_sink_add_symbol(code->sink, &method.symbol);
    } else {
        method.symbol.name = g_string_chunk_insert(code->strings, name->str);
        g_array_append_val(code->waiting, method);
    }
}

void tl_clr_code_add_event(TlClrCode *code, const TlEvent *event)
{
    const TlCatalog *catalog = code->sink->catalog;
    Role role = get_role(tl_catalog_get_type(catalog, event->type));
    guint32 process = tl_catalog_get_thread(catalog, event->thread)->process;
    TlCursor payload = tl_cursor(event->payload, event->size);
    if (process == 0) /* its symbols would be taken for the kernel's */
        return;
    if (role == ROLE_METHOD_LOAD || role == ROLE_METHOD_PRESENT)
        add_method(code, process, event, &payload, role);
    else if (role != ROLE_NONE)
        add_module(code, process, &payload, role);
}

void tl_clr_code_flush(TlClrCode *code)
{
    for (guint i = 0; i < code->waiting->len; i++) {
        Method *method = &g_array_index(code->waiting, Method, i);
        method->symbol.module = find_module(code, method);
        tl_sink_add_symbol(code->sink, &method->symbol);
    }
    g_array_set_size(code->waiting, 0);
    g_string_chunk_clear(code->strings);
}
