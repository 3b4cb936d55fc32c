/* What the analyses add to queries. */
#pragma once

#include "query/engine/definition.h"

/* Installs the computed columns and Only This Activity. Each program calls it once, before its first query. */
void tl_analysis_register(void);

/* Every table but events, ending in NULL. Each is a verb and a SQL table, and may be a view and a timeline track. */
extern const TlTableDefinition *const tl_tables[];

/* NULL if there is none of this name. */
const TlTableDefinition *tl_tables_find(const char *name);
