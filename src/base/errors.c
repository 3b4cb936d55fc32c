#include "base/errors.h"

#include "base/bounds.h"

#include <errno.h>

/* Unicode reserves these noncharacters for a program's own use, so no ordinary text holds them. */
#define PHRASE_START "\xef\xb7\x90"    /* U+FDD0 */
#define PHRASE_ARGUMENT "\xef\xb7\x91" /* U+FDD1 */
#define PHRASE_END "\xef\xb7\x92"      /* U+FDD2 */
#define MARK_BYTES 3

typedef struct {
    char *phrase;
} TlErrorPrivate;

static void tl_error_private_init(TlErrorPrivate *priv)
{
    priv->phrase = NULL;
}

static void tl_error_private_copy(const TlErrorPrivate *from, TlErrorPrivate *to)
{
    to->phrase = g_strdup(from->phrase);
}

static void tl_error_private_clear(TlErrorPrivate *priv)
{
    g_free(priv->phrase);
}

G_DEFINE_EXTENDED_ERROR(TlError, tl_error)

/* The length of the printf conversion at `percent`, such as %s or %2$llu. */
static gsize measure_conversion(const char *percent)
{
    gsize length = 1 + strspn(percent + 1, "0123456789$#+- '.*hlLzjt");
    return length + (percent[length] != '\0');
}

char *tl_phrase_new_valist(const char *format, va_list args)
{
    g_autoptr(GString) conversions = g_string_new(NULL);
    for (const char *at = format; (at = strchr(at, '%')) != NULL; at += measure_conversion(at))
        if (at[1] != '%')
            g_string_append_len(g_string_append(conversions, PHRASE_ARGUMENT), at, (gssize)measure_conversion(at));
    g_autofree char *arguments = g_strdup_vprintf(conversions->str, args);
    return g_strconcat(PHRASE_START, format, arguments, PHRASE_END, NULL);
}

char *tl_phrase_new(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *phrase = tl_phrase_new_valist(format, args);
    va_end(args);
    return phrase;
}

/* The C library has the translations of system errors. */
static const char *look_up(const char *message)
{
    if (message[0] == '\0')
        return message;
    const char *translation = _(message);
    return translation != message ? translation : dgettext("libc", message);
}

/* `parts` are a format and its arguments. The format is never given to printf, since it may come from a file. */
static void append_message(GString *out, const GPtrArray *parts, gboolean translates)
{
    const char *stored = parts->pdata[0], *format = translates ? look_up(stored) : stored;
    guint64 next = 1;
    for (const char *at = format; *at != '\0'; at += *at == '%' ? measure_conversion(at) : 1) {
        if (*at != '%' || at[1] == '%') {
            g_string_append_c(out, *at);
            continue;
        }
        /* Arguments are stored in the order of the stored format. Only a translation of it can reorder them. */
        char *after;
        guint64 number = g_ascii_strtoull(at + 1, &after, 10);
        guint64 index = *after == '$' && format != stored ? number : next++;
        const char *argument = index < parts->len ? parts->pdata[index] : "";
        g_string_append(out, translates && g_str_equal(stored, "%s") ? look_up(argument) : argument);
    }
}

/* Gives the text from `*at` to the end of the current format or argument, and moves `*at` there. */
static char *expand(const char **at, gboolean translates, guint depth)
{
    GString *out = g_string_new(NULL);
    while (**at != '\0' &&
           (depth == 0 || !(g_str_has_prefix(*at, PHRASE_ARGUMENT) || g_str_has_prefix(*at, PHRASE_END)))) {
        if (depth == TL_MAX_NESTING || !g_str_has_prefix(*at, PHRASE_START)) {
            g_string_append_c(out, *(*at)++);
            continue;
        }
        g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
        do {
            *at += MARK_BYTES;
            g_ptr_array_add(parts, expand(at, translates, depth + 1));
        } while (g_str_has_prefix(*at, PHRASE_ARGUMENT));
        *at += **at != '\0' ? MARK_BYTES : 0;
        append_message(out, parts, translates);
    }
    return g_string_free(out, FALSE);
}

char *tl_phrase_translate(const char *phrase)
{
    return expand(&phrase, TRUE, 0);
}

char *tl_phrase_dup_english(const char *phrase)
{
    return expand(&phrase, FALSE, 0);
}

gboolean tl_fail(GError **error, TlErrorCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *phrase = tl_phrase_new_valist(format, args);
    va_end(args);
    g_autofree char *message = tl_phrase_translate(phrase);
    GError *failure = g_error_new_literal(TL_ERROR, (int)code, message);
    tl_error_get_private(failure)->phrase = phrase;
    g_propagate_error(error, failure);
    return FALSE;
}

gboolean tl_fail_errno(GError **error, const char *format, ...)
{
    const char *english = strerrordesc_np(errno);
    g_autofree char *cause = tl_phrase_new("%s", english != NULL ? english : g_strerror(errno));
    va_list args;
    va_start(args, format);
    g_autofree char *what = tl_phrase_new_valist(format, args);
    va_end(args);
    return tl_fail(error, TL_ERROR_IO, "%s: %s", what, cause);
}

/* What g_prefix_error() has added is kept as plain text. */
char *tl_error_dup_phrase(const GError *error)
{
    const char *phrase = error->domain == TL_ERROR ? tl_error_get_private(error)->phrase : NULL;
    g_autofree char *original = phrase != NULL ? tl_phrase_translate(phrase) : NULL;
    if (original == NULL || !g_str_has_suffix(error->message, original))
        return g_strdup(error->message);
    return g_strdup_printf("%.*s%s", (int)(strlen(error->message) - strlen(original)), error->message, phrase);
}
