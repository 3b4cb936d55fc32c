/* The Item types of WPP arguments, as the types of layout fields. */
#pragma once

#include <glib.h>

typedef enum {
    TL_ITEM_PLAIN,
    TL_ITEM_LIST,  /* ItemListLong(a,b): names for 0, 1, ... */
    TL_ITEM_SET,   /* ItemSetLong(a,b): names for bit 0, bit 1, ... */
    TL_ITEM_ENUM,  /* ItemEnum(TYPE): names from an #enumv block */
    TL_ITEM_FLAGS, /* ItemFlagsEnum(TYPE): the same, for masks */
} TlItemKind;

typedef struct {
    const char *name; /* without "Item" */
    const char *type; /* layout text */
    TlItemKind kind;
} TlItem;

/* `name` starts with "Item". NULL if it is not known. */
const TlItem *tl_item_find(const char *name);
