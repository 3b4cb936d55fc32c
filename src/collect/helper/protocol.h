/* What a collector may ask of tracelark-helper, the one part of Tracelark that runs as root.
 *
 * The helper's standard input is one end of a SOCK_SEQPACKET pair. Each message is a TlHelperRequest, and is answered
 * by an int32_t errno, which if it is 0 comes with one descriptor. No request holds a path. The helper reads no trace,
 * writes no file, and ends when its peer closes the socket.
 *
 * This folder uses the C library alone, so that little code runs with the rights. The collector links it too, and tries
 * each request itself before it asks.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TL_HELPER_MAGIC 0x314c5454 /* changes whenever the meaning of a request does */
#define TL_HELPER_NAME_SIZE 128

#define TL_PERF_MIN_PERIOD_NS 50000
#define TL_PERF_MAX_PERIOD_NS 1000000000

/* All stamp their records with CLOCK_MONOTONIC. */
typedef enum {
    TL_PERF_EVENT_RING,     /* owns a processor's ring buffer. With STACKS it is one for copies, and wakes less often */
    TL_PERF_EVENT_QUIET,    /* takes no samples: it is there for its flags */
    TL_PERF_EVENT_CPU,      /* samples running code; `config` is the nanoseconds between samples */
    TL_PERF_EVENT_BLOCKING, /* takes a sample whenever a thread leaves a processor, without tracefs */
    TL_PERF_EVENT_TRACEPOINT, /* `config` is its id */
    TL_PERF_EVENT_STACK_COPY, /* at the same times as BLOCKING: the top of the stack, and the registers to unwind it */
    TL_N_PERF_EVENT_KINDS,
} TlPerfEventKind;

typedef enum {
    TL_PERF_EVENT_STACKS = 1 << 0,
    TL_PERF_EVENT_TASKS = 1 << 1,     /* records of forks, exits, names and executable maps */
    TL_PERF_EVENT_SWITCHES = 1 << 2,  /* switch records */
    TL_PERF_EVENT_USER_ONLY = 1 << 3, /* nothing of the kernel's code, which takes fewer rights */
    TL_PERF_EVENT_ON_EXEC = 1 << 4,   /* enables itself when the thread calls exec */
    TL_PERF_EVENT_ALL_FLAGS = (1 << 5) - 1,
    TL_PERF_EVENT_COPY_SIZE =
        0xf000, /* CPU only: these bits are the number of bytes of the stack that a sample copies */
} TlPerfEventFlags;

typedef struct {
    uint32_t kind;  /* TlPerfEventKind */
    uint32_t flags; /* TlPerfEventFlags */
    uint64_t config;
    int32_t tid; /* with the threads and processes that it goes on to start; -1 for all */
    int32_t cpu;
} TlPerfEventSpec;

typedef enum {
    TL_HELPER_HELLO,           /* answered without a descriptor */
    TL_HELPER_PERF_EVENT,      /* `event`, without a buffer. One for all threads may come with a cgroup's descriptor */
    TL_HELPER_DIAGNOSTICS,     /* a connection to the diagnostics socket of `pid` */
    TL_HELPER_MAPS,            /* /proc/PID/maps */
    TL_HELPER_FORMAT,          /* the format file of the tracepoint `system`:`name` */
    TL_HELPER_TRACEPOINT_LIST, /* available_events of tracefs */
    TL_HELPER_KALLSYMS,
    TL_N_HELPER_OPERATIONS,
} TlHelperOperation;

/* What an operation does not use is zero. */
typedef struct {
    uint32_t magic;
    uint32_t operation; /* TlHelperOperation */
    TlPerfEventSpec event;
    int32_t pid;
    uint32_t reserved;
    char system[TL_HELPER_NAME_SIZE]; /* these two of letters, digits, "_" and "-" */
    char name[TL_HELPER_NAME_SIZE];
} TlHelperRequest;

/* Checks a message, which came with `n_fds` descriptors. Returns 0 and fills `request`, or returns the errno to answer
 * with: EPROTO for one that is not of this version, EINVAL for one that asks for anything off the list. */
int tl_helper_parse_request(const void *message, size_t size, unsigned n_fds, TlHelperRequest *request);

/* One message, with `fd` unless it is -1. Returns 0 or a negative errno. */
int tl_helper_send(int channel, const void *message, size_t size, int fd);

/* Returns the whole size of the next message, of which `size` bytes are kept; 0 at the end; or a negative errno. `fd`
 * gets the first of the `n_fds` descriptors that came with it, or -1. The others are closed. */
long tl_helper_receive(int channel, void *message, size_t size, int *fd, unsigned *n_fds);
