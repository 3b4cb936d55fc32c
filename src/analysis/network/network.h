/* What programs did with TCP and UDP sockets: a row for each send, receive, connect, accept and retransmit. */
#pragma once

#include "query/engine/definition.h"

/* A row's id is the position of its event. */
extern const TlTableDefinition tl_network_table;
