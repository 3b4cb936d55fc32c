#include "privacy/text-editor.h"

#include "base/text.h"
#include "privacy/stand-in.h"

#define MASK "***"
#define NOT_ASCII 0x80
#define MAX_GROUPS 64
#define MAX_REMEMBERED_NAMES 4096
#define MIN_PRIVATE_WORD 3
#define MAX_PRIVATE_WORD 255
#define MAX_PRIVATE_WORDS 100
#define MIN_REPEATED_SECRET 6 /* a shorter one would turn up in a message by chance */
#define MAX_REPEATED_SECRETS 32
#define ESCAPE_LENGTH 6 /* \u0022 */
#define MATCH_MEMORY (16 << 20)

/* In characters. */
typedef struct {
    gsize start;
    gsize end;
    gboolean is_secret;
} Replacement;

struct TlTextEditor {
    const TlMaskRules *rules;
    guint64 active;
    GHashTable *rules_by_name; /* to guint64 */
    GHashTable *private_words;
    TlMaskRule word_rule; /* finds those */

    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    GString *subject;     /* the text with one byte for each of its units */
    GArray *offsets;      /* gsize: each byte's place in the text, and then its end. Empty if no escape was decoded */
    GArray *replacements; /* Replacement */
    GPtrArray *secrets;   /* those found since tl_text_editor_forget_secrets() */

    const char *watched_text; /* or NULL */
    GPtrArray *watched_secrets;
};

TlTextEditor *tl_text_editor_new(gboolean redacts)
{
    const TlMaskRules *rules = tl_mask_rules_get();
    TlTextEditor *editor = g_new(TlTextEditor, 1);
    *editor = (TlTextEditor){
        .rules = rules,
        .active = redacts ? G_MAXUINT64 >> (TL_MAX_MASK_RULES - rules->n_rules) : rules->secret,
        .rules_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .private_words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .match = pcre2_match_data_create(MAX_GROUPS, NULL),
        .context = pcre2_match_context_create(NULL),
        .stack = pcre2_jit_stack_create(32 << 10, MATCH_MEMORY, NULL),
        .subject = g_string_new(NULL),
        .offsets = g_array_new(FALSE, FALSE, sizeof(gsize)),
        .replacements = g_array_new(FALSE, FALSE, sizeof(Replacement)),
        .secrets = g_ptr_array_new_with_free_func(g_free),
    };
    pcre2_set_heap_limit(editor->context, MATCH_MEMORY >> 10);
    pcre2_jit_stack_assign(editor->context, NULL, editor->stack);
    return editor;
}

void tl_text_editor_free(TlTextEditor *editor)
{
    g_hash_table_unref(editor->rules_by_name);
    g_hash_table_unref(editor->private_words);
    pcre2_code_free(editor->word_rule.pattern);
    pcre2_match_data_free(editor->match);
    pcre2_match_context_free(editor->context);
    pcre2_jit_stack_free(editor->stack);
    g_string_free(editor->subject, TRUE);
    g_array_unref(editor->offsets);
    g_array_unref(editor->replacements);
    g_ptr_array_unref(editor->secrets);
    g_free(editor);
}

void tl_text_editor_add_private_word(TlTextEditor *editor, const char *word)
{
    gsize length = strlen(word);
    if (editor->active == editor->rules->secret || length < MIN_PRIVATE_WORD || length > MAX_PRIVATE_WORD ||
        g_hash_table_size(editor->private_words) == MAX_PRIVATE_WORDS ||
        !g_hash_table_add(editor->private_words, g_regex_escape_string(word, -1)))
        return;
    g_autofree char **words = (char **)g_hash_table_get_keys_as_array(editor->private_words, NULL);
    g_autofree char *choice = g_strjoinv("|", words);
    g_autofree char *expression = g_strdup_printf("(?<![a-z0-9])(?:%s)(?![a-z0-9])", choice);
    pcre2_code_free(editor->word_rule.pattern);
    editor->word_rule.pattern = tl_mask_rules_compile(expression);
}

void tl_text_editor_watch(TlTextEditor *editor, const char *text, GPtrArray *found)
{
    editor->watched_text = text;
    editor->watched_secrets = found;
}

static void look_in_watched_text(TlTextEditor *editor, const char *value, gsize length)
{
    g_autofree char *secret = g_strndup(value, length);
    if (strlen(secret) >= MIN_REPEATED_SECRET && strstr(editor->watched_text, secret) != NULL &&
        !g_ptr_array_find_with_equal_func(editor->watched_secrets, secret, g_str_equal, NULL))
        g_ptr_array_add(editor->watched_secrets, g_steal_pointer(&secret));
}

static int match(TlTextEditor *editor, const pcre2_code *code, const char *text, gsize size, gsize from)
{
    return pcre2_match(code, (PCRE2_SPTR)text, size, from, 0, editor->match, editor->context);
}

guint64 tl_text_editor_find_rules_by_name(TlTextEditor *editor, const char *name)
{
    const guint64 *known = g_hash_table_lookup(editor->rules_by_name, name);
    if (known != NULL)
        return *known;
    guint64 found = 0;
    for (guint64 left = editor->active & editor->rules->by_field; left != 0; left &= left - 1)
        if (match(editor, editor->rules->rules[__builtin_ctzll(left)].field, name, strlen(name), 0) >= 0)
            found |= left & -left;
    if (g_hash_table_size(editor->rules_by_name) == MAX_REMEMBERED_NAMES)
        g_hash_table_remove_all(editor->rules_by_name);
    g_hash_table_insert(editor->rules_by_name, g_strdup(name), g_memdup2(&found, sizeof found));
    return found;
}

guint64 tl_text_editor_find_rules_by_content(const TlTextEditor *editor, const guint8 *data, gsize size)
{
    const TlMaskRules *rules = editor->rules;
    return editor->active & ~rules->by_field & (~rules->by_hint | tl_hints_find(rules->hints, data, size));
}

static gboolean meets_condition(TlTextEditor *editor, const TlMaskRule *rule, const char *text, gsize size)
{
    return rule->condition == NULL || match(editor, rule->condition, text, size, 0) != PCRE2_ERROR_NOMATCH;
}

gboolean tl_text_editor_overwrite_binary(TlTextEditor *editor, guint8 *data, gsize size, guint64 rules)
{
    /* Bytes that are all the same tell nothing. The rules for secrets come first. */
    for (; rules != 0 && size > 1 && memcmp(data, data + 1, size - 1) != 0; rules &= rules - 1) {
        const TlMaskRule *rule = &editor->rules->rules[__builtin_ctzll(rules)];
        if (rule->pattern != NULL || (rules & -rules & editor->rules->repeats_secrets) ||
            !meets_condition(editor, rule, (const char *)data, size))
            continue;
        if (rules & -rules & editor->rules->secret & ~editor->rules->gives_stand_in)
            memset(data, 0, size);
        else
            tl_stand_in_overwrite_bytes(data, size);
        return TRUE;
    }
    return FALSE;
}

/* The punctuation that a JSON escape such as \u0026 stands for, or 0. */
static char read_escape(const char *at)
{
    if (strncmp(at, "\\u00", 4) != 0 || !g_ascii_isxdigit(at[4]) || !g_ascii_isxdigit(at[5]))
        return 0;
    char character = (char)(g_ascii_xdigit_value(at[4]) << 4 | g_ascii_xdigit_value(at[5]));
    return g_ascii_ispunct(character) && character != '\\' ? character : 0;
}

/* The JSON writers of .NET and Go escape the very characters by which the rules find a value. A quote becomes \", so
 * that it still does not end its string. */
static void decode_escapes(GString *subject, GArray *offsets)
{
    gsize length = 0;
    for (gsize at = 0; at < subject->len;) {
        char character = read_escape(subject->str + at);
        if (character == '"') {
            g_array_append_val(offsets, at);
            subject->str[length++] = '\\';
        }
        g_array_append_val(offsets, at);
        subject->str[length++] = character != 0 ? character : subject->str[at];
        at += character != 0 ? ESCAPE_LENGTH : 1;
    }
    g_array_append_val(offsets, subject->len);
    g_string_truncate(subject, length);
}

static void set_subject(TlTextEditor *editor, TlRawText text)
{
    GString *subject = editor->subject;
    g_string_set_size(subject, text.size / text.unit);
    if (text.unit == 1)
        memcpy(subject->str, text.data, text.size);
    for (gsize i = 0; text.unit == 2 && i < subject->len; i++)
        subject->str[i] = (char)(text.data[2 * i + 1] == 0 ? text.data[2 * i] : NOT_ASCII);
    g_array_set_size(editor->offsets, 0);
    if (memmem(subject->str, subject->len, "\\u00", 4) != NULL)
        decode_escapes(subject, editor->offsets);
}

/* What an earlier masking left is no value. */
static void add_replacement(TlTextEditor *editor, gsize start, gsize end, gboolean is_secret)
{
    const char *value = editor->subject->str + start;
    gsize n_stars = 0;
    while (start + n_stars < end && value[n_stars] == '*')
        n_stars++;
    if (start + n_stars >= end || tl_is_stand_in(value, end - start))
        return;
    if (is_secret && end - start >= MIN_REPEATED_SECRET && editor->secrets->len < MAX_REPEATED_SECRETS)
        g_ptr_array_add(editor->secrets, g_strndup(value, end - start));
    if (is_secret && editor->watched_text != NULL)
        look_in_watched_text(editor, value, end - start);
    if (editor->offsets->len > 0) {
        start = g_array_index(editor->offsets, gsize, start);
        end = g_array_index(editor->offsets, gsize, end);
    }
    if (start < end)
        g_array_append_vals(editor->replacements, &(Replacement){start, end, is_secret}, 1);
}

static void apply_rule(TlTextEditor *editor, const TlMaskRule *rule, gboolean is_secret)
{
    const GString *subject = editor->subject;
    if (!meets_condition(editor, rule, subject->str, subject->len))
        return;
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(editor->match);
    for (gsize from = 0; from < subject->len; from = MAX(offsets[1], from + 1)) {
        int n_groups = rule->pattern != NULL ? match(editor, rule->pattern, subject->str, subject->len, from) : 0;
        if (n_groups == PCRE2_ERROR_NOMATCH)
            return;
        /* There is no pattern, or the text is too much for it: nothing of the rest may pass unread. */
        if (n_groups <= 0) {
            add_replacement(editor, from, subject->len, is_secret);
            return;
        }
        const PCRE2_SIZE *group = offsets + 2 * (gsize)(n_groups - 1);
        add_replacement(editor, group[0], group[1], is_secret);
    }
}

void tl_text_editor_forget_secrets(TlTextEditor *editor)
{
    g_ptr_array_set_size(editor->secrets, 0);
}

static void find_repeated_secrets(TlTextEditor *editor)
{
    const char *text = editor->subject->str, *end = text + editor->subject->len;
    for (guint i = editor->secrets->len; i-- > 0;) {
        const char *secret = editor->secrets->pdata[i];
        gsize length = strlen(secret);
        for (const char *at = text; length > 0 && (at = memmem(at, (gsize)(end - at), secret, length)); at += length)
            add_replacement(editor, (gsize)(at - text), (gsize)(at - text) + length, TRUE);
    }
}

/* By start; then the longest first, and then a secret. */
static int compare_replacements(gconstpointer left, gconstpointer right)
{
    const Replacement *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->end != b->end ? (a->end > b->end ? -1 : 1) : b->is_secret - a->is_secret;
}

static void append_replacement(GByteArray *out, TlRawText text, Replacement place, gboolean keeps_size)
{
    char word[TL_STAND_IN_LENGTH + 1] = MASK;
    if (!place.is_secret) {
        g_autofree char *value = (text.unit == 1 ? tl_text_dup_8bit : tl_text_dup_utf16)(
            text.data + place.start * text.unit, (place.end - place.start) * text.unit);
        tl_stand_in_for_text(value, strlen(value), word);
    }
    gsize length = strlen(word);
    for (gsize i = 0; i < (keeps_size ? place.end - place.start : length); i++)
        g_byte_array_append(out, (guint8[]){i < length ? (guint8)word[i] : '*', 0}, text.unit);
}

guint tl_text_editor_edit(TlTextEditor *editor, TlRawText text, guint64 rules, gboolean keeps_size, GByteArray *out)
{
    if (rules == 0 || text.size < text.unit)
        return 0;
    GArray *all = g_array_set_size(editor->replacements, 0);
    set_subject(editor, text);
    if (rules & editor->rules->repeats_secrets)
        find_repeated_secrets(editor);
    rules &= ~editor->rules->repeats_secrets;
    for (; rules != 0; rules &= rules - 1) {
        guint first = all->len;
        apply_rule(editor, &editor->rules->rules[__builtin_ctzll(rules)],
                   (rules & -rules & editor->rules->secret) != 0);
        for (guint i = first; rules & -rules & editor->rules->gives_stand_in && i < all->len; i++)
            g_array_index(all, Replacement, i).is_secret = FALSE;
    }
    if (editor->word_rule.pattern != NULL)
        apply_rule(editor, &editor->word_rule, FALSE);
    if (all->len == 0)
        return 0;

    g_array_sort(all, compare_replacements);
    guint count = 0;
    gsize done = 0;
    for (guint i = 0; i < all->len; count++) {
        Replacement joined = g_array_index(all, Replacement, i);
        for (; i < all->len && g_array_index(all, Replacement, i).start < joined.end; i++)
            joined.end = MAX(joined.end, g_array_index(all, Replacement, i).end);
        g_byte_array_append(out, text.data + done, (guint)(joined.start * text.unit - done));
        append_replacement(out, text, joined, keeps_size);
        done = joined.end * text.unit;
    }
    g_byte_array_append(out, text.data + done, (guint)(text.size - done));
    return count;
}
