#include "import/etl/layouts/field-text.h"

static const struct {
    guint in_type;
    TlEtlFieldKind kind;
} in_types[] = {
    {1, {TL_FIELD_WSTR}},
    {2, {TL_FIELD_ASTR}},
    {3, {TL_FIELD_I8}},
    {4, {TL_FIELD_U8}},
    {5, {TL_FIELD_I16}},
    {6, {TL_FIELD_U16}},
    {7, {TL_FIELD_I32}},
    {8, {TL_FIELD_U32}},
    {9, {TL_FIELD_I64}},
    {10, {TL_FIELD_U64}},
    {11, {TL_FIELD_F32}},
    {12, {TL_FIELD_F64}},
    {13, {TL_FIELD_BOOL32}},
    {TL_ETL_IN_BINARY, {TL_FIELD_BIN}},
    {15, {TL_FIELD_GUID}},
    {16, {TL_FIELD_PTR}},
    {17, {TL_FIELD_FILETIME}},
    {18, {TL_FIELD_SYSTEMTIME}},
    {19, {TL_FIELD_SID}},
    {20, {TL_FIELD_U32, TL_STYLE_HEX}},
    {21, {TL_FIELD_U64, TL_STYLE_HEX}},
    {22, {TL_FIELD_WSTR16}},
    {23, {TL_FIELD_ASTR16}},
    {25, {TL_FIELD_BIN16}},
    /* Those of MOF classes. */
    {300, {TL_FIELD_WSTR16}},
    {301, {TL_FIELD_ASTR16}},
    {304, {TL_FIELD_WSTR}},
    {305, {TL_FIELD_ASTR}},
    {306, {TL_FIELD_CHAR16}},
    {307, {TL_FIELD_CHAR8}},
    {308, {TL_FIELD_SIZE}},
    {310, {TL_FIELD_TOKENSID}},
};

static const struct {
    TlFieldType stored;
    TlEtlOutType out_type;
    TlFieldType shown;
} refinements[] = {
    {TL_FIELD_I8, TL_ETL_OUT_TEXT, TL_FIELD_CHAR8},           {TL_FIELD_U8, TL_ETL_OUT_TEXT, TL_FIELD_CHAR8},
    {TL_FIELD_U16, TL_ETL_OUT_TEXT, TL_FIELD_CHAR16},         {TL_FIELD_U8, TL_ETL_OUT_BOOLEAN, TL_FIELD_BOOL8},
    {TL_FIELD_U32, TL_ETL_OUT_BOOLEAN, TL_FIELD_BOOL32},      {TL_FIELD_U16, TL_ETL_OUT_PORT, TL_FIELD_PORT},
    {TL_FIELD_U32, TL_ETL_OUT_IPV4, TL_FIELD_IPV4},           {TL_FIELD_BIN, TL_ETL_OUT_IPV6, TL_FIELD_IPV6},
    {TL_FIELD_BIN16, TL_ETL_OUT_IPV6, TL_FIELD_IPV6},         {TL_FIELD_BIN, TL_ETL_OUT_SOCKADDR, TL_FIELD_SOCKADDR},
    {TL_FIELD_BIN16, TL_ETL_OUT_SOCKADDR, TL_FIELD_SOCKADDR},
};

static const TlFieldStyle styles[] = {
    [TL_ETL_OUT_HEX] = TL_STYLE_HEX,
    [TL_ETL_OUT_WINERROR] = TL_STYLE_WINERROR,
    [TL_ETL_OUT_NTSTATUS] = TL_STYLE_NTSTATUS,
    [TL_ETL_OUT_HRESULT] = TL_STYLE_HRESULT,
};

gboolean tl_etl_find_field_kind(guint in_type, TlEtlOutType out_type, TlEtlFieldKind *kind)
{
    gsize found = 0;
    while (found < G_N_ELEMENTS(in_types) && in_types[found].in_type != in_type)
        found++;
    if (found == G_N_ELEMENTS(in_types))
        return FALSE;

    *kind = in_types[found].kind;
    if (kind->type <= TL_FIELD_U64 && styles[out_type] != TL_STYLE_PLAIN)
        kind->style = styles[out_type];
    for (gsize i = 0; i < G_N_ELEMENTS(refinements); i++) {
        if (refinements[i].stored == kind->type && refinements[i].out_type == out_type)
            *kind = (TlEtlFieldKind){refinements[i].shown};
    }
    return TRUE;
}

void tl_etl_append_field_name(GString *out, const char *name)
{
    g_string_append_c(out, ' ');
    tl_layout_append_word(out, name != NULL && *name != '\0' ? name : "_");
    g_string_append_c(out, ':');
}

void tl_etl_append_field_style(GString *out, TlFieldStyle style)
{
    if (style != TL_STYLE_PLAIN)
        g_string_append_printf(out, "/%s", tl_field_style_get_word(style));
}

void tl_etl_append_heading(GString *out, const char *keyword, const char *name, const TlGuid *guid)
{
    g_autofree char *guid_text = tl_guid_dup_text(guid), *unnamed = g_strdup_printf("Provider(%s)", guid_text);
    g_string_append_printf(out, "%s ", keyword);
    tl_layout_append_word(out, name != NULL ? name : unnamed);
    g_string_append_printf(out, " %s\n", guid_text);
}
