/* The view that any declared table gets: totals, a chart over time, a filter box, and its groups or rows. */
#pragma once

#include "app/view-list.h"

/* Made from the declaration alone. It is never freed. */
const TlViewInfo *tl_default_view_new_info(const TlTableDefinition *table);
