/* Readers of the files in /proc that anyone may read. A process can end at any moment, so each can come back empty. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* From /proc/PID/stat, or that of a thread. */
typedef struct {
    char name[64];
    pid_t parent;
    gboolean has_ended; /* a zombie; a process only once it has no other threads */
    guint32 n_threads;
    guint64 cpu_ns;   /* in steps of a clock tick, like `start_ns` */
    guint64 start_ns; /* on CLOCK_BOOTTIME */
    guint64 rss_bytes;
} TlProcStat;

/* With a `tid` of -1, the whole process. */
gboolean tl_procfs_read_stat(pid_t pid, pid_t tid, TlProcStat *stat);

/* The time that a thread has run, and has waited for a processor. FALSE too on a kernel that does not count them. */
gboolean tl_procfs_read_schedstat(pid_t pid, pid_t tid, guint64 *cpu_ns, guint64 *ready_ns);

/* The memory of a process that no file backs, whether resident or swapped out. 0 if it cannot be read. */
guint64 tl_procfs_read_private_bytes(pid_t pid);

/* The ids (pid_t) of all processes, or of a process's threads, ascending. */
GArray *tl_procfs_list_processes(void);
GArray *tl_procfs_list_threads(pid_t pid);

/* The arguments as a shell would take them, but for the values of the variables that env or sudo is given.
 * NULL for a kernel thread. */
char *tl_procfs_dup_command_line(pid_t pid);
char *tl_procfs_join_arguments(const char *const *argv);

/* The process that a thread belongs to, or -1. */
pid_t tl_procfs_read_process_of(pid_t tid);

/* The id that a thread has in its own pid namespace, or -1. */
pid_t tl_procfs_read_inner_id(pid_t pid, pid_t tid);

/* The nanoseconds by which a process's time namespace sets CLOCK_MONOTONIC ahead of the machine's. */
gint64 tl_procfs_read_clock_offset(pid_t pid);

int tl_pid_compare(gconstpointer a, gconstpointer b);
