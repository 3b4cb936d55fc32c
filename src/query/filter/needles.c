#include "query/filter/needles.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define CASE_BIT 0x20

typedef struct {
    GString *run;
    GString *best;
} Runs;

static gsize measure_ascii(const char *text, const char **start)
{
    gsize best = 0, size = 0;
    *start = text;
    for (; *text != '\0'; text++) {
        size = (guint8)*text < 0x80 ? size + 1 : 0;
        if (size > best) {
            best = size;
            *start = text + 1 - size;
        }
    }
    return best;
}

static void end_run(Runs *runs)
{
    const char *start;
    if (runs->run->len > 0 && measure_ascii(runs->run->str, &start) >= measure_ascii(runs->best->str, &start))
        g_string_assign(runs->best, runs->run->str);
    g_string_truncate(runs->run, 0);
}

/* A quantifier may repeat the last character no times. */
static void drop_last_character(Runs *runs)
{
    const char *last = g_utf8_find_prev_char(runs->run->str, runs->run->str + runs->run->len);
    if (last != NULL)
        g_string_truncate(runs->run, (gsize)(last - runs->run->str));
    end_run(runs);
}

/* These two give the closing bracket, or NULL. */
static const char *skip_class(const char *at)
{
    at += at[1] == '^' ? 2 : 1;
    for (const char *first = at; *at != '\0'; at++) {
        if (*at == '\\' && at[1] != '\0')
            at++;
        else if (*at == ']' && at != first)
            return at;
    }
    return NULL;
}

static const char *skip_group(const char *at)
{
    for (guint depth = 0; at != NULL && *at != '\0'; at = at != NULL ? at + 1 : NULL) {
        if (*at == '\\' && at[1] != '\0')
            at++;
        else if (*at == '[')
            at = skip_class(at);
        else if (*at == '(')
            depth++;
        else if (*at == ')' && --depth == 0)
            return at;
    }
    return NULL;
}

/* Reads one item and gives its last byte, or NULL for syntax that is not understood. */
static const char *read_item(Runs *runs, const char *at, gboolean words)
{
    if (strchr("?*{", *at) != NULL) {
        drop_last_character(runs);
        const char *last = *at == '{' ? at + 1 + strspn(at + 1, "0123456789,") : at;
        return *at != '{' || *last == '}' ? last : NULL;
    }
    if (strchr("+.^$[(", *at) != NULL) {
        end_run(runs);
        return *at == '[' ? skip_class(at) : *at == '(' ? skip_group(at) : at;
    }
    if (*at == '\\' && g_ascii_isalnum(*++at)) {
        end_run(runs);
        return strchr("dDwWsSbBAzZnrt", *at) != NULL ? at : NULL;
    }
    if (words && (guint8)*at < 0x80 && !g_ascii_isalnum(*at))
        end_run(runs);
    else
        g_string_append_c(runs->run, g_ascii_tolower(*at));
    return at;
}

static gboolean add_needle(TlNeedles *needles, Runs *runs)
{
    end_run(runs);
    /* Text that holds this needle also holds any earlier needle that is a part of it. */
    gboolean is_new = TRUE;
    for (guint i = 0; i < needles->count; i++)
        is_new = is_new && strstr(runs->best->str, needles->needles[i].text) == NULL;
    if (runs->best->len == 0 || (is_new && needles->count == TL_MAX_NEEDLES))
        return FALSE;
    const char *start;
    gsize size = measure_ascii(runs->best->str, &start);
    if (is_new)
        needles->needles[needles->count++] = (TlNeedle){g_strdup(runs->best->str), g_strndup(start, size)};
    g_string_truncate(runs->best, 0);
    return TRUE;
}

/* Whether the pattern has syntax that changes how the rest of it is read. */
static gboolean changes_syntax(const char *pattern)
{
    static const char *const openers[] = {"(?", "(*", "\\Q", "\\E", "\\c", "[:"};
    for (const char *at = pattern; *at != '\0'; at += *at == '\\' && at[1] != '\0' ? 2 : 1)
        for (guint i = 0; i < G_N_ELEMENTS(openers); i++)
            if (g_str_has_prefix(at, openers[i]))
                return TRUE;
    return FALSE;
}

void tl_needles_init(TlNeedles *needles, const char *pattern, gboolean words)
{
    *needles = (TlNeedles){0};
    if (changes_syntax(pattern))
        return;

    g_autoptr(GString) run = g_string_new(NULL);
    g_autoptr(GString) best = g_string_new(NULL);
    Runs runs = {run, best};
    const char *at = pattern;
    while (at != NULL && *at != '\0') {
        if (*at == '|')
            at = add_needle(needles, &runs) ? at : NULL;
        else
            at = read_item(&runs, at, words);
        at = at != NULL ? at + 1 : NULL;
    }
    if (at == NULL || !add_needle(needles, &runs))
        tl_needles_clear(needles);
}

void tl_needles_clear(TlNeedles *needles)
{
    for (; needles->count > 0; needles->count--) {
        g_free(needles->needles[needles->count - 1].text);
        g_free(needles->needles[needles->count - 1].ascii);
    }
}

gboolean tl_needles_occur_in(const TlNeedles *needles, const char *text)
{
    gsize size = strlen(text);
    for (guint i = 0; i < needles->count; i++)
        if (tl_needle_find(&needles->needles[i], (const guint8 *)text, 0, size) < size)
            return TRUE;
    return needles->count == 0;
}

gboolean tl_needles_fit_alphabet(const TlNeedles *needles, const char *alphabet)
{
    for (guint i = 0; i < needles->count; i++)
        if (needles->needles[i].text[strspn(needles->needles[i].text, alphabet)] == '\0')
            return TRUE;
    return needles->count == 0;
}

gboolean tl_needles_hold(const TlNeedles *needles, char byte)
{
    for (guint i = 0; i < needles->count; i++) {
        const TlNeedle *needle = &needles->needles[i];
        if ((guint8)byte >= 0x80 ? strcmp(needle->text, needle->ascii) != 0
                                 : strchr(needle->text, g_ascii_tolower(byte)) != NULL)
            return TRUE;
    }
    return needles->count == 0;
}

static inline gboolean stands_at(const char *needle, gsize length, const guint8 *at, gsize left, gsize unit)
{
    if (left < length * unit)
        return FALSE;
    for (gsize i = 0; i < length; i++, at += unit)
        if ((at[0] | CASE_BIT) != (needle[i] | CASE_BIT) || (unit == 2 && at[1] != 0))
            return FALSE;
    return TRUE;
}

static inline gboolean starts_here(const char *needle, gsize length, const guint8 *at, gsize left)
{
    return stands_at(needle, length, at, left, 2) || stands_at(needle, length, at, left, 1);
}

#ifdef __SSE2__
static inline __m128i equal_in_any_case(const guint8 *at, __m128i wanted)
{
    return _mm_cmpeq_epi8(_mm_or_si128(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8(CASE_BIT)), wanted);
}

/* Tests sixteen places at a time for the first and last characters, in both widths. Stops at a match or near the end.
 */
static gsize skip_ahead(const char *needle, gsize length, const guint8 *data, gsize at, gsize size)
{
    const __m128i first = _mm_set1_epi8((char)(needle[0] | CASE_BIT));
    const __m128i last = _mm_set1_epi8((char)(needle[length - 1] | CASE_BIT));
    for (; at + 2 * length + sizeof first <= size; at += sizeof first) {
        __m128i ends = _mm_or_si128(equal_in_any_case(data + at + length - 1, last),
                                    equal_in_any_case(data + at + 2 * (length - 1), last));
        guint hits = (guint)_mm_movemask_epi8(_mm_and_si128(equal_in_any_case(data + at, first), ends));
        for (; hits != 0; hits &= hits - 1) {
            gsize place = at + (gsize)__builtin_ctz(hits);
            if (starts_here(needle, length, data + place, size - place))
                return place;
        }
    }
    return at;
}
#endif

gsize tl_needle_find(const TlNeedle *needle, const guint8 *data, gsize from, gsize size)
{
    gsize length = strlen(needle->ascii);
#ifdef __SSE2__
    if (length > 0)
        from = skip_ahead(needle->ascii, length, data, from, size);
#endif
    while (from < size && !starts_here(needle->ascii, length, data + from, size - from))
        from++;
    return from;
}
