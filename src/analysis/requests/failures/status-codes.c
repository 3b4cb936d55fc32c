/* The statuses of failed HTTP requests, and the substatuses that IIS adds to them, and the reasons that HTTP.sys logs.
 */
#include "analysis/requests/failures/failures.h"

static const struct {
    guint16 status;
    guint16 substatus;
    const char *meaning;
} codes[] = {
    {400, 0, N_("the request is malformed")},
    {400, 1, N_("the Destination header is not valid")},
    {400, 2, N_("the Depth header is not valid")},
    {400, 3, N_("the If header is not valid")},
    {400, 6, N_("the request's body is not valid")},
    {400, 7, N_("the content length is not valid")},
    {401, 0, N_("the client is not authenticated")},
    {401, 1, N_("the user name or password was refused")},
    {401, 2, N_("the site does not allow the client's way of logging on")},
    {401, 3, N_("the file's permissions deny the user")},
    {401, 4, N_("an ISAPI filter denied access")},
    {401, 5, N_("an ISAPI or CGI application denied access")},
    {403, 0, N_("access is forbidden")},
    {403, 1, N_("the site does not allow programs or scripts to run here")},
    {403, 2, N_("the site does not allow reading here")},
    {403, 3, N_("the site does not allow writing here")},
    {403, 4, N_("HTTPS is required")},
    {403, 6, N_("the client's IP address is blocked")},
    {403, 7, N_("a client certificate is required")},
    {403, 8, N_("the client's domain name is blocked")},
    {403, 13, N_("the client certificate is revoked, or that could not be checked")},
    {403, 14, N_("the folder has no default document, and may not be listed")},
    {403, 16, N_("the client certificate is not trusted")},
    {403, 17, N_("the client certificate has expired or is not yet valid")},
    {403, 18, N_("the URL cannot run in this application pool")},
    {403, 501, N_("the client's IP address has too many requests open")},
    {403, 502, N_("the client's IP address sent requests too quickly")},
    {403, 503, N_("the client's IP address is blocked")},
    {404, 0, N_("nothing was found at this URL")},
    {404, 1, N_("no site matches the request")},
    {404, 2, N_("the ISAPI or CGI program is not on the list of allowed ones")},
    {404, 3, N_("no MIME type is set for the file's extension")},
    {404, 4, N_("no handler is set for the file's extension")},
    {404, 5, N_("request filtering blocked a sequence in the URL")},
    {404, 6, N_("request filtering blocked the HTTP method")},
    {404, 7, N_("request filtering blocked the file's extension")},
    {404, 8, N_("request filtering blocked a hidden folder")},
    {404, 9, N_("the file is hidden")},
    {404, 10, N_("a header is longer than request filtering allows")},
    {404, 11, N_("request filtering blocked a URL that is escaped twice")},
    {404, 12, N_("request filtering blocked characters outside ASCII")},
    {404, 13, N_("the body is larger than request filtering allows")},
    {404, 14, N_("the URL is longer than request filtering allows")},
    {404, 15, N_("the query string is longer than request filtering allows")},
    {404, 17, N_("a script was sent to the handler for static files")},
    {404, 18, N_("request filtering blocked a sequence in the query string")},
    {404, 19, N_("a rule of request filtering blocked the request")},
    {405, 0, N_("the HTTP method is not allowed for this URL")},
    {406, 0, N_("the client accepts none of the available formats")},
    {408, 0, N_("the client took too long to send the request")},
    {409, 0, N_("the request conflicts with the current state")},
    {410, 0, N_("what was at this URL has been removed")},
    {412, 0, N_("a condition in the request's headers does not hold")},
    {413, 0, N_("the request's body is too large")},
    {414, 0, N_("the URL is too long")},
    {415, 0, N_("the format of the request's body is not supported")},
    {416, 0, N_("the requested range does not exist")},
    {422, 0, N_("the request's content is not valid")},
    {429, 0, N_("the client sent too many requests")},
    {431, 0, N_("the request's headers are too large")},
    {499, 0, N_("the client closed the connection before the response")},
    {500, 0, N_("an error occurred in the application or a module")},
    {500, 11, N_("the application is shutting down")},
    {500, 12, N_("the application is restarting")},
    {500, 13, N_("the server is too busy")},
    {500, 19, N_("the configuration, such as web.config, is not valid or cannot be read")},
    {500, 21, N_("a handler names a module that is not installed")},
    {500, 22, N_("httpModules in web.config does not apply to the integrated pipeline")},
    {500, 23, N_("httpHandlers in web.config does not apply to the integrated pipeline")},
    {500, 24, N_("ASP.NET's impersonation does not apply to the integrated pipeline")},
    {500, 30, N_("the ASP.NET Core app failed while starting")},
    {500, 31, N_("the .NET runtime that the app needs was not found")},
    {500, 32, N_("the app and the worker process are built for different processors")},
    {500, 33, N_("the app does not reference ASP.NET Core")},
    {500, 34, N_("the application pool mixes in-process and out-of-process apps")},
    {500, 35, N_("the application pool has more than one in-process app")},
    {500, 36, N_("the out-of-process handler of ASP.NET Core could not be loaded")},
    {500, 37, N_("the ASP.NET Core app took too long to start")},
    {500, 38, N_("the app's DLL was not found")},
    {500, 50, N_("a URL rewrite rule failed")},
    {500, 52, N_("an outbound URL rewrite rule failed")},
    {500, 100, N_("an error occurred in an ASP page")},
    {501, 0, N_("the server does not support what was asked")},
    {502, 0, N_("the server behind this one gave no valid response")},
    {502, 1, N_("the CGI program took too long")},
    {502, 2, N_("the CGI program gave no valid response")},
    {502, 3, N_("the server behind this one could not be reached, or took too long")},
    {502, 4, N_("no server was available to forward the request to")},
    {502, 5, N_("the process of the ASP.NET Core app failed to start")},
    {503, 0, N_("the service is unavailable, as when its application pool is stopped")},
    {503, 2, N_("the limit of concurrent requests was reached")},
    {503, 3, N_("ASP.NET's queue is full")},
    {503, 4, N_("FastCGI's queue is full")},
    {504, 0, N_("the server behind this one took too long")},
};

static const char *const reasons[][2] = {
    {"AppOffline", N_("the application pool was stopped after repeated failures")},
    {"AppPoolTimer", N_("the application pool was too busy to take the request in time")},
    {"AppShutdown", N_("the application was shut down")},
    {"BadRequest", N_("the request could not be parsed")},
    {"Client_Reset", N_("the client closed the connection before a worker process took the request")},
    {"ConnLimit", N_("the site's limit of connections was reached")},
    {"Connection_Abandoned_By_AppPool", N_("the worker process crashed or quit while it had the request")},
    {"Connection_Abandoned_By_ReqQueue", N_("the worker process crashed or quit while it had the request")},
    {"Connection_Dropped", N_("the connection was closed before the whole response was sent")},
    {"Connections_Refused", N_("the kernel is short of memory, so HTTP.sys takes no new connections")},
    {"Disabled", N_("an administrator has stopped the application pool")},
    {"FieldLength", N_("a header is longer than HTTP.sys allows")},
    {"Header", N_("a header could not be parsed")},
    {"Hostname", N_("the host name is not valid, or no site is bound to it")},
    {"NotFound", N_("no site is registered for this URL")},
    {"QueueFull", N_("the application pool's queue of requests was full")},
    {"RequestLength", N_("the request's headers are longer than HTTP.sys allows")},
    {"Request_Cancelled", N_("the application or the client cancelled the request")},
    {"Timer_AppPool", N_("the request waited too long in the application pool's queue")},
    {"Timer_EntityBody", N_("the client took too long to send the body")},
    {"Timer_HeaderWait", N_("the client took too long to send the headers")},
    {"Timer_MinBytesPerSecond", N_("the client read the response too slowly")},
    {"Timer_ReqQueue", N_("the request waited too long in the application pool's queue")},
    {"URL", N_("the URL could not be parsed")},
    {"URL_Length", N_("the URL is longer than HTTP.sys allows")},
    {"Verb", N_("the HTTP method could not be parsed")},
};

const char *tl_request_explain_status(const TlRequest *request)
{
    for (guint i = 0; request->layers & TL_LAYER_BIT(TL_LAYER_HTTP_ERROR_LOG) && i < G_N_ELEMENTS(reasons); i++)
        if (g_ascii_strcasecmp(request->failure, reasons[i][0]) == 0)
            return _(reasons[i][1]);
    return tl_status_explain(request->status, request->substatus);
}

const char *tl_status_explain(guint status, guint substatus)
{
    if (status < codes[0].status)
        return NULL;
    for (guint i = 0; i < G_N_ELEMENTS(codes); i++)
        if (codes[i].status == status && codes[i].substatus == substatus)
            return _(codes[i].meaning);
    return substatus != 0 ? tl_status_explain(status, 0) : NULL;
}
