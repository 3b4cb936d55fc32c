#include "symbols/elf/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#define MAX_BYTES 4096
#define MAX_SCOPES 16

typedef struct {
    GString *text;
    jmp_buf escape;
} Output;

/* Back references let a short symbol stand for gigabytes, and the demanglers have no other way to be stopped. */
static void take_piece(const char *piece, size_t size, void *data)
{
    Output *output = data;
    if (output->text->len + size > MAX_BYTES)
        longjmp(output->escape, 1);
    g_string_append_len(output->text, piece, (gssize)size);
}

static gboolean append_itanium_or_rust(GString *text, const char *name)
{
    Output output = {text};
    if (setjmp(output.escape) != 0)
        return FALSE;
    if (rust_demangle_callback(name, DMGL_NO_OPTS, take_piece, &output))
        return TRUE;
    g_string_truncate(text, 0);
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, take_piece, &output);
}

/* ?name@inner@outer@@TYPE, where ?0 and ?1 stand for a constructor and a destructor, and a digit repeats an earlier
 * name. Templates and operators are left as they are. */
static gboolean append_microsoft(GString *text, const char *name)
{
    const char *scopes[MAX_SCOPES], *seen[MAX_SCOPES], *at = name + 1;
    guint n_scopes = 0, n_seen = 0;
    char special = at[0] == '?' ? at[1] : '\0';
    if (at[0] == '?' && special != '0' && special != '1')
        return FALSE;
    for (at += special != '\0' ? 2 : 0; *at != '@'; at++) {
        if (n_scopes == MAX_SCOPES || *at == '?' || (g_ascii_isdigit(*at) && (guint)(*at - '0') >= n_seen))
            return FALSE;
        if (g_ascii_isdigit(*at)) {
            scopes[n_scopes++] = seen[*at - '0'];
            continue;
        }
        scopes[n_scopes++] = seen[n_seen++] = at;
        if ((at = strchr(at, '@')) == NULL)
            return FALSE;
    }
    for (guint i = n_scopes; i-- > 0;)
        g_string_append_printf(text, "%.*s%s", (int)strcspn(scopes[i], "@"), scopes[i], i > 0 ? "::" : "");
    if (special != '\0' && n_scopes > 0)
        g_string_append_printf(text, "::%s%.*s", special == '1' ? "~" : "", (int)strcspn(scopes[0], "@"), scopes[0]);
    return n_scopes > 0;
}

/* "[COLD] Name(arguments){shared}", and later "Name(arguments)$##6000123". */
static char *dup_method(const char *name)
{
    if (g_str_has_prefix(name, "[COLD] "))
        name += strlen("[COLD] ");
    const char *close = strrchr(name, ')');
    gboolean decorated = close != NULL && (close[1] == '{' || close[1] == '$');
    return decorated ? g_strndup(name, (gsize)(close + 1 - name)) : g_strdup(name);
}

char *tl_demangle(const char *name, gboolean managed)
{
    if (managed)
        return dup_method(name);
    g_autoptr(GString) text = g_string_new(NULL);
    const char *stub = g_str_has_suffix(name, "@plt") ? "@plt" : "";
    g_autofree char *bare = g_strndup(name, strlen(name) - strlen(stub));
    if (name[0] == '?' ? append_microsoft(text, bare) : name[0] == '_' && append_itanium_or_rust(text, bare))
        return g_strconcat(text->str, stub, NULL);
    return g_strdup(name);
}
