#include "analysis/stacks/code/own-code.h"

#include <string.h>

/* .NET itself, the code that it generates, and widely used libraries. */
static const char *const managed_prefixes[] = {
    "System.",
    "Microsoft.",
    "Interop+",
    "Interop.",
    "Internal.",
    "mscorlib",
    "netstandard",
    "FSharp.Core",
    "dynamicClass",
    "ILStubClass",
    "DomainBoundILStubClass",
    "DomainNeutralILStubClass",
    "Amazon.",
    "AutoMapper.",
    "Azure.",
    "Confluent.",
    "Dapper.",
    "FluentValidation.",
    "Google.",
    "Grpc.",
    "MassTransit.",
    "MediatR.",
    "MongoDB.",
    "MySql.",
    "MySqlConnector.",
    "Newtonsoft.",
    "NLog.",
    "Npgsql.",
    "OpenTelemetry.",
    "Oracle.",
    "Pipelines.Sockets.",
    "Polly.",
    "RabbitMQ.",
    "Refit.",
    "Serilog.",
    "StackExchange.",
    "Yarp.",
    NULL,
};

/* A self-contained app has the runtime in its own folder. */
static const char *const native_prefixes[] = {
    "?",       "[",      "System.", "libSystem.", "libcoreclr", "libclr", "libhostfxr", "libhostpolicy",
    "coreclr", "clrjit", "clrgc",   "hostfxr",    "hostpolicy", "ntdll",  "vdso",       NULL,
};

/* In lower case, and with slashes. */
static const char *const system_folders[] = {
    "/lib/", "/lib32/", "/lib64/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/", "/usr/share/dotnet/", NULL};
static const char *const platform_folders[] = {"/windows/", "/systemroot/", "/microsoft.netcore.app/",
                                               "/microsoft.aspnetcore.app/", NULL};

static gboolean starts_with_any(const char *text, const char *const *prefixes)
{
    for (; text != NULL && *prefixes != NULL; prefixes++)
        if (g_ascii_strncasecmp(text, *prefixes, strlen(*prefixes)) == 0)
            return TRUE;
    return FALSE;
}

static gboolean is_platform_path(const char *path)
{
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(path, -1), "\\", '/');
    for (const char *const *folder = platform_folders; *folder != NULL; folder++)
        if (strstr(plain, *folder) != NULL)
            return TRUE;
    return starts_with_any(plain, system_folders);
}

gboolean tl_method_is_framework(const char *module, const char *method)
{
    return starts_with_any(method, managed_prefixes) || starts_with_any(module, managed_prefixes) ||
           (module != NULL && g_ascii_strcasecmp(module, "System") == 0);
}

/* Managed code goes by its name, since IIS compiles an app into a folder under \Windows. */
gboolean tl_frame_is_framework(TlSymbolizer *symbolizer, const TlFrame *frame)
{
    if (frame->flags & TL_FRAME_KERNEL)
        return TRUE;
    if (frame->flags & TL_FRAME_MANAGED)
        return tl_method_is_framework(frame->module, frame->function);
    if (starts_with_any(frame->module, native_prefixes))
        return TRUE;
    const char *path = tl_symbolizer_describe_file(symbolizer, frame->file).path;
    return path != NULL && is_platform_path(path);
}
