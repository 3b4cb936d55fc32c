#include "base/text.h"
#include "base/timestamp.h"
#include "model/schemas.h"
#include "model/value-text.h"

static GByteArray *from_hex(const char *hex)
{
    GByteArray *bytes = g_byte_array_new();
    for (; *hex != '\0'; hex++) {
        if (*hex != ' ') {
            tl_bytes_put_uint(bytes, g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]), 1);
            hex++;
        }
    }
    return bytes;
}

static TlSchemas *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    TlSchemas *schemas = tl_schemas_new();
    tl_schemas_add_text(schemas, text, &error);
    g_assert_no_error(error);
    return schemas;
}

static TlSchemas *parse_fields(const char *fields)
{
    g_autofree char *text = g_strconcat("provider P\nmap M 1=One -1=\"Minus one\"\nbits B 1=R 2=W\nfields F a:u8\n"
                                        "fields F &F b:u8[a] # the earlier F\nevent 1 v0 E ",
                                        fields, NULL);
    return parse(text);
}

static char *show(const TlSchemas *schemas, const GByteArray *payload, void (*append)(GString *, const TlRecord *))
{
    g_auto(TlRecord) record = {0};
    tl_record_decode(&record, tl_schemas_get_layout(schemas, 0), 4, payload->data, payload->len);
    GString *out = g_string_new(NULL);
    append(out, &record);
    return g_string_free(out, FALSE);
}

/* Fields, payload, and JSON with ' for ". */
static const char *const cases[][3] = {
    {"a:i8 b:u64 c:ptr d:size", "ff ffffffffffffffff 10000080 02000000",
     "{'a':-1,'b':18446744073709551615,'c':'0x80000010','d':2}"},
    {"a:f32 b:f64 c:f64", "cdcccc3d 000000000000f43f 000000000000f87f", "{'a':0.1,'b':1.25,'c':'NaN'}"},
    {"a:varint b:varuint p:port", "03 ac02 0050", "{'a':-2,'b':300,'p':80}"},
    {"w:wstr a:astr", "3dd880de 00d8 0a00 0000 e41b", "{'w':'🚀\uFFFD\\n','a':'%XE4\\u001b'}"},
    {"n:u8 s:wstr(n) f:char8[4] c:char16", "02 68006900 61620078 4d00", "{'n':2,'s':'hi','f':'ab','c':'M'}"},
    {"&F x:{ k:u8 v:u8[a] }[=u16]", "01 07 0200 0809 0a0b", "{'a':1,'b':[7],'x':[{'k':8,'v':[9]},{'k':10,'v':[11]}]}"},
    {"s:char8[=loc] r:u8[=rel]", "08000300 03000100 686900 05", "{'s':'hi','r':[5]}"},
    {"a:u8 a:u8 _:pad(1) r:u16[*]", "01 02 ff 0300 04", "{'a':1,'a_2':2,'r':[3],'_bytes':'04'}"},
    {"a:u8 b:u32", "01 0203", "{'a':1,'_bytes':'0203'}"},
    {"n:u32 e:{ }[n] z:u8", "ffffffff 01", "{'n':4294967295,'e':[{}],'z':1}"},
    {"s:tokensid t:tokensid", "00000000 0100000000000000 0101000000000005 12000000", "{'s':'','t':'S-1-5-18'}"},
    {"t:filetime", "01803ed5deb19d01", "{'t':'1970-01-01T00:00:00.0000001Z'}"},
    {"d:decimal", "00000380 00000000 0500000000000000", "{'d':-0.005}"},
    {"a:sockaddr(8) g:guid", "020001bb7f000001 00d9fd683e4ad11184f40000f80464e3",
     "{'a':'127.0.0.1:443','g':'68fdd900-4a3e-11d1-84f4-0000f80464e3'}"},
    {"\"odd: name\":bool8 m:i32@M", "02 01000000", "{'odd: name':true,'m':1}"},
};

static void test_values(void)
{
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TlSchemas) schemas = parse_fields(cases[i][0]);
        g_autoptr(GString) printed = g_string_new(NULL);
        tl_layout_print(tl_schemas_get_layout(schemas, 0), printed);
        g_autoptr(TlSchemas) reread = parse(printed->str);
        g_autoptr(GByteArray) payload = from_hex(cases[i][1]);
        g_autofree char *json = show(schemas, payload, tl_record_append_json);
        g_autofree char *again = show(reread, payload, tl_record_append_json);
        g_assert_cmpstr(json, ==, again);
        g_assert_cmpstr(g_strdelimit(json, "\"", '\''), ==, cases[i][2]);
    }
}

static void test_labels(void)
{
    g_autoptr(TlSchemas) schemas = parse_fields("m:i16@M n:u8@M b:u8@B h:i32/hex s:{ t:astr }");
    g_autoptr(GByteArray) payload = from_hex("ffff 05 0b 05400080 7800");
    g_autofree char *pairs = show(schemas, payload, tl_record_append_pairs);
    g_assert_cmpstr(pairs, ==, "m=\"Minus one\" n=\"5\" b=\"R|W|0x8\" h=\"0x80004005\" s={t=\"x\"}");
    g_assert_cmpstr(tl_layout_find_field(tl_schemas_get_layout(schemas, 0), "S.T")->name, ==, "t");
}

static void test_random_payloads(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TlSchemas) schemas = parse_fields(cases[i][0]);
        for (guint round = 0; round < 300; round++) {
            g_autoptr(GByteArray) payload = from_hex(cases[i][1]);
            payload->data[g_rand_int(random) % payload->len] = (guint8)g_rand_int(random);
            g_byte_array_set_size(payload, g_rand_int(random) % (payload->len + 1));
            g_autofree char *json = show(schemas, payload, tl_record_append_json);
            g_assert_true(g_utf8_validate(json, -1, NULL) && g_str_has_suffix(json, "}"));
        }
    }
}

static void test_versions_and_faults(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(TlSchemas) schemas = tl_schemas_new();
    tl_schemas_add_text(schemas, "provider P\nevent 1 v2 Two\nevent 1 v3 Bad\n  a:u8[b]\nevent 1 v5 Five\n", &error);
    g_assert_cmpstr(error->message, ==, "line 4: “b” is not an earlier integer field");
    static const char *const names[] = {"Two", "Two", "Two", "Two", "Two", "Five", "Five"};
    for (guint32 version = 0; version < G_N_ELEMENTS(names); version++)
        g_assert_cmpstr(tl_schemas_find(schemas, TL_KEY_ID, NULL, "P", 1, version)->name, ==, names[version]);

    g_autoptr(GString) bomb = g_string_new("provider P\nfields F\n");
    for (guint i = 0; i < 25; i++)
        g_string_append(bomb, "fields F &F &F &F\n");
    g_assert_false(tl_schemas_add_text(schemas, g_string_append(bomb, "event 2 v0 E &F")->str, NULL));
}

static void test_times_and_names(void)
{
    g_autoptr(GString) out = g_string_new(NULL);
    tl_time_append_ms(out, -1234500, 3);
    tl_time_append_ms(g_string_append_c(out, ' '), 2000100, -1);
    tl_time_append_iso(g_string_append_c(out, ' '), -1, -90, 3);
    tl_text_append_visible(g_string_append_c(out, ' '), "\x1b[\xc2\x9b", -1);
    g_assert_cmpstr(out->str, ==, "-1.235 2.0001 1969-12-31T22:29:59.999-01:30 \\x1b[\\x9b");
    TlGuid guid = tl_guid_from_name("Microsoft-AspNetCore-Hosting");
    tl_guid_append(g_string_truncate(out, 0), &guid);
    g_assert_cmpstr(out->str, ==, "9e620d2a-55d4-5ade-deb7-c26046d245a8");
    g_assert_cmpint(tl_time_from_ticks(G_GINT64_CONSTANT(1818300) * 864000, 1818300), ==, 864000 * TL_NS_PER_SECOND);
}

static void test_dates(void)
{
    gint64 leap_day = 951782400 * TL_NS_PER_SECOND;
    g_assert_cmpint(tl_time_utc_from_date(2000, 2, 29), ==, leap_day);
    g_assert_cmpint(tl_time_utc_from_date(1969, 12, 31), ==, -TL_NS_PER_DAY);
    g_assert_cmpint(tl_time_utc_from_date(2100, 2, 29), ==, TL_NO_TIME);
    g_assert_cmpint(tl_time_utc_from_date(2000, 1, 257), ==, TL_NO_TIME);
    g_assert_cmpint(tl_time_utc_from_iso("2000-02-29T00:00:01.225759100Z"), ==, leap_day + 1225759100);
    g_assert_cmpint(tl_time_utc_from_iso("2000-02-29T00:00:00.003"), ==, leap_day + 3 * TL_NS_PER_MS);
    g_assert_cmpint(tl_time_utc_from_iso("2000-02-29T01:00:00+01:00"), ==, leap_day);
    g_assert_cmpint(tl_time_utc_from_iso("9999-01-01T00:00:00Z"), ==, TL_NO_TIME);
    g_assert_cmpint(tl_time_utc_from_filetime(tl_time_utc_to_filetime(leap_day)), ==, leap_day);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/decode/values", test_values);
    g_test_add_func("/decode/labels", test_labels);
    g_test_add_func("/decode/random-payloads", test_random_payloads);
    g_test_add_func("/decode/versions-and-faults", test_versions_and_faults);
    g_test_add_func("/decode/times-and-names", test_times_and_names);
    g_test_add_func("/decode/dates", test_dates);
    return g_test_run();
}
