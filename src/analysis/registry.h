/* What the analyses add to queries. */
#pragma once

#include "query/engine/definition.h"

/* The computed columns and Only This Activity, for TlOpenRequest. */
extern const TlQueryExtensions tl_analysis_extensions;

/* Every table but events, ending in NULL. Each is a verb and a SQL table, and may be a view and a timeline track. */
extern const TlTableDefinition *const tl_tables[];

/* NULL if there is none of this name. */
const TlTableDefinition *tl_tables_find(const char *name);
