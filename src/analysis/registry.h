/* What the analyses add to queries. */
#pragma once

#include "query/sql/sql.h"

/* Installs the computed columns and Only This Activity. Each program calls it once, before its first query. */
void tl_analysis_register(void);

extern const TlSqlTable tl_analysis_tables[];
