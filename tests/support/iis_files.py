"""Writes IIS logs, HTTP.sys error logs and failed-request files. Times are in ms after etl_writer.START."""

from datetime import timedelta
from xml.sax.saxutils import escape

from etl_writer import START
from request_scenes import EXECUTE_HANDLER, GENERAL, NOTIFICATIONS, context

FIELDS = ("date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) cs(Referer) "
          "sc-status sc-substatus sc-win32-status time-taken")
ERROR_FIELDS = ("date time c-ip c-port s-ip s-port cs-version cs-method cs-uri streamid sc-status s-siteid s-reason "
                "s-queuename")


def second(at):
    return f"{START + timedelta(milliseconds=at):%Y-%m-%d %H:%M:%S}"


def header(fields=FIELDS, software="Microsoft Internet Information Services 10.0"):
    return f"#Software: {software}\r\n#Version: 1.0\r\n#Date: {second(0)}\r\n#Fields: {fields}\r\n"


def line(end, url, taken, status=200, substatus=0, win32=0, client="203.0.113.5", server="10.0.0.1"):
    path, _, query = url.partition("?")
    return (f"{second(end)} {server} GET {path} {query or '-'} 80 - {client} Mozilla/5.0+(X11) - "
            f"{status} {substatus} {win32} {taken}\r\n")


def error_header():
    return header(ERROR_FIELDS, "Microsoft HTTP API 2.0")


def error_line(at, url, status, reason, client="203.0.113.5"):
    request = f"HTTP/1.1 GET {url}" if url else "- - -"
    return f"{second(at)} {client} 50000 10.0.0.1 80 {request} - {status or '-'} 1 {reason} Pool\r\n"


def freb_event(at, number, guid, opcode, name, machine="WEB1", **data):
    id = f"{{{str(context(number)).upper()}}}"
    time = (START + timedelta(milliseconds=at)).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3]
    values = "".join(f'  <Data Name="{key}">{escape(str(value))}</Data>\r\n'
                     for key, value in {"ContextId": id, **data}.items())
    return ('<Event xmlns="http://schemas.microsoft.com/win/2004/08/events/event">\r\n <System>\r\n'
            '  <Provider Name="WWW Server"/><EventID>0</EventID><Version>1</Version><Level>4</Level>\r\n'
            f'  <Opcode>{opcode}</Opcode><Keywords>0x0</Keywords><TimeCreated SystemTime="{time}Z"/>\r\n'
            f'  <Correlation ActivityID="{id}"/><Execution ProcessID="100" ThreadID="101"/>\r\n'
            f'  <Computer>{machine}</Computer>\r\n </System>\r\n <EventData>\r\n{values} </EventData>\r\n'
            f' <RenderingInfo Culture="en-US"><Opcode>{name}</Opcode></RenderingInfo>\r\n'
            f' <ExtendedTracingInfo><EventGuid>{{{guid}}}</EventGuid></ExtendedTracingInfo>\r\n</Event>\r\n')


def freb_events(at, number, url, taken, status=200, module="Handler", machine="WEB1"):
    """A request that spends all but 2 ms in a module."""
    notification = {"ModuleName": module, "Notification": EXECUTE_HANDLER}
    return [
        freb_event(at, number, GENERAL, 1, "GENERAL_REQUEST_START", machine, SiteId=1, AppPoolId="Pool", ConnId=7,
                   RawConnId=0, RequestURL=url, RequestVerb="GET"),
        freb_event(at + 1, number, NOTIFICATIONS, 1, "NOTIFY_MODULE_START", machine, **notification,
                   fIsPostNotification="false"),
        freb_event(at + taken - 1, number, NOTIFICATIONS, 2, "NOTIFY_MODULE_END", machine, **notification,
                   fIsPostNotificationEvent="false", NotificationStatus=0),
        freb_event(at + taken, number, GENERAL, 2, "GENERAL_REQUEST_END", machine, BytesSent=500, BytesReceived=300,
                   HttpStatus=status, HttpSubStatus=0)]


def freb(at, number, url, taken, status=200, events=None, reason="STATUS_CODE", **options):
    events = freb_events(at, number, url, taken, status, **options) if events is None else events
    return ('<?xml version="1.0" encoding="UTF-8" ?>\r\n<?xml-stylesheet type="text/xsl" href="freb.xsl"?>\r\n'
            f'<failedRequest url="{escape(url)}" siteId="1" appPoolId="Pool" verb="GET" '
            f'activityId="{{{context(number)}}}" failureReason="{reason}" statusCode="{status}" timeTaken="{taken}">'
            f'\r\n{"".join(events)}</failedRequest>')


def write(path, *texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(texts).encode())
    return path
