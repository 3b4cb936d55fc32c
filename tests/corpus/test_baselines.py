"""Holds names, field names, pids, tids and process names against the EVENT lines of PerfView's own test output.

Every difference must be listed in INTENDED with its reason, and every one listed must occur.
"""

import re
from collections import defaultdict

import pytest

import programs

CORPUS = programs.SHARED / "corpus/etl"
LINE = re.compile(r"EVENT ([\d,.]+): (.+?) PID=(-?\d+); TID=(-?\d+); PName=(.*?); ProceNum=(\d+); DataLen=\d+;(.*)")

STORED = "PerfView hides this stored field; we show every one"
COMPUTED = "PerfView works this out from other fields or events; we show what is stored"
NEWER = "the stored version lacks this field, and PerfView prints a default for it"
IMAGES = "Image/(Load|Unload|DCStart|DCStop)"
PROCESSES = "Process/(Start|Stop|DCStart|DCStop)"
MODULES = "Loader/Module(Load|Unload|DCStop)"

# A reason, a pattern for the end of PerfView's event names, and the differences as compare() spells them.
INTENDED = [
    ("all kernel events go under one provider", "Image/KernelBase", ["name Windows Kernel/Image/KernelBase"]),
    ("all kernel events go under one provider", "Platform", ["name Windows Kernel/SystemConfig/Platform"]),
    ("the header's thread is in another process than the record's subject, and a thread has one process",
     "ImageID(/DbgID_RSDS|/FileVersion|/None)?|SystemConfig/Services", ["tid"]),
    ("PerfView drops the header's thread, although it is in that process", "Image/Unload", ["tid"]),
    ("PerfView reads the tid from the response time", "DiskIO/FlushBuffers", ["pid", "tid", "process"]),
    ("PerfView takes the thread that a DPC interrupted, even the idle one, and not the one that issued the write",
     "DiskIO/WriteInit", ["pid", "tid", "process"]),
    ("PerfView does not name a process after its Defunct record", "Process/Defunct", ["process"]),
    ("PerfView gives the name of version 2 to this field", "Thread/(Start|Stop)", ["+Affinity", "-StartAddr"]),
    ("PerfView reads version 2 as version 0", "UdpIp/(Send|Recv)", ["+connid", "+seqnum", "-context", "-dsize"]),
    ("we use the schema in the trace, where PerfView has a parser of its own", "Kernel-File/Create",
     ["+CreateAttributes", "+Irp", "+IssuingThreadId", "-CreateDisposition", "-FileAttributes", "-IrpPtr"]),
    ("the payload is longer than the trace's own manifest says", "PerfView/ClrEnableParameters", ["+_bytes"]),
    ("no manifest describes .NET 4.5's form, and PerfView prints the fields of later ones",
     "DotNETRuntimePrivate/GC/PerHeapHistory",
     ["+_bytes", "-ClrInstanceID", "-CompactMechanisms", "-CondemnReasons0", "-CondemnReasons1", "-CondemnedAllocated",
      "-Count", "-EndOfSegAllocated", "-ExpandMechanisms", "-ExtraGen0Commit", "-FreeListAllocated",
      "-FreeListRejected", "-HeapIndex", "-PinnedAllocated", "-PinnedAllocatedAdvance", "-RunningFreeListEfficiency"]),
    (STORED, f"{IMAGES}|ImageID/.*|(Tcp|Udp)Ip/.*|Thread/(Start|Stop)", ["+ProcessID"]),
    (STORED, "Thread/(Start|Stop)|HardFault|PerfInfo/Sample", ["+ThreadID"]),
    (STORED, IMAGES, ["+Reserved0", "+Reserved1", "+Reserved2", "+Reserved3", "+Reserved4"]),
    (STORED, "DiskIO/(Read|Write)|Process/PerfCtr(Rundown)?|SystemConfig/IRQ", ["+Reserved"]),
    (STORED, "DiskIO/.*", ["+IssuingThreadID", "+HighResResponseTime"]),
    (STORED, f"{PROCESSES}|Process/Defunct", ["+UserSID"]),
    (STORED, "TcpIp/AcceptIPV6|UdpIp/(Send|Recv)IPV6", ["+daddr", "+saddr"]),
    (STORED, "EventTrace", ["+LogFileNamePointer", "+LoggerNamePointer", "+TimeZoneInformation"]),
    (STORED, "HardFault", ["+InitialTime"]),
    (STORED, "PerfInfo/Sample", ["+Flags"]),
    (STORED, "PerfInfo/Collection(Start|End)", ["+SourceName"]),
    (STORED, "ImageID/None", ["+ImageBase"]),
    (STORED, r"SysConfig/Opcode\(37\)|MetaData/Event(Map)?Info", ["+Data"]),
    (STORED, "MetaData/Event(Map)?Info",
     ["+Channel", "+DecodingSource", "+EventGuid", "+Id", "+Keywords", "+Level", "+Opcode", "+ProviderGuid", "+Task",
      "+Version", "+EntryCount", "+Flags", "+NameOffset", "+ValueType"]),
    (STORED, "SystemConfig/CPU", ["+HighestUserAddress", "+MemorySpeed", "+NxEnabled", "+PaeEnabled",
                                  "+ProcessorArchitecture", "+ProcessorLevel", "+ProcessorRevision"]),
    (STORED, "SystemConfig/IRQ", ["+IRQGroup"]),
    (STORED, "SystemConfig/PnP", ["+ClassGuid", "+DescriptionLength", "+FriendlyNameLength", "+IDLength",
                                  "+LowerFilters", "+LowerFiltersCount", "+UpperFilters", "+UpperFiltersCount"]),
    (STORED, "SystemConfig/Services", ["+LoadOrderGroup", "+SvchostGroup"]),
    (STORED, "DNS-Client/.*", ["+AddressLength"]),
    (STORED, "ManifestData", ["+Manifest"]),
    (STORED, "GC/(Bulk.*Ranges|FitBucketInfo|(Global|Per)HeapHistory|LOHCompact)|Type/BulkType", ["+Values"]),
    (STORED, f"{MODULES}|Loader/DomainModule(Load|DCStop)", ["+Reserved1"]),
    (STORED, MODULES, ["+ClrInstanceID"]),
    (COMPUTED, f"{IMAGES}|ImageID(/FileVersion)?", ["-BuildTime"]),
    (COMPUTED, "DiskIO/.*|HardFault", ["-ElapsedTimeMSec", "-DiskServiceTimeMSec", "-FileName", "-Priority"]),
    (COMPUTED, "PerfInfo/Sample", ["-ExecutingDPC", "-ExecutingISR", "-Priority", "-ProcessorNumber"]),
    (COMPUTED, "Thread/(Start|Stop)", ["-ParentProcessID", "-ParentThreadID"]),
    (COMPUTED, "ManifestData", ["-PayloadLength"]),
    (COMPUTED, "GC/FinalizeObject", ["-TypeName"]),
    (COMPUTED, "GC/HeapStats", ["-Depth", "-TotalHeapSize", "-TotalPromoted"]),
    (COMPUTED, "GC/PerHeapHistory", ["-ConcurrentCompactMechanisms", "-MemoryPressure"]),
    (COMPUTED, MODULES, ["-ModuleILFileName"]),
    (COMPUTED, "Method/(Load|Unload)Verbose", ["-OptimizationTier"]),
    (COMPUTED, "Type/BulkType", ["-TypeID_0", "-TypeName_0"]),
    (NEWER, PROCESSES, ["-ApplicationID", "-Flags", "-PackageFullName"]),
    (NEWER, "SystemConfig/PnP", ["-ServiceName"]),
    (NEWER, "GC/AllocationTick", ["-Address", "-ObjectSize"]),
    (NEWER, "GC/HeapStats", ["-GenerationSize4", "-TotalPromotedSize4"]),
    (NEWER, "GC/Start", ["-ClientSequenceNumber"]),
    (NEWER, "Method/(Load|Unload)Verbose", ["-ReJITID"]),
    (NEWER, "DotNETRuntimePrivate/GC/GlobalHeapHistory",
     ["-CondemnReasons0", "-CondemnReasons1", "-Count", "-MemoryPressure", "-PauseMode"]),
]


def read_baseline(path):
    lines = [line for line in path.read_text(encoding="utf-8-sig").split("\n") if line.startswith("EVENT ")]
    for line in lines:
        time, name, pid, tid, process, cpu, fields = LINE.match(line).groups()
        yield {"time_ms": float(time.replace(",", "")), "name": name, "pid": int(pid), "tid": int(tid),
               "process": "" if process == f"Process({pid})" else process, "cpu": int(cpu),
               "fields": re.findall(r"(?:^|;) (\w+)=", fields)}


def compare(theirs, ours):
    """What differs: "name NAME", "pid", "tid", "process", "-FIELD" that only they have, "+FIELD" that only we do."""
    found = {key for key, none in (("pid", -1), ("tid", -1), ("process", ""))
             if theirs[key] != (none if ours[key] is None else ours[key])}
    found |= {f"-{field}" for field in theirs["fields"] if field not in ours["fields"]}
    found |= {f"+{field}" for field in ours["fields"] if field not in theirs["fields"]}
    return found | ({f"name {ours['name']}"} if ours["name"] != theirs["name"] else set())


def find_differences(baseline, events):
    """Pairs of PerfView's event name and a difference, from the event at that time and place that is most alike."""
    by_place = defaultdict(list)
    for event in events:
        for microsecond in {round(event["time_ms"] * 1000 + slack) for slack in (-0.02, 0.02)}:
            by_place[microsecond, event["cpu"]].append(event)
    for theirs in baseline:
        near = by_place[round(theirs["time_ms"] * 1000), theirs["cpu"]]
        assert near, f"no event for {theirs}"
        named = [ours for ours in near if ours["name"] == theirs["name"]]
        for difference in min((compare(theirs, ours) for ours in named or near), key=len):
            yield theirs["name"], difference


def test_events_match_the_baselines(cli):
    baselines = sorted(CORPUS.glob("*.baseline.txt"))
    assert len(baselines) >= 4
    found = set()
    for path in baselines:
        trace = path.with_name(path.name.replace(".baseline.txt", ".etl.zip"))
        found.update(find_differences(read_baseline(path), cli.rows("events", trace)))

    unexplained = set(found)
    for reason, names, differences in INTENDED:
        for difference in differences:
            explained = {pair for pair in found if pair[1] == difference and re.search(f"(^|[/-])({names})$", pair[0])}
            assert explained, f"{names} no longer differs by {difference} ({reason})"
            unexplained -= explained
    assert not unexplained


@pytest.mark.parametrize("name", ["net.4.5.2.x64", "net.4.5.x86"])
def test_every_stack_finds_its_frames_and_its_event(cli, name):
    info = cli.info(CORPUS / f"{name}.etl.zip")
    assert info["faults"] == [] and info["with_stack"] > 20_000
