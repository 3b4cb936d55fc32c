/* The stack views of the tables that declare `stacks`. A target's `filter` is one on the table's rows. */
#pragma once

#include "app/view-list.h"

const char *tl_stacks_view_get_id(const TlTableDefinition *table);

/* The view that follows this default view in the tree. It is never freed. */
const TlViewInfo *tl_stacks_view_new_info(const TlViewInfo *of_table);
