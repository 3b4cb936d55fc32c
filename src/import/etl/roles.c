#include "import/etl/roles.h"

#include "model/schemas.h"

#define MANIFEST_ID 0xfffe
#define OPCODE_IMAGE_LOAD 10
#define FILE_READ_ID 15 /* of Microsoft-Windows-Kernel-File */
#define FILE_WRITE_ID 16

/* The kernel's groups by their numbers, and then the other classes and providers that have rules. */
enum {
    HEADER = 0x00,
    DISK = 0x01,
    MEMORY = 0x02,
    PROCESS = 0x03,
    FILE_IO = 0x04,
    THREAD = 0x05,
    TCP = 0x06,
    UDP = 0x08,
    CONFIG = 0x0b,
    PERFINFO = 0x0f,
    IMAGE = 0x14,
    STACK_WALK = 0x18,
    N_GROUPS = 0x1f,
    IMAGE_ID = N_GROUPS,
    METADATA,
    BUILD_INFO,
    LOST,
    PERFMON,
    KERNEL_PROCESS, /* from here on, events go by id */
    KERNEL_DISK,
    KERNEL_FILE,
    KERNEL_NETWORK,
    CLR,
    CLR_RUNDOWN,
    CLR_PRIVATE,
};

static const TlGuid guids[] = {
    [HEADER] = TL_GUID(0x68fdd900, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3),
    [DISK] = TL_GUID(0x3d6fa8d4, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c),
    [MEMORY] = TL_GUID(0x3d6fa8d3, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c),
    [PROCESS] = TL_GUID(0x3d6fa8d0, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c),
    [FILE_IO] = TL_GUID(0x90cbdc39, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3),
    [THREAD] = TL_GUID(0x3d6fa8d1, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c),
    [TCP] = TL_GUID(0x9a280ac0, 0xc8e0, 0x11d1, 0x84e2, 0x00c04fb998a2),
    [0x07] = TL_GUID(0x3282fc76, 0xfeed, 0x498e, 0x8aa7, 0xe70f459d430e), /* jobs */
    [UDP] = TL_GUID(0xbf3a50c5, 0xa9c9, 0x4988, 0xa005, 0x2df0b7c80f80),
    [0x09] = TL_GUID(0xae53722e, 0xc863, 0x11d2, 0x8659, 0x00c04fa321a1), /* registry */
    [0x0a] = TL_GUID(0x13976d09, 0xa327, 0x438c, 0x950b, 0x7f03192815c7), /* debug output */
    [CONFIG] = TL_GUID(0x01853a65, 0x418f, 0x4f36, 0xaefc, 0xdc0f1d2fd235),
    [0x0d] = TL_GUID(0x42695762, 0xea50, 0x497a, 0x9068, 0x5cbbb35e0b95), /* notifications */
    [0x0e] = TL_GUID(0x0268a8b6, 0x74fd, 0x4302, 0x9dd0, 0x6e8f1795c0cf), /* pool */
    [PERFINFO] = TL_GUID(0xce1dbfb4, 0x137e, 0x4da6, 0x87b0, 0x3f59aa102cbc),
    [0x10] = TL_GUID(0x222962ab, 0x6180, 0x4b88, 0xa825, 0x346b75f2a24a), /* heap */
    [0x11] = TL_GUID(0x89497f50, 0xeffe, 0x4440, 0x8cf2, 0xce6b1cdcaca7), /* objects */
    [0x12] = TL_GUID(0xe43445e0, 0x0903, 0x48c3, 0xb878, 0xff0fccebdd04), /* power */
    [0x13] = TL_GUID(0xa9152f00, 0x3f58, 0x4bee, 0x92a1, 0x70c7d079d5dd), /* module bounds */
    [IMAGE] = TL_GUID(0x2cb15d1d, 0x5fc1, 0x11d2, 0xabe1, 0x00a0c911f518),
    [0x15] = TL_GUID(0xb2d14872, 0x7c5b, 0x463d, 0x8419, 0xee9bf7d23e04), /* DPCs */
    [0x16] = TL_GUID(0x7687a439, 0xf752, 0x45b8, 0xb741, 0x321aec0f8df9), /* cache manager */
    [0x17] = TL_GUID(0x3ac66736, 0xcc59, 0x4cff, 0x8115, 0x8df50e39816b), /* critical sections */
    [STACK_WALK] = TL_GUID(0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94, 0xf57fe20d0ce3),
    [0x19] = TL_GUID(0x9aec974b, 0x5b8e, 0x4118, 0x9b92, 0x3186d8002ce5), /* user-mode scheduling */
    [0x1a] = TL_GUID(0x45d8cccd, 0x539f, 0x4b72, 0xa8b7, 0x5c683142609a), /* ALPC */
    [0x1b] = TL_GUID(0xd837ca92, 0x12b9, 0x44a5, 0xad6a, 0x3a65b3578aa8), /* split I/O */
    [0x1c] = TL_GUID(0xc861d0e2, 0xa2c1, 0x4d36, 0x9f9c, 0x970bab943a12), /* thread pool */
    [0x1d] = TL_GUID(0x7f2a405c, 0x69b5, 0x4bf9, 0xa1f5, 0x30e8f1afab5e), /* hypervisor (both groups) */
    [0x1e] = TL_GUID(0x2ce9a149, 0xeffe, 0x42f0, 0xa635, 0xa1d39e26c8f2),
    [IMAGE_ID] = TL_GUID(0xb3e675d7, 0x2554, 0x4f18, 0x830b, 0x2762732560de),
    [METADATA] = TL_GUID(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671),
    [BUILD_INFO] = TL_GUID(0x9b79ee91, 0xb5fd, 0x41c0, 0xa243, 0x4248e266e9d0),
    [LOST] = TL_GUID(0x6a399ae0, 0x4bc6, 0x4de9, 0x870b, 0x3657f8947e7e),
    [PERFMON] = TL_GUID(0x933f3bb3, 0x943e, 0x490d, 0x9ced, 0x3cbb14c14479),
    [KERNEL_PROCESS] = TL_GUID(0x22fb2cd6, 0x0e7b, 0x422b, 0xa0c7, 0x2fad1fd0e716),
    [KERNEL_DISK] = TL_GUID(0xc7bde69a, 0xe1e0, 0x4177, 0xb6ef, 0x283ad1525271),
    [KERNEL_FILE] = TL_GUID(0xedd08927, 0x9cc4, 0x4e65, 0xb970, 0xc2560fb5c289),
    [KERNEL_NETWORK] = TL_GUID(0x7dd42a49, 0x5329, 0x4832, 0x8dfd, 0x43d979153a88),
    [CLR] = TL_GUID(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4),
    [CLR_RUNDOWN] = TL_GUID(0xa669021c, 0xc450, 0x4609, 0xa035, 0x5af59af4df18),
    [CLR_PRIVATE] = TL_GUID(0x763fd754, 0x7086, 0x4dfe, 0x95eb, 0xc01a46faf4ca),
};

#define ALL 0, G_MAXUINT16

/* The first that fits holds. Fields are those of the built-in layouts, where the pid is always ProcessID. */
static const struct {
    guint source;
    guint first; /* opcodes or ids */
    guint last;
    TlEtlRole role;
    TlEtlSubject subject;
    const char *tid_field; /* if not ThreadID */
} rules[] = {
    {HEADER, 66, 66, TL_ETL_ROLE_MACHINE},
    {PROCESS, 1, 1, TL_ETL_ROLE_PROCESS_START, TL_ETL_SUBJECT_PROCESS},
    {PROCESS, 2, 2, TL_ETL_ROLE_PROCESS_STOP, TL_ETL_SUBJECT_PROCESS},
    {PROCESS, 3, 4, TL_ETL_ROLE_PROCESS_LISTED, TL_ETL_SUBJECT_PROCESS},
    {PROCESS, 39, 39, TL_ETL_ROLE_PROCESS_DEFUNCT, TL_ETL_SUBJECT_PROCESS},
    {PROCESS, 11, 35, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_IN_PROCESS},
    {THREAD, 1, 1, TL_ETL_ROLE_THREAD_START, TL_ETL_SUBJECT_THREAD},
    {THREAD, 2, 2, TL_ETL_ROLE_THREAD_STOP, TL_ETL_SUBJECT_THREAD},
    {THREAD, 3, 4, TL_ETL_ROLE_THREAD_LISTED, TL_ETL_SUBJECT_THREAD},
    {THREAD, 72, 72, TL_ETL_ROLE_THREAD_LISTED, TL_ETL_SUBJECT_THREAD},
    {THREAD, 36, 36, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_THREAD, "NewThreadID"},
    {THREAD, 50, 50, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_WAKER},
    {THREAD, ALL, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_HEADER_OR_TID},
    {IMAGE, OPCODE_IMAGE_LOAD, OPCODE_IMAGE_LOAD, TL_ETL_ROLE_IMAGE_LOAD, TL_ETL_SUBJECT_IN_PROCESS},
    {IMAGE, 2, 2, TL_ETL_ROLE_IMAGE_UNLOAD, TL_ETL_SUBJECT_IN_PROCESS},
    {IMAGE, 3, 4, TL_ETL_ROLE_IMAGE_LISTED, TL_ETL_SUBJECT_IN_PROCESS},
    {PERFINFO, 46, 46, TL_ETL_ROLE_CPU_SAMPLE, TL_ETL_SUBJECT_THREAD},
    {PERFINFO, 47, 47, TL_ETL_ROLE_COUNTER_SAMPLE, TL_ETL_SUBJECT_THREAD},
    {PERFINFO, 72, 74, TL_ETL_ROLE_INTERVAL},
    {PERFINFO, 50, 50, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_NONE}, /* interrupts, DPCs and timers */
    {PERFINFO, 67, 70, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_NONE},
    {PERFINFO, 92, 92, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_NONE},
    {PERFINFO, 96, 96, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_NONE},
    {PERFINFO, 98, 98, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_NONE},
    {PERFINFO, 105, 105, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_NONE},
    {STACK_WALK, 32, 32, TL_ETL_ROLE_STACK, TL_ETL_SUBJECT_RUNNING},
    {STACK_WALK, 35, 36, TL_ETL_ROLE_KEY_DEFINITION},
    {STACK_WALK, 37, 38, TL_ETL_ROLE_STACK_KEY, TL_ETL_SUBJECT_RUNNING},
    /* Before Windows 8 these lack the field, and the kernel puts the issuing thread in the header. */
    {DISK, ALL, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_THREAD, "IssuingThreadID"},
    {MEMORY, 32, 32, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_THREAD},
    {MEMORY, ALL, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_IN_PROCESS},
    {FILE_IO, 37, 40, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_IN_PROCESS},
    {FILE_IO, 76, 76, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_IRP_OWNER},
    {FILE_IO, 64, 81, TL_ETL_ROLE_FILE_OPERATION, TL_ETL_SUBJECT_HEADER_OR_TID},
    {FILE_IO, ALL, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_HEADER_OR_TID},
    {TCP, ALL, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_PROCESS}, /* written when a packet arrives, on any thread */
    {UDP, ALL, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_PROCESS},
    {CONFIG, 10, 10, TL_ETL_ROLE_MACHINE},
    {CONFIG, 25, 25, TL_ETL_ROLE_MACHINE},
    {CONFIG, 15, 15, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_IN_PROCESS},
    {IMAGE_ID, 36, 36, TL_ETL_ROLE_IMAGE_PDB, TL_ETL_SUBJECT_IN_PROCESS},
    {IMAGE_ID, ALL, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_IN_PROCESS},
    {METADATA, 32, 32, TL_ETL_ROLE_EVENT_INFO},
    {METADATA, 33, 33, TL_ETL_ROLE_MAP_INFO},
    {BUILD_INFO, 32, 32, TL_ETL_ROLE_MACHINE},
    {BUILD_INFO, 35, 35, TL_ETL_ROLE_VOLUME},
    {LOST, 32, 32, TL_ETL_ROLE_LOST_EVENT},
    {LOST, 33, 34, TL_ETL_ROLE_LOST_BUFFER},
    {PERFMON, ALL, TL_ETL_ROLE_PERFMON},
    {KERNEL_PROCESS, 1, 1, TL_ETL_ROLE_PROCESS_START},
    {KERNEL_PROCESS, 2, 2, TL_ETL_ROLE_PROCESS_STOP},
    {KERNEL_PROCESS, 3, 3, TL_ETL_ROLE_THREAD_START},
    {KERNEL_PROCESS, 4, 4, TL_ETL_ROLE_THREAD_STOP},
    {KERNEL_PROCESS, 5, 5, TL_ETL_ROLE_IMAGE_LOAD},
    {KERNEL_PROCESS, 6, 6, TL_ETL_ROLE_IMAGE_UNLOAD},
    {KERNEL_PROCESS, 15, 15, TL_ETL_ROLE_PROCESS_LISTED},
    {KERNEL_DISK, 10, 14, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_NONE}, /* completions, which do not name their issuer */
    {KERNEL_FILE, 12, 23, TL_ETL_ROLE_FILE_OPERATION},
    {KERNEL_FILE, 24, 24, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_IRP_OWNER},
    {KERNEL_FILE, 25, 34, TL_ETL_ROLE_FILE_OPERATION},
    {KERNEL_NETWORK, 17, 17, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_NONE}, /* failures, which name no process */
    {KERNEL_NETWORK, 49, 49, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_NONE},
    {KERNEL_NETWORK, 10, 59, TL_ETL_ROLE_NONE, TL_ETL_SUBJECT_PROCESS},
    {CLR, 82, 82, TL_ETL_ROLE_CLR_STACK},
    {CLR, ALL, TL_ETL_ROLE_CLR},
    {CLR_RUNDOWN, 0, 0, TL_ETL_ROLE_CLR_STACK},
    {CLR_RUNDOWN, ALL, TL_ETL_ROLE_CLR},
    {CLR_PRIVATE, 151, 151, TL_ETL_ROLE_CLR_STACK},
    {CLR_PRIVATE, ALL, TL_ETL_ROLE_CLR},
};

TlGuid tl_etl_get_kernel_class(guint group, guint opcode)
{
    if (group == PROCESS && opcode == OPCODE_IMAGE_LOAD)
        return guids[IMAGE];
    return group < N_GROUPS ? guids[group] : (TlGuid){{0}};
}

/* 0 for a field that is not among the simple ones which kernel records have before their ids. */
static guint get_field_size(const TlField *field, guint pointer_size)
{
    if (field->count.kind != TL_EXTENT_NONE)
        return 0;
    switch (field->type) {
    case TL_FIELD_I8:
    case TL_FIELD_U8:
        return 1;
    case TL_FIELD_U16:
    case TL_FIELD_PORT:
        return 2;
    case TL_FIELD_I32:
    case TL_FIELD_U32:
    case TL_FIELD_IPV4:
        return 4;
    case TL_FIELD_I64:
    case TL_FIELD_U64:
        return 8;
    case TL_FIELD_PTR:
    case TL_FIELD_SIZE:
        return pointer_size;
    default:
        return 0;
    }
}

/* Samples and switches are too many to decode whole for the sake of one id. */
static guint32 find_offset(const TlLayout *layout, const char *name, guint pointer_size)
{
    guint32 offset = 0;
    for (guint i = 0; layout != NULL && i < layout->n_fields; i++) {
        if (g_str_equal(layout->fields[i].name, name))
            return offset;
        guint size = get_field_size(&layout->fields[i], pointer_size);
        if (size == 0)
            break;
        offset += size;
    }
    return TL_ETL_NO_OFFSET;
}

TlEtlMeaning tl_etl_get_meaning(const TlEventType *type)
{
    TlEtlMeaning meaning = {.pid_offset = TL_ETL_NO_OFFSET,
                            .tid_offset = TL_ETL_NO_OFFSET,
                            .irp_offset = TL_ETL_NO_OFFSET,
                            .flags_offset = TL_ETL_NO_OFFSET};
    guint number = (guint)(type->kind == TL_KEY_OPCODE ? type->opcode : type->id);
    if (type->kind == TL_KEY_MESSAGE || type->layout != NULL)
        return meaning;
    if (type->kind == TL_KEY_ID && number == MANIFEST_ID) {
        meaning.role = TL_ETL_ROLE_MANIFEST;
        return meaning;
    }

    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (number < rules[i].first || number > rules[i].last || !tl_guid_equal(&type->guid, &guids[rules[i].source]) ||
            (type->kind == TL_KEY_ID) != (rules[i].source >= KERNEL_PROCESS))
            continue;
        const char *tid_field = rules[i].tid_field != NULL ? rules[i].tid_field : "ThreadID";
        meaning.role = rules[i].role;
        meaning.subject = rules[i].subject;
        meaning.layout =
            tl_schemas_find(tl_schemas_get_builtin(), type->kind, &type->guid, NULL, number, type->version);
        meaning.pid_offset = find_offset(meaning.layout, "ProcessID", type->pointer_size);
        meaning.tid_offset = find_offset(meaning.layout, tid_field, type->pointer_size);
        meaning.irp_offset = find_offset(meaning.layout, "IrpPtr", type->pointer_size);
        meaning.flags_offset = find_offset(meaning.layout, "Flags", type->pointer_size);
        /* The layouts of these two providers are not loaded for an import. Only an offset in the file ever comes before
         * the IRP. */
        if (rules[i].source == KERNEL_NETWORK)
            meaning.pid_offset = 0;
        if (rules[i].source == KERNEL_FILE)
            meaning.irp_offset = number == FILE_READ_ID || number == FILE_WRITE_ID ? sizeof(guint64) : 0;
        break;
    }
    return meaning;
}
