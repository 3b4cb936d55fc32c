/* Layout text for the field types of Windows, which TraceLogging and the schemas of a merge number alike. */
#pragma once

#include "model/layout.h"

enum {
    TL_ETL_IN_BINARY = 14,
    TL_ETL_IN_STRUCT = 24,
};

/* How a value is meant to be shown. The two formats number these differently. */
typedef enum {
    TL_ETL_OUT_PLAIN,
    TL_ETL_OUT_TEXT,
    TL_ETL_OUT_BOOLEAN,
    TL_ETL_OUT_HEX,
    TL_ETL_OUT_PORT,
    TL_ETL_OUT_IPV4,
    TL_ETL_OUT_IPV6,
    TL_ETL_OUT_SOCKADDR,
    TL_ETL_OUT_WINERROR,
    TL_ETL_OUT_NTSTATUS,
    TL_ETL_OUT_HRESULT,
} TlEtlOutType;

typedef struct {
    TlFieldType type;
    TlFieldStyle style;
} TlEtlFieldKind;

/* FALSE for an in-type that we do not know. Binary comes out as BIN, IPV6 or SOCKADDR, whose length the caller adds. */
gboolean tl_etl_find_field_kind(guint in_type, TlEtlOutType out_type, TlEtlFieldKind *kind);

/* " NAME:" and "/STYLE", the first and last parts of a field. */
void tl_etl_append_field_name(GString *out, const char *name);
void tl_etl_append_field_style(GString *out, TlFieldStyle style);

/* A `provider` or `class` statement. Without a name it is Provider(GUID). */
void tl_etl_append_heading(GString *out, const char *keyword, const char *name, const TlGuid *guid);
