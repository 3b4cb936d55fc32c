/* A verb of the command line. src/cli/verbs/NAME.c defines `const TlVerb tl_verb_NAME`, and src/cli/meson.build lists
 * it. A table needs no such file: table-verb.h makes its verb.
 *
 * The frame parses the options, opens the trace, prints its warnings, runs the verb, and turns the error into a
 * message and an exit code: 2 for TL_ERROR_USAGE, 0 and no message for G_IO_ERROR_BROKEN_PIPE, and else 1.
 */
#pragma once

#include "query/engine/definition.h"
#include "query/engine/query.h"

typedef struct TlVerb TlVerb;

/* All of it is lent. The members from `trace` on are NULL unless the verb reads traces. */
typedef struct {
    const TlVerb *verb;
    const char *const *operands; /* the words that are no options, ending in NULL, like the next */
    const char *const *command;  /* the words after "--", for TL_VERB_COMMAND; NULL if there are none */
    const char *argument;        /* for TL_VERB_ARGUMENT */
    TlFormat format;
    gboolean has_format;    /* whether --format was given */
    const char *own_format; /* the one of the verb's `formats` that was chosen, or NULL */
    const TlTask *task;     /* shows progress on a terminal. Ctrl+C or SIGTERM cancels it; a second one kills */
    int fd;                 /* where the result goes: standard output, or the file of -o */
    const char *output_name;

    /* For TL_VERB_TABLE, from its options. */
    TlQuery query;
    const char *output;
    gboolean overwrite;

    TlTrace *trace;
    TlSchemas *schemas; /* the user's, for any other trace that the verb opens */
    TlFilter *filter;   /* of the shared options; it lets everything through if none was given */
} TlRun;

typedef enum {
    TL_VERB_READS = 1 << 0,    /* its operands are traces, and it takes the options of every reading verb */
    TL_VERB_ARGUMENT = 1 << 1, /* but the last operand is `argument`, as in sql FILE QUERY */
    TL_VERB_PRINTS = 1 << 2,   /* it takes --format, though it reads no trace */
    TL_VERB_COMMAND = 1 << 3,  /* the words after "--" are `command`, not operands */
    TL_VERB_OWN_QUERY =
        1 << 4,              /* --where names the columns of its rows, so the frame does not check it against events */
    TL_VERB_TABLE = 1 << 5,  /* it takes the options of table-options.h */
    TL_VERB_OUTPUT = 1 << 6, /* of those, it takes only -o and --overwrite */
    TL_VERB_OWN_FORMATS = 1 << 7, /* --format takes only the verb's `formats` */
} TlVerbFlags;

struct TlVerb {
    const char *name;
    const char *operands;    /* for --help: "FILE..." */
    const char *summary;     /* one line, marked with N_() like the next and the options' descriptions */
    const char *description; /* more for the verb's own --help, or NULL */
    TlVerbFlags flags;

    /* The table that it prints, or NULL. A verb with no name only adds to that table's verb. */
    const TlTableDefinition *table;

    /* Its own options, or NULL. They point to statics of its file. Declare text and numbers as
     * G_OPTION_ARG_FILENAME, which is taken as typed whatever the locale. A reading verb refuses a second one. */
    const GOptionEntry *options;
    const char *const *formats; /* further values of --format, ending in NULL; or NULL */

    /* May be NULL. Gives the words that are parsed in place of those typed after the verb. */
    GStrv (*respell)(char *const *words);

    /* May be NULL. Checks the options before any trace is opened, so that a slip costs no import. */
    gboolean (*check)(TlRun *run, GError **error);
    gboolean (*run)(TlRun *run, GError **error);
};

/* Takes one of the usual formats, or of the verb's own. FALSE if there is none of this name. */
gboolean tl_run_choose_format(TlRun *run, const char *name);

/* These write to the run's `fd`, and take the progress line away first. */
gboolean tl_run_print_table(TlRun *run, const TlTable *table, GError **error);
gboolean tl_run_print(TlRun *run, const char *text, GError **error); /* as it is: make trace text visible first */

/* For rows that are streamed. */
TlTableOutput *tl_run_new_output(TlRun *run, const TlTableColumn *columns, guint n_columns);

/* Call it before writing to `fd` by other means. Unless that is a file, progress is shown no more. */
void tl_run_begin_output(TlRun *run);

/* One line on standard error, with control characters spelled: "tracelark-cli: warning: ..." and the same without
 * "warning". */
void tl_run_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
void tl_run_tell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Fails unless there are from `least` to `most` operands. The frame does this for a verb that reads. */
gboolean tl_run_check_operands(const TlRun *run, guint least, guint most, GError **error);

/* For `check`: reads an option's whole number, such as 1240 or 1,240. Leaves `number` as it is if `text` is NULL. */
gboolean tl_run_read_number(const char *option, const char *text, guint64 least, guint64 most, guint64 *number,
                            GError **error);

/* For `check`: fails if the file is one of the operands, cannot be made, or exists and is not to be replaced. */
gboolean tl_run_check_output(TlRun *run, const char *output, gboolean overwrite, GError **error);
