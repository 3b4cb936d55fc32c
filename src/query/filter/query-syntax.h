/* The syntax of field queries (docs/queries.md), apart from any trace.
 *
 *     query = all {"||" all}
 *     all   = one {"&&" one}
 *     one   = "!" one | "(" query ")" | "[" query "]" | [name "::"] name (operator value | "Exists")
 */
#pragma once

#include "query/filter/input.h"

typedef enum {
    TL_QUERY_OR,
    TL_QUERY_AND,
    TL_QUERY_NOT,
    TL_QUERY_EXISTS, /* this and the following are terms */
    TL_QUERY_EQUAL,
    TL_QUERY_IDENTICAL,
    TL_QUERY_CONTAINS,
    TL_QUERY_MATCHES,
    TL_QUERY_LESS,
    TL_QUERY_AT_MOST,
    TL_QUERY_GREATER,
    TL_QUERY_AT_LEAST,
} TlQueryOperator;

/* A name or value, and the bytes of the input that it was read from. */
typedef struct {
    char *text;
    char *verbatim; /* of a value: its text with no backslash read as an escape */
    gsize at;
    gsize size;
    gboolean quoted;
} TlQueryWord;

typedef struct {
    TlQueryOperator op;
    GPtrArray *operands; /* TlQueryNode; NULL for a term */
    gboolean negated;    /* != and its kin, which unlike ! still need the field to be there */
    TlQueryWord event;   /* its text is NULL if there is none */
    TlQueryWord field;
    TlQueryWord value;
    gsize at; /* the bytes of the input that it was read from, with any brackets round it */
    gsize size;
} TlQueryNode;

/* The whole input. */
TlQueryNode *tl_query_parse(const TlInput *input, GError **error);

/* The query in square brackets that starts at `*at`, stepping over it. */
TlQueryNode *tl_query_parse_bracketed(const TlInput *input, gsize *at, GError **error);
void tl_query_node_free(TlQueryNode *node);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlQueryNode, tl_query_node_free)
