#include "import/perf/side-band.h"

#define VARIANT(type) ((type) + TL_PERF_N_RECORD_TYPES)
#define MAPPING "pid:i32 tid:i32 address:ptr size:u64/hex offset:u64/hex "
#define PROTECTION " protection:u32@Protection flags:u32/hex path:astr"
#define TASK "pid:i32 parent_pid:i32 tid:i32 parent_tid:i32 time:u64"
#define THROTTLE "time:u64 id:u64 stream_id:u64"

typedef struct {
    const char *name;
    const char *fields;
    guint8 fixed_size;
    gboolean ends_in_text;
    guint16 flag; /* a bit of the header's `misc` that becomes a last field */
} Kind;

static const Kind kinds[TL_PERF_N_KINDS] = {
    [PERF_RECORD_MMAP] = {"Mmap", MAPPING "path:astr", 32, TRUE},
    [PERF_RECORD_LOST] = {"Lost", "id:u64 lost:u64", 16},
    [PERF_RECORD_COMM] = {"Comm", "pid:i32 tid:i32 comm:astr exec:bool8", 8, TRUE, PERF_RECORD_MISC_COMM_EXEC},
    [PERF_RECORD_EXIT] = {"Exit", TASK, 24},
    [PERF_RECORD_THROTTLE] = {"Throttle", THROTTLE, 24},
    [PERF_RECORD_UNTHROTTLE] = {"Unthrottle", THROTTLE, 24},
    [PERF_RECORD_FORK] = {"Fork", TASK, 24},
    [PERF_RECORD_READ] = {"Read", "pid:i32 tid:i32 values:u64[*]", 8},
    [PERF_RECORD_MMAP2] = {"Mmap", MAPPING "major:u32 minor:u32 inode:u64 generation:u64" PROTECTION, 64, TRUE},
    [VARIANT(PERF_RECORD_MMAP2)] = {"Mmap", MAPPING "build_id_size:u8 gap:pad(3) build_id:bin(20)" PROTECTION, 64,
                                    TRUE},
    [PERF_RECORD_AUX] = {"Aux", "offset:u64 size:u64 flags:u64/hex", 24},
    [PERF_RECORD_ITRACE_START] = {"ItraceStart", "pid:i32 tid:i32", 8},
    [PERF_RECORD_LOST_SAMPLES] = {"LostSamples", "lost:u64", 8},
    [PERF_RECORD_SWITCH] = {"Switch/In", ""},
    [VARIANT(PERF_RECORD_SWITCH)] = {"Switch/Out", "preempted:bool8", 0, FALSE, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT},
    [PERF_RECORD_SWITCH_CPU_WIDE] = {"Switch/In", "prev_pid:i32 prev_tid:i32", 8},
    [VARIANT(PERF_RECORD_SWITCH_CPU_WIDE)] = {"Switch/Out", "next_pid:i32 next_tid:i32 preempted:bool8", 8, FALSE,
                                              PERF_RECORD_MISC_SWITCH_OUT_PREEMPT},
    [PERF_RECORD_NAMESPACES] = {"Namespaces", "pid:i32 tid:i32 count:u64 namespaces:{ device:u64 inode:u64 }[count]",
                                16},
    [PERF_RECORD_KSYMBOL] = {"KernelSymbol", "address:ptr size:u32 type:u16 flags:u16 name:astr", 16, TRUE},
    [PERF_RECORD_BPF_EVENT] = {"Bpf", "type:u16 flags:u16 id:u32 tag:bin(8)", 16},
    [PERF_RECORD_CGROUP] = {"Cgroup", "id:u64 path:astr", 8, TRUE},
    [PERF_RECORD_TEXT_POKE] = {"TextPoke", "address:ptr old_size:u16 new_size:u16 bytes:bin", 12},
    [21] = {"AuxOutputId", "id:u64", 8},
    [TL_PERF_RECORD_CALLCHAIN_DEFERRED] = {"CallchainDeferred", "cookie:u64/hex count:u64 ips:ptr[count]", 16},
    [TL_PERF_RECORD_ATTR] = {"Attr", "type:u32 size:u32 config:u64/hex period:u64 sample_type:u64/hex data:bin"},
    [TL_PERF_RECORD_EVENT_TYPE] = {"EventType", "config:u64 name:astr", 8, TRUE},
    [TL_PERF_RECORD_TRACING_DATA] = {"TracingData", "size:u32"},
    [TL_PERF_RECORD_BUILD_ID] = {"BuildId", "pid:i32 build_id:bin(20) gap:pad(4) path:astr", 28, TRUE},
    [TL_PERF_RECORD_FINISHED_ROUND] = {"FinishedRound", ""},
    [69] = {"IdIndex", "count:u64 ids:{ id:u64 index:u64 cpu:i64 tid:i64 }[count]"},
    [70] = {"AuxtraceInfo"},
    [TL_PERF_RECORD_AUXTRACE] = {"Auxtrace", "size:u64 offset:u64 reference:u64 index:u32 tid:i32 cpu:i32 gap:pad(4)"},
    [72] = {"AuxtraceError"},
    [73] = {"ThreadMap", "count:u64 threads:{ tid:i64 comm:astr(16) }[count]"},
    [74] = {"CpuMap"},
    [75] = {"StatConfig"},
    [76] = {"Stat", "id:u64 cpu:u32 thread:u32 value:u64 time_enabled:u64 time_running:u64"},
    [77] = {"StatRound", "type:u64 time:u64"},
    [TL_PERF_RECORD_EVENT_UPDATE] = {"EventUpdate", "type:u64 id:u64 data:bin"},
    [79] = {"TimeConv", "shift:u64 multiplier:u64 zero:u64 data:bin"},
    [TL_PERF_RECORD_FEATURE] = {"Feature", "feature:u64 data:bin"},
    [82] = {"FinishedInit", ""},
};

guint tl_perf_side_band_get_kind(const TlPerfRecord *record)
{
    gboolean is_switch = record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (is_switch && record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        return VARIANT(record->type);
    if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        return VARIANT(record->type);
    return record->type;
}

char *tl_perf_side_band_dup_layout(guint kind)
{
    guint type = kind % TL_PERF_N_RECORD_TYPES;
    g_autofree char *unknown = g_strdup_printf("Record%u", type);
    return g_strdup_printf("provider perf\nbits Protection 1=Read 2=Write 4=Execute\nevent %u v0 %s %s\n", type,
                           kinds[kind].name != NULL ? kinds[kind].name : unknown,
                           kinds[kind].fields != NULL ? kinds[kind].fields : "data:bin");
}

gssize tl_perf_side_band_pack(const TlPerfRecord *record, guint8 *out)
{
    const Kind *kind = &kinds[tl_perf_side_band_get_kind(record)];
    TlCursor body = record->body;
    guint8 *end = tl_perf_put_bytes(out, tl_cursor_sub(&body, kind->fixed_size));
    if (body.failed)
        return -1;
    if (kind->ends_in_text) {
        end = tl_perf_put_bytes(end, tl_cursor(body.at, strnlen((const char *)body.at, tl_cursor_left(&body))));
        *end++ = '\0';
    } else if (kind->flag == 0) {
        end = tl_perf_put_bytes(end, body);
    }
    if (kind->flag != 0)
        *end++ = (record->misc & kind->flag) != 0;
    return end - out;
}
