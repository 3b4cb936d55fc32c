#include "import/tmf/items.h"

#include <string.h>

static const TlItem items[] = {
    {"Char", "i8"},
    {"CharSigned", "i8"},
    {"UChar", "u8"},
    {"CharShort", "u8"},
    {"CharHidden", "u8"},
    {"WChar", "char16"},
    {"Char4", "astr(4)"},
    {"Short", "i16"},
    {"UShort", "u16"},
    {"Long", "i32"},
    {"ULong", "u32"},
    {"ULongX", "u32/hex"},
    {"LongLong", "i64"},
    {"ULongLong", "u64"},
    {"LongLongX", "u64/hex"},
    {"LongLongXX", "u64/hex"},
    {"LongLongO", "u64"},
    {"Float", "f32"},
    {"Double", "f64"},
    {"Ptr", "ptr"},
    {"Bool", "bool32"},
    {"String", "astr"},
    {"RString", "astr"},
    {"WString", "wstr"},
    {"RWString", "wstr"},
    {"PString", "astr16"},
    {"PWString", "wstr16"},
    {"HEXDump", "bin16"},
    {"HexBytes", "bin16"},
    {"Guid", "guid"},
    {"CLSID", "guid"},
    {"IID", "guid"},
    {"LIBID", "guid"},
    {"Sid", "sid"},
    {"KSid", "tokensid"},
    {"IPAddr", "ipv4"},
    {"IPV6Addr", "ipv6"},
    {"Port", "port"},
    {"MACAddr", "bin(6)"},
    {"HRESULT", "u32/hresult"},
    {"NTSTATUS", "u32/ntstatus"},
    {"NTerror", "u32/ntstatus"},
    {"NDIS_STATUS", "u32/ntstatus"},
    {"NDIS_OID", "u32/hex"},
    {"WINERROR", "u32/winerror"},
    {"Timestamp", "filetime"},
    {"TimeDelta", "i64/timedelta"},
    {"WaitTime", "i64/waittime"},
    {"ListByte", "u8", TL_ITEM_LIST},
    {"ListShort", "u16", TL_ITEM_LIST},
    {"ListLong", "u32", TL_ITEM_LIST},
    {"SetByte", "u8", TL_ITEM_SET},
    {"SetShort", "u16", TL_ITEM_SET},
    {"SetLong", "u32", TL_ITEM_SET},
    {"Enum", "u32", TL_ITEM_ENUM},
    {"FlagsEnum", "u32", TL_ITEM_FLAGS},
};

const TlItem *tl_item_find(const char *name)
{
    for (guint i = 0; i < G_N_ELEMENTS(items); i++)
        if (g_ascii_strcasecmp(name + strlen("Item"), items[i].name) == 0)
            return &items[i];
    return NULL;
}
